"""From maps on cells to maps on pixels, by bilinear interpolation."""

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, read, whole_packs
from mottle.compute.vectors import write


def enlarge(
    maps: np.ndarray, cell: int, shape: tuple[int, int], start: int, stop: int
) -> np.ndarray:
    """Rows `start` to `stop` of an image of `shape`, flat and padded to whole packs: (K, n)."""
    height, width = shape
    rows, columns = -(-height // cell), -(-width // cell)
    if maps.shape[1] < rows or maps.shape[2] < columns or cell % 2:
        raise ValueError(f"maps {maps.shape} on cells of {cell} do not cover {shape}")
    count = (stop - start) * width
    out = np.empty((len(maps), whole_packs(count) + PACK), np.float32)
    out[:, count:] = 0
    lines = np.zeros((2, whole_packs(width + 2 * cell) + PACK), np.float32)
    _enlarge(maps, cell, rows, columns, width, start, stop, lines, out)
    return out


def enlarge_whole(maps: np.ndarray, cell: int, shape: tuple[int, int]) -> np.ndarray:
    """All the rows, as (K, H, W)."""
    height, width = shape
    return enlarge(maps, cell, shape, 0, height)[:, : height * width].reshape(-1, *shape)


def read_at(
    maps: np.ndarray, cell: int, shape: tuple[int, int], rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """What `enlarge` gives at some pixels: (K, n)."""
    out = np.empty((len(maps), len(rows)), np.float32)
    room = np.empty((len(rows), 4), np.uint32), np.empty((len(rows), 2), np.float32)
    _read_at(maps, cell, -(-shape[0] // cell), -(-shape[1] // cell), rows, columns, *room, out)
    return out


@helper
def _between(pixel: int, cell: int, count: int) -> tuple[int, int, np.float32]:
    """The cells whose centres lie either side of a pixel, and the share of the second."""
    after, rest = divmod(pixel + cell // 2, cell)
    return max(after - 1, 0), min(after, count - 1), np.float32((rest + 0.5) / cell)


@kernel
def _enlarge(
    maps: np.ndarray,
    cell: int,
    rows: int,
    columns: int,
    width: int,
    start: int,
    stop: int,
    lines: np.ndarray,
    out: np.ndarray,
) -> None:
    """Stretch each row of cells once, into `lines`, and blend two such lines for each row."""
    step = np.float32(1 / cell)
    for index in range(len(maps)):
        ready = -1
        for y in range(start, stop):
            above, below, share = _between(y, cell, rows)
            for row in range(max(above, ready + 1), below + 1):
                source, line, ready = maps[index, row], lines[row % 2], row
                for x in range(cell):
                    line[x] = source[0]
                    line[columns * cell + x] = source[columns - 1]
                if cell == 2:
                    for x in range(columns - 1):
                        left, rise = source[x], source[x + 1] - source[x]
                        line[2 * x + 2] = left + rise * np.float32(0.25)
                        line[2 * x + 3] = left + rise * np.float32(0.75)
                    continue
                if cell == 4:
                    for x in range(columns - 1):
                        left, rise = source[x], source[x + 1] - source[x]
                        line[4 * x + 4] = left + rise * np.float32(0.125)
                        line[4 * x + 5] = left + rise * np.float32(0.375)
                        line[4 * x + 6] = left + rise * np.float32(0.625)
                        line[4 * x + 7] = left + rise * np.float32(0.875)
                    continue
                for x in range(columns - 1):
                    left, rise = source[x], source[x + 1] - source[x]
                    for part in range(cell):
                        along = (np.float32(part) + np.float32(0.5)) * step
                        line[np.uintp((x + 1) * cell + part)] = left + rise * along
            for x in range(0, width, PACK):
                upper = read(lines, above % 2, x + cell // 2)
                lower = read(lines, below % 2, x + cell // 2)
                write(out, index, (y - start) * width + x, upper + (lower - upper) * share)


@kernel
def _read_at(
    maps: np.ndarray,
    cell: int,
    n_rows: int,
    n_columns: int,
    rows: np.ndarray,
    columns: np.ndarray,
    corners: np.ndarray,
    shares: np.ndarray,
    out: np.ndarray,
) -> None:
    # Go map by map: maps are often a power of two apart in memory, and would evict each other from
    # the cache.
    for point in range(len(rows)):
        corners[point, 0], corners[point, 1], shares[point, 0] = _between(rows[point], cell, n_rows)
        corners[point, 2], corners[point, 3], shares[point, 1] = _between(
            columns[point], cell, n_columns
        )
    for index in range(len(maps)):
        for point in range(len(rows)):
            above, below = corners[point, 0], corners[point, 1]
            left, right = corners[point, 2], corners[point, 3]
            down, along = shares[point, 0], shares[point, 1]
            upper, lower = maps[index, above, left], maps[index, below, left]
            upper += (maps[index, above, right] - upper) * along
            lower += (maps[index, below, right] - lower) * along
            out[index, point] = upper + (lower - upper) * down
