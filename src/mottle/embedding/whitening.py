"""Whitening: a metric in which the noise within one texture is 1 in every direction."""

import numpy as np

from mottle.compute.eigen import leading_axes, oriented
from mottle.compute.products import BLOCK, matmul

AXES = 8
# Regularises a covariance, as a fraction of its mean variance, so that axes with almost no variance
# do not dominate.
_RIDGE = 0.02
# A pair that differs by this many times the median probably lies across a border.
_ACROSS = 1.3


class Moments:
    """Points (D, n), laid out so that their weighted second moments are quick to take."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        self._rows = np.zeros((points.shape[1], max(len(points), BLOCK)), np.float32)
        self._rows[:, : len(points)] = points.T

    def mean(self, kept: np.ndarray | None = None) -> np.ndarray:
        """The mean of `x·xᵀ` over the points, or over those that are `kept`."""
        points = self.points if kept is None else self.points * kept
        count = len(self._rows) if kept is None else np.count_nonzero(kept)
        return matmul(points, self._rows)[:, : len(points)].astype(np.float64) / count


def whitener(spread: np.ndarray, floor: float) -> np.ndarray:
    """The matrix under which the Mahalanobis distance of a covariance is Euclidean.

    No direction is taken to have a standard deviation under `floor`.
    """
    ridge = _RIDGE * spread.trace() / len(spread) + floor**2
    return np.linalg.inv(np.linalg.cholesky(spread + ridge * np.eye(len(spread))))


def structured_axes(points: np.ndarray, steps: np.ndarray, floor: float) -> np.ndarray:
    """The `AXES` directions (AXES, D) of greatest signal-to-noise ratio in centred points (D, n).

    The noise is estimated from `steps`, the differences between nearby points. A second pass leaves
    out those that cross a border. The result is classical scaling under the Mahalanobis distance of
    the rest.
    """
    total, noise = Moments(points).mean(), Moments(steps)

    def solve(kept: np.ndarray | None, rounds: int) -> np.ndarray:
        whiten = whitener(noise.mean(kept) / 2, floor)
        ratios = whiten @ total @ whiten.T
        return leading_axes(ratios @ ratios, AXES, spare=8, rounds=rounds).T @ whiten

    lengths = np.square(matmul(solve(None, 1), steps)).sum(axis=0)
    axes = solve(lengths <= _ACROSS * np.median(lengths), 3)
    return oriented(axes).astype(np.float32)
