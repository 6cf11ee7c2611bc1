"""Resampling voxels along their own axes, plane by plane, so that a large scan is never held as floats."""

from functools import lru_cache, reduce
from operator import iadd

import numpy as np

from spine_label.image.geometry import Array

# Nearly all weights are zero. Small dense blocks skip those, and unlike a sparse matrix need no plane transposed.
_BLOCK = 16

Blocks = list[tuple[slice, slice, Array]]


def resampled(voxels: Array, steps: Array) -> Array:
    """As float32 about the same middle, with `steps` old voxels to a new one along each axis."""
    weights = [_tents(count, step) for count, step in zip(voxels.shape, steps, strict=True)]
    result = np.empty([len(each) for each in weights], np.float32)
    # Both as the voxels lie in memory. The weights are the same from either end.
    strides = np.where(np.greater(voxels.shape, 1), voxels.strides, voxels.nbytes)
    order, backwards = np.argsort(-np.abs(strides), kind="stable"), tuple(np.flatnonzero(strides < 0).tolist())
    planes, targets = (np.flip(each, backwards).transpose(order) for each in (voxels, result))
    across, rows, columns = weights[order[0]], _blocks(weights[order[1]]), _blocks(weights[order[2]])

    def in_plane(plane: Array) -> Array:
        return _applied(columns, _applied(rows, plane.astype(np.float32, copy=False)).T).T

    # Thin slices are merged first, which leaves fewer to resample; others are resampled first, and each only once.
    merges = steps[order[0]] > 2
    source = planes.__getitem__ if merges else lru_cache(4)(lambda index: in_plane(planes[index]))
    for target, taps in zip(targets, across, strict=True):
        mixed = reduce(iadd, (np.multiply(source(at), taps[at], dtype=np.float32) for at in np.flatnonzero(taps)))
        target[:] = in_plane(mixed) if merges else mixed
    return result


def _tents(count: int, step: float) -> Array:
    """The matrix (new, old) for one axis: each new voxel is a tent as wide as the coarser spacing."""
    new_count = max(int(count / step + 0.501), 1)
    centers = (np.arange(new_count) - (new_count - 1) / 2) * step + (count - 1) / 2
    weights = np.maximum(1 - np.abs(np.arange(count) - centers[:, None]) / max(step, 1), 0).astype(np.float32)
    weights[weights < 1e-4] = 0
    return weights / weights.sum(axis=1, keepdims=True)


def _blocks(weights: Array) -> Blocks:
    blocks = []
    for start in range(0, len(weights), _BLOCK):
        new = slice(start, min(start + _BLOCK, len(weights)))
        used = np.flatnonzero(weights[new].any(axis=0))
        old = slice(used[0], used[-1] + 1)
        blocks.append((new, old, weights[new, old].copy()))
    return blocks


def _applied(blocks: Blocks, plane: Array) -> Array:
    """Along the plane's first axis."""
    result = np.empty((blocks[-1][0].stop, plane.shape[1]), np.float32)
    for new, old, weights in blocks:
        np.matmul(weights, plane[old], out=result[new])
    return result
