"""From a column of discs to every point and cylinder of its levels."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from spine_label.constraints import Constraints
from spine_label.default.midline import on_midline
from spine_label.default.outlined_discs import disc_heights, to_centroids
from spine_label.default.poses import Poses, in_plane, sagittal_frames
from spine_label.default.search import Column
from spine_label.default.survey import Survey
from spine_label.image.geometry import Array, unit
from spine_label.network import outputs as out
from spine_label.spine import Spine, between_discs, upward_steps

# A disc's own estimate from left to right is noisy, and its neighbours' mean lags behind a curve.
_OWN_SHARE = 0.8
_THINNEST_MM = 1.0
# How far a centre moves towards its outline's centroid, down and back, and from how far at most.
_OUTLINE_SHARES, _FARTHEST_MM = np.array([0.5, 0.25]), np.array([2.0, 5.0])
# A disc bulges forward, which draws its centroid this share of its radius that way.
_BULGE = 0.04
# The outline of a neck's disc is too coarse to help.
_RADII_OF_USE_MM = (11.0, 14.0)


def placed_spine(survey: Survey, column: Column, constraints: Constraints, midline: Array) -> Spine:
    spine = constraints.pinned(Spine.from_centers(int(column.chain.numbers[0]), _centers(survey, column, midline)))
    return constraints.pinned(_measured(survey, column, spine))


def _centers(survey: Survey, column: Column, midline: Array) -> Array:
    """Discs that the chain passed over are put evenly between their neighbours."""
    found = column.chain.numbers
    numbers = np.arange(found[0], found[-1] + 1)
    centers = np.column_stack([np.interp(numbers, found, each) for each in column.discs.poses.centers.T])
    centers[1:-1, 0] = ndimage.median_filter(centers[:, 0], 3)[1:-1]
    seen, poses = column.discs.poses, Poses.of(Spine.from_centers(int(found[0]), centers))
    tilts, steps = (np.interp(numbers, found, each) for each in (seen.tilts, seen.steps))
    # The neighbours tell a disc's tilt and size best, unless one of them has slipped or collapsed.
    poses = Poses(centers, poses.tilts.clip(tilts - 0.2, tilts + 0.2), poses.steps.clip(0.8 * steps, 1.2 * steps))
    centers[:, 0] = on_midline(survey.volume, poses, midline)
    # A void has no midline, so the discs around it say where the spine runs.
    if len(clear := found[column.discs.answers[:, out.HIDDEN] <= 0]):
        centers[:, 0] = np.interp(numbers, clear, centers[clear - found[0], 0])
    centers[1:-1, 0] = _OWN_SHARE * centers[1:-1, 0] + (1 - _OWN_SHARE) * (centers[:-2, 0] + centers[2:, 0]) / 2
    return centers


def _measured(survey: Survey, column: Column, spine: Spine) -> Spine:
    """With the network's cylinders, canal and bodies wherever it sees a disc."""
    answers = survey.ask(spine.centers[:, 1:])[0]
    is_seen = np.isin(spine.numbers, column.chain.numbers[column.discs.odds > -1])
    tilts = answers[:, out.TILT]
    axes = unit(np.column_stack([spine.axes[:, 0], -np.cos(tilts), -np.sin(tilts)]))
    canal = np.where(is_seen[:, None], spine.centers + in_plane(answers[:, out.TO_CANAL]), spine.canal)
    bodies = spine.bodies.copy()
    for end, way in ((0, out.TO_BELOW), (-1, out.TO_ABOVE)):
        if is_seen[end]:
            bodies[end] = spine.centers[end] + in_plane(answers[[end], way])[0] / 2
    for _ in range(2):
        bodies[:, 1:] += survey.ask(bodies[:, 1:])[0][:, out.TO_BODY].clip(-4, 4)
    radii = answers[:, out.RADIUS].clip(min=_THINNEST_MM)
    heights, centroids = np.empty(len(radii)), np.empty((len(radii), 2))
    for rows, tissues, points in survey.tissues_at(spine.centers):
        outlined = tissues, points, tilts[rows], radii[rows]
        heights[rows], centroids[rows] = disc_heights(*outlined), to_centroids(*outlined)
    heights = np.where(heights > _THINNEST_MM, heights, answers[:, out.HEIGHT].clip(min=_THINNEST_MM))
    return replace(
        spine,
        centers=spine.centers + _towards_outlines(centroids, tilts, radii) * is_seen[:, None],
        axes=np.where(is_seen[:, None], axes, spine.axes),
        radii=np.where(is_seen, radii, spine.radii),
        heights=np.where(is_seen, heights, spine.heights),
        canal=canal,
        bodies=bodies,
        body_canal=between_discs(canal, upward_steps(spine.centers), spine.lowest),
    )


def _towards_outlines(centroids: Array, tilts: Array, radii: Array) -> Array:
    """The moves (n, 3) of the centres. The network's answer and its outline err in different ways."""
    offsets = (centroids + np.outer(radii, (0, _BULGE))).clip(-_FARTHEST_MM, _FARTHEST_MM)
    shares = np.outer(np.interp(radii, _RADII_OF_USE_MM, (0, 1)), _OUTLINE_SHARES)
    return in_plane(np.einsum("na,nax->nx", shares * offsets, sagittal_frames(tilts)))
