"""Fuzzy c-means on any points."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mottle.clustering.seeds import choose_seeds
from mottle.clustering.sweep import converge, memberships_of
from mottle.compute.packs import padded
from mottle.compute.points import Frame, as_generator, as_points
from mottle.compute.threads import count_workers
from mottle.core.errors import MottleError, check_count, check_number, check_whole

MOST_CLUSTERS = 4096
# Initialisations are tried on a sample with this many points for each cluster.
_SAMPLE_PER_CLUSTER = 64
# The least size of that sample.
_LEAST_SAMPLE = 1024
# Each further sample is this many times larger, and starts from the previous one's centres.
_GROWTH = 16
# By default, one more initialisation is tried each time the data holds this many samples.
_SAMPLES_PER_START = 8
# The most initialisations that are tried by default.
_MOST_STARTS = 8
# Two initialisations whose objectives are within this ratio found the same optimum.
_SAME_OPTIMUM = 1.0001
# Those within this ratio of the best are compared again on a larger sample.
_NEAR_TIE = 1.15


@dataclass(frozen=True, eq=False)
class FuzzyPartition:
    """What `fuzzy_cmeans` found.

    Attributes
    ----------
    centers : (K, d) float64
    memberships : (n, K) float32
        Those of `centers`, summing to 1 for each point.
    n_iter : int
        Iterations over all the points. It equals `max_iter` if they may not have converged.
    objective : float
        `Σᵢ Σⱼ wᵢ uᵢⱼᵐ ‖xᵢ−vⱼ‖²`.
    """

    centers: np.ndarray
    memberships: np.ndarray
    n_iter: int
    objective: float

    @property
    def labels(self) -> np.ndarray:
        """(n,) integers 0..K−1: each point's cluster of largest membership."""
        return self.memberships.argmax(axis=1)


def fuzzy_cmeans(
    points: Any,
    n_clusters: int,
    *,
    m: float = 2.0,
    tol: float = 1e-3,
    max_iter: int = 300,
    weights: Any = None,
    init: Any = None,
    n_init: int | None = None,
    rng: int | np.random.Generator | None = 0,
    workers: int | None = None,
) -> FuzzyPartition:
    """Cluster points softly, by minimising `Σᵢ Σⱼ wᵢ uᵢⱼᵐ ‖xᵢ−vⱼ‖²`.

    Parameters
    ----------
    points : (n, d) array
    n_clusters : int
        At most 4,096. With fewer distinct points, the extra centres repeat and share memberships.
    m : float
        The fuzzifier, over 1. Near 1 the result is that of k-means. In many dimensions use 1.5
        or less: for a large m the objective itself is least with every centre at the mean.
    tol, max_iter
        Stop when no membership moves by `tol`, or after `max_iter` iterations.
    weights : (n,) array, optional
        How much each point counts.
    init : (K, d) array, optional
        Centres to start from. By default, the best of `n_init` k-means++ starts on a sample.
    n_init : int, optional
        By default 1 to 8, as many as cost little beside the rest.
    rng, workers
        The seed, and the number of threads. The result does not depend on `workers`.

    Examples
    --------
    >>> fuzzy_cmeans([[0.0], [0.1], [5.0], [5.1]], 2, init=[[0], [1]]).labels.tolist()
    [0, 0, 1, 1]
    """
    points, workers = as_points(points), count_workers(workers)
    check_whole("n_clusters", n_clusters, most=MOST_CLUSTERS)
    check_whole("max_iter", max_iter)
    check_count("n_init", n_init)
    check_number("m", m, above=1)
    check_number("tol", tol, least=0)
    frame = Frame.around(points)
    columns = frame.columns(points, workers)
    shares, heaviest = _shares(weights, len(points))
    if init is None:
        search = _Search(columns, shares, len(points), as_generator(rng), workers)
        start = search.start(int(n_clusters), n_init, m, tol, int(max_iter))
    else:
        start = frame.inside(as_points(init, "init", points.shape[1]))
        if len(start) != n_clusters:
            raise MottleError(f"init must have {n_clusters} centres, not {len(start)}")
    centers, memberships, n_iter, objective = converge(
        columns, shares, start, m, tol, int(max_iter), workers
    )
    objective *= heaviest * frame.unit * frame.unit
    return FuzzyPartition(frame.outside(centers), memberships.T[: len(points)], n_iter, objective)


