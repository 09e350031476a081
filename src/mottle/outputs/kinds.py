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
from mottle.io.suffixes import DATA_SUFFIXES, JPEG_2000_SUFFIXES, TIFF_SUFFIXES
from mottle.io.tiff_writer import write_tiff
from mottle.outputs.pictures.overlay import class_overlay_image, overlay_image
from mottle.outputs.products import InMemory, Products


@dataclass(frozen=True)
class Kind:
    """One kind of output.

    Attributes
    ----------
    ending
        What follows the stem, where "{raster}" is "png" or "tif", as suits the input.
    needs
        What a run in tiles must keep for it, or None if it needs the whole in memory.
    write
        It is given the products, the path, and how far polygons may cut corners.
    in_all
        Whether "all" asks for it.
    extra
        The optional library that it needs, and the extra that installs that.
    """

    ending: str
    needs: tuple[str, ...] | None
    write: Callable[[Any, Path, float], None]
    in_all: bool = True
    extra: tuple[str, str] | None = None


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


def _geojson(name: str, products: Products, path: Path, simplify: float) -> None:
    from mottle.io.geojson import write_geojson

    write_geojson(path, getattr(products, name)(simplify), products.model.class_colors)


def _geopackage(name: str, products: Products, path: Path, simplify: float) -> None:
    from mottle.io.geopackage import write_geopackage

    write_geopackage(path, getattr(products, name)(simplify), path.stem)


def _class_overlay(products: Products, path: Path, _: float) -> None:
    image, classes = products.class_layers()
    write_picture(path, class_overlay_image(image, classes, products.model.class_colors), image)


def _class_masks(products: Products, path: Path, _: float) -> None:
    from mottle.outputs.class_masks import write_class_masks

    image, classes = products.image, products.raster("classes")
    raster = raster_format(image.name, "tif" if image.georeference else None)
    write_class_masks(path, classes, image, products.model.class_names, raster)


def _stages(products: InMemory, path: Path, _: float) -> None:
    from mottle.outputs.pictures.stages import stages_picture

    write_picture(path, stages_picture(products.result))


def _viewer(products: InMemory, path: Path, _: float) -> None:
    from mottle.outputs.viewer.page import viewer_html

    write_atomically(path, viewer_html(products.result))


def _zarr(products: Products, path: Path, _: float) -> None:
    from mottle.io.ome_zarr import write_zarr

    write_zarr(path, products.image, products.raster, products.model)


_RASTER = "{kind}.{raster}"
_POLYGONS = {"polygons": ("sums", "outlines"), "class_polygons": ("patches",)}
DEFAULT_KINDS = ("overlay", "classes", "regions")
# They are written in this order. "zarr" is last, since it takes the pyramids away.
KINDS = {
    "overlay": Kind(_RASTER, ("overview",), _overlay),
    "classes": Kind(_RASTER, ("classes",), _classes),
    "regions": Kind(_RASTER, ("regions",), _regions),
    "class_overlay": Kind(_RASTER, ("class_overview",), _class_overlay),
    "class_masks": Kind("{kind}", ("classes",), _class_masks, in_all=False),
    **{
        name: Kind("{kind}.tif", (name, "valid"), partial(_measure, name))
        for name in ("memberships", "confidence", "novelty", "embedding")
    },
    "stages": Kind("{kind}.png", None, _stages),
    **{
        name: Kind("{kind}.geojson", needs, partial(_geojson, name))
        for name, needs in _POLYGONS.items()
    },
    **{
        name.replace("polygons", "geopackage"): Kind(
            f"{name}.gpkg", needs, partial(_geopackage, name), False, ("pyogrio", "geo")
        )
        for name, needs in _POLYGONS.items()
    },
    "table": Kind("{kind}.csv", ("sums",), _table),
    "shares": Kind("{kind}.csv", (), _shares),
    "viewer": Kind("{kind}.html", None, _viewer),
    "zarr": Kind(
        "labels.ome.zarr", ("pixels", "classes", "regions"), _zarr, False, ("zarr", "large")
    ),
}
POLYGON_KINDS = {name for name, kind in KINDS.items() if kind.needs in _POLYGONS.values()}


def check_kinds(kinds: str | Iterable[str]) -> tuple[str, ...]:
    """Kinds in their usual order, from names or lists with commas. "table" brings "shares"."""
    lists = [kinds] if isinstance(kinds, str) else kinds
    wanted = {kind.strip() for names in lists for kind in str(names).split(",")}
    if unknown := wanted - {*KINDS, "all"}:
        raise MottleError(f"there is no output {min(unknown)!r}: choose from {', '.join(KINDS)}")
    if "table" in wanted:
        wanted.add("shares")
    if "all" in wanted:
        wanted |= {name for name, kind in KINDS.items() if kind.in_all}
    for name, kind in KINDS.items():
        if name in wanted and kind.extra:
            import_extra(*kind.extra)
    return tuple(kind for kind in KINDS if kind in wanted)


def raster_format(name: str, wanted: str | None = None) -> str:
    """The format of the overlay and labels of an input with this name, unless one is wanted."""
    if wanted not in (None, "png", "tif"):
        raise MottleError(f'format must be "png" or "tif", not {wanted!r}')
    may_be_large = *TIFF_SUFFIXES, *JPEG_2000_SUFFIXES, *DATA_SUFFIXES, ".zarr"
    return wanted or ("tif" if Path(name).suffix.lower() in may_be_large else "png")


def output_name(stem: str, kind: str, raster: str) -> str:
    """STEM.KIND.EXT, where `raster` is the format of the overlay and labels."""
    ending = KINDS[kind].ending.format(kind=kind, raster=raster)
    return f"{stem}.{ending}"
