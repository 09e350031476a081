"""Read a TIFF's pages and overviews, whole or by window."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from html import unescape
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mottle.core.errors import MottleError
from mottle.core.windows import WHOLE, Window
from mottle.io.bands import with_alpha_checked
from mottle.io.encoding import Encoding
from mottle.io.sidecars import has_map_sidecar
from mottle.io.source import (
    ORIENTATION_TAG,
    SOFTWARE,
    Header,
    Page,
    Source,
    choose_page,
    rescale_metadata,
)
from mottle.io.tiff_metadata import read_encoding, read_pixel_size, read_scanned_rows
from mottle.io.tiff_planes import MAP_TAGS, SLIDES, Plane, check_complete, find_planes
from mottle.io.tiff_windows import window_reader

_RGB_CODECS = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.APERIO_JP2000_RGB)


def read_header(path: Path) -> Header:
    """What the first page's tags say."""
    with tifffile.TiffFile(path) as file:
        first = file.pages.first
        return Header(first.imagelength * first.imagewidth, first.software)


def open_file(path: Path, page: Page) -> Source:
    """One page of a file, or all of them as bands, with its overviews.

    A slide is read by OpenSlide and a map by GDAL, unless they would lose its pages or colours.
    """
    path = path.absolute()  # A cluster's workers have another working folder.
    with tifffile.TiffFile(path) as file:
        planes, first = find_planes(file), file.pages.first
        is_scanned = planes[0].series.kind in SLIDES or first.software.startswith("MedScan")
        if is_scanned and (len(planes) == 1 or (file.is_scn and page is None)):
            from mottle.io import slides

            if first.dtype == np.uint8 and planes[0].shape[2] == 3 and slides.is_slide(path):
                return _with_stored_levels(slides.open_file(path, page), path, planes[0])
        source = _open_planes(path, planes, page)
        is_map = any(code in first.tags for code in MAP_TAGS) or has_map_sidecar(path)
        is_one_page = len(planes) == 1 and planes[0].series.pages[0].offset == first.offset
        is_plain = is_one_page and planes[0].shape == (*first.shaped[2:4], first.samplesperpixel)
    return with_alpha_checked(_as_map(source, path, is_plain) if is_map else source)


def _with_stored_levels(slide: Source, path: Path, plane: Plane) -> Source:
    """A level is read as it is stored, if it is whole and needs no conversion of colours.

    OpenSlide takes several times as long, and blurs a coarse level's windows by resampling them.
    """
    plain = {
        series.shape[:2]
        for series in plane.series.levels
        if series.keyframe.compression in _RGB_CODECS and all(series.keyframe.databytecounts)
    }
    finest = _open_planes(path, [plane], None)
    stored = {own.shape: own for own in (finest, *finest.overviews) if own.shape in plain}
    first, *overviews = (
        replace(stored.get(level.shape, level), pixel_size=level.pixel_size)
        for level in (slide, *slide.overviews)
    )
    return replace(first, overviews=tuple(overviews))


def _as_map(stored: Source, path: Path, is_plain: bool) -> Source:
    from mottle.io import maps

    own = stored.encoding
    if not is_plain or own.space not in ("grey", "palette", "rgb", "bands"):
        return maps.with_map_metadata(stored, path)
    source = maps.open_file(path, None)
    # GDAL has a palette for bits and for a display table too.
    encoding = replace(
        source.encoding,
        space=own.space if source.encoding.space == "palette" else source.encoding.space,
        palette=own.palette,
        profile=own.profile,
        premultiplied=own.premultiplied,
    )
    if source.georeference:
        overviews = tuple(replace(level, encoding=encoding) for level in source.overviews)
        return replace(source, encoding=encoding, software=stored.software, overviews=overviews)
    overviews = tuple(replace(level, encoding=encoding) for level in stored.overviews)
    mask = source.mask or stored.mask
    return replace(
        stored, samples=source.samples, encoding=encoding, mask=mask, overviews=overviews
    )


def _open_planes(path: Path, planes: list[Plane], page: Page) -> Source:
    numbers = tuple(range(len(planes)))
    if page != "all":
        numbers = (choose_page(page, len(planes), stackable=True),)
    first, n_pages = planes[numbers[0]], len(numbers)
    if any(planes[number].shape != first.shape for number in numbers):
        raise MottleError("its pages differ in size, so they cannot be taken as bands")
    for series in {id(planes[n].series): planes[n].series for n in numbers}.values():
        check_complete(series)
    encoding = Encoding("bands") if n_pages > 1 else read_encoding(first.series, first.shape[2])
    orientation = first.series.keyframe.tags.valueof(ORIENTATION_TAG, 1)
    pixel_size, n_rows = read_pixel_size(first.series), read_scanned_rows(first.series)
    masks = [] if first.mask_series is None else first.mask_series.levels
    levels = []
    for level, series in enumerate(first.series.levels):
        height, width, count = replace(first, series=series).shape
        has_mask = level < len(masks) and masks[level].shape == (height, width)
        if count != first.shape[2] or (masks and not has_mask):
            continue
        shape, stored = (height, width, count * n_pages), series.keyframe
        samples = TiffRaster(path, path.stat().st_mtime_ns, numbers, level, shape)
        factors = first.shape[0] / height, first.shape[1] / width
        mask: Any = replace(samples, is_mask=True) if masks else None
        if not masks and n_rows < first.shape[0]:
            is_scanned = (np.arange(height) + 1) * factors[0] <= n_rows
            mask = np.broadcast_to(is_scanned[:, None, None], (height, width, 1))
        in_strips = series.dataoffset is None and not stored.is_tiled
        source = Source(
            samples,
            encoding,
            orientation,
            pixel_size,
            mask=mask,
            software=stored.software,
            strip_rows=stored.rowsperstrip if in_strips else None,
        )
        levels.append(rescale_metadata(source, factors) if level else source)
    return replace(levels[0], overviews=tuple(levels[1:]), classes=_classes(first.series.keyframe))


def _classes(page: Any) -> tuple[tuple[int, str, str], ...]:
    if page.software != SOFTWARE or page.colormap is None:
        return ()
    items = re.findall(r'"CLASS_(\d+)">([^<]*)<', page.tags.valueof("GDAL_METADATA", ""))
    colors = (page.colormap.T >> 8).astype(np.uint8)
    # GDAL's format escapes its text twice.
    return tuple(
        (int(number), unescape(unescape(name)), f"#{colors[int(number)].tobytes().hex()}")
        for number, name in items
        if int(number) < len(colors)
    )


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
