"""The region stages, composed: relief, superpixels, graph, merging, hierarchy."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mottle.core.image import Planes
from mottle.regions.cells import Grid, count_pixels
from mottle.regions.costs import DEFAULT_LEVEL, MergeCost, load_weights
from mottle.regions.detail import Detail
from mottle.regions.graph import RegionGraph, contract
from mottle.regions.hierarchy import Hierarchy
from mottle.regions.merging import Merges, merge
from mottle.regions.pieces import connected_pieces
from mottle.regions.relief import survey
from mottle.regions.statistics import build_graph
from mottle.regions.superpixels import find_superpixels


def build_hierarchy(
    planes: Planes, detail: Detail, cost: str, workers: int, pieces: np.ndarray | None = None
) -> Hierarchy:
    """Merge superpixels by the `cost` of that name.

    Given `pieces` become the default cut, unless a size is named.
    """
    pieces = None if detail.region_size else pieces
    grid, weights = _choose_grid(planes, detail), load_weights(cost)
    relief = survey(planes, grid, weights, workers)
    leaves = find_superpixels(relief, workers)
    if pieces is not None:
        leaves = _intersect(leaves, pieces, workers)
    graph, areas = build_graph(leaves, relief, workers)
    merge_cost = MergeCost(grid, weights, planes.color)
    merge_all = partial(merge, cost=merge_cost, frame_area=grid.frame_area)
    if pieces is None:
        merges = merge_all(graph)
        return Hierarchy(
            leaves, areas, merges.links, merges.levels, DEFAULT_LEVEL, workers, detail.region_size
        )
    owners = np.zeros(len(areas) + 1, np.int32)
    owners[leaves] = pieces
    links, levels = _merge_through(graph, owners[1:], merge_all)
    return Hierarchy(leaves, areas, links, levels, DEFAULT_LEVEL, workers)


def _choose_grid(planes: Planes, detail: Detail) -> Grid:
    area, extent = count_pixels(planes)
    return Grid.choose(area, detail, extent).checked(area)


def _intersect(leaves: np.ndarray, pieces: np.ndarray, workers: int) -> np.ndarray:
    pairs = pieces * np.int64(leaves.max() + 1) + leaves
    return connected_pieces((pairs % np.iinfo(np.int32).max + 1) * (pieces > 0), workers)[0]


def _merge_through(
    graph: RegionGraph, pieces: np.ndarray, merge_all: Callable[[RegionGraph], Merges]
) -> tuple[np.ndarray, np.ndarray]:
    """Links and levels that complete each piece below level 0.5, and join pieces above it."""
    inner = pieces[graph.ends[:, 0]] == pieces[graph.ends[:, 1]]
    within = merge_all(
        RegionGraph(graph.sums, graph.ends[inner], graph.borders[inner], graph.contacts[inner])
    )
    across = merge_all(contract(graph, within.owners))
    above = np.maximum((1 + across.levels) / 2, np.nextafter(np.float32(DEFAULT_LEVEL), 1))
    levels = np.concatenate([within.levels / 2, above], dtype=np.float32)
    return np.concatenate([within.links, across.links]), levels
