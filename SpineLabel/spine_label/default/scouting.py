"""Finding the spine with few looks: where the boosting tree proposes it, then where the network's discs lead."""

import numpy as np
from scipy import ndimage

from spine_label.default.candidates import PLAIN_ODDS, Candidates, peak_candidates, with_neighbours
from spine_label.default.course import Course, likeliest_run
from spine_label.default.detector import Detector
from spine_label.default.survey import Survey
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.network.unet import Network

# The first two looks lie this far to each side of the proposal.
_BESIDE_MM = 5.0
# A disc farther than this from every look, or nearer than that to its edge, is worth another. Once one look has
# followed the discs, a small offset is mostly the network's own noise.
_OFF_COURSE_MM, _EDGE_MM = (3.0, 4.5, 4.5, 4.5, 4.5), 30
_FEWEST_DISCS = 3
_MOST_NOISE, _STEADYING_MM = 0.19, 4.0
_BROAD_LOOKS_MM = (0, -14, 14, -28, 28)


def is_very_noisy(volume: Volume) -> bool:
    """Only of an MRI with several slices."""
    middle = volume.voxels[len(volume.voxels) // 2, :, ::2]
    above, row, below = middle[:-2:3], middle[1:-1:3], middle[2::3]
    if volume.is_ct or len(volume.voxels) < 2 or not row.size:
        return False
    levels = above + row + below
    low, high = np.percentile(levels, (60, 90))
    is_tissue = (levels >= low) & (levels <= high)
    noise = np.abs(above + below - 2 * row)[is_tissue]
    return bool(is_tissue.any() and np.median(noise) > _MOST_NOISE * np.median(row[is_tissue]))


def steadied(volume: Volume) -> Volume:
    """With each slice averaged with the next ones, which blurs no endplate."""
    return volume.with_voxels(
        ndimage.gaussian_filter1d(volume.voxels, _STEADYING_MM / volume.spacing[0], axis=0, mode="nearest")
    )


def scouted(volume: Volume, detector: Detector, network: Network) -> tuple[Survey, Candidates]:
    """The looks at the spine, and their candidates. If the proposal shows none, the whole middle is searched."""
    if volume.extent[0] < 2 * _BESIDE_MM:
        survey = Survey(volume, network, [Course.flat(volume, volume.extent[0] / 2)])
        return survey, with_neighbours(peak_candidates(survey), survey)
    centers, weights = detector.proposals(volume)
    if len(centers):
        survey, found = followed(volume, network, Course.through(volume, likeliest_run(centers, weights)))
        if len(_column_of(found)) >= _FEWEST_DISCS:
            return survey, found
    planes = np.unique((volume.extent[0] / 2 + np.array(_BROAD_LOOKS_MM)).clip(0, volume.extent[0]))
    survey = Survey(volume, network, [Course.flat(volume, plane) for plane in planes])
    found = peak_candidates(survey)
    return (
        followed(volume, network, Course.through(volume, column))
        if len(column := _column_of(found))
        else (survey, found)
    )


def followed(volume: Volume, network: Network, course: Course) -> tuple[Survey, Candidates]:
    """Look to both sides of a course, then along the discs that this shows until no new one needs it."""
    survey = Survey(volume, network, [course.shifted(volume, side * _BESIDE_MM) for side in (-1, 1)])
    for off_course in _OFF_COURSE_MM:
        found = peak_candidates(survey)
        if not len(column := _onward(volume, _column_of(found))) or _is_covered(
            survey, course := Course.through(volume, column), column, off_course
        ):
            break
        survey.add(course)
    else:
        found = peak_candidates(survey)
    return survey, with_neighbours(found, survey)


def _column_of(found: Candidates) -> Array:
    plain = found[found.odds > PLAIN_ODDS]
    return likeliest_run(plain.poses.centers, plain.odds.clip(max=4)) if len(plain) else plain.poses.centers


def _onward(volume: Volume, column: Array) -> Array:
    """With the next disc beyond each end at which the spine leans to the side, since it may have left the looks."""
    if len(column) < 2:
        return column
    steps = column[[0, -1]] - column[[1, -2]]
    beyond = column[[0, -1]] + steps
    return np.vstack([column, beyond[(np.abs(steps[:, 0]) > _BESIDE_MM) & volume.contains(beyond)]])


def _is_covered(survey: Survey, wanted: Course, centers: Array, off_course: float) -> bool:
    front, back = ((centers[:, 2] + side * _EDGE_MM).clip(0, survey.volume.extent[2]) for side in (-1, 1))
    is_seen = [
        (np.abs(course.across_at(centers[:, 1:]) - wanted.across_at(centers[:, 1:])) < off_course)
        & (front >= course.columns.start)
        & (back <= course.columns.stop)
        for course, _ in survey.looks
    ]
    return bool(np.any(is_seen, axis=0).all())
