"""Small operations on arrays of pixels and on their masks."""

import math

import numpy as np

from mottle.core.errors import MottleError, is_instance

_SAMPLE_PIXELS = 20_000


def both(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """The intersection of two masks. None stands for a mask that is True everywhere."""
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
    """The conventional value of white, or of full opacity, for a dtype."""
    return 1.0 if dtype.kind == "f" else np.iinfo(dtype).max


def unmask(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """An (H, W, C) array's plain values and, if it is a masked array, where no band is masked."""
    is_masked = is_instance(values, "numpy.ma", "MaskedArray")
    return np.asarray(values), ~any_channel(np.ma.getmaskarray(values)) if is_masked else None


def sample_pixels(values: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """(n, C): valid pixels on a regular grid. There is one if the mask leaves any."""
    step = max(1, math.isqrt(values.shape[0] * values.shape[1] // _SAMPLE_PIXELS))
    if mask is None:
        return values[::step, ::step].reshape(-1, values.shape[2])
    on_grid = values[::step, ::step][mask[::step, ::step]]
    return on_grid if len(on_grid) >= _SAMPLE_PIXELS // 100 else values[mask]
