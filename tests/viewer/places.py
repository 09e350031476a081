"""Where to click."""

import numpy as np
from scipy.ndimage import distance_transform_edt


def inner_pixel(where):
    """The pixel that is farthest inside an area."""
    depth = distance_transform_edt(np.pad(where, 1))[1:-1, 1:-1]
    return np.unravel_index(depth.argmax(), depth.shape)


def largest(regions, rank=0):
    """The region with the most pixels, or one further down the list."""
    return regions == 1 + np.argsort(-np.bincount(regions.ravel())[1:])[rank]
