"""Scenes over arrays of samples: Dask, Zarr, or anything else that can be sliced."""

from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.windows import Window
from mottle.io.encoding import Encoding
from mottle.io.inputs import any_channel, both, find_channel_axis, plain_numbers, white
from mottle.io.read import naming
from mottle.io.stored import Stored
from mottle.tiled.scene import Scene, join_blocks

NO_SAMPLES = np.empty((0, 0, 0))


@dataclass(frozen=True)
class View:
    """An array as (H, W, S). `index` has "y", "x", "c" or a fixed position for each axis."""

    array: Any
    index: tuple[str | int, ...]

    @property
    def shape(self) -> tuple[int, int, int]:
        """Rows, columns and samples."""
        sizes = dict(zip(self.index, self.array.shape, strict=True))
        return sizes["y"], sizes["x"], sizes.get("c", 1)

    def __getitem__(self, window: Window) -> np.ndarray:
        parts: dict[Any, slice] = {"y": window[0], "x": window[1], "c": slice(None)}
        block = self.array[tuple(parts.get(axis, axis) for axis in self.index)]
        axes = [axis for axis in self.index if axis in parts]
        block = block.transpose([axes.index(axis) for axis in parts if axis in axes])
        return block if block.ndim == 3 else block[..., None]


class RasterScene(Scene):
    """Samples of shape (H, W, S), read as `header` says. `valid` is a raster of the file's mask."""

    def __init__(
        self, samples: Any, header: Stored, *, valid: Any = None, bands: Any = None, name: str = ""
    ) -> None:
        self.samples, self.header, self.valid, self.bands = samples, header, valid, bands
        self.name = name
        self._turned = header.orientation in (5, 6, 7, 8)
        height, width = samples.shape[:2]
        self.shape = (width, height) if self._turned else (height, width)
        if isinstance(samples, da.Array):
            self.collections = (samples,)

    def read(self, window: Window) -> Task:
        stored = self._as_stored(window)
        valid = None if self.valid is None else _slice(self.valid, stored, self.name)
        samples = _slice(self.samples, stored, self.name)
        return Task(None, _decode, samples, valid, self.header, self.bands, self.name)

    def _as_stored(self, window: Window) -> Window:
        """Where the pixels of an upright window are stored."""
        flips = self.header.orientation in (3, 4, 7, 8), self.header.orientation in (2, 3, 6, 7)
        rows, columns = (
            slice(length - part.stop, length - part.start) if flip else part
            for part, length, flip in zip(window, self.shape, flips, strict=True)
        )
        return (columns, rows) if self._turned else (rows, columns)


def array_scene(array: Any, channel_axis: Any = "auto", color: str = "auto") -> RasterScene:
    """A scene whose channels mean what they would in an array in memory."""
    if np.isnan(array.shape).any():
        raise MottleError("the Dask array's shape is unknown: call compute_chunk_sizes() on it")
    plain_numbers(np.empty(0, array.dtype))
    index: list[str | int] = ["y", "x"]
    if (axis := find_channel_axis(tuple(array.shape), channel_axis)) is not None:
        index.insert(axis, "c")
    samples: Any = View(array, tuple(index))
    if isinstance(array, da.Array):
        samples = samples[slice(None), slice(None)]
    count = samples.shape[2]
    bands = RasterScene(samples, Stored(NO_SAMPLES, Encoding("bands")))
    has_alpha = count in (2, 4) and (color == "srgb" or (color == "auto" and _is_opaque(bands)))
    if count - has_alpha not in (1, 3):
        return bands
    encoding = Encoding("rgb" if count > 2 else "grey", count - 1 if has_alpha else None)
    return RasterScene(samples, Stored(NO_SAMPLES, encoding))


def _is_opaque(scene: Scene) -> bool:
    """Whether the last channel is white throughout a sample of the scene."""
    return all((each.pixels[..., -1] == white(each.pixels.dtype)).all() for each in scene.probes())


def _slice(raster: Any, window: Window, name: str) -> Any:
    """A task for a window of a raster. It refers to just the chunks of a Dask array in it."""
    if isinstance(raster, View) and isinstance(raster.array, np.ndarray):
        return raster[window]  # Each task carries its own part to a cluster, not the whole.
    if not isinstance(raster, da.Array):
        return Task(None, read_window, raster, window, name)
    rows, columns = map(_chunks_under, raster.chunks[:2], window)
    blocks = [
        Task(
            None,
            _crop_block,
            (inner_rows, inner_columns),
            *(TaskRef((raster.name, i, j, k)) for k in range(raster.numblocks[2])),
        )
        for i, inner_rows in rows
        for j, inner_columns in columns
    ]
    return Task(None, join_blocks, len(columns), *blocks)


def _chunks_under(lengths: tuple[int, ...], part: slice) -> list[tuple[int, slice]]:
    """The chunks that a run crosses, and the run's part of each."""
    starts = np.cumsum((0, *lengths))
    first, last = np.searchsorted(starts, [part.start, part.stop - 1], side="right") - 1
    return [
        (chunk, slice(max(0, part.start - int(starts[chunk])), part.stop - int(starts[chunk])))
        for chunk in range(first, last + 1)
    ]


def _crop_block(window: Window, *channels: np.ndarray) -> np.ndarray:
    parts = [channel[window] for channel in channels]
    join = np.ma.concatenate if np.ma.isMaskedArray(parts[0]) else np.concatenate
    return parts[0] if len(parts) == 1 else join(parts, axis=2)


def read_window(raster: Any, window: Window, name: str) -> np.ndarray:
    """A window of a raster, or an error that names its file."""
    with naming(name or "the image"):
        return raster[window]


def _decode(samples: np.ndarray, valid: Any, header: Stored, bands: Any, name: str) -> Image:
    mask = None if valid is None else valid[..., 0] > 0
    if np.ma.isMaskedArray(samples):
        mask = both(mask, ~any_channel(np.ma.getmaskarray(samples)))
    image = replace(header, samples=np.asarray(samples), mask=mask).image(bands)
    return replace(image, name=name)
