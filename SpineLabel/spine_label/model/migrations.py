"""Bringing a stored model to today's format as it is opened. The files stay as they are."""

from typing import Any

import numpy as np

from spine_label.image.geometry import Array
from spine_label.published.migration import to_sections

# The tree of a `model.json`, and the arrays that it names. Each migration changes both in place.
Tree = dict[str, Any]
Arrays = dict[str, Array]


def from_format_1_or_2(tree: Tree, arrays: Arrays, shipped: Tree, shipped_arrays: Arrays) -> None:
    """The shipped network, with its midline and calibrator, takes the place of the stages that are gone."""
    to_sections(tree)
    tree["detector"] = tree["finder"]["detector"]
    _take(("network", "midline", "calibrator", "published_calibrators"), tree, arrays, shipped, shipped_arrays)


def from_format_3(tree: Tree, arrays: Arrays, shipped: Tree, shipped_arrays: Arrays) -> None:
    """The network gives the answers that it gave: it ignores its three new inputs, and its new layer passes all on."""
    _take(("published_calibrators",), tree, arrays, shipped, shipped_arrays)
    network = tree["network"]
    network["look_weight"] = 0.6
    first = network["down"][0][0]["weights"]
    arrays[first] = np.pad(arrays[first], ((0, 0), (0, 0), (0, 3), (0, 0)))
    weights, bias = (arrays[network["pixels"][part]] for part in ("weights", "bias"))
    identity = np.pad(np.eye(len(weights), dtype=np.float32)[None, None], ((1, 1), (1, 1), (0, 0), (0, 0)))
    layers = {
        "centers": (weights[:, :1], bias[:1]),
        "outlining": (identity, np.zeros(len(weights), np.float32)),
        "tissues": (weights[:, 1:], bias[1:]),
    }
    for name, values in layers.items():
        network[name] = {part: f"model.network.{name}.{part}" for part in ("weights", "bias")}
        arrays.update(zip(network[name].values(), values, strict=True))


def _take(parts: tuple[str, ...], tree: Tree, arrays: Arrays, shipped: Tree, shipped_arrays: Arrays) -> None:
    for part in parts:
        tree[part] = shipped[part]
        arrays.update({name: array for name, array in shipped_arrays.items() if name.startswith(f"model.{part}")})
