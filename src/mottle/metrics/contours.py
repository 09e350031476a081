"""Thin the borders of a label map to lines, and pair two sets of lines pixel by pixel."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from mottle.compute.jit import helper, kernel

# A pixel's neighbours as (row, column) steps, anticlockwise from the right.
_AROUND = np.array([(0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1)])
_FREE = -1


@dataclass(frozen=True, eq=False)
class Contours:
    """Pixels (n, 2) in raster order. `before[y, x]` of them come before that place."""

    points: np.ndarray
    before: np.ndarray

    @classmethod
    def of(cls, lines: np.ndarray) -> "Contours":
        """From a map that is True on them."""
        framed = np.pad(lines, ((0, 0), (1, 0)))
        return cls(list_points(lines), framed.cumsum(dtype=np.int32).reshape(framed.shape))

    def match(self, points: np.ndarray, reach: float) -> np.ndarray:
        """Which `points` get a pixel of their own within `reach`, when as many as possible do.

        Where points compete, those nearest to the contours come first.
        """
        rows = np.arange(min(math.floor(reach) + 1, len(self.before)))
        spans = np.sqrt(reach**2 - rows**2).clip(max=self.before.shape[1]).astype(np.int64)
        gaps = np.full(len(points), np.inf)
        _measure_gaps(points, self.points, self.before, spans, gaps)
        order = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
        partners = np.full(len(points), _FREE)
        _augment(points, order, self.before, spans, partners)
        return partners != _FREE


def list_points(lines: np.ndarray) -> np.ndarray:
    """(n, 2): the rows and columns at which a map is True, in raster order."""
    return np.stack(np.divmod(np.flatnonzero(lines), lines.shape[1]), axis=1)


def trace_borders(labels: np.ndarray, labelled: np.ndarray | None) -> np.ndarray:
    """(H, W) bool: pixels whose 2×2 block, down and to the right, holds two labels, thinned."""
    height, width = labels.shape
    framed = np.zeros((height + 2, width + 2), bool)
    lines = framed[1:-1, 1:-1]
    for down, right in ((0, 1), (1, 0), (1, 1)):
        one, other = np.s_[: height - down, : width - right], np.s_[down:, right:]
        differs = labels[one] != labels[other]
        lines[one] |= differs if labelled is None else differs & labelled[one] & labelled[other]
    _thin(framed.reshape(-1), np.flatnonzero(framed), _AROUND @ (width + 2, 1), _removable())
    return lines


@cache
def _removable() -> np.ndarray:
    """(2, 256): the neighbourhoods whose middle each pass removes (Guo and Hall, 1989)."""
    bits = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(bool)
    sides, corners = bits[::2], bits[1::2]
    next_sides = np.roll(sides, -1, axis=0)
    crossings = (~sides & (corners | next_sides)).sum(axis=0)
    pairs = np.minimum((sides | corners).sum(axis=0), (corners | next_sides).sum(axis=0))
    simple = (crossings == 1) & (pairs >= 2) & (pairs <= 3)
    turned = (np.roll(bits, -turn, axis=0) for turn in (0, 4))
    return np.stack([simple & ~((x[1] | x[2] | ~x[7]) & x[0]) for x in turned])


@kernel
def _thin(lines: np.ndarray, places: np.ndarray, steps: np.ndarray, removable: np.ndarray) -> None:
    codes = np.empty(len(places), np.uint8)
    count, idle, turn = len(places), 0, 0
    while idle < 2:
        for at in range(count):
            code = 0
            for bit in range(8):
                code |= lines[places[at] + steps[bit]] << bit
            codes[at] = code
        kept = 0
        for at in range(count):
            lines[places[at]] = not removable[turn, codes[at]]
            places[kept] = places[at]
            kept += lines[places[at]]
        count, idle, turn = kept, idle + 1 if kept == count else 0, 1 - turn


@kernel
def _measure_gaps(
    points: np.ndarray, targets: np.ndarray, before: np.ndarray, spans: np.ndarray, gaps: np.ndarray
) -> None:
    """Each point's squared distance to the nearest target that is within `spans` of it."""
    for point in range(len(points)):
        y, x = points[point, 0], points[point, 1]
        for row in range(max(y - len(spans) + 1, 0), min(y + len(spans), len(before))):
            for target in _within(before, row, x, spans[abs(row - y)]):
                gaps[point] = min(gaps[point], (row - y) ** 2 + (targets[target, 1] - x) ** 2)


@kernel
def _augment(
    points: np.ndarray,
    order: np.ndarray,
    before: np.ndarray,
    spans: np.ndarray,
    partners: np.ndarray,
) -> None:
    """Give each point in turn a target, if need be by moving earlier points to other targets.

    What a failed search reached can never be freed, so later ones pass it over.
    """
    count = before[-1, -1]
    owners, reached_from = np.full(count, _FREE), np.full(count, _FREE)
    queue = np.empty(count, np.int64)
    for start in order:
        point, head, tail, found = start, 0, 0, _FREE
        while True:
            y, x = points[point, 0], points[point, 1]
            for row in range(max(y - len(spans) + 1, 0), min(y + len(spans), len(before))):
                for target in _within(before, row, x, spans[abs(row - y)]):
                    if reached_from[target] == _FREE:
                        reached_from[target], queue[tail] = point, target
                        tail += 1
                        found = target if owners[target] == _FREE else found
            if found != _FREE or head == tail:
                break
            point, head = owners[queue[head]], head + 1
        if found == _FREE:
            continue
        while found != _FREE:
            point = reached_from[found]
            owners[found] = point
            partners[point], found = found, partners[point]
        for at in range(tail):
            reached_from[queue[at]] = _FREE


@helper
def _within(before: np.ndarray, row: int, x: int, span: int) -> range:
    return range(before[row, max(x - span, 0)], before[row, min(x + span + 1, before.shape[1] - 1)])
