"""Where the spine runs through a scan, so that the network need only look there."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.network.unet import COARSEST, NEIGHBOURS

# What the network should see in front of the discs and behind them, and how much of both it can do without.
_AHEAD_MM, _BEHIND_MM, _DISPENSABLE_MM = 40, 52, 10
# How far apart two proposals may follow each other, and how steeply to the side and to the back.
_NEAREST_MM, _FARTHEST_MM, _MOST_SLOPES = 10.0, 130.0, np.array([0.65, 0.9])
_SIDESTEP_COST = 0.01


@dataclass(frozen=True)
class Course:
    """A curved sagittal plane: its distance to the left for each row of a working volume, and its columns."""

    across: Array
    columns: range

    @staticmethod
    def through(volume: Volume, centers: Array) -> "Course":
        """Smoothly past some disc centres (n, 3), and straight on beyond them."""
        _, rows, columns = volume.voxels.shape
        centers = centers[np.argsort(centers[:, 1])]
        across = ndimage.gaussian_filter1d(np.interp(range(rows), centers[:, 1], centers[:, 0]), 9, mode="nearest")
        first, last = int(centers[:, 2].min()) - _AHEAD_MM, int(centers[:, 2].max()) + _BEHIND_MM
        # The network pads to this multiple anyway, so the strip grows to the next one or loses a little.
        spare = (first - last + _DISPENSABLE_MM) % COARSEST - _DISPENSABLE_MM
        return Course(across, range(max(first - spare // 2, 0), min(last + spare - spare // 2, columns)))

    @staticmethod
    def flat(volume: Volume, across: float) -> "Course":
        return Course(np.full(volume.voxels.shape[1], across), range(volume.voxels.shape[2]))

    def shifted(self, volume: Volume, left: float) -> "Course":
        return Course((self.across + left).clip(0, volume.extent[0]), self.columns)

    def across_at(self, points: Array) -> Array:
        """At points (n, 2) given as (down, back)."""
        return np.interp(points[:, 0], range(len(self.across)), self.across)

    def slices(self, volume: Volume) -> Array:
        """The images (3, rows, columns) on the plane and one slice to each side of it."""
        slices = (
            (self.across / volume.spacing[0] + NEIGHBOURS[:, None]).clip(0, len(volume.voxels) - 1).astype(np.float32)
        )
        rows, columns = np.arange(len(self.across)), slice(self.columns.start, self.columns.stop)
        near, far = (volume.voxels[each(slices).astype(int), rows, columns] for each in (np.floor, np.ceil))
        return near + (far - near) * (slices % 1)[..., None]


def likeliest_run(centers: Array, weights: Array) -> Array:
    """Of proposed centres (n, 3), those that line up from head to foot with the most weight."""
    order = np.argsort(centers[:, 1])
    centers, totals = centers[order], weights[order].astype(float)
    runs = [[row] for row in range(len(centers))]
    for row in range(1, len(centers)):
        left, down, back = np.abs(centers[row] - centers[:row]).T
        is_in_line = (np.column_stack([left - 6, back]) < np.outer(down, _MOST_SLOPES)).all(axis=1)
        gains = np.where(is_in_line & (down > _NEAREST_MM) & (down < _FARTHEST_MM), totals[:row], 0)
        gains -= _SIDESTEP_COST * (left + back / 2)
        if gains.max() > 0:
            totals[row], runs[row] = totals[row] + gains.max(), [*runs[gains.argmax()], row]
    return centers[runs[totals.argmax()]]
