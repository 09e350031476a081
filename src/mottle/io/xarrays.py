"""An xarray with what its dimensions, coordinates and CF attributes say, as rioxarray has them."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference, parse_crs
from mottle.core.image import check_size
from mottle.core.pixels import plain_numbers
from mottle.core.units import map_pixel_size
from mottle.io.arrays import View, array_source
from mottle.io.encoding import Encoding
from mottle.io.source import Source

_ROWS = ("y", "lat", "latitude", "row", "northing")
_COLUMNS = ("x", "lon", "longitude", "column", "col", "easting")


def from_xarray(array: Any, channel_axis: Any = "auto", color: str = "auto") -> Source:
    """A `DataArray`, or a `Dataset`'s variables as bands. Dask's chunks stay where they are."""
    if hasattr(array, "data_vars"):
        images = array[[name for name, each in array.data_vars.items() if each.ndim > 1]]
        described, array = list(images.data_vars.values()), images.to_dataarray("variable")
    else:
        described = [array]
    array = _channels_last(array, channel_axis)
    if array.chunks is None:
        check_size(*array.shape)
    samples = plain_numbers(array.values, copy=True) if array.chunks is None else array.data
    count, place = array.shape[2], _georeference(array, described[0])
    names = array.attrs.get("long_name", ())
    if array[array.dims[2]].dtype.kind in "OUT":
        names = array[array.dims[2]].values
    names = tuple(map(str, np.ravel(names))) if np.size(names) == count else ()

    def attribute(default: float, *keys: str) -> tuple[float, ...]:
        found = ([each.attrs.get(key) for key in keys] for each in described)
        given = [next((value for value in own if value is not None), default) for own in found]
        return tuple(np.resize(np.array(given, float), count).tolist())

    # Named bands are measurements. So are a map's, but for 8-bit ones, which GDAL takes for colour.
    is_measured = count > 1 and color != "srgb" and (names or (place and samples.dtype != np.uint8))
    encoding = Encoding("bands") if is_measured else array_source(samples, color).encoding
    scales, offsets = attribute(1, "scales", "scale_factor"), attribute(0, "offsets", "add_offset")
    encoding = replace(
        encoding,
        names=names,
        nodata=attribute(math.nan, "_FillValue", "nodata", "missing_value"),
        calibration=tuple(zip(scales, offsets, strict=True)),
    )
    return Source(samples, encoding, 1, map_pixel_size(place), place)


def _channels_last(array: Any, channel_axis: Any) -> Any:
    rows, columns = (
        next((dim for dim in array.dims if str(dim).lower() in names), None)
        for names in (_ROWS, _COLUMNS)
    )
    if rows is None or columns is None:
        index = View.of(array, channel_axis).index
        rows, columns = (array.dims[index.index(axis)] for axis in "yx")
    others = [dim for dim in array.dims if dim not in (rows, columns)]
    array = array.squeeze([dim for dim in others if array.sizes[dim] == 1], drop=True)
    if array.ndim > 3 or 0 in array.shape:
        raise MottleError(
            f"it has the dimensions {dict(array.sizes)}: select rows, columns and bands alone, "
            "or give stack_axis"
        )
    array = array.transpose(rows, columns, ...)
    return array if array.ndim == 3 else array.expand_dims("only band", axis=2)


def _georeference(array: Any, described: Any) -> Georeference | None:
    name = described.encoding.get("grid_mapping") or described.attrs.get("grid_mapping")
    mapping = getattr(array.coords.get(name or "spatial_ref"), "attrs", {})
    text = mapping.get("crs_wkt") or mapping.get("spatial_ref") or described.attrs.get("crs")
    code = text and parse_crs(text).to_epsg(min_confidence=100)
    c, a, b, f, d, e = map(float, mapping.get("GeoTransform", "0 1 0 0 0 1").split())
    # Slicing changes the coordinates, and leaves the recorded transform as it was.
    if not (b or d) and all(dim in array.coords for dim in array.dims[:2]):
        if not (text or mapping):
            return None
        (f, e), (c, a) = _axis(array[array.dims[0]], e), _axis(array[array.dims[1]], a)
    if (a, b, c, d, e, f) == (1, 0, 0, 0, 1, 0):
        return None
    return Georeference((a, b, c, d, e, f), f"EPSG:{code}" if code else text)


def _axis(coordinate: Any, recorded_step: float) -> tuple[float, float]:
    """The first pixel's edge, and the step, from the pixels' centres."""
    centres = coordinate.values.astype(float)
    step = (centres[-1] - centres[0]) / (len(centres) - 1) if len(centres) > 1 else recorded_step
    if not np.allclose(np.diff(centres), step, rtol=0.05, atol=0):
        raise MottleError(f"its coordinate {coordinate.name} is not evenly spaced")
    return float(centres[0] - step / 2), float(step)
