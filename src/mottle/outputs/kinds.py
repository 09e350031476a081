"""The kinds of output, and the names of their files."""

from collections.abc import Iterable
from pathlib import Path

from mottle.core.errors import MottleError
from mottle.io.suffixes import TIFF_SUFFIXES

DEFAULT_KINDS = ("overlay", "classes", "regions")
# None is "png" or "tif", as suits the input.
EXTENSIONS = {
    **dict.fromkeys(DEFAULT_KINDS),
    **dict.fromkeys(("memberships", "confidence", "novelty", "embedding"), "tif"),
    "stages": "png",
    "polygons": "geojson",
    "table": "csv",
    "shares": "csv",
    "viewer": "html",
    "zarr": "ome.zarr",
}


def check_kinds(kinds: str | Iterable[str]) -> tuple[str, ...]:
    """Kinds in their usual order, from names or lists with commas. "table" brings "shares"."""
    lists = [kinds] if isinstance(kinds, str) else kinds
    wanted = {kind.strip() for names in lists for kind in str(names).split(",")}
    if unknown := wanted - {*EXTENSIONS, "all"}:
        raise MottleError(
            f"there is no output {min(unknown)!r}: choose from {', '.join(EXTENSIONS)}"
        )
    if "table" in wanted:
        wanted.add("shares")
    if "all" in wanted:
        wanted |= EXTENSIONS.keys() - {"zarr"}  # That one holds a copy of the image.
    return tuple(kind for kind in EXTENSIONS if kind in wanted)


def raster_format(name: str, wanted: str | None = None) -> str:
    """The format of the overlay and labels of an input with this name, unless one is wanted."""
    if wanted not in (None, "png", "tif"):
        raise MottleError(f'format must be "png" or "tif", not {wanted!r}')
    return wanted or ("tif" if Path(name).suffix.lower() in (*TIFF_SUFFIXES, ".zarr") else "png")


def output_name(stem: str, kind: str, raster: str) -> str:
    """STEM.KIND.EXT, where `raster` is the format of the overlay and labels."""
    return f"{stem}.{'labels' if kind == 'zarr' else kind}.{EXTENSIONS[kind] or raster}"
