"""The thesis's method: a texture model normalises the scan, then boosting trees find disc after disc."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from spine_label.anatomy import Level, region
from spine_label.constraints import Constraints
from spine_label.errors import ModelError, SeedError
from spine_label.etm.evidence import disc_evidence
from spine_label.etm.matching import Anchor, Match, MatchBudget, match_model
from spine_label.image.bias_field import correct_bias
from spine_label.image.geometry import Array, unit
from spine_label.image.volume import Volume
from spine_label.model import Model
from spine_label.published.cross_check import CrossCheck
from spine_label.published.propagation import Found, Walk, anchor, check_seeds, disc_at, propagate
from spine_label.published.search_block import NormalisedScan
from spine_label.published.thesis_model import Section
from spine_label.result import Labeling
from spine_label.spine import Spine

_SEARCH = MatchBudget(texels=1500, modes=20, instances=6, candidates=48, rounds=18, evidence=400)
_SMALLEST_CLOUD = 0.05
_FOUND_MM = 3.0


@dataclass(frozen=True)
class _Matched:
    section: Section
    match: Match
    evidence: float


class ThesisEtmMethod:
    """Stops after matching, and reports the matched shape (section 6.5)."""

    name = "thesis-etm"

    def __init__(self, volume: Volume, model: Model) -> None:
        if model.thesis is None:
            raise ModelError("This model cannot serve the thesis's method: no training scan had three annotated discs.")
        self._volume = correct_bias(volume, model.settings.bias_correction)
        self._model, self._settings = model.thesis, model.settings
        self._matched: dict[int, _Matched] = {}
        self.check = CrossCheck(volume, model, self.name)

    def label(self, constraints: Constraints) -> Labeling:
        return self.check.labeling(self.walk(constraints), constraints)

    def walk(self, constraints: Constraints) -> Walk:
        check_seeds(constraints, [n for section in self._model.sections for n in section.texture.layout.numbers])
        self._matched = {}
        return propagate(self._volume, constraints, partial(self._find, constraints), self._covered(constraints))

    def normalised(self) -> Volume:
        if not self._matched:
            raise SeedError("The published methods normalise a scan only once it is labeled from a seed.")
        return next(iter(self._matched.values())).match.mapping.normalise(self._volume)

    def _covered(self, constraints: Constraints) -> range | None:
        lowest, highest = (self._model.nearest(constraints.seeds[end].level.number) for end in (0, -1))
        sections = self._model.sections
        return range(sections[lowest].texture.layout.lowest, sections[highest].texture.layout.numbers.stop)

    def _find(self, constraints: Constraints, number: int, previous: Found | None) -> Found | None:
        matched = self._match(constraints, number, previous)
        return Found(number, _center(matched.match.spine, number), matched.match.spine, matched.evidence)

    def _match(self, constraints: Constraints, number: int, previous: Found | None) -> _Matched:
        """The disc's section, placed by the seeds in it or, if there are none, by the disc that the walk comes from."""
        index, numbering = self._model.nearest(number), constraints.numbering
        if index in self._matched:
            return self._matched[index]
        section = self._model.sections[index]
        anchors = [
            anchor(s, section.texture) for s in constraints.seeds if self._model.nearest(disc_at(s, numbering)) == index
        ]
        if previous and not anchors:
            # From afar the model would be placed by guesswork; the former section serves until the walk arrives.
            if section.distance(number) > 1:
                return min(self._matched.values(), key=lambda matched: matched.section.distance(number))
            anchors = [Anchor(Level(previous.number, True), previous.center, _FOUND_MM)]
            if previous.step is not None:
                anchors.append(Anchor(Level(number, True), previous.center + previous.step, _FOUND_MM))
        match = match_model(section.texture, self._volume, anchors, _SEARCH)
        self._matched[index] = _Matched(section, match, disc_evidence(section.texture, self._volume, match.landmarks))
        return self._matched[index]


class ThesisMethod(ThesisEtmMethod):
    """Goes on to look for each disc in a box that it moves along the spine (section 5.4.2)."""

    name = "thesis"

    def _covered(self, constraints: Constraints) -> None:
        return None

    def _find(self, constraints: Constraints, number: int, previous: Found | None) -> Found | None:
        matched, numbering = self._match(constraints, number, previous), constraints.numbering
        shape, texture, detectors = matched.match.spine, matched.section.texture, matched.section.detectors
        expected, axis = _expectation(constraints, number, previous, matched)
        detector = detectors.get(region(numbering.discs[number])) or next(iter(detectors.values()))
        scan = NormalisedScan(self._volume, matched.match.mapping, texture.target_levels, self._settings.voxel_size)
        center, density = detector.densest_point(scan, expected, axis) or (expected, 0)
        return Found(number, center, shape, matched.evidence) if density >= _SMALLEST_CLOUD else None


def _expectation(
    constraints: Constraints, number: int, previous: Found | None, matched: _Matched
) -> tuple[Array, Array]:
    """Where to look for a disc, and its likely axis."""
    shape, usual = matched.match.spine, matched.section.texture.usual
    known = [
        (s.position, s.level.height + 0.5) for s in constraints.seeds if disc_at(s, constraints.numbering) == number
    ]
    if previous and previous.step is not None and not known and number not in shape.numbers:
        # The matched shape knows nothing of the curve here; the walk's last step does.
        return previous.center + previous.step, unit(previous.step * (0, 1, 1)) * (number - previous.number)
    position, start = (previous.center, previous.number) if previous and not known else known[0]
    # Along the matched spine, by the training scans' mean distance.
    distance = np.linalg.norm(_center(usual, number) - _center(usual, start))
    expected = position + distance * unit(_center(shape, number) - _center(shape, start))
    return expected, shape.axes[np.clip(number - shape.lowest, 0, len(shape.axes) - 1)]


def _center(spine: Spine, number: float) -> Array:
    """The point at a disc's number, or between two; beyond the spine's ends its last step repeats."""
    below = min(max(int(number) - spine.lowest, 0), len(spine.centers) - 2)
    return spine.centers[below] + (number - spine.lowest - below) * (spine.centers[below + 1] - spine.centers[below])
