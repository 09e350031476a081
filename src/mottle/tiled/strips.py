"""Copy a TIFF's compressed strips to tiles, or every tile of a row would decode them again."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import zarr
from dask.task_spec import Task

from mottle.core.windows import Window, split
from mottle.io.opening import naming
from mottle.io.pyramid import PIXEL_CODEC, TILE_MULTIPLE
from mottle.tiled.rasters import RasterScene
from mottle.tiled.scene import Derived, Scene

# Below this many tiles across, decoding again costs less than the copy.
_LEAST_TILES_ACROSS = 4
_BAND_VALUES = 2**25


def retile(scene: Scene, folder: Path) -> tuple[Scene, list[Task]]:
    """The same scene, read from a copy in `folder`, and the tasks that make that copy, if any."""
    if isinstance(scene, Derived) and scene.covers_source:
        scene = copy.copy(scene)
        scene.source, tasks = retile(scene.source, folder)
        return scene, tasks
    if not isinstance(scene, RasterScene):
        return scene, []
    raster, strip_rows = scene.source.samples, scene.source.strip_rows
    height, width, count = raster.shape
    if strip_rows is None or width < _LEAST_TILES_ACROSS * TILE_MULTIPLE:
        return scene, []
    rows = max(1, _BAND_VALUES // (width * count * strip_rows)) * strip_rows
    tiles = zarr.create_array(
        folder,
        shape=raster.shape,
        chunks=(rows, TILE_MULTIPLE // 4, count),
        dtype=raster[slice(0, 1), slice(0, 1)].dtype,
        compressors=PIXEL_CODEC,
        zarr_format=2,
        overwrite=True,
    )
    bands = [(band, slice(0, width)) for band in split(slice(0, height), rows)]
    tasks = [Task(None, _copy, raster, tiles, band, scene.name) for band in bands]
    return RasterScene(replace(scene.source, samples=tiles)), tasks


def _copy(source: Any, target: Any, window: Window, name: str) -> None:
    with naming(name):
        samples = source[window]
    target[window] = samples
