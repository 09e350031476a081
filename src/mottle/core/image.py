"""An image with its meaning: which pixels count, what the channels are, and where it lies."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference
from mottle.core.levels import Levels
from mottle.core.windows import Window

Color = Literal["srgb", "bands"]

# The largest image that is held in memory whole: in pixels, and in pixels times bands.
MOST_PIXELS = 160_000_000
MOST_VALUES = 1_000_000_000
NO_VALID_PIXEL = "the image has no valid pixel: all are masked, transparent or nodata"


@dataclass(frozen=True)
class PixelSize:
    """The physical size of a pixel.

    Attributes
    ----------
    y, x : float
        Its height and width.
    unit : str
        Files give "µm", or on a map "m", "ft" or "degree".
    """

    y: float
    x: float
    unit: str

    def __str__(self) -> str:
        sides = f"{self.x:.6g}" if self.x == self.y else f"{self.y:.6g} × {self.x:.6g}"
        return f"{sides} {self.unit}"


@dataclass(frozen=True, eq=False)
class Image:
    """An image with its mask, colour meaning, pixel size and georeference.

    Attributes
    ----------
    pixels : (H, W, C) array
        Upright, in their own dtype. Under the mask they may hold anything, NaN included.
    mask : (H, W) bool, or None
        True where pixels count. None if all do.
    color : "srgb" or "bands"
        Grey or RGB as a screen shows it, or one measurement a channel.
    pixel_size, georeference
        As the file gave them, or None.
    name : str
        The file's name, or "".
    band_names : tuple of str
        One for each channel, or empty if the file names none.
    origin, step : (rows, columns)
        Where a crop starts, and how far one pixel reaches, in the whole picture's finest pixels.
    calibration : tuple of (scale, offset)
        For each channel, what turns a stored value into a measurement. Empty if none does.
    translation : (y, x)
        Where the whole picture lies on a microscope's stage, in the unit of `pixel_size`.
    levels : Levels or None
        The whole image's range of values, which its crops keep. Mottle sets it.
    """

    pixels: np.ndarray
    mask: np.ndarray | None = None
    color: Color = "srgb"
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    name: str = ""
    band_names: tuple[str, ...] = ()
    origin: tuple[float, float] = (0, 0)
    step: tuple[float, float] = (1, 1)
    calibration: tuple[tuple[float, float], ...] = ()
    translation: tuple[float, float] = (0, 0)
    levels: Levels | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.pixels.shape[0], self.pixels.shape[1]

    @property
    def corner(self) -> "Image":
        """The first pixel, with all the metadata."""
        return replace(self, pixels=self.pixels[:1, :1].copy(), mask=None)

    def spread(self, shape: tuple[int, int]) -> "Image":
        """A placeholder image of another shape with this metadata, whose pixels take no memory."""
        pixel = np.zeros_like(self.pixels[0, 0])
        return replace(self, pixels=np.broadcast_to(pixel, shape + pixel.shape), mask=None)

    def crops(self, windows: Iterable[Window]) -> Iterator["Image"]:
        """A C-contiguous copy of each window, with the whole image's metadata."""
        for window in windows:
            mask = self.mask
            mask = None if mask is None or mask[window].all() else mask[window].copy()
            yield replace(self, pixels=self.pixels[window].copy(), mask=mask)

    def crop(
        self, top: int | None, left: int | None, bottom: int | None, right: int | None
    ) -> "Image":
        """Return a view of part of the image, which keeps its place on the map.

        Parameters
        ----------
        top, left, bottom, right : int or None
            Rows `top:bottom` and columns `left:right`.
        """
        height, width = self.shape
        rows, columns = range(height)[top:bottom], range(width)[left:right]
        reach = [max(abs(end or 0) for end in ends) for ends in ((top, bottom), (left, right))]
        if not (rows and columns) or reach[0] > height or reach[1] > width:
            raise MottleError(
                f"the crop (top {top}, left {left}, bottom {bottom}, right {right}) is empty "
                f"or reaches outside the image's {height} rows and {width} columns"
            )
        inside = np.s_[top:bottom, left:right]
        return replace(
            self,
            pixels=self.pixels[inside],
            mask=None if self.mask is None else self.mask[inside],
        ).moved(rows[0], columns[0])

    def moved(self, top: int, left: int) -> "Image":
        """The same pixels, placed as those of a crop that starts at (top, left)."""
        place = self.georeference and self.georeference.window(top, left)
        return replace(self, georeference=place, origin=self.to_whole(top, left))

    def to_whole(self, rows: Any, columns: Any) -> tuple[Any, Any]:
        """Points, from the top left corner, in the whole picture's finest pixels."""
        return self.origin[0] + rows * self.step[0], self.origin[1] + columns * self.step[1]

    def to_stage(self, rows: Any, columns: Any) -> tuple[Any, Any]:
        """Points as distances down and right, in the unit of `pixel_size`, with the translation."""
        size = self.pixel_size or PixelSize(*self.step, "pixel")
        rows, columns = self.to_whole(rows, columns)
        y, x = self.translation
        return y + rows * (size.y / self.step[0]), x + columns * (size.x / self.step[1])

    def __repr__(self) -> str:
        facts = [
            " × ".join(map(str, self.pixels.shape)) + f" {self.pixels.dtype} {self.color}",
            "" if self.mask is None else "masked",
            "" if self.pixel_size is None else f"{self.pixel_size} a pixel",
            "" if self.georeference is None else "georeferenced",
        ]
        return f"<Image {self.name + ': ' if self.name else ''}{', '.join(filter(None, facts))}>"


@dataclass(frozen=True, eq=False)
class Planes:
    """An image as the stages see it.

    `values` is (C, H, W) float32, and 0 where `mask` is False. For "srgb" the planes are always
    L (0..100), a and b; grey has a = b = 0 exactly. For "bands", each plane's usual values span
    0..100, and `axes` (3, C) mix them into three that can stand in for Lab. Rare, extreme
    objects may pass those ranges. In a fit, crops of one image have the same `source`.
    """

    values: np.ndarray
    mask: np.ndarray | None
    color: Color
    axes: np.ndarray
    source: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.values.shape[1], self.values.shape[2]


def check_size(height: int, width: int, channels: int) -> None:
    """Refuse an image that is too large to hold, before any memory is taken for it."""
    if height * width > MOST_PIXELS or height * width * channels > MOST_VALUES:
        raise MottleError(
            f"the image is {height} × {width} × {channels}, past the size limit of "
            f"{MOST_PIXELS:,} pixels or {MOST_VALUES:,} values in memory: "
            "give it as a tiled TIFF to the command or to open_scene, or as a Dask array"
        )


def check_color(color: Any, channels: int) -> Color:
    """Refuse a colour meaning that is unknown, or that so many channels cannot have."""
    if color not in ("srgb", "bands"):
        raise MottleError(f'color must be "auto", "srgb" or "bands", not {color!r}')
    if color == "srgb" and channels not in (1, 3):
        raise MottleError(
            f'the image has {channels} bands, but color="srgb" means 1 (grey) or 3 (RGB)'
        )
    return color
