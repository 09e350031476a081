"""Which regions touch, with the length and strength of each border."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mottle.core.errors import MottleError, import_extra
from mottle.core.words import counted
from mottle.regions.graph import group_borders

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Adjacency:
    """The region adjacency graph: one entry for each pair of regions that share a pixel's edge.

    Attributes
    ----------
    pairs : (m, 2) int32
        The regions' numbers, the lower first, in rising order.
    length : (m,) int64
        The edges of pixels that they share.
    strength : (m,) float32
        The level, from 0 to 1, at which the hierarchy joins the two sides: its mean along them.
    n_regions : int
        The highest region number.
    """

    pairs: np.ndarray
    length: np.ndarray
    strength: np.ndarray
    n_regions: int

    @classmethod
    def of(cls, pairs: np.ndarray, levels: np.ndarray, n_regions: int) -> "Adjacency":
        """From the regions, counted from 0, and the level at each edge between two pixels."""
        places, ends = group_borders(pairs)
        length = np.bincount(places)
        strength = (np.bincount(places, levels) / length).astype(np.float32)
        order = np.lexsort(ends.T[::-1])
        return cls(ends[order] + 1, length[order], strength[order], n_regions)

    def to_scipy(self, weight: Literal["length", "strength"] = "length") -> "csr_array":
        """Convert to a symmetric sparse matrix, in which region r is row r − 1.

        Parameters
        ----------
        weight : {"length", "strength"}
            What the matrix's entries hold.
        """
        from scipy.sparse import csr_array

        if weight not in ("length", "strength"):
            raise MottleError(f'weight must be "length" or "strength", not {weight!r}')
        rows, columns = np.vstack([self.pairs, self.pairs[:, ::-1]]).T - 1
        values = np.tile(getattr(self, weight), 2)
        return csr_array((values, (rows, columns)), (self.n_regions, self.n_regions))

    def to_networkx(self) -> Any:
        """A `networkx.Graph` of the regions' numbers, whose edges have `length` and `strength`."""
        networkx = import_extra("networkx", "graph")
        graph = networkx.empty_graph(range(1, self.n_regions + 1))
        borders = zip(
            self.pairs.tolist(), self.length.tolist(), self.strength.tolist(), strict=True
        )
        graph.add_edges_from(
            (*pair, {"length": length, "strength": strength}) for pair, length, strength in borders
        )
        return graph

    def __repr__(self) -> str:
        regions, borders = counted(self.n_regions, "region"), counted(len(self.pairs), "border")
        return f"<Adjacency: {regions}, {borders}>"


def check_labels(regions: Any, leaves: np.ndarray) -> np.ndarray:
    """A caller's regions as int32, if they label the same image as `leaves`."""
    regions = np.asarray(regions)
    if regions.shape != leaves.shape or regions.dtype.kind not in "iu":
        raise MottleError(
            f"regions must be integers of shape {leaves.shape}, "
            f"not {regions.dtype} of shape {regions.shape}"
        )
    if regions.min() < 0 or regions.max() > regions.size or regions[leaves == 0].any():
        raise MottleError("regions must be numbered from 1, and be 0 where the image is masked")
    return np.require(regions, np.int32, ["C", "W"])
