"""The network's looks at a scan along a few courses, and their joint answer about any point."""

from collections.abc import Iterator

import numpy as np

from spine_label.default.course import Course
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.network.outputs import ANSWERS, ASIDE
from spine_label.network.unet import Network, Sight

_FAINTEST_PEAK, _ROWS_PER_PEAK = -3.5, 9
# How quickly a look's say fades with its distance from a centre.
_FADING_MM = 5.0
_FARTHEST_ASIDE_MM, _GOOD_ENOUGH_MM = 12.0, 3.0


class Survey:
    def __init__(self, volume: Volume, network: Network, courses: list[Course]) -> None:
        self.volume, self.network = volume, network
        self.looks: list[tuple[Course, Sight]] = []
        for course in courses:
            self.add(course)

    def add(self, course: Course) -> None:
        self.looks.append((course, self.network.look(course.slices(self.volume), is_ct=self.volume.is_ct)))

    def peaks(self) -> Array:
        """Where any look suspects a disc: (n, 2), as (down, back)."""
        most = self.volume.voxels.shape[1] // _ROWS_PER_PEAK + 4
        return np.vstack(
            [sight.peaks(_FAINTEST_PEAK, most) + np.array([0, course.columns.start]) for course, sight in self.looks]
        )

    def ask(self, points: Array) -> tuple[Array, Array]:
        """The answers (n, ANSWERS) about points (n, 2), and how far to the left the centre at each one lies."""
        answers = np.empty((len(self.looks), len(points), ANSWERS))
        across, outside = np.empty((2, len(self.looks), len(points)))
        for row, (course, sight) in enumerate(self.looks):
            answers[row], across[row] = sight.answers(points - (0, course.columns.start)), course.across_at(points)
            outside[row] = _is_outside(course, points)
        middle = self._midline(across, answers[..., ASIDE].clip(0, _FARTHEST_ASIDE_MM), 1 - 0.999 * outside)
        closeness = -(((across - middle) / _FADING_MM) ** 2) - 100 * outside
        weights = np.exp(closeness - closeness.max(axis=0))
        return np.einsum("lp,lpa->pa", weights / weights.sum(axis=0), answers), middle

    def tissues_at(self, centers: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each look that is the best for some centres (n, 3): which they are, its tissues, and their places."""
        offsets = np.array(
            [
                np.abs(course.across_at(centers[:, 1:]) - centers[:, 0]) + 100 * _is_outside(course, centers[:, 1:])
                for course, _ in self.looks
            ]
        )
        # The last look follows the discs, and each other one costs time.
        offsets[-1] -= _GOOD_ENOUGH_MM
        for index in np.unique(best := offsets.argmin(axis=0)):
            course, sight = self.looks[index]
            yield best == index, sight.tissues(), centers[best == index, 1:] - (0, course.columns.start)

    def _midline(self, across: Array, aside: Array, weights: Array) -> Array:
        """Each look says how far aside a centre is, but not to which side. This is where they agree."""
        if len(across) == 1:
            return across[0]
        nearest = np.take_along_axis(across, (aside / weights + 1 / weights).argmin(axis=0)[None], 0)
        tried = (nearest + np.linspace(-_FARTHEST_ASIDE_MM, _FARTHEST_ASIDE_MM, 49)[:, None]).clip(
            0, self.volume.extent[0]
        )
        # No look says 0 even at the centre, since it is never quite sure.
        expected = np.hypot(tried[:, None] - across, 1.5).clip(max=_FARTHEST_ASIDE_MM)
        costs = (weights * ((expected - aside) / (1.2 + 0.12 * aside)) ** 2).sum(axis=1) / 2
        chances = np.exp(costs.min(axis=0) - costs)
        return (chances * tried).sum(axis=0) / chances.sum(axis=0)


def _is_outside(course: Course, points: Array) -> Array:
    return (points[:, 1] < course.columns.start) | (points[:, 1] > course.columns.stop)
