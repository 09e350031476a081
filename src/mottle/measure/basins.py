"""A watershed of a height map (*relief*), which merges peaks unless a deep saddle parts them.

A *hill* is one peak's basin, and a *pass* is the saddle between two hills.
"""

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.measure.sums import count_labels
from mottle.regions.hierarchy import find_root, number_groups
from mottle.regions.pieces import connected_pieces

# A chip has under one part in this many of its neighbour's area.
_CHIP_RATIO = 10
# The square of their contact is over this many times its area. A half disc has 2.5.
_CHIP_CONTACT = 2
_DIAGONAL = np.float32(0.5**0.5)


def split_hills(relief: np.ndarray, inside: np.ndarray, ratio: float, slack: float) -> np.ndarray:
    """(H, W) int32: 4-connected labels from 1 that cover `inside`. See `merge_hills`."""
    heights = np.full((len(inside) + 2, inside.shape[1] + 2), -1, np.float32)
    np.copyto(heights[1:-1, 1:-1], relief, where=inside)
    tops = np.zeros(heights.shape, np.int32)
    _climb(heights.reshape(-1), heights.shape[1], tops.reshape(-1))
    hills, count = connected_pieces(tops)
    flat, levels, line = hills.reshape(-1), heights.reshape(-1), hills.shape[1]
    found = [find_passes(flat[:-at], flat[at:], levels[:-at], levels[at:]) for at in (1, line)]
    ends, passes = map(np.concatenate, zip(*found, strict=True))
    numbers = merge_hills(find_peaks(hills, heights, count), ends - 1, passes, ratio, slack)
    return numbers.take(hills[1:-1, 1:-1])


def join_chips(labels: np.ndarray) -> np.ndarray:
    """Give each chip back to its particle: a much smaller piece that lies along it with no neck."""
    areas, found = count_labels(labels, int(labels.max())), []
    for near, far in (labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]):
        at = np.nonzero((near != far) & (np.minimum(near, far) > 0))
        pairs = np.column_stack([near[at], far[at]])
        found.append(np.take_along_axis(pairs, areas[pairs].argsort(axis=1), axis=1))
    keys, contacts = np.unique(np.concatenate(found).view(np.int64), return_counts=True)
    order = np.argsort(-contacts, kind="stable")
    pairs = keys[order].view(np.int32).reshape(-1, 2)
    small, large = areas[pairs].T
    chips = pairs[(small * _CHIP_RATIO < large) & (contacts[order] ** 2 > _CHIP_CONTACT * small)]
    chips = chips[np.unique(chips[:, 0], return_index=True)[1]]  # Each by its longest contact.
    return number_groups(len(areas) - 1, chips - 1).take(labels)


def find_peaks(labels: np.ndarray, relief: np.ndarray, count: int) -> np.ndarray:
    """The greatest height of labels 1..`count`."""
    peaks = np.zeros(count + 1, np.float32)
    _raise_peaks(labels.ravel(), relief.ravel(), peaks)
    return peaks[1:]


def find_passes(
    near: np.ndarray,
    far: np.ndarray,
    near_heights: np.ndarray,
    far_heights: np.ndarray,
    *,
    is_one_image: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of labels that face each other in two flat arrays, and the height of each crossing."""
    ends, passes = np.empty((len(near) + 1, 2), np.int32), np.empty(len(near) + 1, np.float32)
    count = _list_passes(near, far, near_heights, far_heights, is_one_image, ends, passes)
    return ends[:count].copy(), passes[:count].copy()


def merge_hills(
    peaks: np.ndarray, ends: np.ndarray, passes: np.ndarray, ratio: float, slack: float
) -> np.ndarray:
    """0, then each hill's group from 1. `ends` are the two hills, from 0, of each pass.

    From the highest pass down, two groups join if pass > `ratio` · lower peak − `slack`.
    """
    order = np.argsort(-passes, kind="stable")
    ends, joins = ends[order], np.zeros(len(order), bool)
    roots = np.arange(len(peaks), dtype=np.int32)
    _flood(peaks, ends, passes[order], float(ratio), float(slack), roots, joins)
    return number_groups(len(peaks), ends[joins])


@helper
def _steeper(best: tuple, at: int, rise: float) -> tuple:
    return (at, rise) if rise > best[1] else best


@kernel
def _climb(heights: np.ndarray, line: int, tops: np.ndarray) -> None:
    """Follow the steepest ascent from each pixel to its peak. On a plateau, go up or left."""
    for at in range(line, len(heights) - line):
        own = heights[at]
        if own >= 0:
            best = at, np.float32(0)
            for step in (-1, -line):
                if heights[at + step] == own:
                    best = at + step, np.float32(0)
            for step in (-1, 1, -line, line):
                best = _steeper(best, at + step, heights[at + step] - own)
            for step in (-line - 1, -line + 1, line - 1, line + 1):
                best = _steeper(best, at + step, (heights[at + step] - own) * _DIAGONAL)
            tops[at] = best[0]
    for at in range(len(tops)):
        if tops[at]:
            tops[at] = find_root(tops, at)


@kernel
def _raise_peaks(labels: np.ndarray, heights: np.ndarray, peaks: np.ndarray) -> None:
    for at in range(len(labels)):
        label = labels[at]
        if label:
            peaks[label] = max(peaks[label], heights[at])


@kernel
def _list_passes(
    near: np.ndarray,
    far: np.ndarray,
    near_heights: np.ndarray,
    far_heights: np.ndarray,
    is_one_image: bool,
    ends: np.ndarray,
    passes: np.ndarray,
) -> int:
    """A run of crossings between the same two labels counts once, by its highest."""
    count, last = 0, (np.int64(0), np.int64(0))
    for at in range(len(near)):
        one, other = np.int64(near[at]), np.int64(far[at])
        if one and other and not (is_one_image and one == other):
            if (one, other) != last:
                ends[count, 0], ends[count, 1], passes[count] = one, other, 0
                count, last = count + 1, (one, other)
            passes[count - 1] = max(passes[count - 1], min(near_heights[at], far_heights[at]))
    return count


@kernel
def _flood(
    peaks: np.ndarray,
    ends: np.ndarray,
    passes: np.ndarray,
    ratio: float,
    slack: float,
    roots: np.ndarray,
    joins: np.ndarray,
) -> None:
    """A group's root is its highest hill."""
    for at in range(len(passes)):
        low, high = find_root(roots, ends[at, 0]), find_root(roots, ends[at, 1])
        if peaks[low] > peaks[high]:
            low, high = high, low
        if low != high and passes[at] > ratio * peaks[low] - slack:
            roots[low], joins[at] = high, True
