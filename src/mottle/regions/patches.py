"""The deep cue: vectors from DINOv2 on a grid of patches, which are alike within one thing."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import PIL.Image

from mottle.compute.jit import kernel
from mottle.compute.products import matmul
from mottle.compute.threads import run_each
from mottle.regions.backbone import PATCH, run_backbone

PROJECTION = "projection"
# Cells along a patch. Fewer see finer things, and cost time by at least their square.
_PATCH_CELLS = 9
# Larger pictures are seen in windows of up to this many patches a side, which overlap by so many.
_WINDOW, _OVERLAP = 40, 8
_XYZ_TO_RGB = ((3.0799, -1.5372, -0.5428), (-0.9212, 1.876, 0.0452), (0.0529, -0.204, 1.1511))


@dataclass(frozen=True, eq=False)
class Patches:
    """Unit vectors (rows, columns, groups × length). Pixel p is on patch `(p + corner) / side`."""

    vectors: np.ndarray
    side: tuple[float, float]
    corner: tuple[int, int] = (0, 0)

    def shifted(self, top: int, left: int) -> "Patches":
        """For the part of the image that starts at this pixel."""
        return replace(self, corner=(self.corner[0] + top, self.corner[1] + left))

    def sum_over(self, leaves: np.ndarray, areas: np.ndarray) -> np.ndarray:
        """Each leaf's area times the vectors at its centroid. A leaf is smaller than a patch."""
        places = np.empty((2, len(areas)), np.float32)
        for axis, along in enumerate(np.ogrid[: leaves.shape[0], : leaves.shape[1]]):
            totals = np.bincount(leaves.ravel(), np.broadcast_to(along, leaves.shape).ravel())[1:]
            middles = (totals / areas + 0.5 + self.corner[axis]) / self.side[axis] - 0.5
            places[axis] = middles.clip(0, self.vectors.shape[axis] - 1)
        sums = np.zeros((len(areas), self.vectors.shape[2]), np.float32)
        _add_bilinear(self.vectors, places, areas.astype(np.float32), sums)
        return sums


def map_patches(
    lab: np.ndarray,
    mask: np.ndarray | None,
    cell: int,
    weights: Mapping[str, np.ndarray],
    workers: int,
) -> Patches:
    """Run the backbone on overlapping windows, and fade each one's vectors into the next's."""
    scaled = scale_to_patches(lab, cell)
    shape = [length // PATCH for length in scaled.shape[1:]]
    side = lab.shape[1] / shape[0], lab.shape[2] / shape[1]
    projection, biases = weights[PROJECTION], weights[f"{PROJECTION}_b"]

    def covered(window: tuple[slice, ...], steps: tuple[float, float]) -> tuple[slice, ...]:
        ends = (
            (run.start * step, run.stop * step) for run, step in zip(window, steps, strict=True)
        )
        return tuple(slice(int(start), math.ceil(stop)) for start, stop in ends)

    def describe(window: tuple[slice, ...]) -> np.ndarray:
        tokens = run_backbone(to_srgb(scaled[:, *covered(window, (PATCH, PATCH))]), inner_workers)
        rows, columns = tokens.shape[:2]
        flat = tokens.reshape(rows * columns, -1).T
        vectors = matmul(projection.reshape(biases.size, -1), flat, biases.ravel())
        fade = np.outer(*(np.minimum(np.arange(n) + 1, n - np.arange(n)) for n in (rows, columns)))
        return (vectors * fade.astype(np.float32).ravel()).T.reshape(rows, columns, *biases.shape)

    windows = list(product(*map(_runs, shape)))
    windows = [each for each in windows if mask is None or mask[covered(each, side)].any()]
    inner_workers = max(1, workers // max(1, len(windows)))
    vectors = np.zeros((*shape, *biases.shape), np.float32)
    for window, part in zip(windows, run_each(describe, windows, workers), strict=True):
        vectors[window] += part
    vectors /= np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9
    return Patches(vectors.reshape(*shape, -1), side)


def scale_to_patches(lab: np.ndarray, cell: int) -> np.ndarray:
    """The planes, resized to whole patches of about `_PATCH_CELLS` cells."""
    rows, columns = (max(1, round(side / cell / _PATCH_CELLS)) * PATCH for side in lab.shape[1:])
    size, kind = (columns, rows), PIL.Image.Resampling.BICUBIC
    return np.array([PIL.Image.fromarray(plane).resize(size, kind) for plane in lab])


def to_srgb(lab: np.ndarray) -> np.ndarray:
    """(H, W, 3) in 0..1 from Lab planes. Colours past the gamut are clipped."""
    middle = (lab[0] + 16) / 116
    roots = np.stack([middle + lab[1] / 500, middle, middle - lab[2] / 200]).reshape(3, -1)
    xyz = np.where(roots > 6 / 29, roots * roots * roots, (roots - 16 / 116) / 7.787)
    light = matmul(np.array(_XYZ_TO_RGB), xyz).clip(0, 1)
    coded = np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, 12.92 * light)
    return coded.T.reshape(*lab.shape[1:], 3)


def _runs(length: int) -> list[slice]:
    """The fewest windows along a side, all of one length."""
    count = max(1, math.ceil((length - _OVERLAP) / (_WINDOW - _OVERLAP)))
    size = math.ceil((length + (count - 1) * _OVERLAP) / count)
    starts = np.linspace(0, length - size, count).round().astype(int)
    return [slice(start, start + size) for start in starts]


@kernel
def _add_bilinear(
    vectors: np.ndarray, places: np.ndarray, areas: np.ndarray, sums: np.ndarray
) -> None:
    rows, columns, length = vectors.shape
    for leaf in range(len(sums)):
        y, x = places[0, leaf], places[1, leaf]
        for row in range(int(y), min(int(y) + 2, rows)):
            for column in range(int(x), min(int(x) + 2, columns)):
                share = np.float32(areas[leaf] * (1 - abs(y - row)) * (1 - abs(x - column)))
                for place in range(length):
                    sums[leaf, place] += share * vectors[row, column, place]
