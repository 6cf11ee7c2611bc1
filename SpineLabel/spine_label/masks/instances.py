"""From each voxel's tissue scores to one piece for each level, on the working grid."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from spine_label.image.boxes import around, bounds_of, cropped
from spine_label.image.geometry import Array, unit
from spine_label.image.volume import Volume
from spine_label.masks.scores import Margins
from spine_label.masks.spaces import Joint, Space, body_spaces, canal_space, disc_space, joints_of
from spine_label.masks.values import CANAL
from spine_label.result import Labeling

_TOUCHING = np.ones((3, 3, 3), bool)
_NEAR_CANAL_MM = (8.0, 5.0, 5.0)
# The network draws a disc nearer to the usual height, in radii, than it is. This moves its border back, in log-odds.
_USUAL_HEIGHT, _MOST_UNUSUAL, _EMPHASIS = 0.43, 0.3, 1.5


def instances(margins: Margins, labeling: Labeling) -> Iterator[tuple[str, Volume]]:
    """Each structure that was seen, as a box of margins that are positive in it alone."""
    joints = joints_of(labeling, margins.disc)
    for name, joint in joints.items():
        disc = labeling.discs[name]
        bias = _EMPHASIS * np.clip(disc.height / max(disc.radius, 1) - _USUAL_HEIGHT, -_MOST_UNUSUAL, _MOST_UNUSUAL)
        if piece := _piece(margins.disc, disc_space(joint), float(bias)):
            joints[name] = _mid_plane(joint, margins.disc.from_ras(piece.origin), piece)
            yield name, piece
    for name, space in body_spaces(labeling, joints).items():
        if piece := _piece(margins.body, space):
            yield name, piece
    if piece := _canal(margins.canal, labeling):
        yield CANAL, piece


def largest_part(mask: Array) -> Array:
    parts, count = ndimage.label(mask, _TOUCHING)
    return mask if count < 2 else parts == np.bincount(parts[mask]).argmax()


def _piece(margin: Volume, space: Space, bias: float = 0) -> Volume | None:
    box = around(margin, *space.bounds)
    box = box.with_voxels(box.voxels + bias)
    return _only(box, largest_part((box.voxels > 0) & space.holds(box, margin.from_ras(box.origin))))


def _canal(margin: Volume, labeling: Labeling) -> Volume | None:
    """The parts that pass behind a level: a tight stenosis or a curve out of the slices may break the canal."""
    whole = _only(margin, (margin.voxels > 0) & canal_space(labeling, margin))
    if whole is None:
        return None
    parts = whole.with_voxels(ndimage.label(whole.voxels > 0)[0])
    passing = set()
    for level in labeling.levels.values():
        at = parts.from_ras(level.canal)
        passing |= set(np.unique(around(parts, at - _NEAR_CANAL_MM, at + _NEAR_CANAL_MM).voxels))
    return _only(whole, np.isin(parts.voxels, list(passing - {0})))


def _only(margin: Volume, kept: Array) -> Volume | None:
    """The kept voxels with a rim of one, in which the margins still place the border between voxels."""
    if not kept.any():
        return None
    low, high = bounds_of(kept)
    box, inside = (cropped(each, low - 1, high + 1) for each in (margin, margin.with_voxels(kept)))
    return box.with_voxels(np.where(inside.voxels, box.voxels, -np.abs(box.voxels)))


def _mid_plane(joint: Joint, corner: Array, disc: Volume) -> Joint:
    """The plane through the disc's mask, which parts the bodies better than the labeling's does."""
    points = corner + np.argwhere(disc.voxels > 0) * disc.spacing
    if len(points) * disc.spacing[1:].prod() < 2 * joint.radius:
        return joint
    offsets = points - points.mean(axis=0)
    heights = offsets @ joint.up
    within = offsets - np.outer(heights, joint.up)
    # The added spread holds the plane where the mask cannot, as across a single slice.
    slopes = np.linalg.solve(within.T @ within / len(points) + 4 * np.eye(3), heights @ within / len(points))
    up = unit(joint.up - slopes)
    return Joint(joint.center + (points.mean(axis=0) - joint.center) @ up * up, up, joint.radius, joint.step)
