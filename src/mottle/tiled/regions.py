"""Regions inside one tile: superpixels, merged as far as no other tile could change the outcome."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from mottle.core.windows import Window, relative
from mottle.io.packing import pack, unpack
from mottle.regions.graph import RegionGraph
from mottle.regions.pieces import absorb_small, connected_pieces
from mottle.regions.relief import Relief, survey
from mottle.regions.statistics import build_graph
from mottle.regions.superpixels import find_superpixels
from mottle.tiled.grid import Tile
from mottle.tiled.parts import NO_PAIRS, Part, Side, settle
from mottle.tiled.plan import Plan
from mottle.tiled.work import TileWork

# An array, and its window in what was read.
Placed = tuple[np.ndarray, Window]


def merge_tile(work: TileWork, plan: Plan) -> tuple[bytes, Part | None]:
    """A tile's leaves, packed for `unpack`, and its part of the hierarchy (None if it is empty)."""
    if work.is_empty:
        return b"", None
    near = work.within(plan.graph)
    relief, (seen, window) = _find_leaves(work, plan, near)
    leaves, count = connected_pieces(seen[relative(work.core, window)])
    labels = np.zeros([run.stop - run.start for run in near], np.int32)
    labels[relative(work.core, near)] = leaves
    sides, ghosts = _mark_seams(work, (seen, window), (labels, near), count)
    graph, areas = build_graph(labels, relief, 1)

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
    return pack(leaves), settle(part, plan.merge_cost)


def renumber(packed: bytes, numbers: np.ndarray, tile: Tile) -> np.ndarray:
    """A tile's regions, from its packed leaves and the region of each."""
    return numbers.take(unpack(packed, tile.shape))


def _find_leaves(work: TileWork, plan: Plan, near: Window) -> tuple[Relief, Placed]:
    """The relief's cells on `near`, and the leaves as this tile sees them, past its seams too."""
    wide, window = work.within(plan.relief), work.within(plan.superpixels)
    planes = work.planes(wide)
    relief = survey(planes, plan.grid, plan.merge_cost.weights, 1)
    cells = _crop_relief(relief, relative(near, wide), with_pixels=False)
    if plan.piece_size is not None:
        classes = work.maps.classes[relative(near, work.modelled)]
        return cells, (absorb_small(classes, plan.piece_size)[0], near)
    relief = _crop_relief(relief, relative(window, wide), with_pixels=True)
    del planes  # The largest array of a tile.
    return cells, (find_superpixels(relief, 1), window)


def _crop_relief(relief: Relief, window: Window, *, with_pixels: bool) -> Relief:
    """The relief on a window. Its pixels take most of its memory, so they can be left out."""
    cell = relief.grid.cell
    steps = dict.fromkeys(("cells", "smooth", "gradient", "chances"), cell)
    steps |= {"lab": 1, "mask": 1, "kinship": 2 * cell, "texture": relief.grid.texture_cell}
    if not with_pixels:
        relief = replace(relief, lab=np.empty((0, *relief.lab.shape[1:]), np.float32), mask=None)
    cropped: dict[str, Any] = {
        name: _crop(maps, window, steps[name])
        for name, maps in vars(relief).items()
        if isinstance(maps, np.ndarray)
    }
    patches = relief.patches and relief.patches.shifted(window[0].start, window[1].start)
    return replace(relief, **cropped, patches=patches)


def _crop(maps: np.ndarray, window: Window, step: int) -> np.ndarray:
    """The cells, of `step` pixels a side, that a window covers."""
    rows, columns = (slice(run.start // step, -(-run.stop // step)) for run in window)
    return np.ascontiguousarray(maps[..., rows, columns])


def _mark_seams(
    work: TileWork, seen: Placed, labels: Placed, count: int
) -> tuple[dict[Any, Side], dict[Any, np.ndarray]]:
    """The tile's sides, and the ghost leaves that are painted in `labels` after its end.

    A ghost stands for whichever leaf the next tile has beyond one run, so that the border between
    them is measured here, once, and like any other.
    """
    sides, ghosts = {}, {}
    for axis, after in product((0, 1), repeat=2):
        part = work.tile.window[axis]
        if (part.start == 0, part.stop == work.scene_shape[axis])[after]:
            continue
        seen_inside, beyond = _lines_at_seam(*seen, work.core, axis, after)
        own, outside = _lines_at_seam(*labels, work.core, axis, after)
        starts = np.flatnonzero(np.diff(own, prepend=-1) | np.diff(beyond, prepend=-1))
        runs = np.column_stack([starts, np.append(starts[1:], len(own))])
        runs = runs[(own[starts] > 0) & (beyond[starts] > 0)]
        if not len(runs):
            continue
        key, leaves = (work.tile.index, axis, after), own[runs[:, 0]] - 1
        goes_on = (seen_inside == beyond)[runs[:, 0]]
        sides[key] = Side(runs, leaves, leaves, goes_on, borders=np.empty(0))
        if after:
            ghosts[key], count = count + np.arange(len(runs)), count + len(runs)
            outside[(own > 0) & (beyond > 0)] = np.repeat(ghosts[key] + 1, np.diff(runs)[:, 0])
    return sides, ghosts


def _lines_at_seam(
    values: np.ndarray, window: Window, core: Window, axis: int, after: int
) -> tuple[np.ndarray, np.ndarray]:
    """Views of the tile's first or last row or column, and of the one just outside it."""
    core = relative(core, window)
    run, lines = core[axis], values.swapaxes(0, axis)[:, core[1 - axis]]
    return (
        (lines[run.stop - 1], lines[run.stop])
        if after
        else (lines[run.start], lines[run.start - 1])
    )
