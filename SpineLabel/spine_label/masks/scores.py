"""Showing the network as little of a scan as holds the labeled spine, and keeping what it saw."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spine_label.image.boxes import cropped
from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.network import outputs
from spine_label.network.unet import COARSEST, NEIGHBOURS, Network

_TISSUES = (outputs.BODY, outputs.DISC, outputs.CANAL)
# Beyond this margin a voxel is simply sure, and must not outvote its neighbours.
_SURE = 4.0
# A little of its neighbours keeps a slice's outline in step with theirs; more would round off the sides.
_ACROSS_SLICES = (0.07, 0.86, 0.07)
# Windows start at multiples of this, so that a small correction keeps them.
_ROUNDED = 4
# How many pixels of the boxes' generous rims a window may lose rather than grow by `COARSEST`.
_SPARE = 6

Window = tuple[int, int, int, int]


@dataclass(frozen=True)
class Margins:
    """By how much each tissue outscores the best of the others, on one grid. It is positive where the tissue is."""

    body: Volume
    disc: Volume
    canal: Volume


class TissueScores:
    """Of one working volume. Only the latest window of each slice is kept."""

    def __init__(self, network: Network, volume: Volume) -> None:
        self._network, self._volume = network, volume
        self._seen: dict[int, tuple[Window, Array]] = {}

    def margins(self, boxes: Array) -> Margins | None:
        """Within boxes (n, 2, 3) of grid millimetres, or None if all are beside the scan."""
        windows = self._windows(boxes / self._volume.spacing)
        if not windows:
            return None
        (top, front, _, _), (_, _, bottom, back) = np.min([*windows.values()], 0), np.max([*windows.values()], 0)
        first = max(min(windows) - 1, 0)
        box = cropped(self._volume, (first, top, front), (max(windows) + 2, bottom, back))
        margins = np.full((len(_TISSUES), *box.voxels.shape), -_SURE, np.float32)
        for index, window in windows.items():
            rows, columns = slice(window[0] - top, window[2] - top), slice(window[1] - front, window[3] - front)
            margins[:, index - first, rows, columns] = self._look(index, window)
        blend = ndimage.convolve1d(np.eye(len(box.voxels), dtype=np.float32), _ACROSS_SLICES, axis=0, mode="nearest")
        return Margins(*(box.with_voxels(np.tensordot(blend, margin, 1)) for margin in margins))

    def _windows(self, boxes: Array) -> dict[int, Window]:
        """For each slice, the top, front, bottom and back of the boxes in it. Other sizes the network would pad."""
        count, *shape = self._volume.voxels.shape
        windows = {}
        for index in range(count):
            within = boxes[(boxes[:, 0, 0] <= index) & (index <= boxes[:, 1, 0]), :, 1:].clip(0, shape)
            if len(within) and (extent := np.ptp(within, axis=(0, 1))).all():
                size = np.maximum(np.ceil((extent - _SPARE) / COARSEST), 1) * COARSEST
                start = np.rint((within.min(axis=(0, 1)) - (size - extent) / 2) / _ROUNDED) * _ROUNDED
                start = np.maximum(np.minimum(start, shape - size), 0)
                top, front, bottom, back = np.append(start, np.minimum(start + size, shape)).astype(int).tolist()
                windows[index] = top, front, bottom, back
        return windows

    def _look(self, index: int, window: Window) -> Array:
        if index not in self._seen or self._seen[index][0] != window:
            top, front, bottom, back = window
            slices = self._volume.voxels[:, top:bottom, front:back]
            sight = self._network.look(slices[(index + NEIGHBOURS).clip(0, len(slices) - 1)], is_ct=self._volume.is_ct)
            scores = np.moveaxis(sight.tissues(), -1, 0).copy()
            margins = [scores[tissue] - np.delete(scores, tissue, axis=0).max(axis=0) for tissue in _TISSUES]
            self._seen[index] = window, np.clip(margins, -_SURE, _SURE)
        return self._seen[index][1]
