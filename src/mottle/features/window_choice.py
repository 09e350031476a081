"""Choose the window from how an image's structure changes with scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.features.grids import flat

_PAIRS = 192
# Blocks are compared with those this far away, which share no pixel's filters with them.
_LAG = 2
# Differences under this are too small to see, however quiet the image is.
_FAINT = 0.04
_TEXTURE_FEATURES = 8


@dataclass(frozen=True)
class Structure:
    """Variance over the whole image in units of the typical variance between nearby blocks.

    It is near 1 for one even texture, and large where blocks are much smaller than patches of
    different kinds, and larger than the grain inside them.
    """

    color: float
    texture: float


def measure_structure(
    grids: Sequence[np.ndarray], n_colors: int, rng: np.random.Generator
) -> Structure | None:
    """The structure of weighted features at one block size, or None if there are too few blocks."""
    pairs = np.concatenate([_pairs(grid, -(-_PAIRS // len(grids)), rng) for grid in grids], axis=2)
    if pairs.shape[2] < 48:
        return None
    steps = np.sort(np.abs(pairs[:, 0] - pairs[:, 1]), axis=1)
    middle = steps.shape[1] // 2
    typical = steps[:, middle // 2 : middle + middle // 2].mean(axis=1)
    ratios = flat(pairs).var(axis=1) / (typical**2 + _FAINT**2)
    strongest = np.sort(ratios[n_colors:])[-_TEXTURE_FEATURES:]
    return Structure(float(ratios[:n_colors].max()), float(strongest.mean()))


def _pairs(grid: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The features (D, 2, n) of up to `count` pairs of nearby blocks."""
    first, second = nearby_pairs(grid[-1] > 0.5, _LAG, count, rng)
    values = flat(grid).take(np.stack([first, second]), axis=1)
    return values[:-1] / values[-1]


def nearby_pairs(
    valid: np.ndarray, lag: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Flat places of up to `count` pairs of valid cells, `lag` apart in a row or a column."""
    paired = np.zeros((2, *valid.shape), bool)
    np.logical_and(valid[:, lag:], valid[:, :-lag], out=paired[0, :, :-lag])
    np.logical_and(valid[lag:], valid[:-lag], out=paired[1, :-lag])
    down, first = np.divmod(spread(paired, count, rng), valid.size)
    return first, first + lag * (1 + down * (valid.shape[1] - 1))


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
