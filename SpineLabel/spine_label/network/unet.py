"""A U-Net over a slice of 1 mm pixels and its neighbours. Maps are (rows, columns, channels), the finest at 2 mm."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from spine_label.image.geometry import Array
from spine_label.network.outputs import SHAPE, SHAPE_UNITS, TISSUES

INPUTS = 6
# The slices that a look takes in, counted from its own.
NEIGHBOURS = np.array([-1, 0, 1])
# The coarsest map's pixel size, of which a slice is padded to a multiple.
COARSEST = 32
_CONTRAST_WINDOW = 41
_PIXELS_AT_ONCE = 512
# 100 HU, in a working volume.
_FAINTEST_BONE = 0.35
_CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], np.float32)


@dataclass(frozen=True)
class Layer:
    """A convolution with `weights` (rows, columns, inputs, outputs), or a linear map with (inputs, outputs)."""

    weights: Array
    bias: Array

    def __call__(self, values: Array) -> Array:
        return values @ self.weights + self.bias

    def convolved(self, image: Array, stride: int = 1) -> Array:
        """Rectified, with one pixel of zeros around the image."""
        size, _, channels, outputs = self.weights.shape
        padded = np.zeros((image.shape[0] + 2, image.shape[1] + 2, channels), np.float32)
        padded[1:-1, 1:-1] = image
        runs = sliding_window_view(padded, (size, channels), axis=(1, 2))[:, ::stride, 0]
        result = np.empty(((len(padded) - size) // stride + 1, runs.shape[1], outputs), np.float32)
        # A few rows at a time stay in the processor's cache. Each run of pixels is copied once, for all kernel rows.
        count = min(max(_PIXELS_AT_ONCE // runs.shape[1], 1), len(result))
        # As whole blocks, which numpy runs through twice as fast as a few channels or one number.
        bias = np.tile(self.bias, (count, runs.shape[1], 1))
        zero = np.zeros_like(bias)
        for row in range(0, len(result), count):
            block = result[row : row + count]
            rows = runs[row * stride : (row + len(block) - 1) * stride + size]
            phases = [rows[phase::stride].copy() for phase in range(stride)]
            block[:] = bias[: len(block)]
            for at, weights in enumerate(self.weights.reshape(size, -1, outputs)):
                taps = phases[at % stride][at // stride :][: len(block)]
                block += (taps.reshape(-1, len(weights)) @ weights).reshape(block.shape)
            np.maximum(block, zero[: len(block)], out=block)
        return result


@dataclass(frozen=True)
class Network:
    """Each stage of `down` halves the slice with its first layer. Each of `up` narrows, doubles, adds and convolves.

    From the finest map, `centers` gives a disc's log-odds, and `outlining` and `tissues` the tissues' scores at 1 mm.
    `hidden` and `answer` read the maps out at a point. `seen` holds the fingerprints of the scans that it or its
    calibrator was fitted to. `look_weight` is how much the level that a disc looks like counts in a chain.
    """

    down: tuple[tuple[Layer, ...], ...]
    up: tuple[tuple[Layer, ...], ...]
    centers: Layer
    outlining: Layer
    tissues: Layer
    hidden: tuple[Layer, ...]
    answer: Layer
    seen: tuple[str, ...]
    look_weight: float

    def look(self, slices: Array, *, is_ct: bool) -> "Sight":
        """At the middle one of three `slices` of a working volume. Where a neighbour is missing, it stands in."""
        return self.look_at_input(network_input(slices, is_ct=is_ct))

    def look_at_input(self, values: Array) -> "Sight":
        shape = values.shape[:2]
        values = np.pad(values, (*((0, -size % COARSEST) for size in shape), (0, 0)))
        skips = []
        for stage in self.down:
            for index, layer in enumerate(stage):
                values = layer.convolved(values, 1 if index else 2)
            skips.append(values)
        maps = []
        for (narrowing, layer), skip in zip(self.up, skips[-2::-1], strict=True):
            rows, columns, _ = values.shape
            joined = skip.reshape(rows, 2, columns, 2, -1) + narrowing(values)[:, None, :, None]
            maps.append(values := layer.convolved(joined.reshape(skip.shape)))
        return Sight(self, maps[::-1], shape)


@dataclass(frozen=True)
class Sight:
    """What the network saw in an image of some `shape`. Points are (down, back) millimetres from its first pixel."""

    network: Network
    maps: list[Array]
    shape: tuple[int, ...]

    def peaks(self, least_odds: float, most: int) -> Array:
        """The points (n, 2) that look more like a disc's centre than all around them, the likeliest first."""
        rows, columns = (size // 2 for size in self.shape)
        odds = self.network.centers(self.maps[0])[:rows, :columns, 0]
        is_peak = (odds > least_odds) & (odds == ndimage.maximum_filter(odds, 5))
        return 2 * np.argwhere(is_peak)[np.argsort(-odds[is_peak])[:most]] + 0.5

    def outlines(self) -> Array:
        """What the tissues' layer reads at each pixel of the finest map."""
        return self.network.outlining.convolved(self.maps[0])

    def tissues(self) -> Array:
        """Scores (rows, columns, TISSUES), whose softmax is each tissue's probability."""
        rows, columns, _ = self.maps[0].shape
        scores = self.network.tissues(self.outlines()).reshape(rows, columns, TISSUES, 2, 2)
        return scores.transpose(0, 3, 1, 4, 2).reshape(2 * rows, 2 * columns, -1)[: self.shape[0], : self.shape[1]]

    def features(self, points: Array) -> Array:
        """What the last layer reads at each point."""
        values = _sampled(self.maps, points.astype(np.float32))
        for layer in self.network.hidden:
            values = np.maximum(layer(values), 0)
        return values

    def answers(self, points: Array) -> Array:
        """(n, ANSWERS), in millimetres and radians; see `outputs`."""
        answers = self.network.answer(self.features(points))
        answers[:, SHAPE] *= SHAPE_UNITS
        return answers


def network_input(slices: Array, *, is_ct: bool) -> Array:
    """The intensity; the same against its surroundings; a constant that shows where the image ends; how the darker and
    the brighter neighbour differ, which is the same from the left and from the right; and a CT's bone."""
    left, root, right = np.sqrt(np.maximum(slices, 0), dtype=np.float32)
    deviation = root - ndimage.uniform_filter(root, _CONTRAST_WINDOW)
    spread = ndimage.uniform_filter(np.abs(deviation), _CONTRAST_WINDOW) + np.float32(0.01)
    changes = np.stack([deviation, np.minimum(left, right) - root, np.maximum(left, right) - root])
    contrast, darker, brighter = np.clip(changes / spread, -4, 4) * np.float32(0.7)
    bone = np.clip((slices[1] - _FAINTEST_BONE) * 8, -2, 2) if is_ct else np.zeros_like(root)
    return np.stack([2 * root - 1, contrast, np.ones_like(root), darker, brighter, bone], axis=-1, dtype=np.float32)


def _sampled(maps: list[Array], points: Array) -> Array:
    """All maps' channels side by side, each interpolated bilinearly."""
    last = np.array([each.shape[:2] for each in maps], np.float32)[:, None, None] - 1
    pixels = 2 ** np.arange(1, len(maps) + 1, dtype=np.float32)[:, None, None, None]
    points = np.minimum(np.maximum((points[:, None] + 0.5) / pixels - 0.5, 0), last)
    corners = np.minimum(np.floor(points) + _CORNERS, last).astype(int)
    shares = np.abs(1 - _CORNERS - points % 1)
    weights = (shares[..., 0] * shares[..., 1])[:, :, None]
    samples = [w @ each[at[..., 0], at[..., 1]] for each, at, w in zip(maps, corners, weights, strict=True)]
    return np.concatenate(samples, axis=2)[:, 0]
