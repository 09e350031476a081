"""Turn whatever a caller passes as an image into a checked `Image` of Mottle's own."""

from dataclasses import replace
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, is_instance
from mottle.core.image import NO_VALID_PIXEL, Image, PixelSize, check_color, check_size
from mottle.core.pixels import both, finite_pixels, plain_numbers, unmask
from mottle.core.windows import WHOLE
from mottle.io.arrays import View, array_encoding
from mottle.io.masks import as_mask
from mottle.io.opening import is_picture, naming, open_source


def as_image(
    source: Any, *, mask: Any = None, channel_axis: int | str | None = "auto", color: str = "auto"
) -> Image:
    """A private, C-contiguous, native-order copy. Its mask is None when every pixel counts.

    `source` is a path, an `Image`, a PIL image or an array; `channel_axis` is for arrays alone.
    """
    if is_picture(source):
        with naming(source):
            image = checked(open_source(source).read())
    elif isinstance(source, Image):
        if not isinstance(source.pixel_size, PixelSize | None):
            raise MottleError(f'pixel_size is a PixelSize(y, x, "µm"), not {source.pixel_size!r}')
        pixels, valid = _from_array(source.pixels, -1 if np.ndim(source.pixels) == 3 else None)
        if source.mask is not None:
            valid = both(valid, as_mask(source.mask, pixels.shape[:2]))
        image = replace(source, pixels=pixels, mask=both(valid, finite_pixels(pixels)))
    else:
        pixels, valid = _from_array(source, channel_axis)
        image = array_encoding(pixels.shape[2], color, lambda: [pixels]).decode(pixels)
        image = replace(image, mask=both(image.mask, valid))
    return checked(image, mask, color)


def checked(image: Image, mask: Any = None, color: str = "auto") -> Image:
    """A decoded image with `mask` and `color` applied, in the layout that the stages expect."""
    valid = image.mask if mask is None else both(image.mask, as_mask(mask, image.shape))
    if valid is not None and not valid.any():
        raise MottleError(NO_VALID_PIXEL)
    return replace(
        image,
        pixels=np.ascontiguousarray(image.pixels),
        mask=None if valid is None or valid.all() else np.ascontiguousarray(valid),
        color=check_color(image.color if color == "auto" else color, image.pixels.shape[2]),
    )


def _from_array(
    source: Any, channel_axis: int | str | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """A copy as (H, W, C), and where a masked array's pixels count."""
    try:
        array = source if hasattr(source, "shape") else np.asarray(source)
    except ValueError as error:
        raise MottleError("an image's rows must all have the same length") from error
    if not array.shape:
        raise MottleError(f"an image is an array, a path or an Image, not {type(source).__name__}")
    view = View.of(array, channel_axis)
    check_size(*view.shape)
    # A subclass such as `np.matrix` would not take a third axis.
    array = array if is_instance(array, "numpy.ma", "MaskedArray") else np.asarray(array)
    pixels, valid = unmask(replace(view, array=array)[WHOLE])
    return plain_numbers(pixels, copy=True), valid
