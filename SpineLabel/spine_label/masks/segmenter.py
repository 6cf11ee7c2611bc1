"""Outlining one scan, once or again and again as the user corrects its labeling."""

from itertools import product
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from spine_label.image.geometry import LPS_RAS, Array
from spine_label.image.volume import Volume
from spine_label.masks.instances import instances, largest_part
from spine_label.masks.scores import TissueScores
from spine_label.masks.spaces import spine_boxes
from spine_label.masks.values import CANAL, label_value
from spine_label.model import Model, load_model
from spine_label.reading.grid import Grid
from spine_label.reading.scan import Scan
from spine_label.reading.working_scan import WorkingScan
from spine_label.result import Labeling

# Bone begins at the first, and a voxel this much brighter or darker has its whole say, which is in log-odds.
_BONE_HU, _CLEAR_HU, _SAY_OF_A_VOXEL = np.float32(200), 150, 0.5


class Segmenter:
    """Keeps what the network has seen of a scan, so that masks for a corrected labeling come quickly."""

    def __init__(self, scan: Scan | WorkingScan, *, model: str | Path | Model | None = None) -> None:
        network = (model if isinstance(model, Model) else load_model(model)).network
        working = WorkingScan.of(scan)
        self._grid, self._volume = Grid.of(working.image), working.volume
        self._scores, self._image = TissueScores(network, self._volume), working.image

    def segment(self, result: Labeling) -> sitk.Image:
        """See `segment`."""
        image, labels = self._grid.blank_image(np.uint8)
        self._fill(labels, result)
        return image

    def labels(self, result: Labeling) -> Array:
        """The same as an array `[k, j, i]`. For a large scan that is much quicker to make than an image."""
        self._fill(labels := np.zeros(self._grid.size[::-1], np.uint8), result)
        return labels

    def _fill(self, labels: Array, result: Labeling) -> None:
        if result.discs and (margins := self._scores.margins(spine_boxes(result, self._volume))):
            units = sitk.GetArrayViewFromImage(self._image) if self._volume.is_ct else None
            for name, piece in instances(margins, result):
                _paint(labels, self._grid, name, piece, units if name in result.vertebrae else None)


def segment(scan: Scan, result: Labeling, *, model: str | Path | Model | None = None) -> sitk.Image:
    """The bodies, discs and canal of a labeled scan, as an 8-bit label image on the scan's own grid.

    For one series or frame of several, pass the image that `read_scan` gives for it.
    """
    return Segmenter(scan, model=model).segment(result)


def _paint(labels: Array, grid: Grid, name: str, piece: Volume, units: Array | None) -> None:
    """Interpolate a piece's margins at the scan's voxels around it, so that its border is as fine as the scan.

    The network sees thick slices. Where it is unsure of bone, the voxels' own Hounsfield `units` have a say.
    """
    corners = piece.to_ras((piece.extent + piece.spacing) * list(product((0, 1), repeat=3)) - piece.spacing / 2)
    indices = grid.to_indices(corners)
    low, high = (np.clip(np.ceil(end), 0, grid.size).astype(int) for end in (indices.min(axis=0), indices.max(axis=0)))
    if (low == high).any():
        return
    resampled = sitk.Resample(
        piece.to_image(),
        size=(high - low).tolist(),
        outputOrigin=(LPS_RAS * grid.to_ras(low)).tolist(),
        defaultPixelValue=-_SAY_OF_A_VOXEL,
        outputSpacing=grid.spacing.tolist(),
        outputDirection=(LPS_RAS[:, None] * grid.steps / grid.spacing).ravel().tolist(),
    )
    within = tuple(map(slice, low[::-1], high[::-1]))
    box, margins = labels[within], sitk.GetArrayViewFromImage(resampled)
    least = 0 if units is None else _SAY_OF_A_VOXEL * np.clip((_BONE_HU - units[within]) / _CLEAR_HU, -1, 1)
    inside = (margins > least) & (box == 0)
    box[inside if name == CANAL else largest_part(inside)] = label_value(name)
