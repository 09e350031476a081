"""A model's maps of a scene, as lazy Dask arrays."""

import math
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Task, TaskRef

from mottle.compute.lazy import lazy
from mottle.core.protocols import FittedModel
from mottle.io.pyramid import TILE_MULTIPLE
from mottle.regions.detail import Detail
from mottle.tiled.grid import Reach, Tile, tiles
from mottle.tiled.plan import Plan
from mottle.tiled.regions import merge_tile, renumber
from mottle.tiled.scene import Scene, keyed, new_name
from mottle.tiled.stitching import finishing_tasks
from mottle.tiled.work import TileWork, tile_task

# A larger tile wastes less on its halo, and takes more memory in each worker.
TILE_SIDE = TILE_MULTIPLE


class TiledMaps:
    """The classes and regions of a scene, as Dask arrays, and the tasks that compute them."""

    def __init__(self, scene: Scene, model: FittedModel, detail: Detail) -> None:
        self.scene, self.model, self.detail = scene, model, detail
        self.tiles = tiles(scene.shape, TILE_SIDE)
        self.reach = Reach(model.classifier.halo, model.classifier.alignment)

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
        numbers, name = new_name("numbers"), new_name("regions")
        layer, packed, finish = self.region_layer(merge_tile, self.plan, with_classes=False)
        for place, tile in enumerate(self.tiles):
            layer[numbers, place] = Task(None, getitem, TaskRef(finish), place)
            own = TaskRef(packed[place]), TaskRef((numbers, place))
            layer[name, *tile.index] = Task(None, renumber, *own, tile)
        return self._array(name, layer, (), np.int32)

    @lazy
    def plan(self) -> Plan:
        """The scale at which regions are found."""
        return Plan.choose(self.model, math.prod(self.scene.shape), self.detail)

    def depth(self, name: str) -> tuple[int, ...]:
        """The shape of one pixel of a map."""
        if name == "embedding":
            planes = self.model.planes(self.scene.blank.corner, 1)
            return self.model.class_maps(planes, 1).embedding.shape[2:]
        return (self.model.n_classes,) if name == "memberships" else ()

    def class_task(self, tile: Tile, job: Any, *arguments: Any) -> Task:
        """A task for `job(TileWork, *arguments)`, with the halo that classes need."""
        return tile_task(self.scene, self.model, tile, [self.reach], job, *arguments)

    def region_layer(
        self, job: Any, *arguments: Any, with_classes: bool = True
    ) -> tuple[dict[Any, Task], list[Any], str]:
        """Tasks for a `job` that gives a value and a `Part` of each tile, and to finish the parts.

        With them come the keys of the values, and the key of every tile's region numbers.
        """
        whole, value, part, finish = map(new_name, ("tile", "value", "part", "finish"))
        modelled, graph = self.reach if with_classes else Reach(0, 1), self.plan.graph
        if self.plan.piece_size is not None:  # The leaves are cut from the classes.
            halo = max(self.reach.halo, graph.halo + graph.alignment)
            modelled = Reach(halo, self.reach.alignment)
        reaches = modelled, graph, self.plan.relief
        layer = finishing_tasks({t.index: (part, *t.index) for t in self.tiles}, self.plan, finish)
        for tile in self.tiles:
            key = whole, *tile.index
            layer[key] = tile_task(self.scene, self.model, tile, reaches, job, *arguments)
            for place, name in enumerate((value, part)):
                layer[name, *tile.index] = Task(None, getitem, TaskRef(key), place)
        return layer, [(value, *tile.index) for tile in self.tiles], finish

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
