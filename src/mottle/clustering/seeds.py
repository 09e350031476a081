"""Choose points that represent all the others, by greedy k-means++."""

import math

import numpy as np

from mottle.clustering.sweep import squared_distances
from mottle.compute.jit import kernel
from mottle.compute.packs import PACK, full, read
from mottle.compute.vectors import total, write

# Points this close differ only by rounding.
_SAME = 1e-4


def choose_seeds(
    columns: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Indices of `count` distinct points, or of all if there are fewer.

    `columns` (d, n) and `weights` (1, n) are padded to whole packs.
    """
    draws = rng.random((count, 2 + int(math.log(count))))
    chosen = np.empty(count, np.intp)
    costs = np.empty((3, columns.shape[1]), np.float32)
    candidate = np.empty((1, len(columns)), np.float32)
    return chosen[: _choose(columns, weights, draws, costs, candidate, chosen)]


def fill_empty(points: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> None:
    """In place: move each centre that has none of the points (n, d) to the farthest of them."""
    for _ in centers:
        empty = np.flatnonzero(np.bincount(labels, minlength=len(centers)) == 0)
        gaps = np.square(points - centers[labels]).sum(axis=1) if len(empty) else np.zeros(1)
        if gaps.max() <= _SAME**2:
            break
        centers[empty[0]] = points[gaps.argmax()]
        labels[np.square(points - centers[empty[0]]).sum(axis=1) < gaps] = empty[0]


@kernel
def _choose(
    columns: np.ndarray,
    weights: np.ndarray,
    draws: np.ndarray,
    costs: np.ndarray,
    candidate: np.ndarray,
    chosen: np.ndarray,
) -> int:
    """Draw candidates in proportion to cost, and keep the one that leaves the least in all.

    A point's cost is its weight times its squared distance to the nearest seed. The rows of
    `costs` take turns to hold the current costs, the best candidate's and the one on trial.
    """
    width = columns.shape[1]
    current, best, trial = 0, 1, 2
    remaining = 0.0
    for at in range(0, width, PACK):
        write(costs, current, at, read(weights, 0, at))
        remaining += total(read(weights, 0, at))
    for seed in range(len(chosen)):
        if remaining <= 0:
            return seed
        least = np.inf
        for attempt in range(draws.shape[1] if seed else 1):
            target, pack, point = draws[seed, attempt] * remaining, 0, 0
            for at in range(0, width, PACK):
                cost = total(read(costs, current, at))
                pack = at if cost > 0 else pack
                if target < cost:
                    break
                target -= cost
            for at in range(pack, pack + PACK):
                if costs[current, at] > 0 and target >= 0:
                    point, target = at, target - costs[current, at]
            for axis in range(len(columns)):
                candidate[0, axis] = columns[axis, point]
            left = 0.0
            for at in range(0, width, PACK):
                offer = squared_distances(columns, at, candidate, 0) * read(weights, 0, at)
                offer = min(offer, read(costs, current, at) if seed else full(np.inf))
                write(costs, trial, at, offer)
                left += total(offer)
            if attempt == 0 or left < least:
                least, chosen[seed], best, trial = left, point, trial, best
        remaining, current, best = least, best, current
    return len(chosen)
