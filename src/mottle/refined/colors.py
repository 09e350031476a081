"""Each class's colours, pixel by pixel: they place borders on edges and keep thin things."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.packs import PACK, full, read, write
from mottle.errors import MottleError, check_number, check_table
from mottle.features.grids import soften
from mottle.features.texture import MOST_PLANES
from mottle.refined._t import T

MOST_CLASSES = 255


@dataclass(frozen=True, eq=False)
class ColorModel:
    """A Gaussian for each class, with `means` and `deviations` (K, P).

    A log density is at least `least`, so a colour that no class has favours none. It counts
    `strength` times beside the cells' scores.
    """

    means: np.ndarray
    deviations: np.ndarray
    least: float
    strength: float

    def __post_init__(self) -> None:
        check_table("the classes' colours", self.means, (MOST_CLASSES, MOST_PLANES))
        check_table("the spreads of their colours", self.deviations, self.means.shape)
        check_number("the least density", self.least, least=-1e4, most=1e4)
        check_number("the strength of colour", self.strength, least=0, most=100)
        if self.deviations.shape != self.means.shape or self.deviations.min() < 1e-3:
            raise MottleError("the classes' colours and their spreads do not match")

    @classmethod
    def fit(
        cls, colors: np.ndarray, labels: np.ndarray, count: int, strength: float
    ) -> "ColorModel":
        """Fit to the first pixels of (P, n), which have `labels` under `count`, or −1 for none."""
        sums = np.zeros((3, count + 1, len(colors)))
        _sum_powers(colors, labels, sums)
        sums[:, -1] = sums.sum(axis=1)
        means, squares = sums[1:] / np.maximum(sums[0], 1)
        deviations = np.sqrt(np.maximum(squares - means * means, 0) + T.sig**2).astype(np.float32)
        least = -float(np.log(deviations[-1]).sum()) - T.out
        return cls(means[:-1].astype(np.float32), deviations[:-1], least, strength)

    def add_to(self, scores: np.ndarray, colors: np.ndarray) -> np.ndarray:
        """In place: add to scores (K, n) the evidence of pixels (P, n), both whole packs."""
        if (len(scores), len(colors)) != self.means.shape or scores.shape[1] != colors.shape[1]:
            raise ValueError(f"scores {scores.shape} do not fit colours {colors.shape}")
        peaks = -np.log(self.deviations).sum(axis=1) - np.float32(self.least)
        _add_densities(colors, self.means, 0.5 / self.deviations**2, peaks, self.strength, scores)
        return scores

    def take(self, classes: np.ndarray) -> "ColorModel":
        """The model of some of the classes."""
        return replace(self, means=self.means[classes], deviations=self.deviations[classes])


@kernel
def _sum_powers(colors: np.ndarray, labels: np.ndarray, sums: np.ndarray) -> None:
    for pixel in range(len(labels)):
        label = labels[pixel]
        for plane in range(len(colors) if label >= 0 else 0):
            value = np.float64(colors[plane, pixel])
            sums[0, label, plane] += 1
            sums[1, label, plane] += value
            sums[2, label, plane] += value * value


@kernel
def _add_densities(
    colors: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    peaks: np.ndarray,
    strength: float,
    scores: np.ndarray,
) -> None:
    for row in range(len(scores)):
        for at in range(0, scores.shape[1], PACK):
            density = full(peaks[row])
            for plane in range(len(colors)):
                offset = read(colors, plane, at) - means[row, plane]
                density -= offset * offset * precisions[row, plane]
            write(scores, row, at, read(scores, row, at) + max(density, 0) * strength)
