"""Seeds from markups files and from tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from spine_label.anatomy import Numbering, level_name
from spine_label.annotations.annotation import DOUBTFUL, MODEL_LABELLED
from spine_label.errors import LevelError, SeedError
from spine_label.image.geometry import LPS_RAS, Point, as_point
from spine_label.reading.annotation import annotation_of, misnamed, parse_label
from spine_label.reading.matching import matching_scans
from spine_label.reading.point_files import read_marks
from spine_label.reading.tables import number, read_table

_COUNTS = ("lumbar", "thoracic")
_WHOLE_NUMBER = re.compile(r"'?(\d+)([.,]0*)?")
_SYNONYMS = {
    **dict.fromkeys(("scan", "file", "filename", "file name", "path", "image", "case", "subject"), "scan"),
    **dict.fromkeys(("level", "label", "seed", "disc"), "level"),
    **{"r": "r", "a": "a", "s": "s", "l": "l", "p": "p", "x": "r", "y": "a", "z": "s"},
    **{name: kind for kind in _COUNTS for name in (kind, f"{kind} vertebrae")},
}


@dataclass(frozen=True)
class SeedFile:
    """Seeds, and numbers of vertebrae, by the scan that they name; those that name none are under "".

    `descriptions` say, by scan too, whether a person or a model named each seed, as those of a markups file do.
    """

    path: Path
    by_scan: dict[str, dict[str, Point]]
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    descriptions: dict[str, dict[str, str]] = field(default_factory=dict)

    @staticmethod
    def read(path: str | Path) -> "SeedFile":
        path = Path(path)
        file = _from_markups(path) if path.suffix.lower() in (".json", ".fcsv") else _from_table(path)
        if not any(file.by_scan.values()) and not file.counts:
            raise SeedError(f"{path} holds no placed point that is named after a level, such as L4/L5.")
        return file

    def assigned(self, scans: Mapping[str, Path]) -> tuple[dict[str, dict[str, Point]], list[str]]:
        """The seeds of these scans by their keys, and the table's scans that are none of them."""
        keys = self._keys(scans)
        seeds: dict[str, dict[str, Point]] = {}
        for written, key in keys.items():
            for level, point in self.by_scan[written].items():
                add_seed(seeds.setdefault(key, {}), level, point, f"{self.path}, scan {written}")
        strangers = [written for written in self.by_scan if written not in keys]
        if not keys:
            raise SeedError(f"{self.path} names none of the scans given; its first is {strangers[0]!r}.")
        return seeds, strangers

    def counts_of(self, scans: Mapping[str, Path]) -> dict[str, dict[str, int]]:
        found: dict[str, dict[str, int]] = {}
        for written, key in self._keys(scans).items():
            for kind, count in self.counts.get(written, {}).items():
                _add_count(found.setdefault(key, {}), kind, count, f"{self.path}, scan {written}")
        return found

    def descriptions_of(self, scans: Mapping[str, Path]) -> dict[str, dict[str, str]]:
        found: dict[str, dict[str, str]] = {}
        for written, key in self._keys(scans).items():
            found.setdefault(key, {}).update(self.descriptions.get(written, {}))
        return found

    def _keys(self, scans: Mapping[str, Path]) -> dict[str, str]:
        matches = matching_scans(self.by_scan, scans) | ({"": sorted(scans)} if "" in self.by_scan else {})
        for written, keys in matches.items():
            if len(keys) > 1:
                problem = f"{written!r} could be {keys[0]} or {keys[1]}" if written else "its seeds name no scan"
                raise SeedError(f"{self.path}: {problem}; give each scan's path in a column named scan.")
        return {written: keys[0] for written, keys in matches.items() if keys}


def parse_seed(text: str) -> tuple[str, Point]:
    """The level and the point of `L4/L5=R,A,S`."""
    level, _, position = text.partition("=")
    values = position.strip(" ()[]").split(",")
    if len(values) != 3:
        raise SeedError(f"A seed is a level and three RAS millimetres, such as L4/L5=2,-41.5,18, not {text!r}.")
    return level, as_point([number(value, f"The seed {level}") for value in values])


def add_seed(seeds: dict[str, Point], level: str, point: Point, place: str) -> None:
    """Add a seed under its level's usual spelling. `place` says where it was written."""
    if not (name := level_name(level)):
        raise SeedError(f"{place}: {level!r} is no level; write a vertebra like L4 or a disc like L4/L5.")
    if seeds.setdefault(name, point) != point:
        raise SeedError(f"{place}: two seeds are named {name}.")


def _add_count(counts: dict[str, int], kind: str, count: int, place: str) -> None:
    try:
        Numbering(**{kind: count})
    except LevelError as error:
        raise SeedError(f"{place}: {error}") from error
    if counts.setdefault(kind, count) != count:
        raise SeedError(f"{place}: the scan has two numbers of {kind} vertebrae.")


def _from_markups(path: Path) -> SeedFile:
    marks = read_marks(path)
    for mark in marks:
        if re.match(r"\s*[CTLS]H?\d", mark.label, re.IGNORECASE) and not parse_label(mark.label):
            raise misnamed(path, mark.label)
    annotation = annotation_of(marks, path)
    seeds = {**annotation.discs, **annotation.vertebrae}
    return SeedFile(path, {"": seeds}, descriptions={"": {name: annotation.descriptions[name] for name in seeds}})


def _from_table(path: Path) -> SeedFile:
    def is_header(names: set[str]) -> bool:
        has_points = {"level", "r", "a", "s"} <= names or {"level", "l", "p", "s"} <= names
        return has_points or ("scan" in names and "level" not in names and not names.isdisjoint(_COUNTS))

    file = SeedFile(path, {})
    for line, row in read_table(path, _SYNONYMS, is_header, "the columns level, R, A and S (or L, P and S)"):
        axes, place = "ras" if {"r", "a"} <= set(row) else "lps", f"{path}, line {line}"
        has_seed = "level" in row and any(row[column] for column in ("level", *axes))
        counts = [kind for kind in _COUNTS if row.get(kind)]
        # A cohort's table also lists the scans that need no seed.
        if not has_seed and not counts:
            continue
        if row.get("scan") == "":
            raise SeedError(f"{place}: the seed names no scan.")
        seeds = file.by_scan.setdefault(scan := row.get("scan", ""), {})
        for kind in counts:
            if not (count := _WHOLE_NUMBER.fullmatch(row[kind])):
                raise SeedError(f"{place}: {row[kind]!r} is no number of {kind} vertebrae.")
            _add_count(file.counts.setdefault(scan, {}), kind, int(count[1]), place)
        if has_seed:
            signs = LPS_RAS if axes == "lps" else abs(LPS_RAS)
            add_seed(seeds, row["level"], as_point([number(row[axis], place) for axis in axes] * signs), place)
            if row.get("program", "").startswith("SpineLabel"):
                file.descriptions.setdefault(scan, {})[str(level_name(row["level"]))] = _of_a_result(row)
    return file


def _of_a_result(row: Mapping[str, str]) -> str:
    """A row of our own table is no person's word. A spreadsheet may translate it, so only a plain no is no doubt."""
    is_sure = row.get("doubtful", "").lower() in ("false", "0")
    return MODEL_LABELLED if is_sure else f"{MODEL_LABELLED}, {DOUBTFUL}"
