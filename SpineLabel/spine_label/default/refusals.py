"""When a column of discs is no answer at all, and the sentence that says why."""

from dataclasses import replace

import numpy as np

from spine_label.constraints import Constraints, Seed
from spine_label.default.candidates import PLAIN_ODDS, UNMISTAKABLE_ODDS
from spine_label.default.search import Column, Search, seeded_discs
from spine_label.errors import OffSpineError, ScanError, SeedError
from spine_label.network.outputs import BACK_TO_FRONT, HIDDEN, UPSIDE_DOWN

# With less of an anchor in view, or less certainty, a count would be a guess. The sacrum shows by its slope, but the
# lower part of C2 looks like any other body.
_LEAST_SACRUM, _LEAST_C2, _LEAST_CERTAINTY = 0.3, 0.75, 0.4
# How much a faint seed, or a second seed, may cost the chain.
_DETOUR_MARGIN, _CONTRADICTION_MARGIN = 12.0, 9.0
_SURELY_FLIPPED = 1.0
_CONTRADICTION = "The seeds contradict each other: their names do not fit the discs between them."
_NO_SPINE = "No spine was found in the scan; it must show at least two discs."


def refuse_flipped(counted: Column | None) -> None:
    if counted is not None and shows_a_spine(counted):
        flags = counted.discs.answers[counted.discs.odds > PLAIN_ODDS].mean(axis=0)
        for flag, words in ((UPSIDE_DOWN, "upside down"), (BACK_TO_FRONT, "back to front")):
            if flags[flag] > _SURELY_FLIPPED:
                raise ScanError(f"The scan looks {words}; correct the orientation in its header.")


def is_anchored(column: Column) -> bool:
    return shows_a_spine(column) and column.anchor_in_view >= (_LEAST_SACRUM if column.reaches_sacrum else _LEAST_C2)


def is_a_guess(certainty: float, rival: Column | None) -> bool:
    """An unsure count is worth giving only if its rival rests on the anchor too, as at a transitional junction."""
    return certainty < _LEAST_CERTAINTY and (rival is None or rival.anchor_in_view < 1)


def uncountable(column: Column | None) -> ScanError | SeedError:
    if column is None or not shows_a_spine(column):
        return ScanError(_NO_SPINE)
    if (column.discs.answers[[0, -1], HIDDEN] > 0).any():
        return SeedError(
            "Metal or a void hides the end of the spine, so the levels cannot be counted; click one disc and name it."
        )
    is_neck = column.chain.numbers[-1] > len(column.numbering.discs) - 6
    anchor = "C2" if is_neck else "The sacrum"
    return SeedError(f"{anchor} is not clearly in view, so the levels cannot be counted; click one disc and name it.")


def seeded_column(search: Search, constraints: Constraints) -> Column:
    column, counted = search.column(constraints), search.counted()
    if column is not None and all(_is_on_spine(seed, column, counted) for seed in constraints.seeds):
        if _seeds_miscount(search, constraints, column):
            raise SeedError(_CONTRADICTION)
        return column
    if counted is None or not shows_a_spine(counted):
        raise ScanError(_NO_SPINE)
    for seed in constraints.seeds:
        alone = search.column(replace(constraints, seeds=(seed,)))
        if alone is None or not _is_on_spine(seed, alone, counted):
            name, kind = constraints.numbering.name(seed.level), "disc" if seed.level.is_disc else "vertebral body"
            raise OffSpineError(f"The seed {name} is not on the spine; click the middle of the {kind}.")
    raise SeedError(_CONTRADICTION)


def shows_a_spine(column: Column) -> bool:
    """At least two neighbouring discs are plain to see."""
    fainter, plainer = np.sort([column.discs.odds[:-1], column.discs.odds[1:]], axis=0)
    return bool(((fainter > PLAIN_ODDS) & (plainer > UNMISTAKABLE_ODDS) & (column.chain.links > -3)).any())


def _seeds_miscount(search: Search, constraints: Constraints, column: Column) -> bool:
    """Counting from the lowest click clearly gives another click another name. Exact points are never doubted."""
    if len(constraints.seeds) < 2 or any(seed.exact for seed in constraints.seeds):
        return False
    alone = search.column(replace(constraints, seeds=constraints.seeds[:1]))
    if alone is None or alone.chain.total - column.chain.total < _CONTRADICTION_MARGIN:
        return False
    return any(column.number_in(alone, seed) != seed.level.number for seed in constraints.seeds[1:])


def _is_on_spine(seed: Seed, column: Column, counted: Column | None) -> bool:
    """A seed's disc is plain to see or, where it is not, lies about where the rest of the spine expects it."""
    if seed.exact or not shows_a_spine(column):
        return seed.exact
    rows = np.flatnonzero(np.isin(column.chain.numbers, seeded_discs(seed, column.numbering)))
    odds, link = column.discs.odds[rows].max(), column.chain.links[max(rows[0] - 1, 0) : rows[-1] + 1].max()
    is_detour = counted is not None and counted.chain.total - column.chain.total > _DETOUR_MARGIN
    return odds > PLAIN_ODDS or (not is_detour and link > -3)
