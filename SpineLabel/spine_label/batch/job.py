"""Bringing one study of a batch up to date: labeling it, or taking up what a person has said since."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cache
from pathlib import Path

from spine_label.batch.checking import follow_checked_stations, has_new_edits, take_up_markups
from spine_label.batch.decisions import OUTDATED, apply_decision, due, is_outdated
from spine_label.batch.locks import BusyError
from spine_label.batch.naming import name_levels
from spine_label.batch.records import DOUBTFUL, FAILED, Record, SummaryRow, digest, voxel_digest
from spine_label.batch.saving import add_outputs, save_failure, save_result
from spine_label.batch.siblings import former_formats
from spine_label.batch.sources import Source, Study
from spine_label.batch.store import Store
from spine_label.errors import OutputError, SpineLabelError
from spine_label.model import SHIPPED_MODEL, load_model
from spine_label.model.store import INDEX
from spine_label.reading.memory import OUT_OF_MEMORY, is_out_of_memory
from spine_label.reading.names import dicom_files
from spine_label.reading.provenance import provenance
from spine_label.reading.scan import chosen_series
from spine_label.reading.stored_voxels import data_files
from spine_label.reading.working_scan import WorkingScan
from spine_label.version import PROGRAM
from spine_label.writing.atomic import refuse_existing
from spine_label.writing.export import refuse_scan_as_output

_model = cache(load_model)


@dataclass(frozen=True)
class Options:
    """What all scans of a batch share. `formats` are keys of `FORMATS`, and `output` is absolute."""

    output: Path
    formats: tuple[str, ...]
    method: str = "default"
    model: Path | None = None
    frame: int | None = None
    overwrite: bool = False


@dataclass(frozen=True)
class Report:
    """`unchanged` says that an earlier run had done it all."""

    row: SummaryRow
    unchanged: bool = False


def label_study(options: Options, wait: bool, study: Study) -> list[Report]:
    """Nothing if another run has the study in hand and we do not `wait`. No scan, however bad, may stop the others."""
    try:
        with Store(options.output).holding((source.key for source in study), wait=wait):
            return _Job(options, study).run()
    except BusyError:
        return []
    except Exception as error:
        return record_failure(options, _reason(error), study)


def record_failure(options: Options, reason: str, study: Study) -> list[Report]:
    """Whatever result the scans had stays as it is."""
    store, reports = Store(options.output), []
    reason = _without_parents(reason, study, options.output)
    for source in study:
        record = replace(_blank(source), failure=reason, is_missing=not os.path.lexists(source.path))
        # On a full disk the terminal still gets the reason.
        with suppress(OSError, SpineLabelError), store.holding([source.key]):
            former = store.read(source.key)
            store.write(replace(former, failure=reason) if former and former.outcome else record)
        reports.append(Report(record.row))
    return reports


class _Job:
    def __init__(self, options: Options, study: Study) -> None:
        self._options, self._study, self._store = options, study, Store(options.output)
        self._model, self._scans = _model(options.model), dict[str, WorkingScan]()
        # The description names the model's arrays by their checksum.
        model = ((options.model or SHIPPED_MODEL) / INDEX).read_text("utf-8")
        self._settings = digest([model, options.method])
        said = [(sorted(each.seeds.items()), each.descriptions, astuple(each.numbering)) for each in study]
        self._seeds = digest(said)

    def run(self) -> list[Report]:
        found = [self._store.read(source.key) or _blank(source) for source in self._study]
        labeled = self._label(found) if self._needs_labeling(found) else found
        records = [
            self._refresh(source, record) if record.outcome else record
            for source, record in zip(self._study, labeled, strict=True)
        ]
        if any(now.outcome != then.outcome for now, then in zip(records, labeled, strict=True)):
            records = follow_checked_stations(self._store, records, lambda each: self._scan(each.name), self._model)
        return [
            Report(now.row, labeled is found and now.outcome == then.outcome)
            for now, then in zip(records, found, strict=True)
        ]

    def _scan(self, key: str) -> WorkingScan:
        if key not in self._scans:
            source = next(source for source in self._study if source.key == key)
            self._scans[key] = WorkingScan.of(source.path, series=source.series, frame=self._options.frame)
        return self._scans[key]

    def _needs_labeling(self, records: list[Record]) -> bool:
        """A result is replaced unasked only by the answer to its doubt, and never once a person has touched it."""
        results = [record for record in records if record.outcome]
        if self._options.overwrite or not results:
            return True
        is_checked = any(record.result.checked for record in results)
        if all(map(self._is_same_scan, self._study, records)) and (is_checked or self._has_same_settings(results[0])):
            if all(record.seeds == self._seeds for record in results):
                return not all(record.voxels for record in records)
            is_touched = is_checked or any(has_new_edits(self._store, record) for record in results)
            in_doubt = any(record.result.status in (DOUBTFUL, FAILED) for record in records)
            drops_seeds = any(each.result.seeds for each in results) and not any(each.seeds for each in self._study)
            if in_doubt and not is_touched and not drops_seeds:
                return True
        raise OutputError("Its outputs come from other input, seeds or options; delete them or use --overwrite.")

    def _has_same_settings(self, record: Record) -> bool:
        """A shipped model that came with an update is no choice of the user's, and must not fail their cohort."""
        is_updated = self._options.model is None and record.result.program != PROGRAM
        return record.settings == self._settings or (is_updated and record.method == self._options.method)

    def _is_same_scan(self, source: Source, record: Record) -> bool:
        if not record.outcome or record.files == self._files(source):
            return True
        return record.voxels == voxel_digest(self._scan(source.key).image)

    def _files(self, source: Source) -> str:
        """Changes whenever the voxels may have."""
        versions = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in _files_of(source.path)]
        return digest([str(source.path.resolve()), source.series, self._options.frame, versions])

    def _label(self, formers: list[Record]) -> list[Record]:
        fresh = [self._fresh(source, former) for source, former in zip(self._study, formers, strict=True)]
        scans = [self._scan(source.key) for source in self._study]
        try:
            outcomes = name_levels(self._study, scans, self._options.method, self._model)
        except SpineLabelError as error:
            return [self._failed(*each, str(error)) for each in zip(formers, fresh, strict=True)]
        return [
            save_result(self._store, record, outcome, scan, self._model)
            if outcome.labeling.discs
            else self._failed(former, record, " ".join(outcome.labeling.warnings))
            for former, record, outcome, scan in zip(formers, fresh, outcomes, scans, strict=True)
        ]

    def _failed(self, former: Record, fresh: Record, reason: str) -> Record:
        if former.outcome:
            raise OutputError(f"{reason} Its former outputs are kept.")
        return save_failure(self._store, fresh, reason, self._scan(fresh.name))

    def _fresh(self, source: Source, former: Record) -> Record:
        """The record of a new result, with every format that the former one had."""
        options, store = self._options, self._store
        if former.outcome:
            others = [each for each in former.formats if store.output(source.key, each).exists()]
        else:
            others = (
                former_formats(source.path, store.folder / source.key, options.formats) if options.overwrite else []
            )
        self._refuse_strange_files(source, former, options.formats)
        files, image = self._files(source), self._scan(source.key).image
        row = replace(_blank(source).result, series=chosen_series(image), seeds=" ".join(source.seeds))
        return Record(
            row,
            formats=sorted({*options.formats, *others}),
            stack_key=provenance(image).stack_key,
            frame=options.frame,
            method=options.method,
            stations=[each.key for each in self._study],
            settings=self._settings,
            seeds=self._seeds,
            files=files,
            voxels=voxel_digest(image),
        )

    def _refuse_strange_files(self, source: Source, record: Record, formats: Iterable[str]) -> None:
        for format in formats:
            refuse_scan_as_output(source.path, path := self._store.output(source.key, format))
            if not self._options.overwrite and not (record.outcome and format in record.formats):
                refuse_existing(path)

    def _refresh(self, source: Source, found: Record) -> Record:
        store, model, notes = self._store, self._model, []
        record = replace(found, files=self._files(source), failure="", notes=[])
        if has_new_edits(store, record):
            scan = self._scan(source.key)
            try:
                record = take_up_markups(store, record, scan, model)
            except OutputError:
                raise
            except SpineLabelError as error:
                reason = _without_parents(str(error), self._study, store.folder)
                notes.append(f"Its edited markups cannot be taken up, so the other outputs differ from them. {reason}")
        if decision := due(record, source.decisions):
            record = apply_decision(store, record, decision, self._scan(source.key), model)
        elif is_outdated(record, source.decisions) and not record.result.checked:
            notes.append(OUTDATED)
        wanted = self._options.formats
        self._refuse_strange_files(source, record, set(wanted).difference(record.formats))
        if missing := [
            each for each in wanted if each not in record.formats or not store.output(source.key, each).exists()
        ]:
            record = add_outputs(store, record, missing, self._scan(source.key), model)
        if (record := replace(record, notes=notes)) != found:
            store.write(record)
        return record


def _blank(source: Source) -> Record:
    return Record(SummaryRow(source.key, source.shown, FAILED, []))


def _files_of(scan: Path) -> Iterable[Path]:
    if scan.is_dir():
        return dicom_files(scan)
    beside = data_files(scan) if scan.suffix.lower() in (".mha", ".mhd", ".nrrd", ".nhdr") else []
    return [scan, *(file for file in beside if file.exists())]


def _reason(error: Exception) -> str:
    if isinstance(error, SpineLabelError):
        return str(error)
    if is_out_of_memory(error):
        return OUT_OF_MEMORY
    if isinstance(error, OSError):
        return f"Cannot use {error.filename or 'a file'}: {error.strerror}."
    return f"Labeling failed unexpectedly ({type(error).__name__}); label it alone to see why."


def _without_parents(text: str, study: Study, output: Path) -> str:
    """The folders above those that were given may be named after the patient."""
    for source in study:
        top = source.path.parents[depth - 1] if (depth := source.shown.count("/")) else source.path
        text = text.replace(str(top), top.name)
    return text.replace(f"{output}{os.sep}", "").replace(str(output), output.name)
