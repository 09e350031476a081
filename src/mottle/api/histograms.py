"""Step 1 of the published method, on its own."""

from typing import Any

import numpy as np

from mottle.compute.points import as_points
from mottle.core.errors import MottleError
from mottle.features.color import fit_color_scale
from mottle.io.inputs import as_image
from mottle.methods.paper.method import Paper


def window_histograms(
    image: Any, method: Paper | None = None, *, at: Any = None, **options: Any
) -> np.ndarray:
    """Compute the published method's features: local histograms of colour and gradients.

    Parameters
    ----------
    image : (H, W[, C]) array, path or Image
        Of any real dtype.
    method : Paper, optional
        The settings of the window and the bins.
    at : (n, 2) int array, optional
        The rows and columns of the pixels to describe. By default, every pixel in raster order,
        which takes 4·D bytes for each.
    **options
        `mask`, `channel_axis` and `color`, as in `segment`.

    Returns
    -------
    (n, D) float32 array
        The colour histogram, then the four gradient histograms.

    Examples
    --------
    >>> window_histograms(np.zeros((20, 30, 3), np.uint8), at=[(0, 0), (19, 29)]).shape
    (2, 140)
    """
    image = as_image(image, **options)
    places = np.indices(image.shape).reshape(2, -1).T if at is None else as_points(at, "at", 2)
    if places.dtype.kind not in "iu" or places.min() < 0 or (places >= image.shape).any():
        raise MottleError(f"at must hold rows and columns within the image's shape {image.shape}")
    planes = fit_color_scale([image]).planes(image)
    bins = (method or Paper()).bins(planes)
    return bins.histograms(bins.encode(planes), *places.T)
