"""Fitting the regression that finds a disc's position from left to right."""

from collections.abc import Sequence

import numpy as np

from spine_label.annotations.examples import Example
from spine_label.default.midline import Profiles
from spine_label.default.poses import Poses
from spine_label.image.geometry import Array

_ROUNDS, _PENALTY_OF_A_SAMPLE = 8, 0.1
# The last step decides how exact the result is, so the regression learns near the midline.
_SPREAD_MM, _OFFSETS_OF_A_ROUND = 1.5, 3


def fit_midline(examples: Sequence[Example], random: np.random.Generator) -> Array:
    """By ridge regression on the scans that are wide enough to show both sides of a disc."""
    features, distances = [], []
    for example in (each for each in examples if each.is_volume):
        volume, truth = example.volume, Poses.of(example.spine)
        for is_inverted in np.arange(_ROUNDS) % 2:
            voxels = np.abs(np.float32(is_inverted) - volume.voxels) ** np.float32(np.exp(random.normal(0, 0.3)))
            shifts = random.normal(0, (0, 0.03, 0.05), truth.centers.shape) * truth.steps[:, None]
            tilts, growth = random.normal(0, 0.06, (2, len(truth)))
            start = Poses(truth.centers + shifts, truth.tilts + tilts, truth.steps * np.exp(growth))
            profiles = Profiles(volume.with_voxels(voxels), start)
            for offsets in random.normal(0, _SPREAD_MM, (_OFFSETS_OF_A_ROUND, len(truth))):
                features.append(profiles.asymmetry(truth.centers[:, 0] - offsets))
                distances.append(offsets)
    samples = np.vstack(features)
    penalty = _PENALTY_OF_A_SAMPLE * len(samples) * np.eye(samples.shape[1])
    return np.linalg.solve(samples.T @ samples + penalty, samples.T @ np.concatenate(distances)).astype(np.float32)
