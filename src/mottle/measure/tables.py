"""Measure regions and classes. A table is a dict of columns, ready for `pandas.DataFrame`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.regions.pieces import connected_pieces

Table = dict[str, np.ndarray]

_COUNT, _Y, _X, _YY, _XY, _XX, _CONFIDENCE, _FIRST_BAND = range(8)
_BLOCK_PIXELS = 1 << 18
# A pixel is a unit square, not a point: this is its own variance along each side.
_PIXEL_VARIANCE = 1 / 12
_EARTH_RADIUS, _ECCENTRICITY_SQUARED = 6_378_137.0, 0.00669437999014  # WGS 84


@dataclass(frozen=True, eq=False)
class RegionSums:
    """Sums over each region's pixels. Those of the parts of a region add up to the whole's.

    Row i is region i + 1. `totals` is (R, 7 + C): count, moments of position, confidence, bands.
    `class_counts` is (R, K).
    """

    totals: np.ndarray
    class_counts: np.ndarray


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
    return RegionSums(totals, class_counts)


def region_table(sums: RegionSums, image: Image, class_names: Sequence[str]) -> Table:
    """One row a region. Only the image's metadata and shape are read, never its pixels."""
    pixels = sums.totals[:, _COUNT]
    means = (sums.totals / pixels[:, None]).T
    rows, columns = means[_Y], means[_X]
    steps, unit = _steps(image, rows, columns)
    area = pixels * _pixel_area(steps)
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
        "unit": np.full(len(pixels), unit, object),
        "centroid_row": whole_rows - 0.5,
        "centroid_column": whole_columns - 0.5,
        **dict(zip(("centroid_x", "centroid_y"), _place(image, rows, columns), strict=True)),
        "aspect_ratio": aspect_ratio,
        "orientation": orientation,
        **dict(zip(_mean_names(image), means[_FIRST_BAND:], strict=True)),
        "class": main + 1,
        "class_name": np.array(class_names, object)[main],
        "class_share": sums.class_counts.max(axis=1) / pixels,
        "confidence": means[_CONFIDENCE],
    }


def count_classes(classes: np.ndarray, n_classes: int) -> np.ndarray:
    """(H, K): the pixels of each class in each row."""
    counts = np.zeros((len(classes), n_classes + 1), np.int64)
    _count_rows(_plain(classes, np.int32), counts)
    return counts[:, 1:]


def class_table(counts: np.ndarray, image: Image, class_names: Sequence[str]) -> Table:
    """One row a class, from (B, K) pixel counts in B equal bands of rows, from top to bottom."""
    height, width = image.shape
    rows = (np.arange(len(counts)) + 0.5) * (height / len(counts)) - 0.5
    steps, unit = _steps(image, rows, np.full(len(rows), (width - 1) / 2))
    area = (counts * np.reshape(_pixel_area(steps), (-1, 1))).sum(axis=0)
    return {
        "class": np.arange(1, len(class_names) + 1),
        "class_name": np.array(class_names, object),
        "pixels": counts.sum(axis=0),
        "area": area,
        "unit": np.full(len(class_names), unit, object),
        "share": area / area.sum(),
    }


def _plain(values: np.ndarray, dtype: type) -> np.ndarray:
    """In the one layout that the kernels are compiled for."""
    return np.require(values, dtype, ["C", "W"])


def _steps(image: Image, rows: np.ndarray, columns: np.ndarray) -> tuple[tuple, str]:
    """How far right and up one column and one row go, `(a, b, d, e)`, and in what unit."""
    size, place = image.pixel_size, image.georeference
    if place is None:
        return ((size.x, 0.0, 0.0, -size.y), size.unit) if size else ((1.0, 0, 0, -1.0), "pixel")
    a, b, _, d, e, _ = place.transform
    if size is None or size.unit != "degree":
        return (a, b, d, e), size.unit if size else "map unit"
    latitude = np.radians(place.to_map(rows + 0.5, columns + 0.5)[1])
    squeeze = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    east = np.radians(_EARTH_RADIUS) * np.cos(latitude) / squeeze**0.5
    north = np.radians(_EARTH_RADIUS) * (1 - _ECCENTRICITY_SQUARED) / squeeze**1.5
    return (a * east, b * east, d * north, e * north), "m"


def _pixel_area(steps: tuple) -> np.ndarray:
    a, b, d, e = steps
    return np.abs(a * e - b * d)


def _place(image: Image, rows: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map coordinates, or distances right and down from the whole picture's top left corner."""
    if image.georeference:
        return image.georeference.to_map(rows + 0.5, columns + 0.5)
    y, x = (image.pixel_size.y, image.pixel_size.x) if image.pixel_size else (1, 1)
    rows, columns = image.to_whole(rows + 0.5, columns + 0.5)
    return columns * (x / image.step[1]), rows * (y / image.step[0])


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
    if image.color == "srgb" and not names:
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
def _count_rows(classes: np.ndarray, counts: np.ndarray) -> None:
    for row in range(classes.shape[0]):
        for column in range(classes.shape[1]):
            counts[row, classes[row, column]] += 1
