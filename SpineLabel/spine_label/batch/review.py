"""Reviewing a results folder: each scan with its result, and saving what a person made of it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import SimpleITK as sitk

from spine_label.batch.checking import checked, follow_checked_stations, has_new_edits, take_up_markups
from spine_label.batch.records import Record, SummaryRow, voxel_digest
from spine_label.batch.saving import save_result
from spine_label.batch.store import MASKS, Store
from spine_label.batch.summary import by_urgency, refuse_edited_summary, write_summary
from spine_label.correcting import Outcome
from spine_label.errors import AnnotationError, LevelError, OutputError, ScanError, SeedError
from spine_label.model import Model, load_model
from spine_label.reading.scan import read_scan
from spine_label.reading.working_scan import WorkingScan


class ScanNotFoundError(ScanError):
    """The records do not say where the scans are, and they are not near the results."""


@dataclass(frozen=True)
class OpenedScan:
    """A scan that failed has no `outcome`. `masks` are there if a person has edited them."""

    image: sitk.Image
    outcome: Outcome | None
    method: str
    masks: sitk.Image | None = None


class ResultsFolder:
    """The output folder of `spine-label label` for several scans. `model` redraws the masks of saved results."""

    def __init__(self, path: str | Path, *, model: str | Path | Model | None = None) -> None:
        self._store = Store(Path(path).absolute())
        self._model = model if isinstance(model, Model) else load_model(model)
        self._places = [self._store.folder, *self._store.folder.parents]
        if not self._store.read_all():
            raise OutputError(f"{path} holds no results of a batch; choose the folder that has summary.html.")

    def rows(self) -> list[SummaryRow]:
        """The doubtful scans first, the least sure at the top."""
        return [record.row for record in by_urgency(self._store.read_all())]

    def open(self, name: str, scans: str | Path | None = None) -> OpenedScan:
        """`scans` is the folder that was labeled; it is remembered. Markups that were edited elsewhere are taken up."""
        if scans is not None:
            self._places[:0] = [Path(scans).absolute(), *Path(scans).absolute().parents]
        record = self._record(name)
        image = self._image(record)
        if has_new_edits(self._store, record):
            # Markups that cannot be taken up are kept beside those that `save` writes.
            with suppress(AnnotationError, LevelError, SeedError), self._store.holding(record.stations):
                record = take_up_markups(self._store, self._record(name), WorkingScan(image), self._model)
                self._follow(record)
            write_summary(self._store)
        masks = read_scan(self._store.kept(name, MASKS)) if record.has_edited_masks else None
        return OpenedScan(image, Outcome.from_json(record.outcome) if record.outcome else None, record.method, masks)

    def save(
        self, name: str, outcome: Outcome, image: sitk.Image, checked_by: str = "", *, masks: sitk.Image | None = None
    ) -> None:
        """Confirm this outcome, and refresh the scan's outputs, those of its other stations, and the summaries.

        `image` is the one that `open` gave. Pass `masks` only if they were edited.
        """
        refuse_edited_summary(self._store)
        labeling = replace(outcome.labeling, series=self._record(name).result.series)
        confirmed = replace(outcome, labeling=labeling).confirm(checked_by or labeling.confirmed_by)
        with self._store.holding(self._record(name).stations):
            record = checked(self._record(name), "reviewed")
            self._follow(save_result(self._store, record, confirmed, WorkingScan(image), self._model, masks=masks))
        write_summary(self._store)

    def _follow(self, record: Record) -> None:
        stations = [found for name in record.stations if (found := self._store.read(name))]
        follow_checked_stations(self._store, stations, lambda each: WorkingScan(self._image(each)), self._model)

    def _record(self, name: str) -> Record:
        if not (record := self._store.read(name)):
            raise OutputError(f"{self._store.folder} holds no result named {name}.")
        return record

    def _image(self, record: Record) -> sitk.Image:
        """Only the very voxels that were labeled will do: scans of other people often have the same name."""
        if not record.voxels:
            raise ScanError(record.failure)
        scan = Path(record.result.scan)
        # The folder that was given may have another name by now.
        paths = dict.fromkeys(
            place / tail for place in self._places for tail in (scan, Path(*scan.parts[1:] or [scan]))
        )
        for path in filter(Path.exists, paths):
            try:
                image = read_scan(path, series=record.stack_key or None, frame=record.frame)
            except ScanError:
                continue
            if voxel_digest(image) == record.voxels:
                return image
        raise ScanNotFoundError(f"{scan} is not found as it was labeled; choose the folder that holds the scans.")
