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
    """The paper's feature vectors (n, D) float32: colour counts, then four of gradients.

    `at` (n, 2) gives pixels by row and column. By default they are all taken, in raster order,
    which needs 4·D bytes for each: `segment` never does that. `method` holds the window and the
    bins, and `options` are `segment`'s `mask`, `channel_axis` and `color`.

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
