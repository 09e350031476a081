"""Each class's colours, pixel by pixel: they place borders on edges and keep thin things."""

from typing import NamedTuple

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.packs import PACK, full, read
from mottle.compute.vectors import write

# Added to every standard deviation: colours this close look the same.
_FAINT = 2.0
# A colour is foreign to a class if its log density is this far under the whole image's peak.
_FOREIGN = 6.0


class Gaussians(NamedTuple):
    """One for each class, with `means` and `deviations` (K, P).

    Log densities level off just under `least`, so a colour that no class has favours none much.
    """

    means: np.ndarray
    deviations: np.ndarray
    least: float

    @classmethod
    def fit(cls, colors: np.ndarray, labels: np.ndarray, count: int) -> "Gaussians":
        """Fit to the first pixels of (P, n), which have `labels` under `count`, or −1 for none."""
        sums = np.zeros((3, count + 1, len(colors)))
        _sum_powers(colors, labels, sums)
        means, squares = sums[1:] / np.maximum(sums[0], 1)
        deviations = np.sqrt(np.abs(squares - means * means) + _FAINT**2).astype(np.float32)
        least = -float(np.log(deviations[-1]).sum()) - _FOREIGN
        return cls(means[:-1].astype(np.float32), deviations[:-1], least)

    def add_to(self, scores: np.ndarray, colors: np.ndarray, strength: float) -> np.ndarray:
        """In place: add to scores (K, n) the log densities of pixels (P, n), both whole packs."""
        if (len(scores), len(colors)) != self.means.shape or scores.shape[1] != colors.shape[1]:
            raise ValueError(f"scores {scores.shape} do not fit colours {colors.shape}")
        _add_densities(colors, *self, float(strength), scores)
        return scores

    def take(self, classes: np.ndarray) -> "Gaussians":
        """Those of some of the classes."""
        return Gaussians(self.means[classes], self.deviations[classes], self.least)


@kernel
def _sum_powers(colors: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    """Counts, sums and sums of squares for each label, and last for all labels together."""
    everything = sums.shape[1] - 1
    for pixel in range(len(labels)):
        label = labels[pixel]
        for plane in range(len(colors) if label >= 0 else 0):
            value = np.float64(colors[plane, pixel])
            sums[0, label, plane] += 1
            sums[1, label, plane] += value
            sums[2, label, plane] += value * value
    for power in range(3):
        for label in range(everything):
            for plane in range(len(colors)):
                sums[power, everything, plane] += sums[power, label, plane]


@kernel
def _add_densities(
    colors: np.ndarray,
    means: np.ndarray,
    deviations: np.ndarray,
    least: float,
    strength: float,
    scores: np.ndarray,
) -> None:
    for row in range(len(scores)):
        volume = 1.0
        for plane in range(len(colors)):
            volume *= deviations[row, plane]
        peak = np.float32(-np.log(volume) - least)
        for at in range(0, scores.shape[1], PACK):
            density = full(peak)
            for plane in range(len(colors)):
                offset = read(colors, plane, at) - means[row, plane]
                density -= offset * offset * (0.5 / deviations[row, plane] ** 2)
            density /= 1 - min(density, 0) * 2
            write(scores, row, at, read(scores, row, at) + density * strength)
