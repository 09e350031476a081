"""Build the `Scene` for a file or a chunked array, with the caller's options applied."""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from mottle.core.errors import MottleError, check_number
from mottle.core.image import Image
from mottle.core.windows import Window
from mottle.io.read import check_crop, is_tiff, naming, read_mask, read_stored
from mottle.tiled.edits import Cropped, Masked, Recolored
from mottle.tiled.ome_zarr import zarr_levels
from mottle.tiled.opening import is_chunked, is_large_file, is_zarr
from mottle.tiled.rasters import NO_SAMPLES, RasterScene, View, array_scene
from mottle.tiled.resample import Resampled
from mottle.tiled.scene import Scene
from mottle.tiled.tiff_reader import tiff_levels
from mottle.tiled.tissue import Tissue

# A level this near to the wanted pixel size is used as it is, since resampling blurs.
_NEAR_ENOUGH = 0.02


def as_scene(source: Any, mask: Any, channel_axis: Any, color: str) -> Scene:
    """The counterpart of `as_image` for what `is_chunked`."""
    scene: Scene
    if isinstance(source, str | os.PathLike):
        scene = file_scene(Path(source))
    elif isinstance(source, zarr.Group):
        scene = zarr_levels(source, None, None)[0]
    else:
        scene = source if isinstance(source, Scene) else array_scene(source, channel_axis, color)
    if mask is not None:
        valid = _mask_scene(mask)
        if valid.shape != scene.shape:
            raise MottleError(
                f"the mask has shape {valid.shape}, but the image has shape {scene.shape}"
            )
        scene = Masked(scene, valid)
    return scene if color == "auto" else Recolored(scene, color)


def file_scene(
    path: Path,
    pixel_size: float | None = None,
    tissue: bool = False,
    page: Any = None,
    bands: Any = None,
    crop: Any = None,
    mask: Any = None,
) -> Scene:
    """See `open_scene`."""
    if pixel_size is not None:
        check_number("pixel_size", pixel_size, above=0)
    with naming(path):
        read = zarr_levels if is_zarr(path) else tiff_levels if is_tiff(path) else _picture_levels
        levels = read(path, page, bands)
        level, factors = _choose_level(levels, pixel_size)
        scene: Scene = level
        if level is not levels[0]:
            step = levels[0].shape[0] / level.shape[0], levels[0].shape[1] / level.shape[1]
            header = replace(level.header, step=step)
            scene = RasterScene(
                level.samples, header, valid=level.valid, bands=bands, name=level.name
            )
        if mask is not None:
            scene = Masked(scene, _check_proportions(_mask_scene(mask), levels[0]))
        if crop is not None:
            scene = Cropped(scene, _crop_window(crop, levels[0], level))
    if factors != (1, 1):
        scene = Resampled(scene, factors)
    return Tissue(scene) if tissue else scene


def _picture_levels(path: Path, page: Any, bands: Any) -> list[RasterScene]:
    """PNG, JPEG and the like cannot be read in pieces, so they are held whole."""
    stored = read_stored(path, page)
    samples, header = View(stored.samples, ("y", "x", "c")), replace(stored, samples=NO_SAMPLES)
    return [RasterScene(samples, header, bands=bands, name=path.name)]


def _choose_level(
    levels: list[RasterScene], wanted: float | None
) -> tuple[RasterScene, tuple[float, float]]:
    """The coarsest level that is fine enough, and how much larger its pixels must be made."""
    if wanted is None:
        return levels[0], (1, 1)
    for level in reversed(levels):
        if (size := level.corner.pixel_size) is None:
            raise MottleError("it does not give its pixel size, so no other can be chosen")
        factors = wanted / size.y, wanted / size.x
        if all(math.isclose(factor, 1, rel_tol=_NEAR_ENOUGH) for factor in factors):
            return level, (1, 1)
        if min(factors) >= 1:
            return level, factors
    raise MottleError(f"its pixels are {size}, so the pixel size cannot be {wanted:g}")


def _mask_scene(mask: Any) -> Scene:
    if isinstance(mask, str | os.PathLike):
        if is_zarr(mask) or is_large_file(mask):
            return file_scene(Path(mask))
        mask = read_mask(mask)
    values = mask if is_chunked(mask) else np.asanyarray(mask)
    if values.shape[2:] not in ((), (1,)):
        raise MottleError(f"the mask must have rows and columns only, not shape {values.shape}")
    return array_scene(values)


def _check_proportions(mask: Scene, image: Scene) -> Scene:
    (height, width), (rows, columns) = image.shape, mask.shape
    if abs(rows * width - columns * height) > height + width:  # Each side may be rounded.
        raise MottleError(f"the mask of {rows}×{columns} is not in proportion to {height}×{width}")
    return mask


def _crop_window(crop: Any, finest: Scene, level: Scene) -> Window:
    """A crop of the finest level, checked as `Image.crop` checks it, as a window of `level`."""
    part = Image(np.broadcast_to(np.uint8(0), (*finest.shape, 1))).crop(*check_crop(crop))
    rows, columns = (
        slice(start * now // full, -(-(start + length) * now // full))
        for start, length, full, now in zip(
            map(int, part.origin), part.shape, finest.shape, level.shape, strict=True
        )
    )
    return rows, columns
