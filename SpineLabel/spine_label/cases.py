"""A data set: a plain folder of scans, each beside a markups file of the same name."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from spine_label.errors import AnnotationError
from spine_label.reading.matching import matching_scans
from spine_label.reading.names import SCAN_ENDINGS, ending_of, entries, find_scans, scan_name
from spine_label.reading.tables import read_table
from spine_label.reading.text import read_text

ANNOTATION_ENDINGS = (".mrk.json", ".fcsv")


@dataclass(frozen=True)
class Case:
    """`mask` is the segmentation that lies beside the scan, such as `NAME_seg.nii.gz`."""

    name: str
    scan: Path
    annotation: Path
    subject: str
    sequence: str
    source: str
    mask: Path | None = None


def find_cases(folder: str | Path, set_aside: Collection[str] = ()) -> list[Case]:
    """The annotated scans of a folder, but for the names `set_aside`.

    An optional `cases.csv` gives each one's subject, sequence and source.
    """
    cases, _, problems = pair_cases(folder, set_aside)
    if problems:
        raise AnnotationError("\n".join(problems))
    if not cases:
        others = ", except those set aside" * bool(set_aside)
        raise AnnotationError(f"{folder} holds no scan with a markups file of the same name{others}.")
    return cases


def read_case_names(path: Path) -> list[str]:
    """A text file with one case's name a line. A `#` at a line's start or after a space begins a comment."""
    lines = read_text(path, "backslashreplace").splitlines()
    return [name for line in lines if (name := re.sub(r"(^|\s)#.*", "", line).strip())]


def masks_among(paths: Iterable[Path]) -> dict[str, Path]:
    """The volumes named `NAME_seg` or `NAME.seg`, by NAME."""
    volumes = {scan_name(path): path for path in paths if ending_of(path, SCAN_ENDINGS)}
    return {name[:-4]: path for name, path in volumes.items() if name.lower().endswith(("_seg", ".seg"))}


def pair_cases(folder: str | Path, set_aside: Collection[str] = ()) -> tuple[list[Case], dict[str, Path], list[str]]:
    """The cases, the scans that have no annotation yet, and a sentence for each annotation that makes no case."""
    folder = Path(folder)
    try:
        paths, scans = entries(folder), find_scans(folder)
    except OSError as error:
        raise AnnotationError(f"Cannot read the folder {folder}: {error.strerror}.") from error
    annotations, volumes = defaultdict(list), defaultdict(list)
    for path in paths:
        if ending := ending_of(path, ANNOTATION_ENDINGS):
            annotations[path.name[: -len(ending)]].append(path)
    # An annotated volume is a scan even if it is named like a mask.
    for path in sorted({*scans.values(), *(path for path in paths if ending_of(path, SCAN_ENDINGS))}):
        volumes[scan_name(path)].append(path)
    named = {name: (volumes[name] or [folder / name])[0] for name in annotations}
    unwanted = {name for fitting in matching_scans(set_aside, named).values() for name in fitting}
    details, masks, cases, problems = _details(folder / "cases.csv", named), masks_among(paths), [], []
    for name, files in annotations.items():
        if name in unwanted:
            continue
        if not volumes[name]:
            problems.append(f"{files[0]} has no scan of the same name.")
        elif len(files) > 1 or len(volumes[name]) > 1:
            rivals = files if len(files) > 1 else volumes[name]
            problems.append(f"{' and '.join(map(str, rivals))} are both named {name}; keep one.")
        else:
            row = details.get(name, {})
            subject, source = row.get("subject") or name, row.get("source") or name.partition("_")[0]
            sequence = row.get("sequence", "")
            cases.append(Case(name, volumes[name][0], files[0], subject, sequence, source, masks.get(name)))
    return cases, {name: path for name, path in scans.items() if scan_name(path) not in annotations}, problems


def _details(table: Path, scans: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    """Each case's row. One that has its very name comes before one that merely fits."""
    if not table.exists():
        return {}
    columns = {name: name for name in ("case", "subject", "sequence", "source")}
    rows = {row["case"]: row for _, row in read_table(table, columns, {"case"}.issubset, "a column named case")}
    return {name: rows[written] for written, names in matching_scans(rows, scans).items() for name in names} | rows
