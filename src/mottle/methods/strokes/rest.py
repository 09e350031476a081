"""Generate pseudo-labels by clustering, for the classes that the user did not mark."""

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

# The number of cells that are clustered.
_CELLS = 32_768
# The number of them that become each class's pseudo-labels.
_MARKS = 256
_ROUNDS = 4
# Marks belong to a cluster if they lie within this many typical cluster radii of its centre.
_INSIDE = 3.0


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
        adapted = {
            source: classifier.adapted(each for each in fit.images if each.source == source)
            for source in {image.source for image in fit.images[1:]}
        }
        maps = [RefinedMaps(classifier, fit.images[0], fit.workers, first)]
        maps += [adapted[image.source].apply(image, fit.workers) for image in fit.images[1:]]
        cells = [each.coarse_embedding for each in maps]
        return cls(classifier.centers @ classifier.scaling.T, cells, classifier.embedder.cell)

    def mark_rest(
        self,
        images: Sequence[Planes],
        marked: Points,
        numbers: np.ndarray,
        rng: np.random.Generator,
    ) -> Points:
        """Pseudo-labelled points for the marked classes, and for the unmarked `numbers`.

        Each marked class replaces the cluster that holds most of its marks, and keeps that centre
        if the marks lie well inside it. Each stroke's mean is a fixed centre too. Then k-means
        moves the remaining centres.
        """
        crops, rows, columns = spread_pixels(images, _CELLS, rng)
        points = self._at(crops, rows, columns)
        known = self._at(marked.crops, marked.rows, marked.columns)
        own, classes = np.unique(marked.numbers, return_inverse=True)
        codes, strokes = np.unique(marked.strokes * len(own) + classes, return_inverse=True)
        fixed, names, free = [*_means(known, strokes)], [*own[codes % len(own)]], self.centers
        radius = np.square(distances_between(free, points.T).min(axis=0)).mean() ** 0.5
        for index, number in enumerate(own):
            if len(free) > len(numbers):
                distances = distances_between(free, known[classes == index].T)
                taken = np.bincount(distances.argmin(axis=0)).argmax()
                if np.median(distances[taken]) < _INSIDE * radius:
                    fixed, names = [*fixed, free[taken]], [*names, number]
                free = np.delete(free, taken, axis=0)
        centers = np.vstack([fixed, free])
        for _ in range(_ROUNDS):
            owners = _nearest(points, centers)
            moved = np.unique(owners[owners >= len(fixed)])
            centers[moved] = _means(points, owners)[moved]
        given = np.append(names, numbers)[_nearest(points, centers)]
        chosen = np.hstack([spread(given == each, _MARKS, rng) for each in np.unique(given)])
        places = crops[chosen], rows[chosen], columns[chosen]
        return Points(*places, given[chosen], np.full(len(chosen), -1))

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
