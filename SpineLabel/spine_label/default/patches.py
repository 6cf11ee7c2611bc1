"""Image patches that turn and scale with a disc, and their description by gradient histograms."""

import numpy as np

from spine_label.default.poses import Poses, sagittal_frames
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.pbt.haar_features import oriented_gradients

# A patch has 8 × 9 cells of 4 × 4 pixels, and 24 pixels to the step from disc to disc.
_CELL = 4
_OFFSETS = (np.mgrid[-4 * _CELL : 4 * _CELL, -4 * _CELL : 5 * _CELL] + 0.5) / 24


def patches(volume: Volume, poses: Poses, slices: Array) -> Array:
    """Bilinear samples (n, m, rows, columns) of m slices (n, m) for each pose; the image's edge continues."""
    _, height, width = volume.voxels.shape
    frames = sagittal_frames(poses.tilts).swapaxes(1, 2) * poses.steps[:, None, None]
    points = (frames @ _OFFSETS.reshape(2, -1) + poses.centers[:, 1:, None]).astype(np.float32)
    rows, columns = points[:, None, 0].clip(0, height - 1.01), points[:, None, 1].clip(0, width - 1.01)
    corners = rows.astype(np.intp) * width + columns.astype(np.intp) + slices[..., None] * (height * width)
    flat, down, back = volume.voxels.ravel(), rows % 1, columns % 1
    a, b, c, d = (flat[offset:].take(corners, mode="clip") for offset in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * back, c + (d - c) * back
    return (upper + (lower - upper) * down).reshape(*slices.shape, *_OFFSETS.shape[1:])


def describe(patches: Array) -> Array:
    """Per cell: four gradient strengths, the brightness, and its distance from the centre's. (n, features).

    All are relative to the patch's own contrast, and only the brightness depends on which tissue is brighter.
    """
    gradients = _cell_means(oriented_gradients(patches))
    strength = gradients.mean(axis=0)
    overall = strength.mean(axis=(1, 2), keepdims=True) + np.float32(1e-4)
    brightness = _cell_means(patches)
    brightness -= brightness.mean(axis=(1, 2), keepdims=True)
    brightness /= np.abs(brightness).mean(axis=(1, 2), keepdims=True) + overall
    parts = [*(gradients / (strength + 0.5 * overall)), np.sqrt(strength / overall), 0.4 * np.tanh(brightness)]
    return np.stack(parts, axis=1).reshape(len(patches), len(parts) * strength.shape[1] * strength.shape[2])


def _cell_means(images: Array) -> Array:
    """Means under a tent twice as wide as a cell, so that a description changes smoothly as a patch moves."""
    return _tents(images.shape[-2]) @ images @ _tents(images.shape[-1]).T


def _tents(pixels: int) -> Array:
    centers = np.arange(_CELL / 2 - 0.5, pixels, _CELL, dtype=np.float32)[:, None]
    return np.maximum(1 - np.abs(np.arange(pixels, dtype=np.float32) - centers) / _CELL, 0) / _CELL
