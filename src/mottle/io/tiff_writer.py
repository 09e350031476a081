"""Write an array, or a filled `Pyramid` as tiles with overviews, as a TIFF with its metadata."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Union

import numpy as np

from mottle.core.codecs import codec_threads
from mottle.core.image import Image
from mottle.core.palette import label_colors
from mottle.core.units import in_micrometres
from mottle.io.atomic import atomic_path
from mottle.io.placing import geotiff_tags, write_side_file
from mottle.io.source import SOFTWARE

if TYPE_CHECKING:
    from mottle.io.pyramid import Pyramid

Raster = Union[np.ndarray, "Pyramid"]

_OVERVIEW, _MASK = 1, 4
_COLORMAP_TAG, _GDAL_METADATA_TAG, _GDAL_NODATA_TAG = 320, 42112, 42113
# The limits of a classic TIFF, with 32-bit offsets: in bytes of pixels, and of non-blank chunks.
_MOST_CLASSIC_BYTES, _MOST_CLASSIC_CHUNK_BYTES = 2**32 - 2**25, 2**31


def write_tiff(
    path: str | os.PathLike[str],
    values: Raster,
    like: Image | None,
    *,
    valid: Raster | None = None,
    names: Sequence[str] = (),
    colors: np.ndarray | None = None,
    photometric: str = "minisblack",
    lookup: np.ndarray | None = None,
) -> None:
    """Write (H, W[, C]) values with the pixel size or georeference of `like`.

    `valid` becomes a mask band. With `colors`, the start of a colour table, the values are labels
    and have 0 as nodata. `names` are those of the bands, or of labels 1, 2, … `lookup` maps a
    pyramid's values to others.
    """
    import tifffile

    if isinstance(values, np.ndarray):
        big = values.nbytes > _MOST_CLASSIC_BYTES
    else:
        big = sum(f.stat().st_size for f in values.folder.rglob("*")) > _MOST_CLASSIC_CHUNK_BYTES
    masks = None if valid is None else _pages(valid, np.array([False, True]))
    common: dict[str, Any] = {"compression": "zlib", "metadata": None}
    common["maxworkers"] = codec_threads.get()
    shown: dict[str, Any] = {"photometric": photometric}
    if is_labels := colors is not None:
        first = values if isinstance(values, np.ndarray) else values.levels[0]
        shown |= color_table(colors, first.dtype.itemsize)
    first_role = shown | tiff_metadata(like, names, is_labels)
    first_role["extratags"] += shown.get("extratags", [])
    with atomic_path(path) as partial, tifffile.TiffWriter(partial, bigtiff=big) as file:
        for level, page in enumerate(_pages(values, lookup)):
            role: dict[str, Any] = {"subfiletype": _OVERVIEW, **shown} if level else first_role
            file.write(**page, **common, **role)
            if masks:
                kind = _MASK | _OVERVIEW if level else _MASK
                file.write(**next(masks), photometric="mask", subfiletype=kind, **common)
    write_side_file(path, like, "GTiff")


def color_table(colors: Any, n_bytes: int) -> dict[str, Any]:
    """A colour table. Few programs open a 16-bit palette, so it is stored as ImageJ does."""
    if n_bytes > 2:
        return {}
    table = label_colors(256**n_bytes - 1).copy()
    if n_bytes == 1:
        table[: len(colors)] = colors
    entries = table.T * np.uint16(257)
    if n_bytes == 1:
        return {"photometric": "palette", "colormap": entries}
    return {"extratags": [(_COLORMAP_TAG, "H", entries.size, entries.ravel(), True)]}


def _pages(values: Raster, lookup: np.ndarray | None) -> Iterator[dict[str, Any]]:
    """Each level's data and layout, as arguments of tifffile's `write`."""
    if isinstance(values, np.ndarray):
        several = values.shape[2:] not in ((), (1,))
        yield {
            "data": values if several else values.reshape(values.shape[:2]),
            "planarconfig": "contig" if several else None,
            "compressionargs": {"level": 1},
        }
        return
    for level, array in enumerate(values.levels):
        several = array.shape[:-2] not in ((), (1,))
        yield {
            # Chunks are decoded only if they have to change, as a mask's do into bits.
            "data": values.encoded_chunks(level)
            if lookup is None
            else map(lookup.take, values.decoded_chunks(level)),
            "planarconfig": "separate" if several else None,
            "shape": array.shape if several else array.shape[-2:],
            "dtype": array.dtype,
            "tile": array.chunks[-2:],
        }


def tiff_metadata(like: Image | None, names: Sequence[str], is_labels: bool) -> dict[str, Any]:
    """The arguments of tifffile's `write` that give the pixel size or the place, and the names."""
    place = like and like.georeference
    tags = geotiff_tags(place) if place else []
    if is_labels:
        tags.append((_GDAL_NODATA_TAG, "s", 0, "0", True))
    if names:
        tags.append((_GDAL_METADATA_TAG, "s", 0, _gdal_names(names, is_labels), True))
    options: dict[str, Any] = {"software": SOFTWARE, "extratags": tags}
    if like and not place and (size := in_micrometres(like.pixel_size)):
        options |= {"resolution": (1e4 / size.x, 1e4 / size.y), "resolutionunit": "centimeter"}
    return options


def _gdal_names(names: Sequence[str], is_labels: bool) -> bytes:
    from html import escape

    items = []
    for at, name in enumerate(names):
        band = f'"DESCRIPTION" sample="{at}" role="description"'
        key = f'"CLASS_{at + 1}"' if is_labels else band
        # GDAL unescapes an item's text once more than XML does.
        items.append(f"<Item name={key}>{escape(escape(name, quote=False), quote=False)}</Item>")
    return f"<GDALMetadata>{''.join(items)}</GDALMetadata>".encode()
