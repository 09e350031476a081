"""Read a TIFF's pages and overviews, whole or by window."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import tifffile

from mottle.core.errors import MottleError
from mottle.core.windows import WHOLE, Window
from mottle.io.encoding import Encoding
from mottle.io.source import Header, Page, Source, choose_page, rescale_metadata
from mottle.io.tiff_planes import Plane, check_complete, find_planes
from mottle.io.tiff_windows import window_reader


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
            blocks = [read(window) for read in _window_readers(self)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)

    def planes(self, file: tifffile.TiffFile) -> list[Plane]:
        """Its planes in the open file."""
        found = find_planes(file)
        if self.is_mask:
            return [Plane(found[self.numbers[0]].mask_series.levels[self.level], WHOLE)]
        return [Plane(found[n].series.levels[self.level], found[n].index) for n in self.numbers]


@lru_cache(maxsize=8)
def _window_readers(raster: TiffRaster) -> list[Callable[[Window], np.ndarray]]:
    """Parse a file's tables once, since they grow with the image."""
    with tifffile.TiffFile(raster.path) as file:
        planes = raster.planes(file)
        check_complete(planes[0].series)  # Opening checks only the finest level.
        return list(map(window_reader, planes))
