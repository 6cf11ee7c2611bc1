"""Choosing what to label among a study's series."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

import SimpleITK as sitk

from spine_label.errors import ScanError
from spine_label.reading.dicom.contrast import DIXON, IN_PHASE, LOCALISER, PROJECTION, SUPPRESSED
from spine_label.reading.dicom.headers import DamagedFileError, Slice, read_slices
from spine_label.reading.dicom.pixels import read_stack
from spine_label.reading.dicom.stack import Stack, stacks_of
from spine_label.reading.dicom.values import Converted
from spine_label.reading.names import dicom_files

_FEWEST_SLICES = 5
_MOST_LISTED = 12
_STATION_DISTANCE_MM = 60.0
# A CT in axial slices further apart than this shows the discs worse than a sagittal reformat does.
_THIN_SLICES_MM = 3.1
_LENGTH_STEP_MM = 50.0


def choose_stack(path: Path, series: str | None) -> Stack:
    """The series asked for, or else the one that suits labeling best."""
    return _choose(path, dicom_files(path), series)


def read_files(files: Iterable[str | Path]) -> sitk.Image:
    """The scan in these DICOM files, wherever each lies, as in a viewer's database."""
    paths = [Path(file) for file in files]
    return read_stack(_choose(paths[0].parent, paths, None), None)


def find_stations(path: Path, series: str | None) -> list[Stack]:
    """The best series at each height that the study covers, from the lowest up."""
    return _stations(_candidates(path, _read_study(path, dicom_files(path))[0], series))


def are_rivals(one: Slice, other: Slice) -> bool:
    """Whether two series have one number but lie in different places, as those of two studies do."""
    if one.series.number != other.series.number or one.series.uid == other.series.uid:
        return False
    shift = one.directions @ (other.position - one.position)
    return one.size != other.size or abs(shift).max() > 0.1 or abs(one.directions - other.directions).max() > 0.005


def _choose(path: Path, files: Iterable[Path], series: str | None) -> Stack:
    stacks, damaged = _read_study(path, files)
    candidates = _candidates(path, stacks, series)
    # Levels are counted from the sacrum, so the lowest of the stations is the one that needs no seed.
    chosen = _stations([stack for stack in candidates if _merit(stack) == _merit(candidates[0])])[0]
    for error in damaged:
        if not chosen.series.uid or chosen.series.uid.startswith(error.series_uid):
            raise error
    return chosen


def _stations(candidates: list[Stack]) -> list[Stack]:
    stations: list[Stack] = []
    for stack in candidates:
        if all(abs(stack.height - other.height) > _STATION_DISTANCE_MM for other in stations):
            stations.append(stack)
    return sorted(stations, key=lambda stack: stack.height)


def _read_study(path: Path, files: Iterable[Path]) -> tuple[list[Stack], list[DamagedFileError]]:
    slices, damaged, converted = [], [], Converted()
    for file in files:
        try:
            slices += read_slices(file, converted)
        except DamagedFileError as error:
            damaged.append(error)
    if not slices:
        raise damaged[0] if damaged else ScanError(f"{path} holds no DICOM image with a position in the patient.")
    return stacks_of(slices), damaged


def _candidates(path: Path, stacks: list[Stack], series: str | None) -> list[Stack]:
    """The stacks that could be meant, the best first."""
    if series is None:
        proper = _without_localisers(stacks) or stacks
    else:
        asked = str(series).strip().casefold()
        proper = [stack for stack in stacks if asked and asked in _names(stack)]
        if not proper:
            raise ScanError(f"{path} has no series {series}; it has {_listed(stacks)}.")
    candidates = _suitable(proper) or proper
    if _are_several_studies(candidates):
        raise ScanError(f"{path} holds several studies; give each a folder, or choose (--series): {_listed(stacks)}.")
    if len(candidates) > 1 and not _suitable(candidates):
        problem = f"{path} has no sagittal series" if series is None else f"Several stacks in {path} fit that series"
        raise ScanError(f"{problem}; choose one (--series): {_listed(proper)}.")
    # The sort is stable, so that the lower number wins among equals.
    return sorted(candidates, key=lambda stack: (_merit(stack), len(stack.positions)), reverse=True)


def _suitable(stacks: list[Stack]) -> list[Stack]:
    """The sagittal MRI, or else the CT volumes in any plane, or else whatever is sagittal."""
    sagittal = [stack for stack in stacks if stack.plane == "sagittal"]
    ct = [stack for stack in stacks if stack.series.modality == "CT" and len(stack.positions) > _FEWEST_SLICES]
    return [stack for stack in sagittal if stack.series.modality == "MR"] or ct or sagittal


def _are_several_studies(stacks: list[Stack]) -> bool:
    """Where an anonymiser has made all studies look alike, their series still have the same numbers."""
    return len({stack.series.study for stack in stacks}) > 1 or any(
        one.series.number == other.series.number
        and one.series.uid != other.series.uid
        and abs(one.height - other.height) <= _STATION_DISTANCE_MM
        and (are_rivals(one.slices[0], other.slices[0]) or not one.series.study.uid)
        and one.series.contrast == other.series.contrast
        for one, other in combinations(stacks, 2)
    )


def _without_localisers(stacks: list[Stack]) -> list[Stack]:
    """A localiser says that it is one, or has a few slices in each of several planes."""
    planes = Counter(uid for uid, _ in {(stack.series.uid, stack.plane) for stack in stacks})
    return [
        stack
        for stack in stacks
        if not {LOCALISER, PROJECTION}.intersection(stack.series.contrast)
        and (planes[stack.series.uid] == 1 or len(stack.positions) > _FEWEST_SLICES)
    ]


def _merit(stack: Stack) -> tuple[int, ...]:
    series, count = stack.series, len(stack.positions)
    if series.modality == "CT":
        is_fine = stack.plane != "axial" or stack.length < _THIN_SLICES_MM * (count - 1)
        first = stack.slices[0]
        height = stack.length if stack.plane == "axial" else abs(first.spacing * first.size @ first.directions[:, 2])
        return len(stack.slices) == count, is_fine, not series.derived, round(float(height) / _LENGTH_STEP_MM)
    return (
        count > _FEWEST_SLICES,
        # Scanners compute the in-phase image of a Dixon scan, but it looks as a plain one does.
        not series.derived or IN_PHASE in series.contrast,
        len(stack.slices) == count,
        {SUPPRESSED, *DIXON}.intersection(series.contrast) <= {IN_PHASE},
        "T2" in series.contrast,
        "fat" not in series.contrast,
    )


def _names(stack: Stack) -> tuple[str, ...]:
    return stack.key, stack.series.number, stack.series.uid, stack.series.description.strip().casefold()


def _listed(stacks: Iterable[Stack]) -> str:
    titles = [stack.title for stack in stacks]
    rest = f" and {len(titles) - _MOST_LISTED} more" if len(titles) > _MOST_LISTED else ""
    return ", ".join(titles[:_MOST_LISTED]) + rest
