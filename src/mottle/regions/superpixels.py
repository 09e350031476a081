"""Superpixels: a watershed on the cells, with its borders then placed pixel by pixel."""

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.threads import run_bands
from mottle.regions.pieces import absorb_small
from mottle.regions.relief import CHROMA_WEIGHT, BorderMaps

_DEPTHS = 256
# Squared colour distances well under this hardly move a border off its smooth course.
_COLOR_TOLERANCE = 60.0
# Pixels added to each cell's bilinear reach. With none, borders keep to the cells' own edges.
_SLACK = 2.0
# No cell's vote is weighed as if it lay lower than this.
_LEAST_HEIGHT = 0.02
# The gradient's share of the watershed's relief. It guides borders where the network sees none,
# as between the grains of a texture, which a caller who names a size may be after.
_GRADIENT_SHARE, _SIZED_GRADIENT_SHARE, _HALF_GRADIENT = 0.1, 0.5, 20
# Pieces of fewer cells than this, which placing the borders cuts off, join a neighbour.
_SLIVER = 2


def find_superpixels(relief: BorderMaps, workers: int) -> np.ndarray:
    """(H, W) int32: connected superpixels 1..n in raster order, and 0 where masked."""
    sliver = min(_SLIVER, relief.grid.spacing - 1) * relief.grid.cell**2
    return absorb_small(find_basins(relief, workers), sliver, workers)[0]


def find_basins(relief: BorderMaps, workers: int) -> np.ndarray:
    """(H, W) int32: each pixel's basin in the watershed, which may be in pieces; 0 where masked."""
    gradient = relief.gradient / (relief.gradient + _HALF_GRADIENT)
    share = _SIZED_GRADIENT_SHARE if relief.grid.is_sized else _GRADIENT_SHARE
    height = (1 - share) * np.sqrt(relief.chances[0]) + share * gradient
    labels = _watershed(height, relief.grid.spacing)
    if relief.grid.cell > 1:
        labels = _enlarge(labels, height, relief, workers)
    if relief.mask is not None:
        labels *= relief.mask
    return labels


def _watershed(height: np.ndarray, spacing: int) -> np.ndarray:
    """Flood heights in 0..1 from the lowest cell of each block of `spacing` cells a side."""
    rows, columns = height.shape
    labels = np.full((rows + 2, columns + 2), -1, np.int32)
    labels[1:-1, 1:-1] = 0
    depths = np.zeros(labels.shape, np.uint8)
    depths[1:-1, 1:-1] = height * (_DEPTHS - 1)
    _plant_seeds(height, spacing, labels)
    queues = np.full(labels.size + _DEPTHS, -1, np.int32)
    tails = np.arange(labels.size, len(queues))
    _flood(depths.reshape(-1), labels.reshape(-1), columns + 2, queues, tails)
    return labels[1:-1, 1:-1].copy()


def _enlarge(
    labels: np.ndarray, height: np.ndarray, relief: BorderMaps, workers: int
) -> np.ndarray:
    """A cell on a ridge lies on both sides of the border, so its vote counts for less."""
    cell, trust = relief.grid.cell, 1 / np.square(height + _LEAST_HEIGHT)
    _, rows, columns = relief.lab.shape
    out = np.empty((rows, columns), np.int32)
    run_bands(
        _vote, relief.lab, relief.cells, labels, trust, cell, np.float32(_COLOR_TOLERANCE), out,
        rows=len(labels) + 1, row_cost=cell * columns, workers=workers,
    )  # fmt: skip
    return out


@kernel
def _plant_seeds(height: np.ndarray, spacing: int, labels: np.ndarray) -> None:
    rows, columns = height.shape
    count = 0
    for top in range(0, rows, spacing):
        for left in range(0, columns, spacing):
            seed_y, seed_x, lowest = top, left, np.float32(2)
            for y in range(top, min(top + spacing, rows)):
                for x in range(left, min(left + spacing, columns)):
                    if height[y, x] < lowest:
                        seed_y, seed_x, lowest = y, x, height[y, x]
            count += 1
            labels[seed_y + 1, seed_x + 1] = count


