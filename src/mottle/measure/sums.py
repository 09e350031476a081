"""Sums over the pixels of labels, classes and patches. Those of parts add up to the whole's."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.image import Image
from mottle.core.windows import split
from mottle.measure.ground import Ground
from mottle.regions.pieces import connected_pieces

# Arrays by name, in which row i belongs to label i + 1.
Sums = dict[str, np.ndarray]

COUNT, AREA, Y, X, YY, XY, XX = range(7)
_BLOCK_PIXELS = 1 << 16


@dataclass(frozen=True, eq=False)
class PatchSums:
    """The class, the pixel count and the area of each of some connected patches."""

    classes: np.ndarray
    pixels: np.ndarray
    areas: np.ndarray


def sum_labels(
    labels: np.ndarray,
    needs: Collection[str],
    maps: Callable[[str], np.ndarray],
    n_classes: int,
    image: Image,
    origin: tuple[int, int] = (0, 0),
) -> Sums:
    """The "moments" of labels 1..R in a block at `origin`, and the sums of the maps in `needs`.

    "classes" gives the count of each. "pixels", "confidence", "embedding" and "rim" give each
    channel's sum, and then its sum of squares.
    """
    labels, count = _plain(labels, np.int32), int(labels.max())
    sums = {"moments": np.zeros((count, XX + 1))}
    _add_moments(labels, float(origin[0]), float(origin[1]), sums["moments"])
    sums["moments"][:, AREA] = Ground.of(image).areas(labels, sums["moments"][:, COUNT], origin)
    if "classes" in needs:
        sums["classes"] = np.zeros((count, n_classes), np.int64)
        _count_pairs(labels, _plain(maps("classes"), np.int32), sums["classes"])
    for name in {"pixels", "confidence", "embedding", "rim"}.intersection(needs):
        values = np.atleast_3d(maps(name))
        sums[name] = np.zeros((count, 2, values.shape[2]))
        for rows in split(slice(0, len(labels)), max(1, _BLOCK_PIXELS // labels.shape[1])):
            _add_values(labels[rows], _plain(values[rows], np.float64), sums[name])
    return sums


def by_part(numbers: np.ndarray, counts: Sequence[int]) -> list[np.ndarray]:
    """For each tile or slice, 0 and then the numbers of its own `counts` pieces."""
    return [np.insert(own, 0, 0) for own in np.split(numbers, np.cumsum(counts)[:-1])]


def add_sums(parts: Iterable[tuple[Sums, np.ndarray]], count: int) -> Sums:
    """Those of labels 1..`count`, from those of their pieces, one part of the image at a time.

    Each part comes with 0 and then the label of each of its pieces, or 0 if that is dropped.
    """
    whole: Sums = {}
    for sums, numbers in parts:
        for name, rows in sums.items():
            if name not in whole:
                whole[name] = np.zeros((count + 1, *rows.shape[1:]), rows.dtype)
            np.add.at(whole[name], numbers[1:], rows)
    return {name: rows[1:] for name, rows in whole.items()}


def find_rim(shape: tuple[int, ...], mask: np.ndarray | None) -> np.ndarray:
    """(H, W) bool: the pixels along the frame, and those beside a masked one."""
    rim = np.ones(shape, bool)
    rim[1:-1, 1:-1] = mask is not None and ~(
        mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:]
    )
    return rim


def sum_classes(
    classes: np.ndarray, n_classes: int, image: Image, origin: tuple[int, int] = (0, 0)
) -> np.ndarray:
    """(2, K): each class's pixels and area, in a block that starts at `origin` in the image."""
    counts = count_labels(classes, n_classes)[1:]
    return np.array([counts, Ground.of(image).areas(classes, counts, origin)])


def count_labels(labels: np.ndarray, most: int) -> np.ndarray:
    """`bincount`, without its copy in 64 bits."""
    counts = np.zeros(most + 1, np.int64)
    _count(_plain(labels, np.int32).reshape(-1), counts)
    return counts


def find_patches(
    classes: np.ndarray, image: Image, origin: tuple[int, int] = (0, 0)
) -> tuple[np.ndarray, PatchSums]:
    """The connected patches of each class, numbered from 1, in a block that starts at `origin`."""
    patches, count = connected_pieces(classes)
    owners = np.zeros(count + 1, np.int64)
    owners[patches] = classes
    pixels, areas = sum_classes(patches, count, image, origin)
    return patches, PatchSums(owners[1:], pixels.astype(np.int64), areas)


def _plain(values: np.ndarray, dtype: type) -> np.ndarray:
    """In the one layout that the kernels are compiled for."""
    return np.require(values, dtype, ["C", "W"])


@kernel
def _add_moments(labels: np.ndarray, top: float, left: float, moments: np.ndarray) -> None:
    """A run of n pixels about column x adds n·x to X, and n·(x² + (n² − 1) / 12) to XX."""
    height, width = labels.shape
    for row in range(height):
        first = 0
        for last in range(width):
            label = labels[row, last]
            if last + 1 < width and labels[row, last + 1] == label:
                continue
            if label:
                n, y, x = last + 1.0 - first, top + row, left + (first + last) / 2
                own = moments[label - 1]
                own[COUNT] += n
                own[Y] += n * y
                own[X] += n * x
                own[YY] += n * y * y
                own[XY] += n * x * y
                own[XX] += n * (x * x + (n * n - 1) / 12)
            first = last + 1


@kernel
def _add_values(labels: np.ndarray, values: np.ndarray, sums: np.ndarray) -> None:
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            label = labels[row, column]
            if label:
                for channel in range(values.shape[2]):
                    value = values[row, column, channel]
                    sums[label - 1, 0, channel] += value
                    sums[label - 1, 1, channel] += value * value


@kernel
def _count_pairs(labels: np.ndarray, classes: np.ndarray, counts: np.ndarray) -> None:
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            label = labels[row, column]
            if label:
                counts[label - 1, classes[row, column] - 1] += 1


@kernel
def _count(labels: np.ndarray, counts: np.ndarray) -> None:
    for label in labels:
        counts[label] += 1
