"""What every output that has room says about its result, in the same words."""

from spine_label.measures.table import Measure
from spine_label.result import Labeling
from spine_label.version import PROGRAM

RESEARCH_ONLY = "Research use only"


def is_doubtful(labeling: Labeling) -> bool:
    return bool(labeling.warnings) or any(level.doubtful for level in labeling.levels.values())


def doubts(labeling: Labeling) -> list[str]:
    names = [name for name, level in labeling.levels.items() if level.doubtful]
    which = "every level" if len(names) == len(labeling.levels) else ", ".join(names)
    return [*labeling.warnings, *[f"In doubt: {which}."] * bool(names)]


def confirmation(labeling: Labeling) -> str:
    return (
        f"Confirmed by {labeling.confirmed_by or 'a person'}." if labeling.confirmed else "Not confirmed by a person."
    )


def maker(labeling: Labeling) -> str:
    parts = {"method": labeling.method, "model": labeling.model}
    return ", ".join([PROGRAM, *(f"{word} {name}" for word, name in parts.items() if name)])


def statements(labeling: Labeling) -> list[str]:
    """All of them, as sentences."""
    last = f"{maker(labeling)}. {RESEARCH_ONLY}."
    return [*filter(None, [labeling.basis]), *doubts(labeling), confirmation(labeling), last]


def digits(measure: Measure) -> str:
    """A measure that has a value, as precisely as a reader should take it."""
    decimals = {"mm": 1, "": 2}.get(measure.unit, 0)
    return f"{measure.value:z.{decimals}f}"
