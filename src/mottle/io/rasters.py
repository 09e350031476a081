"""Write labels and pictures as PNG or TIFF, with their pixel size and place on the map."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.palette import PALETTE_SIZE, label_colors, palette
from mottle.io.atomic import write_atomically
from mottle.io.placing import write_side_file
from mottle.io.png import encode_png
from mottle.io.suffixes import TIFF_SUFFIXES
from mottle.io.tiff_writer import Raster, write_tiff

_MOST_PNG_LABELS = 2**24 - 1


def write_labels(
    path: str | os.PathLike[str],
    labels: np.ndarray,
    *,
    like: Image | None = None,
    names: Sequence[str] = (),
) -> None:
    """Write a label image that `read_labels` reads back exactly.

    Parameters
    ----------
    path : path
        A ".png" shows each label in its own colour. A ".tif" holds plain integers, with 0 as
        nodata.
    labels : (H, W) int array
        The labels to write.
    like : Image, optional
        The image whose pixel size and georeference the file takes.
    names : list of str, optional
        The names of labels 1, 2, …
    """
    labels = np.asarray(labels)
    if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "biu" or labels.min() < 0:
        raise MottleError("labels must be a 2-D array of whole numbers, none negative")
    if like is not None and like.shape != labels.shape:
        raise MottleError(f"the labels have shape {labels.shape}, but the image has {like.shape}")
    write_label_raster(path, labels.astype(np.min_scalar_type(int(labels.max()))), like, names)


def write_label_raster(
    path: str | os.PathLike[str],
    labels: Raster,
    like: Image | None,
    names: Sequence[str],
    colors: np.ndarray | None = None,
) -> None:
    """`write_labels`, for labels in their narrowest dtype.

    `colors` are those of labels 0, 1, …, if there are under 256 and they have their own.
    """
    colors = palette() if colors is None else colors
    if _is_tiff_name(path):
        write_tiff(path, labels, like, names=names, colors=colors)
        return
    labels = labels if isinstance(labels, np.ndarray) else np.asarray(labels.levels[0])
    count = int(labels.max())
    if count > _MOST_PNG_LABELS:
        raise MottleError(f"a PNG holds labels up to {_MOST_PNG_LABELS:,}: write a .tif instead")
    indexed = count < PALETTE_SIZE
    _write_png(
        path,
        like,
        labels if indexed else label_colors(count).take(labels, axis=0),
        palette=colors[: count + 1] if indexed else None,
        notes={"Class names": json.dumps(names, ensure_ascii=False)} if names else None,
    )


def write_picture(
    path: str | os.PathLike[str], pixels: np.ndarray, like: Image | None = None
) -> None:
    """Write uint8 colours or greys as a PNG or a TIFF."""
    if not _is_tiff_name(path):
        _write_png(path, like, pixels)
    elif pixels.ndim == 3:
        write_tiff(path, pixels, like, valid=like.mask if like else None, photometric="rgb")
    else:
        write_tiff(path, pixels, like)


def _write_png(
    path: str | os.PathLike[str], like: Image | None, pixels: np.ndarray, **options: Any
) -> None:
    size = like.pixel_size if like else None
    write_atomically(path, encode_png(pixels, pixel_size=size, **options))
    write_side_file(path, like, "PNG")


def _is_tiff_name(path: str | os.PathLike[str]) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix != ".png" and suffix not in TIFF_SUFFIXES:
        raise MottleError(f"{path}: the name must end in .png or .tif")
    return suffix != ".png"