def fuzzy_memberships(
    points: Any, centers: Any, *, m: float = 2.0, workers: int | None = None
) -> np.ndarray:
    """Compute the fuzzy c-means memberships of points in clusters whose centres are given.

    Parameters
    ----------
    points : (n, d) array
        The points, one to a row.
    centers : (K, d) array
        The clusters' centres.
    m, workers
        As in `fuzzy_cmeans`.

    Returns
    -------
    (n, K) float32 array
        Each row sums to 1.
    """
    centers, workers = as_points(centers, "centers"), count_workers(workers)
    points = as_points(points, dimensions=centers.shape[1])
    check_number("m", m, above=1)
    frame = Frame.around(centers)
    columns = frame.columns(points, workers)
    return memberships_of(columns, frame.inside(centers), m, workers).T[: len(points)]


def _shares(weights: Any, count: int) -> tuple[np.ndarray, float]:
    """Weights as a padded row whose largest is 1, and what they were divided by."""
    if weights is None:
        return padded(np.ones((1, count), np.float32)), 1.0
    row = as_points(np.reshape(weights, (1, -1)), "weights")
    if row.size != count or not (row.min() >= 0 and 0 < row.max() < np.inf):
        raise MottleError(f"weights must be {count} finite numbers, none negative and not all zero")
    return padded(row / row.max()), float(row.max())


def _contenders(outcomes: list[tuple[np.ndarray, np.ndarray, int, float]]) -> list[np.ndarray]:
    """The centres of the best outcome, then of the distinct ones that come near it."""
    ranked = sorted(outcomes, key=lambda outcome: outcome[-1])
    best, *_, least = ranked[0]
    return [best] + [
        centers
        for (*_, before), (centers, *_, objective) in pairwise(ranked)
        if before * _SAME_OPTIMUM < objective < least * _NEAR_TIE
    ]


@dataclass(frozen=True, eq=False)
class _Search:
    """Find good centres to start from, on samples of the points."""

    columns: np.ndarray
    weights: np.ndarray
    count: int
    rng: np.random.Generator
    workers: int

    def start(
        self, n_clusters: int, n_init: int | None, m: float, tol: float, max_iter: int
    ) -> np.ndarray:
        size = max(_LEAST_SAMPLE, _SAMPLE_PER_CLUSTER * n_clusters)
        starts = n_init or min(self.count // (_SAMPLES_PER_START * size) + 1, _MOST_STARTS)
        sample = self._sample(size)
        seeds = self._seeds(sample, n_clusters)
        if len(seeds) < n_clusters:  # The sample may have missed rare values.
            seeds = self._seeds((self.columns, self.weights), n_clusters)
            return seeds[np.arange(n_clusters) % len(seeds)]
        if starts == 1 and sample[0] is self.columns:
            return seeds
        others = [self._seeds(sample, n_clusters) for _ in range(starts - 1)]
        tries = _contenders(
            [converge(*sample, each, m, tol, max_iter) for each in (seeds, *others)]
        )
        size *= _GROWTH
        if len(tries) > 1:  # Near ties are settled on a larger sample.
            sample = self._sample(size)
            tries = _contenders([converge(*sample, each, m, 0, 3, self.workers) for each in tries])
        centers = tries[0]
        while 4 * size < self.count:
            centers = converge(*self._sample(size), centers, m, tol, max_iter, self.workers)[0]
            size *= _GROWTH
        return centers

    def _sample(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        if self.count < 2 * size:
            return self.columns, self.weights
        chosen = ((np.arange(size) + self.rng.random(size)) * (self.count / size)).astype(np.intp)
        return self.columns.take(chosen, axis=1), self.weights.take(chosen, axis=1)

    def _seeds(self, sample: tuple[np.ndarray, np.ndarray], count: int) -> np.ndarray:
        return sample[0][:, choose_seeds(*sample, count, self.rng)].T
