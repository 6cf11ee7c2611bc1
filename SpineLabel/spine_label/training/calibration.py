"""Fitting the calibrator to how the default method fares on altered slices of annotated scans."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spine_label.anatomy import STANDARD, Level
from spine_label.annotations.examples import Example
from spine_label.constraints import Constraints, Seed, reach
from spine_label.default.calibrator import Calibrator, name_signs, place_signs
from spine_label.default.pipeline import DefaultMethod
from spine_label.default.placement import placed_spine
from spine_label.default.poses import sagittal_distances
from spine_label.default.refusals import is_anchored
from spine_label.image.geometry import Array
from spine_label.image.volume import PIXEL_MM, SLICE_MM, Volume
from spine_label.model import Model
from spine_label.progress import Progress, silent
from spine_label.spine import Spine
from spine_label.training.network.appearance import metal_void
from spine_label.training.network.crops import scanned_slices
from spine_label.training.nudging import nudged_logistic
from spine_label.training.warp import Warp

# Signs (n, signs) and whether each disc was right, under the name of the calibrator's field that they teach.
Outcome = tuple[str, Array, Array]


def fit_calibrator(
    model: Model,
    examples: Sequence[Example],
    slices: int,
    stiffness: float,
    random: np.random.Generator,
    progress: Progress = silent,
) -> Calibrator:
    """`stiffness` is how firmly it keeps to the model's present calibrator."""
    outcomes: list[Outcome] = []
    for index in range(slices):
        progress(index / slices, "Calibrating the confidence")
        outcomes += _outcomes(model, *altered_slice(examples[index % len(examples)], random), random)
    fitted = {}
    for name, start in vars(model.calibrator).items():
        if own := [each[1:] for each in outcomes if each[0] == name]:
            signs, is_right = (np.concatenate(each) for each in zip(*own, strict=True))
            fitted[name] = nudged_logistic(start, signs, is_right, stiffness)
    return replace(model.calibrator, **fitted)


def _outcomes(model: Model, volume: Volume, truth: Spine, random: np.random.Generator) -> Iterator[Outcome]:
    method, free = DefaultMethod(volume, model), Constraints((), np.empty((0, 3)), STANDARD)
    shown = np.flatnonzero(volume.contains(truth.centers, (SLICE_MM, -4, -4)))
    seeds = [Seed(Level(truth.lowest + row, True), truth.centers[row]) for row in random.permutation(shown)[:1]]
    for constraints in (free, *(replace(free, seeds=(seed,)) for seed in seeds)):
        column = method.search.column(constraints)
        if column is None or not (constraints.seeds or is_anchored(column)):
            continue
        centers, numbers = column.discs.poses.centers, column.chain.numbers
        distances = sagittal_distances(centers, truth.centers)
        nearest = distances.argmin(axis=1)
        is_placed = distances.min(axis=1) < reach(truth)[nearest]
        signs = name_signs(column, [seed.level.number for seed in constraints.seeds])
        yield (
            "seeded" if constraints.seeds else "counted",
            signs[is_placed],
            (numbers == truth.lowest + nearest)[is_placed],
        )
        # Beyond the annotated discs nobody knows.
        is_known = is_placed | ((centers[:, 1] < truth.centers[0, 1]) & (centers[:, 1] > truth.centers[-1, 1]))
        if constraints.seeds:
            texture = method.texture(placed_spine(method.search.survey, column, constraints, model.midline))[
                numbers - numbers[0]
            ]
            yield "placed", place_signs(column, texture)[is_known], is_placed[is_known]


def altered_slice(example: Example, random: np.random.Generator) -> tuple[Volume, Spine]:
    """The middle slice between its neighbours, warped, in another contrast and often cut short."""
    volume, warp = example.volume, Warp(example.spine, random)
    spine = warp.moved(example.spine, None)
    index = int(np.clip(np.rint(np.median(example.spine.centers[:, 0]) / volume.spacing[0]), 0, len(volume.voxels) - 1))
    top, bottom = warp.forward(np.column_stack([(0, volume.extent[1]), example.spine.centers[[-1, 0], 2]]))[:, 0]
    cut = random.random()
    if cut < 0.2:
        bottom = min(bottom, spine.centers[0, 1] + random.uniform(-50, 40))
    elif cut < 0.3:
        top = max(top, spine.centers[-1, 1] + random.uniform(-30, 40))
    corner = np.array([max(top, spine.centers[-1, 1] - 100), spine.centers[:, 2].min() - 45])
    rows, columns = (np.maximum([bottom, spine.centers[:, 2].max() + 55] - corner, 64) // 2 * 2).astype(int).tolist()
    spine = spine.mapped(lambda points: points - np.append(-SLICE_MM, corner))
    source, void = warp.source_pixels(corner, (rows, columns)), metal_void((rows, columns), spine, random)
    slices, is_ct = scanned_slices(volume, index, source, void, random)
    is_inside = volume.contains(np.stack([0 * source[0], *source], axis=-1))
    return Volume(slices * is_inside, np.array([SLICE_MM, PIXEL_MM, PIXEL_MM]), np.eye(3), np.zeros(3), is_ct), spine
