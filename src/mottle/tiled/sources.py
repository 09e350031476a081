"""Build a `Scene` with the caller's options applied."""

from dataclasses import replace
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image, check_color
from mottle.core.levels import Levels
from mottle.core.windows import Window
from mottle.io.aligned import in_proportion
from mottle.io.masks import open_mask, read_extent
from mottle.io.read import check_crop
from mottle.io.source import Source
from mottle.tiled.edits import Cropped, Masked, Restated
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
        valid = _mask_scene(mask, scene)
        if valid.shape != scene.shape:
            raise MottleError(
                f"the mask has shape {valid.shape}, but the image has shape {scene.shape}"
            )
        scene = Masked(scene, valid)
    corner = scene.corner
    fields: dict[str, Any] = {}
    if color not in ("auto", corner.color):
        fields["color"] = check_color(color, corner.pixels.shape[2])
    if corner.pixels.dtype != np.uint8 and (corner.levels is None or mask is not None):
        # Found once, or a dark tile would be taken to have another range than a bright one.
        fields["levels"] = Levels.of(scene.sample())
    return Restated(scene, **fields) if fields else scene


def file_scene(
    source: Source, pixel_size: float | None, downsample: float | None, crop: Any, mask: Any
) -> Scene:
    """See `open_scene`."""
    level, factors = _choose_level(source, _factors(source, pixel_size, downsample))
    step = source.shape[0] / level.shape[0], source.shape[1] / level.shape[1]
    scene: Scene = RasterScene(
        replace(level, name=source.name, bands=source.bands, step=step, overviews=())
    )

    def fitted(whole: Scene) -> Scene:
        part = whole if crop is None else Cropped(whole, _crop_window(crop, source, level))
        return part if factors == (1, 1) else Resampled(part, factors)

    final = fitted(scene)
    if mask is None:
        return final
    # A mask that was drawn on the final grid goes on last: resampling would wear its edges away.
    if read_extent(mask, scene.blank):
        return Masked(final, _mask_scene(mask, final))
    valid = _mask_scene(mask, scene)
    if in_proportion(valid.shape, source.shape):
        return fitted(Masked(scene, valid))
    if valid.shape != final.shape:
        sizes = ["{}×{}".format(*each.shape) for each in (valid, source)]
        raise MottleError(f"the mask of {sizes[0]} is not in proportion to {sizes[1]}")
    return Masked(final, valid)


def _factors(source: Source, pixel_size: float | None, downsample: float | None) -> np.ndarray:
    """How many times as high and as wide the finest pixels are to be made."""
    if pixel_size is None:
        return np.full(2, downsample or 1)
    if (size := source.upright_pixel_size) is None:
        raise MottleError(
            "it does not give its pixel size: state that with --file-pixel-size, or work at a "
            "fraction of its size with --downsample"
        )
    factors = np.divide(pixel_size, (size.y, size.x))
    if factors.min() < 1 and not np.allclose(factors, 1, _NEAR_ENOUGH):
        raise MottleError(f"its pixels are {size}, so the pixel size cannot be {pixel_size:g}")
    return factors


def _choose_level(finest: Source, wanted: np.ndarray) -> tuple[Source, tuple[float, float]]:
    """The coarsest level that is fine enough, and how much larger its pixels must be made."""
    for level in (*reversed(finest.overviews), finest):
        factors = wanted * level.shape / finest.shape
        if np.allclose(factors, 1, _NEAR_ENOUGH):
            return level, (1, 1)
        if factors.min() >= 1:
            break
    return level, tuple(factors.tolist())


def _mask_scene(mask: Any, scene: Scene) -> Scene:
    mask = open_mask(mask, scene.blank)
    if isinstance(mask, Source):
        return RasterScene(mask)
    if mask.shape[2:] not in ((), (1,)):
        raise MottleError(f"the mask must have rows and columns only, not shape {mask.shape}")
    return array_scene(mask)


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
