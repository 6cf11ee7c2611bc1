"""What a DICOM file's header says about each slice in it."""

import re
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pydicom

from spine_label.errors import ScanError
from spine_label.image.geometry import LPS_RAS, Array
from spine_label.reading.dicom.contrast import contrast_of
from spine_label.reading.dicom.values import Converted, Values
from spine_label.reading.grid import damaged
from spine_label.reading.memory import is_out_of_memory

# The storage classes of MR and CT images, plain and enhanced.
_SCAN_CLASS = re.compile(r"1\.2\.840\.10008\.5\.1\.4\.1\.1\.[24](\.[14])?")
# By transfer syntax, what comes before the length of plain little-endian pixels.
_PIXEL_DATA_TAG = b"\xe0\x7f\x10\0"
_PLAIN_STARTS = {"1.2.840.10008.1.2": _PIXEL_DATA_TAG, "1.2.840.10008.1.2.1": _PIXEL_DATA_TAG + b"OW\0\0"}


class StudyKey(NamedTuple):
    """For telling studies apart, never for showing. Anonymisers may leave any part blank, or the same for everyone."""

    patient: str
    uid: str


@dataclass(frozen=True)
class Series:
    """Only `number` and `contrast` may be shown."""

    uid: str
    study: StudyKey
    frame_of_reference: str
    number: str
    modality: str
    description: str
    contrast: tuple[str, ...]
    derived: bool


class PlainPixels(NamedTuple):
    """Uncompressed pixels of 16 bits, from byte `start` of their file on."""

    start: int
    type: str
    unused_bits: int


@dataclass(frozen=True)
class Slice:
    """Image `index` of the `count` in a file. Positions and `directions` (along a row, down a column) are RAS.

    `order` sorts the slices that share a position into frames. `rescale` is the slope and the intercept.
    """

    path: Path
    index: int
    count: int
    uid: str
    series: Series
    size: tuple[int, int]
    position: Array
    directions: Array
    spacing: Array
    thickness: float
    rescale: tuple[float, float]
    order: tuple[float, ...]
    plain: PlainPixels | None


class DamagedFileError(ScanError):
    """`series_uid` is as much of it as comes before the damage."""

    series_uid = ""


@contextmanager
def opened(path: Path, *, pixels: bool = False) -> Iterator[pydicom.Dataset]:
    with path.open("rb") as file, _parsed(path, file, pixels) as dataset:
        yield dataset


@contextmanager
def _parsed(path: Path, file: BinaryIO, pixels: bool) -> Iterator[pydicom.Dataset]:
    """pydicom parses values when they are asked for, raises many kinds of error, and quotes values in its warnings."""
    with warnings.catch_warnings(action="ignore"):
        series_uid = ""
        try:
            dataset = pydicom.dcmread(file, stop_before_pixels=not pixels, force=True)
            series_uid = str(dataset.get("SeriesInstanceUID", ""))
            yield dataset
        except Exception as cause:
            if is_out_of_memory(cause):
                raise
            error = DamagedFileError(*damaged(path).args)
            error.series_uid = series_uid
            raise error from None


def study_of(dataset: pydicom.Dataset | Values) -> StudyKey:
    patient = (str(dataset.get(keyword) or "") for keyword in ("PatientID", "PatientName", "PatientBirthDate"))
    return StudyKey("\n".join(patient), str(dataset.get("StudyInstanceUID") or ""))


