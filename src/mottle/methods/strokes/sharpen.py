"""From maps on cells of 2×2 pixels to maps on pixels, by joint bilateral upsampling."""

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, read, scratch, whole_packs
from mottle.compute.vectors import write


def sharpen(
    maps: np.ndarray, colors: np.ndarray, softness: float, start: int, stop: int
) -> np.ndarray:
    """Some rows of pixels, flat and padded to whole packs: (K, n).

    `maps` (P + 1 + K, h, w) are the cells' colours, whether they are valid, and what is enlarged.
    Each of a pixel's four cells counts by its bilinear share over `softness² + gap²`, where gap is
    the distance to the pixel's own `colors` (P, H, W). So a border follows the pixels' colours.
    """
    n_planes, height, width = colors.shape
    if maps.shape[1:] != (-(-height // 2), -(-width // 2)):
        raise ValueError(f"maps {maps.shape} do not cover {colors.shape}")
    count, length = (stop - start) * width, whole_packs(width + 4) + PACK
    out = np.empty((len(maps) - n_planes - 1, whole_packs(count) + PACK), np.float32)
    lines, own = scratch(2 * len(maps), length), scratch(n_planes + 1, length)
    own[-1, ::2], own[-1, 1::2] = 0.25, 0.75
    _sharpen(maps, colors[:, start:stop].copy(), softness**2, start, lines, own, out)
    out[:, count:] = 0
    return out


@kernel
def _sharpen(
    maps: np.ndarray,
    colors: np.ndarray,
    soft: float,
    start: int,
    lines: np.ndarray,
    own: np.ndarray,
    out: np.ndarray,
) -> None:
    """`lines` hold two rows of cells with each cell twice, and `own` a row's colours and shares."""
    (count, rows, columns), (n_planes, height, width) = maps.shape, colors.shape
    ready = -1
    for y in range(start, start + height):
        above, below = max((y + 1) // 2 - 1, 0), min((y + 1) // 2, rows - 1)
        for row in range(max(above, ready + 1), below + 1):
            for index in range(count):
                source, line = maps[index, row], lines[row % 2 * count + index]
                line[0], line[2 * columns + 1] = source[0], source[columns - 1]
                for x in range(columns):
                    line[2 * x + 1] = line[2 * x + 2] = source[x]
        ready = below
        for plane in range(n_planes):
            source, line = colors[plane, y - start], own[plane]
            for x in range(width):
                line[x] = source[x]
        upper, lower, down = above % 2 * count, below % 2 * count, 0.75 - y % 2 * 0.5
        for x in range(0, width, PACK):
            left = read(own, n_planes, x)
            first = _weight(lines, upper, x, own, x, soft) * left * (1 - down)
            second = _weight(lines, upper, x + 2, own, x, soft) * (1 - left) * (1 - down)
            third = _weight(lines, lower, x, own, x, soft) * left * down
            fourth = _weight(lines, lower, x + 2, own, x, soft) * (1 - left) * down
            scale = 1 / max(first + second + third + fourth, full(1e-30))
            for index in range(len(out)):
                top, bottom = upper + n_planes + 1 + index, lower + n_planes + 1 + index
                sums = first * read(lines, top, x) + second * read(lines, top, x + 2)
                sums += third * read(lines, bottom, x) + fourth * read(lines, bottom, x + 2)
                write(out, index, (y - start) * width + x, sums * scale)


@helper
def _weight(
    lines: np.ndarray, row: int, at: int, own: np.ndarray, x: int, soft: float
) -> np.ndarray:
    squares = full(soft)
    for plane in range(len(own) - 1):
        gap = read(lines, row + plane, at) - read(own, plane, x)
        squares += gap * gap
    return read(lines, row + len(own) - 1, at) / squares
