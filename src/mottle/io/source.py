"""A picture as it is stored, to be read whole or a window at a time."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

import numpy as np

from mottle.core.errors import MottleError, check_count, check_number
from mottle.core.georeference import Georeference
from mottle.core.image import Image, PixelSize, check_size
from mottle.core.pixels import both, unmask
from mottle.core.units import MICROMETRE
from mottle.core.windows import WHOLE, Window
from mottle.io.encoding import Encoding

Files = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Page = int | Literal["all"] | None

# Mottle's image files carry this as their "Software", so that it can tell them from inputs.
SOFTWARE = "Mottle"
# Under this key, a PNG from the viewer says which part of which image it covers.
EXTENT = "Mottle extent"
ORIENTATION_TAG = 274
# How the files of each of Pillow's plugins start.
PICTURE_SIGNATURES = {
    b"\x89PNG": "Png",
    b"\xff\xd8\xff": "Jpeg",
    b"RIFF": "WebP",
    b"BM": "Bmp",
    b"GIF8": "Gif",
}


@dataclass(frozen=True)
class Header:
    """The pixel count of a file's first picture, the software that wrote it, and its extent."""

    pixels: int
    software: str
    extent: str = ""


@dataclass(frozen=True, eq=False)
class Source:
    """Samples, and what their file says of them. It holds no open file, so any worker can read it.

    Attributes
    ----------
    samples : (H, W, S)
        An array, or anything that gives one when it is indexed by a window.
    mask : (H, W, 1) or None
        Likewise: not 0 where pixels count.
    orientation : int
        EXIF's, 1 to 8.
    bands : list of int, optional
        The samples to keep, from 1.
    overviews
        The same picture at ever lower resolutions.
    strip_rows : int, optional
        The height of its strips if they are compressed, and so decode only at full width.
    classes
        In Mottle's own label TIFFs, each class's number, name and "#rrggbb".
    """

    samples: Any
    encoding: Encoding
    orientation: int = 1
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    mask: Any = None
    name: str = ""
    software: str = ""
    lossy: bool = False
    bands: Sequence[int] | None = None
    step: tuple[float, float] = (1, 1)  # As `Image.step`, for a level of a pyramid.
    overviews: tuple["Source", ...] = ()
    strip_rows: int | None = None
    translation: tuple[float, float] = (0, 0)
    classes: tuple[tuple[int, str, str], ...] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The upright picture's rows and columns."""
        height, width = self.samples.shape[:2]
        return (width, height) if self._is_turned else (height, width)

    @property
    def upright_pixel_size(self) -> PixelSize | None:
        """`pixel_size` refers to the rows as they are stored."""
        size = self.pixel_size
        return PixelSize(size.x, size.y, size.unit) if size and self._is_turned else size

    def read(self, window: Window = WHOLE) -> Image:
        """A window of the upright picture, with the whole one's metadata."""
        held = self.load(window)
        samples, valid = unmask(held.samples)
        image = self.encoding.decode(samples, self.bands)
        mask = both(both(image.mask, valid), None if held.mask is None else held.mask[..., 0] > 0)
        return replace(
            image,
            pixels=self.upright(image.pixels),
            mask=None if mask is None else self.upright(mask),
            pixel_size=self.upright_pixel_size,
            georeference=self.georeference,
            name=self.name,
            step=self.step,
            translation=self.translation,
        )

    def load(self, window: Window = WHOLE) -> "Source":
        """The samples under a window of the upright picture, in memory but not yet interpreted."""
        if window != WHOLE:
            window = self._as_stored(window)
        elif not isinstance(self.samples, np.ndarray):
            check_size(*self.samples.shape)
        mask = None if self.mask is None else self.mask[window]
        return replace(self, samples=self.samples[window], mask=mask, overviews=())

    def upright(self, values: np.ndarray) -> np.ndarray:
        """A view of an array, turned as a viewer would turn the picture."""
        rows, columns = (-1 if flip else 1 for flip in self._flips)
        return (values.swapaxes(0, 1) if self._is_turned else values)[::rows, ::columns]

    def _as_stored(self, window: Window) -> Window:
        rows, columns = (
            slice(length - part.stop, length - part.start) if flip else part
            for part, length, flip in zip(window, self.shape, self._flips, strict=True)
        )
        return (columns, rows) if self._is_turned else (rows, columns)

    @property
    def _is_turned(self) -> bool:
        return self.orientation in (5, 6, 7, 8)

    @property
    def _flips(self) -> tuple[bool, bool]:
        return self.orientation in (3, 4, 7, 8), self.orientation in (2, 3, 6, 7)


Described = TypeVar("Described", Image, Source)


def rescale_metadata(image: Described, factors: tuple[float, float]) -> Described:
    """The pixel size and georeferencing for pixels that are `factors` times as high and wide."""
    size, place = image.pixel_size, image.georeference
    down, across = factors
    if size is not None:
        size = PixelSize(size.y * down, size.x * across, size.unit)
    return replace(image, pixel_size=size, georeference=place and place.window(0, 0, down, across))


def with_pixel_size(source: Source, side: float | None) -> Source:
    """With pixels of `side` µm at the finest level, whatever the file says."""
    if side is None:
        return source
    check_number("file_pixel_size", side, above=0)
    if source.georeference:
        raise MottleError("it is a map, whose pixel size follows from its coordinates")

    def sized(level: Source) -> Source:
        y, x = (side * np.divide(source.samples.shape[:2], level.samples.shape[:2])).tolist()
        return replace(level, pixel_size=PixelSize(y, x, MICROMETRE))

    return replace(sized(source), overviews=tuple(map(sized, source.overviews)))


def choose_page(page: Page, count: int, *, stackable: bool = False) -> int:
    """The index of the page to read. Several pages are ambiguous unless the caller picks one."""
    if page is None and count > 1:
        raise MottleError(
            f"it has {count} pages (frames): pick one from 1 to {count} with --page N or "
            "read_image(path, page=N), or segment all with --stack or stack_axis=0"
            + ", or take all as bands with --page all"
            * stackable
        )
    check_count("page", page, most=count)
    return int(page or 1) - 1
