"""A page of a file as it is stored, before its samples are given their meaning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mottle.core.errors import MottleError, check_count
from mottle.core.georeference import Georeference
from mottle.core.image import Image, PixelSize
from mottle.io.encoding import Encoding
from mottle.io.inputs import both

Page = int | Literal["all"] | None

# Mottle's image files carry this as their "Software", so that it can tell them from inputs.
SOFTWARE = "Mottle"
ORIENTATION_TAG = 274


@dataclass(frozen=True)
class Header:
    """The pixel count of a file's first picture, and the software that wrote it."""

    pixels: int
    software: str


@dataclass(frozen=True, eq=False)
class Stored:
    """(H, W, S) samples and what the file says of them. `orientation` is EXIF's, 1 to 8."""

    samples: np.ndarray
    encoding: Encoding
    orientation: int = 1
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    mask: np.ndarray | None = None
    software: str = ""
    lossy: bool = False
    step: tuple[float, float] = (1, 1)  # As `Image.step`, for a level of a pyramid.

    def upright(self, values: np.ndarray) -> np.ndarray:
        """A view of an array, turned as a viewer would turn the picture."""
        if self.orientation in (5, 6, 7, 8):
            values = values.swapaxes(0, 1)
        rows = -1 if self.orientation in (3, 4, 7, 8) else 1
        columns = -1 if self.orientation in (2, 3, 6, 7) else 1
        return values[::rows, ::columns]

    def image(self, bands: Sequence[int] | None = None) -> Image:
        """The upright picture."""
        image = self.encoding.decode(self.samples, bands)
        mask, size = both(image.mask, self.mask), self.pixel_size
        if size and self.orientation in (5, 6, 7, 8):
            size = PixelSize(size.x, size.y, size.unit)
        return replace(
            image,
            pixels=self.upright(image.pixels),
            mask=None if mask is None else self.upright(mask),
            pixel_size=size,
            georeference=self.georeference,
            step=self.step,
        )


def choose_page(page: Page, count: int, *, stackable: bool = False) -> int:
    """The index of the page to read. Several pages are ambiguous unless the caller picks one."""
    if page is None and count > 1:
        raise MottleError(
            f"it has {count} pages (frames): pick one from 1 to {count} with --page N or "
            "read_image(path, page=N)" + ", or take all as bands with --page all" * stackable
        )
    check_count("page", page, most=count)
    return int(page or 1) - 1
