"""Decide whether an input is held in memory or read in pieces. Only the latter imports Dask."""

import math
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from mottle.core.errors import MottleError, check_number, is_instance
from mottle.core.image import Image
from mottle.io.inputs import as_image, checked
from mottle.io.opening import is_files, is_xarray, is_zarr, naming, open_source
from mottle.io.read import read_whole
from mottle.io.source import Files, Source, with_pixel_size

if TYPE_CHECKING:
    import dask.array
    import PIL.Image
    import zarr

    from mottle.tiled.scene import Scene

# What gives a `Result`, and what a `TiledResult`. A path may give either: it may be a Zarr folder.
Whole: TypeAlias = "np.ndarray | Image | PIL.Image.Image"
Chunked: TypeAlias = "Scene | dask.array.Array | zarr.Array | zarr.Group"

# Pixels of RGB, or as many values in more bands. Past this, tiles take less memory than the whole.
LARGE_PIXELS = 50_000_000
_CHUNKED = ("dask.array", "Array"), ("zarr", "Array"), ("mottle.tiled.scene", "Scene")


def open_input(
    source: Any, mask: Any = None, channel_axis: Any = "auto", color: str = "auto"
) -> "Image | Scene":
    """A checked `Image`, or a `Scene` if the source comes in chunks."""
    if is_instance(source, "zarr", "Group"):
        from mottle.io.ome_zarr import open_zarr

        source = open_zarr(source)
    elif isinstance(source, str | os.PathLike) and is_zarr(source):
        source = open_scene(source, channel_axis=channel_axis)
    elif is_xarray(source) and source.chunks:
        with naming(source):
            source = open_source(source, channel_axis=channel_axis, color=color)
    elif not _is_chunked(source):
        return as_image(source, mask=mask, channel_axis=channel_axis, color=color)
    from mottle.tiled.sources import as_scene

    return as_scene(source, mask, channel_axis, color)


def is_stack(source: Any, stack_axis: Any) -> bool:
    """Whether an input was declared a stack."""
    return stack_axis is not None or is_instance(source, "mottle.api.stacks.stack", "Stack")


def open_for_fit(source: Any, mask: Any, channel_axis: Any, color: str) -> "Image | Scene":
    """The same, but a large file is not read whole, since only crops of it are needed."""
    if is_files(source) and not (isinstance(source, str | os.PathLike) and is_zarr(source)):
        source = open_file(source, channel_axis=channel_axis, color=color)
        if isinstance(source, Image):
            return checked(source, mask, color)
    return open_input(source, mask, channel_axis, color)


def open_file(
    path: Files,
    *,
    page: Any = None,
    bands: Any = None,
    channel_axis: Any = "auto",
    color: str = "auto",
    file_pixel_size: float | None = None,
    **options: Any,
) -> "Image | Scene":
    """`open_scene` if what is wanted of a file is large, and else the same pixels in memory.

    `options` are those of `read_source`.
    """
    with naming(path):
        source = with_pixel_size(
            open_source(path, page, bands, channel_axis, color), file_pixel_size
        )
    return read_source(path, source, is_of_pages=page == "all", **options)


def read_source(
    path: Files,
    source: Source,
    *,
    crop: Any = None,
    mask: Any = None,
    on_cluster: bool = False,
    is_of_pages: bool = False,
    fits: Callable[[int, int], bool] = lambda pixels, bands: True,
    **scaling: Any,
) -> "Image | Scene":
    """`open_file`, for a file that is open.

    `on_cluster` takes any file that can be read in pieces for large. `fits` tells whether the
    work on so many pixels and bands fits in memory. `scaling` are `pixel_size`, `downsample` and
    `tissue`.
    """
    with naming(path):
        in_pieces = not isinstance(source.samples, np.ndarray)
        height, width, count = source.samples.shape
        # With all pages as bands, it is each page's own size that counts.
        n_bands = (count - (source.encoding.alpha is not None)) * (not is_of_pages)
        is_tiled = in_pieces and (on_cluster or is_large(height * width, n_bands))
        if not (is_tiled or not fits(height * width, n_bands) or any(scaling.values())):
            return read_whole(source, crop, mask)
    scene = _file_scene(path, source, crop, mask, **scaling)
    size = math.prod(scene.shape), scene.corner.pixels.shape[2]
    if (in_pieces and on_cluster) or is_large(*size) or not fits(*size):
        return scene
    image = scene.load()
    with naming(path):
        return checked(image)


def open_scene(
    path: Files,
    *,
    pixel_size: float | None = None,
    downsample: float | None = None,
    tissue: bool = False,
    page: Any = None,
    bands: Any = None,
    crop: tuple[int, int, int, int] | None = None,
    mask: Any = None,
    channel_axis: int | str | None = "auto",
    file_pixel_size: float | None = None,
) -> "Scene":
    """Open a TIFF, a map, a slide or an OME-Zarr image without reading its pixels.

    Pass the `Scene` to `segment`, `fit` or `Model.segment` in place of an image.

    Parameters
    ----------
    pixel_size : float, optional
        The resolution to work at, in µm, or for a map in its own unit. The nearest finer level of
        the file's pyramid is averaged down to it.
    downsample : float, optional
        In place of `pixel_size`, how many times coarser than the file's to make the pixels.
    tissue : bool
        Leave out the empty glass of a bright-field slide.
    path, page, bands, crop, channel_axis, file_pixel_size
        As in `read_image`. The crop is in pixels of the finest level.
    mask : array or path, optional
        Not 0 where pixels count. It may be coarser than the image, as one drawn on a thumbnail is.
    """
    with naming(path):
        source = with_pixel_size(open_source(path, page, bands, channel_axis), file_pixel_size)
    return _file_scene(path, source, crop, mask, pixel_size, downsample, tissue)


def _file_scene(
    path: Any,
    source: Source,
    crop: Any,
    mask: Any,
    pixel_size: float | None = None,
    downsample: float | None = None,
    tissue: bool = False,
) -> "Scene":
    if pixel_size is not None:
        check_number("pixel_size", pixel_size, above=0)
    if downsample is not None:
        check_number("downsample", downsample, least=1)
        if pixel_size:
            raise MottleError("give pixel_size or downsample, not both")
    from mottle.tiled.sources import file_scene
    from mottle.tiled.tissue import Tissue

    with naming(path):
        scene = file_scene(source, pixel_size, downsample, crop, mask)
    return Tissue(scene) if tissue else scene


def _is_chunked(source: Any) -> bool:
    return any(is_instance(source, *kind) for kind in _CHUNKED)


def is_large(pixels: int, bands: int) -> bool:
    """Whether an image is worked on in tiles, however little is asked of it."""
    return pixels * max(bands, 3) // 3 > LARGE_PIXELS
