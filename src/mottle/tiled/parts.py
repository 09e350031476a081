"""The hierarchy of some tiles, as far as it can be built without the others."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.regions.costs import MergeCost
from mottle.regions.graph import RegionGraph
from mottle.regions.merging import merge

Index = tuple[int, int]

NO_PAIRS = np.empty((0, 2), np.int32)


@dataclass(frozen=True, eq=False)
class Side:
    """One side of a seam, as runs of valid pixels with the same two leaves on either hand.

    Run i is pixels `runs[i, 0]` up to `runs[i, 1]` of leaf `leaves[i]`, now in region `nodes[i]`
    of the graph. `goes_on[i]` if its superpixel crosses the seam. Only the side before a seam has
    `borders`, the statistics of each run's border.
    """

    runs: np.ndarray
    leaves: np.ndarray
    nodes: np.ndarray
    goes_on: np.ndarray
    borders: np.ndarray


@dataclass(frozen=True, eq=False)
class Part:
    """Leaves and the merges made so far, as in a `Hierarchy`, and the graph that is left.

    Attributes
    ----------
    spans : each tile's range of leaves
    twins : (n, 2), leaves that are halves of one superpixel
    heights : the level that each of the graph's regions has reached
    sides : the open seams, by (tile, axis, 0 for its start or 1 for its end)
    """

    spans: dict[Index, tuple[int, int]]
    areas: np.ndarray
    links: np.ndarray
    levels: np.ndarray
    twins: np.ndarray
    graph: RegionGraph
    heights: np.ndarray
    sides: dict[tuple[Index, int, int], Side]

    def reduced(self, graph: RegionGraph, owners: np.ndarray) -> "Part":
        """With a smaller graph, in which region i has become part of `owners[i]`."""
        heights = np.zeros(len(graph.sums), np.float32)
        np.maximum.at(heights, owners, self.heights)
        sides = {key: replace(side, nodes=owners[side.nodes]) for key, side in self.sides.items()}
        return replace(self, graph=graph, heights=heights, sides=sides)


def settle(part: Part, cost: MergeCost) -> Part:
    """Make every merge that does not have to wait for what lies beyond the open seams."""
    graph = part.graph
    frozen = np.zeros(len(part.heights), bool)
    for side in part.sides.values():
        frozen[side.nodes] = True
    # With its own number as each border's contact, a link tells both its leaves and its regions.
    places = np.arange(len(graph.ends), dtype=np.int32).repeat(2).reshape(-1, 2)
    merges = merge(
        replace(graph, contacts=places),
        cost,
        cost.grid.frame_area,
        frozen=frozen,
        heights=part.heights,
    )
    made, left = merges.links[:, 0], merges.graph.contacts[:, 0]
    part = part.reduced(replace(merges.graph, contacts=graph.contacts[left]), merges.owners)
    np.maximum.at(part.heights, merges.owners[graph.ends[made, 0]], merges.levels)
    links = np.concatenate([part.links, graph.contacts[made]])
    return replace(part, links=links, levels=np.concatenate([part.levels, merges.levels]))
