"""Read windows of a TIFF's pages and overviews, decoding only the tiles or strips under them."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mottle.core.errors import MottleError
from mottle.core.image import MOST_PIXELS
from mottle.core.windows import Window, relative
from mottle.io.stored import Stored, choose_page
from mottle.io.tiff import Plane, check_complete, find_planes
from mottle.tiled.rasters import NO_SAMPLES, RasterScene
from mottle.tiled.resample import rescale_metadata


def tiff_levels(path: Path, page: Any, bands: Any) -> list[RasterScene]:
    """One page of a file at each resolution that it stores, the finest first."""
    path = path.resolve()  # A cluster's workers have another working folder.
    stamp = path.stat().st_mtime_ns
    with tifffile.TiffFile(path) as file:
        planes = find_planes(file)
        numbers = tuple(range(len(planes))) if page == "all" else (choose_page(page, len(planes)),)
        plane = planes[numbers[0]]
        if any(planes[number].shape != plane.shape for number in numbers):
            raise MottleError("its pages differ in size, so they cannot be taken as bands")
        encoding = plane.encoding
        if len(numbers) > 1:
            encoding = type(encoding)("bands", nodata=encoding.nodata)
        header = Stored(
            NO_SAMPLES, encoding, plane.orientation, plane.pixel_size, plane.georeference
        )
        masks = [] if plane.mask_series is None else plane.mask_series.levels
        scenes = []
        for level, series in enumerate(plane.series.levels):
            check_complete(series)
            height, width, count = Plane(series, plane.index).shape
            has_mask = level < len(masks) and masks[level].shape == (height, width)
            if count != plane.shape[2] or (masks and not has_mask):
                continue
            raster = TiffRaster(path, stamp, numbers, level, (height, width, count * len(numbers)))
            factors = plane.shape[0] / height, plane.shape[1] / width
            scenes.append(
                RasterScene(
                    raster,
                    rescale_metadata(header, factors),
                    valid=replace(raster, is_mask=True) if masks else None,
                    bands=bands,
                    name=path.name,
                )
            )
    return scenes


@dataclass(frozen=True)
class TiffRaster:
    """The samples of some planes of a file. It holds no open file, so it can go to any worker."""

    path: Path
    stamp: int
    planes: tuple[int, ...]
    level: int
    shape: tuple[int, int, int]
    is_mask: bool = False

    @property
    def strip_rows(self) -> int | None:
        """The height of its strips if they are compressed, and so decode only at full width."""
        first = _open(self)[0]
        return first.side[0] if isinstance(first, _Segments) and not first.is_tiled else None

    def __getitem__(self, window: Window) -> np.ndarray:
        blocks = [part.read(window) for part in _open(self)]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)


class _Mapped:
    """A plane whose samples lie uncompressed in one run of the file."""

    def __init__(self, plane: Plane) -> None:
        series, self.plane = plane.series, plane
        self.path = series.parent.filehandle.path
        self.dtype, self.offset = series.parent.byteorder + series.dtype.char, series.dataoffset

    def read(self, window: Window) -> np.ndarray:
        # Mapped anew each time, or the pages that were read would count as the process's memory.
        samples = np.memmap(self.path, self.dtype, "r", self.offset, self.plane.series.shape)
        parts = dict(zip("YX", window, strict=True))
        block = samples[self.plane.index][
            tuple(parts.get(axis, slice(None)) for axis in self.plane.axes)
        ]
        return np.array(self.plane.channels_last(block))


class _Segments:
    """A page that is stored as tiles or strips."""

    def __init__(self, page: Any) -> None:
        keyframe = page.keyframe
        self.path, self.is_tiled = page.parent.filehandle.path, keyframe.is_tiled
        self.offsets, self.sizes = np.array(page.dataoffsets), np.array(page.databytecounts)
        self.n_planes, depth, height, width, self.n_samples = keyframe.shaped
        tile = keyframe.tilelength, keyframe.tilewidth
        self.side = tile if self.is_tiled else (keyframe.rowsperstrip, width)
        if depth > 1 or math.prod(self.side) > MOST_PIXELS:
            raise MottleError("it cannot be read in pieces: save it as a tiled TIFF")
        self.grid = -(-height // self.side[0]), -(-width // self.side[1])
        self.dtype, self.blank, self.decode = keyframe.dtype, keyframe.nodata, keyframe.decode
        self.tables = {"jpegtables": page.jpegtables, "jpegheader": keyframe.jpegheader}

    def read(self, window: Window) -> np.ndarray:
        height, width = (part.stop - part.start for part in window)
        out = np.empty((height, width, self.n_planes, self.n_samples), self.dtype)
        rows, columns = map(_segments_under, window, self.side)
        with Path(self.path).open("rb") as file:
            for plane, (i, row), (j, column) in product(range(self.n_planes), rows, columns):
                index = (plane * self.grid[0] + i) * self.grid[1] + j
                target = out[relative((row, column), window)][:, :, plane]
                if not self.sizes[index]:  # A sparse file leaves out what is blank.
                    target[...] = self.blank
                    continue
                file.seek(self.offsets[index])
                segment = self.decode(file.read(self.sizes[index]), index, **self.tables)[0]
                top, left = row.start - i * self.side[0], column.start - j * self.side[1]
                target[...] = segment[0, top : top + len(target), left : left + target.shape[1]]
        return out.reshape(height, width, -1)


def _segments_under(part: slice, side: int) -> list[tuple[int, slice]]:
    """The segments that a run crosses, and the run's part in each."""
    return [
        (index, slice(max(part.start, index * side), min(part.stop, (index + 1) * side)))
        for index in range(part.start // side, -(-part.stop // side))
    ]


@lru_cache(maxsize=8)
def _open(raster: TiffRaster) -> list[_Mapped | _Segments]:
    """Parse a file's tables once in each process: they grow with the image."""
    parts: list[_Mapped | _Segments] = []
    with tifffile.TiffFile(raster.path) as file:
        planes = find_planes(file)
        if raster.is_mask:
            return [_Segments(planes[raster.planes[0]].mask_series.levels[raster.level][0])]
        for number in raster.planes:
            series, index = planes[number].series.levels[raster.level], planes[number].index
            if series.dataoffset is not None:
                parts.append(_Mapped(Plane(series, index)))
                continue
            depth = series.ndim - series.keyframe.ndim
            keys = np.arange(len(series)).reshape(series.shape[:depth])[index[:depth]]
            parts += [_Segments(series[key]) for key in np.ravel(keys).tolist()]
    return parts
