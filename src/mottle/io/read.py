"""Read images and label files whole."""

import os
from collections.abc import Sequence, Sized
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.palette import labels_of_colors, pack_colors
from mottle.core.pixels import both
from mottle.io.inputs import checked
from mottle.io.masks import as_mask, open_mask
from mottle.io.opening import naming, open_source
from mottle.io.source import SOFTWARE, Files, Page, Source, with_pixel_size

# With `by_color`, this is added to the 0xRRGGBB of any colour but a grey.
COLORED = 1 << 24


def read_image(
    path: Files,
    *,
    page: Page = None,
    bands: Sequence[int] | None = None,
    crop: Sequence[int | None] | None = None,
    mask: Any = None,
    channel_axis: int | str | None = "auto",
    file_pixel_size: float | None = None,
) -> Image:
    """Read a picture, a map, a slide or a NumPy file: upright, and in the colours that it shows.

    Parameters
    ----------
    path : path, or list of paths
        Several files of one band each are the bands of one scene, on the finest one's grid.
    page : int or "all", optional
        The page or frame to read, from 1. A file with several needs it. "all" takes a TIFF's
        pages as bands.
    bands : list of int, optional
        The file's bands to keep, from 1, in this order.
    crop : (top, left, bottom, right), optional
        The part of the upright picture to keep, as `[top:bottom, left:right]` would.
    mask : array or path, optional
        Not 0 where pixels count, as large as the picture or as the crop. A map, a file of polygons
        or the viewer's mask finds its own place. Nodata, NaN and transparent pixels never count.
    channel_axis : int, None or "auto"
        As in `segment`, for a NumPy file or a plain Zarr array.
    file_pixel_size : float, optional
        The size of the file's pixels in µm, if it gives none or a wrong one.
    """
    with naming(path):
        source = open_source(path, page, bands, channel_axis)
        return read_whole(with_pixel_size(source, file_pixel_size), crop, mask)


def read_whole(source: Source, crop: Any, mask: Any) -> Image:
    """`read_image`, for a file that is open."""
    image = source.read()
    ends = (None,) * 4 if crop is None else check_crop(crop)
    if mask is not None:
        mask = open_mask(mask, image)
        if mask.shape[:2] == (part := image.crop(*ends)).shape:
            return checked(part, mask)
        image = replace(image, mask=both(image.mask, as_mask(mask, image)))
    return checked(image.crop(*ends))


def read_labels(
    path: str | os.PathLike[str], *, page: int | None = None, by_color: bool = False
) -> np.ndarray:
    """Read a label image as upright (H, W) integers.

    Grey values, palette indices and Mottle's own files give their exact numbers. A picture with one
    colour for each class gives 0 for black, then 1, 2, … in the order of the RGB values.

    Parameters
    ----------
    path : path
        The label file.
    page : int, optional
        The page to read, from 1, if the file has several.
    by_color : bool
        Give a colour the same number in every file, with a palette or without: a grey has its
        value, and any other colour 0x1RRGGBB. Mottle's own files keep their numbers.
    """
    with naming(path):
        return labels_of(open_source(path, page).load(), by_color=by_color)


def labels_of(stored: Source, *, by_color: bool = False) -> np.ndarray:
    """`read_labels`, for a file that is loaded."""
    samples, encoding = stored.upright(stored.samples), stored.encoding
    if by_color and encoding.palette is not None and stored.software != SOFTWARE:
        samples = encoding.palette[:, :3].take(samples[..., 0], axis=0, mode="clip")
    elif encoding.alpha is not None:
        opaque = samples[..., encoding.alpha, None] > 0
        samples = np.delete(samples, encoding.alpha, axis=2) * opaque
    first = samples[..., :1]
    colored = samples.shape[2] == 3 and samples.dtype == np.uint8
    if colored and stored.software == SOFTWARE:
        return labels_of_colors(samples)
    if samples.shape[2] == 1 or (samples == first).all():
        return _whole_numbers(first[..., 0])
    if not colored:
        raise MottleError("a label image has one band, or 8-bit RGB colours")
    packed = pack_colors(samples)
    if by_color:
        is_grey = (samples == first).all(axis=2)
        return np.where(is_grey, first[..., 0], packed | COLORED).astype(np.int32)
    return np.searchsorted(np.union1d(packed, [0]), packed).astype(np.int32)


def check_crop(crop: Any) -> Any:
    """Refuse anything but the four arguments of `Image.crop`."""
    is_four = isinstance(crop, Sized) and len(crop) == 4
    if not is_four or not all(isinstance(end, Integral | None) for end in crop):
        raise MottleError(f"crop must be (top, left, bottom, right) in pixels, not {crop}")
    return crop


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 0)
        if (values != np.rint(values)).any() or np.abs(values).max() >= 2**53:
            raise MottleError("a label image holds whole numbers, and this one does not")
    fits = values.min() >= -(2**31) and values.max() < 2**31
    return values.astype(np.int32 if fits else np.int64, order="C")
