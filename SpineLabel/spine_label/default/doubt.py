"""How sure each disc of a column is, and what to tell the user when one is not."""

import numpy as np

from spine_label.constraints import Seed
from spine_label.default.calibrator import Calibrator
from spine_label.default.poses import sagittal_distances
from spine_label.default.search import Column
from spine_label.image.geometry import Array
from spine_label.network.outputs import HIDDEN
from spine_label.result import DOUBTFUL_BELOW

# However clear the picture, a transitional vertebra can shift a count, and few training scans have one.
_MOST_UNSEEDED = 0.98
# Limits where a result may well be right, but nothing in the image can show it.
_UNSEEN, UNCHECKED = 0.7, 0.85
_ODD_SPACING = -6.0
# A click this near a point, in steps from disc to disc, vouches for it.
_CLICKED = 0.15


def _has_a_plain_anchor(column: Column, placed: Array) -> bool:
    """A body that the scan cuts off can be L5, and no count is surer than its first disc is `placed`."""
    is_seen = max(column.reaches_sacrum * placed[0], column.reaches_c2 * placed[-1]) >= DOUBTFUL_BELOW
    return is_seen and column.anchor_in_view == 1 and not column.may_start_in_sacrum


class Doubt:
    """Confidence for each disc of a column, skipped ones included, and the warnings that go with it.

    `texture` is the texture models' evidence for each of those discs. `is_beyond` says which lie outside the scan, and
    `is_astray` which may lie too far to the side.
    """

    def __init__(
        self,
        column: Column,
        texture: Array,
        is_beyond: Array,
        is_astray: Array,
        given: tuple[Seed, ...],
        calibrator: Calibrator,
    ) -> None:
        seeds = [seed.level.number for seed in given]
        self._column, self._seeds, chain = column, seeds, column.chain
        self._numbers, rows = np.arange(chain.numbers[0], chain.numbers[-1] + 1), chain.numbers - chain.numbers[0]
        self._named = np.interp(self._numbers, chain.numbers, calibrator.of_names(column, seeds))
        self._is_hidden = np.isin(self._numbers, chain.numbers[column.discs.answers[:, HIDDEN] > 0])
        self._placed = np.full(len(self._numbers), _UNSEEN)
        self._placed[rows] = calibrator.of_places(column, texture[rows])
        self._placed = self._placed.clip(max=np.where(self._is_hidden | is_astray, _UNSEEN, 1))
        if not seeds:
            is_plain = _has_a_plain_anchor(column, self._placed)
            self._named = self._named.clip(max=_MOST_UNSEEDED if is_plain else UNCHECKED)
        # A seed in an end vertebra implies such a disc. It is not reported, so it must bring no doubt.
        self._named[is_beyond], self._placed[is_beyond], self._is_hidden[is_beyond] = 1, 1, False
        for seed in (each for each in given if each.level.is_disc):
            # Whoever clicks a disc has seen it.
            row = np.searchsorted(chain.numbers, seed.level.number)
            if (
                sagittal_distances(seed.position[None], column.discs.poses.centers[[row]])
                < _CLICKED * column.discs.poses.steps[row]
            ):
                self._named[rows[row]], self._placed[rows[row]], self._is_hidden[rows[row]] = 1, 1, False

    @property
    def confidence(self) -> Array:
        return np.minimum(self._named * self._placed, np.where(self._is_beyond_odd_spacing(), UNCHECKED, 1))

    @property
    def is_count_in_doubt(self) -> bool:
        """All names hang on one choice, and not just those beyond a faint disc."""
        return not self._seeds and bool(np.median(self._named) < DOUBTFUL_BELOW)

    @property
    def warnings(self) -> list[str]:
        column, chain, names = self._column, self._column.chain, self._column.numbering.discs
        warnings, is_doubtful = [], self._named * self._placed < DOUBTFUL_BELOW
        is_misnamed = is_doubtful & (self._named < np.maximum(self._placed, DOUBTFUL_BELOW))
        if is_misnamed.any():
            warnings.append(self._miscount(self._numbers[is_misnamed][-1 if column.reaches_c2 else 0]))
        if self._is_hidden.any():
            warnings.append(f"Metal or a void hides {self._listed(self._is_hidden)}; check the points there.")
        if (is_unseen := is_doubtful & ~is_misnamed & ~self._is_hidden).any():
            warnings.append(f"{self._listed(is_unseen)} cannot be seen clearly; check the points there.")
        if chain.links.min(initial=0) < _ODD_SPACING:
            lower, upper = (names[number] for number in chain.numbers[chain.links.argmin() :][:2])
            warnings.append(f"{upper} and {lower} are oddly spaced; check that no disc is missed or added there.")
        # A scan of the neck or of the lumbar spine fades out in the thorax, and no name hangs on the discs there.
        thorax = range(column.numbering.lumbar + 2, len(names) - 4)
        if column.open_ends[0] and self._numbers[0] not in thorax:
            warnings.append(f"No disc was found below {names[chain.numbers[0]]}; check its name, or add the next one.")
        if column.open_ends[1] and self._numbers[-1] not in thorax:
            warnings.append(f"No disc was found above {names[chain.numbers[-1]]}; add the next one if you need it.")
        return warnings

    def _miscount(self, number: int) -> str:
        column, chain = self._column, self._column.chain
        row = np.abs(chain.numbers - number).argmin()
        way = "lower" if chain.rivals[row] > chain.numbers[row] else "higher"
        advice = "click on it and name it, or confirm the result" if self._seeds else "click one disc to confirm"
        sentence = f"{column.numbering.discs[chain.numbers[row]]} may be one level {way}; {advice}."
        if self.is_count_in_doubt and row == 0 and column.reaches_sacrum and column.clearances[0] == 1:
            return f"The junction with the sacrum looks transitional, so {sentence}"
        return sentence

    def _is_beyond_odd_spacing(self) -> Array:
        """Which discs are parted from every seed, or from every anchor, by odd spacing."""
        column, chain = self._column, self._column.chain
        stretches = np.searchsorted(chain.numbers[:-1][chain.links < _ODD_SPACING], self._numbers)
        starts = self._seeds or [1] * column.reaches_sacrum + [chain.numbers[-1]] * column.reaches_c2
        return ~np.isin(stretches, stretches[(np.array(starts, int) - chain.numbers[0]).clip(0, len(stretches) - 1)])

    def _listed(self, chosen: Array) -> str:
        return ", ".join(self._column.numbering.discs[number] for number in self._numbers[chosen][::-1])
