"""Discs' heights and middles from the tissues that the network sees in one slice.

Its direct answers lean towards the usual disc, and its outlines follow a worn one better.
"""

import numpy as np
from scipy import ndimage
from scipy.special import softmax

from spine_label.default.poses import sagittal_frames
from spine_label.image.geometry import Array
from spine_label.network.outputs import DISC

# In radii: well beyond both of a disc's faces; its middle half; and well beyond its front and back.
_DOWN, _MIDDLE, _WHOLE = np.linspace(-0.65, 0.65, 33), np.linspace(-0.5, 0.5, 9), np.linspace(-1.5, 1.5, 25)


def disc_heights(tissues: Array, centers: Array, tilts: Array, radii: Array) -> Array:
    """The mean thickness about `centers` (n, 2) in a `Sight`'s `tissues`. `tilts` are forward, in radians."""
    shares = _shares(tissues, centers, tilts, radii, _MIDDLE)
    return shares.mean(axis=(1, 2)) * len(_DOWN) * (_DOWN[1] - _DOWN[0]) * radii


def to_centroids(tissues: Array, centers: Array, tilts: Array, radii: Array) -> Array:
    """How far down and back (n, 2), along its own axes, each disc's outline has its centroid; 0 if it has none."""
    shares = _shares(tissues, centers, tilts, radii, _WHOLE)
    moments = np.column_stack([shares.sum(axis=1) @ _DOWN, shares.sum(axis=2) @ _WHOLE])
    return moments * (radii / (shares.sum(axis=(1, 2)) + 1))[:, None]


def _shares(tissues: Array, centers: Array, tilts: Array, radii: Array, backward: Array) -> Array:
    """How much each point (n, backward, down) of a grid on each disc is disc."""
    grid = np.stack(np.meshgrid(_DOWN, backward), axis=-1)
    points = centers[:, None, None] + radii[:, None, None, None] * (grid @ sagittal_frames(tilts)[:, None])
    scores = [
        ndimage.map_coordinates(each, np.moveaxis(points, -1, 0), order=1, mode="nearest")
        for each in np.moveaxis(tissues, -1, 0)
    ]
    # Sharpened, so that mere doubt over a whole body adds nothing.
    return softmax(3 * np.array(scores), axis=0)[DISC]
