"""One tile's view of the ordinary, in-memory stages."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.compute.lazy import lazy
from mottle.image import Image
from mottle.model import Model
from mottle.regions.detail import Detail
from mottle.result import Result
from mottle.tiled.grid import Reach, Span, Tile, Window
from mottle.tiled.scene import Scene


def tile_task(
    scene: Scene, model: Model, tile: Tile, reaches: Sequence[Reach], job: Callable, *arguments: Any
) -> Task:
    """A task that reads a tile with its halo and gives `job(TileWork, *arguments)`."""
    rows, columns = (
        Span.around(part, length, *reaches)
        for part, length in zip(tile.window, scene.shape, strict=True)
    )
    image = scene.read_runs(rows.runs, columns.runs)
    work = Task(None, TileWork, model, image, tile, (rows.core, columns.core), scene.shape)
    return Task(None, job, work, *arguments)


class TileWork:
    """`image` is what was read for `tile`, and `core` the tile's own pixels in it."""

    def __init__(
        self, model: Model, image: Image, tile: Tile, core: Window, scene_shape: tuple[int, int]
    ) -> None:
        self.model, self.image, self.tile = model, image, tile
        self.core, self.scene_shape = core, scene_shape
        self.pixels = image.pixels[core]
        self.mask = None if image.mask is None else image.mask[core]
        self.is_empty = self.mask is not None and not self.mask.any()

    @lazy
    def result(self) -> Result:
        """The model, applied on this thread alone: Dask runs the tiles side by side."""
        return apply_model(self.model, self.image)

    def within(self, reach: Reach) -> Window:
        """The part of `image` that a stage with this reach needs."""
        runs = map(reach.around, self.tile.window, self.scene_shape)
        rows, columns = (
            slice(run.start - own.start + core.start, run.stop - own.start + core.start)
            for run, own, core in zip(runs, self.tile.window, self.core, strict=True)
        )
        return rows, columns

    def map(self, name: str, depth: tuple[int, ...] = (), dtype: Any = np.int32) -> np.ndarray:
        """The tile's part of one of a `Result`'s maps. An empty tile costs nothing."""
        if self.is_empty:
            return np.zeros(self.pixels.shape[:2] + depth, dtype)
        return np.ascontiguousarray(getattr(self.result, name)[self.core])


def apply_model(model: Model, image: Image) -> Result:
    """Apply a model to a window of a scene, which has a valid pixel."""
    mask = None if image.mask is None or image.mask.all() else np.array(image.mask, order="C")
    image = replace(image, pixels=np.require(image.pixels, None, ["C", "W"]), mask=mask)
    return model.apply(image, Detail(), workers=1)
