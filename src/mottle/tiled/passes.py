"""Compute what outputs need in two passes over a scene, with memory for a few tiles only.

The first pass applies the model and merges regions inside each tile. The second, once the regions
have been finished across the seams, gives each tile its final numbers. Tasks write to a hidden
folder and can be repeated, so a lost worker costs only time.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.core.errors import MottleError
from mottle.core.image import NO_VALID_PIXEL, Image
from mottle.core.protocols import Progress
from mottle.io.atomic import atomic_path
from mottle.io.pyramid import Pyramid
from mottle.io.scratch import check_scratch
from mottle.measure.outlines import Outlines, Polygons
from mottle.measure.tables import (
    RegionSums,
    Table,
    class_table,
    patch_table,
    region_table,
    sum_classes,
    sum_regions,
)
from mottle.tiled.grid import Tile
from mottle.tiled.maps import TiledMaps
from mottle.tiled.overview import Layers, overview_image, overview_layers, overview_step, thin
from mottle.tiled.parts import Part
from mottle.tiled.patches import join_patches, tile_patches
from mottle.tiled.plan import Plan
from mottle.tiled.polygons import join_outlines, trace_tile
from mottle.tiled.regions import merge_tile, renumber, unpack
from mottle.tiled.running import Runner, release_memory
from mottle.tiled.scene import join_blocks
from mottle.tiled.strips import retile
from mottle.tiled.work import TileWork

_MEASURES = {"memberships", "confidence", "novelty", "embedding"}
_OF_REGIONS = {"regions", "overview", "sums", "outlines"}


@dataclass(frozen=True)
class _Job:
    """What every task of one run is told."""

    needs: frozenset[str]
    folder: Path
    shape: tuple[int, int]
    step: int
    corner: Image
    pyramids: dict[str, Pyramid] = field(default_factory=dict)

    @property
    def image(self) -> Image:
        """Made anew from its corner, since pickling would fill a placeholder of this size."""
        return self.corner.spread(self.shape)

    def make_room(self, name: str, dtype: Any, depth: tuple[int, ...] = ()) -> None:
        if name in self.needs:
            self.pyramids[name] = Pyramid.create(self.folder, name, self.shape + depth, dtype)

    def keep(self, what: str, tile: Tile, **arrays: Any) -> None:
        with atomic_path(self._path(what, tile)) as partial, partial.open("wb") as file:
            np.savez(file, **arrays)

    def keep_thinned(self, what: str, tile: Tile, values: np.ndarray) -> None:
        if self.needs & {"overview", "class_overview"}:
            self.keep(f"overview-{what}", tile, values=thin(values, tile, self.step))

    def kept(self, what: str, tile: Tile) -> dict[str, np.ndarray]:
        with np.load(self._path(what, tile)) as arrays:
            return dict(arrays)

    def _path(self, what: str, tile: Tile) -> Path:
        return self.folder / what / "{}-{}".format(*tile.index)


@dataclass(frozen=True)
class _Tally:
    """A tile's pixels and area of each class, and the pixels that are unlike the fit."""

    classes: np.ndarray
    novel: int


class Passes:
    """Both passes, run when it is made, and then what they left in the scratch `folder`.

    `needs` names what to keep: any map, "pixels", "valid", "overview", "class_overview", "sums",
    "outlines", "patches" or "novel_share", the share of valid pixels whose novelty is over 1.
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
        self._job = job = _Job(
            frozenset(needs), folder, shape, overview_step(shape), self.image.corner
        )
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
            self.novel_share = float(sum(tally.novel for tally in tallies) / self._counts[0].sum())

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
        return self.raster("valid") if self._counts[0].sum() < np.prod(self.image.shape) else None

    def raster(self, name: str) -> Pyramid:
        """A map, or the pixels."""
        return self._job.pyramids[name]

    def layers(self, tint: float = 0) -> Layers:
        """What the overlay shows."""
        maps = *self.class_layers(), self._thinned("regions")
        return overview_layers(*maps, self.n_regions or 0, tint, self.model.class_colors)

    def class_layers(self) -> tuple[Image, np.ndarray]:
        """The image and its classes, at the overlay's size."""
        classes = self._thinned("classes")
        return overview_image(self.image, self._thinned("pixels"), classes), classes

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

    def polygons(self, simplify: float) -> Polygons:
        """Of the regions."""
        pieces = (Outlines(**self._job.kept("outlines", tile)) for tile in self._tiles)
        batches = join_outlines(pieces, self._numbers, simplify)
        return Polygons(batches, self.region_table(), self.image)

    def class_polygons(self, simplify: float) -> Polygons:
        """Of the classes' connected patches."""
        kept = self._job.kept
        found = [kept("patches", tile) for tile in self._tiles]
        batches, sums = join_patches(
            self._tiles, found, lambda tile: Outlines(**kept("patch-outlines", tile)), simplify
        )
        return Polygons(batches, patch_table(sums, self.image, self.model.class_names), self.image)

    def _thinned(self, what: str) -> np.ndarray:
        blocks = (self._job.kept(f"overview-{what}", tile)["values"] for tile in self._tiles)
        return join_blocks(self._tiles[-1].index[1] + 1, *blocks)


def _first_pass(work: TileWork, job: _Job, plan: Plan | None) -> tuple[_Tally, Part | None]:
    check_scratch(job.folder)
    # Regions come first, so that their widest arrays are freed before the classes are painted.
    labels, part = merge_tile(work, plan) if plan else (b"", None)
    classes, n_classes = work.map("classes"), work.model.n_classes
    counts = sum_classes(classes, n_classes, job.image, work.tile.origin)
    if "patches" in job.needs:
        arrays, outlines = tile_patches(classes, work.tile, job.image)
        job.keep("patches", work.tile, **arrays)
        job.keep("patch-outlines", work.tile, **vars(outlines))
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
        maps = leaves, work.pixels, classes, confidence
        sums = sum_regions(*maps, n_classes, job.image, work.tile.origin)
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
