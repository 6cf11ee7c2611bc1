"""The confidence of a published method's result, from its own signs and from how near the default method agrees.

The default method only ever adds doubt. It moves no point and changes no name.
"""

from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import expit

from spine_label.constraints import Constraints, reach
from spine_label.default.pipeline import DefaultMethod
from spine_label.errors import OffSpineError, SpineLabelError
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.model import Model
from spine_label.naming import named_levels
from spine_label.published.propagation import Walk, no_spine_at
from spine_label.result import DOUBTFUL_BELOW, Labeling
from spine_label.spine import Spine

# However good its own signs, a disc stays doubtful that the default method has elsewhere or cannot count.
_MOST_UNCONFIRMED = 0.85
# Beside the spine nine in ten matches stay below the second; on it, even in the neck, nine in ten pass it.
_LEAST_EVIDENCE, _GOOD_EVIDENCE = 0.04, 0.07
_UNSURE_COUNT = "The default method's own count is too unsure to confirm the seed's name; check it in the image."


class CrossCheck:
    def __init__(self, volume: Volume, model: Model, method: str) -> None:
        self._volume, self._model, self._method = volume, model, method

    def labeling(self, walk: Walk, constraints: Constraints) -> Labeling:
        spine, numbering, other = walk.spine, constraints.numbering, self.opinion(walk, constraints)
        names = [numbering.discs[number] for number in spine.numbers]
        confirmed = [name for name, there in zip(names, self._names_at(spine, other), strict=True) if name == there]
        chances = expit(self.signs(walk, constraints, other) @ self._model.published_calibrators[self._method])
        ceilings = [other.discs[name].confidence if name in other.discs else 1 for name in names]
        confidence = np.minimum(chances, ceilings).clip(max=np.where(np.isin(names, confirmed), 1, _MOST_UNCONFIRMED))
        inexact = [name for name in compress(names, chances < DOUBTFUL_BELOW) if name in confirmed]
        warnings = [*_differences(names, confirmed, inexact, other), *walk.warnings] or _shortfall(names, other)
        labeling = replace(
            named_levels(spine, self._volume, numbering, confidence, warnings),
            basis=other.basis if confirmed else "Counted from your seed.",
            alternative=self._renumbered(spine, other.alternative) if other.alternative else None,
        )
        is_unsure = self._default.has_unsure_count(numbering) and not other.alternative
        return labeling.capped(_MOST_UNCONFIRMED, _UNSURE_COUNT) if is_unsure else labeling

    def signs(self, walk: Walk, constraints: Constraints, other: Labeling) -> Array:
        """For each disc: the walk's evidence and evenness, and how near the other labeling has the disc of its name."""
        names = np.array([constraints.numbering.discs[number] for number in walk.spine.numbers])
        is_namesake = names[:, None] == np.array(list(other.discs), str)
        gaps = self._gaps(walk.spine, other).min(axis=1, where=is_namesake, initial=1.5)
        evidence, unevenness = walk.evidence.clip(0, 0.25), walk.unevenness.clip(max=0.7)
        return np.column_stack([np.ones(len(gaps)), 10 * evidence, -3 * unevenness, -4 * gaps])

    @cached_property
    def _default(self) -> DefaultMethod:
        return DefaultMethod(self._volume, self._model)

    def opinion(self, walk: Walk, constraints: Constraints) -> Labeling:
        """A scan or seeds that the default method refuses confirm nothing."""
        try:
            return self._default.label(constraints)
        except SpineLabelError as refusal:
            # Bowel and vessels can pass for discs, but then the texture fits poorly too.
            is_off_spine = isinstance(refusal, OffSpineError) and len(constraints.seeds) == 1
            if walk.evidence.max() < _LEAST_EVIDENCE or (is_off_spine and walk.evidence.min() < _GOOD_EVIDENCE):
                raise no_spine_at(constraints) from refusal
            return Labeling({}, {})

    def _gaps(self, spine: Spine, other: Labeling) -> Array:
        """From each of the spine's discs to each of the other labeling's, as shares of the former's reach."""
        centers = self._volume.from_ras(np.reshape([disc.center for disc in other.discs.values()], (-1, 3)))
        offsets = (centers - spine.centers[:, None]) * (self._volume.is_full_width, 1, 1)
        return np.linalg.norm(offsets, axis=2) / reach(spine)[:, None]

    def _names_at(self, spine: Spine, other: Labeling) -> list[str | None]:
        """What the other labeling calls each of the spine's discs, if it has one there."""
        return [next(compress(other.discs, row), None) for row in self._gaps(spine, other) <= 1]

    def _renumbered(self, spine: Spine, rival: Labeling) -> Labeling | None:
        """The same discs under a rival count's names, unless that counts them unevenly."""
        names = self._names_at(spine, rival)
        lowest = {rival.numbering.level(name).number - row for row, name in enumerate(names) if name}
        if len(lowest) != 1:
            return None
        confidence = np.full(len(names), min(disc.confidence for disc in rival.discs.values()))
        spine = replace(spine, lowest=lowest.pop())
        return replace(
            named_levels(spine, self._volume, rival.numbering, confidence, rival.warnings), basis=rival.basis
        )


def _differences(names: list[str], confirmed: list[str], inexact: list[str], other: Labeling) -> list[str]:
    """The other labeling's warnings if it doubts any of these discs, and one for each other kind of doubt."""
    warnings = [*other.warnings] if any(other.discs[name].doubtful for name in other.discs.keys() & names) else []
    if unconfirmed := ", ".join(name for name in reversed(names) if name not in confirmed):
        warnings.append(f"The default method does not confirm {unconfirmed}; check these in the image.")
    if inexact:
        warnings.append(
            f"This method may have missed the centre of {', '.join(inexact[::-1])}; check the points there."
        )
    return warnings


def _shortfall(names: list[str], other: Labeling) -> list[str]:
    lacking = ", ".join(name for name, disc in other.discs.items() if name not in names and not disc.doubtful)
    return [f"This method stops short of {lacking}, which the default method finds."] if lacking else []
