"""The scene of a `Source`: a file, or a Dask, Zarr or NumPy array."""

from dataclasses import replace
from typing import Any

import dask.array as da
import numpy as np
from dask.task_spec import Task, TaskRef

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.pixels import plain_numbers
from mottle.core.windows import WHOLE, Window
from mottle.io.arrays import View, array_source
from mottle.io.bands import without_empty_bands
from mottle.io.opening import naming
from mottle.io.source import Source
from mottle.tiled.scene import Scene, join_blocks


class RasterScene(Scene):
    """Each task carries or refers to only its own part of an array."""

    def __init__(self, source: Source) -> None:
        self.source, self.shape, self.name = source, source.shape, source.name
        if isinstance(source.samples, da.Array):
            self.collections = (source.samples,)

    def read(self, window: Window) -> Task:
        source = self.source
        if self.collections:
            header = replace(source, samples=None)
            return Task(None, _read_block, header, _block_task(source.samples, window))
        if isinstance(source.samples, np.ndarray):
            source, window = source.load(window), WHOLE
        return Task(None, _read_window, source, window)


def array_scene(array: Any, channel_axis: Any = "auto", color: str = "auto") -> RasterScene:
    """A scene whose channels mean what they would in an array in memory."""
    if np.isnan(array.shape).any():
        raise MottleError("the Dask array's shape is unknown: call compute_chunk_sizes() on it")
    plain_numbers(np.empty(0, array.dtype))
    view = View.of(array, channel_axis)
    samples = view[WHOLE] if isinstance(array, da.Array | np.ndarray) else view
    return RasterScene(without_empty_bands(array_source(samples, color)))


def _read_window(source: Source, window: Window) -> Image:
    with naming(source.name or "the image"):
        source = source.load(window)
    return source.read()


def _read_block(header: Source, samples: np.ndarray) -> Image:
    return replace(header, samples=samples).read()


def _block_task(raster: da.Array, window: Window) -> Task:
    """A task for a window of a Dask array. It refers to just the chunks in it."""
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
