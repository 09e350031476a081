"""Write a filled `Pyramid` as a tiled TIFF with overviews, without decoding its chunks."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mottle.io.atomic import atomic_path
from mottle.tiled.grid import tiles
from mottle.tiled.pyramid import CHUNK, FastZlib, Pyramid

# A zlib chunk of a Zarr array is, byte for byte, a deflate tile of a TIFF.
CODEC = FastZlib(level=2)
_OVERVIEW, _MASK = 1, 4
_MOST_CLASSIC_BYTES = 2**31


def write_tiff(
    path: Path, pyramid: Pyramid, valid: Pyramid | None, options: dict[str, Any]
) -> None:
    """`pyramid` was made with `CODEC`. `valid` is its mask, and `options` its metadata."""
    size = sum(file.stat().st_size for file in pyramid.folder.rglob("*"))
    layout: dict[str, Any] = {"tile": (CHUNK, CHUNK), "compression": "zlib", "metadata": None}
    with (
        atomic_path(path) as partial,
        tifffile.TiffWriter(partial, bigtiff=size > _MOST_CLASSIC_BYTES) as file,
    ):
        for level, array in enumerate(pyramid.levels):
            several = array.ndim == 3 and array.shape[0] > 1
            file.write(
                _encoded_tiles(pyramid, level),
                shape=array.shape if several else array.shape[-2:],
                dtype=array.dtype,
                photometric="minisblack",
                planarconfig="separate" if several else None,
                **layout | (options if level == 0 else {"subfiletype": _OVERVIEW}),
            )
            if valid is not None:
                mask = valid.levels[level]
                file.write(
                    (np.asarray(mask[tile.window]) for tile in tiles(mask.shape, CHUNK)),
                    shape=mask.shape,
                    dtype=bool,
                    photometric="mask",
                    subfiletype=_MASK | (_OVERVIEW if level else 0),
                    **layout,
                )


def _encoded_tiles(pyramid: Pyramid, level: int) -> Iterator[bytes]:
    array = pyramid.levels[level]
    blank = CODEC.encode(np.zeros(array.chunks, array.dtype))
    for index in itertools.product(*map(range, array.cdata_shape)):
        chunk = pyramid.chunk_path(level, index)
        yield chunk.read_bytes() if chunk.exists() else blank
