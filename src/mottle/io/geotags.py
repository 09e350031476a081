"""Read GeoTIFF's tags without GDAL."""

import contextlib
import math
from typing import Any

import numpy as np

from mottle.core.georeference import (
    DOUBLES_TAG,
    KEYS_TAG,
    MATRIX_TAG,
    PROJECTED_KEY,
    SCALE_TAG,
    TEXT_TAG,
    TIEPOINTS_TAG,
    USER_DEFINED,
    Georeference,
    find_key,
)
from mottle.core.image import PixelSize

GDAL_METADATA_TAG, GDAL_NODATA_TAG = 42112, 42113
_RASTER_KEY, _UNIT_KEY = 1025, 3076
_PIXEL_IS_AREA, _PIXEL_IS_POINT = 1, 2
_UNITS = {9001: "m", 9002: "ft", 9003: "ft", 9036: "km"}
_UNIT_CODES = {"metre": 9001, "foot": 9002, "US survey foot": 9003}


def read_georeference(tags: Any) -> Georeference | None:
    """The georeference in a page's tifffile tags, if it has one."""
    scale, ties, matrix = (tags.valueof(code) for code in (SCALE_TAG, TIEPOINTS_TAG, MATRIX_TAG))
    points: tuple[tuple[float, ...], ...] = ()
    if matrix is not None:
        transform = np.reshape(matrix, (4, 4))[:2, [0, 1, 3]].ravel()
    elif ties is not None and scale is not None:
        column, row, _, x, y = np.ravel(ties)[:5]
        transform = np.array([scale[0], 0, x - column * scale[0], 0, -scale[1], y + row * scale[1]])
    elif ties is not None and np.size(ties) >= 18:
        columns, rows, _, *places = np.reshape(ties, (-1, 6)).T
        points = tuple(map(tuple, np.column_stack([columns, rows, *places]).tolist()))
        corners = np.column_stack([columns, rows, np.ones(len(rows))])
        transform = np.linalg.lstsq(corners, np.transpose(places[:2]))[0].T.ravel()
    else:
        return None
    keys = [int(key) for key in tags.valueof(KEYS_TAG, ())]
    raster = find_key(keys, _RASTER_KEY)
    shift = -0.5 if raster and keys[raster] == _PIXEL_IS_POINT else 0
    if raster:
        keys[raster] = _PIXEL_IS_AREA
    doubles = tuple(np.ravel(tags.valueof(DOUBLES_TAG, ())).tolist())
    text = tags.valueof(TEXT_TAG, "")
    return Georeference(tuple(transform.tolist()), tuple(keys), doubles, text, points).window(
        shift, shift
    )


def map_pixel_size(georeference: Georeference) -> PixelSize | None:
    """A pixel's sides in the map's unit, or None if the file does not name that unit."""
    a, b, _, d, e, _ = georeference.transform
    unit = "degree" if georeference.is_geographic else _UNITS.get(_unit_code(georeference))
    return PixelSize(math.hypot(b, e), math.hypot(a, d), unit) if unit else None


def _unit_code(georeference: Georeference) -> int:
    """GeoTIFF 1.1 leaves the unit to the CRS's code, which only GDAL's database can look up."""
    given, crs = georeference.key(_UNIT_KEY), georeference.key(PROJECTED_KEY)
    if given or not 0 < crs < USER_DEFINED:
        return given
    with contextlib.suppress(ImportError, ValueError):
        from rasterio.crs import CRS

        return _UNIT_CODES.get(CRS.from_epsg(crs).linear_units, 0)
    return 0
