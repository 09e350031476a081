"""Read images, masks and label files, with one reader for each family of formats."""

import contextlib
import importlib
import os
from collections.abc import Iterator, Sequence, Sized
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.palette import labels_of_colors, pack_colors
from mottle.io.inputs import any_channel, as_mask, both, checked
from mottle.io.stored import SOFTWARE, Header, Page, Stored

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_INVERTING_TABLE = np.arange(256)[::-1]


def read_image(
    path: str | os.PathLike[str],
    *,
    page: Page = None,
    bands: Sequence[int] | None = None,
    crop: Sequence[int | None] | None = None,
    mask: Any = None,
) -> Image:
    """Read a PNG, JPEG, TIFF, WebP, BMP or GIF file: upright, and in the colours that it shows.

    Parameters
    ----------
    page : int or "all", optional
        The page or frame to read, from 1. A file with several needs it. "all" takes a TIFF's
        pages as bands.
    bands : list of int, optional
        The file's bands to keep, from 1, in this order.
    crop : (top, left, bottom, right), optional
        The part of the upright picture to keep, as `[top:bottom, left:right]` would.
    mask : array or path, optional
        Not 0 where pixels count, as large as the picture before the crop. Nodata, NaN and fully
        transparent pixels never count.
    """
    with naming(path):
        image = replace(read_stored(path, page).image(bands), name=Path(path).name)
        if mask is not None:
            image = replace(image, mask=both(image.mask, as_mask(mask, image.shape)))
        if crop is not None:
            image = image.crop(*check_crop(crop))
        return checked(image)


def read_labels(path: str | os.PathLike[str], *, page: int | None = None) -> np.ndarray:
    """Read a label image as upright (H, W) integers.

    Grey values, palette indices and Mottle's own files give their exact numbers. A picture with
    one colour a class gives 0 for black, then 1, 2, … in the order of the colours' RGB values.
    """
    with naming(path):
        stored = read_stored(path, page)
        samples, encoding = stored.upright(stored.samples), stored.encoding
        if encoding.alpha is not None:
            opaque = samples[..., encoding.alpha, None] > 0
            samples = np.delete(samples, encoding.alpha, axis=2) * opaque
        first = samples[..., :1]
        colored = samples.shape[2] == 3 and samples.dtype == np.uint8
        if colored and stored.software == SOFTWARE:
            return labels_of_colors(samples)
        if (samples == first).all():
            return _whole_numbers(first[..., 0])
        if not colored:
            raise MottleError("a label image has one band, or 8-bit RGB colours")
        packed = pack_colors(samples)
        return np.searchsorted(np.union1d(packed, [0]), packed).astype(np.int32)


def read_picture(source: Any) -> Image:
    """The image in a file or a PIL image."""
    return read_image(source) if isinstance(source, str | os.PathLike) else _stored(source).image()


def read_mask(source: Any) -> np.ndarray:
    """True where a file or a PIL image is neither black, background nor transparent."""
    with naming(source) if isinstance(source, str | os.PathLike) else contextlib.nullcontext():
        stored = _stored(source)
        image = stored.image()
    # JPEG leaves faint ripples in the black beside an edge.
    valid = any_channel(image.pixels > 127 if stored.lossy else image.pixels != 0)
    if image.mask is None or image.mask.all():
        palette = stored.encoding.palette
        if palette is not None and (valid.all() or np.array_equal(palette[:, 0], _INVERTING_TABLE)):
            # QuPath and ImageJ show a background of 0 as white.
            marked = stored.upright(stored.samples[..., 0] != 0)
            return marked if marked.any() else valid
        return valid
    # A shape painted in black on a transparent sheet marks its pixels by opacity alone.
    painted = stored.encoding.nodata is None and not (valid & image.mask).any()
    return image.mask if painted else valid & image.mask


def read_stored(path: str | os.PathLike[str], page: Page = None) -> Stored:
    """A page of a file, as it is stored."""
    return _reader(path).read_file(Path(path), page)


def check_crop(crop: Any) -> Any:
    """Refuse anything but the four arguments of `Image.crop`."""
    is_four = isinstance(crop, Sized) and len(crop) == 4
    if not is_four or not all(isinstance(end, Integral | None) for end in crop):
        raise MottleError(f"crop must be (top, left, bottom, right) in pixels, not {crop}")
    return crop


def read_header(path: str | os.PathLike[str]) -> Header:
    """What a file's header says, with no pixel decoded."""
    with naming(path):
        return _reader(path).read_header(Path(path))


def is_tiff(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a TIFF, whatever its name says."""
    with Path(path).open("rb") as file:
        return file.read(4) in _TIFF_SIGNATURES


@contextlib.contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one line that starts with its path."""
    try:
        yield
    except MottleError as error:
        raise MottleError(f"{path}: {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise all kinds of errors on damaged files.
        unknown = f"the file is truncated, damaged or of a rare kind ({error})"
        cause = getattr(error, "strerror", None) or unknown
        raise MottleError(f"{path}: {' '.join(cause.split())}") from error


def _reader(path: str | os.PathLike[str]) -> ModuleType:
    return importlib.import_module("mottle.io.tiff" if is_tiff(path) else "mottle.io.pillow")


def _stored(source: Any) -> Stored:
    if isinstance(source, str | os.PathLike):
        return read_stored(source)
    from mottle.io.pillow import from_pillow

    return from_pillow(source)


def _whole_numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, 0)
        if (values != np.rint(values)).any() or np.abs(values).max() >= 2**53:
            raise MottleError("a label image holds whole numbers, and this one does not")
    fits = values.min() >= -(2**31) and values.max() < 2**31
    return values.astype(np.int32 if fits else np.int64, order="C")
