"""The perimeter and the convex hull of each label, as scikit-image's `regionprops` defines them."""

from collections.abc import Callable, Iterable

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.measure.ground import Steps

# Gives (h + 2·HALO, w + 2·HALO) int32 blocks that cover the labels, each with its core's origin.
Blocks = Callable[[], Iterable[tuple[np.ndarray, tuple[int, int]]]]

HALO = 2
_ACROSS, _DOWN, _FALLING, _RISING = range(4)
_FAR = 1 << 29


def perimeters(blocks: Blocks, count: int, steps: Steps) -> np.ndarray:
    """The length of the line through the centres of each label's outer pixels, round holes too."""
    links = np.zeros((count, 4))
    for framed, _ in blocks():
        _count_links(framed, links)
    a, b, d, e = steps
    lengths = np.hypot(a, d), np.hypot(b, e), np.hypot(a + b, d + e), np.hypot(a - b, d - e)
    return np.sum([own * length for own, length in zip(links.T, lengths, strict=True)], axis=0)


def hulls(blocks: Blocks, count: int, steps: Steps) -> np.ndarray:
    """(3, count): the pixels in each label's convex hull, and its greatest and least width."""
    tops, bottoms = np.full(count, _FAR), np.full(count, -1)
    for framed, (top, _) in blocks():
        _span_rows(framed, top, tops, bottoms)
    starts = np.append(0, np.cumsum(bottoms - tops + 1))
    # Each row's first column, and its last one negated, so that both sides are treated alike.
    sides = np.full((2, starts[-1]), _FAR, np.int32)
    for framed, (top, left) in blocks():
        _span_columns(framed, starts[:-1] - tops + top, left, sides)
    out, room = np.empty((3, count)), 4 * int(np.diff(starts).max(initial=0)) + 2
    frames = np.ascontiguousarray(np.broadcast_to(np.transpose(steps), (count, 4)), np.float64)
    _measure_hulls(sides, starts, frames, np.empty((room, 2), np.int64), np.empty((room, 2)), out)
    return out


@helper
def _is_outer(labels: np.ndarray, y: int, x: int, label: int) -> bool:
    """Whether a pixel has this label, and one of its four neighbours another."""
    upright = (labels[y - 1, x] != label) | (labels[y + 1, x] != label)
    sideways = (labels[y, x - 1] != label) | (labels[y, x + 1] != label)
    return (labels[y, x] == label) & (upright | sideways)


@kernel
def _count_links(labels: np.ndarray, links: np.ndarray) -> None:
    """Each outer pixel is a straight step, a diagonal one or half of each, by its outer neighbours.

    The cases are those of Benkrid, Crookes and Benkrid (2000), kept apart here by direction.
    """
    for y in range(HALO, labels.shape[0] - HALO):
        for x in range(HALO, labels.shape[1] - HALO):
            label = labels[y, x]
            if label == 0 or not _is_outer(labels, y, x, label):
                continue
            across = down = falling = rising = 0
            for side in (-1, 1):
                across += _is_outer(labels, y, x + side, label)
                down += _is_outer(labels, y + side, x, label)
                falling += _is_outer(labels, y + side, x + side, label)
                rising += _is_outer(labels, y + side, x - side, label)
            beside, corners = across + down, falling + rising
            if 2 <= beside <= 3 and corners <= 2:
                straight = 1.0
            elif beside == 1 and 1 <= corners <= 2:
                straight = 0.5
            elif beside <= 1 and corners == beside + 2:
                straight = 0.0
            else:
                continue
            links[label - 1, _ACROSS] += straight * across / max(beside, 1)
            links[label - 1, _DOWN] += straight * down / max(beside, 1)
            links[label - 1, _FALLING] += (1 - straight) * falling / max(corners, 1)
            links[label - 1, _RISING] += (1 - straight) * rising / max(corners, 1)


