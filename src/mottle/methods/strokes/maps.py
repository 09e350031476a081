"""One image under a classifier that was learned from strokes."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.image import Planes
from mottle.features.enlarge import enlarge
from mottle.features.grids import soften, winners
from mottle.features.paint import paint
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.embedder import MOST_AXES
from mottle.methods.refined.novelty import Familiar
from mottle.methods.strokes.features import CELL, WIDEST, Cells, Features
from mottle.methods.strokes.scorer import Scorer, fill
from mottle.methods.strokes.sharpen import sharpen

# Colours are divided by this, in units of L, for novelty and for the embedding.
UNIT = 30
# The range scale of the joint bilateral upsampling, as a multiple of the noise between cells.
_SOFTNESS = 2.0
_GUIDING_PLANES = 3


class Parts(Protocol):
    """A `StrokeClassifier`, or a fit that works out its parts only when a map needs them."""

    @property
    def correction(self) -> Correction: ...
    @property
    def familiar(self) -> Familiar: ...
    @property
    def scorer(self) -> Scorer: ...


class StrokeMaps:
    """The `ClassMaps` of a `StrokeClassifier`. A fit passes `features` to reuse them."""

    def __init__(
        self,
        classifier: Parts,
        planes: Planes,
        workers: int,
        features: Features | None = None,
    ) -> None:
        self._classifier, self._planes, self._workers = classifier, planes, workers
        self._known = features

    @lazy
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""
        numbers = self._classifier.scorer.numbers

        def rows(scores: np.ndarray) -> np.ndarray:
            best = winners(scores)[None]
            return best + 1 if numbers[-1] == len(numbers) else numbers.take(best.astype(int))

        return self._paint(rows, 1, np.int32)[..., 0]

    @lazy
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""
        fitted = self._classifier.scorer

        def rows(scores: np.ndarray) -> np.ndarray:
            shares = np.zeros((fitted.n_classes, scores.shape[1]), np.float32)
            shares[fitted.numbers - 1] = _softmax(scores)
            return shares

        return self._paint(rows, fitted.n_classes)

    @lazy
    def confidence(self) -> np.ndarray:
        """(H, W) float32: the largest membership."""
        return self._paint(lambda scores: _softmax(scores).max(axis=0)[None], 1)[..., 0]

    @lazy
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32: each pixel on the machine's leading axes."""
        cells, planes = self._embedded, self._planes
        return paint(
            lambda *rows: enlarge(cells, CELL, planes.shape, *rows),
            planes, len(cells), np.float32, held=len(cells), workers=self._workers,
        )  # fmt: skip

    @lazy
    def coarse_embedding(self) -> np.ndarray:
        """(h, w, d) float32: the same for the cells."""
        return np.moveaxis(self._embedded * self._features.cells.valid, 0, -1)

    @lazy
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a window or a colour is unlike all those of the fit."""
        fitted, cells = self._classifier, self._features.cells
        points = cells.blurred / UNIT, cells.valid, CELL
        return fitted.familiar.paint(self._planes, cells.view, WIDEST, *points)

    @lazy
    def _features(self) -> Features:
        if self._known:
            return self._known
        view = self._classifier.correction.view(self._planes, self._workers)
        return Features(Cells(view), self._classifier.scorer.step)

    @lazy
    def _embedded(self) -> np.ndarray:
        axes = self._classifier.scorer.machine.axes[:MOST_AXES] * UNIT
        out = np.empty((len(axes), *self._features.cells.shape), np.float32)
        fill(out, partial(self._features.project, axes), self._workers)
        return out

    @lazy
    def _scored(self) -> np.ndarray:
        """What `sharpen` takes: some colours of the cells, their validity, and pooled scores."""
        scorer, cells = self._classifier.scorer, self._features.cells
        guide = cells.colors[:_GUIDING_PLANES]
        maps = np.empty((len(guide) + 1 + len(scorer.numbers), *cells.shape), np.float32)
        maps[: len(guide)], maps[len(guide)] = guide, cells.valid
        scorer.score(self._features, maps[len(guide) + 1 :], self._workers)
        return maps

    def _paint(
        self, compute: Callable[[np.ndarray], np.ndarray], depth: int, dtype: type = np.float32
    ) -> np.ndarray:
        """(H, W, depth), from what `compute` makes of the scores of some rows of pixels."""
        maps, softness = self._scored, _SOFTNESS * self._classifier.scorer.step
        colors = self._features.cells.view.colors[:_GUIDING_PLANES]
        return paint(
            lambda *rows: compute(sharpen(maps, colors, softness, *rows)),
            self._planes, depth, dtype, held=depth + len(maps), workers=self._workers,
        )  # fmt: skip


def _softmax(scores: np.ndarray) -> np.ndarray:
    return soften(scores, np.ones(scores.shape[1], np.float32))[0]
