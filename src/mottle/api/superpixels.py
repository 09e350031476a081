"""Superpixels on their own, with no classes and no hierarchy."""

from typing import Any, Literal

import numpy as np

from mottle.compute.threads import count_workers
from mottle.core.errors import check_whole
from mottle.features.color import fit_color_scale
from mottle.io.inputs import as_image
from mottle.regions.detail import check_merge
from mottle.regions.even import find_even_superpixels


def superpixels(
    image: Any,
    n_segments: int = 100,
    *,
    mask: Any = None,
    channel_axis: int | str | None = "auto",
    color: str = "auto",
    merge: Literal["learned", "formula"] = "learned",
    workers: int | None = None,
) -> np.ndarray:
    """Cut an image into superpixels of like size, in place of `skimage.segmentation.slic`.

    Parameters
    ----------
    image : (H, W[, C]) array, path or Image
        Of any real dtype. It is held in memory.
    n_segments : int
        The number of superpixels. There are fewer only if there are fewer pixels, and more only
        if the mask leaves many separate pieces.
    merge : {"learned", "formula"}
        Whether edges are found by a small trained network, or by the gradient alone.
    mask, channel_axis, color, workers
        As in `segment`.

    Returns
    -------
    (H, W) int32
        Labels from 1 with no gap, each 4-connected, and 0 where masked.

    Examples
    --------
    >>> int(superpixels(np.zeros((60, 80, 3), np.uint8), 12).max())
    12
    """
    check_whole("n_segments", n_segments)
    check_merge(merge, ("learned", "formula"))
    workers = count_workers(workers)
    image = as_image(image, mask=mask, channel_axis=channel_axis, color=color)
    planes = fit_color_scale([image]).planes(image, workers)
    return find_even_superpixels(planes, int(n_segments), merge, workers)
