"""Where discs lie, how they lean, and how far apart they are."""

from dataclasses import dataclass

import numpy as np

from spine_label.image.geometry import Array
from spine_label.spine import Spine, tilts_of, upward_steps


@dataclass(frozen=True)
class Poses:
    """n discs: centres in grid millimetres, forward tilts in radians, and distances from one disc to the next."""

    centers: Array
    tilts: Array
    steps: Array

    @staticmethod
    def of(spine: Spine) -> "Poses":
        """Tilts follow the centres alone, so that they mean the same with and without annotated cylinders."""
        return Poses(spine.centers, tilts_of(upward_steps(spine.centers)), spine.steps)

    @staticmethod
    def joined(parts: "list[Poses]") -> "Poses":
        return Poses(
            *(np.concatenate(each) for each in zip(*((p.centers, p.tilts, p.steps) for p in parts), strict=True))
        )

    def __len__(self) -> int:
        return len(self.tilts)

    def __getitem__(self, rows: Array | slice | list[int]) -> "Poses":
        return Poses(self.centers[rows], self.tilts[rows], self.steps[rows])

    @property
    def down(self) -> Array:
        return in_plane(sagittal_frames(self.tilts)[:, 0])

    @property
    def back(self) -> Array:
        return in_plane(sagittal_frames(self.tilts)[:, 1])

    def stepped(self, steps: float) -> "Poses":
        """Moved down the spine, or up it if negative."""
        return Poses(self.centers + steps * self.steps[:, None] * self.down, self.tilts, self.steps)


def sagittal_frames(tilts: Array) -> Array:
    """Each disc's downward and backward direction (n, 2, 2), as (down, back) pairs."""
    return np.array([[np.cos(tilts), np.sin(tilts)], [-np.sin(tilts), np.cos(tilts)]]).transpose(2, 0, 1)


def sagittal_distances(points: Array, others: Array) -> Array:
    """(points, others), whatever their slices."""
    return np.linalg.norm(points[:, None, 1:] - others[:, 1:], axis=2)


def clearance(points: Array, others: Array) -> Array:
    """The sagittal distance from each point to the nearest other; infinite if there is none."""
    return sagittal_distances(points, others).min(axis=1, initial=np.inf)


def in_plane(vectors: Array) -> Array:
    """(down, back) pairs (n, 2) as grid vectors."""
    return np.pad(vectors, ((0, 0), (1, 0)))
