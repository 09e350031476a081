"""One tile's view of the ordinary, in-memory stages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.compute.lazy import lazy
from mottle.core.image import Image, Planes
from mottle.core.protocols import ClassMaps, FittedModel
from mottle.core.windows import Window, relative
from mottle.measure.sums import find_rim
from mottle.tiled.grid import Reach, Span, Tile
from mottle.tiled.scene import Scene


def tile_task(
    scene: Scene,
    model: FittedModel,
    tile: Tile,
    reaches: Sequence[Reach],
    job: Callable,
    *arguments: Any,
) -> Task:
    """A task for `job(TileWork, *arguments)`. The first of the reaches is the model's."""
    rows, columns = (
        Span.around(part, length, *reaches)
        for part, length in zip(tile.window, scene.shape, strict=True)
    )
    image = scene.read_runs(rows.runs, columns.runs)
    work = Task(None, TileWork, model, image, tile, rows, columns, scene.shape)
    return Task(None, job, work, *arguments)


class TileWork:
    """What was read for a tile. `core` is the tile's place in it, `modelled` that of `maps`."""

    def __init__(
        self,
        model: FittedModel,
        image: Image,
        tile: Tile,
        rows: Span,
        columns: Span,
        scene_shape: tuple[int, int],
        workers: int = 1,
    ) -> None:
        self._workers = workers
        self.model, self.image, self.tile, self.scene_shape = model, image, tile, scene_shape
        self.core, self.modelled = (rows.core, columns.core), (rows.first, columns.first)
        self.pixels = image.pixels[self.core]
        self.is_empty = image.mask is not None and not image.mask[self.core].any()

    @lazy
    def maps(self) -> ClassMaps:
        """The model, by default on this thread alone: Dask runs the tiles side by side."""
        return self.model.class_maps(self.planes(self.modelled), self._workers)

    def planes(self, window: Window) -> Planes:
        """A part of what was read, as the stages see it."""
        mask = self.image.mask
        mask = None if mask is None or mask[window].all() else mask[window].copy()
        pixels = np.require(self.image.pixels[window], None, ["C", "W"])
        return self.model.planes(replace(self.image, pixels=pixels, mask=mask), self._workers)

    def within(self, reach: Reach) -> Window:
        """The part of what was read that a stage with this reach needs."""
        runs = map(reach.around, self.tile.window, self.scene_shape)
        rows, columns = (
            slice(run.start - own.start + core.start, run.stop - own.start + core.start)
            for run, own, core in zip(runs, self.tile.window, self.core, strict=True)
        )
        return rows, columns

    @lazy
    def rim(self) -> np.ndarray:
        """True on the tile's pixels along the scene's frame, and beside a masked one."""
        near, mask = self.within(Reach(1, 1)), self.image.mask
        shape = tuple(run.stop - run.start for run in near)
        return find_rim(shape, None if mask is None else mask[near])[relative(self.core, near)]

    def summed(self, name: str) -> np.ndarray:
        """Any map that `sum_labels` asks for."""
        return getattr(self, name) if name in ("pixels", "rim") else self.map(name)

    def map(self, name: str, depth: tuple[int, ...] = (), dtype: Any = np.int32) -> np.ndarray:
        """The tile's part of one of the `maps`. An empty tile costs nothing."""
        if self.is_empty:
            return np.zeros(self.tile.shape + depth, dtype)
        return np.ascontiguousarray(getattr(self.maps, name)[relative(self.core, self.modelled)])
