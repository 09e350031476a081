"""Read slides as OpenSlide does."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import openslide

from mottle.core.errors import MottleError
from mottle.core.units import MICROMETRE, from_lengths
from mottle.core.windows import Window, bounded, relative, split
from mottle.io.encoding import RGB, Encoding
from mottle.io.source import Page, Source, choose_page, rescale_metadata

# OpenSlide takes positions in level 0's pixels, so on another level a window can shift by a
# fraction of a pixel. Reading whole fixed blocks gives each pixel the same value in every window.
_BLOCK = 512


@dataclass(frozen=True)
class SlideRaster:
    """One level as RGBA, transparent where nothing was scanned."""

    path: Path
    stamp: int
    level: int
    shape: tuple[int, int, int]

    def __getitem__(self, window: Window) -> np.ndarray:
        slide = _open(self.path, self.stamp, os.getpid())
        step, window = slide.level_downsamples[self.level], bounded(window, self.shape)
        block = 1 if self.level == 0 else _BLOCK
        outer: Any = tuple(slice(part.start // block * block, part.stop) for part in window)
        out: Any = np.empty([*(part.stop - part.start for part in outer), 4], np.uint8)
        for rows, columns in product(*(split(part, _BLOCK) for part in outer)):
            corner = round(columns.start * step), round(rows.start * step)
            size = columns.stop - columns.start, rows.stop - rows.start
            out[relative((rows, columns), outer)] = slide.read_region(corner, self.level, size)
        return out[relative(window, outer)]


def is_slide(path: Path) -> bool:
    """Whether OpenSlide knows a TIFF's scanner, and can open what it wrote."""
    try:
        slide = _open(path, path.stat().st_mtime_ns, os.getpid())
    except openslide.OpenSlideError:
        return False
    return slide.properties[openslide.PROPERTY_NAME_VENDOR] != "generic-tiff"


def open_file(path: Path, page: Page) -> Source:
    """A slide with its levels."""
    choose_page(None if page == "all" else page, 1)
    path, stamp = path.absolute(), path.stat().st_mtime_ns
    try:
        slide = _open(path, stamp, os.getpid())
    except openslide.OpenSlideError as error:
        raise MottleError(
            f"not a slide that OpenSlide reads, or a damaged one ({error})"
        ) from error
    y, x = (float(slide.properties.get(f"openslide.mpp-{axis}", 0)) for axis in "yx")
    profile = slide.read_region((0, 0), 0, (1, 1)).info.get("icc_profile")
    encoding = Encoding("rgb", 3, profile=profile, names=(*RGB, "alpha"))
    finest = Source(None, encoding, pixel_size=from_lengths(y, x, MICROMETRE))
    full_width, full_height = slide.dimensions
    first, *others = (
        rescale_metadata(
            replace(finest, samples=SlideRaster(path, stamp, level, (height, width, 4))),
            (full_height / height, full_width / width),
        )
        for level, (width, height) in enumerate(slide.level_dimensions)
    )
    return replace(first, overviews=tuple(others))


@lru_cache(4)
def _open(path: Path, stamp: int, process: int) -> openslide.OpenSlide:
    """Threads may share a slide, but a changed file or a forked process needs its own."""
    return openslide.OpenSlide(path)
