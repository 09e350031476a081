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
    def fit(cls, colors: np.ndarray, shares: np.ndarray, strength: float) -> "ColorModel":
        """Fit to pixels (P, n) that belong to the classes by `shares` (K, n)."""
        count = len(colors)
        powers = np.concatenate([colors, colors * colors, np.ones_like(colors[:1])])
        sums = np.einsum("kn,pn->kp", shares, powers)
        sums = np.concatenate([sums, sums.sum(axis=0, keepdims=True)])
        moments = sums[:, :-1] / np.maximum(sums[:, -1:], 1e-12)
        means = moments[:, :count]
        deviations = np.sqrt(np.maximum(moments[:, count:] - means * means, 0) + T.sig**2)
        least = -float(np.log(deviations[-1]).sum()) - T.out
        return cls(means[:-1].copy(), deviations[:-1], least, strength)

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


def fit_colors(
    colors: np.ndarray,
    scores: np.ndarray,
    weights: np.ndarray,
    n_classes: int | None,
    strength: float,
) -> tuple[ColorModel, np.ndarray, np.ndarray]:
    """Fit on pixels (P, n) with their cells' scores (R, n), so that every class wins a pixel.

    Returns the model, the row of scores that each class reads, and the pixels' classes. A row
    that wins nothing is dropped, and a class is split by colour while there are too few.
    """
    shares = soften(scores, weights)[0]
    for _ in range(T.em):
        model = ColorModel.fit(colors, shares, strength)
        shares, best = soften(model.add_to(scores.copy(), colors), weights)
    rows, counted = np.arange(len(scores)), weights > 0
    for _ in range(2 * (n_classes or 0) + 1):
        best = best[counted].astype(np.intp)
        present = np.flatnonzero(np.bincount(best))
        model, rows, labels = model.take(present), rows[present], present.searchsorted(best)
        if len(rows) >= (n_classes or 1):
            break
        split = _split_widest(model, colors[:, counted], labels)
        if split is None:
            break
        model, rows = split[0], np.append(rows, rows[split[1]])
        best = soften(model.add_to(scores[rows], colors), weights)[1]
    return model, rows, labels


def _split_widest(
    model: ColorModel, colors: np.ndarray, labels: np.ndarray
) -> tuple[ColorModel, int] | None:
    """Halve the class whose pixels scatter most, and say which. None if all are one colour each."""
    count = len(model.means)
    sizes = np.bincount(labels)
    means = np.stack([np.bincount(labels, plane) / sizes for plane in colors])
    offsets = colors - means[:, labels]
    scatter = np.stack([np.bincount(labels, plane * plane) for plane in offsets])
    plane, widest = divmod(int(scatter.argmax()), count)
    if scatter.max() < 1e-6:
        return None
    halves = model.take(np.append(np.arange(count), widest))
    for index, side in ((widest, offsets[plane] <= 0), (count, offsets[plane] > 0)):
        halves.means[index] = colors[:, side & (labels == widest)].mean(axis=1)
    return halves, widest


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
