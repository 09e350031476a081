"""Novelty detection: measure how unlike the fitted images each part of an image is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.clustering.seeds import choose_seeds
from mottle.compute.packs import padded
from mottle.compute.products import matmul
from mottle.core.errors import MottleError
from mottle.core.image import Planes
from mottle.core.state import State, up_to
from mottle.embedding.stress import distances_between
from mottle.embedding.whitening import Moments, whitener
from mottle.features.enlarge import enlarge
from mottle.features.grids import flat
from mottle.features.paint import paint
from mottle.features.places import spread
from mottle.methods.refined.pairs import Grid, Pairs
from mottle.methods.refined.view import View, block_side

_SAMPLE = 768
_LANDMARKS = 24
# Differences of a feature under this are never novel.
_FAINT = 0.05
# Novelty is 1 at this multiple of the fitted windows' 99th percentile of distance.
_MARGIN = 1.3
# Widens the box in the embedding by this many standard deviations.
_LEEWAY = 0.3
# Chroma that is novel to a model of grey images.
_TINTED = 10.0


@dataclass(frozen=True, eq=False)
class Familiar:
    """The part of feature space that the fitted images occupy.

    After `whiten` (D, D), their windows lie within a distance of 1 of the `landmarks` (L, D). A
    shift of colour alone would barely register among so many features, so the embedding is also
    tested against `box` (2, d), which holds its centre and half-widths.
    """

    whiten: np.ndarray
    landmarks: np.ndarray
    box: np.ndarray

    @classmethod
    def fit(cls, grids: Sequence[Grid], embedded: np.ndarray, rng: np.random.Generator) -> Self:
        """Fit on windows' features, using the covariance of nearby windows as the metric."""
        whiten = whitener(Moments(flat(Pairs.draw(grids, 2, rng, _SAMPLE).steps)).mean(), _FAINT)
        count = -(-_SAMPLE // len(grids))
        windows = [flat(means).take(spread(own > 0, count, rng), axis=1) for means, own in grids]
        points = matmul(whiten, np.hstack(windows))
        columns, weights = padded(points), padded(np.ones_like(points[:1]))
        landmarks = columns.T[choose_seeds(columns, weights, _LANDMARKS, rng)]
        distances = distances_between(landmarks, points).min(axis=0)
        radius = np.float32(_MARGIN * max(_ends(distances)[1], 3))
        low, high = _ends(embedded)
        box = np.array([(low + high) / 2, _MARGIN * (high - low) / 2 + _LEEWAY])
        return cls(whiten.astype(np.float32, order="C") / radius, landmarks / radius, box)

    @classmethod
    def from_state(cls, state: State, n_features: int, n_dimensions: int) -> Self:
        """Load it from a model file's values."""
        box = state.array("familiar.box", 2, n_dimensions)
        if box[1].min() < 1e-6:
            raise MottleError("familiar.box is empty")
        whiten = state.array("familiar.whiten", n_features, n_features)
        return cls(whiten, state.array("familiar.landmarks", up_to(_LANDMARKS), n_features), box)

    def paint(
        self,
        planes: Planes,
        view: View,
        window: int,
        cells: np.ndarray,
        valid: np.ndarray,
        side: int,
    ) -> np.ndarray:
        """(H, W): an image's novelty, from its windows and its embedded `cells` of that side."""
        means, shape = view.windows(window)[0], planes.shape
        distances = distances_between(self.landmarks, matmul(self.whiten, flat(means)))
        blocks = distances.min(axis=0).reshape(1, *means.shape[1:])
        middle, reach = self.box[..., None, None]
        cells = (np.abs(cells - middle) / reach).max(axis=0, keepdims=True) * valid

        def rows(start: int, stop: int) -> np.ndarray:
            wide = enlarge(blocks, block_side(window), shape, start, stop)
            return np.maximum(wide, enlarge(cells, side, shape, start, stop))

        novelty = paint(rows, planes, 1, np.float32, held=4, workers=view.workers)[..., 0]
        if planes.color == "srgb" and len(view.colors) == 1:
            return np.maximum(novelty, np.hypot(*planes.values[1:]) / _TINTED)
        return novelty


def _ends(values: np.ndarray) -> np.ndarray:
    """The first and the last percentile along the last axis."""
    skipped = values.shape[-1] // 100
    return np.sort(values)[..., [skipped, -1 - skipped]].T
