"""One image's colours and texture features, on cells of any size."""

import numpy as np

from mottle.features.grids import blur, halve, side_near
from mottle.features.texture import CELL, Describer
from mottle.methods.refined.pairs import Grid

# Texture is averaged under a Gaussian of this share of the window.
_WINDOW_BLUR = 0.3
# This many cells at the image's border get little weight: their filters read mirrored padding.
_FRAME = 1
_FRAME_WEIGHT = 0.02


def block_side(window: int) -> int:
    """The side of the cells on which whole windows are compared."""
    return side_near(window / 4, CELL)


class View:
    """An image's corrected `colors` (P, H, W), with cached downsampled grids and features.

    `cells` and `features` are weighted: the last map is the share of valid pixels, and the others
    are multiplied by it.
    """

    def __init__(
        self, describer: Describer, colors: np.ndarray, mask: np.ndarray | None, workers: int
    ) -> None:
        self.describer, self.colors, self.mask, self.workers = describer, colors, mask, workers
        self.shape: tuple[int, int] = colors.shape[1:]
        self._cells: dict[int, np.ndarray] = {}
        self._features: dict[int, np.ndarray] = {}

    @property
    def valid(self) -> np.ndarray:
        """(H, W): where pixels count."""
        return np.ones(self.shape, bool) if self.mask is None else self.mask

    def cells(self, side: int) -> np.ndarray:
        """(P + 1, h, w): the colours on cells of `side` pixels."""
        if not self._cells:
            parts = self.colors, self.valid[None].astype(np.float32)
            self._cells[2] = np.concatenate([halve(each, self.workers) for each in parts])
        return self._coarsened(self._cells, side)

    def means(self, side: int) -> Grid:
        """The mean colours (P, h, w) of those cells, and their valid shares."""
        cells = self.cells(side)
        return cells[:-1] / np.maximum(cells[-1], 1e-6), cells[-1]

    def features(self, side: int) -> np.ndarray:
        """(D + 1, h, w): the describer's features on cells of `side` pixels."""
        if not self._features:
            grid = self.describer.describe(self.colors, self.mask, CELL, self.workers)
            for maps, length in zip((grid, grid.swapaxes(1, 2)), self.shape, strict=True):
                maps[:, :_FRAME] *= _FRAME_WEIGHT
                maps[:, max(length // CELL - _FRAME, _FRAME) :] *= _FRAME_WEIGHT
            self._features[CELL] = grid
        return self._coarsened(self._features, side)

    def windows(self, window: int) -> Grid:
        """The features' means (D, h, w) over the window, and the valid share of each window."""
        side = block_side(window)
        sums = blur(self.features(side), _WINDOW_BLUR * max(window / side, 1), self.workers)
        sums[:-1] *= 1 / np.maximum(sums[-1], 1e-6)
        return sums[:-1], sums[-1] * (self.features(side)[-1] > 0)

    def _coarsened(self, levels: dict[int, np.ndarray], side: int) -> np.ndarray:
        if side not in levels:
            levels[side] = halve(self._coarsened(levels, side // 2), self.workers)
        return levels[side]
