"""Find the classes' centres by fuzzy c-means, from many clusters down to the count."""

from collections.abc import Iterator

import numpy as np

from mottle.clustering.seeds import choose_seeds, fill_empty
from mottle.clustering.sweep import converge
from mottle.compute.packs import padded
from mottle.methods.refined.metric import Metric
from mottle.methods.refined.sample import Sample

# Fuzzier memberships would draw a small class's centre into a large one.
FUZZIFIER = 1.5
# The search starts from this many clusters, or from a few more than the count.
_MOST_CHOSEN = 16
# Steps of fuzzy c-means at the end. After each merge it takes these over the count of clusters.
_STEPS = 60
# An image is one even grain if its scatter and the squared gap between two centres are under these
# multiples of its noise, and texture has under this share.
_GRAIN_SCATTER = 1.5
_GRAIN_GAP = 20.0
_PLAIN = 0.03
# Two classes differ by at least this much of L.
_VISIBLE_GAP = 5.2
# Textures spread over more dimensions, where each further class lowers the scatter less.
_TEXTURE_DISCOUNT = 0.4
# Scatter under this share of the whole is not worth another class.
_SLIGHT = 0.03


def find_centers(
    sample: Sample, n_classes: int | None, metric: Metric, rng: np.random.Generator
) -> tuple[np.ndarray, bool]:
    """Centres (K, d) from the darkest class to the lightest, and whether all is one even grain."""
    # Blends have no say in which clusters there are, only in where their centres end.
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
    """Whether the best two classes would only halve a grain, or differ too little to be seen."""
    gap = float(np.square(np.diff(two_centers, axis=0)).sum())
    is_grain = scatter < _GRAIN_SCATTER * metric.noise and gap < _GRAIN_GAP * metric.noise
    return (
        bool(is_grain and metric.texture_share < _PLAIN) or gap * metric.unit**2 < _VISIBLE_GAP**2
    )


def _best_count(scatters: np.ndarray, metric: Metric) -> int:
    """The K of least `(scatter + noise)·Kᵖ`, from 2 on.

    Over a continuum the scatter falls slowly, so a class must be a mode of its own, or large.
    """
    counts, power = np.arange(2, len(scatters) + 1), 1 - _TEXTURE_DISCOUNT * metric.texture_share
    costs = (scatters[1:] + metric.noise + _SLIGHT * scatters[0]) * counts**power
    return int(counts[costs.argmin()])


def _descend(sample: Sample, wanted: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Centres for each count, from more than are `wanted` down to 1.

    At each step the two clusters whose union adds least scatter (Ward's rule) become one, and
    fuzzy c-means moves the centres. That ends near the best centres, whatever the seed.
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
