"""Fitting the published methods' confidence to how they fare on annotated scans, as they are and altered."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from spine_label.anatomy import STANDARD, Level
from spine_label.annotations.examples import Example
from spine_label.constraints import Constraints, Seed, reach
from spine_label.errors import SeedError
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.model import Model
from spine_label.published.local_etm import LocalEtmMethod
from spine_label.published.thesis import ThesisEtmMethod, ThesisMethod
from spine_label.spine import Spine
from spine_label.training.calibration import altered_slice
from spine_label.training.nudging import nudged_logistic

_STIFFNESS = 0.1


def fit_published_calibrators(
    model: Model, examples: Sequence[Example], random: np.random.Generator
) -> dict[str, Array]:
    """Each method's weights for `CrossCheck.signs`."""
    outcomes = defaultdict(list)
    for example in examples:
        for volume, truth in ((example.volume, example.spine), altered_slice(example, random)):
            for name, *outcome in _outcomes(model, volume, truth, random):
                outcomes[name].append(outcome)
    fitted = {}
    for name, own in outcomes.items():
        signs, is_right = map(np.concatenate, zip(*own, strict=True))
        fitted[name] = nudged_logistic(np.zeros(signs.shape[1]), signs, is_right, _STIFFNESS)
    return fitted


def _outcomes(
    model: Model, volume: Volume, truth: Spine, random: np.random.Generator
) -> Iterator[tuple[str, Array, Array]]:
    """Each method's signs, and whether each annotated disc was right, from one inexact click."""
    methods = [kind(volume, model) for kind in (ThesisMethod, ThesisEtmMethod, LocalEtmMethod)]
    # The signs are the same for every method, so the default method need search the scan only once.
    check = methods[0].check
    for row in random.permutation(np.flatnonzero(volume.contains(truth.centers)))[:1]:
        click = truth.centers[row] + random.normal(0, 0.4 * reach(truth)[row], 3) * (volume.is_full_width, 1, 1)
        constraints = Constraints((Seed(Level(truth.lowest + row, True), click),), np.empty((0, 3)), STANDARD)
        for method in methods:
            try:
                walk = method.walk(constraints)
                signs = check.signs(walk, constraints, check.opinion(walk, constraints))
            except SeedError:
                continue
            _, found, true = np.intersect1d(walk.spine.numbers, truth.numbers, return_indices=True)
            offsets = (walk.spine.centers[found] - truth.centers[true]) * (volume.is_full_width, 1, 1)
            yield method.name, signs[found], np.linalg.norm(offsets, axis=1) <= reach(truth)[true]
