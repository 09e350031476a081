"""GeoTIFF's tags, read and written without GDAL. The coordinate system is carried as it is."""

import contextlib
import io
import math
from typing import Any

import numpy as np

from mottle.core.errors import import_extra
from mottle.core.image import Georeference, PixelSize

GDAL_METADATA_TAG, GDAL_NODATA_TAG = 42112, 42113
_SCALE, _TIEPOINTS, _MATRIX, _KEYS, _DOUBLES, _TEXT = 33550, 33922, 34264, 34735, 34736, 34737
_MODEL_KEY, _RASTER_KEY, _GEOGRAPHIC_KEY, _PROJECTED_KEY, _UNIT_KEY = 1024, 1025, 2048, 3072, 3076
_GEOGRAPHIC_MODEL = 2
_PIXEL_IS_AREA, _PIXEL_IS_POINT = 1, 2
_USER_DEFINED = 32767
_UNITS = {9001: "m", 9002: "ft", 9003: "ft", 9036: "km"}
_UNIT_CODES = {"metre": 9001, "foot": 9002, "US survey foot": 9003}


def read_georeference(tags: Any) -> Georeference | None:
    """The georeference in a page's tifffile tags, if it has one."""
    scale, ties, matrix = (tags.valueof(code) for code in (_SCALE, _TIEPOINTS, _MATRIX))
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
    keys = [int(key) for key in tags.valueof(_KEYS, ())]
    raster = _find_key(keys, _RASTER_KEY)
    shift = -0.5 if raster and keys[raster] == _PIXEL_IS_POINT else 0
    if raster:
        keys[raster] = _PIXEL_IS_AREA
    doubles = tuple(np.ravel(tags.valueof(_DOUBLES, ())).tolist())
    text = tags.valueof(_TEXT, "")
    return Georeference(tuple(transform.tolist()), tuple(keys), doubles, text, points).window(
        shift, shift
    )


def georeference_tags(georeference: Georeference) -> list[tuple[Any, ...]]:
    """The `extratags` that make tifffile write a georeference."""
    a, b, c, d, e, f = georeference.transform
    doubles: dict[int, Any] = {_DOUBLES: georeference.doubles}
    if points := georeference.control_points:
        doubles[_TIEPOINTS] = np.insert(points, 2, 0, axis=1).ravel().tolist()
    elif b == d == 0 and e < 0 < a:
        doubles |= {_SCALE: (a, -e, 0), _TIEPOINTS: (0, 0, 0, c, f, 0)}
    else:
        doubles[_MATRIX] = (a, b, 0, c, d, e, 0, f, 0, 0, 0, 0, 0, 0, 0, 1)
    tags = [(code, "d", values) for code, values in doubles.items()]
    tags += [(_KEYS, "H", georeference.keys), (_TEXT, "s", georeference.text.encode())]
    return [(code, kind, len(values), values, True) for code, kind, values in tags if values]


def map_pixel_size(georeference: Georeference) -> PixelSize | None:
    """A pixel's sides in the map's unit, or None if the file does not name that unit."""
    a, b, _, d, e, _ = georeference.transform
    geographic = _key(georeference, _MODEL_KEY) == _GEOGRAPHIC_MODEL
    unit = "degree" if geographic else _UNITS.get(_unit_code(georeference))
    return PixelSize(math.hypot(b, e), math.hypot(a, d), unit) if unit else None


def describe_crs(georeference: Georeference) -> str | None:
    """The coordinate system as "EPSG:N" or, if the file defines its own, as GDAL's WKT for it."""
    geographic = _key(georeference, _MODEL_KEY) == _GEOGRAPHIC_MODEL
    code = _key(georeference, _GEOGRAPHIC_KEY if geographic else _PROJECTED_KEY)
    if 0 < code < _USER_DEFINED:
        return f"EPSG:{code}"
    if not (code or _key(georeference, _MODEL_KEY)):
        return None
    import tifffile

    content = io.BytesIO()
    tifffile.imwrite(content, np.zeros((1, 1), np.uint8), extratags=georeference_tags(georeference))
    with (
        import_extra("rasterio", "geo").MemoryFile(content.getvalue()) as file,
        file.open() as probe,
    ):
        crs = probe.crs or probe.gcps[1]
    return crs.to_wkt() if crs else None


def _unit_code(georeference: Georeference) -> int:
    """GeoTIFF 1.1 leaves the unit to the CRS's code, which only GDAL's database can look up."""
    given, crs = _key(georeference, _UNIT_KEY), _key(georeference, _PROJECTED_KEY)
    if given or not 0 < crs < _USER_DEFINED:
        return given
    with contextlib.suppress(ImportError, ValueError):
        from rasterio.crs import CRS

        return _UNIT_CODES.get(CRS.from_epsg(crs).linear_units, 0)
    return 0


def _key(georeference: Georeference, key: int) -> int:
    place = _find_key(georeference.keys, key)
    return georeference.keys[place] if place else 0


def _find_key(keys: list[int] | tuple[int, ...], key: int) -> int | None:
    """Where a key's value is. After a header, each key is (id, location, count, value)."""
    return next((at + 3 for at in range(4, len(keys) - 3, 4) if keys[at] == key), None)
