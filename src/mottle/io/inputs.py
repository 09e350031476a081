"""Turn whatever a caller passes as an image into a checked `Image` of Mottle's own."""

from dataclasses import replace
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, is_instance
from mottle.core.image import NO_VALID_PIXEL, Image, PixelSize, check_color, check_size
from mottle.core.levels import Levels
from mottle.core.pixels import both, finite_pixels, plain_numbers, sample_pixels, unmask
from mottle.core.windows import WHOLE
from mottle.io.arrays import View, array_source, from_tensor
from mottle.io.bands import without_empty_bands
from mottle.io.masks import as_mask
from mottle.io.opening import is_picture, naming, open_source


def as_image(
    source: Any, *, mask: Any = None, channel_axis: int | str | None = "auto", color: str = "auto"
) -> Image:
    """A private, C-contiguous, native-order copy. Its mask is None when every pixel counts.

    `source` is what `open_source` takes, an `Image`, an array or a tensor.
    """
    if is_picture(source):
        with naming(source):
            image = checked(open_source(source, channel_axis=channel_axis, color=color).read())
    elif isinstance(source, Image):
        if not isinstance(source.pixel_size, PixelSize | None):
            raise MottleError(f'pixel_size is a PixelSize(y, x, "µm"), not {source.pixel_size!r}')
        axis = -1 if np.ndim(source.pixels) == 3 else None
        pixels, valid = unmask(_from_array(source.pixels, axis))
        image = replace(
            source, pixels=plain_numbers(pixels), mask=both(valid, finite_pixels(pixels))
        )
        if source.mask is not None:
            image = replace(image, mask=both(image.mask, as_mask(source.mask, image)))
    else:
        pixels = _from_array(source, channel_axis)
        mask = None if mask is None else as_mask(mask, Image(pixels))
        image = without_empty_bands(array_source(pixels, color, mask)).read()
    return checked(image, mask, color)


def checked(image: Image, mask: Any = None, color: str = "auto") -> Image:
    """A decoded image with `mask` and `color` applied, in the layout that the stages expect."""
    valid = image.mask if mask is None else both(image.mask, as_mask(mask, image))
    if valid is not None and not valid.any():
        raise MottleError(NO_VALID_PIXEL)
    return replace(
        image,
        pixels=np.ascontiguousarray(image.pixels),
        mask=None if valid is None or valid.all() else np.ascontiguousarray(valid),
        color=check_color(image.color if color == "auto" else color, image.pixels.shape[2]),
        levels=Levels.of(sample_pixels(image.pixels, valid)),
    )


def _from_array(source: Any, channel_axis: int | str | None) -> np.ndarray:
    """A copy as (H, W, C), which is a masked array if that was given."""
    source = from_tensor(source)
    try:
        array = source if hasattr(source, "shape") else np.asarray(source)
    except ValueError as error:
        raise MottleError("an image's rows must all have the same length") from error
    if not array.shape:
        raise MottleError(f"an image is an array, a path or an Image, not {type(source).__name__}")
    view = View.of(array, channel_axis)
    check_size(*view.shape)
    # A subclass such as `np.matrix` would not take a third axis.
    is_masked = is_instance(array, "numpy.ma", "MaskedArray")
    array = array if is_masked else np.asarray(array)
    pixels = replace(view, array=array)[WHOLE]
    copy = np.array(pixels) if pixels.dtype == bool else plain_numbers(pixels, copy=True)
    return np.ma.array(copy, mask=np.ma.getmaskarray(pixels)) if is_masked else copy
