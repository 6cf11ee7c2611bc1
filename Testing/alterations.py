"""Patients' conditions and scanners' faults, put into a real scan. Each returns the new scan and its disc centres."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from spine_label.anatomy import STANDARD


def collapsed_disc(volume, spine):
    """L4/L5 keeps a quarter of its height."""
    return _squashed(volume, spine, spine.centers[1], spine.axes[1], spine.heights[1] + 2, 0.3)


def fracture(volume, spine):
    """The body of L2 keeps half its height."""
    return _squashed(volume, spine, spine.bodies[4], spine.axes[3], 0.7 * spine.steps[3], 0.5)


def slip(volume, spine):
    """All above L4/L5 lies a third of a body further forward."""
    forward = -np.cross(spine.axes[1], (1, 0, 0)) * 0.3 * spine.steps[1]
    return _warped(volume, spine, lambda p: p - forward * expit((p - spine.centers[1]) @ spine.axes[1] / 2)[..., None])


def metal_void(volume, spine):
    """No signal within 20 mm of L3/L4, and a bright rim."""
    distance = np.linalg.norm(grid_of(volume) - spine.centers[2] - (0, 0, 6), axis=-1)
    voxels = volume.voxels * expit((distance - 20) / 1.5) + 0.3 * np.exp(-(((distance - 23) / 2) ** 2))
    return volume.with_voxels(voxels.astype(np.float32)), spine.centers


def scoliosis(volume, spine):
    """The spine swings 16 mm to either side."""
    height = np.ptp(spine.centers[:, 1]) + 60
    return _warped(
        volume, spine, lambda p: p + np.sin((p[..., 1:2] - spine.centers[0, 1]) * 2 * np.pi / height) * (16, 0, 0)
    )


def coil_shading(volume, spine):
    """The signal halves every 35 mm away from the back, and fades towards both ends."""
    _, down, back = np.moveaxis(grid_of(volume) - spine.centers.mean(axis=0), -1, 0)
    shading = 2 ** (np.minimum(back, 80) / 35) / (1 + (down / 80) ** 2)
    return volume.with_voxels((volume.voxels * shading).astype(np.float32)), spine.centers


def obliquity(volume, spine):
    """The patient lies turned by 15 degrees within the slices."""
    cosine, sine, middle = np.cos(np.radians(15)), np.sin(np.radians(15)), spine.centers.mean(axis=0)
    return _warped(volume, spine, lambda p: (p - middle) @ [[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]] + middle)


def child(volume, spine):
    return replace(volume, spacing=0.65 * volume.spacing), 0.65 * spine.centers


def prominent_remnant(volume, spine):
    """A small copy of L5/S1 lies one body further down the sacrum."""
    outward = -spine.axes[0] + (0, 0, 0.25)
    offsets = grid_of(volume) - (spine.centers[0] + 0.85 * spine.steps[0] * outward / np.linalg.norm(outward))
    along = offsets @ spine.axes[0]
    weight = expit(4 - np.abs(along)) * expit(12 - np.linalg.norm(offsets[..., 1:], axis=-1))
    copy = _sampled(volume, spine.centers[0] + 1.4 * offsets + 0.6 * along[..., None] * spine.axes[0])
    return volume.with_voxels((weight * copy + (1 - weight) * volume.voxels).astype(np.float32)), spine.centers


def cut_above_sacrum(volume, spine, lowest=2):
    """The scan ends in the body below the disc with this number."""
    rows = int(spine.bodies[lowest - 1, 1] / volume.spacing[1])
    return volume.with_voxels(volume.voxels[:, :rows]), spine.centers


ALTERATIONS = (
    collapsed_disc,
    fracture,
    slip,
    metal_void,
    scoliosis,
    coil_shading,
    obliquity,
    child,
    prominent_remnant,
    cut_above_sacrum,
)


def altered(example, alteration):
    """The altered scan as an image, and the RAS centres of the discs that it still shows."""
    volume, centers = alteration(example.volume, example.spine)
    shown = zip(example.spine.numbers, centers, volume.contains(centers, (10, -3, -3)), strict=True)
    discs = {STANDARD.discs[number]: tuple(volume.to_ras(center)) for number, center, is_shown in shown if is_shown}
    return volume.to_image(), discs


def _squashed(volume, spine, middle, axis, height, kept):
    def source(points):
        along = ((points - middle) @ axis).clip(-kept * height / 2, kept * height / 2)
        return points + along[..., None] * axis * (1 / kept - 1)

    return _warped(volume, spine, source)


def _warped(volume, spine, source):
    """`source` gives, for each new position, the old one."""
    centers = spine.centers.copy()
    for _ in range(100):
        centers += 0.3 * (spine.centers - source(centers))
    return volume.with_voxels(_sampled(volume, source(grid_of(volume)))), centers


def _sampled(volume, points):
    return ndimage.map_coordinates(volume.voxels, np.moveaxis(points / volume.spacing, -1, 0), order=1, mode="nearest")


def grid_of(volume):
    return np.moveaxis(np.indices(volume.voxels.shape, np.float32), 0, -1) * volume.spacing
