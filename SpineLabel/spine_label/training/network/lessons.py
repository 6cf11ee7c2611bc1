"""A training scan or a label map, with all that it can teach the network."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import ndimage

from spine_label.annotations.annotation import Annotation
from spine_label.annotations.as_spine import annotated_spine
from spine_label.annotations.examples import Example
from spine_label.image.geometry import Array, unit
from spine_label.image.volume import PIXEL_MM, Volume
from spine_label.network.outputs import LOOKS
from spine_label.reading.scan import read_scan
from spine_label.spine import Spine
from spine_label.training.network.painting import THIN_MM, materials
from spine_label.training.network.tissues import (
    BODY,
    CANAL,
    DISC,
    SpineFrame,
    gaps_between,
    tissues_from_masks,
    tissues_from_points,
)

# How much a point counts that was estimated, and one that only usual proportions give.
_ESTIMATED, _ASSUMED = 0.35, 0.08
_CORD_ENDS_AT = 5


@dataclass(frozen=True)
class Trust:
    """How much each disc's centre, cylinder and canal point count, and each body's centre."""

    centers: Array
    cylinders: Array
    canal: Array
    bodies: Array


@dataclass(frozen=True)
class Lesson:
    """`volume` holds intensities or, if `is_painted`, materials. `looks` (n, LOOKS) says what each disc may be."""

    volume: Volume
    tissues: Array
    spine: Spine
    looks: Array
    trust: Trust
    is_wide: bool
    is_painted: bool = False
    weight: float = 1.0


@dataclass(frozen=True)
class Masks:
    """Boolean masks on a working grid, and the numbers of other organs."""

    bone: Array
    discs: Array
    canal: Array
    organs: Array

    @staticmethod
    def on(volume: Volume, labels: Volume, annotation: Annotation) -> "Masks":
        """What a value means is read at the annotated points, so that any numbering will do."""
        own, (matrix, offset) = labels.voxels, labels.index_map(volume)

        def values_at(points: Array) -> list[int]:
            values = ndimage.map_coordinates(own, (points / labels.spacing).T, order=0, mode="nearest")
            return values[values > 0].tolist()

        spine = annotated_spine(annotation, labels)
        bone = set(values_at(spine.bodies))
        discs = set(values_at(spine.centers)) - bone
        # Where vertebrae are numbered, so are those just beyond the annotated ones.
        if len(bone) > 1:
            bone |= {value + step for value in bone for step in (-2, -1, 1)} - {0}
        behind = Counter(value for value in values_at(spine.canal) if value not in bone)
        canal = {value for value, count in behind.items() if count >= len(spine.canal) / 2}

        def mask(values: set[int]) -> Array:
            inside = np.isin(nearest, list(values))
            if not values:
                return inside
            # Only around the border is it worth interpolating.
            border = np.argwhere(ndimage.maximum_filter(inside, 3) & ~ndimage.minimum_filter(inside, 3))
            own_mask = np.isin(own, list(values)).view(np.uint8)
            shares = ndimage.map_coordinates(own_mask, (border @ matrix.T + offset).T, float, order=1, mode="nearest")
            inside[tuple(border.T)] = shares > 0.5
            return inside

        nearest = ndimage.affine_transform(own, matrix, offset, volume.voxels.shape, order=0, mode="nearest")
        return Masks(mask(bone), mask(discs), mask(canal), nearest)


def scan_lesson(example: Example) -> Lesson:
    volume, spine, annotation = example.volume, example.spine, example.annotation
    frame = SpineFrame(volume, spine)
    lesson = Lesson(
        volume,
        tissues_from_points(spine, frame),
        spine,
        _looks(annotation, spine),
        _trust(annotation, spine),
        example.is_volume,
    )
    if example.case.mask is None:
        return lesson
    image = read_scan(example.case.mask)
    masks = Masks.on(volume, Volume.from_image(image), annotation)
    return _with_masks(lesson, frame, masks)


def painted_lesson(label_map: Path, annotation: Annotation) -> Lesson:
    """From a label map of whole vertebrae that has no image."""
    image = read_scan(label_map)
    labels = Volume.from_image(image)
    spacing = np.array([THIN_MM, PIXEL_MM, PIXEL_MM])
    volume = Volume(np.zeros((labels.extent // spacing + 1).astype(int), np.uint8), spacing, labels.axes, labels.origin)
    spine = annotated_spine(annotation, volume)
    frame, masks = SpineFrame(volume, spine), Masks.on(volume, labels, annotation)
    if not masks.canal.any():
        masks = replace(masks, canal=_canal_behind(spine, frame, masks.bone))
    lesson = _with_masks(
        Lesson(volume, volume.voxels, spine, _looks(annotation, spine), _trust(annotation, spine), True, True),
        frame,
        masks,
    )
    # Between all bodies, annotated or not, so that none floats.
    discs = gaps_between(spine, frame, masks.bone & (np.abs(frame.back) < 0.7) & (lesson.tissues & BODY > 0))
    has_cord = frame.level + spine.lowest > _CORD_ENDS_AT
    return replace(lesson, volume=volume.with_voxels(materials(masks.bone, discs, masks.canal, masks.organs, has_cord)))


def _with_masks(lesson: Lesson, frame: SpineFrame, masks: Masks) -> Lesson:
    """With the masks' tissues, and with the cylinders and canal points that they show and the annotation lacks."""
    spine, trust = lesson.spine, lesson.trust
    is_mri = not (lesson.volume.is_ct or lesson.is_painted)
    tissues = tissues_from_masks(
        spine, frame, _without_atlas(lesson, frame, masks), masks.discs, masks.canal, is_mri=is_mri
    )
    middle = np.take_along_axis(tissues, frame.aside.argmin(axis=0)[None], 0)[0]
    for row in range(len(spine.centers)):
        gap = np.argwhere((middle & DISC > 0) & (middle & BODY == 0) & (np.abs(frame.level - row) < 0.3))
        if trust.cylinders[row] < 1 and (middle[tuple(gap.T)] == DISC).sum() > 15:
            spreads, directions = np.linalg.eigh(np.cov(gap.T))
            axis = np.append(0, directions[:, 0])
            spine.axes[row] = unit(axis * np.sign(axis @ spine.axes[row]))
            spine.heights[row], spine.radii[row] = np.sqrt(spreads) * (np.sqrt(12), 0.8 * np.sqrt(3))
            trust.cylinders[row] = _ESTIMATED
        section = np.argwhere((middle == CANAL) & (np.abs(frame.level - row) < 0.1))
        if trust.canal[row] < 1 and masks.canal.any() and len(section):
            spine.canal[row, 1:], trust.canal[row] = section.mean(axis=0), _ESTIMATED
    return replace(lesson, tissues=tissues)