@kernel
def _span_rows(labels: np.ndarray, top: int, tops: np.ndarray, bottoms: np.ndarray) -> None:
    for y in range(labels.shape[0] - 2 * HALO):
        last = 0
        for label in labels[y + HALO, HALO:-HALO]:
            if label != last and label != 0:
                tops[label - 1] = min(tops[label - 1], top + y)
                bottoms[label - 1] = max(bottoms[label - 1], top + y)
            last = label


@kernel
def _span_columns(labels: np.ndarray, offsets: np.ndarray, left: int, sides: np.ndarray) -> None:
    width = labels.shape[1] - 2 * HALO
    for y in range(labels.shape[0] - 2 * HALO):
        line, first = labels[y + HALO, HALO:], 0
        for x in range(width):
            if line[x] != line[x + 1] or x == width - 1:
                if line[x] != 0:
                    row = offsets[line[x] - 1] + y
                    sides[0, row] = min(sides[0, row], left + first)
                    sides[1, row] = min(sides[1, row], -left - x)
                first = x + 1


@helper
def _chain(side: np.ndarray, corners: np.ndarray) -> int:
    """One side of the hull of the middles of the pixels' edges, as (y, x) in half pixels."""
    count = 0
    for y in range(-1, 2 * len(side)):
        x = 2 * min(side[max(y, 0) // 2], side[min((y + 1) // 2, len(side) - 1)]) - (y % 2 == 0)
        while count >= 2:
            y0, x0 = corners[count - 2, 0], corners[count - 2, 1]
            if (corners[count - 1, 1] - x0) * (y - y0) < (x - x0) * (corners[count - 1, 0] - y0):
                break
            count -= 1
        corners[count, 0], corners[count, 1] = y, x
        count += 1
    return count


@helper
def _fill(side: np.ndarray, corners: np.ndarray) -> None:
    """Move each row's end out to the last pixel whose centre is in the hull."""
    at = 0
    for row in range(len(side)):
        while corners[at + 1, 0] < 2 * row:
            at += 1
        y0, x0, y1, x1 = corners[at, 0], corners[at, 1], corners[at + 1, 0], corners[at + 1, 1]
        side[row] = -(-(x0 * (y1 - y0) + (x1 - x0) * (2 * row - y0)) // (2 * (y1 - y0)))


@helper
def _widths(points: np.ndarray) -> tuple[float, float]:
    """The greatest and the least width of a convex polygon. The least is square to an edge."""
    longest, narrowest = 0.0, np.inf
    for one in range(len(points)):
        x, y = points[one, 0], points[one, 1]
        dx, dy, far = points[one - 1, 0] - x, points[one - 1, 1] - y, 0.0
        for other in range(len(points)):
            u, v = points[other, 0] - x, points[other, 1] - y
            longest, far = max(longest, u * u + v * v), max(far, abs(u * dy - v * dx))
        if dx != 0 or dy != 0:
            narrowest = min(narrowest, far / np.sqrt(dx * dx + dy * dy))
    return np.sqrt(longest), narrowest


@kernel
def _measure_hulls(
    sides: np.ndarray,
    starts: np.ndarray,
    frames: np.ndarray,
    corners: np.ndarray,
    points: np.ndarray,
    out: np.ndarray,
) -> None:
    """Widths are those of the hull's own pixels, once `frames` have put them in physical units."""
    for label in range(len(frames)):
        a, b, d, e = frames[label, 0], frames[label, 1], frames[label, 2], frames[label, 3]
        area, total = starts[label + 1] - starts[label], 0
        for which in range(2):
            side = sides[which, starts[label] : starts[label + 1]]
            _chain(side, corners)
            _fill(side, corners)
            for end in side:
                area -= end
            count = _chain(side, corners)
            for at in range(count):
                corner = count - 1 - at if which else at
                y, x = corners[corner, 0] / 2, corners[corner, 1] * (0.5 - which)
                points[total + at, 0], points[total + at, 1] = a * x + b * y, d * x + e * y
            total += count
        out[0, label] = area
        out[1, label], out[2, label] = _widths(points[:total])