@kernel
def _flood(
    depths: np.ndarray, labels: np.ndarray, line: int, queues: np.ndarray, tails: np.ndarray
) -> None:
    """Spread labels to unlabelled neighbours, lowest first, and at one depth first come first.

    `queues` links each cell to the next of its depth; its last entries head those lists.
    """
    for cell in range(len(labels)):
        if labels[cell] > 0:
            queues[tails[depths[cell]]] = cell
            tails[depths[cell]] = cell
    for depth in range(_DEPTHS):
        cell = queues[len(labels) + depth]
        while cell >= 0:
            for step in (-line, -1, 1, line):
                other = np.uint64(cell + step)
                if labels[other] == 0:
                    labels[other] = labels[np.uint64(cell)]
                    later = np.uint64(max(depth, depths[other]))
                    queues[np.uint64(tails[later])] = other
                    tails[later] = other
            cell = queues[np.uint64(cell)]


@helper
def _likeness(lab: np.ndarray, y: int, x: int, color: tuple, tolerance: np.float32) -> np.float32:
    chroma = (lab[1, y, x] - color[1]) ** 2 + (lab[2, y, x] - color[2]) ** 2
    lightness = (lab[0, y, x] - color[0]) ** 2
    return np.float32(1) / (tolerance + lightness + np.float32(CHROMA_WEIGHT) * chroma)


@kernel
def _vote(
    lab: np.ndarray,
    cells: np.ndarray,
    labels: np.ndarray,
    trust: np.ndarray,
    cell: int,
    tolerance: np.float32,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Give each pixel the label for which its four nearest cells cast the most weight.

    A cell's weight is its bilinear share, with some slack, times its `trust`, over `tolerance`
    plus its squared colour distance.
    """
    rows, columns = labels.shape
    height, width = out.shape
    # Each pixel's four cells are laid out along a row of pixels, so that the vote vectorises.
    colors = np.empty((4, 3, width), np.float32)
    voters = np.empty((4, width), np.int32)
    trusts = np.empty((4, width), np.float32)
    slack = np.float32(_SLACK / cell)
    sides = np.empty((2, width), np.uint32)
    across = np.empty(width, np.float32)
    weights = np.empty((4, width), np.float32)
    for x in range(width):
        right = (x + (cell + 1) // 2) // cell
        sides[0, x], sides[1, x] = max(right - 1, 0), min(right, columns - 1)
        across[x] = (x + 0.5) / cell + 0.5 - right
    for lower in range(start, stop):
        for corner in range(4):
            row, side = min(max(lower - 1 + corner // 2, 0), rows - 1), sides[corner % 2]
            for x in range(width):
                voters[corner, x] = labels[row, side[x]]
                trusts[corner, x] = trust[row, side[x]]
                colors[corner, 0, x] = cells[0, row, side[x]]
                colors[corner, 1, x] = cells[1, row, side[x]]
                colors[corner, 2, x] = cells[2, row, side[x]]
        top = lower * cell - (cell + 1) // 2
        for y in range(max(top, 0), min(top + cell, height)):
            down = np.float32((y + 0.5) / cell + 0.5 - lower)
            for corner in range(4):
                share = slack + (down if corner >= 2 else np.float32(1) - down)
                base = share * (slack if corner % 2 else slack + np.float32(1))
                slope = share if corner % 2 else -share
                for x in range(width):
                    color = colors[corner, 0, x], colors[corner, 1, x], colors[corner, 2, x]
                    likeness = _likeness(lab, y, x, color, tolerance)
                    weights[corner, x] = (base + slope * across[x]) * likeness * trusts[corner, x]
            for x in range(width):
                ballots = voters[0, x], voters[1, x], voters[2, x], voters[3, x]
                votes = weights[0, x], weights[1, x], weights[2, x], weights[3, x]
                out[y, x] = _winner(ballots, votes)


@helper
def _winner(ballots: tuple, votes: tuple) -> np.int32:
    a, b, c, d = ballots
    none = np.float32(0)
    for_c = votes[2] + (votes[3] if c == d else none)
    for_b = votes[1] + (votes[2] if b == c else none) + (votes[3] if b == d else none)
    for_a = votes[0] + (votes[1] if a == b else none) + (votes[2] if a == c else none)
    for_a += votes[3] if a == d else none
    early, late = a if for_a >= for_b else b, c if for_c >= votes[3] else d
    return early if max(for_a, for_b) >= max(for_c, votes[3]) else late
