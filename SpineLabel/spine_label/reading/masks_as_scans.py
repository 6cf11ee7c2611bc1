"""Telling a mask from a scan. A mask has the shape of a spine, so it could be labeled, often wrongly."""

import numpy as np
import SimpleITK as sitk

from spine_label.errors import ScanError

_MOST_LABELS = 128
# The share of a mask's voxels that equal the next one. A scan has noise, even if its pixels were doubled.
_EVEN_SHARE = 0.7
_SAMPLED_LINES = 48


def refuse_mask(image: sitk.Image) -> None:
    spacing = np.where(np.greater(image.GetSize(), 1), image.GetSpacing(), np.inf)[::-1]
    voxels = np.moveaxis(sitk.GetArrayViewFromImage(image), spacing.argmin(), -1)
    lines = voxels[tuple(slice(None, None, 1 + count // _SAMPLED_LINES) for count in voxels.shape[:2])].copy()
    marked = lines[..., 1:] != lines.min()
    is_even = np.count_nonzero(marked & (lines[..., 1:] == lines[..., :-1])) > _EVEN_SHARE * np.count_nonzero(marked)
    if is_even and len(np.unique(lines)) <= _MOST_LABELS:
        raise ScanError("This is a mask, not a scan: it has a few values in even patches. Give the scan itself.")
