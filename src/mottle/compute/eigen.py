"""The leading eigenvectors of a small symmetric matrix, on the calling thread."""

import numpy as np


def leading_axes(spread: np.ndarray, count: int, *, spare: int, rounds: int) -> np.ndarray:
    """Those (D, ≤count) of a positive semi-definite matrix, by iterating a subspace with spares."""
    axes = np.random.default_rng(0).standard_normal((len(spread), count + spare))
    for _ in range(rounds):
        axes = np.linalg.qr(spread @ axes)[0]
    return (axes @ np.linalg.eigh(axes.T @ spread @ axes)[1])[:, ::-1][:, :count]


def oriented(axes: np.ndarray) -> np.ndarray:
    """Axes (rows), each with the sign that makes its sum positive: a solver's sign is arbitrary."""
    return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
