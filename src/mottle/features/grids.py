"""Stacks of maps (K, h, w) on a grid of cells, and the local operations on them.

A grid's sides are rounded up to whole SIMD vectors. Cells past the image, like masked ones, hold 0.
A *pack* is the `PACK` values that a kernel handles at once.
"""

import math
from functools import lru_cache

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, read
from mottle.compute.threads import run_bands
from mottle.compute.vectors import LANES, filler, if_less, loader, store, write

# Scores are clamped to this far below the best, where their softmax is already under 1e-9.
_FARTHEST = 24.0
_load_lanes, _fill_lanes = loader(LANES), filler(LANES)


def side_near(length: float, least: int) -> int:
    """The power of two nearest to a length, for the side of a cell."""
    return max(least, 2 ** round(math.log2(length)))


def grid_shape(rows: int, columns: int) -> tuple[int, int]:
    """The sides of the grid that holds so many cells."""
    return rows + -rows % (PACK // LANES), columns + -columns % LANES


def flat(maps: np.ndarray) -> np.ndarray:
    """(K, h, w) as (K, h·w)."""
    return maps.reshape(len(maps), -1)


def halve(maps: np.ndarray, workers: int = 1) -> np.ndarray:
    """The grid of the means of 2×2 cells. An odd side is completed with 0."""
    count, rows, columns = maps.shape
    out = np.zeros((count, *grid_shape(-(-rows // 2), -(-columns // 2))), np.float32)
    run_bands(_halve, maps, out, rows=count, row_cost=rows * columns // 16, workers=workers)
    return out


def blur_radius(sigma: float) -> int:
    """How many cells `blur` reaches each way."""
    return max(1, round(2 * sigma))


def blur(maps: np.ndarray, sigma: float, workers: int = 1) -> np.ndarray:
    """A Gaussian blur of each map, with 0 beyond the grid."""
    count, rows, columns = maps.shape
    taps, out = _taps(sigma), np.empty_like(maps)
    if columns % LANES:
        raise ValueError(f"{maps.shape} is not a grid")

    def run(start: int, stop: int) -> None:
        lines = np.zeros((4, columns + len(taps)), np.float32)
        _blur(maps, taps, lines, out, start, stop)

    run_bands(run, rows=count, row_cost=rows * columns // 8, workers=workers)
    return out


def local_means(weighted: np.ndarray, sigma: float, workers: int = 1) -> np.ndarray:
    """Normalised convolution: blur weighted maps, and divide by their weight, the last map."""
    sums = blur(weighted, sigma, workers)
    sums[:-1] *= 1 / np.maximum(sums[-1], 1e-6)
    return sums[:-1]


def below_best(scores: np.ndarray, depth: float) -> np.ndarray:
    """In place: subtract each cell's best score, and clamp to `-depth`."""
    scores -= scores.max(axis=0)
    return np.maximum(scores, -depth, out=scores)


def soften(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax over the first axis times `weights`, and where it is largest (as float32).

    The last axis, or the last two together, must be whole packs.
    """
    shares, best = np.empty_like(scores), np.empty(scores.shape[1:], np.float32)
    if best.size % PACK or weights.size != best.size:
        raise ValueError(f"scores {scores.shape} and weights {weights.shape} are not one grid")
    _soften(flat(scores), weights.reshape(1, -1), flat(shares), best.reshape(1, -1))
    return shares, best


def winners(scores: np.ndarray) -> np.ndarray:
    """The argmax (as float32) over the rows of scores (K, n), where n is whole packs."""
    best = np.empty((1, scores.shape[1]), np.float32)
    if best.size % PACK:
        raise ValueError(f"scores {scores.shape} are not whole packs")
    _soften(scores, best, scores[:0], best)
    return best[0]


@lru_cache(maxsize=64)
def _taps(sigma: float) -> np.ndarray:
    radius = blur_radius(sigma)
    taps = [math.exp(-0.5 * (offset / sigma) ** 2) for offset in range(-radius, radius + 1)]
    return (np.array(taps) / sum(taps)).astype(np.float32)


@kernel
def _halve(maps: np.ndarray, out: np.ndarray, start: int, stop: int) -> None:
    rows, columns = maps.shape[1:]
    for index in range(start, stop):
        for y in range(rows):
            line, sums = maps[index, y], out[index, y // 2]
            for x in range(columns // 2):
                sums[x] += (line[2 * x] + line[2 * x + 1]) * np.float32(0.25)
            if columns % 2:
                sums[columns // 2] += line[columns - 1] * np.float32(0.25)


@kernel
def _blur(
    maps: np.ndarray, taps: np.ndarray, lines: np.ndarray, out: np.ndarray, start: int, stop: int
) -> None:
    """Four rows at a time: down the columns into `lines`, which have margins, then along them."""
    rows, columns = maps.shape[1:]
    radius, length = len(taps) // 2, lines.shape[1]
    for index in range(start, stop):
        for top in range(0, rows, 4):
            for y in range(top, min(top + 4, rows)):
                first = (index * rows + y - radius) * columns
                for x in range(0, columns, LANES):
                    total = _fill_lanes(0)
                    for tap in range(max(0, radius - y), min(len(taps), rows + radius - y)):
                        values = _load_lanes(maps, first + tap * columns + x)
                        total += taps[tap] * values
                    store(lines, (y - top) * length + radius + x, total)
            for y in range(top, min(top + 4, rows)):
                for x in range(0, columns, LANES):
                    total = _fill_lanes(0)
                    for tap in range(len(taps)):
                        values = _load_lanes(lines, (y - top) * length + x + tap)
                        total += taps[tap] * values
                    store(out, (index * rows + y) * columns + x, total)


@helper
def falling_exp(values: np.ndarray) -> np.ndarray:
    """A fast `exp(x)` for a pack with x ≤ 0: the Taylor series at x/32, squared five times."""
    step = max(values, full(-_FARTHEST)) * (1 / 32)
    power = 1 + step * (1 + step * 0.5)
    for _ in range(5):
        power *= power
    return power


@kernel
def _soften(scores: np.ndarray, weights: np.ndarray, shares: np.ndarray, best: np.ndarray) -> None:
    for at in range(0, scores.shape[1], PACK):
        top, winner = read(scores, 0, at), full(0)
        for row in range(1, len(scores)):
            winner = if_less(top, read(scores, row, at), row, winner)
            top = max(top, read(scores, row, at))
        write(best, 0, at, winner)
        if len(shares) == 0:
            continue
        total = full(0)
        for row in range(len(scores)):
            # Rounding must not let an earlier row draw level with the winner.
            ceiling = if_less(row, winner, 1 - 1e-6, 1)
            share = min(falling_exp(read(scores, row, at) - top), ceiling)
            write(shares, row, at, share)
            total += share
        factor = read(weights, 0, at) / total
        for row in range(len(scores)):
            write(shares, row, at, read(shares, row, at) * factor)
