"""The images' features on blocks of each size, and the window that suits them."""

import math
from collections.abc import Sequence

import numpy as np

from mottle.compute.threads import run_each
from mottle.features.color import Planes
from mottle.features.grids import halve
from mottle.features.texture import CELL, Describer
from mottle.features.window_choice import Structure, measure_structure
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
        self.finest = CELL if window is None else max(CELL, block_side(window) // 2)
        while window is None and self._area > _MOST_CELLS * self.finest**2:
            self.finest *= 2

        def describe(index: int) -> np.ndarray:
            threads = workers if len(images) == 1 else 1
            return describer.describe(self.colors[index], images[index].mask, self.finest, threads)

        self._levels = {self.finest: run_each(describe, range(len(images)), workers)}

    def grids(self, side: int) -> list[np.ndarray]:
        """Each image's grid of blocks of `side` pixels."""
        if side not in self._levels:
            self._levels[side] = [halve(each, self._workers) for each in self.grids(side // 2)]
        return self._levels[side]

    def pixels(self, side: int) -> list[np.ndarray]:
        """Each image's colours at one pixel of each block."""
        return [each[:, ::side, ::side] for each in self.colors]

    def structure(self, side: int, rng: np.random.Generator) -> Structure:
        return measure_structure(self.grids(side), len(self.colors[0]), rng) or Structure(99, 1)

    def block_for(self, window: int) -> int:
        """The side of the blocks to fit on. Blocks of 4 pixels are slow, and only small images need them."""
        return max(block_side(window), 8 if self._area > 100_000 and window >= 12 else CELL)

    def choose_window(self, rng: np.random.Generator) -> int:
        """The largest size of block at which the image's structure is still strong."""
        least = CELL if self.finest == CELL else 2 * self.finest
        most = 2 ** round(math.log2(max(math.sqrt(self._area) / T.across, 1)))
        most = min(most, _LARGEST_BLOCK if len(self.images) == 1 else _LARGEST_BLOCK // 2)
        side, strengths, self.structures = self.finest, {}, {}
        while side <= T.endf * most:
            structure = measure_structure(self.grids(side), len(self.colors[0]), rng)
            if structure is None:
                break
            self.structures[side] = structure
            strengths[side] = math.log(max(structure.color, 1) * max(structure.texture, 1))
            side *= 2
        peak = max(strengths.values(), default=0)
        widest = max((side for side in strengths if strengths[side] >= T.fall * peak), default=0)
        block = max(least, widest // T.endf)
        first = self.structures.get(self.finest)
        if first and first.color > T.cdom * max(each.texture for each in self.structures.values()) and first.color >= max(each.color for each in self.structures.values()):
            block = max(least, min(block, most // 2))
            return 6 * block if block == least else 4 * block
        return 4 * block
