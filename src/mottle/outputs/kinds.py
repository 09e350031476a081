"""The kinds of output: the name of each one's file, what it needs, and how it is written.

Writers import what is slow to load only when their kind is asked for.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from mottle.core.errors import MottleError, import_extra
from mottle.io.atomic import write_atomically
from mottle.io.csv import write_csv
from mottle.io.rasters import write_label_raster, write_picture
from mottle.io.suffixes import TIFF_SUFFIXES
from mottle.io.tiff_writer import write_tiff
from mottle.outputs.pictures.overlay import overlay_image
from mottle.outputs.products import InMemory, Products


@dataclass(frozen=True)
class Kind:
    """One kind of output.

    Attributes
    ----------
    extension
        None is "png" or "tif", as suits the input.
    needs
        What a run in tiles must keep for it, or None if it needs the whole in memory.
    write
        It is given the products, the path, and how far polygons may cut corners.
    """

    extension: str | None
    needs: tuple[str, ...] | None
    write: Callable[[Any, Path, float], None]


def _overlay(products: Products, path: Path, _: float) -> None:
    layers = products.layers()
    write_picture(path, overlay_image(*layers), like=layers[0])


def _classes(products: Products, path: Path, _: float) -> None:
    names, colors = products.model.class_names, products.model.class_colors
    write_label_raster(path, products.raster("classes"), products.image, names, colors)


def _regions(products: Products, path: Path, _: float) -> None:
    write_label_raster(path, products.raster("regions"), products.image, ())


def _measure(name: str, products: Products, path: Path, _: float) -> None:
    names = products.model.class_names if name == "memberships" else ()
    write_tiff(path, products.raster(name), products.image, valid=products.valid, names=names)


def _table(products: Products, path: Path, _: float) -> None:
    write_csv(path, products.region_table())


def _shares(products: Products, path: Path, _: float) -> None:
    write_csv(path, products.class_table())


def _polygons(products: Products, path: Path, simplify: float) -> None:
    from mottle.io.geojson import write_geojson

    outlines, table = products.outlines(simplify), products.region_table()
    write_geojson(path, outlines, table, products.image, products.model.class_colors)


def _stages(products: InMemory, path: Path, _: float) -> None:
    from mottle.outputs.pictures.stages import stages_picture

    write_picture(path, stages_picture(products.result))


def _viewer(products: InMemory, path: Path, _: float) -> None:
    from mottle.outputs.viewer.page import viewer_html

    write_atomically(path, viewer_html(products.result))


def _zarr(products: Products, path: Path, _: float) -> None:
    import_extra("zarr", "large")
    from mottle.io.ome_zarr import write_zarr

    write_zarr(path, products.image, products.raster, products.model)


DEFAULT_KINDS = ("overlay", "classes", "regions")
# They are written in this order. "zarr" is last, since it takes the pyramids away.
KINDS = {
    "overlay": Kind(None, ("overview",), _overlay),
    "classes": Kind(None, ("classes",), _classes),
    "regions": Kind(None, ("regions",), _regions),
    **{
        name: Kind("tif", (name, "valid"), partial(_measure, name))
        for name in ("memberships", "confidence", "novelty", "embedding")
    },
    "stages": Kind("png", None, _stages),
    "polygons": Kind("geojson", ("sums", "outlines"), _polygons),
    "table": Kind("csv", ("sums",), _table),
    "shares": Kind("csv", (), _shares),
    "viewer": Kind("html", None, _viewer),
    "zarr": Kind("ome.zarr", ("pixels", "classes", "regions"), _zarr),
}


def check_kinds(kinds: str | Iterable[str]) -> tuple[str, ...]:
    """Kinds in their usual order, from names or lists with commas. "table" brings "shares"."""
    lists = [kinds] if isinstance(kinds, str) else kinds
    wanted = {kind.strip() for names in lists for kind in str(names).split(",")}
    if unknown := wanted - {*KINDS, "all"}:
        raise MottleError(f"there is no output {min(unknown)!r}: choose from {', '.join(KINDS)}")
    if "table" in wanted:
        wanted.add("shares")
    if "all" in wanted:
        wanted |= KINDS.keys() - {"zarr"}  # That one holds a copy of the image.
    return tuple(kind for kind in KINDS if kind in wanted)


def raster_format(name: str, wanted: str | None = None) -> str:
    """The format of the overlay and labels of an input with this name, unless one is wanted."""
    if wanted not in (None, "png", "tif"):
        raise MottleError(f'format must be "png" or "tif", not {wanted!r}')
    return wanted or ("tif" if Path(name).suffix.lower() in (*TIFF_SUFFIXES, ".zarr") else "png")


def output_name(stem: str, kind: str, raster: str) -> str:
    """STEM.KIND.EXT, where `raster` is the format of the overlay and labels."""
    return f"{stem}.{'labels' if kind == 'zarr' else kind}.{KINDS[kind].extension or raster}"
