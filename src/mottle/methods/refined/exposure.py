"""Exposure normalisation: estimate and correct each image's gain and offset within a batch.

An image's *levels* are the centre and the spread of its values near edges. Both phases are present
at an edge, so the levels do not depend on their area fractions. Exposure is constant over an image
and content is not, so levels are corrected only if they differ more between images than between the
parts of one.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mottle.clustering.cmeans import fuzzy_cmeans
from mottle.compute.lazy import lazy
from mottle.core.state import State
from mottle.methods.refined.pairs import Grid, Pairs

_PAIRS = 8192
# The number of parts that an image is split into, and of classes if no count is given.
_PARTS = 4
# Differences between cells at this quantile count as full edges; larger ones (debris) add nothing.
_EDGE_QUANTILE = 0.98
# A pair of cells gets half weight if its squared difference is this fraction of a full edge's.
_HALF_EDGE = 0.25
# The quantiles from which levels are estimated. The tails are left out, as they may be debris.
_QUANTILES = np.linspace(0.15, 0.85, 16)
# Exposure is measurable only if the image's variance is this many times that between neighbours.
_LEAST_CLARITY = 2.0
# The least uncertainty of a level, as a fraction of the spread.
_PRECISION = 0.04
# No gain is fitted if the centre varies between an image's parts by this fraction of the spread:
# the images then show too few objects to compare.
_MOST_DOUBT = 0.13
# Correction of a plane starts at this ratio of between-image to within-image variance, and is full
# at twice it.
_LEAST_RATIO = 4.0
# The least relative fall in within-class scatter that justifies a correction.
_LEAST_GAIN = 0.03
# An image that needs this many times the fit's typical gain probably lacks a phase, and is not
# corrected.
_GAIN_MARGIN = 3.0
# A correction is withheld if it raises an image's log variance about the centres by this much.
_MOST_LOSS = 0.4


@dataclass(frozen=True, eq=False)
class Levels:
    """One image's values at `edges` (m, P + 1), with weights last, and a plain sample (n, P)."""

    edges: np.ndarray
    values: np.ndarray

    @lazy
    def whole(self) -> np.ndarray:
        """(2, P): the centre and the log spread of the values at edges, over the whole image."""
        return _levels(self.edges)

    @property
    def scatter(self) -> np.ndarray:
        """(P,): the variance of the centre between the image's parts."""
        middles = [_levels(part)[0] for part in np.array_split(self.edges, _PARTS)]
        return np.var(middles, axis=0, ddof=1)

    @classmethod
    def measure(cls, crops: Sequence[Grid], *, grainy: bool = False) -> Self | None:
        """Estimate an image's levels from maps of its crops, in units comparable to L.

        Return None for a flat image, and for one of pure noise or fine texture unless `grainy`.
        """

        def draw(lag: int) -> Pairs:
            return Pairs.draw(crops, lag, np.random.default_rng(0), _PAIRS)

        far = draw(2)
        if not far.steps.any() or (not grainy and draw(1).clarity <= _LEAST_CLARITY):
            return None
        squares = np.square(far.steps).sum(axis=0)
        excess = np.square(squares / (_HALF_EDGE * np.quantile(squares, _EDGE_QUANTILE) + 1e-6))
        weights = excess / (1 + excess) + 1e-9
        ends = far.values[:, None] + np.hstack([far.steps, np.zeros_like(far.steps)])
        edges = np.vstack([ends, np.tile(weights, (1, 2, 1))]).T.reshape(-1, len(ends) + 1)
        return cls(edges, far.values.T[::16])


def _levels(edges: np.ndarray) -> np.ndarray:
    """The centre and log spread of weighted values, from the means of their two halves."""
    order = edges[:, :-1].T.argsort()
    ends = edges[:, -1].take(order).cumsum(axis=1)
    picks = [
        own[end.searchsorted(_QUANTILES * end[-1])] for own, end in zip(order, ends, strict=True)
    ]
    quantiles = np.take_along_axis(edges[:, :-1], np.transpose(picks), axis=0)
    low, high = np.mean(np.split(quantiles, 2), axis=1)
    return np.array([(low + high) / 2, np.log1p(high - low)])


