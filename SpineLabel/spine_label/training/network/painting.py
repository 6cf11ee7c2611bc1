"""Slices painted from a label map with random tissue brightness, as a CT or as some MRI sequence."""

import numpy as np
from PIL import Image
from scipy import ndimage

from spine_label.image.geometry import Array
from spine_label.image.volume import SLICE_MM
from spine_label.network.unet import NEIGHBOURS

# The materials of a map. Higher values are other organs.
OTHER, MARROW, CORTEX, ANNULUS, NUCLEUS, FLUID, CORD, LIGAMENT, FIRST_ORGAN = range(9)
_LEVELS = FIRST_ORGAN + 100
# A map's slices, and those that one painting needs, counted from its middle.
THIN_MM, THIN_SLICES = SLICE_MM / 2, np.arange(-3, 4)
_THICK = np.maximum(2 - np.abs(THIN_SLICES - 2 * NEIGHBOURS[:, None]), 0).astype(np.float32) / 4


def materials(bone: Array, discs: Array, canal: Array, organs: Array, has_cord: Array) -> Array:
    """From boolean masks and the organs' numbers, all on one grid."""
    in_plane = ndimage.generate_binary_structure(2, 1)[None]
    found = np.where(organs > 0, FIRST_ORGAN + organs % 100, OTHER).astype(np.uint8)
    found[ndimage.binary_dilation(bone | discs | canal, in_plane)] = LIGAMENT
    found[canal] = FLUID
    found[ndimage.binary_erosion(canal, in_plane, 3) & has_cord] = CORD
    found[discs] = ANNULUS
    found[ndimage.binary_erosion(discs, np.ones((1, 3, 7)))] = NUCLEUS
    found[bone] = CORTEX
    found[ndimage.binary_erosion(bone)] = MARROW
    return found


def painted(materials: Array, random: np.random.Generator, *, as_ct: bool) -> Array:
    """Three slices from seven thin ones, of which each takes in three, as a scanner's thick slices do."""
    levels, around = (_ct_levels if as_ct else _mri_levels)(random)
    levels[OTHER] = 0
    known, unknown = (
        np.tensordot(_THICK, each, 1) for each in (levels.astype(np.float32)[materials], materials == OTHER)
    )
    # Unlabelled tissue becomes streaks and blobs, longer than wide as muscles and fat are.
    blobs = _smooth_noise(known.shape, random.uniform(20, 70), random.uniform(8, 24), random)
    image = known + unknown * around.astype(np.float32)[np.digitize(blobs, (-1.2, -0.5, 0, 0.4, 0.9))]
    texture = 0.12 * _smooth_noise(known.shape, 12, 12, random) + 0.1 * _smooth_noise(known.shape, 2, 2, random)
    # In a CT it is the bone that is mottled.
    image += random.random() * texture * (1.5 * np.abs(image - 0.27) if as_ct else image)
    return ndimage.gaussian_filter(image, random.uniform(0.45, 1.0 if as_ct else 0.7), axes=(1, 2))


def _ct_levels(random: np.random.Generator) -> tuple[Array, Array]:
    """Of each material and of what lies around them. 0.25 is water."""
    levels = np.where(random.random(_LEVELS) < 0.12, 0, 0.27 + random.exponential(0.08, _LEVELS))
    levels[[ANNULUS, NUCLEUS, FLUID, CORD, LIGAMENT]] = random.normal((0.35, 0.32, 0.27, 0.29, 0.31), 0.015)
    levels[MARROW] = random.uniform(0.33, 0.68)
    levels[CORTEX] = levels[MARROW] + random.uniform(0.08, 0.6)
    if random.random() < 0.1:
        # A myelogram.
        levels[FLUID] = random.uniform(0.45, 1.2)
    return levels, random.normal((random.choice((0, 0.15)), 0.16, 0.3, 0.19, 0.29, random.uniform(0.3, 0.5)), 0.015)


def _mri_levels(random: np.random.Generator) -> tuple[Array, Array]:
    levels = random.uniform(0, 0.8, _LEVELS)
    levels[[MARROW, FLUID, CORD]] = random.uniform((0.15, 0.05, 0.2), (0.7, 1, 0.55))
    levels[[CORTEX, LIGAMENT, ANNULUS]] = levels[MARROW] * random.uniform((0.1, 0.1, 0.1), (0.8, 0.7, 1))
    levels[NUCLEUS] = levels[ANNULUS] + random.exponential(0.2)
    return levels, random.uniform(0.1, 0.4) * np.exp(random.normal(0, random.uniform(0.1, 0.7), 6))


def _smooth_noise(shape: tuple[int, ...], rows: float, columns: float, random: np.random.Generator) -> Array:
    """Much alike in neighbouring slices."""
    coarse = random.standard_normal((1 + shape[0], int(shape[1] / rows) + 2, int(shape[2] / columns) + 2), np.float32)
    planes = 0.93 * coarse[0] + 0.37 * coarse[1:]
    return np.array([Image.fromarray(each).resize((shape[2], shape[1]), Image.Resampling.BICUBIC) for each in planes])
