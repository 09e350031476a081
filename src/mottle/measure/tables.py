"""Measure regions and classes. A table is a dict of columns, ready for `pandas.DataFrame`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.measure.ground import Ground
from mottle.regions.pieces import connected_pieces

Table = dict[str, np.ndarray]

_COUNT, _AREA, _Y, _X, _YY, _XY, _XX, _CONFIDENCE, _FIRST_BAND = range(9)
_BLOCK_PIXELS = 1 << 18
# A pixel is a unit square, not a point: this is its own variance along each side.
_PIXEL_VARIANCE = 1 / 12


@dataclass(frozen=True, eq=False)
class RegionSums:
    """Sums over each region's pixels. Those of the parts of a region add up to the whole's.

    Row i is region i + 1. `totals` is (R, 8 + C): count, area, moments of position, confidence and
    bands. `class_counts` is (R, K).
    """

    totals: np.ndarray
    class_counts: np.ndarray


@dataclass(frozen=True, eq=False)
class PatchSums:
    """The class, the pixel count and the area of each of some connected patches."""

    classes: np.ndarray
    pixels: np.ndarray
    areas: np.ndarray


def check_regions(regions: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Refuse a caller's regions unless they are what a cut of this image could give."""
    regions = np.asarray(regions)
    if regions.shape == classes.shape and regions.dtype.kind in "iu":
        count = connected_pieces(regions)[1]
        numbers = np.unique(regions[regions != 0])
        if np.array_equal(numbers, np.arange(1, count + 1)) and not regions[classes == 0].any():
            return regions
    raise MottleError(
        f"regions must be {classes.shape} integers 1..R, each 4-connected and 0 where the image "
        "is masked, as `hierarchy.cut` gives them"
    )


