"""The features of the fitted images, which do not depend on the strokes and are computed once."""

import copy
from collections.abc import Mapping

import numpy as np

from mottle.compute.lazy import lazy
from mottle.features.places import spread_pixels
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.exposure import Levels
from mottle.methods.refined.fitting import Fit
from mottle.methods.refined.novelty import Familiar
from mottle.methods.strokes.features import CELL, WIDEST, Cells, Features, typical_step
from mottle.methods.strokes.maps import UNIT

_SAMPLE = 1024
# Added to each feature's spread, so that one that hardly varies is not blown up.
_LEAST_SPREAD = 0.01


class Survey:
    """The `features` of each crop, and a `sample` (D, n) of them with its `means` and `spreads`.

    Each image that has `levels` is brought to the correction's exposure.
    """

    def __init__(
        self,
        fit: Fit,
        correction: Correction,
        levels: Mapping[int, Levels | None],
        rng: np.random.Generator,
    ) -> None:
        self.correction, views = correction.lit(fit.images, levels, fit.workers)
        cells = [Cells(view) for view in views]
        self.step = typical_step(cells)
        self.features = [Features(each, self.step) for each in cells]
        self.sample = self.at(*spread_pixels(fit.images, _SAMPLE, rng))
        self.means = self.sample.mean(axis=1)
        self.spreads = self.sample.std(axis=1) + np.float32(_LEAST_SPREAD)
        self.colors = self.sample[: correction.describer.n_planes]
        self._rng = rng

    @lazy
    def familiar(self) -> Familiar:
        """The novelty detector, fitted on the crops' windows and colours."""
        windows = [each.cells.view.windows(WIDEST) for each in self.features]
        return Familiar.fit(windows, self.colors / UNIT, copy.deepcopy(self._rng))

    def at(
        self,
        crops: np.ndarray,
        rows: np.ndarray,
        columns: np.ndarray,
        steps: np.ndarray | int = 0,
    ) -> np.ndarray:
        """The features (D, n) at some pixels, each moved by its `steps` (2, n) if that is valid."""
        places = np.stack([rows, columns])
        here, moved, first = places // CELL, (places + steps) // CELL, self.features[0]
        out = np.empty((len(first.fine) + len(first.coarse), len(rows)), np.float32)
        for crop in np.unique(crops):
            own, features = crops == crop, self.features[crop]
            there = moved[:, own].clip(0, np.array(features.cells.shape)[:, None] - 1)
            there = np.where(features.cells.valid[*there], there, here[:, own])
            out[:, own] = features.at(*np.ascontiguousarray(there))
        return out

    def standardize(self, features: np.ndarray) -> np.ndarray:
        """Features (D, n) in units of the sample's spread, about its mean."""
        return (features - self.means[:, None]) / self.spreads[:, None]
