"""Turn whatever a caller passes as an image into a checked `Image` of Mottle's own."""

import os
import sys
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Color, Image, PixelSize, check_size

_MOST_AUTO_CHANNELS = 4


def as_image(
    source: Any, *, mask: Any = None, channel_axis: int | str | None = "auto", color: str = "auto"
) -> Image:
    """A private, C-contiguous, native-order copy. Its mask is None when every pixel counts.

    `source` is a path, an `Image`, a PIL image or an array; `channel_axis` is for arrays alone.
    """
    if isinstance(source, Image):
        if not isinstance(source.pixel_size, PixelSize | None):
            raise MottleError(f'pixel_size is a PixelSize(y, x, "µm"), not {source.pixel_size!r}')
        pixels, valid = _from_array(source.pixels, -1 if np.ndim(source.pixels) == 3 else None)
        if source.mask is not None:
            valid = both(valid, as_mask(source.mask, pixels.shape[:2]))
        image = replace(source, pixels=pixels, mask=valid)
    elif _is_picture(source):
        from mottle.io.read import read_picture

        image = read_picture(source)
    else:
        image = _interpret(*_from_array(source, channel_axis), color)
    return checked(image, mask, color)


def checked(image: Image, mask: Any = None, color: str = "auto") -> Image:
    """The image with `mask` and `color` applied, in the layout that the stages expect."""
    pixels = np.ascontiguousarray(image.pixels)
    valid = both(image.mask, finite_pixels(pixels))
    if mask is not None:
        valid = both(valid, as_mask(mask, image.shape))
    if valid is not None and not valid.any():
        raise MottleError("the image has no valid pixel: all are masked, transparent or nodata")
    meaning: Any = image.color if color == "auto" else color
    if meaning not in ("srgb", "bands"):
        raise MottleError(f'color must be "auto", "srgb" or "bands", not {meaning!r}')
    if meaning == "srgb" and pixels.shape[2] not in (1, 3):
        raise MottleError(
            f'the image has {pixels.shape[2]} bands, but color="srgb" means 1 (grey) or 3 (RGB)'
        )
    valid = None if valid is None or valid.all() else np.ascontiguousarray(valid)
    if pixels is image.pixels and valid is image.mask and meaning == image.color:
        return image
    return replace(image, pixels=pixels, mask=valid, color=meaning)


def as_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A new (H, W) bool array, True where `mask` (an array, path or picture) is not 0."""
    if _is_picture(mask):
        from mottle.io.read import read_mask

        mask = read_mask(mask)
    values = np.ma.filled(mask, 0) if _is_masked(mask) else np.asarray(mask)
    if values.dtype.kind not in "biuf":
        raise MottleError(f"the mask must hold booleans or numbers, not {values.dtype}")
    if values.shape not in (shape, (*shape, 1)):
        raise MottleError(f"the mask has shape {values.shape}, but the image has shape {shape}")
    valid = values.astype(bool, order="C")
    if values.dtype.kind == "f":
        valid &= ~np.isnan(values)
    return valid.reshape(shape)


def both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Where two masks agree that a pixel counts. None counts every pixel."""
    if first is None or second is None:
        return second if first is None else first
    return first & second


def any_channel(flags: np.ndarray) -> np.ndarray:
    """`flags.any(axis=2)`, which NumPy does ten times slower when channels are few."""
    found = flags[..., 0].copy()
    for channel in range(1, flags.shape[2]):
        found |= flags[..., channel]
    return found


def finite_pixels(pixels: np.ndarray) -> np.ndarray | None:
    """Where no band is NaN or infinite, or None if that is everywhere."""
    if pixels.dtype.kind != "f":
        return None
    finite = np.isfinite(pixels)
    return None if finite.all() else ~any_channel(~finite)


def plain_numbers(values: np.ndarray, *, copy: bool | None = None) -> np.ndarray:
    """C-contiguous values in native byte order, in a dtype that kernels know."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "b":
        return np.multiply(values, np.uint8(255), order="C")
    if kind not in "iuf":
        raise MottleError(f"an image must hold real numbers, not {values.dtype}")
    if kind == "f":
        size = 4 if size <= 4 else 8
    return np.array(values, f"{kind}{size}", order="C", copy=copy)


def white(dtype: np.dtype) -> float:
    """The value of white, or of full opacity, by a dtype's custom."""
    return 1.0 if dtype.kind == "f" else np.iinfo(dtype).max


def find_channel_axis(shape: tuple[int, ...], channel_axis: int | str | None) -> int | None:
    """The axis of an array that holds its channels, or None for grey."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise MottleError(
            f"an image has rows, columns and at most a channel_axis, none empty, not shape {shape}"
        )
    if isinstance(channel_axis, str) and channel_axis == "auto":
        if len(shape) == 3 and shape[2] > _MOST_AUTO_CHANNELS:
            raise MottleError(
                f"an array of shape {shape} is ambiguous: give channel_axis=0 or channel_axis=-1 "
                "to say where its bands are, or pass one slice of a stack"
            )
        return None if len(shape) == 2 else 2
    if channel_axis is None and len(shape) == 2:
        return None
    whole = isinstance(channel_axis, Integral) and not isinstance(channel_axis, bool)
    if whole and len(shape) == 3 and channel_axis in range(-3, 3):
        return int(channel_axis) % 3  # type: ignore[arg-type]
    raise MottleError(f"channel_axis={channel_axis!r} does not fit an array of shape {shape}")


def _from_array(
    source: Any, channel_axis: int | str | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """A copy as (H, W, C), and where a masked array's pixels count."""
    try:
        array = source if hasattr(source, "shape") else np.asarray(source)
    except ValueError as error:
        raise MottleError("an image's rows must all have the same length") from error
    shape = tuple(array.shape)
    if not shape:
        raise MottleError(f"an image is an array, a path or an Image, not {type(source).__name__}")
    axis = find_channel_axis(shape, channel_axis)
    height, width = (side for index, side in enumerate(shape) if index != axis)
    check_size(height, width, 1 if axis is None else shape[axis])

    def channels_last(values: np.ndarray) -> np.ndarray:
        if axis is None:
            return values[..., None]
        return values if axis == 2 else np.moveaxis(values, axis, 2)

    valid = ~any_channel(channels_last(np.ma.getmaskarray(array))) if _is_masked(array) else None
    return plain_numbers(channels_last(np.asarray(array)), copy=True), valid


def _interpret(pixels: np.ndarray, valid: np.ndarray | None, color: str) -> Image:
    """Give an array's channels their meaning. A second or fourth may be alpha."""
    if pixels.shape[2] in (2, 4) and color != "bands":
        alpha = pixels[..., -1]
        # A wholly opaque channel says nothing as a band, so nothing is lost by taking it as alpha.
        if color == "srgb" or (alpha == white(pixels.dtype)).all():
            pixels, valid = pixels[..., :-1], both(valid, alpha > 0)
    meaning: Color = "srgb" if pixels.shape[2] in (1, 3) else "bands"
    return Image(pixels, valid, meaning)


def _is_picture(source: Any) -> bool:
    """Whether it is a path or a PIL image, found without importing PIL."""
    pillow = sys.modules.get("PIL.Image")
    return isinstance(source, (str, os.PathLike, getattr(pillow, "Image", str)))


def _is_masked(array: Any) -> bool:
    """Whether it is a masked array, found without importing `numpy.ma`."""
    return type(array) is not np.ndarray and isinstance(array, np.ma.MaskedArray)
