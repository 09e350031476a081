"""Compute a scene's outputs in two passes over its tiles, with memory for a few tiles only.

The first pass applies the model and merges regions inside each tile. The second, once the regions
have been finished across the seams, gives each tile its final numbers. Tasks write to a hidden
folder and can be repeated, so a lost worker costs only time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from mottle.core.errors import MottleError, check_number, import_extra
from mottle.io.atomic import write_atomically
from mottle.io.csv import write_csv
from mottle.io.geojson import write_geojson
from mottle.measure.tables import (
    RegionSums,
    Table,
    class_table,
    count_classes,
    region_table,
    sum_regions,
)
from mottle.tiled.grid import Tile
from mottle.tiled.outputs import MAPS, Rasters
from mottle.tiled.overview import Overview
from mottle.tiled.parts import Part
from mottle.tiled.plan import Plan
from mottle.tiled.polygons import join_outlines, save_outlines
from mottle.tiled.regions import merge_tile, renumber, unpack
from mottle.tiled.result import TiledResult
from mottle.tiled.running import Progress, Runner, release_memory
from mottle.tiled.scene import new_name
from mottle.tiled.scratch import check_scratch, keep_arrays, kept_arrays, scratch_folder, tile_path
from mottle.tiled.stitching import NO_VALID_PIXEL, finishing_tasks
from mottle.tiled.strips import retile
from mottle.tiled.work import TileWork

_REGION_KINDS = {"regions", "zarr", "overlay", "table", "polygons"}
KINDS = {*MAPS, *_REGION_KINDS, "shares"}
# Classes are counted in this many bands of rows, since a pixel's area may change with latitude.
_ROW_BANDS = 64


@dataclass(frozen=True)
class Saved:
    """The number of regions, if any output needed them, and the table of the classes' shares."""

    n_regions: int | None
    shares: Table


@dataclass(frozen=True)
class _Job:
    """What every task of one run is told."""

    kinds: frozenset[str]
    folder: Path
    rasters: Rasters
    overview: Overview | None

    @property
    def needs_table(self) -> bool:
        return bool({"table", "polygons"} & self.kinds)

    def path(self, what: str, tile: Tile) -> Path:
        return tile_path(self.folder, what, tile)


def save(
    result: TiledResult,
    targets: Mapping[str, Path],
    simplify: float = 0,
    progress: Progress | None = None,
) -> Saved:
    """Write each kind of output to its path. No path is touched until every tile is done."""
    _check(targets, simplify)
    image, names, tiles = result.image, result.model.class_names, result.tiles
    release_memory()
    run = Runner(result.workers, progress, result.scene.collections)
    with scratch_folder(targets.get("zarr", next(iter(targets.values())))) as folder:
        scene, copies = retile(result.scene, folder / "input")
        if copies:
            run.each("Reading", copies)
            result = TiledResult(scene, result.model, result.detail, result.workers)
        overview = Overview.create(folder, image) if "overlay" in targets else None
        rasters = Rasters.create(folder, targets, image, result.depth)
        job = _Job(frozenset(targets), folder, rasters, overview)

        counts, numbers = _run_first_pass(result, job, run)
        n_regions = max((int(own.max()) for own in numbers), default=None)
        if n_regions:
            rasters.add_regions(n_regions)
            dtype = np.min_scalar_type(n_regions)
            pairs = zip(tiles, (own.astype(dtype) for own in numbers), strict=True)
            run.each("Regions", [Task(None, _second_pass, job, *pair) for pair in pairs])
        for steps in zip_longest(*rasters.coarser_steps(), fillvalue=()):
            run.each("Overviews", list(chain(*steps)))

        check_scratch(folder)
        rasters.publish(targets, names, is_masked=counts.sum() < np.prod(image.shape))
        if overview:
            overview.publish(targets["overlay"], image, tiles, n_regions or 0)
        shares = class_table(counts, image, names)
        if "shares" in targets:
            write_csv(targets["shares"], shares)
        table = (
            region_table(_add_sums(job, tiles, numbers), image, names) if job.needs_table else {}
        )
        if "table" in targets:
            write_csv(targets["table"], table)
        if "polygons" in targets:
            batches = join_outlines([job.path("outlines", t) for t in tiles], numbers, simplify)
            write_geojson(targets["polygons"], batches, table, image)
    return Saved(n_regions, shares)


