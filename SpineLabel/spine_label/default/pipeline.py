"""The default method. A boosting tree proposes the spine, the network sees its discs, one chain names them all,
texture models give a second opinion, and a calibrator says how sure that is."""

from dataclasses import replace

import numpy as np

from spine_label.anatomy import Numbering, region
from spine_label.constraints import Constraints, Seed
from spine_label.default.basis import can_check, counted_basis, dispute, seeded_basis
from spine_label.default.course import Course
from spine_label.default.doubt import UNCHECKED, Doubt
from spine_label.default.placement import placed_spine
from spine_label.default.refusals import (
    is_a_guess,
    is_anchored,
    refuse_flipped,
    seeded_column,
    uncountable,
)
from spine_label.default.scouting import followed, is_very_noisy, scouted, steadied
from spine_label.default.search import Column, Search
from spine_label.errors import ScanError, SeedError
from spine_label.etm.evidence import evidence_along
from spine_label.etm.normalising import normalised_along
from spine_label.image.bias_field import correct_bias
from spine_label.image.boxes import around
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.model import Model
from spine_label.naming import is_in_view, named_levels
from spine_label.result import DISPUTED, DOUBTFUL_BELOW, Labeling
from spine_label.spine import Spine

# A rival count is offered below this certainty.
_UNRIVALLED = 0.95
_UNUSUAL_COUNT = 0.7
_BESIDE_SPINE_MM, _ASTRAY_MM = 50.0, 8.0


