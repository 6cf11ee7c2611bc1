"""A person's word on a result, from the summary page, from edited markups or from a review."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from math import dist
from pathlib import Path

from spine_label.anatomy import is_disc, numbering_of
from spine_label.batch.naming import name_stations
from spine_label.batch.records import CHECKED, Record, checksum
from spine_label.batch.saving import save_result
from spine_label.batch.store import Store
from spine_label.correcting import Correction, Outcome
from spine_label.correcting.levels import name_near
from spine_label.errors import AnnotationError, SeedError
from spine_label.image.geometry import Point
from spine_label.labeler import Labeler
from spine_label.model import Model
from spine_label.reading.annotation import parse_label
from spine_label.reading.point_files import read_marks
from spine_label.reading.working_scan import WorkingScan
from spine_label.result import Labeling

_SAME_PLACE_MM = 0.01


def checked(record: Record, how: str) -> Record:
    return replace(record, result=replace(record.result, checked=f"{how}, {date.today()}"), notes=[])


def has_new_edits(store: Store, record: Record) -> bool:
    if "markups" not in record.written:
        return False
    return checksum(store.output(record.name, "markups")) not in ("", record.written["markups"], record.markups_taken)


def take_up_markups(store: Store, record: Record, scan: WorkingScan, model: Model) -> Record:
    """Make the other outputs agree with markups that were edited elsewhere."""
    path, before = store.output(record.name, "markups"), Outcome.from_json(record.outcome)
    record, points = replace(record, markups_taken=checksum(path)), _centres(path)
    if len(points) == len(before.labeling.levels) and all(_lies_at(before.labeling, *each) for each in points):
        store.write(record)
        return record
    correction = Correction(before)
    numbering, names = before.labeling.numbering, {name for name, _ in points}
    if not names <= {*numbering.discs.values(), *numbering.vertebrae.values()}:
        correction.count(numbering_of(names))
    for discs in (True, False):
        correction.take_points([each for each in points if is_disc(each[0]) == discs], discs=discs)
    outcome = correction.follow(Labeler(scan, method=record.method, model=model))
    # If one point was renamed and the others are counted from it, the markups must follow too.
    is_whole = all(name_near(outcome.labeling, point, is_disc(name)) == name for name, point in points)
    if is_whole:
        outcome = replace(outcome, labeling=_exactly_at(outcome.labeling, dict(points)))
    return save_result(store, checked(record, "corrected in its markups"), outcome, scan, model, keep_markups=is_whole)


def follow_checked_stations(
    store: Store, records: Sequence[Record], scan_of: Callable[[Record], WorkingScan], model: Model
) -> list[Record]:
    """Count the stations that nobody has touched from those that a person has settled."""
    settled = [Outcome.from_json(each.outcome).labeling for each in records if each.result.status == CHECKED]
    following = [each.name for each in records if not each.result.checked and not has_new_edits(store, each)]
    if not settled or not following:
        return list(records)
    middles = [list(labeling.discs.items())[len(labeling.discs) // 2] for labeling in settled]
    seeds, scans = {name: disc.center for name, disc in middles}, [scan_of(record) for record in records]
    try:
        outcomes = name_stations(scans, seeds, settled[0].numbering, records[0].method, model)
    except SeedError:
        # The stations do not fit together, so each has a count of its own.
        return list(records)
    # Stations that were counted together rest on the same.
    bases = {
        new.labeling.basis for record, new in zip(records, outcomes, strict=True) if record.result.status == CHECKED
    }
    followed = []
    for record, outcome, scan in zip(records, outcomes, scans, strict=True):
        if record.name in following and outcome.labeling.discs and outcome.labeling.basis in bases:
            record = save_result(store, record, outcome, scan, model)
        followed.append(record)
    return followed


def _centres(path: Path) -> list[tuple[str, Point]]:
    """Two may have one name, where a person renamed only one of them."""
    labelled = ((parse_label(mark.label), mark.position) for mark in read_marks(path))
    points = [(label[0], position) for label, position in labelled if label and not label[1]]
    if not any(is_disc(name) for name, _ in points):
        raise AnnotationError(f"{path} has no point that is named after a disc.")
    return points


def _lies_at(labeling: Labeling, name: str, point: Point) -> bool:
    level = labeling.levels.get(name)
    return level is not None and dist(level.center, point) < _SAME_PLACE_MM


def _exactly_at(labeling: Labeling, points: dict[str, Point]) -> Labeling:
    moved = labeling.with_each_level(lambda name, level: replace(level, center=points.get(name, level.center)))
    return replace(
        moved,
        discs={name: disc for name, disc in moved.discs.items() if name in points},
        vertebrae={name: vertebra for name, vertebra in moved.vertebrae.items() if name in points},
    )
