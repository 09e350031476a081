"""Fill an image-sized array from maps that are computed a few rows at a time."""

from collections.abc import Callable

import numpy as np

from mottle.compute.threads import run_bands
from mottle.core.image import Planes

# Values that one thread holds at a time, which stay in its cache.
_PIECE = 150_000


def paint(
    compute: Callable[[int, int], np.ndarray],
    planes: Planes,
    depth: int,
    dtype: type,
    *,
    held: int,
    workers: int,
) -> np.ndarray:
    """(H, W, depth), and 0 under the mask, from the flat maps (≤depth, n) of some rows at a time.

    `compute(start, stop)` gives those, and holds about `held` values for each pixel.
    """
    height, width = planes.shape
    step = max(4, _PIECE // (width * held))
    out: np.ndarray = np.zeros((height, width, depth), dtype)

    def run(first: int, last: int) -> None:
        for start in range(first, last, step):
            stop = min(start + step, last)
            maps = compute(start, stop)[:, : (stop - start) * width]
            if planes.mask is not None:
                maps *= planes.mask[start:stop].reshape(-1)
            out[start:stop].reshape(-1, depth)[:, : len(maps)] = maps.T

    run_bands(run, rows=height, row_cost=width // 2, workers=workers)
    return out
