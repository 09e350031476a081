"""The texture cue: a vector on each cell that is alike within a texture. Nothing is fitted."""

import numpy as np

from mottle.compute.products import matmul
from mottle.core.image import Planes
from mottle.features.grids import blur_radius, flat, halve, local_means
from mottle.features.texture import REACH, Describer
from mottle.regions.graph import GROUP

# The blur in cells: more calms a texture, and less keeps its borders in place.
_BLUR = 1.0
# What a unit of a band counts for. More parts fainter bands, and lets in more of their noise.
_BAND_UNIT = 0.15

_LIGHTNESS = Describer(np.ones((1, 1), np.float32), mixed=False)
# Contrasts among the twelve log energies of one scale. Those are of first differences in four
# directions, second differences likewise, a saddle, bright spots, dark spots and the other saddle.
_MEAN = (1,) * 12
_UPRIGHT = (1, -1, 0, 0, 1, -1, 0, 0, 0, 0, 0, 0)
_SLANTED = (0, 0, 1, -1, 0, 0, 1, -1, 0, 0, 0, 0)
_CROSSED = (0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, -1)
_FINENESS = (-1, -1, -1, -1, 1, 1, 1, 1, 0, 0, 0, 0)
_POLARITY = (0, 0, 0, 0, 0, 0, 0, 0, 0, 1, -1, 0)
# Each channel's weights on the three scales, its contrast, and its gain. The gains make all
# channels about equally noisy within one texture: overall energy varies most.
_CHANNELS = (
    ((1, 1, 1), _MEAN, 0.15),
    ((1, 0, -1), _MEAN, 0.45),
    ((1, -2, 1), _MEAN, 1.0),
    ((1, 1, 1), _POLARITY, 1.3),
    *(
        (scale, contrast, gain)
        for scale in ((1, 0, 0), (0, 1, 0), (0, 0, 1))
        for contrast, gain in ((_UPRIGHT, 1.0), (_SLANTED, 1.0), (_CROSSED, 1.2), (_FINENESS, 1.2))
    ),
)


def texture_reach(cell: int) -> int:
    """How many pixels beyond a cell its vector depends on."""
    return REACH + blur_radius(_BLUR) * cell


def map_texture(planes: Planes, lightness: np.ndarray, cell: int, workers: int) -> np.ndarray:
    """(GROUP, h, w): contrasts of the energies of `lightness` (1, H, W), on cells of 4, 8, 16…

    What bands hold beyond their first three principal components is added to the same channels.
    """
    features = _LIGHTNESS.describe(lightness, planes.mask, cell, workers)
    weighted = matmul(_PROJECTION, flat(features)).reshape(-1, *features.shape[1:])
    texture = local_means(weighted, _BLUR, workers)
    if len(planes.values) > len(planes.axes):
        texture += _further_bands(planes, cell, workers)
    rows, columns = (-(-length // cell) for length in planes.shape)
    return np.ascontiguousarray(texture[:, :rows, :columns])


def _further_bands(planes: Planes, cell: int, workers: int) -> np.ndarray:
    """What the principal components leave of the bands, averaged in up to GROUP runs of them."""
    count = len(planes.values)
    sums = planes.values
    valid = np.ones(planes.shape, bool) if planes.mask is None else planes.mask
    shares = valid[None].astype(np.float32)
    for _ in range(cell.bit_length() - 1):
        sums, shares = halve(sums, workers), halve(shares, workers)
    runs = np.arange(count) * GROUP // count == np.arange(GROUP)[:, None]
    pooling = runs / np.maximum(runs.sum(axis=1, keepdims=True), 1)
    residual = np.eye(count) - np.linalg.pinv(planes.axes) @ planes.axes
    mix = (_BAND_UNIT * pooling @ residual).astype(np.float32)
    mixed = matmul(mix, flat(sums)).reshape(GROUP, *sums.shape[1:])
    return local_means(np.concatenate([mixed, shares]), _BLUR, workers)


def _projection() -> np.ndarray:
    """From the mean lightness, the energies and the valid share, to the channels and that share."""
    matrix = np.zeros((GROUP + 1, _LIGHTNESS.size + 1), np.float32)
    for row, (scales, contrast, gain) in zip(matrix[:-1], _CHANNELS, strict=True):
        weights = np.kron(scales, contrast)
        row[1:-1] = gain * weights / np.linalg.norm(weights)
    matrix[-1, -1] = 1
    return matrix


_PROJECTION = _projection()
