"""Fitting a linear layer that starts from known weights, and stays near them where the data say little."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, minimize
from scipy.special import softmax

from spine_label.image.geometry import Array


def nudged_softmax(start: Array, features: Array, allowed: Array, stiffness: float, signs: ArrayLike = 0) -> Array:
    """Weights (features, classes) under which each sample is likely to be one of its `allowed` classes.

    A weight keeps to its entry of `signs`, unless that is 0.
    """
    features = features.astype(np.float32)

    def cost(flat: Array) -> tuple[float, Array]:
        change = flat.reshape(start.shape)
        chances = softmax(features @ (start + change).astype(np.float32), axis=1) + 1e-12
        right = (chances * allowed).sum(axis=1, keepdims=True, dtype=float)
        slope = features.T @ (chances - chances * allowed / right).astype(np.float32) + stiffness * change
        return -np.log(right).sum() + stiffness / 2 * (flat @ flat), slope.ravel()

    lowest, highest = (np.where(np.multiply(signs, way) > 0, -start, -way * np.inf).ravel() for way in (1, -1))
    found = minimize(
        cost, np.zeros(start.size), bounds=Bounds(lowest, highest), jac=True, method="L-BFGS-B", options={"maxiter": 40}
    )
    return (start + found.x.reshape(start.shape)).astype(start.dtype)


def nudged_logistic(start: Array, signs: Array, is_right: Array, stiffness: float) -> Array:
    """Weights (signs,) of a logistic regression. The first sign is constant, and more of any other is better.

    Left free, alike signs would cancel each other and fail on other scans.
    """
    ways, classes = np.outer(np.arange(len(start)) > 0, (-1, 1)), np.column_stack([~is_right, is_right])
    return nudged_softmax(np.outer(start, (-0.5, 0.5)), signs, classes, stiffness, ways) @ (-1, 1)


def nudged_regression(start: Array, features: Array, targets: Array, weights: Array, stiffness: float) -> Array:
    """Weights (features,) by ridge regression. Far misses count less, as in the network's own training."""
    misses = targets - features @ start
    weighted = features.T * (weights / np.maximum(np.abs(misses), 0.3))
    return start + np.linalg.solve(weighted @ features + stiffness * np.eye(len(start)), weighted @ misses)
