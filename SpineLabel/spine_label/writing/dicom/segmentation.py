"""The masks as a DICOM Segmentation."""

import highdicom as hd
import numpy as np
import SimpleITK as sitk
from pydicom import Dataset
from pydicom.sr.codedict import codes

from spine_label.appearance.colours import CANAL, level_colour
from spine_label.errors import OutputError
from spine_label.masks.segments import Segment
from spine_label.version import VERSION
from spine_label.writing.dicom.source import NAME, Source, new_series
from spine_label.writing.findings import Findings
from spine_label.writing.segmentation import present_segments
from spine_label.writing.statements import statements


def build(found: Findings, source: Source) -> Dataset:
    """One bit a segment, the kind that most viewers read."""
    labels, present = sitk.GetArrayViewFromImage(found.masks), present_segments(found.labeling, found.masks)
    if not present:
        raise OutputError("The masks are empty, and a DICOM segmentation needs at least one segment.")
    numbers = np.zeros(256, np.uint8)
    numbers[[each.value for each in present]] = range(1, len(present) + 1)
    dataset = hd.seg.Segmentation(
        source.stand_ins,
        np.stack([numbers[plane] for plane in labels]),
        hd.seg.SegmentationTypeValues.BINARY,
        [_description(number, each, found, source) for number, each in enumerate(present, 1)],
        content_label="SPINE_LEVELS",
        **new_series(found.labeling, "masks", 9901),
    )
    dataset.ImageComments = " ".join(statements(found.labeling))
    return dataset


def _description(number: int, segment: Segment, found: Findings, source: Source) -> hd.seg.SegmentDescription:
    level = found.labeling.levels.get(segment.name)
    doubtful = bool(level and level.doubtful)
    colour = level_colour(segment.name, doubtful) if level else CANAL
    return hd.seg.SegmentDescription(
        number,
        segment.name + " ?" * doubtful,
        hd.sr.CodedConcept(*segment.category),
        hd.sr.CodedConcept(*segment.type),
        "SEMIAUTOMATIC" if found.labeling.confirmed else "AUTOMATIC",
        hd.AlgorithmIdentificationSequence(NAME, codes.cid7162.ArtificialIntelligence, VERSION),
        tracking_uid=source.tracking_uid(segment.name),
        tracking_id=segment.name,
        display_color=hd.color.CIELabColor.from_rgb(*colour),
    )
