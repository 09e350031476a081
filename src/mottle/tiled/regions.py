"""Regions inside one tile: superpixels, merged as far as no other tile could change the outcome."""

import math
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np

from mottle.model import Model
from mottle.regions.cells import Grid
from mottle.regions.costs import MergeCost, load_weights
from mottle.regions.detail import Detail
from mottle.regions.graph import RegionGraph
from mottle.regions.merging import merge
from mottle.regions.network import ALIGNMENT
from mottle.regions.pieces import absorb_small, connected_pieces
from mottle.regions.relief import survey
from mottle.regions.statistics import build_graph
from mottle.regions.superpixels import find_superpixels
from mottle.tiled.grid import Tile
from mottle.tiled.work import Layout, TileWork

# With no size or count given, each area of this many pixels gets the detail of one photograph.
FRAME_AREA = 2048**2
# Larger cells would widen the halo, and larger superpixels line up with the network less often.
_MOST_CELL, _MOST_SPACING = 9, 4
# How far a superpixel's shape is felt, in cells.
_HALO_CELLS = 12


@dataclass(frozen=True)
class Plan:
    """The grid that every tile uses, and the caller's wishes for the final cut."""

    grid: Grid
    detail: Detail
    cost: str
    # The least area of the classes' pieces, for a method that takes those as its regions.
    piece_size: int | None

    @classmethod
    def choose(cls, model: Model, area: int, detail: Detail) -> "Plan":
        """As in memory, but for the size of the frame and of the cells."""
        is_free = detail.n_regions is None and detail.region_size is None
        grid = Grid.choose(min(area, FRAME_AREA) if is_free else area, detail)
        # Borders lean a little to the edges of cells. Odd ones keep those off most edges of tiles.
        cell = min(grid.cell | 1, _MOST_CELL)
        spacing = min(round(grid.spacing * grid.cell / cell), _MOST_SPACING)
        grid = replace(grid, cell=cell, spacing=spacing)
        share = getattr(model.method, "min_share", None) if is_free else None
        if share is not None and detail.min_size is None:
            detail = replace(detail, min_size=round(share * grid.frame_area))
        piece_size = None if share is None else min(detail.min_size or 0, (4 * grid.cell) ** 2)
        return cls(grid, detail, getattr(model.method, "merge", "formula"), piece_size)

    def widen(self, layout: Layout) -> Layout:
        """A layout in which neighbouring tiles see nearly the same superpixels along their seam."""
        step = self.grid.cell * math.lcm(self.grid.spacing, ALIGNMENT)
        halo = max(layout.halo, self.grid.cell * _HALO_CELLS)
        return Layout(layout.side, halo, math.lcm(layout.alignment, step))

    @property
    def merge_cost(self) -> MergeCost:
        """The cost of merging, which is the same inside tiles and across them."""
        return MergeCost(self.grid, load_weights(self.cost))


@dataclass(frozen=True, eq=False)
class Side:
    """Runs of pixels along a seam. In a run, the leaves on both sides of the seam stay the same.

    Run i starts at `bounds[i]`, in leaf `leaves[i]` (from 0; -1 if masked), which has become
    region `nodes[i]` of the tile's graph. `goes_on[i]` if its superpixel crosses the seam there.
    """

    bounds: np.ndarray
    leaves: np.ndarray
    nodes: np.ndarray
    goes_on: np.ndarray


@dataclass(frozen=True, eq=False)
class Part:
    """What finishing needs of a tile. Only `areas`, `links` and `levels` grow with its area.

    `sides` are by (axis, 0 for before or 1 for after). `seams[axis]` holds the runs of the side
    after the tile that have a border, and the statistics of those borders.
    """

    index: tuple[int, int]
    areas: np.ndarray
    links: np.ndarray
    levels: np.ndarray
    graph: RegionGraph
    heights: np.ndarray
    sides: dict[tuple[int, int], Side]
    seams: dict[int, tuple[np.ndarray, np.ndarray]]


