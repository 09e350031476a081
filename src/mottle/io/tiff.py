"""Read a TIFF's pages and overviews, whole or by window."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import tifffile

from mottle.core.errors import MottleError, import_extra
from mottle.core.image import MOST_PIXELS
from mottle.core.windows import WHOLE, Window
from mottle.io.encoding import Encoding
from mottle.io.source import Header, Page, Source, choose_page, rescale_metadata
from mottle.io.tiff_planes import Plane, check_complete, find_planes

# A smaller tile or strip decodes in less time than it takes to hand to a thread.
_LEAST_THREADED_VALUES = 2**16


def read_header(path: Path) -> Header:
    """What the first page's tags say."""
    with tifffile.TiffFile(path) as file:
        first = file.pages.first
        return Header(first.imagelength * first.imagewidth, first.software)


def open_file(path: Path, page: Page) -> Source:
    """One page of a file, or all of them as bands, with the overviews that show the same."""
    path = path.resolve()  # A cluster's workers have another working folder.
    with tifffile.TiffFile(path) as file:
        planes = find_planes(file)
        numbers = tuple(range(len(planes)))
        if page != "all":
            numbers = (choose_page(page, len(planes), stackable=True),)
        first, n_pages = planes[numbers[0]], len(numbers)
        if any(planes[number].shape != first.shape for number in numbers):
            raise MottleError("its pages differ in size, so they cannot be taken as bands")
        for series in {id(planes[n].series): planes[n].series for n in numbers}.values():
            check_complete(series)
        encoding = first.encoding
        if n_pages > 1:
            encoding = Encoding("bands", nodata=encoding.nodata)
        metadata = encoding, first.orientation, first.pixel_size, first.georeference
        masks = [] if first.mask_series is None else first.mask_series.levels
        levels = []
        for level, series in enumerate(first.series.levels):
            height, width, count = replace(first, series=series).shape
            has_mask = level < len(masks) and masks[level].shape == (height, width)
            if count != first.shape[2] or (masks and not has_mask):
                continue
            shape, stored = (height, width, count * n_pages), series.keyframe
            samples = TiffRaster(path, path.stat().st_mtime_ns, numbers, level, shape)
            in_strips = series.dataoffset is None and not stored.is_tiled
            source = Source(
                samples,
                *metadata,
                mask=replace(samples, is_mask=True) if masks else None,
                software=stored.software,
                strip_rows=stored.rowsperstrip if in_strips else None,
            )
            factors = first.shape[0] / height, first.shape[1] / width
            levels.append(rescale_metadata(source, factors) if level else source)
    return replace(levels[0], overviews=tuple(levels[1:]))


@dataclass(frozen=True)
class TiffRaster:
    """The samples, or the mask, of some planes of a file at one level."""

    path: Path
    stamp: int
    numbers: tuple[int, ...]
    level: int
    shape: tuple[int, int, int]
    is_mask: bool = False

    def __getitem__(self, window: Window) -> np.ndarray:
        if window == WHOLE:
            with tifffile.TiffFile(self.path) as file:
                blocks = [plane.read() for plane in self.planes(file)]
        else:
            blocks = [read(window) for read in _window_readers(self, os.getpid())]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)

    def planes(self, file: tifffile.TiffFile) -> list[Plane]:
        """Its planes in the open file."""
        found = find_planes(file)
        if self.is_mask:
            return [Plane(found[self.numbers[0]].mask_series.levels[self.level], WHOLE)]
        return [Plane(found[n].series.levels[self.level], found[n].index) for n in self.numbers]


@lru_cache(maxsize=8)
def _window_readers(raster: TiffRaster, process: int) -> list[Callable[[Window], np.ndarray]]:
    """Parse a file's tables once, since they grow with the image, and keep it open.

    Each `process` opens it for itself: a forked one would share its parent's place in the file.
    """
    planes = raster.planes(tifffile.TiffFile(raster.path))
    check_complete(planes[0].series)  # Opening checks only the finest level.
    return list(map(_window_reader, planes))


def _window_reader(plane: Plane) -> Callable[[Window], np.ndarray]:
    series = plane.series
    if series.dataoffset is not None:
        return partial(_read_mapped, plane)
    values = math.prod(series.keyframe.chunks)
    if values > MOST_PIXELS * series.keyframe.samplesperpixel:
        raise MottleError("it cannot be read in pieces: save it as a tiled TIFF")
    zarr = import_extra("zarr", "large")
    # On few cores, tifffile decodes for all callers on one thread. Only JPEG is fast enough for it.
    is_slow = series.keyframe.compression != tifffile.COMPRESSION.JPEG
    threads = 2 if is_slow and values >= _LEAST_THREADED_VALUES else None
    store = series.aszarr(level=0, maxworkers=threads)
    return partial(plane.cut, zarr.open_array(store, mode="r", zarr_format=2))


def _read_mapped(plane: Plane, window: Window) -> np.ndarray:
    """An uncompressed plane may be one strip, which Zarr would read whole for every window."""
    series, file = plane.series, plane.series.parent
    # Mapped anew each time, or the pages that were read would count as the process's memory.
    dtype = file.byteorder + series.dtype.char
    samples = np.memmap(file.filehandle.path, dtype, "r", series.dataoffset, series.shape)
    return np.array(plane.cut(samples, window))
