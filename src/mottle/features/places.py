"""Choose places on a grid that are spread over it."""

import numpy as np


def spread(items: np.ndarray | int, count: int, rng: np.random.Generator) -> np.ndarray:
    """All the items, or one at random from each of `count` equal runs of them.

    A number n stands for 0..n−1, and a mask for the flat places where it is True.
    """
    if not isinstance(items, np.ndarray):
        if items <= count:
            return np.arange(items)
        return ((np.arange(count) + rng.random(count) * 0.999) * (items / count)).astype(np.intp)
    listed = np.flatnonzero(items) if items.dtype == bool else items
    return listed[spread(len(listed), count, rng)]


def nearby_pairs(valid: np.ndarray, lag: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Flat places (2, n) of up to `count` pairs of valid cells, `lag` apart in a row or column."""
    paired = np.zeros((2, *valid.shape), bool)
    np.logical_and(valid[:, lag:], valid[:, :-lag], out=paired[0, :, :-lag])
    np.logical_and(valid[lag:], valid[:-lag], out=paired[1, :-lag])
    down, first = np.divmod(spread(paired, count, rng), valid.size)
    return np.array([first, first + lag * (1 + down * (valid.shape[1] - 1))])