def merge_tile(work: TileWork, plan: Plan) -> tuple[bytes, Part | None]:
    """A tile's leaves, packed for `unpack`, and its part of the hierarchy (None if it is empty)."""
    if work.is_empty:
        return b"", None
    result, cost = work.result, plan.merge_cost
    relief = survey(result._planes, plan.grid, cost.weights, 1)
    if plan.piece_size is None:
        seen = find_superpixels(relief, 1)
    else:
        seen = absorb_small(result.classes, plan.piece_size)[0]
    leaves, count = connected_pieces(seen[work.core])
    labels = np.zeros_like(seen)
    labels[work.core] = leaves
    sides, first_ghosts = _mark_seams(work, seen, labels, count)
    graph, areas = build_graph(labels, relief, result._maps.cue, 1)

    near, far = graph.ends.T
    seams = {}
    for axis, first in first_ghosts.items():
        crosses = (near < count) & (far >= first) & (far < first + len(sides[axis, 1].leaves))
        seams[axis] = far[crosses] - first, graph.borders[crosses]
    inner = far < count
    graph = RegionGraph(
        graph.sums[:count], graph.ends[inner], graph.borders[inner], graph.ends[inner]
    )
    frozen = np.zeros(count + 1, bool)
    for side in sides.values():
        frozen[side.leaves] = True
    merges = merge(graph, cost, plan.grid.frame_area, frozen=frozen[:count])

    heights = np.zeros(len(merges.graph.sums), np.float32)
    np.maximum.at(heights, merges.owners[merges.links[:, 0]], merges.levels)
    sides = {key: replace(side, nodes=merges.owners[side.leaves]) for key, side in sides.items()}
    packed = imagecodecs.zstd_encode(leaves.astype(np.min_scalar_type(count)), level=1)
    return packed, Part(
        work.tile.index,
        areas[:count].copy(),
        merges.links,
        merges.levels,
        merges.graph,
        heights,
        sides,
        seams,
    )


def unpack(packed: bytes, tile: Tile) -> np.ndarray:
    """A tile's leaves, 1..n, and 0 where masked."""
    if not packed:
        return np.zeros(tile.shape, np.uint8)
    raw = imagecodecs.zstd_decode(packed)
    return np.frombuffer(raw, f"u{len(raw) // math.prod(tile.shape)}").reshape(tile.shape)


def renumber(packed: bytes, numbers: np.ndarray, tile: Tile) -> np.ndarray:
    """A tile's regions, from its packed leaves and the region of each."""
    return numbers.take(unpack(packed, tile))


def _mark_seams(
    work: TileWork, seen: np.ndarray, labels: np.ndarray, count: int
) -> tuple[dict[tuple[int, int], Side], dict[int, int]]:
    """The tile's sides, and the first of the ghost labels that are put after it on each axis.

    A ghost stands for whichever leaf the next tile has beyond one run, so that the border between
    them is measured here, once, and like any other.
    """
    sides, first_ghosts = {}, {}
    for axis, (part, core) in enumerate(zip(work.tile.window, work.core, strict=True)):
        seen_lines, lines = (
            each.swapaxes(0, axis)[:, work.core[1 - axis]] for each in (seen, labels)
        )
        for after, inside, outside in (
            (0, core.start, core.start - 1),
            (1, core.stop - 1, core.stop),
        ):
            if (part.start == 0, part.stop == work.scene_shape[axis])[after]:
                continue
            own, beyond = lines[inside], seen_lines[outside]
            is_start = (np.diff(own, prepend=-1) != 0) | (np.diff(beyond, prepend=-1) != 0)
            starts = np.flatnonzero(is_start)
            leaves, goes_on = own[starts] - 1, (seen_lines[inside] == beyond)[starts]
            sides[axis, after] = Side(np.append(starts, len(own)), leaves, leaves, goes_on)
            if after:
                lines[outside] = (count + np.cumsum(is_start)) * (beyond > 0)
                first_ghosts[axis] = count
                count += len(starts)
    return sides, first_ghosts
