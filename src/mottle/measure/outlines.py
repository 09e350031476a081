"""The outlines of regions, along the edges of pixels: valid polygons with no gap between them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.errors import check_number
from mottle.core.image import Image

_LABEL, _START = 0, 1
# In pixels. A projection bends a straight edge, and would make a longer one cross its neighbours.
_LONGEST_EDGE = 16


@dataclass(frozen=True, eq=False)
class Outlines:
    """Polygons as flat arrays, in the layout of `shapely.to_ragged_array`.

    Polygon p outlines `labels[p]`, with rings `polygons[p]` up to `polygons[p + 1]`: its shell,
    then its holes. Ring r is `points[rings[r] : rings[r + 1]]`, (x, y) pairs whose last is its
    first. A shell has a positive signed area. Neighbours have the same points where they touch.
    """

    labels: np.ndarray
    points: np.ndarray
    rings: np.ndarray
    polygons: np.ndarray

    @classmethod
    def of_shapes(cls, labels: np.ndarray, shapes: np.ndarray) -> "Outlines":
        """From shapely polygons, one a label."""
        import shapely

        _, points, (rings, polygons) = shapely.to_ragged_array(shapely.orient_polygons(shapes))
        return cls(labels, points, rings, polygons)

    def shapes(self) -> np.ndarray:
        """As shapely polygons."""
        import shapely

        kind = shapely.GeometryType.POLYGON
        return shapely.from_ragged_array(
            kind, self.points.astype(float), (self.rings, self.polygons)
        )

    def simplified(self, tolerance: float) -> "Outlines":
        """Without the corners of shared borders that enclose under `tolerance`² square pixels."""
        check_number("simplify", tolerance, least=0)
        if tolerance == 0 or not len(self.labels):
            return self
        import shapely

        shapes = shapely.coverage_simplify(self.shapes(), tolerance, simplify_boundary=False)
        return self.of_shapes(self.labels, shapes)

    def densified(self, longest: float | np.ndarray) -> "Outlines":
        """With points added until no edge is over `longest`, so that a projection can bend it."""
        ends = np.roll(self.points, -1, axis=0)
        parts = np.ceil(np.hypot(*(ends - self.points).T) / longest).astype(np.intp).clip(1)
        parts[self.rings[1:] - 1] = 1
        firsts = np.concatenate([[0], np.cumsum(parts)])
        edge = np.repeat(np.arange(len(parts)), parts)
        done, whole = (np.arange(firsts[-1]) - firsts[edge])[:, None], parts[edge, None]
        # This form gives the same points from either end, so neighbours still agree.
        points = (self.points[edge] * (whole - done) + ends[edge] * done) / whole
        return replace(self, points=points, rings=firsts[self.rings])

    def placed(self, image: Image, *, bends: bool = False) -> "Outlines":
        """In an image's map coordinates or finest pixels, ready for a projection that `bends`."""
        if (place := image.georeference) is None:
            rows, columns = image.to_whole(self.points[:, 1], self.points[:, 0])
            return replace(self, points=np.column_stack([columns, rows]))
        dense = self.densified(_LONGEST_EDGE) if bends or place.control_points else self
        moved = replace(dense, points=np.column_stack(place.to_map(*dense.points.T[::-1])))
        a, b, _, d, e, _ = place.transform
        return moved.reversed() if a * e < b * d else moved

    def reversed(self) -> "Outlines":
        """With every ring running the other way."""
        mirrors = np.repeat(self.rings[:-1] + self.rings[1:] - 1, np.diff(self.rings))
        return replace(self, points=self.points[mirrors - np.arange(len(mirrors))])


class Polygons(NamedTuple):
    """Batches of outlines in an image's pixels, and a table whose row i is that of label i + 1."""

    batches: Iterable[Outlines]
    table: dict[str, np.ndarray]
    image: Image


def trace_outlines(regions: np.ndarray) -> Outlines:
    """Outline each region over 0, in time linear in the pixels. Each must be 4-connected."""
    framed = np.pad(regions.astype(np.int32, copy=False), 1)
    n_tops = np.count_nonzero(framed[1:] != framed[:-1])
    n_edges = 2 * (n_tops + np.count_nonzero(framed[:, 1:] != framed[:, :-1]))
    points, found = np.empty((n_edges + n_tops, 2), np.int32), np.empty((n_tops + 1, 2), np.int64)
    n_rings = _trace(framed.ravel(), framed.shape[1], np.zeros(framed.size, bool), points, found)
    owners, starts = found[:n_rings, _LABEL], found[: n_rings + 1, _START]
    order = np.argsort(owners, kind="stable")  # A region's first ring in raster order is its shell.
    lengths = np.diff(starts)[order]
    rings = np.concatenate([[0], np.cumsum(lengths)])
    sources = np.repeat(starts[order] - rings[:-1], lengths) + np.arange(rings[-1])
    polygons = np.flatnonzero(np.diff(owners[order], prepend=0, append=0))
    polygons = polygons if n_rings else np.zeros(1, np.intp)
    return Outlines(owners[order][polygons[:-1]], points.take(sources, axis=0), rings, polygons)


@kernel
def _trace(
    labels: np.ndarray, width: int, walked: np.ndarray, points: np.ndarray, rings: np.ndarray
) -> int:
    """Walk round each ring with its region on the right, from the first top edge not yet walked.

    The walker stands on pixel `inside`; `ahead` and `left` are steps in the flat array. It keeps
    the corners where it turns or where its neighbour changes. Where a region touches itself at a
    corner, it crosses over, which splits the border there into a shell and a hole, as is valid.
    """
    n_rings, n_points = 0, 0
    for start in range(width, len(labels)):
        label = labels[start]
        if label == 0 or labels[start - width] == label or walked[start]:
            continue
        rings[n_rings, _LABEL], rings[n_rings, _START] = label, n_points
        n_rings += 1
        inside, ahead, left = start, 1, -width
        x, y, dx, dy = start % width - 1, start // width - 1, 1, 0
        points[n_points, 0], points[n_points, 1] = x, y
        n_points += 1
        while ahead != 1 or not walked[inside]:
            walked[inside] |= ahead == 1
            x, y = x + dx, y + dy
            points[n_points, 0], points[n_points, 1] = x, y
            n_points += 1
            if labels[inside + ahead + left] == label:
                inside, ahead, left, dx, dy = inside + ahead + left, left, -ahead, dy, -dx
            elif labels[inside + ahead] != label:
                ahead, left, dx, dy = -left, ahead, -dy, dx
            else:
                n_points -= labels[inside + left] == labels[inside + ahead + left]
                inside += ahead
    rings[n_rings, _START] = n_points
    return n_rings
