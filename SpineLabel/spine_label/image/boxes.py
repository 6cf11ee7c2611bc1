"""Boxes within a volume."""

import numpy as np
from numpy.typing import ArrayLike

from spine_label.image.geometry import Array
from spine_label.image.volume import Volume


def cropped(volume: Volume, low: ArrayLike, high: ArrayLike) -> Volume:
    """The voxels from index `low` up to but without `high`, as far as there are any."""
    start, stop = (np.clip(end, 0, volume.voxels.shape).astype(int) for end in (np.floor(low), np.ceil(high)))
    voxels = volume.voxels[tuple(map(slice, start, stop))]
    return Volume(voxels, volume.spacing, volume.axes, volume.to_ras(start * volume.spacing))


def around(volume: Volume, low: ArrayLike, high: ArrayLike) -> Volume:
    """The voxels that span the box between two points in grid millimetres."""
    return cropped(volume, low / volume.spacing, high / volume.spacing + 1)


def bounds_of(mask: Array) -> Array:
    """The indices (2, 3) at which the true voxels start and stop. There must be some."""
    used = (np.flatnonzero(mask.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1)))
    return np.array([(each[0], each[-1] + 1) for each in used]).T
