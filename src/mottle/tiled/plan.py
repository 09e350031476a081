"""The scale at which a scene's regions are found, and what each stage needs around a tile."""

import math
from dataclasses import dataclass

from mottle.core.image import Color
from mottle.core.protocols import FittedModel
from mottle.regions.cells import Grid
from mottle.regions.costs import MergeCost, load_weights
from mottle.regions.detail import Detail
from mottle.regions.network import ALIGNMENT, RADIUS
from mottle.regions.texture import texture_reach
from mottle.tiled.grid import Reach

# With no size or count given, each area of this many pixels gets the detail of one photograph.
FRAME_AREA = 2048**2
# Larger cells would widen the halo.
_MOST_CELL = 9
# How far, in cells, a superpixel's shape is felt, and a border's statistics are read.
_SUPERPIXEL_HALO, _GRAPH_HALO = 10, 3


@dataclass(frozen=True)
class Plan:
    """The grid that every tile uses, and the caller's wishes for the final cut.

    `piece_size` is set if the leaves are the classes' connected pieces, and is their least area.
    """

    grid: Grid
    detail: Detail
    cost: str
    color: Color
    piece_size: int | None

    @classmethod
    def choose(cls, model: FittedModel, color: Color, area: int, detail: Detail) -> "Plan":
        """As in memory, but for the size of the frame, the cells and the superpixels."""
        grid = Grid.choose(min(area, FRAME_AREA) if detail.is_free else area, detail)
        grid = grid.made_odd(_MOST_CELL)
        share, piece_size = model.method.min_share, None
        if share is not None and detail.is_free:
            least = detail.least_area(share, grid.frame_area)
            # A tile absorbs only the pieces that its halo shows whole. The cut absorbs the rest.
            detail, piece_size = Detail(min_size=least), min(least, (4 * grid.cell) ** 2)
        return cls(grid, detail, model.method.merge, color, piece_size)

    @property
    def merge_cost(self) -> MergeCost:
        """The cost of merging, which is the same inside tiles and across them."""
        return MergeCost(self.grid, load_weights(self.cost), self.color)

    @property
    def superpixels(self) -> Reach:
        """With this, neighbouring tiles see nearly the same superpixels along their seam."""
        return Reach(self.grid.cell * _SUPERPIXEL_HALO, self.grid.cell * self.grid.spacing)

    @property
    def graph(self) -> Reach:
        """Where all the grids of the relief start together."""
        halo = _GRAPH_HALO if self.piece_size is None else _SUPERPIXEL_HALO
        return Reach(self.grid.cell * halo, math.lcm(2 * self.grid.cell, self.grid.texture_cell))

    @property
    def relief(self) -> Reach:
        """All that the border network and the texture cue see. With less, they jump at seams."""
        cell, texture_cell = self.grid.cell, self.grid.texture_cell
        cells = max(_SUPERPIXEL_HALO + self.grid.spacing, 0 if self.cost == "formula" else RADIUS)
        # A border on a seam reads the step in texture across the cell beyond it.
        halo = max(cell * cells, 2 * texture_cell + texture_reach(texture_cell))
        return Reach(halo, math.lcm(cell * ALIGNMENT, texture_cell))
