"""Choose places on a grid that are spread over it."""

import numpy as np


def spread(
    items: np.ndarray | int, count: int, rng: np.random.Generator, jitter: float = 0.999
) -> np.ndarray:
    """All the items, or one at random from each of `count` equal runs of them.

    A number n stands for 0..n−1, and a mask for the flat places where it is True. `jitter` is the
    share of a run that its pick may come from.
    """
    if not isinstance(items, np.ndarray):
        if items <= count:
            return np.arange(items)
        picks = (np.arange(count) + rng.random(count) * jitter) * (items / count)
        return np.minimum(picks.astype(np.intp), items - 1)
    listed = np.flatnonzero(items) if items.dtype == bool else items
    return listed[spread(len(listed), count, rng, jitter)]


def nearby_pairs(valid: np.ndarray, lag: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Flat places (2, n) of up to `count` pairs of valid cells, `lag` apart in a row or column."""
    paired = np.zeros((2, *valid.shape), bool)
    np.logical_and(valid[:, lag:], valid[:, :-lag], out=paired[0, :, :-lag])
    np.logical_and(valid[lag:], valid[:-lag], out=paired[1, :-lag])
    down, first = np.divmod(spread(paired, count, rng), valid.size)
    return np.array([first, first + lag * (1 + down * (valid.shape[1] - 1))])