@dataclass(frozen=True, eq=False)
class Exposure:
    """The reference `levels` (2, P), and the fraction `freedom` of a difference to correct.

    `centers` (K, P) are clusters of the corrected batch, or empty. An image that fits them much
    better as it is only lacks a phase, and is not corrected.
    """

    levels: np.ndarray
    freedom: np.ndarray
    most_log_gain: float
    centers: np.ndarray

    @classmethod
    def fit(
        cls, batch: Iterable[Levels | None], n_classes: int | None, *, gains: bool
    ) -> Self | None:
        """Fit a correction of offsets, and of gains if `gains`. Return None if none is needed."""
        images = [image for image in batch if image]
        if len(images) < 2:
            return None
        wholes = np.array([image.whole for image in images], np.float32)
        levels = np.median(wholes, axis=0)
        scatters = np.array([image.scatter for image in images])
        doubt = np.median(np.sqrt(scatters[:, 0]) / np.exp(wholes[:, 1, 0]))
        if gains and doubt > _MOST_DOUBT:
            return None
        within = np.median(scatters, axis=0)
        ratios = wholes[:, 0].var(axis=0, ddof=1) / (within + (_PRECISION * np.exp(levels[1])) ** 2)
        freedom = np.outer([1, gains], np.clip(ratios / _LEAST_RATIO - 1, 0, 1))
        most_log_gain = np.log(_GAIN_MARGIN) + 2 * np.median(np.abs(wholes - levels)[:, 1, 0])
        free = cls(levels, freedom.astype(np.float32), float(most_log_gain), levels[:0])
        # Images that lack a phase differ in levels too, so test that correcting them helps.
        fixed = replace(free, freedom=0 * free.freedom)
        (before, _), (after, centers) = (
            each._cluster(images, n_classes or _PARTS) for each in (fixed, free)
        )
        return replace(free, centers=centers) if before - after > _LEAST_GAIN else None

    @classmethod
    def from_state(cls, state: State, name: str, n_planes: int) -> Self | None:
        """Load the exposure that a model stores under this name, if there is one."""
        if not state.has(name):
            return None
        return cls(
            levels=state.array(f"{name}.levels", 2, n_planes),
            freedom=state.array(f"{name}.freedom", 2, n_planes, least=0, most=1),
            most_log_gain=state.number(f"{name}.most_log_gain", least=0, most=30),
            centers=state.array(f"{name}.centers", range(256), n_planes),
        )

    def line(self, image: Levels | None) -> np.ndarray | None:
        """The gains and offsets (2, P) that correct an image, or None if they cannot be known."""
        if image is None or abs(self.levels[1, 0] - image.whole[1, 0]) > self.most_log_gain:
            return None
        shifts, log_gains = (self.levels - image.whole) * self.freedom
        gains = np.exp(log_gains.clip(-self.most_log_gain, self.most_log_gain))
        line = np.array([gains, image.whole[0] * (1 - gains) + shifts], np.float32)
        if len(self.centers):
            plain, corrected = (_misfit(image, each, self.centers) for each in (None, line))
            if corrected - plain > _MOST_LOSS:
                return None
        return line

    def _cluster(self, images: Sequence[Levels], count: int) -> tuple[float, np.ndarray]:
        """The mean `_misfit` of the corrected images to their shared centres, and those centres."""
        lines = list(map(self.line, images))
        points = np.vstack(list(map(_corrected, images, lines)))
        fitted = fuzzy_cmeans(points, min(count, len(points)), m=1.5, rng=0, workers=1)
        centers = fitted.centers.astype(np.float32)
        misfits = (_misfit(*each, centers) for each in zip(images, lines, strict=True))
        return sum(misfits) / len(images), centers


def _corrected(image: Levels, line: np.ndarray | None) -> np.ndarray:
    return image.values if line is None else image.values * line[0] + line[1]


def _misfit(image: Levels, line: np.ndarray | None, centers: np.ndarray) -> float:
    """The log variance about the nearest centres after correction, in the image's own units."""
    gaps = _corrected(image, line)[:, None] - centers
    nearest = gaps[np.arange(len(gaps)), np.square(gaps).sum(axis=2).argmin(axis=1)]
    return float(np.log(np.square(nearest / (1 if line is None else line[0])).mean() + 1e-6))
