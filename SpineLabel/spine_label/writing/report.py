"""The one-page report: what the count rests on, the picture and the measures. It does not name the patient."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from spine_label.appearance.colours import Colour
from spine_label.measures.table import DISC_MEASURES, SPINE_MEASURES, VERTEBRA_MEASURES, Column, Measure, Measures
from spine_label.result import Labeling
from spine_label.writing.atomic import atomic_path
from spine_label.writing.findings import Findings
from spine_label.writing.lettering import wrapped
from spine_label.writing.pdf_page import BLACK, HEIGHT, WIDTH, PdfPage, text_width
from spine_label.writing.picture import check_picture
from spine_label.writing.statements import RESEARCH_ONLY, confirmation, digits, doubts, is_doubtful, maker

# The colour of doubt, dark enough for white paper.
_DOUBT_INK, _GREY, _STRIPE = Colour(190, 35, 25), Colour(95, 95, 95), Colour(240, 240, 240)
_MARGIN, _RIGHT, _BOTTOM = 36, WIDTH - 36, HEIGHT - 58
_PICTURE_WIDTH, _TABLE_LEFT, _NAME_WIDTH = 225, 271, 42
_LEADING = 1.3
_SUMMARY_TOP, _SUMMARY_HEIGHT = 66, 170
_FOOTER = (
    f"{RESEARCH_ONLY}: this is no medical device, and these are measurements, not diagnoses. Check the levels on the "
    "scan. The picture is cut along the spine's curve, with the front to the left; a question mark shows doubt."
)


def write_report(found: Findings, path: Path, overwrite: bool) -> None:
    labeling = found.labeling
    picture = check_picture(found.image, labeling, masks=found.labels, show=found.show, pixels_per_mm=3)
    lines, size = _summary(labeling)
    top = _SUMMARY_TOP + _LEADING * size * len(lines) + 12
    page = PdfPage(picture, _MARGIN, top, min(_PICTURE_WIDTH, (_BOTTOM - top) * picture.width / picture.height))
    doubtful = is_doubtful(labeling)
    title = "Spine levels" + ": check the names" * doubtful
    page.text(title, _MARGIN, 54, 17, _DOUBT_INK if doubtful else BLACK, bold=True)
    page.text(RESEARCH_ONLY, _RIGHT - text_width(RESEARCH_ONLY, 11), 54, 11)
    page.box(_MARGIN, 61, _RIGHT - _MARGIN, 0.6, BLACK)
    for row, (line, colour) in enumerate(lines, 1):
        page.text(line, _MARGIN, _SUMMARY_TOP + _LEADING * size * row, size, colour)
    _Tables(page, labeling, found.measures, top).draw()
    for row, line in enumerate([*_lines(_FOOTER, _RIGHT - _MARGIN, 7), maker(labeling)]):
        page.text(line, _MARGIN, _BOTTOM + 16 + 9 * row, 7, _GREY)
    with atomic_path(path, overwrite=overwrite) as partial_path:
        partial_path.write_bytes(page.to_bytes(f"{title}. {confirmation(labeling)}", maker(labeling)))


def _lines(text: str, width: float, size: float) -> list[str]:
    return wrapped(text, width, partial(text_width, size=size))


def _summary(labeling: Labeling) -> tuple[list[tuple[str, Colour]], float]:
    """Lines and their letters' size. No warning is dropped: many of them get smaller letters."""
    sentences = [
        (labeling.basis, BLACK),
        *((each, _DOUBT_INK) for each in doubts(labeling)),
        (confirmation(labeling), BLACK),
        (labeling.series and f"From {labeling.series}.", _GREY),
    ]
    size = 9.5
    while True:
        lines = [(line, colour) for text, colour in sentences for line in _lines(text, _RIGHT - _MARGIN, size)]
        if _LEADING * size * len(lines) <= _SUMMARY_HEIGHT:
            return lines, size
        size *= 0.93


