"""The images' features on blocks of each size, and the window that suits them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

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

    def block_for(self, window: int) -> int:
        """The side of the blocks to fit on. Only small images can afford blocks of one cell."""
        return max(block_side(window), 8 if self._area > 100_000 and window >= 12 else CELL)

    def survey(self, rng: np.random.Generator) -> "Survey":
        """Tell a scene from a patchwork of textures, and choose the window for it."""
        least = CELL if self.finest == CELL else 2 * self.finest
        most = 2 ** round(math.log2(max(math.sqrt(self._area) / T.across, 1)))
        most = max(min(most, _LARGEST_BLOCK if len(self.images) == 1 else _LARGEST_BLOCK // 2), CELL)
        side, structures = self.finest, {}
        while side <= T.endf * most:
            structure = measure_structure(self.grids(side), len(self.colors[0]), rng)
            if structure is None:
                break
            structures[side] = structure
            side *= 2
        if not structures:
            return Survey(4 * least, scene=True, grainy=False)
        strengths = {s: math.log(max(v.color, 1) * max(v.texture, 1)) for s, v in structures.items()}
        peak = max(strengths.values())
        widest = max(side for side in strengths if strengths[side] >= T.fall * peak)
        fine = max((s for s in structures if s <= max(most // 2, self.finest)), key=lambda s: structures[s].color)
        first, coarser = structures[fine], [v for s, v in structures.items() if s > fine * (2 if most > CELL else 1)] or [structures[fine]]
        color, texture = max(v.color for v in coarser), max(v.texture for v in coarser)
        grainy = first.color < 2.5
        scene = not grainy and color * texture < T.gate * first.color * first.texture**0.5
        scene &= texture < max(6, T.rise * first.texture)
        second = structures.get(2 * fine, first)
        scene &= second is first or second.color * second.texture < 2 * T.gate * first.color * first.texture**0.5
        scene |= not grainy and texture < min(4, 1.8 * first.texture) and color < 1.6 * first.color
        T.st = {s: (round(v.color, 1), round(v.texture, 1)) for s, v in structures.items()}
        if scene:
            if widest <= 8 and least == CELL:
                return Survey(T.fwin, scene, grainy)
            block = max(least, min(widest // 8, most // 2))
            return Survey(max(4 * block, T.nwin if most > 4 else 16), scene, grainy)
        return Survey(4 * max(least, widest // T.endf), scene, grainy)


@dataclass(frozen=True)
class Survey:
    window: int
    scene: bool
    grainy: bool
