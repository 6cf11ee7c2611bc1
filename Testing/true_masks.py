"""The data's own masks in the product's label values, with the arches cut off, and its annotations as labelings."""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from spine_label.anatomy import STANDARD
from spine_label.annotations.as_spine import annotated_spine
from spine_label.image.geometry import unit
from spine_label.image.volume import Volume
from spine_label.masks.values import CANAL_VALUE, label_value
from spine_label.naming import named_levels
from spine_label.reading.annotation import read_annotation
from spine_label.reading.grid import Grid
from spine_label.reading.scan import read_scan

ANY_VERTEBRA = 99
MRI_VALUES = {
    **{number or 50: label_value(name) for number, name in STANDARD.vertebrae.items()},
    **{200 + number: label_value(name) for number, name in STANDARD.discs.items()},
    ANY_VERTEBRA: ANY_VERTEBRA,
    100: CANAL_VALUE,
}
# Without C1, which has no body, and the sacrum, which most of these masks do not divide.
CT_VALUES = {**{value: value for value in range(2, 26)}, 29: CANAL_VALUE}


def true_labeling(case, image):
    annotation, volume = read_annotation(case.annotation), Volume.from_image(image)
    spine = annotated_spine(annotation, volume)
    return named_levels(spine, volume, annotation.numbering, np.ones(len(spine.centers)), [])


def true_masks(case, labeling):
    image, values = read_scan(case.mask), np.zeros(256, np.uint8)
    table = CT_VALUES if case.sequence == "CT" else MRI_VALUES
    values[list(table)] = list(table.values())
    source, grid = values[sitk.GetArrayViewFromImage(image).astype(np.uint8)], Grid.of(image)
    if case.sequence != "CT" and ANY_VERTEBRA not in source:
        return grid.image(source)
    labels = np.where(source > ANY_VERTEBRA, source, 0)
    if case.sequence == "CT":
        return grid.image(labels + _numbered_bodies(source, grid, labeling))
    bone = np.argwhere(source == ANY_VERTEBRA)
    for name in labeling.vertebrae:
        if name != "S1":
            labels[tuple(bone[_body(grid.to_ras(bone[:, ::-1]), labeling, name)].T)] = label_value(name)
    return grid.image(labels)


def frame_of(labeling, name):
    """Rows: right, forward and up at a level."""
    return _frame(np.sum([disc.axis for each, disc in labeling.discs.items() if name in (each, *each.split("/"))], 0))


def _frame(up):
    up = unit(up)
    forward = unit(np.cross(up, (1, 0, 0)))
    return np.array([np.cross(forward, up), forward, up])


def _body(points, labeling, name):
    """Which points of unnumbered bone are this body, by its annotated discs and canal."""
    level, frame = labeling.vertebrae[name], frame_of(labeling, name)
    right, forward, up = ((points - level.center) @ frame.T).T
    own = (forward > -45) & (np.abs(up) < 24)
    for disc in (disc for each, disc in labeling.discs.items() if name in each.split("/")):
        own &= (points - disc.center) @ disc.axis * (np.subtract(level.center, disc.center) @ disc.axis) > 0
    midline = own & (np.abs(right) < 3) & (forward > np.subtract(level.canal, level.center) @ frame[1])
    return own & _without_arch(right, forward, midline) if midline.any() else midline


def _numbered_bodies(source, grid, labeling):
    """From the mask alone: near the midline the canal parts each vertebra in two, and the body is the part in front."""
    vertebrae, labels = {}, np.zeros_like(source)
    for name, level in labeling.vertebrae.items():
        if len(bone := np.argwhere(source == label_value(name))):
            points, strip = grid.to_ras(bone[:, ::-1]), np.zeros(source.shape, bool)
            strip[tuple(bone.T)] = np.abs(points[:, 0] - level.center[0]) < 3
            parts = ndimage.label(strip)[0][tuple(bone.T)]
            sizes = np.bincount(parts[parts > 0])
            front = max(np.flatnonzero(sizes > sizes.max() / 4), key=lambda part: points[parts == part, 1].mean())
            vertebrae[name] = bone, points, parts == front
    centers = np.array([points[midline].mean(axis=0) for _, points, midline in vertebrae.values()])
    for (name, (bone, points, midline)), center, down in zip(
        vertebrae.items(), centers, np.gradient(centers, axis=0), strict=True
    ):
        right, forward, _ = ((points - center) @ _frame(-down).T).T
        labels[tuple(bone[_without_arch(right, forward, midline)].T)] = label_value(name)
    return labels


def _without_arch(right, forward, midline):
    """Which points lie in front of the back wall that the body's `midline` shows, and are no transverse process."""
    back, front = np.percentile(forward[midline], (0.5, 99.5))
    return (forward > back - 1.5) & (np.abs(right) < 0.85 * (front - back))
