"""Clusters of blocks, and the linear discriminants that tell them apart."""

from typing import NamedTuple

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.lazy import lazy
from mottle.compute.products import matmul
from mottle.embedding.whitening import covariance
from mottle.features.grids import below_best, blur, flat, winners
from mottle.methods.refined.colors import Gaussians
from mottle.methods.refined.sample import BlockSample
from mottle.methods.refined.weighing import Weighing

# One block's evidence against a cluster counts for this much at most.
_MOST_EVIDENCE = 5.0
# The blurs of the evidence and of the neighbours' votes, in quarters of the window.
_EVIDENCE_BLUR, _VOTE_BLUR = 0.6, 1.3
# A block is well inside its cluster if this share of its neighbourhood is in it.
_INSIDE = 0.92
# A block has its cluster's colour if its log density there leads all others by this much.
_COLOR_LEAD = 0.5
# A true edge shows this share of the difference between two clusters across three blocks.
_EDGE_SHARE = 0.75
# A border counts as if it had this many more blocks, all on an edge: short ones say little.
_SURE_BORDER = 3
_COUNT, _SUM, _SQUARES, _BORDER, _STEP = range(5)


class Comparison(NamedTuple):
    """For each pair (a, b) of clusters, what a's score less b's does.

    `gaps` is how much higher its mean is in a than in b, and `variances` its mean variance in
    them. `steps` is the sum of its fall across their `borders`, which are counted in blocks.
    """

    gaps: np.ndarray
    variances: np.ndarray
    borders: np.ndarray
    steps: np.ndarray


class Partition:
    """The blocks' clusters, each with a block. `labels` (h, w) is −1 where a block is not valid.

    A cluster's score is `mᵀC⁻¹(x − m/2)`, for its mean m and the covariance C inside clusters.
    Both come mostly from blocks away from borders.
    """

    def __init__(self, sample: BlockSample, weighing: Weighing, labels: np.ndarray) -> None:
        self.sample, self.weighing, floor = sample, weighing, weighing.floor
        sizes = np.bincount(labels.take(sample.places), minlength=labels.max() + 1)
        self.sizes = sizes[sizes > 0]
        self.count = len(self.sizes)
        self.labels = np.where(sample.valid, ((sizes > 0).cumsum() - 1).take(labels), -1)
        self._members = np.zeros((self.count, *labels.shape), np.float32)
        own = self.labels.take(sample.places) * labels.size + sample.places
        self._members.reshape(-1)[own] = 1
        self._nearby = blur(self._members, sample.nearby_blur).take(own)
        self._purity = np.zeros(labels.size, np.float32)
        self._purity[sample.places] = np.square(np.square(self._nearby))
        inside = flat(self._members) * self._purity
        means = matmul(inside, sample.rows) / inside.sum(axis=1)[:, None]
        self._residuals = sample.few_rows - means.take(self.labels.take(sample.few_places), axis=0)
        trust = self._purity.take(sample.few_places) ** weighing.purity_power
        self.spread = covariance(self._residuals, trust, floor)
        self.means = means[:, : len(floor)]
        self.weights = np.linalg.solve(self.spread, self.means.T).T.astype(np.float32, order="C")
        self.biases = _biases(self.weights, self.means)

    def refined(
        self, least: int, vote_weight: float, targets: np.ndarray | None = None
    ) -> "Partition":
        """Give each block to the cluster that its features and its neighbours favour.

        Clusters with equal `targets` are joined first. Blocks stay where they are if moving them
        would leave fewer than `least` clusters.
        """
        sample, weights, means, members = self.sample, self.weights, self.means, self._members
        if targets is not None:
            join = (targets == np.flatnonzero(np.bincount(targets))[:, None]).astype(np.float32)
            members = matmul(join, flat(members)).reshape(-1, *members.shape[1:])
            join *= self.sizes / (join @ self.sizes)[:, None]
            weights, means = join @ weights, join @ means
        scores = matmul(np.column_stack([weights, _biases(weights, means)]), flat(sample.weighted))
        scores = below_best(scores, _MOST_EVIDENCE).reshape(members.shape)
        votes = blur(members, _VOTE_BLUR * sample.reach)
        votes *= vote_weight
        votes += blur(scores, _EVIDENCE_BLUR * sample.reach)
        labels = winners(flat(votes)).astype(np.intp).reshape(self.labels.shape)
        if np.count_nonzero(np.bincount(labels.take(sample.places))) >= least:
            return Partition(sample, self.weighing, labels)
        return self if targets is None else Partition(sample, self.weighing, targets[self.labels])

    @lazy
    def cores(self) -> np.ndarray:
        """How many of each cluster's blocks lie well inside it, or have its colour if more do.

        A band along an edge between two other clusters has few of either.
        """
        sample, labels = self.sample, self.labels.reshape(-1)
        colors = Gaussians.fit(sample.colors, labels, self.count)
        densities = colors.add_to(-_COLOR_LEAD * flat(self._members), sample.colors, 1.0)
        own = labels.take(sample.places)
        typical = np.bincount(own, winners(densities).take(sample.places) == own)
        inside = np.bincount(own, self._nearby > _INSIDE * sample.nearby_valid)
        return np.maximum(np.maximum(typical, inside), 0.5)

    def scatter(self, metric: np.ndarray) -> np.ndarray:
        """Each cluster's mean squared distance from its mean, after a linear map."""
        few = self.sample.few_places
        squares = np.square(matmul(metric, self._residuals.T[: len(metric)])).sum(axis=0)
        labels, weights = self.labels.take(few), self._purity.take(few)
        sums, totals = (
            np.bincount(labels, each, self.count) for each in (squares * weights, weights)
        )
        return sums / np.maximum(totals, 1e-9)

    def compare(self, scores: np.ndarray) -> Comparison:
        """Compare the clusters by one row of `scores` (count, h·w) for each."""
        sums = np.zeros((5, self.count, self.count))
        purity = self._purity.reshape(self.labels.shape)
        _compare(self.labels, purity, scores.reshape(self._members.shape), sums)
        leads = sums[_SUM] / sums[_COUNT]
        variances = np.maximum(sums[_SQUARES] / sums[_COUNT] - leads**2, 0) / 2
        halves = leads, variances, sums[_BORDER], sums[_STEP]
        return Comparison(*(half + half.T for half in halves))


