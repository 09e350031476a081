"""The pixels that the classes are fitted on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.compute.eigen import oriented
from mottle.embedding.stress import distances_between
from mottle.features.grids import flat
from mottle.methods.refined.embedder import MOST_AXES, Embedded

_POINTS = 4096
_POINTS_PER_CLASS = 64
# A *blend* is a mixed pixel on a border. It is detected from the cells this far to either side.
_BLEND_LAG = 2
# A pixel's weight is halved if the product of its differences to those cells is this multiple of
# the noise variance.
_BLEND_SLOPE = 10.0


@dataclass(frozen=True, eq=False)
class Sample:
    """Pixels in the embedding: `points` (d, n), and `weights` (n,) that sum to 1.

    `slopes` is large for a pixel that is a blend of two sides, and `lightness` is its first plane.
    """

    points: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray
    lightness: np.ndarray

    @classmethod
    def draw(
        cls, images: Sequence[Embedded], n_classes: int | None, rng: np.random.Generator
    ) -> Self:
        """Importance sampling: half uniformly, and half by squared distance from the mean.

        Rare colours, such as a few bright cells, are then sampled. The weights undo the bias.
        """
        count = max(_POINTS, _POINTS_PER_CLASS * (n_classes or 0))
        odds = [i.shares * (1 + np.einsum("dyx,dyx->yx", i.cells, i.cells)) for i in images]
        total = sum(float(each.sum()) for each in odds)
        parts = []
        for image, own in zip(images, odds, strict=True):
            rows, columns, weights = _draw(image, own, math.ceil(count * own.sum() / total), rng)
            points = image.at(rows, columns)
            slopes = _slopes(image, points, rows, columns)
            parts.append((points, weights, slopes, image.view.colors[0, rows, columns]))
        points, weights, slopes, lightness = (np.hstack(each) for each in zip(*parts, strict=True))
        return cls(points, (weights / weights.sum()).astype(np.float32), slopes, lightness)

    def without_blends(self, noise: float) -> Self:
        """Every other point, with the weights of mixed pixels on borders reduced."""
        step = slice(None, None, 1 + (len(self.weights) > _POINTS // 2))
        purity = 1 / (1 + np.square(self.slopes / (_BLEND_SLOPE * noise)))
        weights = (self.weights * purity)[step].astype(np.float32)
        points = np.ascontiguousarray(self.points[:, step])
        return type(self)(points, weights / weights.sum(), self.slopes[step], self.lightness[step])

    def principal_axes(self) -> np.ndarray:
        """Classical scaling: axes (3 to 8, d), with rows of 0 where d is under 3."""
        centred = self.points - (self.points * self.weights).sum(axis=1, keepdims=True)
        spread = np.einsum("in,jn->ij", centred * self.weights, centred)
        axes = oriented(np.linalg.eigh(spread)[1].T[::-1][:MOST_AXES])
        return np.pad(axes, ((0, max(3 - len(axes), 0)), (0, 0))).astype(np.float32, order="C")

    def distances(self, centers: np.ndarray) -> np.ndarray:
        """(K, n): from each centre to each point."""
        return distances_between(centers, self.points)


def _draw(
    image: Embedded, odds: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sample cells in proportion to `odds`. Return a pixel of each (row, column) and its weight."""
    (height, width), mask, cell = image.view.shape, image.view.mask, image.embedder.cell
    if image.shares.sum() * cell**2 <= count:
        rows, columns = np.nonzero(image.view.valid)
        return rows, columns, np.ones(len(rows))
    ends = np.cumsum(odds, dtype=np.float64)
    places = ends.searchsorted((np.arange(count) + rng.random(count)) * (ends[-1] / count))
    corners = np.array(np.divmod(places, odds.shape[1])) * cell
    rows, columns = np.minimum(
        corners + rng.integers(0, cell, (2, count)), np.c_[[height - 1, width - 1]]
    )
    weights = image.shares.take(places) / odds.take(places) * (ends[-1] / count * cell**2)
    valid = slice(None) if mask is None else mask[rows, columns]
    return rows[valid], columns[valid], weights[valid]


def _slopes(
    image: Embedded, points: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """The product of each pixel's differences to either side: large for a blend, 0 for a line."""
    cells, shares, width = flat(image.cells), image.shares.ravel(), image.shares.shape[1]
    here = rows // image.embedder.cell * width + columns // image.embedder.cell
    slopes = np.zeros(len(here), np.float32)
    for offset in (_BLEND_LAG, _BLEND_LAG * width):
        before, after = (here - offset).clip(0), (here + offset).clip(max=len(shares) - 1)
        rises = (points - cells.take(before, axis=1)) * (cells.take(after, axis=1) - points)
        slopes += rises.sum(axis=0).clip(0) * (shares[before] * shares[after] > 0)
    return slopes
