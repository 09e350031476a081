"""The principal components of an image's bands."""

import numpy as np

from mottle.compute.eigen import oriented
from mottle.compute.products import matmul


def principal_axes(points: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` axes (rows) of points (C, n), scaled so that the first takes a weighted mean."""
    centred = points - points.mean(axis=1, keepdims=True)
    if len(centred) > centred.shape[1]:
        axes = np.linalg.svd(np.pad(centred, ((0, 0), (0, most))), full_matrices=False)[0].T
    else:
        axes = np.linalg.eigh(matmul(centred, centred.T).astype(np.float64))[1].T[::-1]
    axes = axes[:most]
    axes = oriented(axes) / np.abs(axes[0]).sum()
    return np.ascontiguousarray(axes, np.float32)