def abruptness(steps: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """About 1 where two clusters meet at an edge or not at all, and near 0 along a ramp of light.

    `steps` are summed along `borders`, as shares of the whole difference between the two.
    """
    return np.clip((steps / _EDGE_SHARE + _SURE_BORDER) / (borders + _SURE_BORDER), 0.05, 1)


def reduced(sizes: np.ndarray) -> np.ndarray:
    """`a·b / (a + b)` for each pair of sizes."""
    return sizes[:, None] * sizes / (sizes[:, None] + sizes)


def squared_gaps(points: np.ndarray) -> np.ndarray:
    """The squared distance between each pair of rows, and never quite 0."""
    products = points @ points.T
    return np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 1e-9)


def _biases(weights: np.ndarray, means: np.ndarray) -> np.ndarray:
    return -0.5 * (weights * means).sum(axis=1)


@kernel
def _compare(labels: np.ndarray, purity: np.ndarray, scores: np.ndarray, sums: np.ndarray) -> None:
    """For clusters a and b, sum a's lead over b inside a, and its fall across their border."""
    rows, columns = labels.shape
    for y in range(rows):
        for x in range(columns):
            own, weight = labels[y, x], purity[y, x]
            if own < 0:
                continue
            for other in range(len(scores)):
                lead = scores[own, y, x] - scores[other, y, x]
                sums[_COUNT, own, other] += weight
                sums[_SUM, own, other] += weight * lead
                sums[_SQUARES, own, other] += weight * lead * lead
            for down in range(2):
                right = 1 - down
                other = labels[min(y + down, rows - 1), min(x + right, columns - 1)]
                if other < 0 or other == own:
                    continue
                y0, x0 = max(y - down, 0), max(x - right, 0)
                y1, x1 = min(y + 2 * down, rows - 1), min(x + 2 * right, columns - 1)
                sums[_BORDER, own, other] += 1
                sums[_STEP, own, other] += scores[own, y0, x0] - scores[other, y0, x0]
                sums[_STEP, own, other] -= scores[own, y1, x1] - scores[other, y1, x1]
