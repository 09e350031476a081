"""Compute what outputs need in two passes over a scene, with memory for a few tiles only.

The first pass applies the model and merges regions inside each tile. The second, once the regions
have been finished across the seams, gives each tile its final numbers. Tasks write to a hidden
folder and can be repeated, so a lost worker costs only time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from mottle.core.errors import MottleError, import_extra
from mottle.core.image import NO_VALID_PIXEL, Image
from mottle.core.protocols import Progress
from mottle.io.atomic import write_atomically
from mottle.io.pyramid import Pyramid
from mottle.io.scratch import check_scratch
from mottle.measure.outlines import Outlines
from mottle.measure.tables import (
    RegionSums,
    Table,
    class_table,
    count_classes,
    region_table,
    sum_regions,
)
from mottle.tiled.grid import Tile
from mottle.tiled.maps import TiledMaps
from mottle.tiled.overview import Overview
from mottle.tiled.parts import Part
from mottle.tiled.plan import Plan
from mottle.tiled.polygons import join_outlines, save_outlines
from mottle.tiled.regions import merge_tile, renumber, unpack
from mottle.tiled.running import Runner, release_memory
from mottle.tiled.scene import new_name
from mottle.tiled.scratch import keep_arrays, kept_arrays, tile_path
from mottle.tiled.stitching import finishing_tasks
from mottle.tiled.strips import retile
from mottle.tiled.work import TileWork

_MEASURES = {"memberships", "confidence", "novelty", "embedding"}
_OF_REGIONS = {"regions", "overview", "sums", "outlines"}
# Classes are counted in this many bands of rows, since a pixel's area may change with latitude.
_ROW_BANDS = 64


@dataclass(frozen=True)
class _Job:
    """What every task of one run is told."""

    needs: frozenset[str]
    folder: Path
    shape: tuple[int, int]
    overview: Overview
    pyramids: dict[str, Pyramid] = field(default_factory=dict)

    def make_room(self, name: str, dtype: Any, depth: tuple[int, ...] = ()) -> None:
        if name in self.needs:
            self.pyramids[name] = Pyramid.create(self.folder, name, self.shape + depth, dtype)

    def path(self, what: str, tile: Tile) -> Path:
        return tile_path(self.folder, what, tile)


class Passes:
    """Both passes, run when it is made, and then what they left in the scratch `folder`.

    `needs` names what to keep: any map, "pixels", "valid", "overview", "sums" or "outlines".
    """

    def __init__(
        self,
        maps: TiledMaps,
        needs: Iterable[str],
        folder: Path,
        workers: int,
        progress: Progress | None = None,
    ) -> None:
        self.image, self.model, self._tiles = maps.scene.blank, maps.model, maps.tiles
        overview = Overview.create(folder, self.image)
        self._job = job = _Job(frozenset(needs), folder, self.image.shape, overview)
        if "outlines" in job.needs:
            import_extra("shapely", "geo")
        release_memory()
        run = Runner(workers, progress, maps.scene.collections)
        scene, copies = retile(maps.scene, folder / "input")
        if copies:
            run.each("Reading", copies)
            maps = TiledMaps(scene, maps.model, maps.detail)

        job.make_room("pixels", self.image.pixels.dtype, self.image.pixels.shape[2:])
        job.make_room("classes", np.uint8)
        job.make_room("valid", bool)
        for name in job.needs & _MEASURES:
            job.make_room(name, np.float32, maps.depth(name))
        self._counts, self._numbers = _run_first_pass(maps, job, run)
        self.n_regions = max((int(own.max()) for own in self._numbers), default=None)
        if self.n_regions:
            dtype = np.min_scalar_type(self.n_regions)
            job.make_room("regions", dtype)
            pairs = zip(maps.tiles, (own.astype(dtype) for own in self._numbers), strict=True)
            run.each("Regions", [Task(None, _second_pass, job, *pair) for pair in pairs])
        coarser = (pyramid.coarser_steps() for pyramid in job.pyramids.values())
        for steps in zip_longest(*coarser, fillvalue=()):
            run.each("Overviews", [Task(None, halve) for halve in chain(*steps)])
        check_scratch(folder)

    @property
    def valid(self) -> Pyramid | None:
        """Where pixels count, or None if all do."""
        return self.raster("valid") if self._counts.sum() < np.prod(self.image.shape) else None

    def raster(self, name: str) -> Pyramid:
        """A map, or the pixels."""
        return self._job.pyramids[name]

    def layers(self, tint: float = 0) -> tuple[Image, np.ndarray, np.ndarray | None, float]:
        """See `Overview.layers`."""
        return self._job.overview.layers(self.image, self._tiles, self.n_regions or 0, tint)

    def class_table(self) -> Table:
        """One row a class. It outlives the folder."""
        return class_table(self._counts, self.image, self.model.class_names)

    def region_table(self) -> Table:
        """One row a region, from the sums of its leaves, added up one tile at a time."""
        whole: dict[str, np.ndarray] = {}
        for tile, own in zip(self._tiles, self._numbers, strict=True):
            if len(own) > 1:
                for name, rows in kept_arrays(self._job.path("sums", tile)).items():
                    if name not in whole:
                        whole[name] = np.zeros((self.n_regions or 0, rows.shape[1]), rows.dtype)
                    np.add.at(whole[name], own[1:] - 1, rows)
        return region_table(RegionSums(**whole), self.image, self.model.class_names)

    def outlines(self, simplify: float) -> Iterator[Outlines]:
        """The regions' outlines, in batches."""
        paths = [self._job.path("outlines", tile) for tile in self._tiles]
        return join_outlines(paths, self._numbers, simplify)


