"""Sharpen clusters with linear discriminants, and merge them down to the classes."""

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.lazy import lazy
from mottle.compute.products import matmul
from mottle.embedding.whitening import covariance
from mottle.features.grids import below_best, blur, flat, soften, winners
from mottle.refined._t import T
from mottle.refined.colors import ColorModel
from mottle.refined.sample import BlockSample

_COUNT, _SUM, _SQUARES, _BORDER, _STEP = range(5)


class Partition:
    """The blocks' clusters, each with a block, and the linear scores that tell them apart.

    A cluster's score is `mᵀC⁻¹(x − m/2)`, for its mean m and the covariance C inside clusters.
    Both come mostly from blocks away from borders.
    """

    def __init__(self, sample: BlockSample, floor: np.ndarray, labels: np.ndarray) -> None:
        self.sample, self.floor = sample, floor
        sizes = np.bincount(labels.take(sample.places), minlength=labels.max() + 1)
        present = sizes > 0
        self.sizes = sizes[present]
        self.count = int(np.count_nonzero(present))
        self.labels = np.where(sample.valid, (present.cumsum() - 1).take(labels), -1)
        self.members = (self.labels == np.arange(self.count)[:, None, None]).astype(np.float32)
        self.nearby = blur(self.members, sample.reach)
        inside = np.square(np.square(self.nearby)) * self.members
        self.inner = (self.nearby * self.members).sum(axis=0) / sample.nearby_weights
        self.purity = inside.sum(axis=0)
        sums = matmul(flat(inside), sample.rows)
        means = sums / flat(inside).sum(axis=1)[:, None]
        few = sample.few_places
        residuals = sample.rows.take(few, axis=0) - means.take(self.labels.take(few), axis=0)
        self.spread = covariance(residuals, self.purity.take(few), floor)
        self.means = means[:, : len(floor)]
        self.weights = np.linalg.solve(self.spread, self.means.T).T.astype(np.float32, order="C")
        self.biases = -0.5 * np.einsum("kd,kd->k", self.weights, self.means)

    @lazy
    def cores(self) -> np.ndarray:
        """How many of each cluster's blocks lie well inside it, or have its colour if more do.

        A band along an edge between two other clusters has few of either.
        """
        labels, pixels = self.labels.reshape(-1), self.sample.colors
        colors = ColorModel.fit(pixels, labels, self.count, 1.0)
        likeliest = winners(colors.add_to(np.zeros_like(flat(self.members)), pixels))
        counted = np.bincount(labels + 1, likeliest == labels)[1:] * T.sup
        inner = np.bincount(labels + 1, self.inner.reshape(-1) > T.core)[1:]
        return np.maximum(np.maximum(counted, inner), 0.5)

    def compare(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sums of each cluster's lead in `scores` over each other, their border, and the step at it."""
        sums = np.zeros((5, self.count, self.count))
        _compare(self.labels, self.purity, scores.reshape(self.members.shape), sums)
        return sums, sums[_BORDER] + sums[_BORDER].T, sums[_STEP] + sums[_STEP].T

    @property
    def doubtful(self) -> bool:
        """Whether all the clusters are nearly alike enough to merge."""
        return self.count == 1 or self.merge_costs[np.isfinite(self.merge_costs)].max() < T.doubt * T.thr

    def refined(self, targets: np.ndarray | None = None) -> "Partition":
        """Give each block to the cluster that its features and its neighbours favour."""
        sample = self.sample
        weights, biases, shares = self.weights, self.biases, self.members
        if targets is not None:
            join = (targets == np.unique(targets)[:, None]).astype(np.float32)
            shares = matmul(join, flat(shares)).reshape(-1, *shares.shape[1:])
            join *= self.sizes
            join /= join.sum(axis=1, keepdims=True)
            weights = join @ weights
            biases = -0.5 * np.einsum("kd,kd->k", weights, join @ self.means)
        scores = matmul(np.column_stack([weights, biases]), flat(sample.weighted))
        evidence = blur(below_best(scores, T.cap).reshape(shares.shape), 0.6 * sample.reach)
        for _ in range(T.inner):
            votes = blur(shares, T.sp * sample.reach)
            votes *= T.pot
            votes += evidence
            shares, best = soften(votes, sample.weights)
        return Partition(sample, self.floor, best.astype(np.intp))

    @lazy
    def merge_costs(self) -> np.ndarray:
        """For each pair, `log(1 + d²/4)·√thickness`, where d is their separation.

        d counts standard deviations along the pair's own discriminant, and only as much of the
        difference as appears across their border: a ramp of light has little. Thickness is the
        pair's reduced area over its border, so that scraps and interleaved clusters go first.
        """
        sample = self.sample
        scores = matmul(self.weights, flat(sample.smooth), self.biases)
        sums, borders, steps = self.compare(scores)
        leads = sums[_SUM] / sums[_COUNT]
        variances = np.maximum(sums[_SQUARES] / sums[_COUNT] - leads**2, 0)
        gaps = np.maximum(leads + leads.T, 1e-6)
        products = (self.weights * self.floor) @ self.weights.T
        faint = np.abs(products.diagonal()[:, None] + products.diagonal() - 2 * products)
        deviations = np.sqrt((variances + variances.T) / 2 + faint + 1e-9)
        abrupt = np.clip((steps / (0.7 * gaps) + 3) / (borders + 3), 0.05, 1)
        separations = np.minimum(gaps / deviations, T.dcap) * np.minimum(abrupt / T.ab, 1) ** T.step
        separations = np.maximum(separations - T.dn, 0.1 * separations) * 6 / (6 - T.dn)
        cores = self.cores / sample.reach**2
        reduced = cores[:, None] * cores / (cores[:, None] + cores)
        products = self.means @ self.means.T
        contrast = (products.diagonal()[:, None] + products.diagonal() - 2 * products) / 40 + 1e-3
        costs = separations * np.minimum(reduced, T.rcap) ** T.pc / (borders / sample.reach + T.c) ** T.pb * np.minimum(abs(contrast), T.tcap) ** T.pt
        costs *= 3 / (6 * 60**T.pc / (20 + T.c) ** T.pb * 0.1**T.pt)
        np.fill_diagonal(costs, np.inf)
        self.debug = separations, abrupt, reduced
        return costs


def merge_down(
    sample: BlockSample, floor: np.ndarray, labels: np.ndarray, n_classes: int | None
) -> list[Partition]:
    """Merge the cheapest pairs until none is cheap and at most `n_classes` are left.

    Returns every partition on the way. One has `n_classes`, if `labels` have as many.
    """
    least = n_classes or 1

    def refine(partition: Partition) -> Partition:
        better = partition.refined()
        return better if better.count >= least or partition.count < least else partition

    partition = Partition(sample, floor, labels)
    for _ in range(T.it0):
        partition = refine(partition)
    history = [partition]
    while partition.count > 1:
        costs = partition.merge_costs.copy()
        if T.log is not None:
            i = costs.argmin()
            T.log.append((partition.count, costs.min(), *(x.flat[i] for x in partition.debug)))
        if partition.count <= (n_classes or partition.count) and costs.min() > T.thr:
            break
        targets = np.arange(partition.count)
        for _ in range(max(partition.count - least, 1)):
            kept, joined = divmod(int(costs.argmin()), len(costs))
            targets[joined] = kept
            costs[[kept, joined]] = costs[:, [kept, joined]] = np.inf
            if costs.min() > T.batch * T.thr:
                break
        better = partition.refined(targets) if T.quick else None
        if better is None or (better.count < least and partition.count > least):
            better = refine(Partition(sample, floor, targets.take(partition.labels)))
        partition = better
        history.append(partition)
    return history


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
