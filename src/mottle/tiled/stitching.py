"""Finish regions across seams: join tiles into ever larger blocks, merging at each step.

Only what waits on a block's outer seams stays in its graph, so no graph grows with the area.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from mottle.core.errors import MottleError
from mottle.core.image import NO_VALID_PIXEL
from mottle.regions.costs import DEFAULT_LEVEL
from mottle.regions.graph import RegionGraph, contract
from mottle.regions.hierarchy import Hierarchy, number_groups
from mottle.tiled.parts import NO_PAIRS, Index, Part, Side, settle
from mottle.tiled.plan import Plan

# Parts along a block. More make fewer steps, and larger graphs.
BLOCK_SIDE = 4


def finishing_tasks(parts: Mapping[Index, Any], plan: Plan, name: str) -> dict[Any, Task]:
    """Tasks from the keys of the tiles' parts up to `name`, which holds `number_leaves`."""
    order, depth = list(parts), 0
    layer: dict[Any, Task] = {}
    while len(parts) > 1:
        blocks = defaultdict(list)
        for (row, column), key in parts.items():
            blocks[row // BLOCK_SIDE, column // BLOCK_SIDE].append(TaskRef(key))
        parts, depth = {index: (name, depth, *index) for index in blocks}, depth + 1
        layer |= {parts[index]: Task(None, join, plan, *refs) for index, refs in blocks.items()}
    return layer | {name: Task(None, number_leaves, TaskRef(parts[0, 0]), plan, order)}


def join(plan: Plan, *given: Part | None) -> Part | None:
    """One part from several. Superpixels that a seam cut are made whole, and merging goes on."""
    parts = list(_renumbered([part for part in given if part]))
    if len(parts) < 2:
        return parts[0] if parts else None
    sides = {key: side for part in parts for key, side in part.sides.items()}
    graphs = [part.graph for part in parts]
    inner = [(g.ends, g.borders, g.contacts, np.zeros(len(g.ends), bool)) for g in graphs]
    ends, borders, contacts, is_twin = map(
        np.concatenate, zip(*inner, *_close_seams(sides), strict=True)
    )
    graph = RegionGraph(np.concatenate([g.sums for g in graphs]), ends, borders, contacts)
    areas, links, levels, twins, heights = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("areas", "links", "levels", "twins", "heights")
    )
    spans = {index: span for part in parts for index, span in part.spans.items()}
    twins = np.concatenate([twins, contacts[is_twin]])
    whole = Part(spans, areas, links, levels, twins, graph, heights, sides)
    nodes = number_groups(len(heights), ends[is_twin])[1:] - 1
    return settle(whole.reduced(contract(graph, nodes), nodes), plan.merge_cost)


def number_leaves(whole: Part | None, plan: Plan, order: Sequence[Index]) -> list[np.ndarray]:
    """For each tile, 0 and then the region of each of its leaves: one cut of the hierarchy."""
    if whole is None:
        raise MottleError(NO_VALID_PIXEL)
    leaves = number_groups(len(whole.areas), whole.twins)[1:] - 1
    rising = np.argsort(whole.levels, kind="stable")
    hierarchy = Hierarchy(
        leaves=NO_PAIRS,
        leaf_areas=np.bincount(leaves, whole.areas).astype(np.int64),
        links=leaves[whole.links[rising]],
        levels=whole.levels[rising],
        level=DEFAULT_LEVEL if plan.piece_size is None else 0.0,
        region_size=plan.detail.region_size,
    )
    numbers = hierarchy.number_leaves(plan.detail)[1:][leaves]
    return [np.insert(numbers[slice(*whole.spans.get(index, (0, 0)))], 0, 0) for index in order]


def _renumbered(parts: Sequence[Part]) -> Iterator[Part]:
    """The parts, with their leaves and their graphs' regions numbered on from one to the next."""
    if sum(len(part.areas) for part in parts) >= 2**30:
        raise MottleError("the image has too many superpixels: raise region_size")
    leaf, node = 0, 0
    for part in parts:
        graph = part.graph
        yield replace(
            part,
            spans={index: (a + leaf, b + leaf) for index, (a, b) in part.spans.items()},
            links=part.links + leaf,
            twins=part.twins + leaf,
            graph=replace(graph, ends=graph.ends + node, contacts=graph.contacts + leaf),
            sides={
                key: replace(side, leaves=side.leaves + leaf, nodes=side.nodes + node)
                for key, side in part.sides.items()
            },
        )
        leaf, node = leaf + len(part.areas), node + len(part.heights)


def _close_seams(sides: dict[tuple[Index, int, int], Side]) -> Iterator[tuple[np.ndarray, ...]]:
    """Take out the sides that face each other, and give the borders between them.

    A run touches the leaf beyond its middle. The two are twins if both tiles saw one superpixel.
    """
    for (row, column), axis, after in list(sides):
        facing = (row + 1 - axis, column + axis), axis, 0
        if not after or facing not in sides:
            continue
        near, far = sides.pop(((row, column), axis, 1)), sides.pop(facing)
        beyond = np.searchsorted(far.runs[:, 0], near.runs.sum(axis=1) // 2, side="right") - 1
        yield (
            np.column_stack([near.nodes, far.nodes[beyond]]),
            near.borders,
            np.column_stack([near.leaves, far.leaves[beyond]]),
            near.goes_on & far.goes_on[beyond],
        )
