"""Read a window of a TIFF's picture, decoding only the tiles or strips under it.

tifffile's Zarr store does the same, but takes three times as long over narrow strips.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from operator import mul
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import MOST_PIXELS
from mottle.core.windows import WHOLE, Window
from mottle.io.tiff_planes import Plane


def window_reader(plane: Plane) -> Callable[[Window], np.ndarray]:
    """A function from a window to its (H, W, S) samples. It outlives the open file."""
    return partial(series_reader(plane.series), plane)


def series_reader(series: Any) -> Callable[[Plane, Window], np.ndarray]:
    """`window_reader` for any plane of a series."""
    if series.dataoffset is not None:
        return _read_mapped
    first = series.keyframe
    if math.prod(first.chunks) > MOST_PIXELS * first.samplesperpixel:
        raise MottleError("it cannot be read in pieces: save it as a tiled TIFF")
    n_page_axes = [1, *accumulate(series.shape, mul)].index(len(series))
    pages = np.array([_Page(page) for page in series]).reshape(series.shape[:n_page_axes])
    return partial(_read_pages, pages)


def _read_mapped(plane: Plane, window: Window) -> np.ndarray:
    series, file = plane.series, plane.series.parent
    # Map the file afresh for each read, so that read pages do not stay resident.
    dtype = file.byteorder + series.dtype.char
    samples = np.memmap(file.filehandle.path, dtype, "r", series.dataoffset, series.shape)
    return np.array(plane.channels_last(samples[plane.index_of(window)]))


def _read_pages(pages: np.ndarray, plane: Plane, window: Window) -> np.ndarray:
    series, index = plane.series, plane.index_of(window)
    chosen = pages[*index[: pages.ndim], ...]
    axes, shape = series.axes[pages.ndim :], series.shape[pages.ndim :]
    if "Y" in axes and series.keyframe.shaped[2:4] == plane.shape[:2]:
        sides = {axis: part.stop - part.start for axis, part in zip("YX", window, strict=True)}
        index, shape = plane.index, tuple(map(sides.get, axes, shape))
    else:  # A cube may be stored with a page for each row.
        window = WHOLE
    block = np.reshape([page.read(window) for page in chosen.flat], chosen.shape + shape)
    return plane.channels_last(block[..., *index[pages.ndim :]])


class _Page:
    """Where a page's segments lie, which are its tiles or strips, and how to decode them."""

    def __init__(self, page: Any) -> None:
        self._path, self._first = Path(page.parent.filehandle.path), page.keyframe
        self._offsets, self._sizes = page.dataoffsets, page.databytecounts
        tables = {"jpegtables": page.jpegtables, "jpegheader": page.keyframe.jpegheader}
        self._decode = partial(page.keyframe.decode, **tables)

    def read(self, window: Window) -> np.ndarray:
        """As (planes, depth, H, W, samples), the order in which the page holds them."""
        first = self._first
        n_planes, depth, height, width, n_samples = first.shaped
        top, bottom, _ = window[0].indices(height)
        left, right, _ = window[1].indices(width)
        tile = first.tilelength, first.tilewidth
        high, wide = tile if first.is_tiled else (first.rowsperstrip, width)
        grid = np.arange(len(self._offsets)).reshape(-1, -(-height // high), -(-width // wide))
        under = grid[:, top // high : -(-bottom // high), left // wide : -(-right // wide)]
        shape = n_planes, depth, bottom - top, right - left, n_samples
        out = np.full(shape, first.nodata, first.dtype)
        with self._path.open("rb") as file:
            for number in under.ravel().tolist():
                if not (self._offsets[number] and self._sizes[number]):
                    continue  # A sparse file leaves out what is blank.
                file.seek(self._offsets[number])
                data = file.read(self._sizes[number])
                segment, (plane, z, y, x, _), _ = self._decode(data, number)
                inside = segment[: depth - z, : bottom - y, : right - x]
                part = inside[:, max(top - y, 0) :, max(left - x, 0) :]
                corner = out[plane, z:, max(y - top, 0) :, max(x - left, 0) :]
                corner[tuple(map(slice, part.shape))] = part
        return out
