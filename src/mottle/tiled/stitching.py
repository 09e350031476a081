"""Finish the regions across seams, on the graphs that the tiles have left."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mottle.errors import MottleError
from mottle.regions.costs import DEFAULT_LEVEL
from mottle.regions.graph import RegionGraph, contract
from mottle.regions.hierarchy import Hierarchy, number_groups
from mottle.regions.merging import merge
from mottle.tiled.regions import Part, Plan

NO_VALID_PIXEL = "the image has no valid pixel: all are masked, transparent or nodata"
_NO_PAIRS = np.empty((0, 2), np.int32)


@dataclass(frozen=True)
class _Placed:
    """A tile's part, and where its leaves and its graph's regions start among all."""

    part: Part
    first_leaf: int
    first_node: int


def finish(parts: Sequence[Part | None], plan: Plan) -> list[np.ndarray]:
    """For each tile, 0 and then the region number of each of its leaves.

    Superpixels that a seam cut are made whole, and the graphs are merged as one. With the merges
    made inside the tiles, that gives a whole `Hierarchy`, which is cut as any other is.
    """
    placed, n_leaves, n_nodes = {}, 0, 0
    for part in filter(None, parts):
        placed[part.index] = _Placed(part, n_leaves, n_nodes)
        n_leaves, n_nodes = n_leaves + len(part.areas), n_nodes + len(part.heights)
    if not placed:
        raise MottleError(NO_VALID_PIXEL)
    if n_leaves >= 2**30:
        raise MottleError("the image has too many superpixels: raise region_size")
    every = placed.values()
    graph, same = _join_graphs(placed)
    nodes = number_groups(n_nodes, graph.ends[same])[1:] - 1
    leaves = number_groups(n_leaves, graph.contacts[same])[1:] - 1
    heights = np.zeros(nodes.max() + 1, np.float32)
    np.maximum.at(heights, nodes, np.concatenate([each.part.heights for each in every]))
    graph = contract(graph, nodes)
    merges = merge(graph, plan.merge_cost, plan.grid.frame_area, heights=heights)

    links = np.concatenate([*(each.part.links + each.first_leaf for each in every), merges.links])
    levels = np.concatenate([*(each.part.levels for each in every), merges.levels])
    order = np.argsort(levels, kind="stable")
    areas = np.bincount(leaves, np.concatenate([each.part.areas for each in every]))
    level = DEFAULT_LEVEL if plan.piece_size is None else 0.0
    hierarchy = Hierarchy(
        _NO_PAIRS, areas.astype(np.int64), leaves[links[order]], levels[order], level
    )
    numbers = hierarchy.number_leaves(plan.detail)[1:][leaves]
    ends = np.cumsum([0 if part is None else len(part.areas) for part in parts])
    return [np.insert(own, 0, 0) for own in np.split(numbers, ends[:-1])]


def _join_graphs(placed: dict[tuple[int, int], _Placed]) -> tuple[RegionGraph, np.ndarray]:
    """One graph with the seams' borders, and which borders lie inside a superpixel."""
    borders = []
    for each in placed.values():
        graph = each.part.graph
        ends, contacts = graph.ends + each.first_node, graph.contacts + each.first_leaf
        borders += [(ends, graph.borders, contacts, np.zeros(len(ends), bool))]
        borders += _cross_seams(each, placed)
    ends, statistics, contacts, same = map(np.concatenate, zip(*borders, strict=True))
    sums = np.concatenate([each.part.graph.sums for each in placed.values()])
    return RegionGraph(sums, ends, statistics, contacts), same


def _cross_seams(before: _Placed, placed: dict[tuple[int, int], _Placed]) -> Iterator[tuple]:
    """The borders below a tile and to its right. A run touches the leaf beyond its middle."""
    row, column = before.part.index
    for axis, (runs, statistics) in before.part.seams.items():
        if not len(runs):
            continue
        after = placed[row + 1 - axis, column + axis]
        near, far = before.part.sides[axis, 1], after.part.sides[axis, 0]
        middles = (near.bounds[runs] + near.bounds[runs + 1]) // 2
        beyond = np.searchsorted(far.bounds, middles, side="right") - 1
        ends = near.nodes[runs] + before.first_node, far.nodes[beyond] + after.first_node
        contacts = near.leaves[runs] + before.first_leaf, far.leaves[beyond] + after.first_leaf
        same = near.goes_on[runs] & far.goes_on[beyond]
        yield np.column_stack(ends), statistics, np.column_stack(contacts), same
