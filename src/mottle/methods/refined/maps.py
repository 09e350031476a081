"""One image under the default method's classifier."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from mottle.clustering.sweep import memberships_of
from mottle.compute.lazy import lazy
from mottle.compute.products import matmul
from mottle.core.image import Planes
from mottle.features.grids import flat, winners
from mottle.features.paint import paint
from mottle.methods.refined.embedder import Embedded

if TYPE_CHECKING:
    from mottle.methods.refined.classifier import RefinedClassifier


class RefinedMaps:
    """The `ClassMaps` of `Refined`. A fit passes `embedded` to avoid computing it again."""

    def __init__(
        self,
        classifier: "RefinedClassifier",
        planes: Planes,
        workers: int,
        embedded: Embedded | None = None,
    ) -> None:
        self._classifier, self._planes, self._workers = classifier, planes, workers
        self._known = embedded

    @lazy
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""
        return self._paint(lambda *rows: winners(self._shares(*rows))[None] + 1, 1, np.int32)[
            ..., 0
        ]

    @lazy
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""
        return self._paint(self._shares, self._classifier.n_classes)

    @lazy
    def confidence(self) -> np.ndarray:
        """(H, W) float32: the largest membership."""
        return self._paint(lambda *rows: self._shares(*rows).max(axis=0)[None], 1)[..., 0]

    @lazy
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32: each pixel's principal coordinates."""
        scaling, embedded = self._classifier.scaling, self._embedded
        return self._paint(lambda *rows: matmul(scaling, embedded.rows(*rows)), len(scaling))

    @lazy
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a window or a cell is unlike all those of the fit."""
        fitted, embedded = self._classifier, self._embedded
        points = embedded.cells, embedded.shares > 0, fitted.embedder.cell
        return fitted.familiar.paint(self._planes, embedded.view, fitted.window, *points)

    @lazy
    def coarse_embedding(self) -> np.ndarray:
        """(h, w, d) float32: the principal coordinates of the pooled cells."""
        cell, embedded = self._classifier.embedder.cell, self._embedded
        rows, columns = (-(-length // cell) for length in self._planes.shape)
        cells = (embedded.cells * (embedded.shares > 0))[:, :rows, :columns]
        return matmul(self._classifier.scaling, flat(cells)).T.reshape(rows, columns, -1)

    @lazy
    def _embedded(self) -> Embedded:
        if self._known:
            return self._known
        view = self._classifier.correction.view(self._planes, self._workers)
        return self._classifier.embedder.pool(self._classifier.embedder.project(view))

    def _shares(self, start: int, stop: int) -> np.ndarray:
        fitted = self._classifier
        return memberships_of(self._embedded.rows(start, stop), fitted.centers, fitted.m)

    def _paint(
        self, compute: Callable[[int, int], np.ndarray], depth: int, dtype: type = np.float32
    ) -> np.ndarray:
        """(H, W, depth), from `compute(start, stop)`: the flat maps (≤depth, n) of those rows."""
        # Reading the embedding here keeps each thread from computing it.
        held = len(self._classifier.centers) + len(self._embedded.cells)
        return paint(compute, self._planes, depth, dtype, held=held, workers=self._workers)
