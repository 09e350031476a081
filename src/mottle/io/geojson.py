"""Polygons as GeoJSON: in pixels for QuPath, or in longitude and latitude for maps."""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from mottle.core.georeference import LONGITUDE_LATITUDE, parse_crs, transformer, unwrap
from mottle.core.image import Image
from mottle.io.atomic import atomic_path
from mottle.measure.outlines import Outlines, Polygons

# QuPath slows down on many annotations, and has the lighter "detections" for such numbers.
_MOST_ANNOTATIONS = 5000
_BLOCK_POLYGONS = 4096
# The rounding error allowed past the date line, in degrees: a tenth of a millimetre.
_SLACK = 1e-9


def feature_collection(polygons: Polygons, colors: np.ndarray) -> dict[str, Any]:
    """A FeatureCollection, with each polygon's row of the table as its properties."""
    frame = _Frame(polygons.image)
    return {**frame.header, "features": list(_features(polygons, frame, colors))}


def write_geojson(path: str | os.PathLike[str], polygons: Polygons, colors: np.ndarray) -> None:
    """Write `feature_collection`, a feature at a time."""
    frame = _Frame(polygons.image)
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    with atomic_path(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write(encode(frame.header)[:-1] + ',"features":[')
        separator = "\n"
        for feature in _features(polygons, frame, colors):
            file.write(separator + encode(feature))
            separator = ",\n"
        file.write("\n]}\n")


class _Frame:
    """The coordinates that an image's polygons are written in."""

    def __init__(self, image: Image) -> None:
        self.image, self.crs = image, image.georeference and image.georeference.crs
        self.header: dict[str, Any] = {"type": "FeatureCollection"}
        self.middle = self._middle_longitude() if self.crs else None
        if self.crs and self.middle is None:
            self.header["crs"] = {"type": "name", "properties": {"name": self.crs}}

    def place(self, outlines: Outlines) -> Outlines:
        """Outlines in pixels, moved into this frame. Longitudes run on past the date line."""
        if self.middle is None or self.crs == LONGITUDE_LATITUDE:
            return outlines.placed(self.image)
        outlines = outlines.placed(self.image, bends=True)
        x, y = transformer(self.crs, LONGITUDE_LATITUDE).transform(*outlines.points.T)
        return replace(outlines, points=np.column_stack([unwrap(x, self.middle), y]).round(10))

    def _middle_longitude(self) -> float | None:
        """The scene's central longitude, or None if its polygons cannot be in WGS 84.

        That is so for a view from space, a local grid, another planet, or a scene over a pole.
        """
        from pyproj.exceptions import ProjError

        assert self.image.georeference
        if not parse_crs(self.crs).geodetic_crs:
            return None
        try:
            to_globe = transformer(self.crs, LONGITUDE_LATITUDE).transform
        except ProjError:
            return None
        height, width = self.image.shape
        corners = np.array([(0, 0), (0, width), (height, width), (height, 0), (0, 0)])
        border = np.linspace(corners[:-1], corners[1:], 32, axis=1).reshape(-1, 2)
        longitudes = to_globe(*self.image.georeference.to_map(*border.T))[0]
        if not np.isfinite(longitudes).all():
            return None
        longitudes = np.unwrap(longitudes, period=360)
        is_polar = abs(longitudes[-1] - longitudes[0]) > 180
        return None if is_polar else float(longitudes.min() + longitudes.max()) / 2


def _features(polygons: Polygons, frame: _Frame, colors: np.ndarray) -> Iterator[dict[str, Any]]:
    batches, table, image = polygons
    kind = "annotation" if len(next(iter(table.values()))) <= _MOST_ANNOTATIONS else "detection"
    for outlines in (frame.place(each) for each in batches if len(each.labels)):
        is_past = abs(outlines.points[:, 0]) > (math.inf if frame.middle is None else 180 + _SLACK)
        crossing = np.logical_or.reduceat(is_past, outlines.rings[outlines.polygons[:-1]])
        for first in range(0, len(outlines.labels), _BLOCK_POLYGONS):
            rows = outlines.labels[first : first + _BLOCK_POLYGONS] - 1
            columns = [column[rows].tolist() for column in table.values()]
            for polygon, values in enumerate(zip(*columns, strict=True), first):
                properties = dict(zip(table, values, strict=True))
                if image.georeference is None:
                    properties = _for_qupath(properties, kind, colors)
                ends = outlines.rings[
                    outlines.polygons[polygon] : outlines.polygons[polygon + 1] + 1
                ]
                rings = [outlines.points[a:b].tolist() for a, b in pairwise(ends.tolist())]
                geometry = {"type": "Polygon", "coordinates": rings}
                if crossing[polygon]:
                    geometry = _cut_at_date_line(rings)
                yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _cut_at_date_line(rings: list[Any]) -> dict[str, Any]:
    """Split polygons at the date line (RFC 7946), or a GIS would draw them round the globe."""
    import shapely.affinity

    whole = shapely.make_valid(shapely.Polygon(rings[0], rings[1:]))
    parts = [
        shapely.affinity.translate(part, -turn)
        for turn in (-360, 0, 360)
        for part in shapely.get_parts(whole & shapely.box(turn - 180, -180, turn + 180, 180))
        if part.area
    ]
    cut = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    return json.loads(shapely.to_geojson(shapely.orient_polygons(cut)))


def _for_qupath(row: dict[str, Any], kind: str, colors: np.ndarray) -> dict[str, Any]:
    """QuPath takes only numbers as measurements."""
    told: dict[str, Any] = {"objectType": kind}
    if (name := row.pop("class_name", None)) and "class" in row:
        told["classification"] = {"name": name, "color": colors[row["class"]].tolist()}
    told |= {key: row[key] for key in ("region", "object", "class") if key in row}
    told |= {key: row.pop(key) for key in ("area_unit", "unit") if key in row}
    if "touches_edge" in row:
        row["touches_edge"] = int(row["touches_edge"])
    return told | {"measurements": row}
