"""Regions and the borders between them, described by statistics that add up when they merge."""

from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel

# A region's sums: single numbers, then groups of GROUP columns that are compared as vectors.
GROUP = 16
(AREA, SAMPLES, L, A, B, GRAIN, GRADIENT, CHANCE) = range(8)
(L_SQUARED, AB_SQUARED, KINSHIP_SQUARED, TEXTURE_SQUARED) = range(8, 12)
(L_BINS, A_BINS, B_BINS, GRADIENT_BINS, TEXTURE, KINSHIP, N_SUMS) = range(GROUP, 8 * GROUP, GROUP)
# With the deep cue, they go on with one group of this many columns for each of its vectors.
DEEP_GROUP = 64

# A border's sums, over its pairs of pixels. The last six are L, a and b of the second end less
# those of the first, close by and further off: they cancel along texture and add up on a contour.
(LENGTH, ON, ON_ROOT, ON_SQUARED, NEAR, SLOPE, L_STEP, AB_STEP, TEXTURE_STEP) = range(9)
CLOSE_CONTRAST, FAR_CONTRAST, N_BORDER_SUMS = 10, 13, 16


@dataclass(frozen=True, eq=False)
class RegionGraph:
    """n regions and m borders. Graphs that share no region can be concatenated.

    Attributes
    ----------
    sums : (n, N_SUMS) float32, or any other columns that begin with AREA
    ends : (m, 2) int32, the regions on the two sides of each border, counted from 0
    borders : (m, N_BORDER_SUMS) float32, or the first few of those columns
    contacts : (m, 2) int32, two leaves that touch across each border
    """

    sums: np.ndarray
    ends: np.ndarray
    borders: np.ndarray
    contacts: np.ndarray


def contract(graph: RegionGraph, numbers: np.ndarray) -> RegionGraph:
    """Join the regions that have the same entry in `numbers`, which count from 0."""
    numbers = numbers.astype(np.int32, copy=False)
    sums = np.zeros((numbers.max(initial=-1) + 1, graph.sums.shape[1]), np.float32)
    _add_rows(graph.sums, numbers, sums)
    places, ends = group_borders(numbers.take(graph.ends))
    borders = np.zeros((len(ends), graph.borders.shape[1]), np.float32)
    contacts = np.empty_like(ends)
    _add_borders(graph.ends, graph.borders, graph.contacts, numbers, places, borders, contacts)
    return RegionGraph(sums, ends, borders, contacts)


def list_pairs(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Neighbouring pixels of two labels over 0: those less 1, and the second's (y, x, downward)."""
    most = np.count_nonzero(labels[1:] != labels[:-1])
    most += np.count_nonzero(labels[:, 1:] != labels[:, :-1])
    pairs, spots = np.empty((most + 1, 2), np.int32), np.empty((most + 1, 3), np.int32)
    count = _list_pairs(labels, pairs, spots)
    return pairs[:count], spots[:count]


def group_borders(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's place among the distinct ones (-1 for equal ends), and those, low end first."""
    places, ends = np.empty(len(pairs), np.int32), np.empty_like(pairs)
    table = np.full(2 << len(pairs).bit_length(), -1, np.int32)
    return places, ends[: _group_pairs(pairs, table, places, ends)]


@kernel
def _list_pairs(leaves: np.ndarray, pairs: np.ndarray, spots: np.ndarray) -> int:
    count = 0
    for y in range(leaves.shape[0]):
        for down in range(2 if y else 1):
            line, before = leaves[y, 1 - down :], leaves[y - down]
            for x in range(len(line)):  # Writing at every pixel is cheaper than a branch.
                at = np.uint64(count)
                pairs[at, 0], pairs[at, 1] = before[x] - 1, line[x] - 1
                spots[at, 0], spots[at, 1], spots[at, 2] = y, x + 1 - down, down
                count += (before[x] != line[x]) & (before[x] > 0) & (line[x] > 0)
    return count


@kernel
def _group_pairs(pairs: np.ndarray, table: np.ndarray, places: np.ndarray, ends: np.ndarray) -> int:
    count = 0
    for pair in range(len(pairs)):
        low, high = min(pairs[pair, 0], pairs[pair, 1]), max(pairs[pair, 0], pairs[pair, 1])
        places[pair] = -1
        if low == high:
            continue
        slot = (low * 0x9E3779B1 + high * 0x85EBCA77) >> 5
        while places[pair] < 0:
            slot = (slot + 1) & (len(table) - 1)
            if table[slot] < 0:
                table[slot], ends[count, 0], ends[count, 1] = count, low, high
                count += 1
            if ends[table[slot], 0] == low and ends[table[slot], 1] == high:
                places[pair] = table[slot]
    return count


@kernel
def _add_rows(rows: np.ndarray, numbers: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(rows)):
        number = np.uint32(numbers[row])
        for column in range(rows.shape[1]):
            sums[number, column] += rows[row, column]


@kernel
def _add_borders(
    ends: np.ndarray,
    borders: np.ndarray,
    contacts: np.ndarray,
    numbers: np.ndarray,
    places: np.ndarray,
    joined: np.ndarray,
    joined_contacts: np.ndarray,
) -> None:
    for border in range(len(ends)):
        place = places[border]
        if place < 0:
            continue
        sign = np.float32(1 if numbers[ends[border, 0]] < numbers[ends[border, 1]] else -1)
        for column in range(min(CLOSE_CONTRAST, borders.shape[1])):
            joined[place, column] += borders[border, column]
        for column in range(CLOSE_CONTRAST, borders.shape[1]):
            joined[place, column] += sign * borders[border, column]
        joined_contacts[place, 0] = contacts[border, 0]
        joined_contacts[place, 1] = contacts[border, 1]