def read_slices(path: Path, converted: Converted | None = None) -> list[Slice]:
    """Reports, screenshots and other objects that have no place in the patient give none."""
    with path.open("rb") as file, _parsed(path, file, pixels=False) as dataset:
        converted = {} if converted is None else converted
        meta, header = Values(dataset.file_meta, converted), Values(dataset, converted)
        is_scan = _SCAN_CLASS.fullmatch(meta.get("MediaStorageSOPClassUID", ""))
        if len(dataset) == 0 or (is_scan and not header.get("BitsAllocated")):
            raise EOFError
        if "Rows" not in dataset or header.get("SamplesPerPixel", 1) != 1 or header.get("Modality") == "SEG":
            return []
        series, plain = _series(header), _plain_pixels(header, meta.get("TransferSyntaxUID", ""), file)
        shared = list(header.get("SharedFunctionalGroupsSequence", []))
        frames = [[frame, *shared] for frame in header.get("PerFrameFunctionalGroupsSequence") or []] or [shared]
        slices = (_slice(path, index, series, plain, header, groups) for index, groups in enumerate(frames))
        return [found for found in slices if found]


def _series(header: Values) -> Series:
    description, modality = (str(header.get(keyword) or "") for keyword in ("SeriesDescription", "Modality"))
    image_type = re.findall(r"\w+", str(header.get("ImageType") or "").upper())
    return Series(
        uid=str(header.get("SeriesInstanceUID") or ""),
        study=study_of(header),
        frame_of_reference=str(header.get("FrameOfReferenceUID") or ""),
        number=str(int(header.get("SeriesNumber") or 0)),
        modality=modality if modality in ("CT", "MR") else "",
        description=description,
        contrast=contrast_of(modality, description, image_type),
        derived="DERIVED" in image_type,
    )


def _plain_pixels(header: Values, syntax: str, file: BinaryIO) -> PlainPixels | None:
    """`file` stands where pydicom stopped, before the pixels. Anything unusual is left to pydicom."""
    start = _PLAIN_STARTS.get(syntax)
    if not start or (header.get("BitsAllocated"), header.get("PhotometricInterpretation")) != (16, "MONOCHROME2"):
        return None
    length = 2 * header.get("Rows") * header.get("Columns") * int(header.get("NumberOfFrames") or 1)
    if length >= 2**32 or file.read(len(start) + 4) != start + struct.pack("<I", length):
        return None
    kind = "<i2" if int(header.get("PixelRepresentation")) else "<u2"
    return PlainPixels(file.tell(), kind, max(16 - header.get("BitsStored"), 0))


def _slice(
    path: Path, index: int, series: Series, plain: PlainPixels | None, header: Values, groups: list[Any]
) -> Slice | None:
    def value(sequence: str, keyword: str) -> Any:
        """A multi-frame file keeps in its functional groups what a plain one keeps at the top."""
        holders = [*(item for group in groups for item in group.get(sequence, [])), header]
        return next((found for holder in holders if (found := holder.get(keyword)) not in (None, "")), None)

    position = value("PlanePositionSequence", "ImagePositionPatient")
    orientation = value("PlaneOrientationSequence", "ImageOrientationPatient")
    if position is None or orientation is None:
        return None
    order = (
        value("FrameContentSequence", "TemporalPositionIndex") or header.get("TemporalPositionIdentifier"),
        value("MREchoSequence", "EffectiveEchoTime") or header.get("EchoTime"),
        header.get("InstanceNumber"),
        index,
    )
    slope, intercept = (value("PixelValueTransformationSequence", f"Rescale{each}") for each in ("Slope", "Intercept"))
    return Slice(
        path=path,
        index=index,
        count=int(header.get("NumberOfFrames") or 1),
        uid=str(header.get("SOPInstanceUID", "")),
        series=series,
        size=(int(header.get("Columns")), int(header.get("Rows"))),
        position=LPS_RAS * np.asarray_chkfinite(position, float),
        directions=LPS_RAS * np.asarray_chkfinite(orientation, float).reshape(2, 3),
        spacing=np.array(value("PixelMeasuresSequence", "PixelSpacing") or (0, 0), float).reshape(2)[::-1],
        thickness=float(value("PixelMeasuresSequence", "SliceThickness") or 0),
        rescale=(float(slope or 1), float(intercept or 0)),
        order=tuple(float(each or 0) for each in order),
        plain=plain,
    )
