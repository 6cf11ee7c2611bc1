"""Taking every measure of a labeled scan from its masks."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import SimpleITK as sitk

from spine_label.image.volume import Volume
from spine_label.masks.given import masks_on_grid
from spine_label.masks.segmenter import Segmenter
from spine_label.measures import curves, sizes, tissue
from spine_label.measures.reasons import UnmeasurableError
from spine_label.measures.table import (
    SPINE_MEASURES,
    Column,
    Measure,
    Measures,
    Reading,
    columns_of,
)
from spine_label.measures.traced import TracedSpine
from spine_label.model import Model
from spine_label.reading.scan import Scan, read_scan
from spine_label.result import Labeling

_RULES: dict[str, Callable[..., Reading]] = {
    **{f"{part}_height_mm": partial(sizes.height, part=part) for part in sizes.PARTS},
    "height_loss_percent": sizes.height_loss,
    "wedging_percent": sizes.wedging,
    "canal_depth_mm": sizes.canal_depth,
    "density_hu": tissue.density,
    "wedge_angle_deg": curves.wedge_angle,
    "signal_ratio": tissue.signal_ratio,
    "slip_mm": sizes.slip,
    "slip_percent": sizes.slip_share,
    "lordosis_c2_c7_deg": curves.cervical_lordosis,
    "kyphosis_t4_t12_deg": curves.thoracic_kyphosis,
    "lordosis_l1_s1_deg": curves.lumbar_lordosis,
    "coronal_cobb_deg": curves.coronal_cobb,
}


def measure(
    scan: Scan, result: Labeling, masks: Scan | None = None, *, model: str | Path | Model | None = None
) -> Measures:
    """The measures of each level and of the whole spine; one that cannot be taken is empty, with the reason.

    `masks` is a label image or its file, with the values that `segment` gives. It may have been edited, and may be on
    another grid. Without it the scan is segmented with `model`.
    """
    image = read_scan(scan)
    if masks is None:
        return measure_labels(image, result, Volume.from_image(image, Segmenter(image, model=model).labels(result)))
    given = masks_on_grid(masks, image)
    return measure_labels(image, result, Volume.from_image(given))


def measure_labels(image: sitk.Image, result: Labeling, labels: Volume) -> Measures:
    """`labels` lie on the image's grid."""
    spine = TracedSpine(Volume.from_image(image), result, labels.voxels)
    levels = {name: _take(columns_of(name), spine, name) for name in result.levels}
    return Measures(levels, _take(SPINE_MEASURES, spine))


def _take(columns: Mapping[str, Column], spine: TracedSpine, *level: str) -> dict[str, Measure]:
    taken = {}
    for key, column in columns.items():
        try:
            value, lines = _RULES[key](spine, *level)
            taken[key] = Measure(float(value), column.unit, lines)
        except UnmeasurableError as reason:
            taken[key] = Measure(None, column.unit, reason=str(reason))
    return taken
