"""Read a TIFF's pages as a stack, and write a stack that ImageJ opens with its voxel size."""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from mottle.core.errors import MottleError
from mottle.core.image import Image, check_size
from mottle.core.layout import Layout
from mottle.core.units import in_micrometres
from mottle.core.windows import WHOLE, bounded
from mottle.io import tiff
from mottle.io.atomic import atomic_path
from mottle.io.source import Source, choose_page
from mottle.io.tiff_metadata import read_encoding, read_steps
from mottle.io.tiff_planes import Plane, check_complete, find_planes
from mottle.io.tiff_windows import series_reader
from mottle.io.tiff_writer import color_table, tiff_metadata

# ImageJ shows no more at once.
_MOST_CHANNELS = 8


def open_tiff_stack(
    path: Path, number: int | None
) -> tuple[Layout, Callable[[int], Source]] | None:
    """Its layout and what reads each page, or None if it has one. `number` picks an OME series."""
    with tifffile.TiffFile(path.absolute()) as file:
        planes = find_planes(file)
        if is_of_channels := len(planes) == 1:  # Many writers call a bare third axis "channels".
            planes = find_planes(file, "YXS")
        if len(planes) == 1:
            return None
        parts: dict[Any, list[Plane]] = {}
        for plane in planes:
            parts.setdefault(id(plane.series), []).append(plane)
        stacks = [planes]
        if file.is_ome and len(parts) < len(planes):
            stacks = list(parts.values())
        if number is None and len(stacks) > 1:
            raise MottleError(f"it holds {len(stacks)} stacks: pick one with --page N or page=N")
        chosen = stacks[choose_page(number, len(stacks))]
        series, shape = chosen[0].series, chosen[0].shape
        if any((each.shape, each.series.dtype) != (shape, series.dtype) for each in chosen):
            raise MottleError("its pages differ in size or type, so they are not a stack")
        check_size(*shape)
        readers = {}
        for key, own in parts.items():
            check_complete(own[0].series)
            readers[key] = series_reader(own[0].series)
        sizes = [
            (axis, length)
            for axis, length, at in zip(series.axes, series.shape, chosen[0].index, strict=True)
            if isinstance(at, int)
        ]
        is_whole = math.prod(length for _, length in sizes) == len(chosen)
        layout = Layout.of(sizes if is_whole else [("Q", len(chosen))], *read_steps(series))
        first = tiff.open_file(path, 1 if is_of_channels else planes.index(chosen[0]) + 1)
        if is_of_channels:
            first = replace(first, encoding=replace(read_encoding(series, shape[2]), names=()))
    whole = bounded(WHOLE, shape)

    def open_page(index: int) -> Source:
        samples = readers[id(chosen[index].series)](chosen[index], whole)
        return replace(first, samples=samples, overviews=())

    return layout, open_page


def has_pages(path: Path) -> bool:
    """Whether it has several pictures, or so many channels that they must be slices."""
    with tifffile.TiffFile(path) as file:
        planes = find_planes(file)
        return len(planes) > 1 or len(find_planes(file, "YXS")) > _MOST_CHANNELS


def encode_page(values: np.ndarray, *, is_rgb: bool = False) -> list[bytes]:
    """One picture for `write_stack`. Bands become pages, as ImageJ has channels."""
    bands = values[None] if is_rgb else np.moveaxis(np.atleast_3d(values), 2, 0)
    pages: Any = np.ascontiguousarray(bands)
    return [bytes(imagecodecs.zlibng_encode(each, level=2)) for each in pages]


def write_stack(
    path: str | os.PathLike[str],
    pictures: Iterable[list[bytes]],
    layout: Layout,
    like: Image,
    dtype: Any,
    *,
    n_bands: int = 1,
    is_rgb: bool = False,
    colors: np.ndarray | None = None,
    names: Sequence[str] = (),
    is_big: bool = False,
) -> None:
    """Write pictures from `encode_page` as they come. Labels are what has `colors`.

    They must come frame by frame, and in each frame slice by slice.
    """
    options: dict[str, Any] = {"photometric": "rgb" if is_rgb else "minisblack"}
    if colors is not None:
        options |= color_table(colors, np.dtype(dtype).itemsize)
    described = tiff_metadata(like, names, colors is not None)
    options |= described | {"extratags": described["extratags"] + options.get("extratags", [])}
    if size := not like.georeference and in_micrometres(like.pixel_size):
        options |= {"resolution": (1 / size.x, 1 / size.y), "resolutionunit": "none"}
    with atomic_path(path) as partial, tifffile.TiffWriter(partial, bigtiff=is_big) as file:
        file.write(
            (page for picture in pictures for page in picture),
            shape=(len(layout) * n_bands, *like.shape, *[3] * is_rgb),
            dtype=dtype,
            rowsperstrip=like.shape[0],
            compression="zlib",
            description=_describe(layout, n_bands, bool(size)),
            metadata=None,
            **options,
        )


def _describe(layout: Layout, n_bands: int, has_unit: bool) -> str:
    """ImageJ's header, which tifffile would write only for the dtypes that ImageJ saves itself."""
    names = {"T": "frames", "Z": "slices", "Q": "slices"}
    told: dict[str, Any] = {"ImageJ": "1.11a", "images": len(layout) * n_bands, "channels": n_bands}
    told |= {names[axis]: length for axis, length in zip(layout.axes, layout.shape, strict=True)}
    told |= {"hyperstack": "true", "mode": "grayscale" if n_bands > 1 else None}
    told |= {"unit": "micron" if has_unit else None}
    told |= {"spacing": layout.spacing, "finterval": layout.interval}
    return "".join(f"{key}={value}\n" for key, value in told.items() if value is not None)
