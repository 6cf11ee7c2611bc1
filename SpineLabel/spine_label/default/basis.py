"""What a count rests on, and what to say when the seeds and the anatomy in view disagree."""

from dataclasses import dataclass

import numpy as np

from spine_label.anatomy import NUMBERINGS, Level, Numbering, region
from spine_label.constraints import Seed
from spine_label.default.candidates import UNMISTAKABLE_ODDS
from spine_label.default.search import Column
from spine_label.result import DOUBTFUL_BELOW

# Away from an anchor the looks tell only the region: a seed must be this many levels off to contradict them.
_ANOTHER_REGION = 7


@dataclass(frozen=True)
class Dispute:
    """`numbering` is one under which the seed would be right after all."""

    warnings: list[str]
    numbering: Numbering | None = None


def counted_basis(column: Column) -> str:
    lumbar, thoracic = column.numbering.lumbar, column.numbering.thoracic
    if column.reaches_sacrum and column.reaches_c2:
        return f"Counted from C2 and the sacrum, with {thoracic} thoracic and {lumbar} lumbar vertebrae between them."
    return f"Counted from {'the sacrum' if column.reaches_sacrum else 'C2'}{_assumed(column)}."


def seeded_basis(column: Column, count: int, counted: Column | None, is_disputed: bool) -> str:
    """`counted` is the free count, if it is sure enough to check the seeds."""
    seeds = "your seed" if count == 1 else "your seeds"
    if counted is None:
        if is_disputed:
            return f"Counted from {seeds}, against the look of the discs."
        return f"Counted from {seeds} alone; nothing in view can check {'it' if count == 1 else 'them'}."
    anchor = "the sacrum" if counted.reaches_sacrum else "C2"
    verdict = "disagrees" if is_disputed else "agrees"
    return f"Counted from {seeds}; the count from {anchor} {verdict}{_assumed(counted)}."


def can_check(counted: Column, certainty: float, column: Column, seed: Seed) -> bool:
    """Whether an anchored count is sure enough to check a seed. An unsure one allows only itself and its rival."""
    number = column.number_in(counted, seed)
    is_neither = number is not None and seed.level.number - number not in (0, counted.rival_shift)
    # A seed above the lumbar spine does not say which disc is the lowest, so a plain junction still checks it.
    is_plain = counted.discs.odds[0] > UNMISTAKABLE_ODDS and np.exp(counted.discs.looks[0, 1]) > DOUBTFUL_BELOW
    is_plain &= not counted.may_start_in_sacrum
    is_above = counted.reaches_sacrum and seed.level.number > counted.numbering.lumbar
    return bool(certainty >= DOUBTFUL_BELOW or is_neither or (is_plain and is_above))


def dispute(column: Column, seeds: tuple[Seed, ...], counted: Column, is_sure: bool) -> Dispute | None:
    """About the first seed to which the free count gives another name, or another region if it is not sure."""
    for seed in seeds:
        number, name = column.number_in(counted, seed), column.numbering.name(seed.level)
        names = counted.numbering.discs if seed.level.is_disc else counted.numbering.vertebrae
        if number is None or names.get(number) == name:
            continue
        if is_sure:
            warning = f"The seed {name} looks like {names.get(number, 'another level')}; check its name."
            other = _explaining(name, Level(number, seed.level.is_disc), counted)
            offer = (
                [f"If {name} is right, this spine has {other.lumbar} lumbar vertebrae; label it with that number."]
                if other
                else []
            )
            return Dispute([warning, *offer], other)
        if abs(number - seed.level.number) >= _ANOTHER_REGION and number in names:
            return Dispute([f"The seed {name} looks like a {region(names[number])} level; check its name."])
    return None


def _explaining(name: str, level: Level, counted: Column) -> Numbering | None:
    """The number of lumbar vertebrae with which the count from the sacrum gives this level this name."""
    for numbering in NUMBERINGS if counted.reaches_sacrum and not counted.reaches_c2 else ():
        names = numbering.discs if level.is_disc else numbering.vertebrae
        if numbering.thoracic == counted.numbering.thoracic and names.get(level.number) == name:
            return numbering
    return None


def _assumed(column: Column) -> str:
    lumbar, thoracic = column.numbering.lumbar, column.numbering.thoracic
    lowest, highest = column.chain.numbers[[0, -1]]
    if column.reaches_sacrum and column.reaches_c2:
        return ""
    if column.reaches_sacrum:
        return f", assuming {lumbar} lumbar{f' and {thoracic} thoracic' * bool(highest > lumbar + thoracic)} vertebrae"
    return f", assuming {thoracic} thoracic vertebrae" if lowest <= lumbar + 1 else ""
