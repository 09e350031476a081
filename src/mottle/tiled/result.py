"""What segmenting a scene gives: a `Result`'s maps, as lazy Dask arrays."""

import math
from collections.abc import Iterable
from dataclasses import replace
from operator import getitem
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from mottle.api.model import Model
from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.outputs.kinds import DEFAULT_KINDS
from mottle.outputs.saving import output_paths
from mottle.regions.detail import Detail
from mottle.tiled.grid import Reach, Tile, tiles
from mottle.tiled.plan import Plan
from mottle.tiled.pyramid import TILE_MULTIPLE
from mottle.tiled.regions import merge_tile, renumber
from mottle.tiled.scene import Scene, keyed, new_name
from mottle.tiled.stitching import finishing_tasks
from mottle.tiled.work import TileWork, tile_task

# A larger tile wastes less on its halo, and takes more memory in each worker.
TILE_SIDE = TILE_MULTIPLE


class TiledResult:
    """The classes and regions of a scene. Nothing is computed until Dask is asked to.

    `classes`, `memberships`, `confidence`, `novelty` and `embedding` equal a `Result`'s, and any
    part of them costs only the tiles under it. Any part of `regions` costs every tile, so store
    or persist it. `save` writes several outputs for the cost of one.
    """

    def __init__(self, scene: Scene, model: Model, detail: Detail, workers: int) -> None:
        self.scene, self.model, self.detail, self.workers = scene, model, detail, workers
        self.tiles = tiles(scene.shape, TILE_SIDE)
        self.reach = Reach(model.classifier.halo, model.classifier.alignment)

    @lazy
    def image(self) -> Image:
        """The scene's shape and metadata. Its pixels are a placeholder that takes no memory."""
        corner = self.scene.corner
        blank = np.zeros(corner.pixels.shape[2], corner.pixels.dtype)
        return replace(
            corner, pixels=np.broadcast_to(blank, self.scene.shape + blank.shape), mask=None
        )

    @lazy
    def classes(self) -> da.Array:
        """(H, W) integers 1..K: the argmax of `memberships`, plus 1."""
        return self._map("classes", np.int32)

    @lazy
    def memberships(self) -> da.Array:
        """(H, W, K) float32, summing to 1."""
        return self._map("memberships", np.float32)

    @lazy
    def confidence(self) -> da.Array:
        """(H, W) float32: each pixel's largest membership."""
        return self._map("confidence", np.float32)

    @lazy
    def novelty(self) -> da.Array:
        """(H, W) float32: over 1 where a pixel is unlike anything that the model was fitted on."""
        return self._map("novelty", np.float32)

    @lazy
    def embedding(self) -> da.Array:
        """(H, W, d) float32."""
        return self._map("embedding", np.float32)

    @lazy
    def regions(self) -> da.Array:
        """(H, W) integers 1..R, each region 4-connected, whichever tiles it crosses."""
        merged, part, finish, numbers, name = map(
            new_name, ("merge", "part", "finish", "numbers", "regions")
        )
        layer: dict[Any, Task] = {}
        for place, tile in enumerate(self.tiles):
            own = TaskRef((merged, place))
            layer[own.key] = self.region_task(tile, merge_tile, self.plan)
            layer[part, place] = Task(None, getitem, own, 1)
            layer[numbers, place] = Task(None, getitem, TaskRef(finish), place)
            layer[name, *tile.index] = Task(
                None, renumber, Task(None, getitem, own, 0), TaskRef((numbers, place)), tile
            )
        parts = {tile.index: (part, place) for place, tile in enumerate(self.tiles)}
        layer |= finishing_tasks(parts, self.plan, finish)
        return self._array(name, layer, (), np.int32)

    @property
    def hierarchy(self) -> NoReturn:
        """Not kept: it grows with the pixels. Segment again for another level of detail."""
        raise MottleError("a tiled result keeps no hierarchy: segment with another region_size")

    @lazy
    def plan(self) -> Plan:
        """The scale at which regions are found."""
        return Plan.choose(self.model, math.prod(self.scene.shape), self.detail)

    def save(
        self,
        directory: str | PathLike[str],
        kinds: str | Iterable[str] = DEFAULT_KINDS,
        *,
        stem: str | None = None,
        simplify: float = 0,
        overwrite: bool = False,
    ) -> dict[str, Path]:
        """`Result.save`, piece by piece, on the current Dask client or else on threads.

        Rasters are tiled TIFFs with overviews. "stages" and "viewer" need the whole in memory.
        """
        from mottle.tiled.saving import save

        paths = output_paths(self.image, directory, kinds, stem, "tif", overwrite)
        save(self, paths, simplify)
        return paths

    def depth(self, name: str) -> tuple[int, ...]:
        """The shape of one pixel of a map."""
        if name == "embedding":
            blank = replace(self.image, pixels=self.image.pixels[:1, :1].copy())
            return self.model.apply(blank, Detail(), 1).embedding.shape[2:]
        return (self.model.n_classes,) if name == "memberships" else ()

    def class_task(self, tile: Tile, job: Any, *arguments: Any) -> Task:
        """A task for `job(TileWork, *arguments)`, with the halo that classes need."""
        return tile_task(self.scene, self.model, tile, [self.reach], job, *arguments)

    def region_task(self, tile: Tile, job: Any, *arguments: Any) -> Task:
        """The same, with the halo that regions need too."""
        reaches = self.reach, self.plan.graph, self.plan.relief
        return tile_task(self.scene, self.model, tile, reaches, job, *arguments)

    def _map(self, kind: str, dtype: Any) -> da.Array:
        name, depth = new_name(kind), self.depth(kind)
        layer = {
            (name, *tile.index, *[0] * len(depth)): self.class_task(
                tile, TileWork.map, kind, depth, dtype
            )
            for tile in self.tiles
        }
        return self._array(name, layer, depth, dtype)

    def _array(self, name: str, layer: dict, depth: tuple[int, ...], dtype: Any) -> da.Array:
        """The tiles as one array, chunked as the input is if that was a Dask array."""
        graph = HighLevelGraph.from_collections(name, keyed(layer), self.scene.collections)
        chunks = (*self.tiles[0].shape, *depth)
        array = da.Array(graph, name, chunks, dtype, shape=self.scene.shape + depth)
        inputs = [each for each in self.scene.collections if each.shape[:2] == self.scene.shape]
        return array.rechunk(inputs[0].chunks[:2] + depth) if inputs else array

    def __repr__(self) -> str:
        height, width = self.scene.shape
        return f"<TiledResult of {height} × {width} in {len(self.tiles)} tiles, by {self.model!r}>"
