"""The 4-connected pieces of a label image, found on runs of equal pixels."""

from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.threads import run_bands
from mottle.regions.hierarchy import find_root, number_groups


def connected_pieces(labels: np.ndarray, workers: int = 1) -> tuple[np.ndarray, int]:
    """Number the 4-connected pieces of equal labels 1..n in raster order. Label 0 stays 0."""
    runs = _Runs.of(labels, workers)
    numbers, count = runs.number()
    return runs.paint(numbers, workers), count


def absorb_small(labels: np.ndarray, min_size: int, workers: int = 1) -> tuple[np.ndarray, int]:
    """`connected_pieces`, after those under `min_size` pixels have joined a neighbour.

    In rounds, with a limit that doubles up to `min_size`, each piece under the limit joins the
    neighbour with which it shares the longest border. A piece that touches no other stays.
    """
    runs = _Runs.of(labels, workers)
    numbers, count = runs.number()
    areas = np.bincount(numbers, runs.lengths, count + 1).astype(np.int64)
    borders = runs.borders(numbers, areas < min_size)
    owners = np.arange(count + 1, dtype=np.int32)
    limit = 1
    while limit < min(min_size, labels.size):
        limit = min(2 * limit, min_size)
        borders = _absorb_round(borders, owners, areas, limit)
    while len(borders) and areas[borders[:, :2]].min() < min_size:
        borders = _absorb_round(borders, owners, areas, min_size)
    links = np.stack([np.arange(count, dtype=np.int32), owners[1:] - 1], axis=1)
    groups = number_groups(count, links)
    return runs.paint(groups[numbers], workers), int(groups.max())


def _absorb_round(
    borders: np.ndarray, owners: np.ndarray, areas: np.ndarray, limit: int
) -> np.ndarray:
    heads, shared = np.full(len(owners), -1, np.int32), np.zeros(len(owners), np.int64)
    following = np.empty(2 * len(borders), np.int32)
    return borders[: _absorb(borders, owners, areas, limit, heads, following, shared)]


