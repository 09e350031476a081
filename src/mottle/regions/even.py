"""A given number of superpixels of like size: small basins, merged where least is at stake."""

import math
from functools import partial

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.image import Planes
from mottle.regions.cells import SPACING, Grid, count_pixels, frame_cell
from mottle.regions.costs import load_weights
from mottle.regions.graph import AREA, LENGTH, ON, RegionGraph, group_borders, list_pairs
from mottle.regions.hierarchy import relabel
from mottle.regions.merging import merge
from mottle.regions.pieces import connected_pieces
from mottle.regions.relief import CHROMA_WEIGHT, BorderMaps, map_borders
from mottle.regions.superpixels import find_basins

f32 = np.float32
# A superpixel is made of at least about this many basins. More follow finer edges, and take longer.
_BASINS = 6
# The network takes half the time, so it gets coarser cells if a basin still spans this many.
_NETWORK_CELLS = 3
# No merge makes a superpixel of more than this many times the mean area.
_LARGEST = 3
# A chance of a border and a squared colour distance under these say little. Higher evens out sizes.
_FAINT_CHANCE, _FAINT_COLOR = f32(0.05), f32(3)
_ANY_FINITE = float(np.finfo(f32).max)
# The sums of a basin: its area, then L, a and b.
_L, _A, _B, _N_SUMS = range(AREA + 1, AREA + 5)


def find_even_superpixels(planes: Planes, count: int, cost: str, workers: int) -> np.ndarray:
    """(H, W) int32: `count` connected superpixels from 1, and 0 where masked."""
    area, extent = count_pixels(planes)
    size = area / min(count, area)
    side = math.sqrt(size / _BASINS)
    cell = max(1, min(frame_cell(area, extent), round(side / 2)))
    grid = Grid(cell, max(1, min(SPACING, round(side / cell))), area, is_sized=True).checked(area)
    network_cell = max(cell, min(cell * 3 // 2, int(side / _NETWORK_CELLS)))
    maps = map_borders(planes, grid, load_weights(cost), workers, network_cell)
    basins, n_basins = connected_pieces(find_basins(maps, workers), workers)
    graph = _describe(basins, n_basins, maps)
    if (too_large := graph.sums[:, AREA] > _LARGEST * size).any():
        in_squares = _cut_up(basins, np.insert(too_large, 0, False), int(math.sqrt(size)))
        basins, n_basins = connected_pieces(in_squares, workers)
        graph = _describe(basins, n_basins, maps)
    merges = merge(
        graph,
        partial(_costs, _LARGEST * size),
        area,
        stop=_ANY_FINITE,
        fewest=count,
        patience=np.inf,
    )
    return relabel(basins, np.insert(merges.owners + 1, 0, 0), workers)


def _cut_up(basins: np.ndarray, chosen: np.ndarray, side: int) -> np.ndarray:
    """Give the `chosen` basins the labels -1 and -2, in a checkerboard of squares."""
    rows, columns = np.arange(len(basins))[:, None], np.arange(basins.shape[1])
    return np.where(chosen[basins], -1 - (rows // side + columns // side) % 2, basins)


def _describe(basins: np.ndarray, count: int, maps: BorderMaps) -> RegionGraph:
    sums = np.zeros((count + 1, _N_SUMS), np.float32)
    _sum_colors(basins, maps.lab, sums)
    pairs, spots = list_pairs(basins)
    places, ends = group_borders(pairs)
    borders = np.zeros((len(ends), ON + 1), np.float32)
    _sum_chances(spots, places, maps.chances[0], maps.grid.cell, borders)
    return RegionGraph(sums[1:], ends, borders, ends)


def _costs(largest: float, graph: RegionGraph) -> np.ndarray:
    costs = np.empty(len(graph.ends), np.float32)
    _weigh_borders(graph.sums, graph.ends, graph.borders, f32(largest), costs)
    return costs


@kernel
def _sum_colors(basins: np.ndarray, lab: np.ndarray, sums: np.ndarray) -> None:
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            basin = np.uint32(basins[y, x])
            sums[basin, AREA] += f32(1)
            for plane in range(3):
                sums[basin, _L + plane] += lab[plane, y, x]


@kernel
def _sum_chances(
    spots: np.ndarray, places: np.ndarray, chances: np.ndarray, cell: int, borders: np.ndarray
) -> None:
    side = np.uint32(cell)
    for pair in range(len(places)):
        y, x, down = spots[pair, 0], spots[pair, 1], spots[pair, 2]
        after = chances[np.uint32(y) // side, np.uint32(x) // side]
        before = chances[np.uint32(y - down) // side, np.uint32(x - 1 + down) // side]
        borders[np.uint32(places[pair]), LENGTH] += f32(1)
        borders[np.uint32(places[pair]), ON] += max(before, after)


@kernel
def _weigh_borders(
    sums: np.ndarray, ends: np.ndarray, borders: np.ndarray, largest: np.float32, costs: np.ndarray
) -> None:
    """`a·b / (a + b) · chance · ((a + b) · colour distance² · √min(a, b) / length)^¼`.

    The first two factors are the pixels that a merge of areas a and b may put on the wrong side.
    """
    for border in range(len(ends)):
        one, other = np.uint32(ends[border, 0]), np.uint32(ends[border, 1])
        a, b, length = sums[one, AREA], sums[other, AREA], borders[border, LENGTH]
        distance = _FAINT_COLOR
        for plane in (_L, _A, _B):
            gap = sums[one, plane] / a - sums[other, plane] / b
            distance += f32(1 if plane == _L else CHROMA_WEIGHT) * gap * gap
        at_stake = a * b / (a + b) * (borders[border, ON] / length + _FAINT_CHANCE)
        unlike = np.sqrt(np.sqrt((a + b) * distance * np.sqrt(min(a, b)) / length))
        costs[border] = at_stake * unlike if a + b <= largest else np.inf
