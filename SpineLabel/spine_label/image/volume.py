"""A scan as a stack of sagittal slices, and the working grid that all methods share.

Stages work in *grid millimetres*: voxel index times spacing, along the axes (left, inferior, posterior).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike
from scipy import ndimage

from spine_label.errors import ScanError
from spine_label.image.geometry import LPS_RAS, Array, unit
from spine_label.image.resampling import resampled

LEFT, DOWN, BACK = np.eye(3)
# The grid's axes in RAS, as columns.
_GRID_AXES = np.array([[-1.0, 0, 0], [0, 0, -1], [0, -1, 0]])

PIXEL_MM = 1.0
SLICE_MM = 4.0
# Smaller turns of the field of view are within what training covers, and not worth blurring the image for.
_LARGEST_TILT = np.radians(10)
_MOST_VOXELS = 80e6
_FULL_WIDTH_MM = 40.0
_CT_WINDOW, _SAMPLE_SIZE = (-250.0, 750.0), 100_000
_AROUND_MM = np.array([[0, down, back] for down in (-1, 1) for back in (-6, -3, 0, 3, 6)])


@dataclass(frozen=True)
class Volume:
    """`voxels[slice, row, column]`; `axes` holds the grid's unit axes in RAS as columns, `origin` is voxel 0 in RAS."""

    voxels: Array
    spacing: Array
    axes: Array
    origin: Array
    is_ct: bool = False

    @staticmethod
    def from_image(image: sitk.Image, values: Array | None = None) -> "Volume":
        """Reorder a 3D image's axes, or those of other `values[k, j, i]` on its grid, without copying.

        The volume is valid as long as the image lives.
        """
        axes = LPS_RAS[:, None] * np.reshape(image.GetDirection(), (3, 3))[:, ::-1]
        alignment = _GRID_AXES.T @ axes
        order = list(max(permutations(range(3)), key=lambda order: np.abs(alignment[range(3), order]).sum()))
        voxels = (sitk.GetArrayViewFromImage(image) if values is None else values).transpose(order)
        lengths = np.linalg.norm(axes, axis=0)
        spacing, axes = (np.array(image.GetSpacing())[::-1] * lengths)[order], (axes / lengths)[:, order]
        flipped = alignment[range(3), order] < 0
        origin = LPS_RAS * image.GetOrigin() + axes @ (flipped * (np.array(voxels.shape) - 1) * spacing)
        return Volume(np.flip(voxels, tuple(np.flatnonzero(flipped))), spacing, np.where(flipped, -axes, axes), origin)

    def to_image(self) -> sitk.Image:
        image = sitk.GetImageFromArray(self.voxels)
        image.SetSpacing(self.spacing[::-1].tolist())
        image.SetDirection((LPS_RAS[:, None] * self.axes[:, ::-1]).ravel().tolist())
        image.SetOrigin((LPS_RAS * self.origin).tolist())
        return image

    @property
    def extent(self) -> Array:
        """The last voxel's centre in grid millimetres."""
        return (np.array(self.voxels.shape) - 1) * self.spacing

    @property
    def is_full_width(self) -> bool:
        """Whether it shows both sides of a disc, so that the disc's middle is known from left to right too."""
        return bool(self.extent[0] >= _FULL_WIDTH_MM)

    def to_ras(self, points: ArrayLike) -> Array:
        return np.asarray(points) @ self.axes.T + self.origin

    def from_ras(self, points: ArrayLike) -> Array:
        return np.subtract(points, self.origin) @ self._inverse.T

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.axes)

    def index_map(self, other: "Volume") -> tuple[Array, Array]:
        """The matrix and the offset that take another volume's voxel indices to this one's."""
        corners = self.from_ras(other.to_ras(np.vstack([np.zeros(3), np.diag(other.spacing)]))) / self.spacing
        return (corners[1:] - corners[0]).T, corners[0]

    def contains(self, points: ArrayLike, margin: ArrayLike = 0.0) -> Array:
        """Which grid points (..., 3) lie in a voxel, or within `margin` millimetres of one."""
        return np.all(
            np.abs(np.subtract(points, self.extent / 2)) <= (self.extent + self.spacing) / 2 + margin, axis=-1
        )

    def sample(self, points: Array) -> Array:
        """Intensities at grid points (..., 3); beyond the volume its edge continues."""
        indices = np.moveaxis(points / self.spacing, -1, 0)
        return ndimage.map_coordinates(self.voxels, indices, order=1, mode="nearest")

    def shows(self, points: Array) -> Array:
        """Which grid points (n, 3) lie in the volume, and not in the even padding that stitching leaves."""
        around = self.sample(points[:, None] + _AROUND_MM)
        return self.contains(points) & (np.ptp(around, axis=1) > 1e-5)

    def with_voxels(self, voxels: Array) -> "Volume":
        return replace(self, voxels=voxels)

    def resampled(self, spacing: ArrayLike) -> "Volume":
        """The same field of view as float32 at another spacing, averaged where it shrinks."""
        spacing = np.asarray(spacing, float)
        slices = resampled(self.voxels, spacing / self.spacing)
        shift = (self.extent - (np.array(slices.shape) - 1) * spacing) / 2
        return Volume(slices, spacing, self.axes, self.to_ras(shift))

    def turned(self, angle: float) -> "Volume":
        """The same anatomy on a grid whose rows and columns are turned by `angle` radians about the left axis."""
        rotation = turn(angle)
        shape = np.rint(np.abs(rotation.T) @ self.extent / self.spacing).astype(int) + 1
        corner = self.extent / 2 - rotation @ ((shape - 1) * self.spacing / 2)
        matrix, offset = (rotation * self.spacing / self.spacing[:, None])[1:, 1:], (corner / self.spacing)[1:]
        slices = [ndimage.affine_transform(plane, matrix, offset, tuple(shape[1:]), order=1) for plane in self.voxels]
        return Volume(np.stack(slices), self.spacing, self.axes @ rotation, self.to_ras(corner))


