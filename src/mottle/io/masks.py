"""Turn whatever a caller passes as a mask into booleans."""

from typing import Any

import numpy as np

from mottle.core.errors import MottleError, is_instance
from mottle.core.pixels import any_channel
from mottle.io.opening import is_picture, naming, open_source
from mottle.io.source import Source

_INVERTING_TABLE = np.arange(256)[::-1]


def as_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A new (H, W) bool array, True where `mask` (an array, path or picture) is not 0."""
    if is_picture(mask):
        with naming(mask):
            mask = read_mask(open_source(mask))
    values = mask.filled(0) if is_instance(mask, "numpy.ma", "MaskedArray") else np.asarray(mask)
    if values.dtype.kind not in "biuf":
        raise MottleError(f"the mask must hold booleans or numbers, not {values.dtype}")
    if values.shape not in (shape, (*shape, 1)):
        raise MottleError(f"the mask has shape {values.shape}, but the image has shape {shape}")
    valid = values.astype(bool, order="C")
    if values.dtype.kind == "f":
        valid &= ~np.isnan(values)
    return valid.reshape(shape)


def read_mask(source: Source) -> np.ndarray:
    """True where a picture is neither black, background nor transparent."""
    source = source.load()
    image = source.read()
    # JPEG leaves faint ripples in the black beside an edge.
    valid = any_channel(image.pixels > 127 if source.lossy else image.pixels != 0)
    if image.mask is None or image.mask.all():
        palette = source.encoding.palette
        if palette is not None and (valid.all() or np.array_equal(palette[:, 0], _INVERTING_TABLE)):
            # QuPath and ImageJ show a background of 0 as white.
            marked = source.upright(source.samples[..., 0] != 0)
            return marked if marked.any() else valid
        return valid
    # A shape painted in black on a transparent sheet marks its pixels by opacity alone.
    painted = source.encoding.nodata is None and not (valid & image.mask).any()
    return image.mask if painted else valid & image.mask