def sum_regions(
    regions: np.ndarray,
    pixels: np.ndarray,
    classes: np.ndarray,
    confidence: np.ndarray,
    n_classes: int,
    image: Image,
    origin: tuple[int, int] = (0, 0),
) -> RegionSums:
    """Sum over regions 1..R of a block whose first pixel is at `origin` in the image."""
    count, (height, width, bands) = int(regions.max()), pixels.shape
    totals = np.zeros((count, _FIRST_BAND + bands))
    class_counts = np.zeros((count, n_classes), np.int64)
    step = max(1, _BLOCK_PIXELS // width)
    for top in range(0, height, step):
        rows = slice(top, top + step)
        _add_pixels(
            _plain(regions[rows], np.int32), _plain(pixels[rows], np.float64),
            _plain(classes[rows], np.int32), _plain(confidence[rows], np.float32),
            float(origin[0] + top), float(origin[1]), totals, class_counts,
        )  # fmt: skip
    totals[:, _AREA] = Ground.of(image).areas(regions, totals[:, _COUNT], origin)
    return RegionSums(totals, class_counts)


def region_table(sums: RegionSums, image: Image, class_names: Sequence[str]) -> Table:
    """One row a region. Only the image's metadata and shape are read, never its pixels."""
    pixels = sums.totals[:, _COUNT]
    means = (sums.totals / pixels[:, None]).T
    rows, columns = means[_Y], means[_X]
    ground, area = Ground.of(image), sums.totals[:, _AREA]
    steps = ground.steps(rows + 0.5, columns + 0.5)
    scales, offsets = np.transpose(image.calibration or [(1, 0)])[..., None]
    across = means[_XX] - columns**2 + _PIXEL_VARIANCE
    down = means[_YY] - rows**2 + _PIXEL_VARIANCE
    aspect_ratio, orientation = _ellipse(across, means[_XY] - rows * columns, down, steps)
    main = sums.class_counts.argmax(axis=1)
    whole_rows, whole_columns = image.to_whole(rows + 0.5, columns + 0.5)
    return {
        "region": np.arange(1, len(pixels) + 1),
        "pixels": pixels.astype(np.int64),
        "area": area,
        "diameter": np.sqrt(area * (4 / np.pi)),
        **ground.unit_columns(len(pixels)),
        "centroid_row": whole_rows - 0.5,
        "centroid_column": whole_columns - 0.5,
        **dict(zip(("centroid_x", "centroid_y"), _place(image, rows, columns), strict=True)),
        "aspect_ratio": aspect_ratio,
        "orientation": orientation,
        **dict(zip(_mean_names(image), means[_FIRST_BAND:] * scales + offsets, strict=True)),
        "class": main + 1,
        "class_name": np.array(class_names, object)[main],
        "class_share": sums.class_counts.max(axis=1) / pixels,
        "confidence": means[_CONFIDENCE],
    }


def sum_classes(
    classes: np.ndarray, n_classes: int, image: Image, origin: tuple[int, int] = (0, 0)
) -> np.ndarray:
    """(2, K): each class's pixels and area, in a block that starts at `origin` in the image."""
    counts = np.zeros(n_classes + 1, np.int64)
    _count(_plain(classes, np.int32), counts)
    return np.array([counts[1:], Ground.of(image).areas(classes, counts[1:], origin)])


def class_table(sums: np.ndarray, image: Image, class_names: Sequence[str]) -> Table:
    """One row a class, from `sum_classes`."""
    pixels, areas = sums
    numbers = np.arange(1, len(class_names) + 1)
    columns = patch_table(PatchSums(numbers, pixels.astype(np.int64), areas), image, class_names)
    return columns | {"share": areas / areas.sum()}


def find_patches(
    classes: np.ndarray, image: Image, origin: tuple[int, int] = (0, 0)
) -> tuple[np.ndarray, PatchSums]:
    """The connected patches of each class, numbered from 1, in a block that starts at `origin`."""
    patches, count = connected_pieces(classes)
    owners = np.zeros(count + 1, np.int64)
    owners[patches] = classes
    pixels, areas = sum_classes(patches, count, image, origin)
    return patches, PatchSums(owners[1:], pixels.astype(np.int64), areas)


def patch_table(sums: PatchSums, image: Image, class_names: Sequence[str]) -> Table:
    """One row a patch."""
    return {
        "class": sums.classes,
        "class_name": np.array(class_names, object)[sums.classes - 1],
        "pixels": sums.pixels,
        "area": sums.areas,
        **Ground.of(image).unit_columns(len(sums.classes)),
    }


def _plain(values: np.ndarray, dtype: type) -> np.ndarray:
    """In the one layout that the kernels are compiled for."""
    return np.require(values, dtype, ["C", "W"])


def _place(image: Image, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map coordinates, or distances right and down from the whole picture's top left corner."""
    if image.georeference:
        return image.georeference.to_map(rows + 0.5, columns + 0.5)
    return image.to_stage(rows + 0.5, columns + 0.5)[::-1]


def _ellipse(
    across: np.ndarray, mixed: np.ndarray, down: np.ndarray, steps: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """Aspect ratio and angle in degrees of the ellipse with these second moments in pixels."""
    a, b, d, e = steps
    xx = a * a * across + 2 * a * b * mixed + b * b * down
    yy = d * d * across + 2 * d * e * mixed + e * e * down
    xy = a * d * across + (a * e + b * d) * mixed + b * e * down
    middle, reach = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    # Rounding must not tip an upright or round shape to -90 or 45 degrees.
    sine, cosine = (np.where(abs(term) < middle * 1e-6, 0, term) for term in (2 * xy, xx - yy))
    minor = np.maximum(middle - reach, middle * 1e-15)
    return np.sqrt((middle + reach) / minor), np.degrees(np.arctan2(sine, cosine) / 2)


def _mean_names(image: Image) -> list[str]:
    count = image.pixels.shape[2]
    names = list(image.band_names)
    if image.color == "srgb" and (count == 3 or not names):
        names = ["grey"] if count == 1 else ["red", "green", "blue"]
    if len(set(names)) != count:
        names = [f"band {number}" for number in range(1, count + 1)]
    return [f"mean_{name.replace(' ', '_')}" for name in names]


@kernel
def _add_pixels(
    regions: np.ndarray,
    pixels: np.ndarray,
    classes: np.ndarray,
    confidence: np.ndarray,
    top: float,
    left: float,
    totals: np.ndarray,
    class_counts: np.ndarray,
) -> None:
    for row in range(regions.shape[0]):
        for column in range(regions.shape[1]):
            region, y, x = regions[row, column] - 1, top + row, left + column
            if region < 0:
                continue
            totals[region, _COUNT] += 1
            totals[region, _Y] += y
            totals[region, _X] += x
            totals[region, _YY] += y * y
            totals[region, _XY] += x * y
            totals[region, _XX] += x * x
            totals[region, _CONFIDENCE] += confidence[row, column]
            for band in range(pixels.shape[2]):
                totals[region, _FIRST_BAND + band] += pixels[row, column, band]
            class_counts[region, classes[row, column] - 1] += 1


@kernel
def _count(classes: np.ndarray, counts: np.ndarray) -> None:
    for row in range(classes.shape[0]):
        for column in range(classes.shape[1]):
            counts[classes[row, column]] += 1
