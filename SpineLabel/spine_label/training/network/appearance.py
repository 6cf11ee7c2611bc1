"""Imitating other sequences, coils, noise, motion and metal."""

import numpy as np
from scipy import fft, ndimage
from scipy.special import expit

from spine_label.image.geometry import Array
from spine_label.spine import Spine

# 80 HU, in a working volume.
_SOFT_TISSUE = 0.33


def metal_void(shape: tuple[int, ...], spine: Spine, random: np.random.Generator) -> Array | None:
    """Sometimes, each pixel's distance in millimetres outside a void near a disc."""
    if random.random() > 0.14:
        return None
    row = random.integers(len(spine.centers))
    center = spine.centers[row, 1:] + random.normal((0, 0.25), 0.35) * spine.steps[row]
    down, back = (
        (np.arange(size) - at) * np.exp(random.normal(0, 0.2)) for size, at in zip(shape, center, strict=True)
    )
    return (np.hypot(down[:, None], back) - random.uniform(0.25, 0.85) * spine.steps[row]).astype(np.float32)


def altered_appearance(image: Array, void: Array | None, random: np.random.Generator) -> Array:
    """Of one slice, or of a few that lie side by side."""
    image = _other_contrast(np.maximum(image, 0), random)
    down, back = (
        np.exp((np.arange(size) - size / 2) * random.normal(0, 0.004)).astype(np.float32) for size in image.shape[-2:]
    )
    power, gain = np.exp(random.normal(0, (0.25, 0.3))).astype(np.float32)
    image = _with_void(image**power * down[:, None] * (back * gain), void, random.random() < 0.2, random)
    if (fault := random.random()) < 0.14:
        image = (_ghosted if fault < 0.07 else _folded_over)(image, random)
    noise = image.mean() * random.exponential(0.04 if random.random() < 0.85 else 0.35)
    return _reconstructed(image, noise, random)


def altered_ct(image: Array, void: Array | None, random: np.random.Generator) -> Array:
    """Other bone, on another scanner. Hounsfield units keep their meaning."""
    faint, dense = np.exp(random.normal(0, (0.55, 0.3)))
    marrow = _SOFT_TISSUE + min(0.15 * faint, 0.45)
    levels = (0, _SOFT_TISSUE, marrow, max(marrow + 0.1, dense), 2)
    image = np.interp(image, (0, _SOFT_TISSUE, _SOFT_TISSUE + 0.15, 1, 2), levels) + random.normal(0, 0.015)
    return _reconstructed(_with_void(image.astype(np.float32), void, True, random), random.exponential(0.015), random)


def _other_contrast(image: Array, random: np.random.Generator) -> Array:
    if random.random() < 0.22:
        knots = np.quantile(image[..., ::3, ::3], (0, 0.2, 0.4, 0.6, 0.8, 0.97, 1))
        # Shuffled above the dark cortex; nudged; or inverted, which makes the cortex bright as in CT.
        orders = [
            np.append(knots[:2], random.permutation(knots[2:])),
            knots * np.exp(random.normal(0, 0.45, 7)),
            knots[::-1],
        ]
        levels = np.minimum(orders[random.choice(3, p=(0.35, 0.5, 0.15))], knots[-2])
        image = np.interp(image, knots, levels).astype(np.float32)
    if random.random() < 0.15:
        # A window, as a picture of a scan has.
        low, high = np.quantile(image[..., ::3, ::3], random.uniform((0, 0.75), (0.25, 1)))
        image = ((image - low) / np.float32(high - low + 1e-3)).clip(0, 1).astype(np.float32)
    return image


def _with_void(image: Array, void: Array | None, is_bright: bool, random: np.random.Generator) -> Array:
    if void is None:
        return image
    outside = expit(void / np.float32(random.uniform(0.7, 3)))
    rim = 1 + np.float32(random.exponential(0.6)) * expit(2 - void / 2)
    return image * outside * rim + is_bright * 2 * expit(-void - 5)


def _ghosted(image: Array, random: np.random.Generator) -> Array:
    """The patient moved during some of the echoes."""
    rows, columns = np.ix_(*map(fft.fftfreq, image.shape[-2:]))
    echoes = (rows if random.random() < 0.7 else columns).shape
    down, back = random.normal(0, random.uniform(1, 5), (2, *echoes)) * (random.random(echoes) < random.uniform(0, 0.4))
    return np.abs(fft.ifft2(fft.fft2(image) * np.exp(2j * np.pi * (down * rows + back * columns)).astype(np.complex64)))


def _folded_over(image: Array, random: np.random.Generator) -> Array:
    """Another part of the patient lies over this one, and fades towards an end."""
    other = np.roll(image, (random.integers(image.shape[-2]), random.integers(-25, 25)), (-2, -1))
    fading = np.linspace(random.uniform(0.2, 0.7), random.uniform(-0.6, 0.2), image.shape[-2], dtype=np.float32)
    return image + other * fading.clip(0)[:: random.choice((-1, 1)), None]


def _reconstructed(image: Array, noise: float, random: np.random.Generator) -> Array:
    image = image + random.standard_normal(image.shape, np.float32) * np.float32(noise)
    if (sharpness := random.random()) < 0.3:
        blurred = ndimage.gaussian_filter(image, random.uniform(0.4, 1.3, 2), axes=(-2, -1))
        image = blurred if sharpness < 0.22 else 2 * image - blurred
    return np.minimum(np.abs(image), 2)
