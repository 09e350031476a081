"""Decide whether an input is held in memory or read in pieces, and open it as a `Scene`.

Dask is imported only once an input turns out to need it.
"""

import importlib.util
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mottle.core.errors import import_extra
from mottle.core.image import MOST_PIXELS, Image
from mottle.io.inputs import as_image
from mottle.io.stored import SOFTWARE

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

# Pixels of RGB, or as many values in more bands. Past this, tiles take less memory than the whole.
LARGE_PIXELS = 50_000_000


def is_chunked(source: Any) -> bool:
    """Whether it is a Dask or Zarr array, a Zarr group or folder, or a `Scene`."""
    if isinstance(source, str | os.PathLike):
        return is_zarr(source)
    return type(source).__module__.startswith(("dask", "zarr", "mottle.tiled"))


def is_zarr(path: str | os.PathLike[str]) -> bool:
    """Whether a path is a folder that holds a Zarr group or array."""
    return any(Path(path, name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def is_zarr_output(path: Path) -> bool:
    """Whether a path is an OME-Zarr folder that Mottle wrote."""
    try:
        return json.loads((path / ".zattrs").read_bytes())["_creator"]["name"] == SOFTWARE
    except (OSError, ValueError, LookupError, TypeError):
        return False


def is_large(height: int, width: int, bands: int) -> bool:
    """Whether an image is better worked on in tiles. Without Dask, only if it has to be."""
    size = height * width * max(bands, 3) // 3
    return size > LARGE_PIXELS and (size > MOST_PIXELS or bool(importlib.util.find_spec("dask")))


def is_large_file(source: Any) -> bool:
    """Whether it is the path of a TIFF that is better read in pieces, going by its header."""
    if not isinstance(source, str | os.PathLike):
        return False
    from mottle.io.read import is_tiff, naming

    with naming(source):
        if not is_tiff(source):
            return False
        import tifffile

        from mottle.io.tiff import find_planes

        with tifffile.TiffFile(source) as file:
            return any(is_large(*plane.shape) for plane in find_planes(file))


def open_input(
    source: Any, mask: Any = None, channel_axis: Any = "auto", color: str = "auto"
) -> "Image | Scene":
    """A checked `Image`, or a `Scene` if the source comes in chunks."""
    if not is_chunked(source):
        return as_image(source, mask=mask, channel_axis=channel_axis, color=color)
    need_extra()
    from mottle.tiled.sources import as_scene

    return as_scene(source, mask, channel_axis, color)


def open_for_fit(source: Any, mask: Any, channel_axis: Any, color: str) -> "Image | Scene":
    """The same, but a large file is not read whole, since only crops of it are needed."""
    return open_input(
        open_scene(source) if is_large_file(source) else source, mask, channel_axis, color
    )


def open_scene(
    path: str | os.PathLike[str],
    *,
    pixel_size: float | None = None,
    tissue: bool = False,
    page: Any = None,
    bands: Any = None,
    crop: tuple[int, int, int, int] | None = None,
    mask: Any = None,
) -> "Scene":
    """Open a TIFF, GeoTIFF, SVS or OME-Zarr image without reading its pixels.

    Pass the `Scene` to `segment`, `fit` or `Model.segment` in place of an image.

    Parameters
    ----------
    pixel_size : float, optional
        The resolution to work at, in µm, or for a map in its own unit. The nearest finer level of
        the file's pyramid is averaged down to it.
    tissue : bool
        Leave out the empty glass of a bright-field slide.
    page, bands, crop
        As in `read_image`. The crop is in pixels of the finest level.
    mask : array or path, optional
        Not 0 where pixels count. It may be coarser than the image, as one drawn on a thumbnail is.
    """
    need_extra()
    from mottle.tiled.sources import file_scene

    return file_scene(Path(path), pixel_size, tissue, page, bands, crop, mask)


def need_extra() -> None:
    """Name the command that installs Dask and Zarr, if either is missing."""
    for module in ("dask.array", "zarr"):
        import_extra(module, "large")
