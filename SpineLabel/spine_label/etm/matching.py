"""Matching a texture model to a scan by likelihood and shape prior (thesis 4.1.2.3 and 5.4.1)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from spine_label.anatomy import Level
from spine_label.etm.grey_levels import Mapping, Quantiser, best_targets, held_out_fits, intensities_at, level_table
from spine_label.etm.optimiser import maximise
from spine_label.etm.shape_model import ShapeModel
from spine_label.etm.texture_model import TextureModel, nearest_model
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.spine import Spine

# Below this width a scan cannot tell where the spine lies from left to right.
_THIN_MM = 30.0
_LIKELY_DEVIATIONS = 3.5


class Anchor(NamedTuple):
    """A level's centre lies at `position`, with a standard deviation of `spread` mm along each axis."""

    level: Level
    position: Array
    spread: float


@dataclass(frozen=True)
class MatchBudget:
    """A budget: `instances` starts try `candidates` shapes of `modes` parameters a round, on `texels` texels.

    Neighbouring texels are not independent: against the shape prior, all together weigh as `evidence` would.
    If `weighs_radius`, that weight grows with the discs' radius. Texel for texel, a shape fits best that shrinks into
    the bodies and keeps to the canal, which puts its centres too far back.
    """

    texels: int
    modes: int
    instances: int
    candidates: int
    rounds: int
    evidence: float
    weighs_radius: bool = False


QUICK = MatchBudget(texels=700, modes=10, instances=1, candidates=24, rounds=4, evidence=40)


@dataclass(frozen=True)
class Match:
    """`fit` is the log-likelihood ratio per texel against chance; `coverage` the share of texels in the scan."""

    landmarks: Array
    spine: Spine
    mapping: Mapping
    fit: float
    coverage: float


def match_discs(
    models: dict[int, TextureModel], volume: Volume, lowest: int, centers: Array, spread: float = 1.0
) -> Match:
    """Quickly match the three-disc model whose discs, from number `lowest` up, lie at about `centers` (3, 3)."""
    model = nearest_model(models, lowest + 1)
    return match_model(model, volume, disc_anchors(lowest, centers, spread), QUICK)


def disc_anchors(lowest: int, centers: Array, spread: float) -> list[Anchor]:
    return [Anchor(Level(number, True), center, spread) for number, center in enumerate(centers, lowest)]


def match_model(model: TextureModel, volume: Volume, anchors: Sequence[Anchor], search: MatchBudget) -> Match:
    """The shape near the anchors with the largest posterior (equation 4.10), and the mapping that goes with it."""
    shapes = allowed_shapes(model, volume, anchors).principal(search.modes)
    posterior = log_posterior(model, volume, shapes, search)
    best = maximise(posterior, len(shapes.modes), search.instances, search.candidates, search.rounds)
    return assess(model, volume, shapes.instance(best))


def allowed_shapes(model: TextureModel, volume: Volume, anchors: Sequence[Anchor]) -> ShapeModel:
    """The shape prior, placed in the scan by the anchors."""
    levels, positions, spreads = zip(*anchors, strict=True)
    points = np.array(positions)
    is_thin = volume.extent[0] < _THIN_MM
    if is_thin:
        points[:, 0] = volume.extent[0] / 2
    shapes = model.shape.placed(np.array([model.layout.locator(level) for level in levels]), points, np.array(spreads))
    return ShapeModel(shapes.mean, shapes.modes * (0, 1, 1)) if is_thin else shapes


