"""Writing a result into a results folder: its outputs, its share of the summaries and its record."""

import shutil
from collections.abc import Collection
from dataclasses import replace
from itertools import count
from pathlib import Path

import SimpleITK as sitk
from PIL import Image

from spine_label.batch.records import CHECKED, DOUBTFUL, LABELED, Record, SummaryRow, checksum
from spine_label.batch.store import LEVELS, MASKS, OTHER_PICTURE, PICTURE, RECORD, Store
from spine_label.correcting import Outcome
from spine_label.masks.renaming import renamed
from spine_label.measures.angles import lumbar_lordosis
from spine_label.model import Model
from spine_label.reading.itk import write_with_itk
from spine_label.reading.scan import read_scan
from spine_label.reading.working_scan import WorkingScan
from spine_label.result import Labeling
from spine_label.version import PROGRAM
from spine_label.writing.atomic import atomic_path, write_text
from spine_label.writing.export import write_output
from spine_label.writing.findings import Findings
from spine_label.writing.picture import check_picture
from spine_label.writing.results import COLUMNS, level_rows
from spine_label.writing.statements import is_doubtful
from spine_label.writing.table import write_table

LEVEL_COLUMNS = ("name", "status", *COLUMNS)


def save_result(
    store: Store,
    record: Record,
    outcome: Outcome,
    scan: WorkingScan,
    model: Model,
    *,
    masks: sitk.Image | None = None,
    keep_markups: bool = False,
) -> Record:
    """Replace all of a scan's outputs. One that a person has edited is kept beside it, and edited masks are renamed."""
    labeling = outcome.labeling
    if masks is None and record.has_edited_masks:
        masks = renamed(read_scan(store.kept(record.name, MASKS)), Outcome.from_json(record.outcome).labeling, labeling)
    row = _row(record.result, labeling)
    found = Findings(labeling, scan, masks=masks, model=model, annotation=outcome.annotation)
    record = replace(record, result=row, outcome=outcome.to_json(), has_edited_masks=masks is not None, failure="")
    formats = [each for each in record.formats if not (each == "markups" and keep_markups)]
    with store.staged(record.name) as (outputs, kept):
        for format in record.written.keys() & formats:
            if checksum(former := store.output(record.name, format)) not in ("", record.written[format]):
                shutil.copy2(former, outputs / _name_for_edited(store, record.name, format))
        record = _write_outputs(store, record, found, formats, outputs)
        rows = ({**level, "name": row.name, "status": row.status} for level in level_rows(labeling, found.measures))
        write_table(kept / LEVELS, LEVEL_COLUMNS, rows)
        with Image.open(outputs / store.output(record.name, "picture").name) as picture:
            _write_small(picture, kept / PICTURE)
        if row.other_count:
            _write_small(check_picture(scan.image, labeling.alternative, show="discs"), kept / OTHER_PICTURE)
        if masks is not None:
            write_with_itk(found.masks, kept / MASKS)
        write_text(kept / RECORD, record.to_json())
    return record


def add_outputs(store: Store, record: Record, formats: Collection[str], scan: WorkingScan, model: Model) -> Record:
    """Write more formats of the result that the record holds."""
    outcome = Outcome.from_json(record.outcome)
    masks = store.kept(record.name, MASKS) if record.has_edited_masks else None
    found = Findings(outcome.labeling, scan, masks=masks, model=model, annotation=outcome.annotation)
    with store.staged(record.name) as (outputs, kept):
        record = replace(record, formats=sorted({*record.formats, *formats}))
        record = _write_outputs(store, record, found, formats, outputs)
        write_text(kept / RECORD, record.to_json())
    return record


def save_failure(store: Store, record: Record, reason: str, scan: WorkingScan) -> Record:
    """With a picture, which often shows the cause."""
    _write_small(check_picture(scan.image, None), store.kept(record.name, PICTURE))
    store.write(record := replace(record, failure=reason))
    return record


def _write_outputs(store: Store, record: Record, found: Findings, formats: Collection[str], folder: Path) -> Record:
    for format in formats:
        path = folder / store.output(record.name, format).name
        write_output(found, path, format=format)
        record = replace(record, written=record.written | {format: checksum(path)})
    return replace(record, markups_taken="") if "markups" in formats else record


def _row(row: SummaryRow, labeling: Labeling) -> SummaryRow:
    names, others = list(labeling.discs), list(labeling.alternative.discs if labeling.alternative else ())
    return replace(
        row,
        status=DOUBTFUL if is_doubtful(labeling) else CHECKED if row.checked else LABELED,
        messages=labeling.warnings,
        discs=len(names),
        top_disc=names[0],
        bottom_disc=names[-1],
        lowest_confidence=min(disc.confidence for disc in labeling.discs.values()),
        lumbar_lordosis_deg=lumbar_lordosis(labeling),
        basis=labeling.basis,
        other_count=f"{others[0]} to {others[-1]}" if others else "",
        checked_by=labeling.confirmed_by,
        program=PROGRAM,
        model=labeling.model,
    )


def _name_for_edited(store: Store, name: str, format: str) -> str:
    paths = (store.output(f"{name}_edited-{number}", format) for number in count(1))
    return next(path.name for path in paths if not path.exists())


def _write_small(picture: Image.Image, path: Path) -> None:
    with atomic_path(path, overwrite=True) as partial:
        picture.convert("RGB").save(partial, "JPEG", quality=80, subsampling=0)
