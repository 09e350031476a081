"""Write each kind of output from a result."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.io.atomic import write_atomically
from mottle.io.csv import write_csv
from mottle.io.rasters import write_bands, write_labels, write_picture
from mottle.outputs.kinds import check_kinds, output_name, raster_format
from mottle.tiled.opening import need_extra

if TYPE_CHECKING:
    from mottle.api.result import Result


def save_result(
    result: "Result",
    directory: str | os.PathLike[str],
    kinds: str | Iterable[str],
    stem: str | None,
    raster: str | None,
    simplify: float,
    overwrite: bool,
) -> dict[str, Path]:
    """`Result.save`."""
    paths = output_paths(result.image, directory, kinds, stem, raster, overwrite)
    for kind, path in paths.items():
        write_output(result, kind, path, simplify)
    return paths


def output_paths(
    image: Image,
    directory: str | os.PathLike[str],
    kinds: str | Iterable[str],
    stem: str | None,
    raster: str | None,
    overwrite: bool,
) -> dict[str, Path]:
    """Where each kind of output goes."""
    raster = raster_format(image.name, raster or ("tif" if image.georeference else None))
    stem = stem or Path(image.name).stem or "image"
    paths = {kind: Path(directory, output_name(stem, kind, raster)) for kind in check_kinds(kinds)}
    for path in paths.values():
        if path.exists() and not overwrite:
            raise MottleError(f"{path} exists: give another stem, or overwrite=True to replace it")
    return paths


def write_output(result: "Result", kind: str, path: Path, simplify: float = 0) -> None:
    """Write one kind of output, computing only what it needs."""
    image, names = result.image, result.model.class_names
    match kind:
        case "overlay":
            write_picture(path, result.overlay(), image)
        case "classes":
            write_labels(path, result.classes, like=image, names=names)
        case "regions":
            write_labels(path, result.regions, like=image)
        case "memberships":
            write_bands(path, result.memberships, image, names)
        case "confidence" | "novelty" | "embedding":
            write_bands(path, getattr(result, kind), image)
        case "table":
            write_csv(path, result.region_table())
        case "shares":
            write_csv(path, result.class_table())
        case "polygons":
            from mottle.io.geojson import write_geojson
            from mottle.measure.outlines import trace_outlines

            outlines = trace_outlines(result.regions).simplified(simplify)
            write_geojson(path, [outlines], result.region_table(), image)
        case "zarr":
            need_extra()
            from mottle.tiled.outputs import write_zarr

            write_zarr(result, path)
        case "stages":
            from mottle.outputs.pictures.stages import stages_picture

            write_picture(path, stages_picture(result))
        case "viewer":
            from mottle.outputs.viewer.page import viewer_html

            write_atomically(path, viewer_html(result))
