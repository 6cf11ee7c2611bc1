"""Stored values as intensities, gathered into an image without ever being held twice."""

from collections.abc import Iterable

import numpy as np
import SimpleITK as sitk

from spine_label.image.geometry import Array
from spine_label.reading.grid import Grid

_INT16 = np.iinfo(np.int16)


def rescaled(values: Array, slope: float, intercept: float) -> Array:
    """Whole numbers that fit 16 bits, such as Hounsfield units, stay so; floats would take twice the memory."""
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    if (slope, intercept) == (1, 0):
        return values
    if values.dtype.kind in "iu" and slope.is_integer() and intercept.is_integer():
        ends = [int(end) * slope + intercept for end in (values.min(), values.max())]
        if max(map(abs, (*ends, slope, intercept))) <= _INT16.max:
            # Whatever overflows on the way wraps back.
            whole = np.multiply(values, np.int16(slope), dtype=np.int16, casting="unsafe")
            return np.add(whole, np.int16(intercept), out=whole)
    return values * np.float32(slope) + np.float32(intercept)


def gathered(grid: Grid, slabs: Iterable[Array]) -> sitk.Image:
    """The image of consecutive slabs `[k, j, i]`. If their types differ, it is of floats."""
    image, start = None, 0
    for values in slabs:
        if image is None:
            image, voxels = grid.blank_image(values.dtype)
        elif voxels.dtype not in (values.dtype, np.float32):
            floats = grid.blank_image(np.float32)
            floats[1][:start] = voxels[:start]
            image, voxels = floats
        voxels[start : start + len(values)] = values
        start += len(values)
    return image
