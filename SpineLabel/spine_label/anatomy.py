"""The levels of the spine, as words and as positions counted up from the sacrum."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spine_label.errors import LevelError
from spine_label.image.geometry import Array

REGIONS = {"C": "cervical", "T": "thoracic", "L": "lumbar", "S": "sacral"}
# From one lumbar disc of an adult to the next.
USUAL_STEP_MM = 34.0
_NAME = re.compile(r"([CTLS])H?0?(\d{1,2})(?:\s*[-/_\\\u2010-\u2015 ]\s*([CTLS])?H?0?(\d{1,2})|([CTLS])H?(\d{1,2}))?")


class Level(NamedTuple):
    """Vertebra 0 is S1 and vertebra 1 the lowest lumbar one. Disc n lies just below vertebra n."""

    number: int
    is_disc: bool

    @property
    def height(self) -> float:
        """Orders discs and vertebrae together, from the sacrum up."""
        return self.number - 0.5 * self.is_disc


@dataclass(frozen=True)
class Numbering:
    """How many lumbar and thoracic vertebrae a person has, which decides the names."""

    lumbar: int = 5
    thoracic: int = 12

    def __post_init__(self) -> None:
        if self.lumbar not in (4, 5, 6):
            raise LevelError(f"A spine has 4, 5 or 6 lumbar vertebrae, not {self.lumbar}.")
        if self.thoracic not in (11, 12, 13):
            raise LevelError(f"A spine has 11, 12 or 13 thoracic vertebrae, not {self.thoracic}.")

    @cached_property
    def vertebrae(self) -> dict[int, str]:
        """Names by number, from S1 up to C1."""
        counts = (("S", 1), ("L", self.lumbar), ("T", self.thoracic), ("C", 7))
        return dict(enumerate(f"{letter}{n}" for letter, count in counts for n in range(count, 0, -1)))

    @cached_property
    def discs(self) -> dict[int, str]:
        """Names by number, from the lumbosacral disc up to C2/C3: C1 and C2 have no disc between them."""
        names = self.vertebrae
        return {number: f"{names[number]}/{names[number - 1]}" for number in range(1, len(names) - 1)}

    @cached_property
    def looks(self) -> Array:
        """For each disc's number, that of the disc that it resembles in the usual spine; 0 stays 0."""
        junctions = (0, 2, self.lumbar, self.lumbar + 1, self.lumbar + self.thoracic + 1, len(self.discs))
        return np.rint(np.interp(range(len(self.discs) + 1), junctions, (0, 2, 5, 6, 18, 23))).astype(int)

    @cached_property
    def _levels(self) -> dict[str, Level]:
        named = (*self.discs.items(), *self.vertebrae.items())
        return {name: Level(number, is_disc(name)) for number, name in named}

    def name(self, level: Level) -> str:
        return (self.discs if level.is_disc else self.vertebrae)[level.number]

    def level(self, text: str) -> Level:
        """Understand `L4`, `L4/L5`, `l4-l5`, `L4-5` or `Th12`."""
        if level := self._levels.get(_spell(text)):
            return level
        raise LevelError(
            f"{text!r} is no level of a spine with {self.lumbar} lumbar and {self.thoracic} thoracic vertebrae; "
            "write a vertebra like L4 or a disc like L4/L5."
        )


STANDARD = Numbering()
# The usual spine first, then by distance from it.
NUMBERINGS = tuple(Numbering(lumbar, thoracic) for lumbar in (5, 6, 4) for thoracic in (12, 13, 11))


def level_name(text: str) -> str | None:
    """The usual spelling of a level that some spine has, or None for any other text."""
    spelled = _spell(text)
    return spelled if any(_has(numbering, spelled) for numbering in NUMBERINGS) else None


def numbering_of(names: set[str]) -> Numbering:
    """The most usual numbering that has all these levels: `L5/L6` implies six lumbar vertebrae."""
    for numbering in NUMBERINGS:
        if all(_has(numbering, name) for name in names):
            return numbering
    unusual = sorted(name for name in names if not _has(STANDARD, name))
    raise LevelError(f"No spine has {', '.join(unusual)} together with the other levels named.")


def is_disc(name: str) -> bool:
    """Of a name in its usual spelling."""
    return "/" in name


def region(name: str) -> str:
    """A disc belongs to the region of the vertebra above it."""
    return REGIONS[name[0]]


def _has(numbering: Numbering, name: str) -> bool:
    return name in numbering.discs.values() or name in numbering.vertebrae.values()


def _spell(text: str) -> str:
    match = _NAME.fullmatch(str(text).strip().upper())
    if not match:
        return ""
    letter, upper, lower_letter, lower = match[1], match[2], match[3] or match[5], match[4] or match[6]
    return f"{letter}{upper}/{lower_letter or letter}{lower}" if lower else f"{letter}{upper}"
