"""An image with its meaning: which pixels count, what the channels are, and where it lies."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from mottle.core.errors import MottleError

Color = Literal["srgb", "bands"]

# The largest image that is held in memory whole: in pixels, and in pixels times bands.
MOST_PIXELS = 160_000_000
MOST_VALUES = 1_000_000_000


@dataclass(frozen=True)
class PixelSize:
    """The height and width of a pixel. Files give "µm", or on a map "m", "ft" or "degree"."""

    y: float
    x: float
    unit: str

    def __str__(self) -> str:
        sides = f"{self.x:.6g}" if self.x == self.y else f"{self.y:.6g} × {self.x:.6g}"
        return f"{sides} {self.unit}"


@dataclass(frozen=True)
class Georeference:
    """Where an image lies on a map.

    Attributes
    ----------
    transform : (a, b, c, d, e, f)
        A pixel corner lies at `x = a·column + b·row + c`, `y = d·column + e·row + f`.
    keys, doubles, text
        The coordinate system, as GeoTIFF's three key tags hold it. Empty if the file names none.
    control_points : tuple of (column, row, x, y, z)
        Where a file has these instead of a transform, `transform` is their best affine fit.
    """

    transform: tuple[float, float, float, float, float, float]
    keys: tuple[int, ...] = ()
    doubles: tuple[float, ...] = ()
    text: str = ""
    control_points: tuple[tuple[float, ...], ...] = ()

    @property
    def crs(self) -> str | None:
        """The coordinate system as "EPSG:N", or as WKT (which needs rasterio), or None."""
        from mottle.io.geotags import describe_crs

        return describe_crs(self)

    def to_map(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map x and y of points in the image, whose top left corner is (0, 0)."""
        a, b, c, d, e, f = self.transform
        return a * columns + b * rows + c, d * columns + e * rows + f

    def window(
        self, top: float, left: float, y_step: float = 1, x_step: float = 1
    ) -> "Georeference":
        """The georeference of a grid that starts at (top, left), with pixels a step in size."""
        a, b, c, d, e, f = self.transform
        x, y = a * left + b * top + c, d * left + e * top + f
        points = tuple(
            ((column - left) / x_step, (row - top) / y_step, *place)
            for column, row, *place in self.control_points
        )
        transform = (a * x_step, b * y_step, x, d * x_step, e * y_step, y)
        return replace(self, transform=transform, control_points=points)


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels with their meaning.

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

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.pixels.shape[0], self.pixels.shape[1]

    def crop(
        self, top: int | None, left: int | None, bottom: int | None, right: int | None
    ) -> "Image":
        """A view of rows `top:bottom` and columns `left:right` that keeps its place on the map."""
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

    def __repr__(self) -> str:
        facts = [
            " × ".join(map(str, self.pixels.shape)) + f" {self.pixels.dtype} {self.color}",
            "" if self.mask is None else "masked",
            "" if self.pixel_size is None else f"{self.pixel_size} a pixel",
            "" if self.georeference is None else "georeferenced",
        ]
        return f"<Image {self.name + ': ' if self.name else ''}{', '.join(filter(None, facts))}>"


def check_size(height: int, width: int, channels: int) -> None:
    """Refuse an image that is too large to hold, before any memory is taken for it."""
    if height * width > MOST_PIXELS or height * width * channels > MOST_VALUES:
        raise MottleError(
            f"the image is {height} × {width} × {channels}, past the size limit of "
            f"{MOST_PIXELS:,} pixels or {MOST_VALUES:,} values in memory: "
            "give it as a tiled TIFF to the command or to open_scene, or as a Dask array"
        )
