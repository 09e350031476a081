"""Find the class centres: over-cluster by fuzzy c-means, then merge down to the class count."""

from collections.abc import Iterator

import numpy as np

from mottle.clustering.seeds import choose_seeds, fill_empty
from mottle.clustering.sweep import converge
from mottle.compute.packs import padded
from mottle.methods.refined.metric import Metric
from mottle.methods.refined.sample import Sample

# Fuzzier memberships would draw a small class's centre into a large one.
FUZZIFIER = 1.5
# The initial number of clusters, and so the greatest automatic class count.
_MOST_CHOSEN = 16
# Iterations of the final fuzzy c-means. After each merge, this is divided by the cluster count.
_STEPS = 60
# An image is uniform (one class) if it passes three tests. Its variance is under this multiple of
# the noise variance.
_GRAIN_SCATTER = 1.5
# The squared distance between its best two centres is under this multiple of the noise variance.
_GRAIN_GAP = 20.0
# Texture has under this share of its embedding's variance.
_PLAIN = 0.03
# It is also uniform if its best two centres differ by less than this, in units of L.
_VISIBLE_GAP = 5.2
# Lowers the penalty for each class in textured images. Textures spread over more dimensions, so
# each further class reduces the scatter less.
_TEXTURE_DISCOUNT = 0.4
# A reduction in scatter under this fraction of the total does not justify another class.
_SLIGHT = 0.03


def find_centers(
    sample: Sample, n_classes: int | None, metric: Metric, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Centres (K, d) from the darkest class to the lightest, and whether the image is uniform."""
    # Mixed pixels are down-weighted in choosing the clusters, but not in the final centres.
    pure = sample.without_blends(metric.noise)
    steps = list(_descend(pure, n_classes or 1, rng))[::-1]
    scatters = np.array([pure.weights @ pure.distances(each).min(axis=0) ** 2 for each in steps])
    is_even = _is_even(scatters[0], steps[:2][-1], metric)
    count = n_classes or (1 if is_even else _best_count(scatters, metric))
    centers = _converge(sample, steps[min(count, len(steps)) - 1], _STEPS)[0]
    centers = np.resize(centers, (count, centers.shape[1]))
    labels = sample.distances(centers).argmin(axis=0)
    fill_empty(sample.points.T, centers, labels)
    used, labels = np.unique(labels, return_inverse=True)
    totals, sizes = (np.bincount(labels, sample.weights * each) for each in (sample.lightness, 1))
    return centers[used[np.argsort(totals / sizes, kind="stable")]], is_even


def _is_even(scatter: float, two_centers: np.ndarray, metric: Metric) -> bool:
    """Whether the best two classes would only split noise, or be too alike to see."""
    gap = float(np.square(np.diff(two_centers, axis=0)).sum())
    is_grain = scatter < _GRAIN_SCATTER * metric.noise and gap < _GRAIN_GAP * metric.noise
    return (
        bool(is_grain and metric.texture_share < _PLAIN) or gap * metric.unit**2 < _VISIBLE_GAP**2
    )


def _best_count(scatters: np.ndarray, metric: Metric) -> int:
    """The K of least `(scatter + noise)·Kᵖ`, from 2 on.

    Splitting a continuous range lowers the scatter only slowly, so a further class must be a
    distinct mode, or large.
    """
    counts, power = np.arange(2, len(scatters) + 1), 1 - _TEXTURE_DISCOUNT * metric.texture_share
    costs = (scatters[1:] + metric.noise + _SLIGHT * scatters[0]) * counts**power
    return int(counts[costs.argmin()])


def _descend(sample: Sample, wanted: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield centres for each cluster count, from more than `wanted` down to 1.

    Each step merges the two clusters whose union adds the least scatter (Ward's criterion), and
    refines the centres by fuzzy c-means. The result depends little on the seed.
    """
    columns, weights = padded(sample.points), padded(sample.weights[None])
    centers = columns.T[choose_seeds(columns, weights, max(_MOST_CHOSEN, wanted + 8), rng)]
    while True:
        centers, sizes = _converge(sample, centers, _STEPS // len(centers) + 1)
        yield centers
        if len(centers) == 1:
            return
        costs = np.square(centers[:, None] - centers).sum(axis=2) / np.add.outer(
            1 / sizes, 1 / sizes
        )
        np.fill_diagonal(costs, np.inf)
        pair = list(divmod(int(costs.argmin()), len(costs)))
        union = sizes[pair] @ centers[pair] / sizes[pair].sum()
        centers = np.vstack([np.delete(centers, pair, axis=0), union])


def _converge(sample: Sample, centers: np.ndarray, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """Centres after some steps of fuzzy c-means, and their clusters' sizes."""
    weights = padded(sample.weights[None])
    centers, memberships = converge(
        padded(sample.points), weights, centers, FUZZIFIER, 0.005, steps
    )[:2]
    return centers, np.einsum("kn,n->k", memberships, weights[0]) + 1e-12
