"""Choose places on a grid that are spread over it."""

import numpy as np


def spread(items: np.ndarray | int, count: int, rng: np.random.Generator) -> np.ndarray:
    """All the items, or one at random from each of `count` equal runs of them.

    A number n stands for 0..n−1, and a mask for the flat places where it is True.
    """
    if not isinstance(items, np.ndarray):
        if items <= count:
            return np.arange(items)
        picks = (np.arange(count) + rng.random(count)) * (items / count)
        return np.minimum(picks.astype(np.intp), items - 1)
    listed = np.flatnonzero(items) if items.dtype == bool else items
    return listed[spread(len(listed), count, rng)]
