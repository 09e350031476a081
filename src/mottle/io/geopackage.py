"""Polygons as a GeoPackage, in the scene's own CRS."""

import warnings
from itertools import chain
from pathlib import Path

import numpy as np

from mottle.core.errors import MottleError, import_extra
from mottle.io.scratch import scratch_folder
from mottle.measure.outlines import Polygons


def write_geopackage(path: Path, polygons: Polygons, layer: str) -> None:
    """One layer, with the table's columns as fields. A plain picture's is in pixels."""
    import shapely

    pyogrio, (batches, table, image) = import_extra("pyogrio", "geo"), polygons
    crs = image.georeference and image.georeference.crs
    # GDAL needs the .gpkg suffix, which `atomic_path`'s temporary name lacks.
    with scratch_folder(path.parent) as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        partial = folder / "layer.gpkg"
        found = ((each.labels, each.placed(image).shapes()) for each in batches if len(each.labels))
        no_rows = np.zeros(0, int), np.zeros(0, object)  # With no object, the layer is empty.
        for labels, shapes in chain([next(found, no_rows)], found):
            columns = [column[labels - 1] for column in table.values()]
            try:
                pyogrio.raw.write(
                    partial, shapely.to_wkb(shapes), columns, list(table),
                    layer=layer, geometry_type="Polygon", crs=crs, append=partial.exists(),
                )  # fmt: skip
            except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
                raise MottleError(f"cannot write {path}: {error}") from error
        partial.replace(path)
