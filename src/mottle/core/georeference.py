"""Where an image lies on a map. PROJ and GDAL are imported only when they are asked something."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

LONGITUDE_LATITUDE = "EPSG:4326"


@dataclass(frozen=True)
class Georeference:
    """Where an image lies on a map.

    Attributes
    ----------
    transform : (a, b, c, d, e, f)
        A pixel corner lies at `x = a·column + b·row + c`, `y = d·column + e·row + f`.
    crs : str or None
        The coordinate system as "EPSG:N", or as WKT if no code means exactly the same.
    control_points : tuple of (column, row, x, y, z)
        Where a file has these instead of a transform, `transform` is their best affine fit.
    """

    transform: tuple[float, float, float, float, float, float]
    crs: str | None = None
    control_points: tuple[tuple[float, ...], ...] = ()

    @classmethod
    def of_points(cls, points: Sequence[tuple[float, ...]], crs: str | None) -> "Georeference":
        """From control points."""
        place = cls((1, 0, 0, 0, 1, 0), crs, tuple(points))
        columns, rows, x, y = place._unwrapped_points()
        corners = np.column_stack([columns, rows, np.ones(len(rows))])
        fit = np.linalg.lstsq(corners, np.column_stack([x, y]))[0]
        return replace(place, transform=tuple(fit.T.ravel().tolist()))

    @property
    def is_geographic(self) -> bool:
        """Whether x and y are longitude and latitude."""
        return bool(self.crs and parse_crs(self.crs).is_geographic)

    @property
    def unit(self) -> tuple[str, float]:
        """The name of the unit of x and y, and its size in metres or radians."""
        axis = parse_crs(self.crs).axis_info[0] if self.crs else None
        return (axis.unit_name, axis.unit_conversion_factor) if axis else ("unknown", 1.0)

    def to_map(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Convert image coordinates to the map's x and y.

        Parameters
        ----------
        rows, columns : array
            Positions in pixels, with the image's top left corner at (0, 0).
        """
        if self.control_points:
            with self._polynomial() as polynomial:
                return polynomial.xy(rows, columns, offset="ul")
        a, b, c, d, e, f = self.transform
        return a * columns + b * rows + c, d * columns + e * rows + f

    def to_pixels(
        self, x: np.ndarray, y: np.ndarray, crs: str | None, shape: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns, in an image of this shape, of points in any CRS. None is its own."""
        if crs and self.crs and crs != self.crs:
            x, y = transformer(crs, self.crs).transform(x, y)
        a, b, c, d, e, f = self.transform
        with np.errstate(invalid="ignore"):  # What cannot be projected is infinite.
            x = self._near(x, c + (a * shape[1] + b * shape[0]) / 2)
            if self.control_points:
                with self._polynomial() as polynomial:
                    return polynomial.rowcol(x, y, op=np.positive)
            x, y, area = x - c, y - f, a * e - b * d
            return (a * y - d * x) / area, (e * x - b * y) / area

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

    def _near(self, x: np.ndarray, middle: float) -> np.ndarray:
        return unwrap(x, middle, math.tau / self.unit[1]) if self.is_geographic else x

    def _unwrapped_points(self) -> tuple[np.ndarray, ...]:
        """Shift longitudes by 360° if the control points straddle the date line."""
        columns, rows, x, y, _ = np.transpose(self.control_points)
        near = self._near(x, x[0])
        is_across = np.ptp(near) < np.ptp(x) / 2 and np.ptp(near) > 0
        return columns, rows, near if is_across else x, y

    def _polynomial(self) -> Any:
        """GDAL's fit to the control points, as `gdalwarp` and QGIS use it."""
        from rasterio.control import GroundControlPoint
        from rasterio.transform import GCPTransformer

        columns, rows, x, y = self._unwrapped_points()
        return GCPTransformer(list(map(GroundControlPoint, rows, columns, x, y)))


def unwrap(longitudes: np.ndarray, middle: float, turn: float = 360) -> np.ndarray:
    """The same meridians, each within half a turn of `middle`."""
    return longitudes - turn * np.round(np.round((longitudes - middle) / turn, 9))


@lru_cache(32)
def parse_crs(text: str) -> Any:
    """As pyproj's `CRS`."""
    from pyproj import CRS

    return CRS(text)


@lru_cache(32)
def transformer(source: Any, target: Any) -> Any:
    """pyproj's `Transformer`, with x before y. Points that it cannot place become infinite."""
    from pyproj import Transformer

    return Transformer.from_crs(source, target, always_xy=True)
