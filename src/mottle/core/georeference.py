"""Where an image lies on a map. The coordinate system is carried as GeoTIFF gives it."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mottle.core.errors import import_extra

SCALE_TAG, TIEPOINTS_TAG, MATRIX_TAG = 33550, 33922, 34264
KEYS_TAG, DOUBLES_TAG, TEXT_TAG = 34735, 34736, 34737
_MODEL_KEY, _GEOGRAPHIC_KEY, PROJECTED_KEY = 1024, 2048, 3072
_GEOGRAPHIC_MODEL = 2
USER_DEFINED = 32767
LONGITUDE_LATITUDE = "EPSG:4326"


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
        code = self.key(_GEOGRAPHIC_KEY if self.is_geographic else PROJECTED_KEY)
        if 0 < code < USER_DEFINED:
            return f"EPSG:{code}"
        if not (code or self.key(_MODEL_KEY)):
            return None
        import tifffile

        # GDAL interprets the keys only as part of a TIFF, so it is shown one in memory.
        content, rasterio = io.BytesIO(), import_extra("rasterio", "geo")
        tifffile.imwrite(content, np.zeros((1, 1), np.uint8), extratags=self.tags())
        with rasterio.MemoryFile(content.getvalue()) as file, file.open() as probe:
            crs = probe.crs or probe.gcps[1]
        return crs.to_wkt() if crs else None

    @property
    def is_geographic(self) -> bool:
        """Whether x and y are longitude and latitude."""
        return self.key(_MODEL_KEY) == _GEOGRAPHIC_MODEL

    def key(self, number: int) -> int:
        """The value of one of GeoTIFF's keys, or 0 if it is absent."""
        place = find_key(self.keys, number)
        return self.keys[place] if place else 0

    def tags(self) -> list[tuple[Any, ...]]:
        """As GeoTIFF's tags, in the form of tifffile's `extratags`."""
        a, b, c, d, e, f = self.transform
        doubles: dict[int, Any] = {DOUBLES_TAG: self.doubles}
        if points := self.control_points:
            doubles[TIEPOINTS_TAG] = np.insert(points, 2, 0, axis=1).ravel().tolist()
        elif b == d == 0 and e < 0 < a:
            doubles |= {SCALE_TAG: (a, -e, 0), TIEPOINTS_TAG: (0, 0, 0, c, f, 0)}
        else:
            doubles[MATRIX_TAG] = (a, b, 0, c, d, e, 0, f, 0, 0, 0, 0, 0, 0, 0, 1)
        tags = [(code, "d", values) for code, values in doubles.items()]
        tags += [(KEYS_TAG, "H", self.keys), (TEXT_TAG, "s", self.text.encode())]
        return [(code, kind, len(values), values, True) for code, kind, values in tags if values]

    def to_map(self, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map x and y of points in the image, whose top left corner is (0, 0)."""
        a, b, c, d, e, f = self.transform
        return a * columns + b * rows + c, d * columns + e * rows + f

    def to_pixels(
        self, x: np.ndarray, y: np.ndarray, crs: str | None, shape: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns, in an image of this shape, of points in any CRS. None is its own."""
        from pyproj import Transformer

        if crs and self.crs:
            x, y = Transformer.from_crs(crs, self.crs, always_xy=True).transform(x, y)
        a, b, c, d, e, f = self.transform
        with np.errstate(invalid="ignore"):  # What cannot be projected is infinite.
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


def find_key(keys: Sequence[int], number: int) -> int | None:
    """Where a key's value is. After a header, each key is (id, location, count, value)."""
    return next((at + 3 for at in range(4, len(keys) - 3, 4) if keys[at] == number), None)
