"""Open a picture, with one reader for each family of formats. Each is imported when needed."""

import contextlib
import importlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from mottle.core.errors import MottleError, import_extra, is_instance
from mottle.io.source import SOFTWARE, Header, Page, Source

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


def open_source(picture: Any, page: Page = None, bands: Sequence[int] | None = None) -> Source:
    """One page of a file or a Zarr folder, or a PIL image. TIFF and Zarr are not yet decoded."""
    if not isinstance(picture, str | os.PathLike):
        from mottle.io.pillow import from_pillow

        return from_pillow(picture)
    path = Path(picture)
    if is_zarr(path):
        import_extra("zarr", "large")
        from mottle.io.ome_zarr import open_zarr

        source = open_zarr(path, page)
    else:
        source = _reader(path).open_file(path, page)
    return replace(source, name=path.name, bands=bands)


def is_picture(value: Any) -> bool:
    """Whether `open_source` takes it."""
    return isinstance(value, str | os.PathLike) or is_instance(value, "PIL.Image", "Image")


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
    """What a file's header says, with no pixel decoded."""
    with naming(path):
        return _reader(Path(path)).read_header(Path(path))


@contextlib.contextmanager
def naming(picture: Any) -> Iterator[None]:
    """Turn whatever goes wrong in reading a file into one line that starts with its path."""
    path = picture if isinstance(picture, str | os.PathLike) else "the picture"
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


def read_signature(path: Path) -> bytes:
    """A file's first bytes, which tell its format whatever its name says."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise MottleError("it is a pipe or a device, not a file")
    with path.open("rb") as file:
        return file.read(16)


def _reader(path: Path) -> ModuleType:
    is_tiff = read_signature(path).startswith(_TIFF_SIGNATURES)
    return importlib.import_module("mottle.io.tiff" if is_tiff else "mottle.io.pillow")
