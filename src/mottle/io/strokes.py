"""Read a user's strokes from arrays, label images and files of shapes."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, is_instance
from mottle.core.image import MOST_PIXELS, Image
from mottle.core.legend import MOST_CLASSES, Legend
from mottle.core.palette import pack_colors
from mottle.core.windows import Window, squares
from mottle.io.arrays import from_tensor
from mottle.io.opening import naming, open_source
from mottle.io.read import read_labels
from mottle.io.source import SOFTWARE, Source
from mottle.io.suffixes import is_vector

# A large raster is searched for marks in blocks of this side.
_BLOCK = 4096
# A picture with more colours than this was drawn with a soft brush, or is no label image.
_MOST_COLORS = 64
# `read_labels` adds this to a colour's 0xRRGGBB.
_COLORED = 1 << 24
_WHITE = 255


@dataclass(frozen=True)
class Strokes:
    """A `raster` that is not 0 where marked, and the `blocks` of it that may hold marks.

    `to_keys` turns its values into the keys of a `Legend`.
    """

    raster: Any
    blocks: list[Window]
    to_keys: Callable[[np.ndarray], np.ndarray]

    def read(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """The flat places of the marked pixels in a window, and their keys."""
        values = self.raster[window]
        values = values.filled(0) if is_instance(values, "numpy.ma", "MaskedArray") else values
        values = np.asarray(values)
        marked = values != 0
        places = np.flatnonzero(marked & (values == values) if values.dtype.kind == "f" else marked)
        return places, self.to_keys(values.ravel()[places])


def open_strokes(
    source: Any,
    image: Image,
    legend: Legend,
    field: str | None,
    *,
    whole: tuple[int, int] | None = None,
    may_miss: bool = False,
) -> Strokes:
    """The strokes of an image, of which only the shape and the metadata are read.

    A label image may have the shape of the `whole` picture that the image was cut or shrunk from.
    """
    if is_vector(source):
        return _open_shapes(source, image, legend, field, may_miss)
    if field is not None:
        raise MottleError("a field names the classes of shapes, but these strokes are pixels")
    if not isinstance(source, str | os.PathLike):
        raster = from_tensor(source) if hasattr(source, "shape") else np.asarray(source)
        return _on_image(raster, image, _numbers)
    with naming(source):
        stored = open_source(source)
        if stored.lossy:
            raise MottleError("JPEG compression blurs the strokes' classes: save them as PNG")
        is_huge = math.prod(stored.shape) > MOST_PIXELS and stored.samples.shape[2] == 1
        raster = _FirstBand(stored) if is_huge else _read_picture(source, stored, legend)
        if image.shape != stored.shape == whole:
            raster = _Moved(raster, image)
        elif stored.georeference and (place := image.georeference):
            own, corners = stored.georeference, np.array([[0, 0], stored.shape]).T
            found = place.to_pixels(*own.to_map(*corners), own.crs, image.shape)
            if not np.allclose(found, corners, atol=0.5):
                raise MottleError(f"on the map, it is not on the grid of {image.name}")
        return _on_image(raster, image, _numbers if is_huge else np.asarray)


def _on_image(raster: Any, image: Image, to_keys: Callable[[np.ndarray], np.ndarray]) -> Strokes:
    if tuple(raster.shape) not in (image.shape, (*image.shape, 1)):
        raise MottleError(
            f"the strokes have shape {tuple(raster.shape)}, but {image.name or 'the image'} has "
            f"shape {image.shape}"
        )
    return Strokes(raster, list(squares(image.shape, _BLOCK)), to_keys)


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind not in "biuf":
        raise MottleError(f"strokes must be whole numbers, not {values.dtype}")
    wrong = (values < 0) | (values > MOST_CLASSES)
    if values.dtype.kind == "f":
        wrong |= values != np.rint(values)
    if wrong.any():
        raise MottleError(
            f"strokes hold 0 where unmarked and class numbers from 1 to {MOST_CLASSES}, "
            f"not {values[wrong][0]}"
        )
    return values.astype(np.int32)


@dataclass(frozen=True)
class _FirstBand:
    source: Source

    @property
    def shape(self) -> tuple[int, int]:
        return self.source.shape

    def __getitem__(self, window: Window) -> np.ndarray:
        return self.source.upright(self.source.load(window).samples)


@dataclass(frozen=True)
class _Moved:
    """A whole picture's marks on an image's own grid. No thin line is lost by shrinking."""

    raster: Any
    image: Image

    @property
    def shape(self) -> tuple[int, int]:
        return self.image.shape

    def __getitem__(self, window: Window) -> np.ndarray:
        ends = np.array([(part.start, part.stop) for part in window])
        outer = (
            np.rint(self.image.to_whole(*ends)).astype(int).clip(0, np.c_[list(self.raster.shape)])
        )
        values = np.asarray(self.raster[slice(*outer[0]), slice(*outer[1])])
        places = values.nonzero()[:2]
        out = np.zeros(np.diff(ends)[:, 0], values.dtype)
        inner = [
            at * new // old for at, new, old in zip(places, out.shape, values.shape, strict=False)
        ]
        out[*inner] = values[places].ravel()
        return out


def _read_picture(path: Any, stored: Source, legend: Legend) -> np.ndarray:
    """A label image's keys. Palette indices and greys are class numbers, and colours are not."""
    shown, palette = read_labels(path, by_color=True), stored.encoding.palette
    indices = shown if palette is None else read_labels(path)
    if palette is not None:
        blank = ~palette[:, :3].any(axis=1) | (palette[:, 3:] == 0).any(axis=1)
        counts = np.bincount(indices.ravel(), minlength=len(palette))[: len(palette)]
        # A paint program may give the background any index, and then the others mean nothing.
        if stored.software == SOFTWARE or not blank[counts.argmax()] or counts.argmax() == 0:
            for index in np.flatnonzero(counts[1:]) + 1:
                legend.key(int(index), int(pack_colors(palette[index, :3])))
            return indices
        shown[blank.take(indices, mode="clip")] = 0
    places = np.flatnonzero(shown != 0)
    values, owners, counts = np.unique(shown.take(places), return_inverse=True, return_counts=True)
    if len(values) > _MOST_COLORS:
        raise MottleError(
            f"it has {len(values)} colours or greys: draw each class in one, with a hard brush, "
            "on a black or transparent sheet"
        )
    if len(places) == shown.size and counts[values == _WHITE].sum() > 0.9 * shown.size:
        raise MottleError("it is nearly all white, but unmarked pixels are black or transparent")
    if len(values) and values[-1] >= _COLORED:
        colors = np.where(values < _COLORED, values * 0x010101, values - _COLORED)
        values = np.array([legend.key(None, int(color)) for color in colors])
    else:
        values = _numbers(values)
    np.put(shown, places, values[owners])
    return shown


