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
from mottle.io.read import COLORED, labels_of
from mottle.io.source import SOFTWARE, Source
from mottle.io.suffixes import is_vector

# A large raster is searched for marks in blocks of this side.
_BLOCK = 4096
_WHITE = 255
# A soft brush leaves more colours than these, or more shades of one hue: twice that if grey.
_MOST_COLORS, _MOST_SHADES, _SAME_HUE = 64, 3, 0.06
# QuPath's "Region*" only says where to work.
_NO_CLASS = "", "Region*"
_NO_FIELD = "classify its shapes, or name the field of their classes"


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
    if not isinstance(source, str | os.PathLike | Source):
        raster = from_tensor(source) if hasattr(source, "shape") else np.asarray(source)
        return _on_image(raster, image, class_numbers)
    with naming(source):
        stored = source if isinstance(source, Source) else open_source(source)
        if stored.lossy:
            raise MottleError("JPEG compression blurs the strokes' classes: save them as PNG")
        legend.describe(stored.classes)
        is_huge = math.prod(stored.shape) > MOST_PIXELS and stored.samples.shape[2] == 1
        raster = _FirstBand(stored) if is_huge else _read_picture(stored.load(), legend)
        if image.shape != stored.shape == whole:
            raster = _Moved(raster, image)
        elif stored.georeference and (place := image.georeference):
            own, corners = stored.georeference, np.array([[0, 0], stored.shape]).T
            found = place.to_pixels(*own.to_map(*corners), own.crs, image.shape)
            if not np.allclose(found, corners, atol=0.5):
                raise MottleError(f"on the map, it is not on the grid of {image.name}")
        return _on_image(raster, image, class_numbers if is_huge else np.asarray)


def _on_image(raster: Any, image: Image, to_keys: Callable[[np.ndarray], np.ndarray]) -> Strokes:
    if tuple(raster.shape) not in (image.shape, (*image.shape, 1)):
        raise MottleError(
            f"the strokes have shape {tuple(raster.shape)}, but {image.name or 'the image'} has "
            f"shape {image.shape}"
        )
    return Strokes(raster, list(squares(image.shape, _BLOCK)), to_keys)


def class_numbers(values: np.ndarray) -> np.ndarray:
    """The values of marks as int32, if all can be those of classes."""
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
    """The whole picture's marks on a cropped or downsampled grid, with thin lines kept."""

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


def _read_picture(stored: Source, legend: Legend) -> np.ndarray:
    """A label image's keys. Black is unmarked, unless it is drawn on a transparent sheet."""
    shown, palette = labels_of(stored, by_color=True), stored.encoding.palette
    valid, marked = stored.read().mask, shown != 0
    if valid is not None:
        is_clear = np.count_nonzero(valid) < valid.size / 2 and not stored.encoding.nodata
        marked = valid if is_clear else marked & valid
    # A paint program may give the background any palette index, and the other indices are then no
    # class numbers.
    if palette is not None:
        indices = labels_of(stored)
        counts = np.bincount(indices.ravel())
        sheet = indices == counts.argmax()
        is_blank = not marked[sheet].any() or (shown[sheet] == _WHITE).all()
        if stored.software == SOFTWARE or counts.argmax() == 0 or not is_blank:
            for index in np.flatnonzero(counts[1:]) + 1:
                legend.index(int(index), int(pack_colors(palette[index, :3])))
            return indices
    places = np.flatnonzero(marked)
    values, owners, counts = np.unique(shown.take(places), return_inverse=True, return_counts=True)
    if len(places) == shown.size and counts[values == _WHITE].sum() > 0.9 * shown.size:
        raise MottleError("it is nearly all white, but unmarked pixels are black or transparent")
    colors = np.where(values < COLORED, values * 0x010101, values - COLORED)
    is_colored = bool(((values >= COLORED) | (values == 0)).any())
    if len(values) > _MOST_COLORS or ((is_colored or _WHITE in values) and _has_shades(colors)):
        raise MottleError(
            f"it has {len(values)} colours or greys: draw each class in one, with a hard brush, "
            "on a black or transparent sheet"
        )
    if is_colored:
        keys = list(map(legend.color, colors.tolist()))
    else:
        keys = list(map(legend.index, class_numbers(values).tolist()))
    out = np.zeros(shown.shape, np.int32)
    np.put(out, places, np.array(keys, np.int32)[owners])
    return out


def _has_shades(colors: np.ndarray) -> bool:
    """Whether several 0xRRGGBB are of one hue, as the edges of a soft brush's strokes are."""
    channels = colors[:, None] >> np.array([16, 8, 0]) & 255
    hues = channels / np.maximum(channels.max(axis=1, keepdims=True), 1)
    twins = (np.abs(hues[:, None] - hues).max(axis=2) < _SAME_HUE).sum(axis=1)
    return bool((twins > np.where(np.ptp(channels, axis=1), _MOST_SHADES, 2 * _MOST_SHADES)).any())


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
                (_NO_FIELD if field is None else f"it has no field {field!r}")
                + f": it has {', '.join(fields) or 'no fields'}"
            )
        classed = [(each.geometry, _class_of(each.fields.get(name))) for each in features]
        pairs = [(shape, legend.field(*own)) for shape, own in classed if own[0] not in _NO_CLASS]
        if not pairs:
            raise MottleError(f"none of its shapes has a class in the field {name!r}")
    # Small shapes lie on large ones, and one that holds no pixel's centre still marks a pixel.
    pairs.sort(key=lambda pair: -pair[0].area)
    pairs += [(shape.point_on_surface(), key) for shape, key in pairs if 0 < shape.area < 4]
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
    text = " ".join(("" if value is None else str(value)).split())
    is_whole = text.removesuffix(".0").isdecimal()
    return int(text.removesuffix(".0")) if is_whole else text, None
