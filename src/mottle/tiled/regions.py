"""Regions inside one tile: superpixels, merged as far as no other tile could change the outcome."""

import math
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numcodecs
import numpy as np

from mottle.model import Model
from mottle.regions.cells import Grid
from mottle.regions.costs import MergeCost, load_weights
from mottle.regions.detail import Detail
from mottle.regions.graph import RegionGraph
from mottle.regions.network import ALIGNMENT, RADIUS
from mottle.regions.pieces import absorb_small, connected_pieces
from mottle.regions.relief import Relief, survey
from mottle.regions.statistics import build_graph
from mottle.regions.superpixels import find_superpixels
from mottle.tiled.grid import Reach, Tile, Window, relative
from mottle.tiled.parts import NO_PAIRS, Part, Side, settle
from mottle.tiled.work import TileWork

# With no size or count given, each area of this many pixels gets the detail of one photograph.
FRAME_AREA = 2048**2
# Larger cells would widen the halo.
_MOST_CELL, _SMALL_CELL = 9, 3
# How far a superpixel's shape is felt, in cells.
_HALO_CELLS = 10
_CODEC = numcodecs.Zstd(level=1)


@dataclass(frozen=True)
class Plan:
    """The grid that every tile uses, and the caller's wishes for the final cut."""

    grid: Grid
    detail: Detail
    cost: str
    # What superpixels need around a tile, and what the relief needs to be the same in every tile.
    near: Reach
    wide: Reach
    # The least area of the classes' pieces, for a method that takes those as its regions.
    piece_size: int | None

    @classmethod
    def choose(cls, model: Model, area: int, detail: Detail) -> "Plan":
        """As in memory, but for the size of the frame and of the cells."""
        is_free = detail.n_regions is None and detail.region_size is None
        grid = Grid.choose(min(area, FRAME_AREA) if is_free else area, detail)
        # Borders lean a little to the edges of cells. Odd ones keep those off most edges of tiles.
        cell = min(grid.cell | 1, _MOST_CELL)
        spacing = round(grid.spacing * grid.cell / cell)
        if cell > _SMALL_CELL:
            spacing = min(spacing, ALIGNMENT // 2)  # So that seeds soon line up with the network.
        grid = replace(grid, cell=cell, spacing=spacing)
        share = getattr(model.method, "min_share", None) if is_free else None
        if share is not None and detail.min_size is None:
            detail = replace(detail, min_size=round(share * grid.frame_area))
        piece_size = None if share is None else min(detail.min_size or 0, (4 * grid.cell) ** 2)
        cost = getattr(model.method, "merge", "formula")
        near = Reach(
            cell * _HALO_CELLS, math.lcm(cell * math.lcm(spacing, 2), model.classifier.alignment)
        )
        step = math.lcm(near.alignment, cell * ALIGNMENT)
        wide = Reach(near.halo if cost == "formula" else cell * RADIUS, step)
        return cls(grid, detail, cost, near, wide, piece_size)

    @property
    def merge_cost(self) -> MergeCost:
        """The cost of merging, which is the same inside tiles and across them."""
        return MergeCost(self.grid, load_weights(self.cost))


def merge_tile(work: TileWork, plan: Plan) -> tuple[bytes, Part | None]:
    """A tile's leaves, packed for `unpack`, and its part of the hierarchy (None if it is empty)."""
    if work.is_empty:
        return b"", None
    cost, near, wide = plan.merge_cost, work.within(plan.near), work.within(plan.wide)
    core, modelled = relative(work.core, near), relative(near, work.modelled)
    relief = survey(work.model.scale.planes(work.crop(wide)), plan.grid, cost.weights, 1)
    relief = _crop_relief(relief, relative(near, wide))
    cue = work.result._maps.cue
    cue = replace(
        cue,
        embedding=_crop(cue.embedding, modelled, cue.cell),
        memberships=_crop(cue.memberships, modelled, cue.cell),
    )
    if plan.piece_size is None:
        seen = find_superpixels(relief, 1)
    else:
        seen = absorb_small(work.result.classes[modelled], plan.piece_size)[0]
    leaves, count = connected_pieces(seen[core])
    labels = np.zeros_like(seen)
    labels[core] = leaves
    sides, ghosts = _mark_seams(work, core, seen, labels, count)
    graph, areas = build_graph(labels, relief, cue, 1)

    own, far = graph.ends.T
    beyond = np.zeros((len(areas) - count, graph.borders.shape[1]), np.float32)
    crosses = (own < count) & (far >= count)
    beyond[far[crosses] - count] = graph.borders[crosses]
    for key, numbers in ghosts.items():
        sides[key] = replace(sides[key], borders=beyond[numbers - count])
    ends = graph.ends[far < count]
    part = Part(
        spans={work.tile.index: (0, count)},
        areas=areas[:count],
        links=NO_PAIRS,
        levels=np.empty(0, np.float32),
        twins=NO_PAIRS,
        graph=RegionGraph(graph.sums[:count], ends, graph.borders[far < count], ends),
        heights=np.zeros(count, np.float32),
        sides=sides,
    )
    packed = _CODEC.encode(leaves.astype(np.min_scalar_type(count)))
    return packed, settle(part, cost)


def unpack(packed: bytes, tile: Tile) -> np.ndarray:
    """A tile's leaves, 1..n, and 0 where masked."""
    if not packed:
        return np.zeros(tile.shape, np.uint8)
    raw = _CODEC.decode(packed)
    return np.frombuffer(raw, f"u{len(raw) // math.prod(tile.shape)}").reshape(tile.shape)


def renumber(packed: bytes, numbers: np.ndarray, tile: Tile) -> np.ndarray:
    """A tile's regions, from its packed leaves and the region of each."""
    return numbers.take(unpack(packed, tile))


def _crop_relief(relief: Relief, window: Window) -> Relief:
    """Each of its maps is on pixels, on cells or on a coarser grid: its height tells which."""
    steps = [1, *(relief.grid.cell << level for level in range(ALIGNMENT.bit_length()))]
    height = relief.lab.shape[1]
    cropped: dict[str, Any] = {
        name: _crop(maps, window, next(s for s in steps if -(-height // s) == maps.shape[-2]))
        for name, maps in vars(relief).items()
        if isinstance(maps, np.ndarray)
    }
    return replace(relief, **cropped)


def _crop(maps: np.ndarray, window: Window, step: int) -> np.ndarray:
    """The cells, of `step` pixels a side, that a window covers."""
    cells = (slice(run.start // step, -(-run.stop // step)) for run in window)
    return np.ascontiguousarray(maps[..., *cells])


def _mark_seams(
    work: TileWork, core: Window, seen: np.ndarray, labels: np.ndarray, count: int
) -> tuple[dict[Any, Side], dict[Any, np.ndarray]]:
    """The tile's sides, and the ghost leaves that are painted in `labels` after its end.

    A ghost stands for whichever leaf the next tile has beyond one run, so that the border between
    them is measured here, once, and like any other.
    """
    sides, ghosts = {}, {}
    for axis, after in product((0, 1), repeat=2):
        part, run = work.tile.window[axis], core[axis]
        if (part.start == 0, part.stop == work.scene_shape[axis])[after]:
            continue
        inside, outside = (run.stop - 1, run.stop) if after else (run.start, run.start - 1)
        seen_lines, lines = (a.swapaxes(0, axis)[:, core[1 - axis]] for a in (seen, labels))
        own, beyond = lines[inside], seen_lines[outside]
        starts = np.flatnonzero(np.diff(own, prepend=-1) | np.diff(beyond, prepend=-1))
        runs = np.column_stack([starts, np.append(starts[1:], len(own))])
        runs = runs[(own[starts] > 0) & (beyond[starts] > 0)]
        if not len(runs):
            continue
        key, leaves = (work.tile.index, axis, after), own[runs[:, 0]] - 1
        goes_on = (seen_lines[inside] == beyond)[runs[:, 0]]
        sides[key] = Side(runs, leaves, leaves, goes_on, borders=np.empty(0))
        if after:
            ghosts[key], count = count + np.arange(len(runs)), count + len(runs)
            lines[outside][(own > 0) & (beyond > 0)] = np.repeat(
                ghosts[key] + 1, np.diff(runs)[:, 0]
            )
    return sides, ghosts
