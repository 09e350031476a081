"""Write labels, pictures and bands as PNG or TIFF, with their pixel size and place on the map."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.georeference import Georeference
from mottle.core.image import Image, PixelSize
from mottle.core.palette import PALETTE_SIZE, label_colors, palette
from mottle.core.units import in_micrometres
from mottle.io.atomic import atomic_path, write_atomically
from mottle.io.geotags import GDAL_METADATA_TAG, GDAL_NODATA_TAG
from mottle.io.png import encode_png
from mottle.io.stored import SOFTWARE
from mottle.io.suffixes import TIFF_SUFFIXES

_MOST_PNG_LABELS = 2**24 - 1
_MOST_CLASSIC_TIFF_BYTES = 2**32 - 2**25


def write_labels(
    path: str | os.PathLike[str],
    labels: np.ndarray,
    *,
    like: Image | None = None,
    names: Sequence[str] = (),
) -> None:
    """Write (H, W) labels so that `read_labels` gives them back exactly.

    A ".png" shows each label in its own colour. A ".tif" holds plain integers, with 0 as nodata.
    `like` gives the pixel size and, to a TIFF, the georeference. `names` name labels 1, 2, …
    """
    labels = np.asarray(labels)
    if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "biu" or labels.min() < 0:
        raise MottleError("labels must be a 2-D array of whole numbers, none negative")
    if like is not None and like.shape != labels.shape:
        raise MottleError(f"the labels have shape {labels.shape}, but the image has {like.shape}")
    count = int(labels.max())
    if _is_tiff_name(path):
        _write_tiff(
            path, labels.astype(np.min_scalar_type(count)), like, nodata=0, label_names=names
        )
        return
    if count > _MOST_PNG_LABELS:
        raise MottleError(f"a PNG holds labels up to {_MOST_PNG_LABELS:,}: write a .tif instead")
    indexed = count < PALETTE_SIZE
    content = encode_png(
        labels.astype(np.uint8) if indexed else label_colors(count).take(labels, axis=0),
        palette=palette()[: count + 1] if indexed else None,
        pixel_size=like.pixel_size if like else None,
        notes={"Class names": json.dumps(names, ensure_ascii=False)} if names else None,
    )
    write_atomically(path, content)


def write_picture(path: str | os.PathLike[str], rgb: np.ndarray, like: Image | None = None) -> None:
    """Write (H, W, 3) uint8 colours as a PNG or a TIFF."""
    if _is_tiff_name(path):
        _write_tiff(path, rgb, like, photometric="rgb")
    else:
        write_atomically(path, encode_png(rgb, pixel_size=like.pixel_size if like else None))


def write_bands(
    path: str | os.PathLike[str], values: np.ndarray, like: Image, names: Sequence[str] = ()
) -> None:
    """Write (H, W) or (H, W, C) numbers as one TIFF page. 0 is a value, so a mask marks nodata."""
    several = values.ndim == 3 and values.shape[2] > 1
    _write_tiff(path, values if several else values.reshape(like.shape), like, band_names=names)


def tiff_options(
    pixel_size: PixelSize | None,
    georeference: Georeference | None,
    *,
    nodata: int | None = None,
    band_names: Sequence[str] = (),
    label_names: Sequence[str] = (),
) -> dict[str, Any]:
    """The arguments to tifffile's `write` that carry an output's metadata."""
    tags = georeference.tags() if georeference else []
    if nodata is not None:
        tags.append((GDAL_NODATA_TAG, "s", 0, str(nodata), True))
    if band_names or label_names:
        tags.append((GDAL_METADATA_TAG, "s", 0, _gdal_metadata(band_names, label_names), True))
    options: dict[str, Any] = {"software": SOFTWARE, "metadata": None, "extratags": tags}
    if georeference is None and (size := in_micrometres(pixel_size)):
        options |= {"resolution": (1e4 / size.x, 1e4 / size.y), "resolutionunit": "centimeter"}
    return options


def _write_tiff(
    path: str | os.PathLike[str],
    values: np.ndarray,
    like: Image | None,
    photometric: str = "minisblack",
    **metadata: Any,
) -> None:
    import tifffile

    options = tiff_options(
        like.pixel_size if like else None, like.georeference if like else None, **metadata
    )
    packing: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
    big = values.nbytes > _MOST_CLASSIC_TIFF_BYTES
    with atomic_path(path) as partial, tifffile.TiffWriter(partial, bigtiff=big) as file:
        layout = "contig" if values.ndim == 3 else None
        file.write(values, photometric=photometric, planarconfig=layout, **packing, **options)
        if like is not None and like.mask is not None and "nodata" not in metadata:
            file.write(like.mask, photometric="mask", subfiletype=4, metadata=None, **packing)


def _gdal_metadata(band_names: Sequence[str], label_names: Sequence[str]) -> bytes:
    from html import escape

    # GDAL unescapes an item's text once more than XML does.
    def text(name: str) -> str:
        return escape(escape(name, quote=False), quote=False)

    items = [
        f'<Item name="DESCRIPTION" sample="{sample}" role="description">{text(name)}</Item>'
        for sample, name in enumerate(band_names)
    ]
    items += [
        f'<Item name="CLASS_{n}">{text(name)}</Item>' for n, name in enumerate(label_names, 1)
    ]
    return f"<GDALMetadata>{''.join(items)}</GDALMetadata>".encode()


def _is_tiff_name(path: str | os.PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix != ".png" and suffix not in TIFF_SUFFIXES:
        raise MottleError(f"{path}: the name must end in .png or .tif")
    return suffix != ".png"
