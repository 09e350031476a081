"""Regions as GeoJSON: in pixels for QuPath, or in longitude and latitude for maps."""

import json
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from mottle.core.errors import import_extra
from mottle.core.image import Image
from mottle.io.atomic import atomic_path
from mottle.measure.outlines import Outlines
from mottle.measure.tables import Table

_LONGITUDE_LATITUDE = "EPSG:4326"
# In pixels. A projection bends a straight edge, and would make a longer one cross its neighbours.
_LONGEST_EDGE = 16
# QuPath slows down on many annotations, and has the lighter "detections" for such numbers.
_MOST_ANNOTATIONS = 5000
_BLOCK_POLYGONS = 4096


def feature_collection(
    batches: Iterable[Outlines], table: Table, image: Image, colors: np.ndarray
) -> dict[str, Any]:
    """A FeatureCollection with one polygon a region, and its row of `table` as properties."""
    frame = _Frame(image)
    features = [each for outlines in batches for each in _features(outlines, table, frame, colors)]
    return {**frame.header, "features": features}


def write_geojson(
    path: str | os.PathLike[str],
    batches: Iterable[Outlines],
    table: Table,
    image: Image,
    colors: np.ndarray,
) -> None:
    """Write `feature_collection`, a feature at a time. Only the image's metadata is read."""
    frame = _Frame(image)
    encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
    with atomic_path(path) as partial, partial.open("w", encoding="ascii") as file:
        file.write(encode(frame.header)[:-1] + ',"features":[')
        separator = "\n"
        for outlines in batches:
            for feature in _features(outlines, table, frame, colors):
                file.write(separator + encode(feature))
                separator = ",\n"
        file.write("\n]}\n")


class _Frame:
    """The coordinates that an image's polygons are written in."""

    def __init__(self, image: Image) -> None:
        self.image = image
        self.header: dict[str, Any] = {"type": "FeatureCollection"}
        self.crs = image.georeference and image.georeference.crs
        self.projected = self.crs not in (None, _LONGITUDE_LATITUDE)
        if self.projected and not self._fits_on_globe():
            self.projected = False
            self.header["crs"] = {"type": "name", "properties": {"name": self.crs}}

    def place(self, outlines: Outlines) -> Outlines:
        """Outlines in pixels, moved into this frame with their shells still anticlockwise."""
        if self.image.georeference is None:
            rows, columns = self.image.to_whole(outlines.points[:, 1], outlines.points[:, 0])
            return replace(outlines, points=np.column_stack([columns, rows]))
        if self.projected:
            outlines = outlines.densified(_LONGEST_EDGE)
        outlines = replace(outlines, points=self._locate(outlines.points))
        a, b, _, d, e, _ = self.image.georeference.transform
        return outlines.reversed() if a * e < b * d else outlines

    def _locate(self, points: np.ndarray) -> np.ndarray:
        assert self.image.georeference
        x, y = self.image.georeference.to_map(points[:, 1], points[:, 0])
        if not self.projected:
            return np.column_stack([x, y])
        warp = import_extra("rasterio.warp", "geo")
        return np.transpose(warp.transform(self.crs, _LONGITUDE_LATITUDE, x, y)).round(10)

    def _fits_on_globe(self) -> bool:
        """Not so for a view from space, a local grid, or a scene over a pole or the date line."""
        import_extra("rasterio", "geo")
        height, width = self.image.shape
        corners = np.array([(0, 0), (width, 0), (width, height), (0, height), (0, 0)])
        border = np.linspace(corners[:-1], corners[1:], 32, axis=1).reshape(-1, 2)
        try:
            longitudes = self._locate(border)[:, 0]
        except Exception:  # rasterio keeps the classes of PROJ's errors private.
            return False
        return bool(np.isfinite(longitudes).all() and np.abs(np.diff(longitudes)).max() < 180)


def _features(
    outlines: Outlines, table: Table, frame: _Frame, colors: np.ndarray
) -> Iterator[dict[str, Any]]:
    outlines = frame.place(outlines)
    kind = "annotation" if len(table["region"]) <= _MOST_ANNOTATIONS else "detection"
    for first in range(0, len(outlines.labels), _BLOCK_POLYGONS):
        rows = outlines.labels[first : first + _BLOCK_POLYGONS] - 1
        columns = [column[rows].tolist() for column in table.values()]
        for polygon, values in enumerate(zip(*columns, strict=True), first):
            properties = dict(zip(table, values, strict=True))
            if frame.image.georeference is None:
                properties = _for_qupath(properties, kind, colors[properties["class"]].tolist())
            ends = outlines.rings[outlines.polygons[polygon] : outlines.polygons[polygon + 1] + 1]
            rings = [
                outlines.points[start:stop].tolist() for start, stop in pairwise(ends.tolist())
            ]
            geometry = {"type": "Polygon", "coordinates": rings}
            yield {"type": "Feature", "geometry": geometry, "properties": properties}


def _for_qupath(row: dict[str, Any], kind: str, color: list[int]) -> dict[str, Any]:
    name, unit = row.pop("class_name"), row.pop("unit")
    return {
        "objectType": kind,
        "classification": {"name": name, "color": color},
        "region": row["region"],
        "class": row["class"],
        "unit": unit,
        "measurements": row,
    }
