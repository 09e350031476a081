"""Test whether correcting an image's exposure makes its colours match the classes better."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.core.state import State, up_to

# Added to each class's spread of colour, in units of L.
_LEAST_SPREAD = 0.3
# The degrees of freedom of Student's t, whose heavy tails allow for mixed pixels and debris.
_DEGREES = 5
_ROUNDS = 8
# A class's centre and spread come from these quantiles, which are robust to mixed pixels.
_QUANTILES = np.array([0.16, 0.5, 0.84])


def shift_of(line: np.ndarray, colors: np.ndarray) -> float:
    """How far gains and offsets (2, P) move colours (n, P), as a root mean square."""
    return float(np.square(colors * (line[0] - 1) + line[1]).sum(axis=1).mean() ** 0.5)


@dataclass(frozen=True, eq=False)
class Tones:
    """The `means` and `spreads` (K, P) of the classes' colours.

    A correction that moves colours further than the `usual_shift` of the fit's batch is made only
    if it raises their mean log likelihood by `least_gain`.
    """

    means: np.ndarray
    spreads: np.ndarray
    usual_shift: float
    least_gain: float = 0.2

    @classmethod
    def fit(cls, colors: np.ndarray, classes: np.ndarray, usual_shift: float) -> Self:
        """From a sample of colours (P, n)."""
        parts = [colors[:, classes == each] for each in np.unique(classes)]
        ordered = (np.sort(part)[:, (_QUANTILES * part.shape[1]).astype(int)] for part in parts)
        low, means, high = np.stack(list(ordered)).transpose(2, 0, 1).copy()
        spreads = (high - low) / 2 + np.float32(_LEAST_SPREAD)
        return cls(means, spreads, usual_shift)

    @classmethod
    def from_state(cls, state: State, n_planes: int) -> Self:
        """Load it from a model file's values."""
        means = state.array("tones.means", up_to(255), n_planes)
        spreads = state.array("tones.spreads", *means.shape, least=1e-3)
        return cls(
            means, spreads, state.number("tones.usual_shift"), state.number("tones.least_gain")
        )

    def favour(self, line: np.ndarray, colors: np.ndarray) -> bool:
        """Whether an image's colours (n, P) fit the classes better under gains and offsets.

        The classes' shares are free, so an image that only lacks a class gains nothing.
        """
        if shift_of(line, colors) < self.usual_shift:
            return True
        gains, offsets = line
        corrected = self._likelihood(colors * gains + offsets) + np.log(gains).mean()
        return bool(corrected - self._likelihood(colors) > self.least_gain)

    def _likelihood(self, colors: np.ndarray) -> float:
        """The mean log density per plane, with the mixture's class proportions fitted by EM."""
        gaps = (colors.astype(float) - self.means[:, None]) / self.spreads[:, None]
        logs = -(_DEGREES + 1) / 2 * np.log1p(gaps**2 / _DEGREES) - np.log(self.spreads[:, None])
        logs = logs.sum(axis=2)
        densities, shares = np.exp(logs - logs.max(axis=0)), np.ones((len(logs), 1))
        for _ in range(_ROUNDS):
            parts = shares * densities
            shares = (parts / parts.sum(axis=0)).mean(axis=1, keepdims=True)
        mixed = np.log((shares * densities).sum(axis=0)) + logs.max(axis=0)
        return float(mixed.mean()) / colors.shape[1]
