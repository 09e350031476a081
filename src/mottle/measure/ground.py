"""How large an image's pixels are: under the microscope, or on the ground."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from mottle.core.georeference import LONGITUDE_LATITUDE, Georeference, parse_crs, transformer
from mottle.core.image import Image, PixelSize
from mottle.core.units import map_unit
from mottle.core.windows import split

# How far right and up one column and one row go: (a, b, d, e), each a number or an array.
Steps = tuple

# A projection whose scale error is under this, as UTM's is in its zone, is measured on its plane.
_TRUE_SCALE = 0.003
# Otherwise pixel areas are computed at this many points along each side, and interpolated.
_KNOTS_ALONG = 128
_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class Ground:
    """The scale of an image of this shape, in `unit`."""

    shape: tuple[int, int]
    size: PixelSize | None
    place: Georeference | None

    @staticmethod
    def of(image: Image) -> "Ground":
        """From its metadata. Tiles share one, and so what it has worked out."""
        return _shared(Ground(image.shape, image.pixel_size, image.georeference))

    @property
    def unit(self) -> str:
        """That of lengths."""
        if self.size is None:
            return "map unit" if self.place else "pixel"
        return "m" if self.place and self.size.unit == "degree" else self.size.unit

    def unit_columns(self, count: int) -> dict[str, np.ndarray]:
        """A table's columns for the units of its areas and of its lengths."""
        squared = self.unit if self.unit == "pixel" else f"{self.unit}²"
        return {
            "area_unit": np.full(count, squared, object),
            "unit": np.full(count, self.unit, object),
        }

    def steps(self, rows: np.ndarray, columns: np.ndarray) -> Steps:
        """At these points, counted from the top left corner."""
        return self._on_globe(rows, columns) if self._is_distorted else self._on_plane

    def areas(self, labels: np.ndarray, counts: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        """Of labels 1, 2, …, which have `counts` pixels in a block that starts at `origin`."""
        if not self._is_distorted:
            a, b, d, e = self._on_plane
            return counts * abs(a * e - b * d)
        areas = np.zeros(len(counts) + 1)
        rows, columns = (
            np.interp(start + np.arange(length) + 0.5, knots, np.arange(len(knots)))
            for start, length, knots in zip(origin, labels.shape, self._knots, strict=True)
        )
        across = _between(self._knot_areas.T, columns).T.copy()
        for part in split(slice(0, len(labels)), _ROWS_AT_ONCE):
            weights = _between(across, rows[part])
            areas += np.bincount(labels[part].ravel(), weights.ravel(), len(areas))
        return areas[1:]

    @cached_property
    def _on_plane(self) -> Steps:
        if self.place is None:
            return (self.size.x, 0.0, 0.0, -self.size.y) if self.size else (1.0, 0.0, 0.0, -1.0)
        a, b, _, d, e, _ = self.place.transform
        factor = (map_unit(self.place) or ("", 1.0))[1]
        return a * factor, b * factor, d * factor, e * factor

    @cached_property
    def _is_distorted(self) -> bool:
        if not (self.place and self.size) or self.size.unit == "degree":
            return bool(self.place and self.size)
        if not (self.place.crs and parse_crs(self.place.crs).is_projected):
            return False
        rows, columns = np.indices((5, 5)).reshape(2, -1) / 4 * np.reshape(self.shape, (2, 1))
        found = np.transpose(self._on_globe(rows, columns)).reshape(-1, 2, 2)
        scales = np.linalg.svdvals(found @ np.linalg.inv(np.reshape(self._on_plane, (2, 2))))
        return bool(np.abs(scales - 1).max() > _TRUE_SCALE)

    def _on_globe(self, rows: np.ndarray, columns: np.ndarray) -> Steps:
        """East and north, on the CRS's own ellipsoid."""
        assert self.place
        crs = parse_crs(self.place.crs or LONGITUDE_LATITUDE)
        to_angles = transformer(crs, crs.geodetic_crs).transform
        degrees = math.degrees(crs.geodetic_crs.axis_info[0].unit_conversion_factor)
        metres = 1 if self.unit == "m" else self.place.unit[1]
        # A hundredth of a pixel stays straight, even where a pixel spans degrees.
        start, *ends = (
            np.multiply(to_angles(*self.place.to_map(rows + down, columns + across)), degrees)
            for down, across in ((0, 0), (0, 0.01), (0.01, 0))
        )
        bearings, _, lengths = np.swapaxes([crs.get_geod().inv(*start, *e) for e in ends], 0, 1)
        bearings, lengths = np.radians(bearings), lengths * 100 / metres
        steps = np.concatenate([lengths * np.sin(bearings), lengths * np.cos(bearings)])
        # Past the globe's edge there is only the plane.
        return tuple(np.where(np.isfinite(steps).all(axis=0), steps, np.c_[[*self._on_plane]]))

    @cached_property
    def _knots(self) -> list[np.ndarray]:
        return [np.linspace(0.5, length - 0.5, min(length, _KNOTS_ALONG)) for length in self.shape]

    @cached_property
    def _knot_areas(self) -> np.ndarray:
        rows, columns = np.meshgrid(*self._knots, indexing="ij")
        a, b, d, e = self._on_globe(rows.ravel(), columns.ravel())
        return np.abs(a * e - b * d).reshape(rows.shape)


@lru_cache(4)
def _shared(ground: Ground) -> Ground:
    return ground


def _between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows at fractional places."""
    before, after = values[places.astype(int)], values[np.ceil(places).astype(int)]
    return before + (after - before) * (places % 1)[:, None]
