"""An image pyramid as Zarr arrays, which many tasks fill at once."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import imagecodecs
import numcodecs
import numpy as np
import zarr

from mottle.core.windows import Window, squares

CHUNK = 512
# A task that holds a tile of 4×4 chunks owns whole chunks in the next two levels too. Tasks that
# shared a chunk would overwrite each other.
_HALVINGS = 2
TILE_MULTIPLE = CHUNK << _HALVINGS
PIXEL_CODEC = numcodecs.Blosc("lz4", shuffle=numcodecs.Blosc.SHUFFLE)


class _FastZlib(numcodecs.Zlib):
    """The stream that TIFF calls deflate, made several times as fast as by Python's zlib."""

    def encode(self, buf: Any) -> Any:
        contiguous: Any = np.ascontiguousarray(buf)
        return imagecodecs.zlibng_encode(contiguous, level=self.level)


# With this, a chunk is, byte for byte, a deflate tile of a TIFF.
_MAP_CODEC = _FastZlib(level=2)


@dataclass(frozen=True)
class Pyramid:
    """Arrays `folder/0`, `folder/1`, … of shape ([C,] H, W), each half the size of the last.

    Labels are halved by taking every other pixel, and other values by the mean of four.
    """

    folder: Path
    levels: tuple[zarr.Array, ...]
    is_labels: bool

    @classmethod
    def create(cls, parent: Path, name: str, shape: tuple[int, ...], dtype: Any) -> "Pyramid":
        """Empty levels, down to one chunk, for "pixels" or a map of shape (H, W[, C])."""
        folder, (height, width, *bands) = parent / name, shape
        count = ((max(height, width) - 1) // CHUNK).bit_length() + 1
        for header in folder.glob("*/.zarray"):  # A resumed run keeps the chunks.
            header.unlink()
        levels = tuple(
            zarr.create_array(
                folder / str(level),
                shape=(*bands, -(-height >> level), -(-width >> level)),
                chunks=(*(1 for _ in bands), CHUNK, CHUNK),
                dtype=dtype,
                fill_value=0,
                compressors=PIXEL_CODEC if name == "pixels" else _MAP_CODEC,
                chunk_key_encoding={"name": "v2", "separator": "/"},
                zarr_format=2,
            )
            for level in range(count)
        )
        return cls(folder, levels, is_labels=np.dtype(dtype).kind != "f" and name != "pixels")

    @classmethod
    def of(cls, parent: Path, name: str, values: np.ndarray) -> "Pyramid":
        """Build a complete pyramid from an array in memory."""
        pyramid = cls.create(parent, name, values.shape, values.dtype)
        pyramid.put((0, 0), values)
        for halve in chain(*pyramid.coarser_steps()):
            halve()
        return pyramid

    def put(self, origin: tuple[int, int], values: np.ndarray) -> None:
        """Write one tile, of shape (H, W[, C]), to the finest levels. It can safely be repeated."""
        block = np.moveaxis(values, 2, 0) if values.ndim == 3 else values
        block = block.astype(self.levels[0].dtype, copy=False)
        self._write(0, origin, block)
        self._write_halvings(0, origin, block)

    def clear(self, window: Window) -> None:
        """`put` for a tile of zeros, whose chunks have no files."""
        for level, array in enumerate(self.levels[: _HALVINGS + 1]):
            side = CHUNK << level
            places = (range(run.start // side, -(-run.stop // side)) for run in window)
            for index in product(*map(range, array.shape[:-2]), *places):
                self._chunk_path(level, index).unlink(missing_ok=True)

    def coarser_steps(self) -> list[list[Callable[[], None]]]:
        """The calls that fill the other levels once every tile is in. Each list needs the last."""
        return [
            [
                partial(self._halve_from, level, window)
                for window in squares(self.levels[level].shape[-2:], TILE_MULTIPLE)
            ]
            for level in range(_HALVINGS, len(self.levels) - 1, _HALVINGS)
        ]

    def encoded_chunks(self, level: int) -> Iterator[bytes]:
        """A map's chunks as they are stored, band by band and row by row."""
        array = self.levels[level]
        blank = _MAP_CODEC.encode(np.zeros(array.chunks, array.dtype))
        for index in np.ndindex(array.cdata_shape):
            path = self._chunk_path(level, index)
            yield path.read_bytes() if path.exists() else blank

    def decoded_chunks(self, level: int) -> Iterator[np.ndarray]:
        """The values in each chunk of a map that has one band, row by row."""
        array = self.levels[level]
        return (np.asarray(array[window]) for window in squares(array.shape, CHUNK))

    def _chunk_path(self, level: int, index: tuple[int, ...]) -> Path:
        """A chunk's file, which a chunk of zeros does not have."""
        return self.folder.joinpath(*map(str, (level, *index)))

    def _halve_from(self, level: int, window: Window) -> None:
        block = np.asarray(self.levels[level][(..., *window)])
        self._write_halvings(level, (window[0].start, window[1].start), block)

    def _write_halvings(self, level: int, origin: tuple[int, int], block: np.ndarray) -> None:
        for step in range(1, min(_HALVINGS + 1, len(self.levels) - level)):
            block = block[..., ::2, ::2] if self.is_labels else _mean_of_four(block)
            self._write(level + step, (origin[0] >> step, origin[1] >> step), block)

    def _write(self, level: int, origin: tuple[int, int], block: np.ndarray) -> None:
        """Store whole chunks. Zarr's own assignment takes several times as long as encoding."""
        codec: Any = self.levels[level].compressors[0]
        for band, window in product(np.ndindex(block.shape[:-2]), squares(block.shape[-2:], CHUNK)):
            chunk, part = np.zeros((CHUNK, CHUNK), block.dtype), block[band][window]
            chunk[: part.shape[0], : part.shape[1]] = part
            place = ((at + run.start) // CHUNK for at, run in zip(origin, window, strict=True))
            path = self._chunk_path(level, (*band, *place))
            if not chunk.view(np.uint8).max():
                path.unlink(missing_ok=True)  # An interrupted run may have left one.
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(codec.encode(chunk))


def _mean_of_four(block: np.ndarray) -> np.ndarray:
    height, width = block.shape[-2:]
    if height % 2 or width % 2:
        block = np.pad(
            block, [(0, 0)] * (block.ndim - 2) + [(0, height % 2), (0, width % 2)], "edge"
        )
    with np.errstate(over="ignore", invalid="ignore"):  # An image's nodata may be any number.
        rows = np.add(block[..., ::2, :], block[..., 1::2, :], dtype=np.result_type(block, "f4"))
        means = (rows[..., ::2] + rows[..., 1::2]) / 4
    return (means if block.dtype.kind == "f" else np.rint(means)).astype(block.dtype)