def _run_first_pass(
    result: TiledResult, job: _Job, run: Runner
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The counts of the classes and, if regions are wanted, each tile's region numbers."""
    first, counted, part, finish = map(new_name, ("tile", "counts", "part", "finish"))
    plan = result.plan if _REGION_KINDS & job.kinds else None
    task = result.region_task if plan else result.class_task
    layer: dict[Any, Task] = {}
    for tile in result.tiles:
        layer[first, *tile.index] = task(tile, _first_pass, job, plan)
        for place, name in enumerate((counted, part)):
            layer[name, *tile.index] = Task(None, getitem, TaskRef((first, *tile.index)), place)
    keys: list[Any] = [(counted, *tile.index) for tile in result.tiles]
    if plan:
        parts = {tile.index: (part, *tile.index) for tile in result.tiles}
        layer |= finishing_tasks(parts, plan, finish)
        keys.append(finish)
    found = run.graph("Tiles", layer, keys)
    numbers = found.pop() if plan else []
    counts = np.sum(found, axis=0)
    if not counts.any():
        raise MottleError(NO_VALID_PIXEL)
    return counts, numbers


def _check(targets: Mapping[str, Path], simplify: float) -> None:
    """Find now what would otherwise fail after hours."""
    check_number("simplify", simplify, least=0)
    if not targets or targets.keys() - KINDS:
        wrong = ", ".join(sorted(targets.keys() - KINDS)) or "nothing"
        raise MottleError(
            f"cannot save {wrong} of an image that is read in pieces: name other kinds, "
            "or work on less with --crop or --pixel-size"
        )
    if "polygons" in targets:
        import_extra("shapely", "geo")
    Rasters.check(targets)


def _first_pass(work: TileWork, job: _Job, plan: Plan | None) -> tuple[np.ndarray, Part | None]:
    check_scratch(job.folder)
    # Regions come first, so that their widest arrays are freed before the classes are painted.
    labels, part = merge_tile(work, plan) if plan else (b"", None)
    classes, n_classes = work.map("classes"), work.model.n_classes
    rows = np.arange(work.tile.window[0].start, work.tile.window[0].stop)
    counts = np.zeros((min(_ROW_BANDS, work.scene_shape[0]), n_classes), np.int64)
    np.add.at(counts, rows * len(counts) // work.scene_shape[0], count_classes(classes, n_classes))
    job.rasters.put(work, classes)
    if job.overview:
        job.overview.put(work, classes)
    if plan:
        write_atomically(job.path("labels", work.tile), labels)
    if part and job.needs_table:
        leaves, confidence = unpack(labels, work.tile), work.map("confidence")
        sums = sum_regions(leaves, work.pixels, classes, confidence, n_classes, work.tile.origin)
        keep_arrays(job.path("sums", work.tile), **vars(sums))
    return counts, part


def _second_pass(job: _Job, tile: Tile, numbers: np.ndarray) -> None:
    labels = renumber(job.path("labels", tile).read_bytes(), numbers, tile)
    job.rasters.put_regions(tile, labels)
    if job.overview:
        job.overview.put_regions(tile, labels)
    if "polygons" in job.kinds:
        save_outlines(job.path("outlines", tile), labels, tile, job.rasters.shape)


def _add_sums(job: _Job, tiles: Sequence[Tile], numbers: Sequence[np.ndarray]) -> RegionSums:
    """Add up the sums of each region's leaves, one tile at a time."""
    count = max(own.max() for own in numbers)
    whole: dict[str, np.ndarray] = {}
    for tile, own in zip(tiles, numbers, strict=True):
        if len(own) > 1:
            for name, rows in kept_arrays(job.path("sums", tile)).items():
                if name not in whole:
                    whole[name] = np.zeros((count, rows.shape[1]), rows.dtype)
                np.add.at(whole[name], own[1:] - 1, rows)
    return RegionSums(**whole)
