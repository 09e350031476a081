"""A metric for features in which the grain inside a texture is 1 in every direction."""

import numpy as np

from mottle.compute.eigen import leading_axes
from mottle.compute.products import matmul

AXES = 8
# Added to a covariance as a share of its mean variance: it keeps quiet directions from ruling.
_RIDGE = 0.02
# A pair that differs by this many times the median probably lies across a border.
_ACROSS = 1.3


def covariance(rows: np.ndarray, weights: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The weighted mean of `rowᵀ·row` with a ridge, and `floor` on its diagonal.

    `rows` (n, D') may have more columns than `floor` (D,) has values.
    """
    size = len(floor)
    spread = matmul(rows.T[:size] * weights, rows)[:, :size].astype(np.float64)
    spread /= max(float(weights.sum()), 1e-9)
    spread.flat[:: size + 1] += _RIDGE * spread.trace() / size + floor
    return spread


def whitener(spread: np.ndarray) -> np.ndarray:
    """The matrix under which the Mahalanobis distance of a covariance is Euclidean."""
    return np.linalg.inv(np.linalg.cholesky(spread))


def structured_axes(points: np.ndarray, steps: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The `AXES` directions (AXES, D) along which centred points vary most beside their steps.

    `steps` are differences between nearby points. Those that cross a border are left out on a
    second pass. The result is classical scaling under the Mahalanobis distance of the rest.
    """
    size = len(floor)
    total = matmul(points.T[:size], points)[:, :size].astype(np.float64) / len(points)

    def solve(kept: np.ndarray) -> np.ndarray:
        whiten = whitener(covariance(steps, kept, 2 * floor) / 2)
        ratios = whiten @ total @ whiten.T
        return leading_axes(ratios @ ratios, AXES, spare=16, rounds=4).T @ whiten

    axes = solve(np.ones(len(steps), np.float32))
    grain = np.square(steps[:, :size]).mean() / 2 if len(steps) else 0
    if grain > floor.mean():  # Otherwise the floor sets the metric, whatever is left out.
        lengths = np.square(matmul(axes, steps.T[:size])).sum(axis=0)
        axes = solve((lengths <= _ACROSS * np.sort(lengths)[len(steps) // 2]).astype(np.float32))
    return (axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)).astype(np.float32)