def _run_first_pass(maps: TiledMaps, job: _Job, run: Runner) -> tuple[np.ndarray, list[np.ndarray]]:
    """The counts of the classes and, if regions are wanted, each tile's region numbers."""
    first, counted, part, finish = map(new_name, ("tile", "counts", "part", "finish"))
    plan = maps.plan if _OF_REGIONS & job.needs else None
    task = maps.region_task if plan else maps.class_task
    layer: dict[Any, Task] = {}
    for tile in maps.tiles:
        layer[first, *tile.index] = task(tile, _first_pass, job, plan)
        for place, name in enumerate((counted, part)):
            layer[name, *tile.index] = Task(None, getitem, TaskRef((first, *tile.index)), place)
    keys: list[Any] = [(counted, *tile.index) for tile in maps.tiles]
    if plan:
        parts = {tile.index: (part, *tile.index) for tile in maps.tiles}
        layer |= finishing_tasks(parts, plan, finish)
        keys.append(finish)
    found = run.graph("Tiles", layer, keys)
    numbers = found.pop() if plan else []
    counts = np.sum(found, axis=0)
    if not counts.any():
        raise MottleError(NO_VALID_PIXEL)
    return counts, numbers


def _first_pass(work: TileWork, job: _Job, plan: Plan | None) -> tuple[np.ndarray, Part | None]:
    check_scratch(job.folder)
    # Regions come first, so that their widest arrays are freed before the classes are painted.
    labels, part = merge_tile(work, plan) if plan else (b"", None)
    classes, n_classes = work.map("classes"), work.model.n_classes
    rows = np.arange(work.tile.window[0].start, work.tile.window[0].stop)
    counts = np.zeros((min(_ROW_BANDS, work.scene_shape[0]), n_classes), np.int64)
    np.add.at(counts, rows * len(counts) // work.scene_shape[0], count_classes(classes, n_classes))
    for name, pyramid in job.pyramids.items():
        if name == "pixels":
            pyramid.put(work.tile.origin, work.pixels)
        elif not work.is_empty:
            pyramid.put(work.tile.origin, work.map(name) if name in _MEASURES else classes)
    if "overview" in job.needs:
        job.overview.put(work, classes)
    if plan:
        write_atomically(job.path("labels", work.tile), labels)
    if part and "sums" in job.needs:
        leaves, confidence = unpack(labels, work.tile), work.map("confidence")
        sums = sum_regions(leaves, work.pixels, classes, confidence, n_classes, work.tile.origin)
        keep_arrays(job.path("sums", work.tile), **vars(sums))
    return counts, part


def _second_pass(job: _Job, tile: Tile, numbers: np.ndarray) -> None:
    labels = renumber(job.path("labels", tile).read_bytes(), numbers, tile)
    if "regions" in job.needs:
        job.pyramids["regions"].put(tile.origin, labels)
    if "overview" in job.needs:
        job.overview.put_regions(tile, labels)
    if "outlines" in job.needs:
        save_outlines(job.path("outlines", tile), labels, tile, job.shape)
