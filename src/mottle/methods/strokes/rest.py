"""Mark, with no labels, the classes that the user left for Mottle to find."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.core.image import Planes
from mottle.embedding.stress import distances_between
from mottle.features.places import spread, spread_pixels
from mottle.methods.refined.fitting import Fit
from mottle.methods.refined.maps import RefinedMaps
from mottle.methods.strokes.marks import Points

# Cells that are clustered, and of those the number that marks each class.
_CELLS, _MARKS = 32_768, 256
_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Clusters:
    """The default method's `centers` (K, d), and each crop's `cells` (h, w, d) of `side` pixels."""

    centers: np.ndarray
    cells: list[np.ndarray]
    side: int

    @classmethod
    def fit(cls, fit: Fit) -> Self:
        """Run a fit with no labels."""
        classifier, first = fit.run()
        maps = [RefinedMaps(classifier, fit.images[0], fit.workers, first)]
        for image in fit.images[1:]:
            crops = [each for each in fit.images if each.source == image.source]
            maps.append(classifier.adapted(crops).apply(image, fit.workers))
        cells = [each.coarse_embedding for each in maps]
        return cls(classifier.centers @ classifier.scaling.T, cells, classifier.embedder.cell)

    def mark_rest(
        self,
        images: Sequence[Planes],
        marked: Points,
        numbers: np.ndarray,
        rng: np.random.Generator,
    ) -> Points:
        """Points for these class numbers, by k-means in which each stroke is a fixed centre."""
        crops, rows, columns = spread_pixels(images, _CELLS, rng)
        points, known = (
            self._at(crops, rows, columns),
            self._at(marked.crops, marked.rows, marked.columns),
        )
        fixed = _means(
            known, np.unique(marked.strokes * 256 + marked.numbers, return_inverse=True)[1]
        )
        free = self.centers
        for center in _means(known, np.unique(marked.numbers, return_inverse=True)[1]):
            if len(free) > len(numbers):
                free = np.delete(free, _nearest(center[None], free)[0], axis=0)
        for _ in range(_ROUNDS):
            owners = _nearest(points, np.vstack([free, fixed]))
            found = np.unique(owners[owners < len(free)])
            free = _means(points, owners)[found]
        chosen = [spread(owners == each, _MARKS, rng) for each in found]
        every = np.hstack([np.zeros(0, int), *chosen])
        classes = np.repeat(numbers[: len(found)], list(map(len, chosen)))
        return Points(crops[every], rows[every], columns[every], classes, np.full(len(every), -1))

    def _at(self, crops: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        out = np.empty((len(crops), self.centers.shape[1]), np.float32)
        for crop, cells in enumerate(self.cells):
            own = crops == crop
            out[own] = cells[rows[own] // self.side, columns[own] // self.side]
        return out


def _means(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.array([np.bincount(groups, each) for each in points.T])
    return (sums / np.maximum(np.bincount(groups), 1)).T.astype(np.float32)


def _nearest(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return distances_between(centers, points.T).argmin(axis=0)
