"""The nodes and pixels, from one image or several, on which the published method is fitted."""

from collections.abc import Sequence

import numpy as np

from mottle.core.image import Planes
from mottle.embedding.coarse import node_places
from mottle.features.places import spread
from mottle.features.window_histograms import HistogramBins
from mottle.methods.paper.classifier import Embedded

# Rows and columns.
Places = tuple[np.ndarray, ...]

# The stride is halved until there are this many nodes.
_LEAST_NODES = 100
# Below this level, a model would be slow on a large image. Every pixel is fitted on instead.
_LEAST_LEVEL = 2


def fitted_places(images: Sequence[Planes], level: int) -> tuple[int, list[Places]]:
    """The level that gives enough nodes, and their places in each image."""
    for lower in range(level, min(level, _LEAST_LEVEL) - 1, -1):
        grids = [node_places(image.shape, image.mask, 2**lower) for image in images]
        if sum(valid.sum() for _, _, valid in grids) >= _LEAST_NODES:
            return lower, [(rows[valid], columns[valid]) for rows, columns, valid in grids]
    masks = (np.ones(image.shape, bool) if image.mask is None else image.mask for image in images)
    return lower, [np.nonzero(mask) for mask in masks]


def sample_features(
    bins: HistogramBins,
    coded: Sequence[tuple[np.ndarray, np.ndarray | None]],
    places: Sequence[Places],
    size: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The features of at most `size` of the places."""
    picks = _spread_picks([len(rows) for rows, _ in places], size, rng)
    return np.concatenate(
        [
            bins.histograms(codes, rows[pick], columns[pick])
            for (codes, _), (rows, columns), pick in zip(coded, places, picks, strict=True)
        ]
    )


def _spread_picks(
    counts: Sequence[int], size: int | None, rng: np.random.Generator
) -> list[np.ndarray]:
    """For each of several lists, indices into it: `size` in all, one from each equal stretch."""
    starts = np.cumsum([0, *counts])
    picks = spread(starts[-1], starts[-1] if size is None else size, rng)
    parts = np.split(picks, np.searchsorted(picks, starts[1:-1]))
    return [part - start for part, start in zip(parts, starts, strict=False)]


def sample_pixels(
    images: Sequence[Planes],
    embedded: Sequence[Embedded],
    size: int | None,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions (n, d) of `size` valid pixels, or of all, and their distances to a landmark."""
    counts = [
        image.values[0].size if image.mask is None else int(np.count_nonzero(image.mask))
        for image in images
    ]
    points, strangeness = [], []
    for image, own, pick in zip(images, embedded, _spread_picks(counts, size, rng), strict=True):
        pixels = pick if image.mask is None else np.flatnonzero(image.mask)[pick]
        points.append(own.positions.reshape(len(own.positions), -1).take(pixels, axis=1))
        strangeness.append(own.strangeness.take(pixels))
    return np.concatenate(points, axis=1).T, np.concatenate(strangeness)