def log_posterior(
    model: TextureModel, volume: Volume, shapes: ShapeModel, search: MatchBudget
) -> Callable[[Array], Array]:
    """The function that scores a batch of shape parameters (candidates, modes)."""
    sway = np.linalg.norm(shapes.modes[..., 0], axis=0).max()
    chosen = texels_in_view(model, volume, shapes.mean, search.texels, sway)
    # Only the differences between the target levels matter, so the first needs no sums.
    weights = model.log_probabilities[1:, chosen] - model.log_probabilities[0, chosen]
    # Texels move linearly with the parameters: (1 + modes, 3, texels), in voxels.
    landmarks = np.concatenate([shapes.mean[None], shapes.modes]) / volume.spacing
    moves = landmarks.transpose(0, 2, 1).astype(np.float32) @ model.texels.matrix[chosen].toarray().T
    quantiser = Quantiser.spanning(intensities_at(volume, moves[0].T * volume.spacing), model.source_levels)
    block, corner = _source_levels_around(volume, quantiser, moves)
    moves[0] += 0.5 - corner[:, None]
    strides = np.array(block.strides, np.int32)
    growth = _radial_growth(model, shapes) if search.weighs_radius else np.zeros(len(shapes.modes))

    def score(parameters: Array) -> Array:
        points = np.insert(parameters.astype(np.float32), 0, 1, axis=1) @ moves.reshape(len(moves), -1)
        slices, rows, columns = points.astype(np.int32).reshape(len(parameters), 3, -1).transpose(1, 0, 2)
        textures = block.take(slices * strides[0] + rows * strides[1] + columns, mode="clip")
        table = level_table(textures, weights, model.source_levels)
        # Chance is the best that one target level for all can do. It varies only as texels leave the scan.
        ratio = table.max(axis=0, initial=0).sum(axis=1) - table.sum(axis=2).max(axis=0, initial=0)
        return search.evidence / len(chosen) * ratio * (1 + parameters @ growth) - 0.5 * (parameters**2).sum(axis=1)

    return score


def assess(model: TextureModel, volume: Volume, landmarks: Array) -> Match:
    """The mapping and the fit of the model at these landmarks."""
    intensities = intensities_at(volume, model.texels.matrix @ landmarks.astype(np.float32))
    quantiser = Quantiser.spanning(intensities, model.source_levels)
    (fit,), table = held_out_fits(quantiser(intensities)[None], model.log_probabilities, model.source_levels)
    mapping = Mapping(quantiser, best_targets(table[:, 0]))
    return Match(landmarks, model.layout.spine(landmarks), mapping, float(fit), float(np.isfinite(intensities).mean()))


def texels_in_view(model: TextureModel, volume: Volume, landmarks: Array, count: int, sway: float = 0) -> Array:
    """The first `count` texels that lie within the scan's slices, or within `sway` mm of them."""
    across = np.abs(model.texels.matrix @ landmarks[:, 0].astype(np.float32) - volume.extent[0] / 2)
    return np.flatnonzero(across <= max((volume.extent[0] + volume.spacing[0]) / 2 + sway, across.min()))[:count]


def _radial_growth(model: TextureModel, shapes: ShapeModel) -> Array:
    """By what share each mode widens the discs, less what comes with a longer shape, which would miss the discs."""
    spines = map(model.layout.spine, [shapes.mean, *(shapes.mean + shapes.modes)])
    sizes = np.array([(spine.radii.mean(), spine.steps.mean()) for spine in spines])
    wider, longer = (sizes[1:] / sizes[0] - 1).T
    return wider - longer * (wider @ longer) / (longer @ longer)


def _source_levels_around(volume: Volume, quantiser: Quantiser, moves: Array) -> tuple[Array, Array]:
    """The voxels that the texels of any likely shape can reach, also outside the scan, and that block's first index."""
    margin = _LIKELY_DEVIATIONS * np.linalg.norm(moves[1:], axis=0) + 2
    first, last = (moves[0] - margin).min(axis=1).astype(int), (moves[0] + margin).max(axis=1).astype(int)
    low, high = np.clip([first, last], 0, volume.voxels.shape)
    block = np.full(last - first, quantiser.count, np.uint8)
    if (high > low).all():
        block[tuple(map(slice, low - first, high - first))] = quantiser(volume.voxels[tuple(map(slice, low, high))])
    return block, first
