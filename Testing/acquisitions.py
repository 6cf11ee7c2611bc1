"""Other hospitals' ways of scanning, put into a real scan as in `alterations`."""

import numpy as np
from scipy import fft, ndimage
from scipy.special import expit

from alterations import grid_of


def low_field(volume, spine):
    """Pixels of 1.6 mm that ring, and Rician noise of an eighth of the brightest tissue's signal."""
    frequencies = [np.abs(fft.fftfreq(size)) < 0.5 / 1.6 for size in volume.voxels.shape[1:]]
    noise = np.random.default_rng(0).normal(0, 0.2, (*volume.voxels.shape, 2)) @ (1, 1j)
    return _with(volume, np.abs(fft.ifft2(fft.fft2(volume.voxels + noise) * np.outer(*frequencies)))), spine.centers


def motion(volume, spine):
    """In a third of the echoes the patient lies about 4 mm off, which leaves ghosts from head to foot."""
    _, height, width = volume.voxels.shape
    random = np.random.default_rng(0)
    down, back = random.normal(0, 4, (2, height, 1)) * (random.random((height, 1)) < 1 / 3)
    phases = np.exp(2j * np.pi * (down * fft.fftfreq(height)[:, None] + back * fft.fftfreq(width)))
    return _with(volume, np.abs(fft.ifft2(fft.fft2(volume.voxels) * phases))), spine.centers


def fold_over(volume, spine):
    """The field of view is too short, so each end's last quarter lies over the other end."""
    rows, voxels = volume.voxels.shape[1] // 4, volume.voxels.copy()
    fading = np.linspace(0.6, 0.1, rows)[:, None]
    voxels[:, :rows] += fading * volume.voxels[:, -rows:]
    voxels[:, -rows:] += fading[::-1] * volume.voxels[:, :rows]
    return _with(volume, voxels), spine.centers


def saturation_band(volume, spine):
    """No signal in a band that grazes the front of the most forward disc."""
    front = spine.centers[:, 2].min() - 14
    return _with(volume, volume.voxels * expit(np.abs(grid_of(volume)[..., 2] - front + 40) - 40)), spine.centers


def sharpening(volume, spine):
    """A vendor's filter evens out the brightness within 8 mm, and doubles the edges."""
    voxels = volume.voxels / (ndimage.gaussian_filter(volume.voxels, (0, 8, 8)) + 0.05)
    return _with(volume, np.maximum(3 * voxels - 2 * ndimage.gaussian_filter(voxels, (0, 1.5, 1.5)), 0)), spine.centers


def thick_slices(volume, spine):
    """Slices of 9 mm."""
    thick = volume.resampled((9, 1, 1))
    return thick, thick.from_ras(volume.to_ras(spine.centers))


ACQUISITIONS = (low_field, motion, fold_over, saturation_band, sharpening, thick_slices)


def _with(volume, voxels):
    return volume.with_voxels(voxels.astype(np.float32))
