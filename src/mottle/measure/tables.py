"""Measure regions, objects and classes. A table is a dict of columns, for `pandas.DataFrame`."""

from collections.abc import Sequence

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.measure.columns import Columns
from mottle.measure.ground import Ground
from mottle.measure.shapes import Blocks, hulls, perimeters
from mottle.measure.sums import AREA, COUNT, XX, XY, YY, PatchSums, Sums, X, Y, count_labels
from mottle.regions.pieces import connected_pieces

Table = dict[str, np.ndarray]

# A pixel is a unit square, not a point: this is its own variance along each side.
_PIXEL_VARIANCE = 1 / 12


def check_regions(regions: np.ndarray, image: Image, noun: str = "regions") -> np.ndarray:
    """Refuse a caller's labels unless they are what a cut of this image, or objects, could be."""
    regions = np.asarray(regions)
    if regions.shape == image.shape and regions.dtype.kind in "iu" and regions.min() >= 0:
        count = connected_pieces(regions)[1]
        is_gapless = regions.max() == count and count_labels(regions, count)[1:].all()
        if is_gapless and (image.mask is None or not regions[~image.mask].any()):
            return regions
    raise MottleError(
        f"{noun} must be {image.shape} integers 1..R, each 4-connected and 0 where the image "
        "is masked, as `hierarchy.cut` and `objects` give them"
    )


def label_table(noun: str, measures: "Measures", columns: Columns) -> Table:
    """One row a label, numbered under `noun`."""
    table = {noun: np.arange(1, len(measures) + 1)}
    for group in columns.groups:
        found = getattr(measures, f"{group}_")()
        found = found if isinstance(found, dict) else {group: found}
        table |= {name: found[name] for name in columns.pick(group, found)}
    return table


def class_table(sums: np.ndarray, image: Image, class_names: Sequence[str]) -> Table:
    """One row a class, from `sum_classes`."""
    pixels, areas = sums
    numbers = np.arange(1, len(class_names) + 1)
    columns = patch_table(PatchSums(numbers, pixels.astype(np.int64), areas), image, class_names)
    return columns | {"share": areas / areas.sum()}


def patch_table(sums: PatchSums, image: Image, class_names: Sequence[str]) -> Table:
    """One row a patch."""
    return {
        "class": sums.classes,
        "class_name": np.array(class_names, object)[sums.classes - 1],
        "pixels": sums.pixels,
        "area": sums.areas,
        **Ground.of(image).unit_columns(len(sums.classes)),
    }


class Measures:
    """A method for each group of columns, which has its name and an underscore.

    Of the image, only its metadata and shape are read.
    """

    def __init__(self, sums: Sums, blocks: Blocks, image: Image, names: Sequence[str]) -> None:
        self._sums, self._blocks, self._image, self._class_names = sums, blocks, image, names
        self._pixels, self._area = sums["moments"][:, COUNT], sums["moments"][:, AREA]
        self._rows, self._columns = self._mean("moments", Y), self._mean("moments", X)
        self._ground = Ground.of(image)
        self._steps = self._ground.steps(self._rows + 0.5, self._columns + 0.5)
        self._scales, self._offsets = np.transpose(image.calibration or [(1, 0)])[..., None]

    def __len__(self) -> int:
        return len(self._pixels)

    def pixels_(self) -> np.ndarray:
        return self._pixels.astype(np.int64)

    def area_(self) -> np.ndarray:
        return self._area

    def diameter_(self) -> np.ndarray:
        return np.sqrt(self._area * (4 / np.pi))

    def unit_(self) -> Table:
        return self._ground.unit_columns(len(self._area))

    def centroid_(self) -> Table:
        rows, columns = self._image.to_whole(self._rows + 0.5, self._columns + 0.5)
        x, y = _place(self._image, self._rows, self._columns)
        places = {"row": rows - 0.5, "column": columns - 0.5, "x": x, "y": y}
        return {f"centroid_{name}": values for name, values in places.items()}

    def aspect_ratio_(self) -> np.ndarray:
        return self._ellipse[0]

    def orientation_(self) -> np.ndarray:
        return self._ellipse[1]

    def mean_(self) -> Table:
        return self._by_band("mean", self._mean("pixels", 0) * self._scales + self._offsets)

    def class_(self) -> Table:
        main = self._sums["classes"].argmax(axis=1)
        return {
            "class": main + 1,
            "class_name": np.array(self._class_names, object)[main],
            "class_share": self._sums["classes"].max(axis=1) / self._pixels,
        }

    def confidence_(self) -> np.ndarray:
        return self._mean("confidence", 0)[0]

    def perimeter_(self) -> np.ndarray:
        return self._perimeter

    def circularity_(self) -> np.ndarray:
        """At most 1, as in ImageJ: a small shape's perimeter is too short for its area."""
        circle = 4 * np.pi * self._area
        return circle / np.maximum(self._perimeter**2, circle)

    def solidity_(self) -> np.ndarray:
        return self._pixels / self._hulls[0]

    def feret_(self) -> Table:
        return {"feret_max": self._hulls[1], "feret_min": self._hulls[2]}

    def touches_edge_(self) -> np.ndarray:
        return self._sums["rim"][:, 0, 0] > 0

    def std_(self) -> Table:
        variances = (self._mean("pixels", 1) - self._mean("pixels", 0) ** 2).clip(0)
        return self._by_band("std", np.sqrt(variances) * np.abs(self._scales))

    def embedding_(self) -> Table:
        return {f"embedding_{n}": own for n, own in enumerate(self._mean("embedding", 0), 1)}

    @lazy
    def _perimeter(self) -> np.ndarray:
        return perimeters(self._blocks, len(self._area), self._steps)

    @lazy
    def _hulls(self) -> np.ndarray:
        return hulls(self._blocks, len(self._area), self._steps)

    @lazy
    def _ellipse(self) -> tuple[np.ndarray, np.ndarray]:
        across = self._mean("moments", XX) - self._columns**2 + _PIXEL_VARIANCE
        down = self._mean("moments", YY) - self._rows**2 + _PIXEL_VARIANCE
        mixed = self._mean("moments", XY) - self._rows * self._columns
        return _ellipse(across, mixed, down, self._steps)

    def _mean(self, name: str, part: int) -> np.ndarray:
        return self._sums[name][:, part].T / self._pixels

    def _by_band(self, group: str, values: np.ndarray) -> Table:
        image, names = self._image, list(self._image.band_names)
        if image.color == "srgb" and (len(values) == 3 or not names):
            names = ["grey"] if len(values) == 1 else ["red", "green", "blue"]
        if len(set(names)) != len(values):
            names = [f"band {number}" for number in range(1, len(values) + 1)]
        return {f"{group}_{n.replace(' ', '_')}": own for n, own in zip(names, values, strict=True)}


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
