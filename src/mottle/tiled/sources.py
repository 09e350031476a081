"""Build a `Scene` with the caller's options applied."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.windows import Window
from mottle.io.read import check_crop
from mottle.io.source import Source
from mottle.tiled.edits import Cropped, Masked, Recolored
from mottle.tiled.rasters import RasterScene, array_scene
from mottle.tiled.resample import Resampled
from mottle.tiled.scene import Scene

# A level this near to the wanted pixel size is used as it is, since resampling blurs.
_NEAR_ENOUGH = 0.02


def as_scene(source: Any, mask: Any, channel_axis: Any, color: str) -> Scene:
    """The counterpart of `as_image`, for a `Scene`, a `Source` or a chunked array."""
    scene = RasterScene(source) if isinstance(source, Source) else source
    if not isinstance(scene, Scene):
        scene = array_scene(source, channel_axis, color)
    if mask is not None:
        valid = _mask_scene(mask)
        if valid.shape != scene.shape:
            raise MottleError(
                f"the mask has shape {valid.shape}, but the image has shape {scene.shape}"
            )
        scene = Masked(scene, valid)
    return scene if color == "auto" else Recolored(scene, color)


def file_scene(source: Source, pixel_size: float | None, crop: Any, mask: Any) -> Scene:
    """See `open_scene`."""
    level, factors = _choose_level(source, pixel_size)
    step = source.shape[0] / level.shape[0], source.shape[1] / level.shape[1]
    scene: Scene = RasterScene(
        replace(level, name=source.name, bands=source.bands, step=step, overviews=())
    )
    if mask is not None:
        scene = Masked(scene, _check_proportions(_mask_scene(mask), source))
    if crop is not None:
        scene = Cropped(scene, _crop_window(crop, source, level))
    return scene if factors == (1, 1) else Resampled(scene, factors)


def _choose_level(finest: Source, wanted: float | None) -> tuple[Source, tuple[float, float]]:
    """The coarsest level that is fine enough, and how much larger its pixels must be made."""
    if wanted is None:
        return finest, (1, 1)
    for level in reversed((finest, *finest.overviews)):
        if (size := level.upright_pixel_size) is None:
            raise MottleError("it does not give its pixel size, so no other can be chosen")
        factors = wanted / size.y, wanted / size.x
        if all(math.isclose(factor, 1, rel_tol=_NEAR_ENOUGH) for factor in factors):
            return level, (1, 1)
        if min(factors) >= 1:
            return level, factors
    raise MottleError(f"its pixels are {size}, so the pixel size cannot be {wanted:g}")


def _mask_scene(mask: Any) -> Scene:
    if isinstance(mask, Source):
        return RasterScene(mask)
    if mask.shape[2:] not in ((), (1,)):
        raise MottleError(f"the mask must have rows and columns only, not shape {mask.shape}")
    return array_scene(mask)


def _check_proportions(mask: Scene, image: Source) -> Scene:
    (height, width), (rows, columns) = image.shape, mask.shape
    if abs(rows * width - columns * height) > height + width:  # Each side may be rounded.
        raise MottleError(f"the mask of {rows}×{columns} is not in proportion to {height}×{width}")
    return mask


def _crop_window(crop: Any, finest: Source, level: Source) -> Window:
    """A crop of the finest level, checked as `Image.crop` checks it, as a window of `level`."""
    part = Image(np.broadcast_to(np.uint8(0), (*finest.shape, 1))).crop(*check_crop(crop))
    rows, columns = (
        slice(start * now // full, -(-(start + length) * now // full))
        for start, length, full, now in zip(
            map(int, part.origin), part.shape, finest.shape, level.shape, strict=True
        )
    )
    return rows, columns
