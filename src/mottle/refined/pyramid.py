"""The images' features on blocks of each size, and the window that suits them."""

import math
from collections.abc import Sequence

import numpy as np

from mottle.compute.threads import run_each
from mottle.features.color import Planes
from mottle.features.grids import halve
from mottle.features.texture import CELL, Describer
from mottle.features.window_choice import measure_structure
from mottle.refined._t import T
from mottle.refined.classifier import block_side

# More cells than this start from larger cells, so that their features stay under 200 MB.
_MOST_CELLS = 1_100_000
_LARGEST_BLOCK = 32


class Pyramid:
    """Weighted features of some images, computed once and halved as far as they are asked for."""

    def __init__(
        self, describer: Describer, images: Sequence[Planes], window: int | None, workers: int
    ) -> None:
        self.images, self._workers = images, workers
        self.colors = [describer.colors(each) for each in images]
        self._area = sum(math.prod(each.shape) for each in images)
        self._finest = CELL if window is None else max(CELL, block_side(window) // 2)
        while window is None and self._area > _MOST_CELLS * self._finest**2:
            self._finest *= 2

        def describe(index: int) -> np.ndarray:
            threads = workers if len(images) == 1 else 1
            return describer.describe(self.colors[index], images[index].mask, self._finest, threads)

        self._levels = {self._finest: run_each(describe, range(len(images)), workers)}

    def grids(self, side: int) -> list[np.ndarray]:
        """Each image's grid of blocks of `side` pixels."""
        if side not in self._levels:
            self._levels[side] = [halve(each, self._workers) for each in self.grids(side // 2)]
        return self._levels[side]

    def pixels(self, side: int) -> list[np.ndarray]:
        """Each image's colours at one pixel of each block."""
        return [each[:, ::side, ::side] for each in self.colors]

    def choose_window(self, rng: np.random.Generator) -> int:
        """The largest size of block at which the image's structure is still strong."""
        least = CELL if self._finest == CELL else 2 * self._finest
        most = 2 ** round(math.log2(max(math.sqrt(self._area) / T.across, 1)))
        most = min(most, _LARGEST_BLOCK if len(self.images) == 1 else _LARGEST_BLOCK // 2)
        side, strengths, self.structures = self._finest, {}, {}
        while side <= T.endf * most:
            structure = measure_structure(self.grids(side), len(self.colors[0]), rng)
            if structure is None:
                break
            self.structures[side] = structure
            strengths[side] = math.log(max(structure.color, 1) * max(structure.texture, 1))
            side *= 2
        peak = max(strengths.values(), default=0)
        widest = max((side for side in strengths if strengths[side] >= T.fall * peak), default=0)
        return 4 * max(least, widest // T.endf)
