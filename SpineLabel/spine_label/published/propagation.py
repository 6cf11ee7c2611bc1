"""The publications' greedy walk: from the seed's disc down, then up, one disc at a time (thesis 5.4.2, paper 2.3)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from spine_label.anatomy import Level, Numbering
from spine_label.constraints import CLICK_MM, Constraints, Seed
from spine_label.errors import SeedError
from spine_label.etm.matching import Anchor
from spine_label.etm.texture_model import TextureModel
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.spine import Spine

_LEVELS_BEYOND_MODEL = 3
_SEED_REACH_MM = 1.7 * CLICK_MM
# A disc found this little beyond the scan is cut by its edge, or lies beside a thin slab.
_IN_VIEW_MM = (10.0, 3.0, 0)


@dataclass(frozen=True)
class Found:
    """A disc's centre, the matched shape around it, and that match's `disc_evidence`."""

    number: int
    center: Array
    shape: Spine
    evidence: float
    # From the disc that the walk came from to this one.
    step: Array | None = None


@dataclass(frozen=True)
class Walk:
    """The discs found, and why the walk stopped early if it did.

    One wrong step shifts every later name, so each disc has the worst values on the way from the seed to it: the least
    `evidence`, and as `unevenness` the largest log ratio of a step to the one before.
    """

    spine: Spine
    evidence: Array
    unevenness: Array
    warnings: list[str]


# Looks for the disc with a number, given the one found before it; for the first there is none.
Find = Callable[[int, Found | None], Found | None]
# The last word on the discs of a finished walk, from the lowest up.
Settle = Callable[[list[Found]], list[Found]]


def check_seeds(constraints: Constraints, covered: Sequence[int]) -> None:
    """Refuse to work with no seed, or with one far from the discs `covered` by the model."""
    if not constraints.seeds:
        raise SeedError("The published methods need a seed, such as a point in L4/L5; the default method does not.")
    for seed in constraints.seeds:
        if min(abs(seed.level.number - number) for number in covered) > _LEVELS_BEYOND_MODEL:
            name = constraints.numbering.name(seed.level)
            raise SeedError(f"The seed {name} is too far from the levels that this method's model was trained on.")


def anchor(seed: Seed, model: TextureModel) -> Anchor:
    """Where discs are small and close, a click is nearer to its own."""
    spread = min(0.45 * CLICK_MM, 0.14 * model.usual.steps.mean())
    return Anchor(seed.level, seed.position, 0.5 if seed.exact else spread)


def disc_at(seed: Seed, numbering: Numbering) -> int:
    """The seed's own disc, or the one below its vertebra; S1 and C1 take the nearest there is."""
    return min(max(seed.level.number, 1), max(numbering.discs))


def propagate(
    volume: Volume, constraints: Constraints, find: Find, covered: range | None, settle: Settle = list
) -> Walk:
    """Walk from the lowest seed until nothing is found, or the scan ends, or the `covered` and seeded levels do."""
    numbering = constraints.numbering
    seeded = [disc_at(seed, numbering) for seed in constraints.seeds]
    numbers = [*seeded, *(number for number in numbering.discs if covered is None or number in covered)]
    below, above = range(seeded[0] - 1, min(numbers) - 1, -1), range(seeded[0] + 1, max(numbers) + 1)
    first, lowest = find(seeded[0], None), constraints.seeds[0]
    first = first and _obeyed(first, constraints)
    is_beside = (
        first is not None and lowest.level.is_disc and np.linalg.norm(first.center - lowest.position) > _SEED_REACH_MM
    )
    if first is None or is_beside or _is_excluded(first, constraints):
        raise no_spine_at(constraints)
    found, worst, warnings = {first.number: first}, {first.number: (first.evidence, 0.0)}, []
    for direction in (below, above):
        previous = first
        for number in direction:
            disc = find(number, previous)
            disc = disc and _obeyed(disc, constraints)
            if disc is None and _is_expected(number, previous.shape, volume):
                warnings.append(f"{numbering.discs[number]} was not found, so labeling stops before it.")
            if disc is None or not volume.contains(disc.center, _IN_VIEW_MM):
                break
            if _is_excluded(disc, constraints):
                warnings.append(f"Labeling stops at the excluded place next to {numbering.discs[previous.number]}.")
                break
            evidence, unevenness = worst[previous.number]
            behind = found.get(2 * previous.number - number)
            worst[number] = min(evidence, disc.evidence), max(unevenness, _unevenness(behind, previous, disc))
            found[number] = previous = replace(disc, step=disc.center - previous.center)
    spine = _assemble([_obeyed(disc, constraints) for disc in settle([found[number] for number in sorted(found)])])
    np.clip(spine.centers, 0, volume.extent, out=spine.centers)
    least, largest = np.transpose([worst[number] for number in spine.numbers])
    return Walk(_obey_seeds(spine, constraints), least, largest, warnings)


def no_spine_at(constraints: Constraints) -> SeedError:
    name = constraints.numbering.name(constraints.seeds[0].level)
    return SeedError(f"This method finds no spine at the seed {name}; click nearer to that level's centre.")


def _obeyed(disc: Found, constraints: Constraints) -> Found:
    for seed in constraints.seeds:
        if seed.exact and seed.level == Level(disc.number, True):
            return replace(disc, center=seed.position)
    return disc


def _is_expected(number: int, shape: Spine, volume: Volume) -> bool:
    return number in shape.numbers and bool(volume.contains(shape.centers[number - shape.lowest]))


def _is_excluded(disc: Found, constraints: Constraints) -> bool:
    return bool((np.linalg.norm(constraints.excluded - disc.center, axis=1) < CLICK_MM).any())


def _unevenness(behind: Found | None, previous: Found, disc: Found) -> float:
    if behind is None:
        return 0.0
    steps = np.linalg.norm([disc.center - previous.center, previous.center - behind.center], axis=1)
    return float(np.ptp(np.log(steps.clip(min=1))))


def _assemble(discs: list[Found]) -> Spine:
    """Each disc takes its cylinder and its canal from its matched shape, if that reaches so far."""
    spine = Spine.from_centers(discs[0].number, [disc.center for disc in discs])
    for row, disc in enumerate(discs):
        shape = disc.shape
        if disc.number in shape.numbers:
            own = disc.number - shape.lowest
            shift = disc.center - shape.centers[own]
            spine.axes[row], spine.canal[row] = shape.axes[own], shape.canal[own] + shift
            spine.radii[row], spine.heights[row] = shape.radii[own], shape.heights[own]
    return spine


def _obey_seeds(spine: Spine, constraints: Constraints) -> Spine:
    """Put fixed vertebrae in their places, and refuse a result that passes a seed by."""
    for seed in constraints.seeds:
        points = spine.centers if seed.level.is_disc else spine.bodies
        row = seed.level.number - spine.lowest + (not seed.level.is_disc)
        if not 0 <= row < len(points) or np.linalg.norm(points[row] - seed.position) > _SEED_REACH_MM:
            name = constraints.numbering.name(seed.level)
            raise SeedError(
                f"This method cannot follow the spine to the seed {name}; move it or use the default method."
            )
    return constraints.pinned(spine)
