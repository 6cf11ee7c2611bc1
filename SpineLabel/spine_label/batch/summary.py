"""The summaries of a results folder. They are made from all its records, whichever run wrote them."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path

from spine_label.batch.locks import locked
from spine_label.batch.records import CHECKED, DOUBTFUL, FAILED, LABELED, STATUSES, Record, SummaryRow, checksum
from spine_label.batch.saving import LEVEL_COLUMNS
from spine_label.batch.store import LEVELS, RECORDS, Store
from spine_label.batch.summary_page import write_summary_page
from spine_label.reading.matching import folded
from spine_label.reading.names import scan_name
from spine_label.writing.atomic import atomic_paths, atomic_text, refuse_existing, write_text
from spine_label.writing.table import write_table

TABLE, MEASURES, PAGE = "summary.csv", "measures.csv", "summary.html"
_FILES = (TABLE, MEASURES, PAGE)
_UNMATCHED, _LOCK = "unmatched.json", "summary.lock"


def write_summary(store: Store, *, overwrite: bool = False) -> None:
    with locked(store.folder / RECORDS / _LOCK):
        if not overwrite:
            _refuse_edited(store)
        records = store.read_all()
        records = by_urgency([*records, *_unmatched(store, records)])
        rows, paths = [record.row for record in records], [store.folder / name for name in _FILES]
        with atomic_paths(paths, overwrite=True) as (table, measures, page):
            cells = ({**vars(row), "messages": " ".join(row.messages)} for row in rows)
            write_table(table, [each.name for each in fields(SummaryRow)], cells)
            _write_measures(measures, (store.kept(each.name, LEVELS) for each in records if each.row.discs))
            write_summary_page(page, store, records, tally(rows), links=(TABLE, MEASURES))
            # The former file counts as ours too, in case it stays.
            for path, new in zip(paths, (table, measures, page), strict=True):
                write_text(_note_of(path), f"{checksum(new)} {checksum(path)}", overwrite=True)


def refuse_edited_summary(store: Store) -> None:
    if any((store.folder / name).exists() for name in _FILES):
        with locked(store.folder / RECORDS / _LOCK):
            _refuse_edited(store)


def note_unmatched(store: Store, rows: Sequence[SummaryRow]) -> None:
    with locked(store.folder / RECORDS / _LOCK):
        write_text(store.folder / RECORDS / _UNMATCHED, json.dumps([asdict(row) for row in rows]), overwrite=True)


def by_urgency(records: Iterable[Record]) -> list[Record]:
    def urgency(record: Record) -> tuple[int, float, str]:
        row = record.row
        return STATUSES.index(row.status), (row.lowest_confidence or 0) * (row.status == DOUBTFUL), row.name

    return sorted(records, key=urgency)


def tally(rows: Iterable[SummaryRow]) -> str:
    counts = Counter(row.status for row in rows)
    checked = f"{counts[CHECKED]} checked, " if counts[CHECKED] else ""
    return f"{checked}{counts[LABELED]} labeled, {counts[DOUBTFUL]} doubtful, {counts[FAILED]} failed."


def _refuse_edited(store: Store) -> None:
    for path in (store.folder / name for name in _FILES):
        note = _note_of(path)
        if path.exists() and not (note.exists() and checksum(path) in note.read_text().split()):
            refuse_existing(path)


def _note_of(path: Path) -> Path:
    return path.parent / RECORDS / f"{path.name}.sha256"


def _unmatched(store: Store, records: Sequence[Record]) -> list[Record]:
    """A row that one run could not place may be for a scan of another."""
    try:
        rows = [SummaryRow(**row) for row in json.loads((store.folder / RECORDS / _UNMATCHED).read_bytes())]
    except FileNotFoundError:
        return []
    known = {folded(name) for each in records for name in (each.name, scan_name(Path(each.result.scan)))}
    return [Record(row) for row in rows if not {folded(row.name), folded(scan_name(Path(row.name)))} & known]


def _write_measures(path: Path, parts: Iterable[Path]) -> None:
    with atomic_text(path) as file:
        writer = csv.DictWriter(file, LEVEL_COLUMNS, extrasaction="ignore")
        writer.writeheader()
        for part in parts:
            # Another run may be replacing it, and will then write the summaries again.
            with suppress(FileNotFoundError), part.open(encoding="utf-8", newline="") as levels:
                columns = levels.readline().rstrip().split(",")
                if tuple(columns) == LEVEL_COLUMNS:
                    file.write(levels.read())
                else:
                    writer.writerows(csv.DictReader(levels, columns))
