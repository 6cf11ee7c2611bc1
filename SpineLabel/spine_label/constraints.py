"""What the user says about a scan, checked and turned into grid millimetres."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from spine_label.anatomy import Level, Numbering
from spine_label.errors import LevelError, SeedError
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.spine import Spine

Seeds = Mapping[str, ArrayLike]

# How far from a level's centre a click may be.
CLICK_MM = 10.0
_LONGEST_STEP_MM = 50.0
_REACH_PER_STEP = 0.35


def reach(spine: Spine) -> Array:
    """How far from each disc's centre a point still belongs to it: less than a click where discs are close."""
    return np.minimum(_REACH_PER_STEP * spine.steps, CLICK_MM)


@dataclass(frozen=True)
class Seed:
    """A click near a level's centre or, when `exact`, the centre itself."""

    level: Level
    position: Array
    exact: bool = False


@dataclass(frozen=True)
class Constraints:
    """`seeds` run from the lowest level up. `excluded` (n, 3) marks places that are no disc."""

    seeds: tuple[Seed, ...]
    excluded: Array
    numbering: Numbering

    @staticmethod
    def checked(
        volume: Volume, numbering: Numbering, seeds: Seeds, fixed: Seeds, excluded: Iterable[ArrayLike]
    ) -> "Constraints":
        found = []
        for exact, points in ((False, seeds), (True, fixed)):
            if not isinstance(points, Mapping):
                raise SeedError('Seeds must map level names to points, like {"L4/L5": (r, a, s)}.')
            for name, point in points.items():
                level, position = numbering.level(name), volume.from_ras(coordinates(point, f"The seed {name}"))
                if not volume.contains(position, CLICK_MM):
                    raise SeedError(f"The seed {name} lies outside the scan; give it as RAS millimetres.")
                found.append(Seed(level, position, exact))
        found.sort(key=lambda seed: seed.level.height)
        for lower, upper in pairwise(found):
            _check_pair(lower, upper, numbering)
        places = np.reshape([coordinates(point, "An excluded point") for point in excluded], (-1, 3))
        return Constraints(tuple(found), volume.from_ras(places), numbering)

    def renumbered(self, numbering: Numbering) -> "Constraints | None":
        """The same names in a spine with other numbers of vertebrae, if it has them all."""
        try:
            seeds = [replace(seed, level=numbering.level(self.numbering.name(seed.level))) for seed in self.seeds]
        except LevelError:
            return None
        return Constraints(tuple(seeds), self.excluded, numbering)

    def pinned(self, spine: Spine) -> Spine:
        """The spine with the centres that the user placed exactly."""
        centers, bodies = spine.centers.copy(), spine.bodies.copy()
        for seed in self.seeds:
            if seed.exact and seed.level.is_disc:
                centers[seed.level.number - spine.lowest] = seed.position
            elif seed.exact and seed.level.number <= spine.numbers[-1]:
                bodies[seed.level.number - spine.lowest + 1] = seed.position
        return replace(spine, centers=centers, bodies=bodies)


def coordinates(point: ArrayLike, subject: str) -> Array:
    try:
        return np.asarray_chkfinite(point, float).reshape(3)
    except (TypeError, ValueError) as error:
        raise SeedError(f"{subject} needs three numbers, R, A and S in millimetres, not {point!r}.") from error


def _check_pair(lower: Seed, upper: Seed, numbering: Numbering) -> None:
    below, above = numbering.name(lower.level), numbering.name(upper.level)
    levels = upper.level.height - lower.level.height
    if levels == 0:
        raise SeedError(f"Two seeds are named {below}.")
    # Clicks in a disc and in the vertebra next to it may overlap in height.
    overlap = CLICK_MM if levels < 1 else 0
    if upper.position[1] >= lower.position[1] + overlap:
        raise SeedError(f"The seeds contradict each other: {above} must lie above {below}.")
    distance = np.linalg.norm(upper.position - lower.position)
    if distance > levels * _LONGEST_STEP_MM + 2 * CLICK_MM:
        raise SeedError(f"The seeds contradict each other: {above} and {below} cannot be {distance:.0f} mm apart.")
