"""Merge regions in rounds: cost every border at once, and join the cheapest that do not clash."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel
from mottle.regions.graph import AREA, RegionGraph, contract
from mottle.regions.hierarchy import number_groups

# With more than this many regions in a frame, a round considers this many borders for each.
# Larger rounds are faster; smaller ones decide on fresher statistics.
_PACE = ((200, 0.9), (40, 0.45), (0, 0.3))
# A region may take in any number of neighbours in one round if they are this much smaller.
# Otherwise a background with many holes would need a round for each.
_SPECK_RATIO = 32
# A region whose cheapest border must wait for the next round takes none that costs this much more.
# Otherwise, among many things, their background joins them before it has joined itself.
_PATIENCE = 0.05
_FREE, _HOST, _TAKEN, _WAITING = range(4)


@dataclass(frozen=True, eq=False)
class Merges:
    """`links` and `levels` as in `Hierarchy`, the graph left, and each region's place in it."""

    links: np.ndarray
    levels: np.ndarray
    graph: RegionGraph
    owners: np.ndarray


def merge(
    graph: RegionGraph,
    cost: Callable[[RegionGraph], np.ndarray],
    frame_area: float,
    *,
    frozen: np.ndarray | None = None,
    heights: np.ndarray | None = None,
    stop: float = 1.0,
    fewest: int = 1,
    patience: float = _PATIENCE,
) -> Merges:
    """Merge until no border costs `stop` or less, or until only the `fewest` regions are left.

    A merge's level is the highest cost in it.
    Regions marked `frozen` stay as they are, and one that would join them first waits too.
    `heights` are the levels that earlier merges have brought the regions to.
    """
    count = len(graph.sums)
    owners = np.arange(count, dtype=np.int32)
    heights = np.zeros(count, np.float32) if heights is None else heights.copy()
    frozen = np.zeros(count, bool) if frozen is None else frozen
    frames = max(1.0, graph.sums[:, AREA].sum(dtype=np.float64) / frame_area)
    links, levels = [np.empty((0, 2), np.int32)], [np.empty(0, np.float32)]
    while len(graph.ends) and count > fewest:
        costs = cost(graph)
        pace = next(share for least, share in _PACE if count / frames > least)
        chosen, reached = np.empty(count, np.int64), np.empty(count, np.float32)
        made = _choose(
            _rising(costs), costs, graph.ends, graph.sums, max(1, int(pace * count)), stop,
            patience, frozen * np.uint8(_WAITING), heights, chosen, reached,
        )  # fmt: skip
        if not made:
            break
        made = min(made, count - fewest)
        links.append(graph.contacts.take(chosen[:made], axis=0))
        levels.append(reached[:made])
        numbers = number_groups(count, graph.ends.take(chosen[:made], axis=0))[1:] - 1
        graph, owners, count = contract(graph, numbers), numbers.take(owners), count - made
        heights, frozen = _carry(numbers, count, heights, frozen)
    order = _rising(all_levels := np.concatenate(levels))
    return Merges(np.concatenate(links)[order], all_levels[order], graph, owners)


def _rising(values: np.ndarray) -> np.ndarray:
    """A stable argsort of float32 values of 0 or more, by one quick sort of packed keys."""
    keys = values.view(np.int32).astype(np.int64) << 32 | np.arange(len(values))
    keys.sort()
    return keys & 0xFFFFFFFF


@kernel
def _carry(
    numbers: np.ndarray, count: int, heights: np.ndarray, frozen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The highest of each joined region's parts, and whether any is frozen."""
    highest, any_frozen = np.zeros(count, np.float32), np.zeros(count, np.bool_)
    for part, number in enumerate(numbers):
        highest[number] = max(highest[number], heights[part])
        any_frozen[number] |= frozen[part]
    return highest, any_frozen


@kernel
def _choose(
    order: np.ndarray,
    costs: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
    quota: int,
    stop: float,
    patience: float,
    states: np.ndarray,
    heights: np.ndarray,
    chosen: np.ndarray,
    levels: np.ndarray,
) -> int:
    """Pick, from the `quota` cheapest borders, those that share no region, and raise `heights`."""
    made, cheapest = 0, np.full(len(states), np.inf, np.float32)
    for border in order:
        if quota == 0 or costs[border] > stop:
            break
        small, large = ends[border, 0], ends[border, 1]
        if sums[small, AREA] > sums[large, AREA]:
            small, large = large, small
        if states[small] == _WAITING or states[large] == _WAITING:
            for end in (small, large):
                states[end] = _WAITING if states[end] == _FREE else states[end]
            continue
        quota -= 1
        for end in (small, large):
            cheapest[end] = min(cheapest[end], costs[border])
        if costs[border] > min(cheapest[small], cheapest[large]) + patience:
            continue
        speck = states[large] == _HOST and sums[small, AREA] * _SPECK_RATIO < sums[large, AREA]
        if states[small] == _FREE and (states[large] == _FREE or speck):
            states[small], states[large] = _TAKEN, _HOST
            heights[large] = max(costs[border], heights[small], heights[large])
            chosen[made], levels[made] = border, heights[large]
            made += 1
    return made
