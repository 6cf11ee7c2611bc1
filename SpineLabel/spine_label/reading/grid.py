"""Where a scan's voxels lie in the patient, and the limits that a header must keep."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike, DTypeLike

from spine_label.errors import ScanError
from spine_label.image.geometry import LPS_RAS, Array

MOST_VOXELS = 2**30
MOST_VOXELS_A_SIDE = 8192
SPACING_MM = (0.05, 25.0)
LONGEST_SIDE_MM = 2500.0
LARGEST_FIELD_M3 = 1.0
# For a single slice whose header gives none.
USUAL_THICKNESS_MM = 4.0


@dataclass(frozen=True)
class Grid:
    """`size` and the columns of `steps` are in the file's axis order (i, j, k); `steps` and `origin` are RAS mm."""

    size: tuple[int, ...]
    steps: Array
    origin: Array

    @staticmethod
    def of(image: sitk.Image | sitk.ImageFileReader) -> "Grid":
        """The first three axes of an image, or of a header that has been read."""
        dimension = image.GetDimension()
        if dimension < 3:
            raise ScanError("A 2D image does not say where head and back are; save it as a volume of one slice.")
        steps = (np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing())[:3, :3]
        return Grid(image.GetSize()[:3], LPS_RAS[:, None] * steps, LPS_RAS * image.GetOrigin()[:3])

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.steps, axis=0)

    def to_ras(self, indices: ArrayLike) -> Array:
        return np.asarray(indices) @ self.steps.T + self.origin

    def to_indices(self, points: ArrayLike) -> Array:
        return np.subtract(points, self.origin) @ np.linalg.inv(self.steps).T

    def image(self, voxels: Array) -> sitk.Image:
        """An image of `voxels[k, j, i]` on this grid."""
        return self._placed(sitk.GetImageFromArray(voxels, isVector=False))

    def blank_image(self, kind: DTypeLike) -> tuple[sitk.Image, Array]:
        """An image of zeros on this grid, and its own voxels to fill in.

        SimpleITK copies any array that it is given, and lends its voxels only for reading.
        """
        image = self._placed(sitk.Image(self.size, sitk.GetImageFromArray(np.zeros((1, 1), kind)).GetPixelID()))
        lent = sitk.GetArrayViewFromImage(image).__array_interface__
        writable = lent | {"data": (lent["data"][0], False)}
        return image, np.asarray(SimpleNamespace(__array_interface__=writable, kept_alive=image))

    def _placed(self, image: sitk.Image) -> sitk.Image:
        image.SetSpacing(self.spacing.tolist())
        image.SetDirection((LPS_RAS[:, None] * self.steps / self.spacing).ravel().tolist())
        image.SetOrigin((LPS_RAS * self.origin).tolist())
        return image

    def check(self, frames_held: int = 1) -> None:
        """Refuse what no scanner makes, and what would exhaust the memory."""
        size, spacing = " × ".join(map(str, self.size)), " × ".join(f"{mm:.3g}" for mm in self.spacing)
        if min(self.size) < 1:
            raise ScanError(f"The scan is empty: it has {size} voxels.")
        if prod(self.size) * frames_held > MOST_VOXELS or max(self.size) > MOST_VOXELS_A_SIDE:
            frames = f" in {frames_held} frames" if frames_held > 1 else ""
            raise ScanError(
                f"The scan is too large: {size} voxels{frames}, "
                f"where the limit is {MOST_VOXELS:,} in all and {MOST_VOXELS_A_SIDE:,} a side."
            )
        if not all(SPACING_MM[0] <= mm <= SPACING_MM[1] for mm in self.spacing):
            raise ScanError(
                f"The voxel spacing of {spacing} mm is impossible; it must be {SPACING_MM[0]} to {SPACING_MM[1]:g} mm."
            )
        sides = self.spacing * self.size
        if sides.max() > LONGEST_SIDE_MM or sides.prod() > LARGEST_FIELD_M3 * 1e9:
            raise ScanError(f"The voxel spacing of {spacing} mm is impossible: {size} such voxels outsize any body.")
        if not (np.isfinite(self.origin).all() and abs(np.linalg.det(self.steps / self.spacing)) > 0.5):
            raise ScanError("The scan's position or axes are impossible: its header is damaged.")


def damaged(path: Path) -> ScanError:
    return ScanError(f"{path} is truncated or damaged; copy or export it again.")


def chosen_frame(frames: int, frame: int | None) -> int:
    """Frames are the volumes of a 4D scan, such as echoes, counted from 0."""
    if frame is None and frames > 1:
        raise ScanError(
            f"The scan has {frames} frames; choose one from 0 to {frames - 1} (--frame), or save colour as grey."
        )
    if frame is not None and not 0 <= frame < frames:
        raise ScanError(f"The scan has no frame {frame}: it has {frames}, counted from 0.")
    return frame or 0
