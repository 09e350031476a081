"""Regions at every level of detail, as a tree of merges over superpixels."""

import warnings
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.lazy import lazy
from mottle.compute.threads import run_bands
from mottle.core.errors import MottleError, check_number
from mottle.regions.adjacency import Adjacency, check_labels
from mottle.regions.detail import Detail
from mottle.regions.graph import list_pairs

# With a level's odds raised by this power of a size, a cut is about as fine as if built for it.
_ODDS_PER_SIZE = 1.25


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A sequence of merges. Any cut undoes the last few, so cuts nest and regions are connected.

    Attributes
    ----------
    leaves : (H, W) int32
        The finest regions, 1..n, and 0 where masked.
    leaf_areas : (n,) int64
        Their areas in pixels.
    links : (m, 2) int32
        For each merge in order, two leaves (counted from 0) that touch, one on each side.
        m is n less the number of separate pieces that the mask leaves.
    levels : (m,) float32
        The height of each merge, rising from 0 to 1.
    level : float
        The height of the default cut.
    region_size : int or None
        The size of the things that it was built to find, if one was named.
    """

    leaves: np.ndarray
    leaf_areas: np.ndarray
    links: np.ndarray
    levels: np.ndarray
    level: float
    workers: int = 1
    region_size: int | None = None

    @property
    def n_leaves(self) -> int:
        """The most regions that a cut can have."""
        return len(self.leaf_areas)

    @property
    def parents(self) -> np.ndarray:
        """Each node's parent: leaves first, then one node a merge. A root is its own parent."""
        return self._tree[0]

    @property
    def heights(self) -> np.ndarray:
        """Each node's height, in the order of `parents`. Leaves are at 0."""
        return np.concatenate([np.zeros(self.n_leaves, np.float32), self.levels])

    def cut(
        self,
        n_regions: int | None = None,
        *,
        region_size: int | None = None,
        level: float | None = None,
        min_size: int | None = None,
    ) -> np.ndarray:
        """Label the image at one level of detail.

        Give at most one of `n_regions`, `region_size` and `level`. The mask and connectivity take
        priority, then `min_size`, then the count.

        Parameters
        ----------
        n_regions : int, optional
            The number of regions, which is exact up to `n_leaves`.
        region_size : int, optional
            The typical area of the things to find, as in `segment`, if the hierarchy was built with
            one. If not, it sets the regions' mean area in pixels.
        level : float, optional
            From 0 to 1. Merges at or below this height are made.
        min_size : int, optional
            The least area of a region in pixels.

        Returns
        -------
        (H, W) int32 array
            Regions 1..R, in the order of their lowest leaves, and 0 where masked.
        """
        detail = Detail(n_regions, region_size, min_size)
        numbers = self.number_leaves(detail, level)
        if (self._count(detail) or 0) > self.n_leaves < self.leaf_areas.sum():
            warnings.warn(
                f"this hierarchy has only {self.n_leaves} regions: "
                "give n_regions or region_size to segment for a finer one",
                stacklevel=2,
            )
        return relabel(self.leaves, numbers, self.workers)

    def splits(self, min_size: int | None = None) -> np.ndarray:
        """The merges that a cut may undo, in order: those with `min_size` pixels on both sides."""
        return np.flatnonzero(self._tree[1] >= (min_size or 0))

    def number_leaves(self, detail: Detail, level: float | None = None) -> np.ndarray:
        """The region number of each value of `leaves` (so 0 comes first) in one cut."""
        splits = self.splits(detail.min_size)
        count = self._count(detail)
        if level is not None and not detail.is_free:
            raise MottleError("give level or a count or size of regions, not both")
        if count is None:
            level = self._level_for(detail.region_size) if level is None else level
            check_number("level", level, least=0, most=1)
            undone = splits[self.levels[splits] > level]
        else:
            n_pieces = self.n_leaves - len(self.links)
            undone = splits[max(0, len(splits) - max(0, count - n_pieces)) :]
        return number_groups(self.n_leaves, np.delete(self.links, undone, axis=0))

    def boundary_strength(self) -> np.ndarray:
        """(H, W) float32: the height at which a pixel joins its right and lower neighbours."""
        strength = np.zeros(self.leaves.shape, np.float32)
        pairs, spots = list_pairs(self.leaves)
        y, x, down = spots.T
        np.maximum.at(strength, (y - down, x - 1 + down), self._join_levels(pairs))
        return strength

    def adjacency(self, regions: np.ndarray | None = None) -> Adjacency:
        """Build the region adjacency graph, with each border's length and strength.

        Parameters
        ----------
        regions : (H, W) int array, optional
            Any cut, `leaves`, or other labels that are 0 where the image is masked. By default, the
            default cut.
        """
        regions = self.cut() if regions is None else check_labels(regions, self.leaves)
        pairs, spots = list_pairs(regions)
        y, x, down = spots.T
        leaves = np.stack([self.leaves[y - down, x - 1 + down], self.leaves[y, x]], axis=1) - 1
        return Adjacency.of(pairs, self._join_levels(leaves), int(regions.max()))

    def _join_levels(self, pairs: np.ndarray) -> np.ndarray:
        """The height at which each pair of touching leaves, counted from 0, are first one."""
        levels = np.zeros(len(pairs), np.float32)
        _join_levels(self.n_leaves, self.links, self.levels, pairs, levels)
        return levels

    def _count(self, detail: Detail) -> int | None:
        if detail.region_size is None or self.region_size is not None:
            return detail.n_regions
        return round(self.leaf_areas.sum() / detail.region_size)

    def _level_for(self, region_size: int | None) -> float:
        if region_size is None or self.region_size is None:
            return self.level
        raised = self.level * (region_size / self.region_size) ** _ODDS_PER_SIZE
        return raised / (raised + 1 - self.level)

    @lazy
    def _tree(self) -> tuple[np.ndarray, np.ndarray]:
        """Parents, and the area of the smaller side of each merge."""
        parents = np.arange(self.n_leaves + len(self.links), dtype=np.int32)
        areas = np.concatenate([self.leaf_areas, np.zeros(len(self.links), np.int64)])
        smaller = np.empty(len(self.links), np.int64)
        _grow_tree(self.links, parents, parents.copy(), areas, smaller)
        return parents, smaller

    def __repr__(self) -> str:
        return f"<Hierarchy of {self.n_leaves} leaves, cut by default at level {self.level:.2f}>"