@dataclass(frozen=True, eq=False)
class _Runs:
    """Runs in raster order: those of row y are `firsts[y]` up to `firsts[y + 1]`."""

    shape: tuple[int, int]
    firsts: np.ndarray
    ends: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, workers: int) -> "_Runs":
        labels = np.require(labels, np.int32, ["C", "W"])
        height, width = labels.shape
        firsts = np.zeros(height + 1, np.int64)
        cost = width // 8 + 1
        run_bands(_count_runs, labels, firsts, rows=height, row_cost=cost, workers=workers)
        np.cumsum(firsts, out=firsts)
        ends, values = np.empty((2, firsts[-1]), np.int32)
        run_bands(
            _find_runs, labels, firsts, ends, values, rows=height, row_cost=cost, workers=workers
        )
        return cls((height, width), firsts, ends, values)

    @property
    def lengths(self) -> np.ndarray:
        lengths = np.diff(self.ends, prepend=0)
        lengths[self.firsts[:-1]] = self.ends[self.firsts[:-1]]
        return lengths

    def number(self) -> tuple[np.ndarray, int]:
        """The piece of each run, and the number of pieces."""
        numbers = np.arange(len(self.ends), dtype=np.int32)
        return numbers, _number_runs(self.firsts, self.ends, self.values, numbers)

    def borders(self, numbers: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Rows of (piece, piece, length) for the stretches of border of the `wanted` pieces."""
        borders = np.empty((3 * len(numbers), 3), np.int32)
        return borders[: _find_borders(self.firsts, self.ends, numbers, wanted, borders)]

    def paint(self, numbers: np.ndarray, workers: int) -> np.ndarray:
        out = np.empty(self.shape, np.int32)
        height, width = self.shape
        run_bands(
            _paint, self.firsts, self.ends, numbers, out,
            rows=height, row_cost=width // 8 + 1, workers=workers,
        )  # fmt: skip
        return out


@kernel
def _count_runs(labels: np.ndarray, firsts: np.ndarray, start: int, stop: int) -> None:
    for y in range(start, stop):
        count = 1
        for x in range(labels.shape[1] - 1):
            count += labels[y, x] != labels[y, x + 1]
        firsts[y + 1] = count


@kernel
def _find_runs(
    labels: np.ndarray,
    firsts: np.ndarray,
    ends: np.ndarray,
    values: np.ndarray,
    start: int,
    stop: int,
) -> None:
    width = labels.shape[1]
    for y in range(start, stop):
        run = firsts[y]
        for x in range(width - 1):  # Writing at every pixel is cheaper than a branch.
            ends[np.uint64(run)] = x + 1
            run += labels[y, x] != labels[y, x + 1]
        ends[run] = width
        for run in range(firsts[y], firsts[y + 1]):
            values[run] = labels[y, ends[run] - 1]


@kernel
def _number_runs(
    firsts: np.ndarray, ends: np.ndarray, values: np.ndarray, roots: np.ndarray
) -> int:
    """Join runs that overlap an equal one above, then replace each root by its piece's number."""
    for y in range(1, len(firsts) - 1):
        above, below = firsts[y - 1], firsts[y]
        while above < firsts[y]:
            if values[above] == values[below]:
                first, second = find_root(roots, above), find_root(roots, below)
                roots[max(first, second)] = min(first, second)
            above, below = (
                above + (ends[above] <= ends[below]),
                below + (ends[below] <= ends[above]),
            )
    count = 0
    for run in range(len(roots)):
        if values[run] == 0:
            roots[run] = 0
        elif roots[run] == run:
            count += 1
            roots[run] = count
        else:
            roots[run] = roots[roots[run]]
    return count


@kernel
def _find_borders(
    firsts: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    wanted: np.ndarray,
    borders: np.ndarray,
) -> int:
    count = 0
    for y in range(len(firsts) - 1):
        for run in range(firsts[y] + 1, firsts[y + 1]):
            left, right = numbers[run - 1], numbers[run]
            borders[count, 0], borders[count, 1], borders[count, 2] = left, right, 1
            count += (min(left, right) > 0) & (wanted[left] | wanted[right])
        above, below, x = firsts[max(y - 1, 0)], firsts[y], 0
        while above < firsts[y]:
            upper, lower, end = numbers[above], numbers[below], min(ends[above], ends[below])
            borders[count, 0], borders[count, 1], borders[count, 2] = upper, lower, end - x
            count += (upper != lower) & (min(upper, lower) > 0) & (wanted[upper] | wanted[lower])
            above, below, x = above + (ends[above] == end), below + (ends[below] == end), end
    return count


@kernel
def _absorb(
    borders: np.ndarray,
    owners: np.ndarray,
    areas: np.ndarray,
    limit: int,
    heads: np.ndarray,
    following: np.ndarray,
    shared: np.ndarray,
) -> int:
    """Let each piece under `limit` join a neighbour, then drop the borders that are gone.

    Each side of a border is an entry in a linked list of its piece, `heads` then `following`.
    """
    for entry in range(2 * len(borders)):
        piece = borders[entry >> 1, entry & 1]
        if areas[piece] < limit:
            following[entry], heads[piece] = heads[piece], entry
    for piece in range(len(owners)):
        if heads[piece] < 0 or areas[piece] >= limit:
            continue
        chosen, entry = piece, heads[piece]
        while entry >= 0:
            other = find_root(owners, borders[entry >> 1, 1 - (entry & 1)])
            if other != piece:
                shared[other] += borders[entry >> 1, 2]
                chosen = other if shared[other] > shared[chosen] else chosen
            entry = following[entry]
        entry = heads[piece]
        while entry >= 0:
            shared[find_root(owners, borders[entry >> 1, 1 - (entry & 1)])] = 0
            entry = following[entry]
        if chosen != piece:
            owners[piece] = chosen
            areas[chosen] += areas[piece]
    kept = 0
    for border in range(len(borders)):
        first, second = find_root(owners, borders[border, 0]), find_root(owners, borders[border, 1])
        borders[kept, 0], borders[kept, 1], borders[kept, 2] = first, second, borders[border, 2]
        kept += first != second
    return kept


@kernel
def _paint(
    firsts: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    for y in range(start, stop):
        begin = 0
        for run in range(firsts[y], firsts[y + 1]):
            number = numbers[run]
            for x in range(begin, ends[run]):
                out[y, np.uint64(x)] = number
            begin = ends[run]
