"""Read the shapes in GeoJSON, GeoPackage and shapefiles, and place them on an image's pixels.

Import this only for such a file, which `mottle.io.suffixes.is_vector` tells: it loads GEOS.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import shapely.geometry

from mottle.core.errors import MottleError, import_extra
from mottle.core.georeference import LONGITUDE_LATITUDE
from mottle.core.image import Image
from mottle.core.windows import Window
from mottle.io.opening import naming, read_signature

# Only these formats go to OGR, which would also open files that refer to others on the network.
_OGR_SIGNATURES = (b"SQLite format 3", b"\0\0\x27\x0a")
# Reprojection bends straight edges, so they are first split to at most this fraction of the shape's
# length.
_LONGEST_EDGE = 1 / 64


@dataclass(frozen=True)
class Feature:
    """A shapely geometry, with x in columns and y in rows from the image's corner, and its fields.

    QuPath's class is `fields["classification"]`, a dict with a "name" and a "color".
    """

    geometry: Any
    fields: dict[str, Any]


def read_features(
    path: str | os.PathLike[str], image: Image, *, may_miss: bool = False
) -> list[Feature]:
    """Every feature of a file, in its order. Only the image's shape and metadata are read.

    On a map, shapes are in their own CRS, or without one in the map's. On any other picture, and
    from QuPath, they are in the whole picture's finest pixels. Some may lie outside the image.
    """
    with naming(path):
        is_ogr = read_signature(Path(path)).startswith(_OGR_SIGNATURES)
        shapes, fields, crs = (_read_ogr if is_ogr else _read_geojson)(Path(path))
        kept = np.flatnonzero(~(shapely.is_missing(shapes) | shapely.is_empty(shapes)))
        if not kept.size:
            raise MottleError("it holds no shape")
        shapes, fields = shapes[kept], [fields[index] for index in kept]
        if crs and not image.georeference:
            raise MottleError("its shapes lie on a map, but the image has no georeference")
        if image.georeference and not any("objectType" in each for each in fields):
            if not (crs or is_ogr) and (abs(shapely.bounds(shapes)) <= (360, 90, 360, 90)).all():
                crs = LONGITUDE_LATITUDE  # As RFC 7946 has it.
            placed = _from_map(shapes, crs, image)
            hint = "" if crs and image.georeference.crs else ": one of the two names no CRS"
        else:
            origin, step = image.origin[::-1], image.step[::-1]
            placed = shapely.transform(shapes, lambda points: (points - origin) / step)
            hint = ", if they are in its pixels"
        if not (
            may_miss or shapely.intersects(placed, shapely.box(0, 0, *image.shape[::-1])).any()
        ):
            raise MottleError(f"all of its shapes lie outside {image.name or 'the image'}{hint}")
    return list(map(Feature, placed, fields))


class Burned:
    """(geometry, integer) pairs, rasterised on demand when indexed by a window.

    A polygon marks the pixels whose centres it holds, and a line or a point those that it lies on.
    Later shapes cover earlier ones, and the rest is 0.
    """

    def __init__(self, pairs: Iterable[tuple[Any, int]], shape: tuple[int, int]) -> None:
        self.shape = shape
        parts = [
            (marks, value)
            for geometry, value in pairs
            for part in shapely.get_parts(shapely.get_parts(geometry))
            if not (marks := self._marks(part)).is_empty
        ]
        self._parts = np.array(parts, object).reshape(-1, 2)
        self._bounds = shapely.bounds(self._parts[:, 0])

    def __getitem__(self, window: Window) -> np.ndarray:
        from rasterio import Affine
        from rasterio.features import rasterize

        (top, bottom, _), (left, right, _) = map(slice.indices, window, self.shape)
        near = (self._bounds[:, :2] < (right, bottom)) & (self._bounds[:, 2:] > (left, top))
        out = np.zeros((bottom - top, right - left), np.int32)
        if parts := self._parts[near.all(axis=1)].tolist():
            rasterize(parts, out=out, transform=Affine.translation(left, top))
        return out

    def _marks(self, part: Any) -> Any:
        """A line becomes the centres of its pixels, which no window's edge can then shift."""
        if shapely.get_dimensions(part) == 2:
            return part
        size = np.array(self.shape[::-1])
        inside = shapely.intersection(shapely.make_valid(part), shapely.box(0, 0, *size))
        points = shapely.get_coordinates(shapely.segmentize(inside, 0.5))
        return shapely.MultiPoint(np.unique(np.minimum(points // 1, size - 1), axis=0) + 0.5)


def _read_geojson(path: Path) -> tuple[np.ndarray, list[dict[str, Any]], str | None]:
    """OGR would take pixels for degrees, and refuses the bare list that QuPath can write."""
    content = json.loads(path.read_bytes())
    content = {"features": content} if isinstance(content, list) else content
    items = content.get("features", [content])
    geometries = [item.get("geometry", item) for item in items]
    if not all(each is None or "type" in each for each in geometries):
        raise MottleError("it is JSON, but not GeoJSON")
    shapes = np.array([each and shapely.geometry.shape(each) for each in geometries], object)
    crs = content.get("crs") and content["crs"]["properties"]["name"]
    return shapes, [item.get("properties") or {} for item in items], crs


def _read_ogr(path: Path) -> tuple[np.ndarray, list[dict[str, Any]], str | None]:
    pyogrio = import_extra("pyogrio", "geo")
    layers = [name for name, kind in pyogrio.list_layers(path.absolute()) if kind]
    if len(layers) != 1:
        raise MottleError(f"it must have one layer of shapes, not {', '.join(layers) or 'none'}")
    about, _, shapes, columns = pyogrio.raw.read(path.absolute(), layer=layers[0])
    fields: list[dict[str, Any]] = [{} for _ in shapes]
    for name, dtype, column in zip(about["fields"], about["dtypes"], columns, strict=True):
        for row, value in zip(fields, column.tolist(), strict=True):
            # A column of integers with a null in it comes as floats with NaN.
            row[name] = None if value != value else int(value) if "int" in dtype[:4] else value
    return shapely.from_wkb(shapes), fields, about["crs"]


def _from_map(shapes: np.ndarray, crs: str | None, image: Image) -> np.ndarray:
    """Shapes that the image's projection cannot show come back empty."""
    place = image.georeference
    assert place
    lengths = shapely.length(shapes)
    shapes = shapely.segmentize(shapes, np.where(lengths > 0, lengths * _LONGEST_EDGE, 1))
    placed = shapely.transform(
        shapes, lambda x, y: place.to_pixels(x, y, crs, image.shape)[::-1], interleaved=False
    )
    points, owners = shapely.get_coordinates(placed, return_index=True)
    placed[owners[~np.isfinite(points).all(axis=1)]] = shapely.Point()
    return placed
