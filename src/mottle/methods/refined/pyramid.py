"""The features of the images that are fitted on, on cells of each size."""

import math
from collections.abc import Sequence

import numpy as np

from mottle.compute.threads import run_each
from mottle.features.color import Planes
from mottle.features.grids import halve
from mottle.features.texture import CELL, Describer
from mottle.methods.refined.lighting import fit_lighting
from mottle.methods.refined.scorer import cell_side

# More features than this, about 200 MB, start from larger cells.
_MOST_FEATURES = 50_000_000


class Pyramid:
    """Weighted features, computed once on cells of `finest` pixels and halved on request."""

    def __init__(
        self, describer: Describer, images: Sequence[Planes], window: int | None, workers: int
    ) -> None:
        self.images, self.describer, self.workers = images, describer, workers
        self.colors = [describer.colors(each) for each in images]
        masks = [each.mask for each in images]
        self.lighting = fit_lighting(self.colors, masks)
        if self.lighting:
            self.colors = list(map(self.lighting.even_out, self.colors, masks))
        self.area = sum(math.prod(each.shape) for each in images)
        self.finest = CELL
        while self.area * describer.size > _MOST_FEATURES * self.finest**2:
            self.finest *= 2
        if window is not None:
            self.finest = min(self.finest, cell_side(window))

        def describe(index: int) -> np.ndarray:
            threads = workers if len(images) == 1 else 1
            return describer.describe(self.colors[index], images[index].mask, self.finest, threads)

        self._levels = {self.finest: run_each(describe, range(len(images)), workers)}

    def grids(self, side: int) -> list[np.ndarray]:
        """Each image's grid of cells of `side` pixels."""
        if side not in self._levels:
            self._levels[side] = [halve(each, self.workers) for each in self.grids(side // 2)]
        return self._levels[side]
