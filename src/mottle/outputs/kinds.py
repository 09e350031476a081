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
from mottle.measure.columns import SIZES, Columns
from mottle.measure.outlines import Polygons
from mottle.measure.sizes import summary_table
from mottle.outputs.pictures.overlay import class_overlay_image, object_overlay_image, overlay_image
from mottle.outputs.products import InMemory, Objects, Products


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

    @property
    def has_columns(self) -> bool:
        """Whether it holds the measures of regions or objects."""
        return any(need.endswith("-sums") for need in self.needs or ())

    @property
    def shows_objects(self) -> bool:
        """Whether it needs a class whose objects to find."""
        return any(need.startswith("objects") for need in self.needs or ())


def _overlay(products: Products, path: Path, _: float) -> None:
    layers = products.layers()
    write_picture(path, overlay_image(*layers), like=layers[0])


def _classes(products: Products, path: Path, _: float) -> None:
    names, colors = products.model.class_names, products.model.class_colors
    write_label_raster(path, products.raster("classes"), products.image, names, colors)


def _labels(name: str, products: Products, path: Path, _: float) -> None:
    write_label_raster(path, products.raster(name), products.image, ())


def _measure(name: str, products: Products, path: Path, _: float) -> None:
    names = products.model.class_names if name == "memberships" else ()
    write_tiff(path, products.raster(name), products.image, valid=products.valid, names=names)


def _table(products: Products, path: Path, _: float) -> None:
    write_csv(path, products.table("regions"))


def _object_table(products: Products, path: Path, _: float) -> None:
    """It always has the diameters, from which a batch's sizes are worked out."""
    write_csv(path, products.table("objects", products.measuring.columns.including("diameter")))


def _sizes(products: Products, path: Path, _: float) -> None:
    write_csv(path, summary_table([products.sizes()[0]]))


def _histogram(products: Products, path: Path, _: float) -> None:
    from mottle.outputs.pictures.histogram import size_histogram

    write_picture(path, size_histogram(products.table("objects", SIZES)))


def _shares(products: Products, path: Path, _: float) -> None:
    write_csv(path, products.class_table())


def _slices(products: Any, path: Path, _: float) -> None:
    write_csv(path, products.slice_table())


def _polygons(kind: str, products: Products, simplify: float) -> Polygons:
    if kind == "class_polygons":
        return products.class_polygons(simplify)
    return products.polygons("regions" if kind == "polygons" else "objects", simplify)


def _geojson(name: str, products: Products, path: Path, simplify: float) -> None:
    from mottle.io.geojson import write_geojson

    write_geojson(path, _polygons(name, products, simplify), products.model.class_colors)


def _geopackage(name: str, products: Products, path: Path, simplify: float) -> None:
    from mottle.io.geopackage import write_geopackage

    write_geopackage(path, _polygons(name, products, simplify), path.stem)


def _class_overlay(products: Products, path: Path, _: float) -> None:
    image, classes = products.shown("classes")
    write_picture(path, class_overlay_image(image, classes, products.model.class_colors), image)


def _object_overlay(products: Products, path: Path, _: float) -> None:
    image, objects = products.shown("objects")
    write_picture(path, object_overlay_image(image, objects), image)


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

    objects = None
    if products.measuring.objects is not None:
        table = products.table("objects", Columns(("area", "diameter", "class_name")))
        objects = Objects(products.objects, table, ", ".join(sorted(set(table["class_name"]))))
    write_atomically(path, viewer_html(products.result, objects))


def _zarr(products: Products, path: Path, _: float) -> None:
    from mottle.io.ome_zarr import write_zarr

    write_zarr(path, products.image, products.raster, products.model)


_RASTER = "{kind}.{raster}"
_POLYGONS = {
    "polygons": ("regions-sums", "regions-outlines"),
    "class_polygons": ("patches",),
    "object_polygons": ("objects-sums", "objects-outlines"),
}
_OF_OBJECTS = {"objects", "object_table", "sizes", "histogram"}
# What is written unasked, of an image and of a stack, if it can be.
_USUAL = (
    {"overlay", "classes", "regions", "object_overlay", *_OF_OBJECTS},
    {"classes", "shares", "slices", *_OF_OBJECTS},
)
# They are written in this order. "zarr" is last, since it takes the pyramids away.
KINDS = {
    "overlay": Kind(_RASTER, ("regions-overview",), _overlay),
    "classes": Kind(_RASTER, ("classes",), _classes),
    "regions": Kind(_RASTER, ("regions",), partial(_labels, "regions")),
    "class_overlay": Kind(_RASTER, ("classes-overview",), _class_overlay),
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
    "table": Kind("{kind}.csv", ("regions-sums",), _table),
    "shares": Kind("{kind}.csv", (), _shares),
    "slices": Kind("{kind}.csv", (), _slices),
    "objects": Kind(_RASTER, ("objects",), partial(_labels, "objects")),
    "object_overlay": Kind(_RASTER, ("objects-overview",), _object_overlay),
    "object_table": Kind("objects.csv", ("objects-sums",), _object_table),
    "sizes": Kind("{kind}.csv", ("objects-sums",), _sizes),
    "histogram": Kind("sizes.png", ("objects-sums",), _histogram),
    "viewer": Kind("{kind}.html", None, _viewer),
    "zarr": Kind("labels.ome.zarr", ("pixels", "classes", "regions"), _zarr, False),
}
POLYGON_KINDS = {name for name, kind in KINDS.items() if kind.needs in _POLYGONS.values()}
_OF_ONE_PLANE = {"class_masks", "stages", "viewer", "zarr", *POLYGON_KINDS}


def check_kinds(
    kinds: str | Iterable[str],
    *,
    with_usual: bool = False,
    has_objects: bool = False,
    of_stack: bool = False,
) -> tuple[str, ...]:
    """Kinds in their usual order, from names or lists with commas. "table" brings "shares"."""
    lists = [kinds] if isinstance(kinds, str) else kinds
    wanted = {kind.strip() for names in lists for kind in str(names).split(",")}
    if unknown := wanted - {*KINDS, "all"}:
        raise MottleError(f"there is no output {min(unknown)!r}: choose from {', '.join(KINDS)}")
    obstacles = {name: _obstacle(name, has_objects, of_stack) for name in KINDS}
    if "table" in wanted:
        wanted.add("shares")
    offered = {name for name, kind in KINDS.items() if kind.in_all and "all" in wanted}
    offered |= _USUAL[of_stack] if with_usual else set()
    wanted |= {name for name in offered if not obstacles[name]}
    for name, kind in KINDS.items():
        if name in wanted and obstacles[name]:
            raise MottleError(f"cannot save {name} {obstacles[name]}")
        if name in wanted and kind.extra:
            import_extra(*kind.extra)
    return tuple(kind for kind in KINDS if kind in wanted)


def _obstacle(name: str, has_objects: bool, of_stack: bool) -> str:
    if of_stack and name in _OF_ONE_PLANE:
        return "of a stack: segment one slice, with --page N or result[index]"
    if name == "slices" and not of_stack:
        return "of an image that is not a stack"
    if KINDS[name].shows_objects and not has_objects:
        return "with no class for the objects: give --objects CLASS, or objects= in Python"
    return ""


def needs_of(kinds: Iterable[str]) -> set[str]:
    """What a run over tiles or slices must keep for these outputs."""
    return {need for kind in kinds for need in KINDS[kind].needs or ()}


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