def _without_atlas(lesson: Lesson, frame: SpineFrame, masks: Masks) -> Array:
    """C1 has no body, but surrounds the dens of C2."""
    if lesson.spine.numbers[-1] < LOOKS - 1:
        return masks.bone
    c2 = ndimage.map_coordinates(masks.organs, (lesson.spine.bodies[-1:] / lesson.volume.spacing).T, order=0)
    return masks.bone & ((frame.level < len(lesson.spine.centers) - 0.7) | np.isin(masks.organs, (0, *c2)))


def _canal_behind(spine: Spine, frame: SpineFrame, bone: Array) -> Array:
    """A tube of an adult's size just behind the bodies' back walls."""
    middle = np.take_along_axis(bone, frame.aside.argmin(axis=0)[None], 0)[0]
    rows, back = np.arange(len(spine.bodies)) - 0.5, frame.back * frame.step
    walls = []
    for row in rows:
        free = back[(np.abs(frame.level - row) < 0.15) & (back > 0) & ~middle]
        walls.append(np.percentile(free[free < free.min() + 4], 50) if len(free) else 15)
    depth = back - np.interp(frame.level, rows, walls) - 6
    is_along = (frame.level > -1) & (frame.level < len(spine.centers) + 1.5)
    return (np.hypot(depth / 6.5, frame.aside * frame.step / 10) < 1) & is_along & ~bone


def _looks(annotation: Annotation, spine: Spine) -> Array:
    return np.eye(LOOKS, dtype=bool)[annotation.numbering.looks[list(spine.numbers)]]


def _trust(annotation: Annotation, spine: Spine) -> Trust:
    def trust(label: str, estimated: float = _ASSUMED) -> float:
        return _ASSUMED if label not in annotation.points else estimated if annotation.is_estimated(label) else 1

    numbering = annotation.numbering
    discs = [numbering.discs[number] for number in spine.numbers]
    bodies = [numbering.vertebrae[number] for number in range(spine.lowest - 1, spine.numbers.stop)]
    centers = np.array([trust(name, _ESTIMATED) for name in discs], float)
    cylinders = np.where([name in annotation.cylinders for name in discs], centers, _ASSUMED)
    canal = np.array([trust(f"{name} canal") for name in discs], float)
    return Trust(centers, cylinders, canal, np.array([trust(name) for name in bodies], float))