def _open_shapes(
    path: Any, image: Image, legend: Legend, field: str | None, may_miss: bool
) -> Strokes:
    import shapely

    from mottle.io.vectors import Burned, read_features

    features = read_features(path, image, may_miss=may_miss)
    with naming(path):
        fields = list(dict.fromkeys(name for each in features for name in each.fields))
        usual = (name for name in fields if name.lower() in ("classification", "class"))
        if (name := next(usual, None) if field is None else field) not in fields:
            raise MottleError(
                ("name the field of its classes" if field is None else f"it has no field {field!r}")
                + f": it has {', '.join(fields) or 'no fields'}"
            )
        classed = [each for each in features if each.fields.get(name) not in (None, "")]
        pairs = [(each.geometry, legend.key(*_class_of(each.fields[name]))) for each in classed]
    tree = shapely.STRtree([geometry for geometry, _ in pairs])
    blocks = [
        (y, x)
        for y, x in squares(image.shape, _BLOCK)
        if len(tree.query(shapely.box(x.start, y.start, x.stop, y.stop)))
    ]
    return Strokes(Burned(pairs, image.shape), blocks, np.asarray)


def _class_of(value: Any) -> tuple[int | str, int | None]:
    """A field's value as a class's number or name, with its colour if QuPath gave one."""
    if isinstance(value, dict):
        name = value.get("name") or ": ".join(value["names"])
        if color := value.get("color"):
            return name, int(pack_colors(np.array(color[:3])))
        return name, value["colorRGB"] & 0xFFFFFF if "colorRGB" in value else None
    text = " ".join(str(value).split())
    is_whole = text.removesuffix(".0").isdecimal()
    return int(text.removesuffix(".0")) if is_whole else text, None
