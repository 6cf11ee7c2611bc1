"""Where each disc lies from left to right: the plane about which the slices on both sides look alike."""

import numpy as np
from scipy import ndimage

from spine_label.default.patches import describe, patches
from spine_label.default.poses import Poses
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume

_DISTANCES_MM = np.array([4.0, 8, 12, 16, 20, 24])
_FARTHEST_MM = 30.0
# In each round, how far a disc moves towards its neighbours. That brings back one that noise has led astray, and the
# last rounds leave it free to follow a curve.
_PULLS = (0.2,) * 12 + (0,) * 5


class Profiles:
    """Each disc's patch described in every slice near it."""

    def __init__(self, volume: Volume, poses: Poses) -> None:
        self._thickness, slices = volume.spacing[0], len(volume.voxels)
        count = min(2 * int(_FARTHEST_MM / self._thickness) + 1, slices)
        self._first = np.clip(np.rint(poses.centers[:, 0] / self._thickness) - count // 2, 0, slices - count).astype(
            int
        )
        stacks = patches(volume, poses, self._first[:, None] + np.arange(count))
        self._descriptions = describe(np.concatenate(stacks)).reshape(len(poses), count, -1)

    def asymmetry(self, across: Array) -> Array:
        """Left minus right descriptions (n, features) about a plane for each disc; 0 where a side is not scanned."""
        count = self._descriptions.shape[1]
        sides = (across[:, None] + [[_DISTANCES_MM], [-_DISTANCES_MM]]) / self._thickness - self._first[:, None]
        left, right = np.maximum(1 - np.abs(sides.clip(0, count - 1)[..., None] - np.arange(count)), 0)
        is_scanned = (np.abs(sides - (count - 1) / 2) <= count / 2).all(axis=0)
        weights = ((left - right) * is_scanned[..., None]).astype(np.float32)
        return (weights @ self._descriptions).reshape(len(across), -1)


def on_midline(volume: Volume, poses: Poses, weights: Array) -> Array:
    """How far left each disc's centre lies. `weights` give the distance to the midline from the asymmetry."""
    across = poses.centers[:, 0]
    if len(volume.voxels) >= 3:
        profiles = Profiles(volume, poses)
        for pull in _PULLS:
            across = (across + profiles.asymmetry(across) @ weights).clip(0, volume.extent[0])
            across = ndimage.convolve1d(across, (pull / 2, 1 - pull, pull / 2), mode="nearest")
    return across
