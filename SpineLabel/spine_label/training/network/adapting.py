"""Adapting a network's last layers to a site's own scans, in seconds and without torch."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spine_label.image.geometry import Array
from spine_label.network.outputs import LEVEL, SHAPE, TISSUES
from spine_label.network.unet import Layer, Network
from spine_label.training.network.crops import random_crop
from spine_label.training.network.lessons import Lesson
from spine_label.training.nudging import nudged_regression, nudged_softmax

_SHAPE, _PIXELS_OF_A_CROP = (224, 128), 150
_CROPS_OF_A_SCAN, _MOST_CROPS = 12, 1500
# How many samples' worth of evidence it takes to move each layer.
_LEVEL_STIFFNESS, _SHAPE_STIFFNESS, _TISSUE_STIFFNESS = 600.0, 10000.0, 300.0


def adapted(network: Network, lessons: Sequence[Lesson], random: np.random.Generator) -> Network:
    asked, painted = [], []
    for index in range(min(_CROPS_OF_A_SCAN * len(lessons), max(_MOST_CROPS, len(lessons)))):
        crop = random_crop(lessons[index % len(lessons)], _SHAPE, random)
        sight = network.look_at_input(crop.inputs)
        asked.append((sight.features(crop.points), crop.levels, crop.answers, crop.weights))
        # Each pixel of the finest map speaks for four of the crop.
        tissues = crop.tissues.reshape(_SHAPE[0] // 2, 2, -1, 2).swapaxes(1, 2).reshape(-1, 4)
        chosen = random.choice(len(tissues), _PIXELS_OF_A_CROP, replace=False)
        painted.append((sight.outlines().reshape(len(tissues), -1)[chosen], tissues[chosen]))

    features, levels, answers, weights = (np.concatenate(each) for each in zip(*asked, strict=True))
    features, answer, is_named = _with_constant(features), _joined(network.answer), ~levels.all(axis=1)
    answer[:, LEVEL] = nudged_softmax(answer[:, LEVEL], features[is_named], levels[is_named], _LEVEL_STIFFNESS)
    for column in range(SHAPE.start, SHAPE.stop):
        answer[:, column] = nudged_regression(
            answer[:, column], features, answers[:, column], weights[:, column], _SHAPE_STIFFNESS
        )

    features, tissues = (np.concatenate(each) for each in zip(*painted, strict=True))
    features, pixels = _with_constant(features), _joined(network.tissues)
    for quarter in range(4):
        allowed = (tissues[:, [quarter]] >> np.arange(TISSUES)) & 1 > 0
        pixels[:, quarter::4] = nudged_softmax(pixels[:, quarter::4], features, allowed, _TISSUE_STIFFNESS)
    return replace(network, answer=Layer(answer[:-1], answer[-1]), tissues=Layer(pixels[:-1], pixels[-1]))


def _joined(layer: Layer) -> Array:
    return np.vstack([layer.weights, layer.bias])


def _with_constant(features: Array) -> Array:
    return np.pad(features, ((0, 0), (0, 1)), constant_values=1)