def turn(angle: float) -> Array:
    """The rotation about the left axis that takes `DOWN` towards `BACK`, as when a spine leans forward."""
    return np.array([[1, 0, 0], [0, np.cos(angle), -np.sin(angle)], [0, np.sin(angle), np.cos(angle)]])


def working_volume(image: sitk.Image) -> Volume:
    """The scan head-up on 1 mm pixels in slices of about 4 mm; intensity 0 is its background and 1 bright tissue."""
    scan = Volume.from_image(image)
    # Routine slices are kept as they are: interpolating between them would only blur.
    thickness = scan.spacing[0] if scan.spacing[0] >= 0.75 * SLICE_MM else SLICE_MM
    # A field of view far larger than a person gets thicker slices, which bounds the memory.
    thickness = max(thickness, np.prod(scan.extent) / PIXEL_MM**2 / _MOST_VOXELS)
    volume = scan.resampled((thickness, PIXEL_MM, PIXEL_MM))
    stride = max(int(np.sqrt(volume.voxels.size / _SAMPLE_SIZE)), 3)
    sample = volume.voxels[:, ::stride, ::stride]
    is_ct = in_hounsfield_units(sample)
    dark, bright = _CT_WINDOW if is_ct else _window(sample)
    voxels = volume.voxels
    voxels -= np.float32(dark)
    voxels /= np.float32(bright - dark)
    np.clip(voxels, 0, 2, out=voxels)
    _, down, back = unit(_GRID_AXES[:, 1] @ volume.axes)
    tilt = np.arctan2(back, down)
    return replace(volume.turned(tilt) if abs(tilt) > _LARGEST_TILT else volume, is_ct=is_ct)


def in_hounsfield_units(sample: Array) -> bool:
    """Whether some of a scan's values have fat or air below zero, much soft tissue near it, and bone above."""
    # numpy 2.0, which Slicer 5.10 has, can crash when bytes are compared with a number beyond their range.
    sample = sample.astype(np.float32, copy=False)
    body = sample[sample > -300]
    return bool(
        (sample < -30).mean() > 0.005 and (body > 200).sum() > 0.002 * len(body) and (np.abs(body) < 160).mean() > 0.4
    )


def _window(sample: Array) -> tuple[float, float]:
    dark, tissue, bright = np.percentile(sample, (1, 96, 99.5))
    # A marker or a spot next to the coil can be so bright that all tissue would seem black beside it.
    bright = min(bright, dark + 5 * (tissue - dark)) if tissue > dark else bright
    if not bright - dark > 1e-5 * max(abs(dark), abs(bright)):
        raise ScanError("The scan is blank: nearly all its voxels have the same value.")
    return dark, bright
