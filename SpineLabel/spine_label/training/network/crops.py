"""A random crop of a lesson, as another patient on another scanner would show it, and what the network should say."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.network.outputs import LOOKS
from spine_label.network.unet import NEIGHBOURS, network_input
from spine_label.spine import Spine
from spine_label.training.network.appearance import altered_appearance, altered_ct, metal_void
from spine_label.training.network.lessons import Lesson
from spine_label.training.network.painting import THIN_SLICES, painted
from spine_label.training.network.questions import heat_map, questions
from spine_label.training.network.tissues import ANY
from spine_label.training.warp import Warp


@dataclass(frozen=True)
class Crop:
    """`heat` and `is_empty` have 2 mm pixels; negative heat is unknown. The last four are about the same points."""

    inputs: Array
    tissues: Array
    heat: Array
    is_empty: Array
    points: Array
    levels: Array
    answers: Array
    weights: Array


def random_crop(lesson: Lesson, shape: tuple[int, int], random: np.random.Generator) -> Crop:
    volume, spine = lesson.volume, lesson.spine
    # The ends more often, since the names are counted from them.
    row = int(random.integers(len(spine.centers))) if random.random() < 0.8 else -int(spine.numbers[-1] >= LOOKS - 2)
    spread = random.choice((0.06, 0.3, 0.7), p=(0.45, 0.37, 0.18)) * spine.steps[row]
    across = (
        random.normal(spine.centers[row, 0], spread) if random.random() < 0.97 else random.uniform(0, volume.extent[0])
    )
    index = int(np.clip(np.rint(across / volume.spacing[0]), 0, len(volume.voxels) - 1))
    warp = Warp(spine, random)
    moved = warp.moved(spine, index * volume.spacing[0] if len(volume.voxels) > 1 else None)
    corner = _corner(lesson, warp, moved, row, shape, random)
    moved = moved.mapped(lambda points: points - np.append(0, corner))

    source = warp.source_pixels(corner, shape)
    nearest = np.rint(source).astype(int).clip(0, np.array(volume.voxels.shape[1:])[:, None, None] - 1)
    is_inside = (np.abs(source - nearest) <= 0.5).all(axis=0)
    void = metal_void(shape, moved, random)
    if lesson.is_painted:
        slices, is_ct = _painted_slices(volume, index, nearest, void, random)
    else:
        slices, is_ct = scanned_slices(volume, index, source, void, random)
    is_inside &= _field_of_view(shape, moved.centers[0, 1], random)
    # Some scans end in black, others just end.
    is_black = random.random() < 0.3
    inputs = network_input(slices * is_inside if is_black else slices, is_ct=is_ct) * (is_black | is_inside)[..., None]
    tissues = np.where(is_inside, lesson.tissues[index][tuple(nearest)], np.uint8(ANY))

    flips = random.random(2) < (0.04, 0.03)
    heat, is_empty = heat_map(moved, is_inside)
    crop = Crop(inputs, tissues, heat, is_empty, *questions(lesson, moved, is_inside, void, flips, random))
    return _flipped(crop, flips) if flips.any() else crop


def scanned_slices(
    volume: Volume, index: int, source: Array, void: Array | None, random: np.random.Generator
) -> tuple[Array, bool]:
    """A slice and its neighbours at a warp's `source` pixels, altered, and whether they are in Hounsfield units."""
    indices, order = np.unique((index + _beside(random)).clip(0, len(volume.voxels) - 1), return_inverse=True)
    distinct = np.stack([ndimage.map_coordinates(volume.voxels[i], source, order=1, mode="nearest") for i in indices])
    return _altered(distinct, order, volume.is_ct, void, random)


def _painted_slices(
    materials: Volume, index: int, pixels: Array, void: Array | None, random: np.random.Generator
) -> tuple[Array, bool]:
    thin, as_ct = materials.voxels[(index + THIN_SLICES).clip(0, len(materials.voxels) - 1)], random.random() < 0.6
    distinct = painted(thin.reshape(len(thin), -1)[:, pixels[0] * thin.shape[2] + pixels[1]], random, as_ct=as_ct)
    return _altered(distinct, 1 + _beside(random), as_ct, void, random)


def _beside(random: np.random.Generator) -> Array:
    """Now and then no neighbours, since many scans are a single slice."""
    return NEIGHBOURS * (random.random() < 0.85)


def _altered(
    distinct: Array, order: Array, is_ct: bool, void: Array | None, random: np.random.Generator
) -> tuple[Array, bool]:
    # A picture of a CT has lost its units.
    has_units = is_ct and random.random() < 0.8
    return (altered_ct if has_units else altered_appearance)(distinct, void, random)[order], has_units


def _corner(
    lesson: Lesson, warp: Warp, moved: Spine, row: int, shape: tuple[int, int], random: np.random.Generator
) -> Array:
    """Of a crop that holds this disc and, as far as it can, lies within the scan."""
    ends = np.column_stack([(0, lesson.volume.extent[1]), lesson.spine.centers[[-1, 0], 2]])
    top, bottom = warp.forward(ends)[:, 0] + (0, -shape[0])
    down = np.clip(moved.centers[row, 1] - random.uniform(0.02, 0.98) * shape[0], *sorted((top - 8, bottom + 8)))
    is_near = np.abs(moved.centers[:, 1] - down - shape[0] / 2) < shape[0] / 2
    is_near[row] = True
    back = random.normal(10, 14) if random.random() < 0.93 else random.normal(0, 70)
    return np.array([down, moved.centers[is_near, 2].mean() + back - shape[1] / 2])


def _field_of_view(shape: tuple[int, int], lowest_disc: float, random: np.random.Generator) -> Array:
    """Often cut short, above all near the lowest disc, so that no level is known by its place in the image."""
    rows, cut = np.arange(shape[0])[:, None], random.random()
    bottom = lowest_disc + random.uniform(-40, 45) if cut < 0.15 else shape[0] - random.uniform(0, 32) * (cut < 0.5)
    return (rows < (bottom if bottom > 60 else shape[0])) & (np.arange(shape[1]) < shape[1] - random.uniform(-48, 24))


def _flipped(crop: Crop, flips: Array) -> Crop:
    axes = tuple(np.flatnonzero(flips).tolist())
    images = {name: np.flip(getattr(crop, name), axes) for name in ("inputs", "tissues", "heat", "is_empty")}
    points = np.where(flips, np.array(crop.tissues.shape) - 1 - crop.points, crop.points)
    return replace(crop, points=points.astype(np.float32), **images)
