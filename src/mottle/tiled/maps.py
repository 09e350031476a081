"""A model's maps of a scene, as lazy Dask arrays."""

import math
from operator import getitem
from typing import Any

import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef

from mottle.compute.lazy import lazy
from mottle.core.protocols import FittedModel
from mottle.io.pyramid import TILE_MULTIPLE
from mottle.measure.objects import ObjectRule
from mottle.regions.detail import Detail
from mottle.tiled import objects
from mottle.tiled.grid import Reach, Tile, tiles
from mottle.tiled.overview import overview_step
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
        self.is_shown_whole = False

    @property
    def overview_step(self) -> int:
        """Overlays show every so manyth row and column."""
        return 1 if self.is_shown_whole else overview_step(self.scene.shape)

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
        return self._renumbered("regions", *self.region_layer(merge_tile, self.plan, reach=None))

    def object_array(self, rule: ObjectRule) -> da.Array:
        """(H, W) integers: a class's objects from 1, whichever tiles they cross."""
        reaches = [self.class_reach(with_objects=True)]
        layer, packed, found = self._two_values(reaches, objects.tile_objects, rule)
        finish, refs = new_name("finish"), List(*map(TaskRef, found))
        layer[finish] = Task(None, objects.number_objects, self.tiles, rule, refs)
        return self._renumbered("objects", layer, packed, finish)

    @lazy
    def plan(self) -> Plan:
        """The scale at which regions are found."""
        color = self.model.planes(self.scene.blank.corner, 1).color
        return Plan.choose(self.model, color, math.prod(self.scene.shape), self.detail)

    def depth(self, name: str) -> tuple[int, ...]:
        """The shape of one pixel of a map."""
        return self.model.depth(name, self.scene.blank.corner)

    def class_reach(self, *, with_objects: bool = False) -> Reach:
        """What the model must be applied to around a tile."""
        halo = self.model.classifier.halo
        if with_objects:
            halo += objects.REACH.halo + objects.REACH.alignment
        return Reach(halo, self.model.classifier.alignment)

    def class_task(self, tile: Tile, reach: Reach, job: Any, *arguments: Any) -> Task:
        """A task for `job(TileWork, *arguments)`."""
        return tile_task(self.scene, self.model, tile, [reach], job, *arguments)

    def region_layer(
        self, job: Any, *arguments: Any, reach: Reach | None
    ) -> tuple[dict[Any, Task], list[Any], str]:
        """Tasks for a `job` that gives a value and a `Part` of each tile, and to finish the parts.

        With them come the keys of the values, and the key of every tile's region numbers. `reach`
        is the model's, if the job needs classes.
        """
        modelled, graph = reach or Reach(0, 1), self.plan.graph
        if self.plan.piece_size is not None:  # The leaves are cut from the classes.
            modelled = reach or self.class_reach()
            modelled = Reach(max(modelled.halo, graph.halo + graph.alignment), modelled.alignment)
        layer, values, parts = self._two_values(
            [modelled, graph, self.plan.relief], job, *arguments
        )
        finish = new_name("finish")
        layer |= finishing_tasks({key[1:]: key for key in parts}, self.plan, finish)
        return layer, values, finish

    def _two_values(
        self, reaches: list[Reach], job: Any, *arguments: Any
    ) -> tuple[dict[Any, Task], list[Any], list[Any]]:
        """Tasks for a `job` that gives two values of each tile, and the keys of each."""
        whole, *names = map(new_name, ("tile", "value", "part"))
        layer: dict[Any, Task] = {}
        for tile in self.tiles:
            key = whole, *tile.index
            layer[key] = tile_task(self.scene, self.model, tile, reaches, job, *arguments)
            for place, name in enumerate(names):
                layer[name, *tile.index] = Task(None, getitem, TaskRef(key), place)
        first, second = ([(name, *tile.index) for tile in self.tiles] for name in names)
        return layer, first, second

    def _renumbered(self, kind: str, layer: dict, packed: list[Any], finish: str) -> da.Array:
        """Labels, from each tile's `packed` pieces and the numbers that `finish` gives them."""
        numbers, name = new_name("numbers"), new_name(kind)
        for place, tile in enumerate(self.tiles):
            layer[numbers, place] = Task(None, getitem, TaskRef(finish), place)
            own = TaskRef(packed[place]), TaskRef((numbers, place))
            layer[name, *tile.index] = Task(None, renumber, *own, tile)
        return self._array(name, layer, (), np.int32)

    def _map(self, kind: str, dtype: Any) -> da.Array:
        name, depth = new_name(kind), self.depth(kind)
        layer = {
            (name, *tile.index, *[0] * len(depth)): self.class_task(
                tile, self.class_reach(), TileWork.map, kind, depth, dtype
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
