"""The blocks that classes are fitted on: a bounded part of all the images, laid out as one grid."""

from collections.abc import Sequence

import numpy as np

from mottle.compute.products import BLOCK
from mottle.features.grids import blur, flat, grid_shape, local_means
from mottle.features.places import spread
from mottle.features.texture import CELL
from mottle.methods.refined.pyramid import Pyramid
from mottle.methods.refined.scorer import block_side

# More blocks than this are sampled by patches, or by one patch an image where that is more.
_MOST_BLOCKS = 32_768
_PATCH = 28
# Empty blocks between patches, which no blur crosses.
_GAP = 4
_COVARIANCE_BLOCKS = 1280
# Above this many pixels, blocks of one cell are too slow, and are kept for the smallest windows.
_SMALL_IMAGE, _SMALL_WINDOW = 100_000, 12
# The blur that makes a window's mean, in quarters of the window.
WINDOW_BLUR = 1.2


class BlockSample:
    """Centred features on a grid of blocks, raw and at two widths of blur.

    Attributes
    ----------
    reach : float
        A quarter of the window, in blocks.
    places, few_places : (n,) integers
        The flat places of the valid blocks, and of enough of them for a covariance.
    nearby_valid : (n,) float32
        The valid share of each one's neighbourhood (a blur of `nearby_blur` blocks),
        or the usual share if that is more.
    mean : (D,) float32
        What was taken from the features.
    weighted : (D + 1, h, w)
        The features times each block's share of valid pixels, and that share.
    colors : (P, h·w)
        One pixel of each block.
    smooth : (D, h, w)
        The features' means over the window.
    rows : (h·w, ≥D)
        Their means over half the window, one block a row, with columns of 0 to fill a vector.
    """

    def __init__(self, pyramid: Pyramid, window: int, rng: np.random.Generator) -> None:
        block = block_side(window)
        if pyramid.area > _SMALL_IMAGE and window >= _SMALL_WINDOW:
            block = max(block, 2 * CELL)
        self.reach = reach = max(window / (4 * block), 0.4)
        pixels = [each[:, ::block, ::block] for each in pyramid.colors]
        self.weighted, colors = _lay_out(pyramid.grids(block), pixels, rng)
        self.colors = flat(colors)
        self.weights = self.weighted[-1]
        totals = flat(self.weighted).sum(axis=1)
        self.mean = totals[:-1] / totals[-1]
        self.weighted[:-1] -= self.mean[:, None, None] * self.weights
        self.valid = self.weights >= 0.5 * self.weights.max()
        self.places = np.flatnonzero(self.valid)
        self.nearby_blur = max(reach, 0.8)
        nearby = blur(self.valid[None].astype(np.float32), self.nearby_blur).take(self.places)
        self.nearby_valid = np.maximum(nearby, nearby.mean())
        self.smooth = local_means(self.weighted, WINDOW_BLUR * reach)
        self.rows = as_rows(flat(local_means(self.weighted, WINDOW_BLUR / 2 * reach)))
        self.few_places = spread(self.places, _COVARIANCE_BLOCKS, rng)
        self.few_rows = self.rows.take(self.few_places, axis=0)

    def uncentred(self, weights: np.ndarray, biases: np.ndarray | float = 0) -> np.ndarray:
        """A linear map (K, D) of centred features, as one (K, D + 1) of weighted features."""
        return np.column_stack([weights, biases - weights @ self.mean]).astype("float32", order="C")


def as_rows(columns: np.ndarray) -> np.ndarray:
    """Points (D, n) as rows (n, ≥D) that are wide enough to multiply without a copy."""
    rows = np.zeros((columns.shape[1], max(len(columns), BLOCK)), np.float32)
    rows[:, : len(columns)] = columns.T
    return rows


def _lay_out(
    grids: Sequence[np.ndarray], pixels: Sequence[np.ndarray], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Stack the images' blocks, or patches of them, one under another with gaps between."""
    pieces = [(index, 0, 0, each.shape[1], each.shape[2]) for index, each in enumerate(pixels)]
    widest = max(piece[4] for piece in pieces)
    if widest * sum(piece[3] for piece in pieces) > _MOST_BLOCKS:
        pieces = _patches(grids, pixels, rng)
        widest = max(piece[4] for piece in pieces)
    shape = grid_shape(sum(piece[3] + _GAP for piece in pieces) - _GAP, widest)
    weighted, colors = (np.zeros((len(each[0]), *shape), np.float32) for each in (grids, pixels))
    row = 0
    for index, top, left, height, width in pieces:
        source = np.s_[:, top : top + height, left : left + width]
        weighted[:, row : row + height, :width] = grids[index][source]
        colors[:, row : row + height, :width] = pixels[index][source]
        row += height + _GAP
    return weighted, colors


def _patches(
    grids: Sequence[np.ndarray], pixels: Sequence[np.ndarray], rng: np.random.Generator
) -> list[tuple[int, int, int, int, int]]:
    """Image, top, left, height and width of patches that have a valid block, spread evenly."""
    patches = []
    for index, (grid, each) in enumerate(zip(grids, pixels, strict=True)):
        height, width = each.shape[1:]
        tops, lefts = np.arange(0, height, _PATCH), np.arange(0, width, _PATCH)
        filled = np.maximum.reduceat(np.maximum.reduceat(grid[-1], tops), lefts, axis=1)
        patches += [
            (index, top, left, min(_PATCH, height - top), min(_PATCH, width - left))
            for top, left in (np.argwhere(filled) * _PATCH).tolist()
        ]
    count = max(_MOST_BLOCKS // _PATCH**2, len(grids))
    return [patches[index] for index in spread(len(patches), count, rng)]