def relabel(leaves: np.ndarray, numbers: np.ndarray, workers: int) -> np.ndarray:
    """`numbers[leaves]`, for int32 arrays."""
    labels = np.empty_like(leaves)
    height, width = labels.shape
    run_bands(_look_up, leaves, numbers, labels, rows=height, row_cost=width // 8, workers=workers)
    return labels


def number_groups(count: int, links: np.ndarray) -> np.ndarray:
    """0, then for each of `count` items its linked group's number, from 1 in order of items."""
    numbers = np.zeros(count + 1, np.int32)
    _number_groups(links, np.arange(count, dtype=np.int32), numbers)
    return numbers


@helper
def find_root(roots: np.ndarray, item: int) -> int:
    """The root of an item in a union-find forest, halving the path on the way."""
    while roots[item] != item:
        roots[item] = roots[roots[item]]
        item = roots[item]
    return item


@kernel
def _number_groups(links: np.ndarray, roots: np.ndarray, numbers: np.ndarray) -> None:
    for link in range(len(links)):
        first, second = find_root(roots, links[link, 0]), find_root(roots, links[link, 1])
        roots[max(first, second)] = min(first, second)
    count = 0
    for item in range(len(roots)):
        count += roots[item] == item
        numbers[item + 1] = count if roots[item] == item else numbers[roots[item] + 1]


@kernel
def _grow_tree(
    links: np.ndarray,
    parents: np.ndarray,
    roots: np.ndarray,
    areas: np.ndarray,
    smaller: np.ndarray,
) -> None:
    for link in range(len(links)):
        node = len(parents) - len(links) + link
        first, second = find_root(roots, links[link, 0]), find_root(roots, links[link, 1])
        parents[first] = parents[second] = roots[first] = roots[second] = node
        areas[node] = areas[first] + areas[second]
        smaller[link] = min(areas[first], areas[second])


@kernel
def _look_up(
    leaves: np.ndarray, numbers: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    for y in range(start, stop):
        for x in range(leaves.shape[1]):
            out[y, x] = numbers[np.uint32(leaves[y, x])]


@kernel
def _join_levels(
    count: int, links: np.ndarray, levels: np.ndarray, pairs: np.ndarray, out: np.ndarray
) -> None:
    """Union by size keeps the forest shallow; two leaves join at the latest link between them."""
    above, sizes = np.arange(count), np.ones(count, np.int64)
    joined_at = np.full(count, len(links))
    for link in range(len(links)):
        first, second = links[link, 0], links[link, 1]
        while above[first] != first:
            first = above[first]
        while above[second] != second:
            second = above[second]
        if sizes[first] > sizes[second]:
            first, second = second, first
        above[first], joined_at[first] = second, link
        sizes[second] += sizes[first]
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        while first != second:
            if joined_at[first] > joined_at[second]:
                first, second = second, first
            out[pair] = levels[joined_at[first]]
            first = above[first]
