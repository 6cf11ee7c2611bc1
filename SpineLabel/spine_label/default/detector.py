"""Proposing disc centres with a two-resolution probabilistic boosting tree (thesis 4.2.4)."""

from dataclasses import dataclass, replace

import numpy as np

from spine_label.image.geometry import Array
from spine_label.image.volume import Volume
from spine_label.pbt.boosting_tree import Boosted, BoostingTree
from spine_label.pbt.haar_features import FeatureMaps, contrast_channels, halved

DETECTOR_PIXEL_MM = 2.0
# How far features reach, in pixels of each resolution.
COARSE_REACH, FINE_REACH = 10, 16

_SURVIVING_SHARE = 0.012
_FEWEST_SURVIVORS, _MOST_SURVIVORS_A_ROW = 250, 22
# Two of the four fine pixels under a coarse one place a cloud as well as all do.
_DIAGONAL = np.array([[0, 0, 0], [0, 1, 1]])
# Half the size of one disc's cloud of detections: left, down and back.
_CLOUD_MM = np.array([30.0, 7.0, 11.0])
_FAINTEST_PEAK, _ROWS_PER_PROPOSAL = 0.02, 16
_SLICES_APART_MM, _SLICES_AT_ONCE = 13.5, 12


@dataclass(frozen=True)
class Pyramid:
    coarse: FeatureMaps
    fine: FeatureMaps

    @staticmethod
    def of(slices: Array) -> "Pyramid":
        """From slices (s, h, w) with pixels of `DETECTOR_PIXEL_MM`."""
        channels = contrast_channels(slices)
        return Pyramid(FeatureMaps.of(halved(channels), COARSE_REACH), FeatureMaps.of(channels, FINE_REACH))


@dataclass(frozen=True)
class Detector:
    """The cheap cascade root sees every coarse pixel; the tree sees the few fine pixels that it lets through."""

    root: Boosted
    tree: BoostingTree

    def proposals(self, volume: Volume) -> tuple[Array, Array]:
        """Likely disc centres (n, 3) of a working volume, and their probabilities."""
        # A disc is wide enough to show in slices this far apart.
        stride = max(int(_SLICES_APART_MM / volume.spacing[0]), 1)
        slices, found = np.arange((len(volume.voxels) - 1) % stride // 2, len(volume.voxels), stride), []
        # A few slices at a time, so that the features of a wide scan need little memory.
        for chunk in np.array_split(slices, -(-len(slices) // _SLICES_AT_ONCE)):
            pyramid = Pyramid.of(reduced(volume.with_voxels(volume.voxels[chunk])).voxels)
            pixels = survivors(self.root, pyramid.coarse)
            probability = self.tree.probability(pyramid.fine.values, pyramid.fine.places(pixels))
            pixels[:, 0] = chunk[pixels[:, 0]]
            found.append(np.column_stack([pixels * volume.spacing * (1, 2, 2), probability]))
        return _clouds(np.vstack(found), volume.voxels.shape[1] // _ROWS_PER_PROPOSAL + 4)


def _clouds(detections: Array, most: int) -> tuple[Array, Array]:
    """The centres and peaks of the likeliest clouds of detections (n, 4), each a point and its probability."""
    detections = detections[detections[:, 3] > _FAINTEST_PEAK]
    ranked = np.ascontiguousarray(detections[np.argsort(-detections[:, 3], kind="stable")].T)
    points, probability, is_free = ranked[:3], ranked[3], np.ones(len(detections), bool)
    centers: list[Array] = []
    peaks = []
    while is_free.any() and len(centers) < most:
        cloud = is_free & (np.abs(points - points[:, is_free.argmax(), None]) <= _CLOUD_MM[:, None]).all(axis=0)
        centers.append(np.average(points[:, cloud], axis=1, weights=probability[cloud] ** 2))
        peaks.append(probability[cloud][0])
        is_free &= ~cloud
    return np.reshape(centers, (-1, 3)), np.array(peaks)


def reduced(volume: Volume) -> Volume:
    """A working volume at the detector's pixel size, with the same grid millimetres."""
    voxels = volume.voxels
    for _ in range(2):
        edged = np.pad(voxels, ((0, 0), (1, 1), (0, 0)), "edge")
        voxels = (edged[:, :-2:2] + edged[:, 2::2] + 2 * edged[:, 1:-1:2]).swapaxes(1, 2)
    return replace(volume, voxels=np.ascontiguousarray(voxels) / np.float32(16), spacing=volume.spacing * (1, 2, 2))


def survivors(root: Boosted, coarse: FeatureMaps) -> Array:
    """Fine pixels (n, 3) under the coarse pixels that the root scores highest."""
    scores = np.concatenate([root(coarse.slice_values(root.features, index)) for index in range(coarse.shape[0])])
    # A wider scan holds no more discs; a longer one does.
    count = min(int(_SURVIVING_SHARE * len(scores)), _MOST_SURVIVORS_A_ROW * coarse.shape[1])
    count = min(max(count, _FEWEST_SURVIVORS), len(scores))
    best = np.sort(np.argpartition(scores, -count)[-count:])
    pixels = np.column_stack(np.unravel_index(best, coarse.shape)) * (1, 2, 2)
    return (pixels[:, None] + _DIAGONAL).reshape(-1, 3)
