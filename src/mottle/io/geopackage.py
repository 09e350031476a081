"""Polygons as a GeoPackage, in the scene's own CRS."""

import warnings
from pathlib import Path

from mottle.core.errors import MottleError, import_extra
from mottle.io.scratch import scratch_folder
from mottle.measure.outlines import Polygons


def write_geopackage(path: Path, polygons: Polygons, layer: str) -> None:
    """One layer, with the table's columns as fields. A plain picture's is in pixels."""
    import shapely

    pyogrio, (batches, table, image) = import_extra("pyogrio", "geo"), polygons
    crs = image.georeference and image.georeference.crs
    # GDAL wants the file's own ending, which `atomic_path` does not give.
    with scratch_folder(path.parent) as folder, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        partial = folder / "layer.gpkg"
        for outlines in batches:
            shapes = shapely.to_wkb(outlines.placed(image).shapes())
            columns = [column[outlines.labels - 1] for column in table.values()]
            try:
                pyogrio.raw.write(
                    partial, shapes, columns, list(table),
                    layer=layer, geometry_type="Polygon", crs=crs, append=partial.exists(),
                )  # fmt: skip
            except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
                raise MottleError(f"cannot write {path}: {error}") from error
        partial.replace(path)
