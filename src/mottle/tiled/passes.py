"""Compute what outputs need in two passes over a scene, with memory for a few tiles only.

The first pass applies the model and finds regions and objects inside each tile. The second, once
they are finished across the seams, gives each tile its final numbers. Tasks write to a hidden
folder and can be repeated, so a lost worker costs only time.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, product, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.core.errors import MottleError
from mottle.core.image import NO_VALID_PIXEL, Image
from mottle.core.protocols import Progress
from mottle.io.atomic import atomic_path
from mottle.io.packing import unpack
from mottle.io.pyramid import Pyramid
from mottle.io.scratch import check_scratch
from mottle.measure.columns import SIZES, Columns
from mottle.measure.objects import Measuring
from mottle.measure.outlines import Outlines, Polygons
from mottle.measure.sizes import summarize_plane
from mottle.measure.sums import Sums, add_sums, sum_classes, sum_labels
from mottle.measure.tables import Measures, Table, class_table, label_table, patch_table
from mottle.tiled.checkpoints import resumed
from mottle.tiled.grid import Tile
from mottle.tiled.maps import TiledMaps
from mottle.tiled.objects import TilePieces, number_objects, tile_objects
from mottle.tiled.overview import Layers, overview_image, overview_layers, thin
from mottle.tiled.parts import Part
from mottle.tiled.patches import join_patches, tile_patches
from mottle.tiled.plan import Plan
from mottle.tiled.polygons import join_outlines, trace_tile
from mottle.tiled.regions import merge_tile, renumber
from mottle.tiled.running import Runner, release_memory
from mottle.tiled.scene import join_blocks
from mottle.tiled.seams import framed, margins_of
from mottle.tiled.strips import retile
from mottle.tiled.work import TileWork

_MEASURES = {"memberships", "confidence", "novelty", "embedding"}


@dataclass(frozen=True)
class _Job:
    """What every task of one run is told."""

    needs: frozenset[str]
    folder: Path
    shape: tuple[int, int]
    step: int
    corner: Image
    measuring: Measuring
    pyramids: dict[str, Pyramid] = field(default_factory=dict)

    @property
    def image(self) -> Image:
        """Made anew from its corner, since pickling would fill a placeholder of this size."""
        return self.corner.spread(self.shape)

    def wants(self, name: str) -> bool:
        """Whether anything of the "regions" or of the "objects" is needed."""
        return any(need.startswith(name) for need in self.needs)

    def make_room(self, name: str, dtype: Any, depth: tuple[int, ...] = ()) -> None:
        if name in self.needs:
            self.pyramids[name] = Pyramid.create(self.folder, name, self.shape + depth, dtype)

    def keep(self, what: str, tile: Tile, **arrays: Any) -> None:
        with atomic_path(self._path(what, tile)) as hidden, hidden.open("wb") as file:
            np.savez(file, **arrays)

    def keep_thinned(self, what: str, tile: Tile, values: np.ndarray) -> None:
        if any(need.endswith("overview") for need in self.needs):
            self.keep(f"overview-{what}", tile, values=thin(values, tile, self.step))

    def kept(self, what: str, tile: Tile) -> dict[str, np.ndarray]:
        with np.load(self._path(what, tile)) as arrays:
            return dict(arrays)

    def _path(self, what: str, tile: Tile) -> Path:
        return self.folder / what / "{}-{}".format(*tile.index)


@dataclass(frozen=True)
class _Tally:
    """A tile's pixels and area of each class, the pixels that are unlike the fit, its objects."""

    classes: np.ndarray
    novel: int
    objects: TilePieces | None


