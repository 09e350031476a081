"""Find the pictures in a TIFF file: plain, GeoTIFF, OME-TIFF, ImageJ or a slide."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import tifffile

from mottle.core.codecs import codec_threads
from mottle.core.errors import MottleError
from mottle.core.windows import Window

# Rows, columns, and the two kinds of channel. Every other axis counts pages.
_PLANE_AXES = "YXCS"
# What slide scanners store beside the slide.
_SIDE_PICTURES = {"thumbnail", "label", "macro", "map", "overview"}
SLIDES = {"svs", "ndpi", "qpi", "bif", "philips", "scn"}
# GeoTIFF's scale, tie points, matrix and keys, and GDAL's metadata and nodata.
MAP_TAGS = {33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113}
# With the description, the palette and the ICC profile.
_MEANINGFUL_TAGS = {270, 320, 34675, *MAP_TAGS}


@dataclass(frozen=True, eq=False)
class Plane:
    """One picture in a TIFF file, described without reading its pixels.

    `series` is tifffile's, `index` picks the picture from its array, and `mask_series` holds
    GDAL's mask for it, if there is one.
    """

    series: Any
    index: tuple[int | slice, ...]
    mask_series: Any = None

    @property
    def axes(self) -> str:
        """The axes that `index` leaves."""
        pairs = zip(self.series.axes, self.index, strict=False)
        return "".join(axis for axis, part in pairs if isinstance(part, slice))

    @property
    def shape(self) -> tuple[int, int, int]:
        """Rows, columns and samples."""
        sizes = {axis: self.series.shape[self.series.axes.index(axis)] for axis in self.axes}
        return sizes.get("Y", 1), sizes.get("X", 1), sizes.get("C", 1) * sizes.get("S", 1)

    def index_of(self, window: Window) -> tuple[Any, ...]:
        """`index`, narrowed to a window."""
        parts = dict(zip("YX", window, strict=True))
        return tuple(map(parts.get, self.series.axes, self.index))

    def channels_last(self, block: np.ndarray) -> np.ndarray:
        """A block with this plane's `axes`, as (H, W, S)."""
        order = [self.axes.index(axis) for axis in _PLANE_AXES if axis in self.axes]
        height = block.shape[self.axes.index("Y")] if "Y" in self.axes else 1
        return block.transpose(order).reshape(height, -1, self.shape[2])

    def read(self) -> np.ndarray:
        """All its samples, as (H, W, S), and no other page's."""
        series = self.series
        if series.size == math.prod(self.shape):
            block = series.asarray(maxworkers=codec_threads.get())[self.index]
        elif series.dataoffset is not None:
            block = np.array(series.asarray(out="memmap")[self.index])
        else:
            depth = series.ndim - series.keyframe.ndim
            keys = np.arange(len(series)).reshape(series.shape[:depth])[self.index[:depth]]
            pages = series.parent.asarray(
                key=keys.ravel().tolist(), series=series, maxworkers=codec_threads.get()
            )
            block = pages.reshape(keys.shape + series.shape[depth:])[..., *self.index[depth:]]
        return self.channels_last(block)


def find_planes(file: tifffile.TiffFile, plane_axes: str = _PLANE_AXES) -> list[Plane]:
    """The pictures that a user would call the file's pages: no overview, mask or slide label."""
    _check_directories(file)
    masks = {series.shape: series for series in file.series if series.keyframe.is_mask}
    pictures = [series for series in file.series if not series.keyframe.is_mask]
    main = [
        series
        for series in pictures
        if not series.keyframe.is_reduced
        and not (series.kind in SLIDES and series.name.lower() in _SIDE_PICTURES)
    ]
    planes = []
    for series in main or pictures:
        choices: list[Any] = [
            [slice(None)] if axis in plane_axes else range(size)
            for axis, size in zip(series.axes, series.shape, strict=True)
        ]
        mask = masks.get((series.keyframe.imagelength, series.keyframe.imagewidth))
        planes += [Plane(series, index, mask) for index in itertools.product(*choices)]
    if not planes:
        raise MottleError("it holds no picture")
    return planes


def check_complete(series: Any) -> None:
    """Refuse a series whose data would lie past the end of its file."""
    for page in series:
        if page is None:
            raise MottleError("some of its pages are missing: it is truncated, or one of a set")
        ends = np.add(page.dataoffsets, page.databytecounts, dtype=np.uint64, casting="unsafe")
        if not ends.size or ends.max() > page.parent.filehandle.size:
            raise MottleError("the file is truncated")
        if ends.size < math.prod(page.keyframe.chunked):
            raise MottleError("the file is damaged: it has too few tiles or strips for its size")


def _check_directories(file: tifffile.TiffFile) -> None:
    """Refuse truncated directories, which tifffile skips: a stack would just look shorter."""
    handle, layout, first = file.filehandle, file.tiff, file.pages.first

    def number_at(offset: int, size: int) -> int:
        handle.seek(offset)
        return int.from_bytes(handle.read(size), "little" if file.byteorder == "<" else "big")

    entries = range(number_at(first.offset, layout.tagnosize))
    codes = {number_at(first.offset + layout.tagnosize + n * layout.tagsize, 2) for n in entries}
    lost_tags = any(code not in first.tags for code in codes & _MEANINGFUL_TAGS)
    link = file.pages.next_page_offset or 0  # Where the last page that was found names the next.
    ends = link + layout.offsetsize, number_at(link, layout.offsetsize) + layout.tagnosize
    if lost_tags or max(ends) > handle.size:
        raise MottleError("the file is truncated")
