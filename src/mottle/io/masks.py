"""Turn whatever a caller passes as a mask into booleans on an image's grid."""

import json
import math
import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, is_instance
from mottle.core.georeference import Georeference
from mottle.core.image import Image
from mottle.core.pixels import any_channel, both
from mottle.core.windows import Window
from mottle.io.arrays import from_tensor
from mottle.io.encoding import Encoding
from mottle.io.opening import is_picture, naming, open_source, read_header
from mottle.io.source import Source
from mottle.io.suffixes import is_vector

_INVERTING_TABLE = np.arange(256)[::-1]
# A larger mask file is read in pieces, and only its zeros are then masked.
_MOST_WHOLE_PIXELS = 50_000_000


def as_mask(mask: Any, image: Image) -> np.ndarray:
    """A new (H, W) bool array, True where `mask` is not 0. Only the image's metadata is read."""
    opened, shape = open_mask(mask, image), image.shape
    mask = marked(opened.read()) if isinstance(opened, Source) else opened
    values = mask.filled(0) if is_instance(mask, "numpy.ma", "MaskedArray") else np.asarray(mask)
    if values.dtype.kind not in "biuf":
        raise MottleError(f"the mask must hold booleans or numbers, not {values.dtype}")
    if values.shape not in (shape, (*shape, 1)):
        raise MottleError(f"the mask has shape {values.shape}, but the image has shape {shape}")
    valid = values.astype(bool, order="C")
    if values.dtype.kind == "f":
        valid &= ~np.isnan(values)
    return valid.reshape(shape)


def open_mask(mask: Any, image: Image) -> Any:
    """An array, or for a file a `Source`, which is on the image's grid if it says where it is."""
    if isinstance(mask, Source):
        return mask
    if is_vector(mask):
        return Source(_Polygons.read(mask, image), Encoding("bands"))
    if not is_picture(mask):
        return from_tensor(mask) if hasattr(mask, "shape") else np.asanyarray(mask)
    with naming(mask):
        source = open_source(mask)
        if isinstance(source.samples, np.ndarray) or math.prod(source.shape) <= _MOST_WHOLE_PIXELS:
            valid, place = _read_mask(source)[..., None], source.georeference
            source = Source(valid, Encoding("bands"), georeference=place)
        grid, where = image.georeference, "on the map, this mask"
        if extent := read_extent(mask, image):
            source, where = replace(source, georeference=_grid(extent, source.shape)), "this mask"
            grid = _grid(_extent(image), image.shape)
        if not (source.georeference and grid):
            return source
        from mottle.io.aligned import Aligned

        aligned = Aligned(source, image.shape, grid)
        if not aligned.overlaps():
            raise MottleError(f"{where} lies outside {image.name or 'the image'}")
        return Source(aligned, Encoding("bands"))


def extent_note(image: Image) -> str:
    """Metadata that records where this image lies, so its mask fits any crop or resolution."""
    return json.dumps([image.name, *_extent(image)])


def read_extent(mask: Any, image: Image) -> list[float] | None:
    """The part of the whole picture that a mask covers, if it has an `extent_note` of this one."""
    if not (image.name and isinstance(mask, str | os.PathLike)) or is_vector(mask):
        return None
    note = read_header(mask).extent
    name, *extent = json.loads(note or "[null]")
    return extent if name == image.name else None


def marked(mask: Image) -> np.ndarray:
    """Where a part of an opened mask lets pixels count."""
    valid = both(any_channel(mask.pixels != 0), mask.mask)
    assert valid is not None
    return valid


@dataclass(frozen=True)
class _Polygons:
    burned: Any
    shape: tuple[int, int, int]

    @classmethod
    def read(cls, path: Any, image: Image) -> "_Polygons":
        from mottle.io.vectors import Burned, read_features

        areas = [(each.geometry, 1) for each in read_features(path, image) if each.geometry.area]
        if not areas:
            raise MottleError(f"{path}: a mask needs polygons, and it has only lines or points")
        return cls(Burned(areas, image.shape), (*image.shape, 1))

    def __getitem__(self, window: Window) -> np.ndarray:
        return self.burned[window][..., None] > 0


def _extent(image: Image) -> list[float]:
    """Top, left, bottom and right, in the whole picture's finest pixels."""
    return list(map(float, (*image.origin, *image.to_whole(*image.shape))))


def _grid(extent: list[float], shape: tuple[int, int]) -> Georeference:
    """A grid over an extent, with the whole picture standing in for the map."""
    top, left, bottom, right = extent
    return Georeference(((right - left) / shape[1], 0, left, 0, (bottom - top) / shape[0], top))


def _read_mask(source: Source) -> np.ndarray:
    """True where a picture is neither black, background nor transparent."""
    source = source.load()
    image = source.read()
    # JPEG leaves faint ripples in the black beside an edge.
    valid = any_channel(image.pixels > 127 if source.lossy else image.pixels != 0)
    if image.mask is None or image.mask.all():
        palette = source.encoding.palette
        if palette is not None and (valid.all() or np.array_equal(palette[:, 0], _INVERTING_TABLE)):
            # QuPath and ImageJ show a background of 0 as white.
            shown = source.upright(source.samples[..., 0] != 0)
            return shown if shown.any() else valid
        return valid
    # A shape painted in black on a transparent sheet marks its pixels by opacity alone.
    painted = np.isnan(source.encoding.nodata).all() and not (valid & image.mask).any()
    return image.mask if painted else valid & image.mask
