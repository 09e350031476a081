"""Open a picture, with one reader for each family of formats. Each is imported when needed."""

import contextlib
import importlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mottle.core.errors import MottleError, is_instance
from mottle.core.image import MOST_PIXELS
from mottle.io.arrays import open_npy
from mottle.io.bands import with_alpha_checked, without_empty_bands
from mottle.io.source import PICTURE_SIGNATURES, SOFTWARE, Header, Page, Source, choose_page
from mottle.io.suffixes import SLIDE_SUFFIXES

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_NUMPY_SIGNATURE = b"\x93NUMPY"


def open_source(
    picture: Any,
    page: Page = None,
    bands: Sequence[int] | None = None,
    channel_axis: Any = "auto",
    color: str = "auto",
) -> Source:
    """One page of a file or a Zarr folder, a list of files as bands, a PIL image or an xarray.

    `channel_axis` and `color` are for arrays. What can be read by window is not yet decoded.
    """
    if _is_file_list(picture):
        from mottle.io.aligned import stack_sources

        source = stack_sources([_open_named(path, page) for path in picture])
    elif is_xarray(picture):
        from mottle.io.xarrays import from_xarray

        source = from_xarray(picture, channel_axis, color)
    elif not isinstance(picture, str | os.PathLike):
        from mottle.io.pillow import from_pillow

        source = from_pillow(picture)
    else:
        source = replace(
            _open_path(Path(picture), page, channel_axis, color), name=Path(picture).name
        )
    return without_empty_bands(replace(source, bands=bands))


def is_picture(value: Any) -> bool:
    """Whether `open_source` takes it."""
    return is_files(value) or is_instance(value, "PIL.Image", "Image") or is_xarray(value)


def is_files(value: Any) -> bool:
    """Whether it is a path, or a list of them."""
    return isinstance(value, str | os.PathLike) or _is_file_list(value)


def is_xarray(value: Any) -> bool:
    """Whether it is a `DataArray` or a `Dataset`."""
    return any(is_instance(value, "xarray", name) for name in ("DataArray", "Dataset"))


def is_zarr(path: str | os.PathLike[str]) -> bool:
    """Whether a path is a folder that holds a Zarr group or array."""
    return any(Path(path, name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_zarr_output(path: Path) -> bool:
    """Whether a path is an OME-Zarr folder that Mottle wrote."""
    try:
        return json.loads((path / ".zattrs").read_bytes())["_creator"]["name"] == SOFTWARE
    except (OSError, ValueError, LookupError, TypeError):
        return False


def read_header(path: str | os.PathLike[str]) -> Header:
    """What a file's header says, with no pixel decoded. Any but a TIFF or a picture may be huge."""
    with naming(path):
        reader = "" if is_zarr(path) else choose_reader(Path(path))
        if reader not in ("tiff", "pillow"):
            return Header(MOST_PIXELS, "")
        return importlib.import_module(f"mottle.io.{reader}").read_header(Path(path))


@contextlib.contextmanager
def naming(picture: Any) -> Iterator[None]:
    """Turn any error in reading a file into a one-line `MottleError` that starts with its path."""
    path = picture if isinstance(picture, str | os.PathLike) else "the picture"
    path = picture[0] if _is_file_list(picture) else path
    try:
        yield
    except MottleError as error:
        raise MottleError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise all kinds of errors on damaged files.
        unknown = f"the file is truncated, damaged or of a rare kind ({error})"
        cause = getattr(error, "strerror", None) or unknown
        raise MottleError(f"{path}: {' '.join(cause.split())}") from error


def read_signature(path: Path) -> bytes:
    """A file's first bytes, which tell its format whatever its name says."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise MottleError("it is a pipe or a device, not a file")
    with path.open("rb") as file:
        return file.read(16)


def _is_file_list(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) and len(value) > 0
    return is_list and all(isinstance(item, str | os.PathLike) for item in value)


def _open_named(path: Any, page: Page) -> Source:
    with naming(path):
        return open_source(path, page)


def _open_path(path: Path, page: Page, channel_axis: Any, color: str) -> Source:
    if is_zarr(path):
        from mottle.io.ome_zarr import open_zarr

        return open_zarr(path, page, channel_axis)
    if (reader := choose_reader(path)) == "arrays":
        choose_page(None if page == "all" else page, 1)
        return open_npy(path, channel_axis, color)
    source = importlib.import_module(f"mottle.io.{reader}").open_file(path, page)
    return with_alpha_checked(source) if reader == "maps" else source


def choose_reader(path: Path) -> str:
    """The module that reads a file."""
    signature = read_signature(path)
    if signature.startswith(_TIFF_SIGNATURES):
        return "tiff"
    if path.suffix.lower() in SLIDE_SUFFIXES:  # A MIRAX slide starts as its thumbnail's JPEG.
        return "slides"
    if signature.startswith(tuple(PICTURE_SIGNATURES)):
        return "pillow"
    return "arrays" if signature.startswith(_NUMPY_SIGNATURE) else "maps"
