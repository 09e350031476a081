"""Compute what outputs need in two passes over a scene, with memory for a few tiles only.

The first pass applies the model and merges regions inside each tile. The second, once the regions
have been finished across the seams, gives each tile its final numbers. Tasks write to a hidden
folder and can be repeated, so a lost worker costs only time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.core.errors import MottleError
from mottle.core.image import NO_VALID_PIXEL
from mottle.core.protocols import Progress
from mottle.io.atomic import atomic_path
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
from mottle.tiled.overview import Layers, overview_layers, overview_step, thin
from mottle.tiled.parts import Part
from mottle.tiled.plan import Plan
from mottle.tiled.polygons import join_outlines, trace_tile
from mottle.tiled.regions import merge_tile, renumber, unpack
from mottle.tiled.running import Runner, release_memory
from mottle.tiled.scene import join_blocks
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
    step: int
    pyramids: dict[str, Pyramid] = field(default_factory=dict)

    def make_room(self, name: str, dtype: Any, depth: tuple[int, ...] = ()) -> None:
        if name in self.needs:
            self.pyramids[name] = Pyramid.create(self.folder, name, self.shape + depth, dtype)

    def keep(self, what: str, tile: Tile, **arrays: Any) -> None:
        with atomic_path(self._path(what, tile)) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)

    def keep_thinned(self, what: str, tile: Tile, values: np.ndarray) -> None:
        if "overview" in self.needs:
            self.keep(f"overview-{what}", tile, values=thin(values, tile, self.step))

    def kept(self, what: str, tile: Tile) -> dict[str, np.ndarray]:
        with np.load(self._path(what, tile)) as arrays:
            return dict(arrays)

    def _path(self, what: str, tile: Tile) -> Path:
        return self.folder / what / "{}-{}".format(*tile.index)


@dataclass(frozen=True)
class _Tally:
    """A tile's pixels of each class in each band of rows, and those that are unlike the fit."""

    classes: np.ndarray
    novel: int


class Passes:
    """Both passes, run when it is made, and then what they left in the scratch `folder`.

    `needs` names what to keep: any map, "pixels", "valid", "overview", "sums", "outlines" or
    "novel_share", the share of valid pixels whose novelty is over 1.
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
        shape = self.image.shape
        self._job = job = _Job(frozenset(needs), folder, shape, overview_step(shape))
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
        if job.needs & _OF_REGIONS:
            layer, keys, finish = maps.region_layer(_first_pass, job, maps.plan)
            *tallies, self._numbers = run.graph("Tiles", layer, [*keys, finish])
        else:
            tasks = [maps.class_task(tile, _first_pass, job, None) for tile in maps.tiles]
            tallies, self._numbers = [own for own, _ in run.each("Tiles", tasks)], []
        self._counts = np.sum([tally.classes for tally in tallies], axis=0)
        if not self._counts.any():
            raise MottleError(NO_VALID_PIXEL)
        if "novel_share" in job.needs:
            self.novel_share = float(sum(tally.novel for tally in tallies) / self._counts.sum())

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

    def layers(self, tint: float = 0) -> Layers:
        """What the overlay shows."""
        across, maps = self._tiles[-1].index[1] + 1, []
        for what in ("pixels", "classes", "regions"):
            blocks = (self._job.kept(f"overview-{what}", tile)["values"] for tile in self._tiles)
            maps.append(join_blocks(across, *blocks))
        return overview_layers(self.image, maps, self.n_regions or 0, tint, self.model.class_colors)

    def class_table(self) -> Table:
        """One row a class. It outlives the folder."""
        return class_table(self._counts, self.image, self.model.class_names)

    def region_table(self) -> Table:
        """One row a region, from the sums of its leaves, added up one tile at a time."""
        whole: dict[str, np.ndarray] = {}
        for tile, own in zip(self._tiles, self._numbers, strict=True):
            if len(own) > 1:
                for name, rows in self._job.kept("sums", tile).items():
                    if name not in whole:
                        whole[name] = np.zeros((self.n_regions or 0, rows.shape[1]), rows.dtype)
                    np.add.at(whole[name], own[1:] - 1, rows)
        return region_table(RegionSums(**whole), self.image, self.model.class_names)

    def outlines(self, simplify: float) -> Iterator[Outlines]:
        """The regions' outlines, in batches."""
        pieces = (Outlines(**self._job.kept("outlines", tile)) for tile in self._tiles)
        return join_outlines(pieces, self._numbers, simplify)


def _first_pass(work: TileWork, job: _Job, plan: Plan | None) -> tuple[_Tally, Part | None]:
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
    job.keep_thinned("pixels", work.tile, work.pixels)
    job.keep_thinned("classes", work.tile, classes)
    if plan:
        job.keep("leaves", work.tile, packed=np.frombuffer(labels, np.uint8))
    if part and "sums" in job.needs:
        leaves, confidence = unpack(labels, work.tile), work.map("confidence")
        sums = sum_regions(leaves, work.pixels, classes, confidence, n_classes, work.tile.origin)
        job.keep("sums", work.tile, **vars(sums))
    novel = np.count_nonzero(work.map("novelty") > 1) if "novel_share" in job.needs else 0
    return _Tally(counts, int(novel)), part


def _second_pass(job: _Job, tile: Tile, numbers: np.ndarray) -> None:
    labels = renumber(job.kept("leaves", tile)["packed"].tobytes(), numbers, tile)
    if "regions" in job.needs:
        job.pyramids["regions"].put(tile.origin, labels)
    job.keep_thinned("regions", tile, labels)
    if "outlines" in job.needs:
        job.keep("outlines", tile, **vars(trace_tile(labels, tile, job.shape)))