class Passes:
    """Both passes, run when it is made, and then what they left in the scratch `folder`.

    `needs` names what to keep: any map, "pixels", "valid", "patches", "classes-overview", or
    "novel_share", the share of valid pixels whose novelty is over 1; and "regions" or "objects",
    alone or with "-overview", "-sums" or "-outlines".
    """

    def __init__(
        self,
        maps: TiledMaps,
        needs: Iterable[str],
        folder: Path,
        workers: int,
        measuring: Measuring,
        progress: Progress | None = None,
        may_resume: bool = False,
    ) -> None:
        self.image, self.model, self._tiles = maps.scene.blank, maps.model, maps.tiles
        shape = self.image.shape
        self._job = job = _Job(
            frozenset(needs), folder, shape, maps.overview_step, self.image.corner, measuring
        )
        self.measuring, self._tables = measuring, dict[tuple[str, Columns], Table]()
        self._is_overview = not maps.is_shown_whole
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
        reach = maps.class_reach(with_objects=job.wants("objects"))
        first_pass: Any = (resumed, folder, _first_pass) if may_resume else (_first_pass,)
        self._numbers: dict[str, list[np.ndarray]] = {}
        if job.wants("regions"):
            layer, keys, finish = maps.region_layer(*first_pass, job, maps.plan, reach=reach)
            *tallies, self._numbers["regions"] = run.graph("Tiles", layer, [*keys, finish])
        else:
            tasks = [maps.class_task(tile, reach, *first_pass, job, None) for tile in maps.tiles]
            tallies = [own for own, _ in run.each("Tiles", tasks)]
        if job.wants("objects"):
            found = [tally.objects for tally in tallies]
            self._numbers["objects"] = number_objects(maps.tiles, job.measuring.rule, found)
        self._class_sums = np.sum([tally.classes for tally in tallies], axis=0)
        if not self._class_sums.any():
            raise MottleError(NO_VALID_PIXEL)
        if "novel_share" in job.needs:
            self.novel_share = float(
                sum(tally.novel for tally in tallies) / self._class_sums[0].sum()
            )

        self.counts = {
            name: max(int(own.max()) for own in numbers) for name, numbers in self._numbers.items()
        }
        for name, numbers in self._numbers.items():
            job.make_room(name, dtype := np.min_scalar_type(self.counts[name]))
            pairs = zip(maps.tiles, (own.astype(dtype) for own in numbers), strict=True)
            run.each(name.title(), [Task(None, _second_pass, job, name, *pair) for pair in pairs])
        coarser = (pyramid.coarser_steps() for pyramid in job.pyramids.values())
        for steps in zip_longest(*coarser, fillvalue=()):
            run.each("Overviews", [Task(None, halve) for halve in chain(*steps)])
        check_scratch(folder)
        if "objects-sums" in job.needs:
            self.sizes()

    @property
    def valid(self) -> Pyramid | None:
        """Where pixels count, or None if all do."""
        return (
            self.raster("valid") if self._class_sums[0].sum() < np.prod(self.image.shape) else None
        )

    def raster(self, name: str) -> Pyramid:
        """A map, or the pixels."""
        return self._job.pyramids[name]

    def layers(self, tint: float = 0) -> Layers:
        """What the overlay shows."""
        maps = *self.shown("classes"), self._thinned("regions")
        return overview_layers(
            *maps, self.counts["regions"] * self._is_overview, tint, self.model.class_colors
        )

    def shown(self, name: str) -> tuple[Image, np.ndarray]:
        """The image, and its classes or objects, at the overlay's size."""
        small = overview_image(
            self.image, self._thinned("pixels"), self._thinned("classes"), self._job.step
        )
        return small, self._thinned(name)

    def class_table(self) -> Table:
        """One row a class. It outlives the folder."""
        return class_table(self._class_sums, self.image, self.model.class_names)

    def table(self, name: str, columns: Columns | None = None) -> Table:
        """One row for each of the regions or objects. Once made, it outlives the folder.

        Other `columns` than those that were asked for must need no other sums.
        """
        key = name, (columns := columns or self.measuring.columns)
        if key not in self._tables:
            sums, blocks = self._sums(name), partial(self._blocks, name)
            measures = Measures(sums, blocks, self.image, self.model.class_names)
            self._tables[key] = label_table(name[:-1], measures, columns)
        return self._tables[key]

    def sizes(self) -> tuple[dict[str, Any], float]:
        """The `size_summary` of the objects, and the valid area. It outlives the folder."""
        return summarize_plane(self.table("objects", SIZES), self.class_table())

    def polygons(self, name: str, simplify: float) -> Polygons:
        """Of the regions or objects."""
        pieces = (Outlines(**self._job.kept(f"{name}-outlines", tile)) for tile in self._tiles)
        batches = join_outlines(pieces, self._numbers[name], simplify)
        return Polygons(batches, self.table(name), self.image)

    def class_polygons(self, simplify: float) -> Polygons:
        """Of the classes' connected patches."""
        kept = self._job.kept
        found = [kept("patches", tile) for tile in self._tiles]
        batches, sums = join_patches(
            self._tiles, found, lambda tile: Outlines(**kept("patch-outlines", tile)), simplify
        )
        return Polygons(batches, patch_table(sums, self.image, self.model.class_names), self.image)

    def _sums(self, name: str) -> Sums:
        found = (self._job.kept(f"{name}-sums", tile) for tile in self._tiles)
        return add_sums(zip(found, self._numbers[name], strict=True), self.counts[name])

    def _blocks(self, name: str) -> Iterator[tuple[np.ndarray, tuple[int, int]]]:
        """Each tile's finished labels, in a frame of its neighbours'."""
        job, by_index = self._job, {tile.index: tile for tile in self._tiles}
        for tile, numbers in zip(self._tiles, self._numbers[name], strict=True):
            if numbers.any():
                labels = renumber(job.kept(name, tile)["packed"].tobytes(), numbers, tile)
                rows, columns = (range(at - 1, at + 2) for at in tile.index)
                near = map(by_index.get, product(rows, columns))
                margins = ((each, job.kept(f"{name}-margins", each)) for each in near if each)
                yield framed(labels, tile, margins), tile.origin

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
        else:
            pyramid.clear(work.tile.window)
    job.keep_thinned("pixels", work.tile, work.pixels)
    job.keep_thinned("classes", work.tile, classes)
    if plan:
        _keep_pieces(work, job, "regions", labels)
    objects = None
    if job.wants("objects"):
        labels, objects = tile_objects(work, job.measuring.rule)
        _keep_pieces(work, job, "objects", labels)
    novel = np.count_nonzero(work.map("novelty") > 1) if "novel_share" in job.needs else 0
    return _Tally(counts, int(novel), objects), part


def _keep_pieces(work: TileWork, job: _Job, name: str, packed: bytes) -> None:
    tile, sums = work.tile, {}
    job.keep(name, tile, packed=np.frombuffer(packed, np.uint8))
    if f"{name}-sums" in job.needs:
        if packed:
            asked = job.measuring.columns.needs, work.summed, work.model.n_classes
            sums = sum_labels(unpack(packed, tile.shape), *asked, job.image, tile.origin)
        job.keep(f"{name}-sums", tile, **sums)


def _second_pass(job: _Job, name: str, tile: Tile, numbers: np.ndarray) -> None:
    labels = renumber(job.kept(name, tile)["packed"].tobytes(), numbers, tile)
    if name in job.needs:
        job.pyramids[name].put(tile.origin, labels)
    job.keep_thinned(name, tile, labels)
    if f"{name}-sums" in job.needs:
        job.keep(f"{name}-margins", tile, **margins_of(labels))
    if f"{name}-outlines" in job.needs:
        job.keep(f"{name}-outlines", tile, **vars(trace_tile(labels, tile, job.shape)))
