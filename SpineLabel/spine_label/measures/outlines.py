"""Tracing a vertebral body's endplates and corners, and a disc's faces, in a section."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from spine_label.image.geometry import Array, unit
from spine_label.measures import reasons
from spine_label.measures.reasons import UnmeasurableError
from spine_label.measures.sections import STEP_MM, Section, direction_of, line
from spine_label.measures.table import Line

# Where each side is traced, as fractions of its length. The ends are left out: they are rounded, or bear spurs.
PLACES = np.linspace(0.1, 0.9, 17)
BACK, MIDDLE, FRONT = np.s_[:3], np.s_[7:10], np.s_[-3:]
_ENDS = (BACK, FRONT)
_BEYOND_MM = 6.0
_LEAST_CORNER_SINE = 0.3
_SMALLEST_MM2 = 10.0
# How far a mask's area may differ from that within its traced sides.
_FILLED = (0.8, 1.2)


class EndBody(NamedTuple):
    """The only endplate, 0 for the bottom and 1 for the top, and how much beside it is traced, as a rectangle."""

    plate: int
    height: float


# The dens and the sacrum taper away.
END_BODIES = {"C2": EndBody(0, 12.0), "S1": EndBody(1, 18.0)}


@dataclass(frozen=True)
class Plate:
    """An endplate in RAS: its corners, its middle, and the points along it from back to front."""

    back: Array
    middle: Array
    front: Array
    points: Array
    is_cut: bool

    @cached_property
    def forward(self) -> Array:
        return direction_of(self.points)

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.front - self.back))

    @cached_property
    def line(self) -> Line:
        """The straight line that fits the plate best, a little longer than it."""
        middle, half = self.points.mean(axis=0), 0.7 * self.length * self.forward
        return line(middle - half, middle + half)


@dataclass(frozen=True)
class Outline:
    top: Plate
    bottom: Plate

    @property
    def is_cut(self) -> bool:
        return self.top.is_cut or self.bottom.is_cut

    def at(self, forward: Array, up: Array) -> Array:
        """RAS points at fractions of the way from back to front, and from the bottom plate to the top one."""
        bottom, top = (
            np.stack([np.interp(forward, PLACES, axis) for axis in plate.points.T], axis=-1)
            for plate in (self.bottom, self.top)
        )
        return bottom + up[..., None] * (top - bottom)


def body_outline(section: Section, name: str) -> Outline:
    """Fit four sides, each by rays from the middle, and let their lines meet in the corners."""
    if name in END_BODIES:
        from_plate = np.array([0, -1 if END_BODIES[name].plate else 1])
        start = np.percentile(_covered(section, name) @ from_plate, 5)
        section = section.only(section.points @ from_plate < start + END_BODIES[name].height)
    (back, bottom), (front, top) = np.percentile(_covered(section, name), (2, 98), axis=0)
    # Indexed by [bottom or top, back or front].
    corners = np.array([[(back, bottom), (front, bottom)], [(back, top), (front, top)]])
    for _ in range(3):
        plates, plates_cut = _opposite_sides(section, corners)
        walls, walls_cut = _opposite_sides(section, corners.swapaxes(0, 1))
        corners = _corners(plates, walls, name)

    bottom, top = (
        Plate(
            back=section.to_ras(corners[i, 0]),
            middle=section.to_ras(plates[i][MIDDLE].mean(axis=0)),
            front=section.to_ras(corners[i, 1]),
            points=section.to_ras(plates[i]),
            is_cut=bool(plates_cut[i].any() or walls_cut[:, _ENDS[i]].any()),
        )
        for i in (0, 1)
    )
    outline = Outline(top, bottom)
    traced = np.linalg.norm(plates[1] - plates[0], axis=1).mean() * np.linalg.norm(walls[1] - walls[0], axis=1).mean()
    if not outline.is_cut and not _FILLED[0] * traced < section.coverage.sum() * STEP_MM**2 < _FILLED[1] * traced:
        raise UnmeasurableError(reasons.MISSHAPEN.format(name))
    return outline


def disc_outline(section: Section, name: str, endplates: list[Plate]) -> Outline:
    """The disc's two faces, square to its mid-plane and between the corners of the `endplates`, so without a bulge."""
    covered = _covered(section, name)
    middle, forward = covered.mean(axis=0), np.array([1.0, 0])
    for _ in range(3):
        up = np.array([-forward[1], forward[0]])
        along = (covered - middle) @ forward
        back, front = along.min(), along.max()
        if endplates:
            corners = np.mean([section.from_ras([plate.back, plate.front]) for plate in endplates], axis=0)
            back, front = np.clip((corners - middle) @ forward, back, front)
        through = middle + (back + PLACES * (front - back))[:, None] * forward
        middles, heights = section.chords(through, up, np.abs((covered - middle) @ up).max() + 2)
        middle, forward = middles.mean(axis=0), direction_of(middles)
    if np.count_nonzero(heights) < len(heights) / 2:
        raise UnmeasurableError(reasons.MISSHAPEN.format(name))

    def face(outward: Array) -> Plate:
        edges = middles + heights[:, None] / 2 * outward
        points = section.to_ras(edges)
        is_cut = (
            section.is_cut(edges, outward).any() or section.is_cut(edges[[0, -1]], np.outer((-3, 3), forward)).any()
        )
        back, middle, front = (points[part].mean(axis=0) for part in (BACK, MIDDLE, FRONT))
        return Plate(back, middle, front, points, bool(is_cut))

    return Outline(face(up), face(-up))


def _covered(section: Section, name: str) -> Array:
    points = section.points[section.coverage > 0.5]
    if len(points) * STEP_MM**2 < _SMALLEST_MM2:
        raise UnmeasurableError(reasons.MISSHAPEN.format(name))
    return points


def _opposite_sides(section: Section, corners: Array) -> tuple[Array, Array]:
    """The edges (2, n, 2) near the sides `corners[0]` and `corners[1]`, and which of them are the scan's."""
    first, second = corners[:, None, 0] + PLACES[:, None] * (corners[:, None, 1] - corners[:, None, 0])
    across, reach = unit(second - first), np.linalg.norm(second - first, axis=1).max() / 2 + _BEYOND_MM
    edges = np.array([section.edges((first + second) / 2, outward, reach) for outward in (-across, across)])
    return edges, section.is_cut(edges, np.array([-across, across]))


def _corners(plates: Array, walls: Array, name: str) -> Array:
    """Each side's line has the slope of the whole side, and passes through its end: sides are hollow."""
    along, up = ([direction_of(side) for side in sides] for sides in (plates, walls))
    if name in END_BODIES:
        plate = along[END_BODIES[name].plate]
        along, up = [plate] * 2, [np.array([-plate[1], plate[0]])] * 2
    corners = np.empty((2, 2, 2))
    for i, j in np.ndindex(2, 2):
        on_plate, on_wall = plates[i, _ENDS[j]].mean(axis=0), walls[j, _ENDS[i]].mean(axis=0)
        across = np.array([up[j][1], -up[j][0]])
        if along[i] @ across < _LEAST_CORNER_SINE:
            raise UnmeasurableError(reasons.MISSHAPEN.format(name))
        corners[i, j] = on_plate + (on_wall - on_plate) @ across / (along[i] @ across) * along[i]
    return corners
