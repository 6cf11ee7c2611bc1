"""One structure's mask, and plane sections through it in which edges are found between voxels."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from spine_label.image.boxes import bounds_of
from spine_label.image.geometry import Array, as_point
from spine_label.image.volume import Volume
from spine_label.masks.values import CANAL, label_value
from spine_label.measures import reasons
from spine_label.measures.frames import forward_of
from spine_label.measures.reasons import UnmeasurableError
from spine_label.measures.table import Line

STEP_MM = 0.5
# An edge this near to the end of the scan may be that end.
_BORDER_MM = 1.5
_RIM_MM = 3.0


@dataclass(frozen=True)
class Section:
    """The share of a thin slab that a mask covers, at `corner + STEP_MM * (i, j)` along the two RAS rows of `axes`."""

    coverage: Array
    corner: Array
    origin: Array
    axes: Array
    scan: Volume

    @property
    def points(self) -> Array:
        """The plane's coordinates (..., 2) of each sample."""
        return self.corner + STEP_MM * np.moveaxis(np.indices(self.coverage.shape), 0, -1)

    def to_ras(self, points: ArrayLike) -> Array:
        return self.origin + np.asarray(points) @ self.axes

    def from_ras(self, points: ArrayLike) -> Array:
        return np.subtract(points, self.origin) @ self.axes.T

    def only(self, kept: Array) -> "Section":
        return replace(self, coverage=self.coverage * kept)

    def edges(self, starts: Array, directions: Array, reach: float) -> Array:
        """Where rays (n, 2) last leave the mask within `reach`. A ray that never meets it stays at its start."""
        along = self._along(starts, directions, np.arange(0, reach, STEP_MM))
        along = np.concatenate([along, np.zeros_like(along[:, :1])], axis=1) - 0.5
        last = along.shape[1] - 2 - np.argmax(along[:, -2::-1] > 0, axis=1)
        inside, outside = along[range(len(along)), last], along[range(len(along)), last + 1]
        lengths = np.where(inside > 0, STEP_MM * (last + inside / np.maximum(inside - outside, 1e-6)), 0)
        return starts + lengths[:, None] * directions

    def chords(self, through: Array, directions: Array, reach: float) -> tuple[Array, Array]:
        """The middles (n, 2) and lengths of what the mask covers of lines, within `reach` either way."""
        steps = np.arange(-reach, reach + STEP_MM / 2, STEP_MM)
        along = self._along(through, directions, steps)
        total = along.sum(axis=-1)
        return through + (along @ steps / np.maximum(total, 1e-6))[..., None] * directions, STEP_MM * total

    def is_cut(self, edges: Array, outward: Array) -> Array:
        """Which edges (n, 2) are the scan's rather than the structure's. A plane may lean out of a thin slab."""
        beyond = self.scan.from_ras(self.to_ras(edges + _BORDER_MM * outward))
        return ~self.scan.contains(beyond, (np.inf, 0, 0))

    def _along(self, starts: Array, directions: Array, steps: Array) -> Array:
        points = starts[..., None, :] + steps[:, None] * directions[..., None, :]
        return ndimage.map_coordinates(self.coverage, np.moveaxis((points - self.corner) / STEP_MM, -1, 0), order=1)


@dataclass(frozen=True)
class Piece:
    """A structure's mask and the scan in the same box, which has an empty rim except where the scan ends."""

    title: str
    mask: Volume
    intensities: Array
    scan: Volume

    @staticmethod
    def near(scan: Volume, labels: Array, name: str, center: ArrayLike, reach: ArrayLike) -> "Piece":
        """What bears the name's value within `reach` millimetres of a RAS point, along each of the scan's axes."""
        title = "The canal" if name == CANAL else name
        at = scan.from_ras(center)
        low, high = (
            np.clip(np.rint(end / scan.spacing), 0, np.subtract(labels.shape, 1)).astype(int)
            for end in (at - reach, at + reach)
        )
        found = labels[tuple(map(slice, low, high + 1))] == label_value(name)
        if not found.any():
            raise UnmeasurableError(reasons.NO_MASK.format(title))
        first, stop = low + bounds_of(found)
        start = np.maximum(first - 1, 0)
        box = tuple(map(slice, start, stop + 1))
        mask = (labels[box] == label_value(name)).astype(np.float32)
        piece = Volume(mask, scan.spacing, scan.axes, scan.to_ras(start * scan.spacing))
        return Piece(title, piece, scan.voxels[box], scan)

    @property
    def values(self) -> Array:
        return self.intensities[self.mask.voxels > 0]

    @property
    def is_whole_across(self) -> bool:
        return not self.mask.voxels[[0, -1]].any()

    def sagittal(self, center: ArrayLike, up: Array, half_thickness: float) -> Section:
        """Forward and up, in the plane that halves the piece, or through `center` where only a part is in view."""
        areas = self.mask.voxels.sum(axis=(1, 2))
        if any(near == areas.max() > 2 * far for near, far in (areas[[0, -1]], areas[[-1, 0]])):
            raise UnmeasurableError(reasons.BESIDE.format(self.title))
        forward = forward_of(self.scan, up)
        across, origin = np.cross(forward, up), np.array(center, float)
        if self.is_whole_across:
            profiles = areas, *(self.mask.voxels.sum(axis=others) for others in ((0, 2), (0, 1)))
            middle = [np.arange(len(each)) @ each / areas.sum() for each in profiles]
            centroid = self.mask.to_ras(middle * self.mask.spacing)
            origin += (centroid - origin) @ across * across
        return self.section(origin, np.array([forward, up]), half_thickness)

    def section(self, origin: Array, axes: Array, half_thickness: float) -> Section:
        box = (self.mask.to_ras(self.mask.extent * list(product((0, 1), repeat=3))) - origin) @ axes.T
        corner = box.min(axis=0) - _RIM_MM
        shape = np.ceil((box.max(axis=0) + _RIM_MM - corner) / STEP_MM).astype(int)
        steps = np.vstack([half_thickness * np.cross(*axes), STEP_MM * axes])
        slab = Volume(np.empty((3, *shape), np.float32), np.ones(3), steps.T, origin + corner @ axes - steps[0])
        ndimage.affine_transform(
            self.mask.voxels, *self.mask.index_map(slab), output=slab.voxels, order=1, mode="nearest"
        )
        return Section(slab.voxels.mean(axis=0), corner, origin, axes, self.scan)


def line(start: ArrayLike, end: ArrayLike) -> Line:
    return as_point(start), as_point(end)


def ring(points: Array) -> tuple[Line, ...]:
    """The lines that join RAS points (n, 3) in a loop."""
    return tuple(map(line, points, np.roll(points, -1, axis=0)))


def direction_of(points: Array) -> Array:
    """Of the least-squares line through points (n, d), from the first towards the last."""
    direction = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
    return direction if direction @ (points[-1] - points[0]) >= 0 else -direction
