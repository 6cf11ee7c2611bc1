"""Parsing the two kinds of markups file that Slicer writes, before any label has a meaning."""

import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spine_label.errors import AnnotationError
from spine_label.image.geometry import LPS_RAS, Point, as_point
from spine_label.reading.tables import DELIMITERS, number, split_rows
from spine_label.reading.text import read_text

_TO_RAS = {"RAS": abs(LPS_RAS), "0": abs(LPS_RAS), "LPS": LPS_RAS, "1": LPS_RAS}
_MM_PER_UNIT = {"mm": 1.0, "um": 0.001, "cm": 10.0, "m": 1000.0}
_UNPLACED = ("undefined", "preview", "missing")
# Slicer 5 appends a status and a flag to each row, which the header does not name.
_FCSV_PLACED, _FCSV_UNPLACED = re.compile("|2,[01]"), re.compile("[013],[01]")


@dataclass(frozen=True)
class Mark:
    """A placed point in RAS millimetres. `line` counts the file's markups that are lines; `radius` is that line's."""

    label: str
    description: str
    position: Point
    line: int | None = None
    radius: float | None = None


def read_marks(path: Path) -> list[Mark]:
    """The points of a `.mrk.json` or `.fcsv` file, but for those that were never placed."""
    text = read_text(path)
    if path.suffix.lower() == ".fcsv":
        return _fcsv_marks(path, text)
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
        if (version := re.search(r"markups-schema-v(\d+)", document.get("@schema") or "")) and version[1] != "1":
            raise ValueError(f"it has version {version[1]} of the format, and only version 1 is known")
        return [mark for index, markup in enumerate(document["markups"]) for mark in _json_marks(index, markup)]
    except (ValueError, OverflowError) as error:
        raise AnnotationError(f"{path} is no readable markups file: {error}.") from error
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise AnnotationError(f"{path} is no readable markups file: it is not laid out as Slicer's are.") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if any(entries[key] is not value and entries[key] != value for key, value in pairs):
        raise ValueError("a key has two values")
    return entries


def _json_marks(index: int, markup: dict[str, Any]) -> list[Mark]:
    system = str(markup.get("coordinateSystem", "LPS")).strip().upper()
    if system not in ("LPS", "RAS"):
        raise ValueError(f"its coordinate system is {system}, not LPS or RAS")
    scale = _TO_RAS[system] * _millimetres(markup.get("coordinateUnits"))
    radius = None
    for measurement in markup.get("measurements") or []:
        if measurement.get("name") == "radius" and measurement.get("value") is not None:
            radius = float(measurement["value"]) * _millimetres(measurement.get("units"))
    line = index if markup["type"] == "Line" else None
    marks = []
    for point in markup.get("controlPoints") or []:
        label, position = str(point.get("label") or ""), point.get("position")
        if str(point.get("positionStatus")).strip().lower() in _UNPLACED:
            continue
        if not (isinstance(position, list) and len(position) == 3 and all(map(_is_number, position))):
            raise ValueError(f"the position of point {label!r} is not three numbers")
        marks.append(Mark(label, str(point.get("description") or "").strip(), as_point(scale * position), line, radius))
    return marks


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _millimetres(unit: str | list[str] | None) -> float:
    """A unit is a word, or a coded triple that starts with one."""
    code = (unit[0] if isinstance(unit, list) else unit or "mm").strip().lower()
    if code not in _MM_PER_UNIT:
        raise ValueError(f"its unit {code!r} is none of {', '.join(_MM_PER_UNIT)}")
    return _MM_PER_UNIT[code]


def _fcsv_marks(path: Path, text: str) -> list[Mark]:
    """Files from before Slicer 4.11 are RAS, and the oldest do not say so."""
    settings = {key.lower(): value for key, value in re.findall(r"#\s*(\w+)\s*=\s*([^\r\n]*)", text)}
    system = re.sub(r"\W", "", settings.get("coordinatesystem", "RAS")).upper()
    if system not in _TO_RAS:
        raise AnnotationError(f"{path} is no readable markups file: its coordinate system is {system}, not LPS or RAS.")
    columns = re.findall(r"\w+", settings.get("columns", "").lower())
    if not {"label", "x", "y", "z"} <= set(columns):
        raise AnnotationError(f"{path} is no readable markups file: it does not say where label, x, y and z are.")
    delimiter = max(DELIMITERS, key=settings["columns"].count)
    marks = []
    for line, cells in split_rows(path, text, delimiter):
        row, place = dict(zip(columns, cells, strict=False)), f"{path}, line {line}"
        status = ",".join(cells[len(columns) :]).rstrip(",")
        if cells[0].startswith("#") or _FCSV_UNPLACED.fullmatch(status):
            continue
        if not _FCSV_PLACED.fullmatch(status):
            raise AnnotationError(f"{place}, has too many cells for a point.")
        # A row cut off in its label would turn L4/L5 into L4.
        if len(cells) < min(len(columns), max(map(columns.index, ("label", "x", "y", "z"))) + 2):
            raise AnnotationError(f"{place}, has too few cells for a point.")
        position = _TO_RAS[system] * [number(row[axis], place) for axis in "xyz"]
        marks.append(Mark(row["label"], row.get("desc", ""), as_point(position)))
    return marks
