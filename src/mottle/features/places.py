"""Choose places on a grid that are spread over it."""

from collections.abc import Sequence

import numpy as np

from mottle.core.image import Planes


def spread(items: np.ndarray | int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Stratified sampling: one item at random from each of `count` equal runs, or all if fewer.

    A number n stands for 0..n−1, and a mask for the flat indices where it is True.
    """
    if not isinstance(items, np.ndarray):
        if items <= count:
            return np.arange(items)
        picks = (np.arange(count) + rng.random(count)) * (items / count)
        return np.minimum(picks.astype(np.intp), items - 1)
    listed = np.flatnonzero(items) if items.dtype == bool else items
    return listed[spread(len(listed), count, rng)]


def spread_pixels(images: Sequence[Planes], count: int, rng: np.random.Generator) -> np.ndarray:
    """The image, row and column (3, n) of about `count` valid pixels, as many from each image."""
    parts = []
    for index, image in enumerate(images):
        valid = image.values[0].size if image.mask is None else image.mask
        places = spread(valid, -(-count // len(images)), rng)
        parts.append([np.full_like(places, index), *np.divmod(places, image.shape[1])])
    return np.hstack(parts)