class DefaultMethod:
    def __init__(self, volume: Volume, model: Model) -> None:
        self._volume, self._model, self._is_noisy = volume, model, is_very_noisy(volume)
        seen = steadied(volume) if self._is_noisy else volume
        self.search = Search(*scouted(seen, model.detector, model.network), model.geometry)
        self._latest: Spine | None = None
        self._slab: Volume | None = None

    def label(self, constraints: Constraints) -> Labeling:
        refuse_flipped(self.search.counted())
        return self._from_seeds(constraints) if constraints.seeds else self._from_anchors(constraints)

    def normalised(self) -> Volume:
        if self._latest is None:
            raise SeedError("The scan can be normalised only once it is labeled.")
        return normalised_along(self._model.local_models, self._corrected(self._volume), self._latest)

    def has_unsure_count(self, numbering: Numbering) -> bool:
        """Whether an anchor shows, but can be read in two ways."""
        counted = self.search.counted(numbering)
        return counted is not None and is_anchored(counted) and self._certainty(counted) < DOUBTFUL_BELOW

    def texture(self, spine: Spine) -> Array:
        """The texture models' evidence for each disc."""
        # Of a wide scan only the slices through the spine are worth correcting.
        low, high = spine.centers[:, 0].min() - _BESIDE_SPINE_MM, spine.centers[:, 0].max() + _BESIDE_SPINE_MM
        slab = around(self._volume, (low, 0, 0), (high, *self._volume.extent[1:]))
        # A correction seldom moves the spine into other slices.
        if not (self._slab and self._slab.voxels.shape == slab.voxels.shape and all(self._slab.origin == slab.origin)):
            self._slab = self._corrected(slab)
        centers = slab.from_ras(self._volume.to_ras(spine.centers))
        return evidence_along(self._model.local_models, self._slab, spine.lowest, centers)

    def _corrected(self, volume: Volume) -> Volume:
        return correct_bias(volume, self._model.settings.bias_correction)

    def _from_anchors(self, constraints: Constraints) -> Labeling:
        search = self.search
        counts = search.counts(constraints)
        column = counts[0] if counts else None
        if column is None or not is_anchored(column):
            raise uncountable(column)
        labeling = replace(self._named(search, column, constraints), basis=counted_basis(column))
        if column.numbering != constraints.numbering:
            return self._offering(_with_unusual_count(labeling), search, counts[1], constraints)
        certainty = self._certainty(column)
        if certainty >= _UNRIVALLED and not all(disc.doubtful for disc in labeling.discs.values()):
            return labeling
        if is_a_guess(certainty, rival := search.rival(column, constraints)):
            raise uncountable(column)
        return self._offering(labeling, search, rival, constraints)

    def _from_seeds(self, constraints: Constraints) -> Labeling:
        search, column = self._seeded(constraints)
        seeds, counted = constraints.seeds, search.counted(constraints.numbering)
        is_sure = bool(
            counted and is_anchored(counted) and can_check(counted, self._certainty(counted), column, seeds[0])
        )
        if is_sure and counted and counted.numbering != column.numbering:
            # Both ends are in view, and have an unusual number of vertebrae between them.
            recounted = constraints.renumbered(counted.numbering)
            whole = search.column(recounted) if recounted else None
            if recounted and whole and not dispute(whole, recounted.seeds, counted, is_sure):
                labeling = _with_unusual_count(self._named(search, whole, recounted))
                return replace(labeling, basis=seeded_basis(whole, len(seeds), counted, is_disputed=False))
        disputed = dispute(column, seeds, counted, is_sure) if counted else None
        basis = seeded_basis(column, len(seeds), counted if is_sure else None, disputed is not None)
        labeling = replace(self._named(search, column, constraints), basis=basis)
        if disputed is None:
            return labeling
        labeling = replace(labeling.capped(DISPUTED), warnings=[*disputed.warnings, *labeling.warnings])
        if counted is None or not is_sure:
            return labeling
        # A lumbar seed is more often misnamed, and a higher one more often right about an unusual spine.
        if disputed.numbering and region(column.numbering.name(seeds[-1].level)) != "lumbar":
            counted = search.counted(disputed.numbering)
        return self._offering(labeling, search, counted, constraints)

    def _seeded(self, constraints: Constraints) -> tuple[Search, Column]:
        try:
            return self.search, seeded_column(self.search, constraints)
        except (SeedError, ScanError):
            # The seeds may show a part of the spine that the proposals missed.
            course = Course.through(self._volume, np.array([seed.position for seed in constraints.seeds]))
            search = Search(*followed(self.search.survey.volume, self._model.network, course), self._model.geometry)
            if not any(_is_missed(seed, self.search, search) for seed in constraints.seeds):
                raise
            return search, seeded_column(search, constraints)

    def _certainty(self, counted: Column) -> float:
        fitted = float(np.median(self._model.calibrator.of_names(counted, [])))
        return min(fitted, UNCHECKED) if counted.may_start_in_sacrum else fitted

    def _named(self, search: Search, column: Column, constraints: Constraints) -> Labeling:
        self._latest = spine = placed_spine(search.survey, column, constraints, self._model.midline)
        is_beyond = ~is_in_view(spine.centers, self._volume)
        # In strong noise, a disc that was lost to the side cannot be told from a curve.
        is_astray = self._is_noisy & (np.abs(spine.centers[:, 0] - np.median(spine.centers[:, 0])) > _ASTRAY_MM)
        doubt = Doubt(column, self.texture(spine), is_beyond, is_astray, constraints.seeds, self._model.calibrator)
        labeling = named_levels(spine, self._volume, column.numbering, doubt.confidence, doubt.warnings)
        # A body that the user placed is not in doubt for a faint disc beside it.
        placed = {
            column.numbering.name(seed.level) for seed in constraints.seeds if seed.exact and not seed.level.is_disc
        }
        return labeling.with_each_level(
            lambda name, each: replace(each, confidence=1.0, doubtful=False) if name in placed else each
        )

    def _offering(self, labeling: Labeling, search: Search, rival: Column | None, constraints: Constraints) -> Labeling:
        if rival is None:
            return labeling
        spine = placed_spine(search.survey, rival, replace(constraints, seeds=()), self._model.midline)
        chance = 1 - float(np.median([disc.confidence for disc in labeling.discs.values()]))
        warning = "This is the next best count; check it before you use it."
        other = named_levels(
            spine, self._volume, rival.numbering, np.full(len(spine.centers), min(chance, DISPUTED)), [warning]
        )
        is_anchored = rival.reaches_sacrum or rival.reaches_c2
        basis = (
            counted_basis(rival) if is_anchored else "Counted from the look of the discs; nothing in view can check it."
        )
        return replace(labeling, alternative=replace(other, basis=basis))


def _is_missed(seed: Seed, first: Search, second: Search) -> bool:
    return second.sees_disc_near(seed.position) and not first.sees_disc_near(seed.position)


def _with_unusual_count(labeling: Labeling) -> Labeling:
    """Only ribs could tell which region has the vertebra more or less, and a missed disc looks the same."""
    numbering: Numbering = labeling.numbering
    below_neck = {name: _UNUSUAL_COUNT for name in labeling.levels if region(name) != "cervical"}
    return labeling.capped(
        below_neck,
        f"This spine seems to have {numbering.thoracic} thoracic and {numbering.lumbar} lumbar vertebrae; "
        "check the count and the lowest ribs.",
    )
