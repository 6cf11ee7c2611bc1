"""The paper's method: overlapping three-disc texture models, each matched and refined where the last one points."""

from dataclasses import replace
from functools import partial

import numpy as np

from spine_label.anatomy import Level
from spine_label.constraints import Constraints
from spine_label.errors import ModelError, SeedError
from spine_label.etm.evidence import disc_evidence
from spine_label.etm.grey_levels import Mapping
from spine_label.etm.matching import Anchor, MatchBudget, disc_anchors, match_model
from spine_label.etm.texture_model import nearest_model
from spine_label.image.bias_field import correct_bias
from spine_label.image.volume import Volume
from spine_label.model import Model
from spine_label.published.cross_check import CrossCheck
from spine_label.published.mode_refinement import refine_by_modes
from spine_label.published.propagation import Found, Walk, anchor, check_seeds, propagate
from spine_label.result import Labeling

_FROM_CLICK = MatchBudget(texels=1500, modes=14, instances=6, candidates=48, rounds=12, evidence=150)
_CLOSE_BY = replace(_FROM_CLICK, instances=1, texels=3000, weighs_radius=True)
_REFINED_MM, _PREDICTED_MM = 2.0, 4.0


class LocalEtmMethod:
    name = "local-etm"

    def __init__(self, volume: Volume, model: Model) -> None:
        if not model.local_models:
            raise ModelError("This model cannot serve local-etm: no training scan had three annotated discs.")
        self._volume, self._models = correct_bias(volume, model.settings.bias_correction), model.local_models
        self._mapping: Mapping | None = None
        self.check = CrossCheck(volume, model, self.name)

    def label(self, constraints: Constraints) -> Labeling:
        return self.check.labeling(self.walk(constraints), constraints)

    def walk(self, constraints: Constraints) -> Walk:
        covered = range(min(self._models) - 1, max(self._models) + 2)
        check_seeds(constraints, covered)
        return propagate(self._volume, constraints, partial(self._find, constraints), covered, _overlapped)

    def normalised(self) -> Volume:
        if self._mapping is None:
            raise SeedError("The published methods normalise a scan only once it is labeled from a seed.")
        return self._mapping.normalise(self._volume)

    def _find(self, constraints: Constraints, number: int, previous: Found | None) -> Found:
        # The lumbosacral disc has none below it, so it is the lowest of its model and not the middle one.
        middle = max(number, 2)
        model = nearest_model(self._models, middle)
        anchors = [anchor(seed, model) for seed in constraints.seeds if abs(seed.level.height - middle + 0.5) <= 1.5]
        if previous:
            predicted = previous.shape.centers[number - previous.shape.lowest]
            anchors.append(Anchor(Level(previous.number, True), previous.center, _REFINED_MM))
            anchors.append(Anchor(Level(number, True), predicted, _PREDICTED_MM))
        match = match_model(model, self._volume, anchors, _CLOSE_BY if previous else _FROM_CLICK)
        if not previous:
            # Only once the discs are roughly known may a wide shape be favoured; before, it could span other levels.
            anchors += disc_anchors(match.spine.lowest, match.spine.centers, _PREDICTED_MM)
            match = match_model(model, self._volume, anchors, _CLOSE_BY)
            self._mapping = match.mapping
        shape, usual, row = match.spine, model.usual, number - middle + 1
        size = usual.radii[row], usual.heights[row]
        center = shape.centers[row]
        # Refining a disc beyond the scan's edge would drag it into view.
        if self._volume.contains(center):
            # The match and the mask's centroid err in different ways, and their mean less than the centroid.
            center = (center + refine_by_modes(self._volume, match.mapping, center, shape.axes[row], *size)) / 2
        return Found(number, center, shape, disc_evidence(model, self._volume, match.landmarks))


def _overlapped(discs: list[Found]) -> list[Found]:
    """Each centre moved halfway to where its neighbours' models have it."""
    settled = []
    for disc in discs:
        shapes = [other.shape for other in discs if other is not disc and disc.number in other.shape.numbers]
        centers = [shape.centers[disc.number - shape.lowest] for shape in shapes] or [disc.center]
        settled.append(replace(disc, center=(disc.center + np.mean(centers, axis=0)) / 2))
    return settled