class _Tables:
    """The curves, the vertebrae, the discs and why values are missing, in rows as high as the page allows."""

    def __init__(self, page: PdfPage, labeling: Labeling, measures: Measures, top: float) -> None:
        self._page, self._labeling, self._measures, self._y = page, labeling, measures, top
        self._curves = {key: each for key, each in measures.spine.items() if each.value is not None}
        kinds = ("Vertebra", labeling.vertebrae, VERTEBRA_MEASURES), ("Disc", labeling.discs, DISC_MEASURES)
        self._tables = [
            (title, list(names), self._taken(list(names), columns)) for title, names, columns in kinds if names
        ]
        cells = (measures.levels[name][key] for _, names, columns in self._tables for name in names for key in columns)
        reasons = dict.fromkeys(each.reason for each in cells if each.value is None)
        self._marks = {reason: f"({chr(ord('a') + index)})" for index, reason in enumerate(reasons)}
        self._notes = [
            line for reason, mark in self._marks.items() for line in _lines(f"{mark} {reason}", _RIGHT - _TABLE_LEFT, 7)
        ]
        rows = len(self._curves) + len(labeling.levels) + 4 * len(self._tables) + len(self._notes) + 1
        self._row = min((_BOTTOM - top) / rows, 13)
        self._size = min(0.75 * self._row, 8)

    def draw(self) -> None:
        for key, measure in self._curves.items():
            self._y += self._row
            self._text(f"{SPINE_MEASURES[key].title}: {digits(measure)}{measure.unit}", _TABLE_LEFT)
        for title, names, columns in self._tables:
            self._table(title, names, columns)
        self._y += self._row / 2
        for note in self._notes:
            self._y += 0.8 * self._row
            self._page.text(note, _TABLE_LEFT, self._y, min(self._size, 7), _GREY)

    def _taken(self, names: list[str], columns: Mapping[str, Column]) -> dict[str, Column]:
        levels = [self._measures.levels[name] for name in names]
        return {key: each for key, each in columns.items() if any(level[key].value is not None for level in levels)}

    def _table(self, title: str, names: list[str], columns: dict[str, Column]) -> None:
        headings = [Column("Confi- dence", "%"), *columns.values()]
        width = (_RIGHT - _TABLE_LEFT - _NAME_WIDTH) / max(len(headings), 8)
        edges = [_TABLE_LEFT + _NAME_WIDTH + width * (index + 1) - 2 for index in range(len(headings))]
        self._y += 4 * self._row
        self._page.text(title, _TABLE_LEFT + 2, self._y - 0.3 * self._row, self._size, bold=True)
        size = min(self._size, 6.8)
        for edge, heading in zip(edges, headings, strict=True):
            words = [*_lines(heading.title, width - 2, size), *heading.unit.split()]
            for up, word in enumerate(reversed(words)):
                self._page.text(word, edge - text_width(word, size), self._y - 0.3 * self._row - 1.1 * size * up, size)
        self._page.box(_TABLE_LEFT, self._y, _RIGHT - _TABLE_LEFT, 0.4, BLACK)
        for row, name in enumerate(names):
            if row % 2:
                self._page.box(_TABLE_LEFT, self._y, _RIGHT - _TABLE_LEFT, self._row, _STRIPE)
            self._y += self._row
            self._level(name, [self._measures.levels[name][key] for key in columns], edges)

    def _level(self, name: str, measures: list[Measure], edges: list[float]) -> None:
        level = (self._labeling.discs if name in self._labeling.discs else self._labeling.vertebrae)[name]
        ink = _DOUBT_INK if level.doubtful else BLACK
        self._text(name + " ?" * level.doubtful, _TABLE_LEFT + 2, ink)
        # Rounded down, so that only certainty reads 100.
        cells = [(str(int(100 * level.confidence + 1e-6)), ink)]
        cells += [
            (self._marks[each.reason], _GREY) if each.value is None else (digits(each), BLACK) for each in measures
        ]
        for edge, (cell, colour) in zip(edges, cells, strict=True):
            self._text(cell, edge - text_width(cell, self._size), colour)

    def _text(self, text: str, x: float, colour: Colour = BLACK) -> None:
        """In the row that ends at the present height."""
        self._page.text(text, x, self._y - 0.28 * self._row, self._size, colour)
