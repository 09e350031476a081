"""An image that is read a window at a time, by Dask tasks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any
from uuid import uuid4

import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from mottle.compute.lazy import lazy
from mottle.core.image import Image
from mottle.core.pixels import sample_pixels
from mottle.core.windows import Window, probe_windows

# Crops read at once while sampling: enough to keep the workers busy.
_CROPS_AT_ONCE = 32


class Scene(ABC):
    """An `Image` whose pixels stay where they are until a task asks for a window of them.

    `mottle.open_scene` makes one from a file. `mottle.segment`, `mottle.fit` and `Model.segment`
    take it in place of an image.
    """

    shape: tuple[int, int]
    name: str = ""
    # The Dask arrays whose chunks its tasks refer to.
    collections: tuple[Any, ...] = ()

    @abstractmethod
    def read(self, window: Window) -> Task:
        """A task that gives these pixels as an `Image`, with the whole scene's metadata."""

    @lazy
    def corner(self) -> Image:
        """The first pixel, which tells the bands, dtype, pixel size and georeferencing."""
        return self.gather([self.read((slice(0, 1), slice(0, 1)))]).compute()[0]

    @lazy
    def blank(self) -> Image:
        """Its shape and metadata. The pixels are a placeholder that takes no memory."""
        return self.corner.spread(self.shape)

    def read_runs(self, rows: Sequence[slice], columns: Sequence[slice]) -> Task:
        """A task that gives several runs of rows and of columns, laid end to end."""
        return assemble(self.read, rows, columns)

    def crops(self, windows: Iterable[Window]) -> Iterator[Image]:
        """Read windows in order, a few at a time."""
        waiting = iter(windows)
        while batch := list(islice(waiting, _CROPS_AT_ONCE)):
            yield from self.gather([self.read(window) for window in batch]).compute()

    def probes(self) -> list[Image]:
        """Small crops from all over the scene, for a quick look at its values."""
        return list(self.crops(probe_windows(self.shape)))

    def sample(self) -> np.ndarray:
        """(n, C): some of the valid pixels of the `probes`."""
        return np.concatenate([sample_pixels(p.pixels, p.mask)[::7] for p in self.probes()])

    def load(self) -> Image:
        """Read all of it into memory."""
        return next(self.crops([(slice(0, self.shape[0]), slice(0, self.shape[1]))]))

    def gather(self, tasks: Sequence[Task]) -> Delayed:
        """The list of the results of tasks that read this scene."""
        name = new_name("sample")
        layer: dict[Any, Task] = {(name, index): task for index, task in enumerate(tasks)}
        layer[name] = Task(None, list, List(*map(TaskRef, layer)))
        return Delayed(name, HighLevelGraph.from_collections(name, keyed(layer), self.collections))

    def __repr__(self) -> str:
        return f"<Scene {self.name + ' ' if self.name else ''}of {self.shape[0]}×{self.shape[1]}>"


class Derived(Scene):
    """A scene that is made from another, window by window."""

    # Whether it shows most of its source.
    covers_source = True

    def __init__(self, source: Scene) -> None:
        self.source = source
        self.shape, self.name, self.collections = source.shape, source.name, source.collections


def new_name(label: str) -> str:
    """A name for a layer of tasks. Dask's dashboard and the progress bar show its label."""
    return f"{label}-{uuid4().hex}"


def keyed(layer: dict[Any, Task]) -> dict[Any, Task]:
    """The same tasks, each knowing its key, as Dask requires."""
    return {key: Task(key, task.func, *task.args) for key, task in layer.items()}


def assemble(
    read: Callable[[Window], Task], rows: Sequence[slice], columns: Sequence[slice]
) -> Task:
    """A task that reads each run of rows with each run of columns, and joins the parts."""
    parts = [read((row, column)) for row in rows for column in columns]
    return parts[0] if len(parts) == 1 else Task(None, _join_images, len(columns), *parts)


def join_blocks(n_columns: int, *blocks: np.ndarray) -> np.ndarray:
    """One array from blocks that are listed row by row."""
    rows = [blocks[at : at + n_columns] for at in range(0, len(blocks), n_columns)]
    join = np.ma.concatenate if any(map(np.ma.isMaskedArray, blocks)) else np.concatenate
    return join([join(row, axis=1) for row in rows])


def _join_images(n_columns: int, *parts: Image) -> Image:
    mask = None
    if any(part.mask is not None for part in parts):
        masks = [np.ones(part.shape, bool) if part.mask is None else part.mask for part in parts]
        mask = join_blocks(n_columns, *masks)
    return replace(parts[0], pixels=join_blocks(n_columns, *(p.pixels for p in parts)), mask=mask)
