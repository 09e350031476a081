"""3×3 convolutions by Winograd's F(4, 3) down the columns, which halves the multiplications.

Six sums of six input rows are each convolved along the row, and four output rows are sums of those.
"""

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.products import BLOCK, matmul, weigh_rows
from mottle.compute.threads import run_each
from mottle.compute.vectors import reader, write

f32 = np.float32
_STRIP, _SUMS = 4, 6
# What each of the six sums takes from the three rows of a filter.
_FILTER_SUMS = np.divide(
    [(6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 24)], 24
)
# Strips are laid end to end until they are this long. Longer runs fall out of the cache.
_RUN = 384
# The multiply-adds that repay handing them to another thread.
_BAND_PRODUCTS = 10_000_000
# Columns are summed this many at a time, so no map may be narrower.
_WIDTH = 8
_read = reader(_WIDTH)


def convolve(maps: np.ndarray, weights: np.ndarray, biases: np.ndarray, workers: int) -> np.ndarray:
    """Convolve and rectify (C, h + 2, w + 2) maps in a frame of zeros, which the result has too.

    `weights` are (outputs, 3 × 3 × C). No value depends on the number of workers.
    """
    _, rows, columns = maps.shape
    by_row = weights.reshape(len(weights), 3, -1).transpose(1, 0, 2).reshape(3, -1)
    filters = matmul(_FILTER_SUMS, by_row).reshape(_SUMS, len(weights), -1)
    out = np.empty((len(weights), rows, columns), np.float32)
    strips = -(-(rows - 2) // _STRIP)
    count = max(1, min(workers, weights.size * rows * columns // _BAND_PRODUCTS))

    def run(band: int) -> None:
        start, stop = strips * band // count, strips * (band + 1) // count
        _convolve_strips(maps, filters, biases, out, start, stop)

    run_each(run, range(count), count)
    out[:, :: rows - 1] = 0
    return out


@kernel
def _convolve_strips(
    maps: np.ndarray,
    filters: np.ndarray,
    biases: np.ndarray,
    out: np.ndarray,
    start: int,
    stop: int,
) -> None:
    channels, _, line = maps.shape
    outputs, together = len(biases), -(-_RUN // line)
    length = together * line
    sums = np.zeros((_SUMS, channels * length), np.float32)
    products = np.zeros((_SUMS, outputs * length), np.float32)
    taps, ends = np.empty(3 * channels, np.int64), np.empty(outputs, np.int64)
    for tap in range(len(taps)):
        taps[tap] = tap % channels * length + tap // channels - 1
    for output in range(outputs):
        ends[output] = output * length
    none = np.zeros(outputs, np.float32)
    for first in range(start, stop, together):
        strips = min(together, stop - first)
        for channel in range(channels):
            for strip in range(strips):
                _sum_rows(maps[channel], first + strip, sums, channel * length + strip * line)
        for each in range(_SUMS):  # A literal 1 would compile `weigh_rows` a second time.
            weigh_rows(
                filters[each], none, -np.inf, sums[each], taps, products[each], ends,
                np.int64(1), max(strips * line - 1, BLOCK + 1),  # type: ignore[arg-type]
            )  # fmt: skip
        for output in range(outputs):
            for strip in range(strips):
                at = output * length + strip * line
                _finish_rows(products, at, biases[output], out[output], first + strip)


@helper
def _sum_rows(plane: np.ndarray, strip: int, sums: np.ndarray, at: int) -> None:
    """Rows past the end repeat the last, which is zeros."""
    top, last, line = strip * _STRIP, len(plane) - 1, plane.shape[1]
    for step in range(0, line, _WIDTH):
        x = min(step, line - _WIDTH)
        a, b, c = _read(plane, top, x), _read(plane, top + 1, x), _read(plane, top + 2, x)
        d, e = _read(plane, min(top + 3, last), x), _read(plane, min(top + 4, last), x)
        f = _read(plane, min(top + 5, last), x)
        write(sums, 0, at + x, f32(4) * a - f32(5) * c + e)
        write(sums, 1, at + x, (e - f32(4) * c) + (d - f32(4) * b))
        write(sums, 2, at + x, (e - f32(4) * c) - (d - f32(4) * b))
        write(sums, 3, at + x, (e - c) + f32(2) * (d - b))
        write(sums, 4, at + x, (e - c) - f32(2) * (d - b))
        write(sums, 5, at + x, f32(4) * b - f32(5) * d + f)


@helper
def _finish_rows(products: np.ndarray, at: int, bias: f32, plane: np.ndarray, strip: int) -> None:
    """Rows past the end land on the last, which the caller clears."""
    top, last, line = strip * _STRIP + 1, len(plane) - 1, plane.shape[1]
    for step in range(1, line - 1, _WIDTH):
        x = min(step, line - 1 - _WIDTH)
        a, b, c = _read(products, 0, at + x), _read(products, 1, at + x), _read(products, 2, at + x)
        d, e, f = _read(products, 3, at + x), _read(products, 4, at + x), _read(products, 5, at + x)
        even, odd = b + c + bias, b - c + bias
        write(plane, top, x, max(a + even + (d + e), f32(0)))
        write(plane, min(top + 1, last), x, max(odd + f32(2) * (d - e), f32(0)))
        write(plane, min(top + 2, last), x, max(even + f32(4) * (d + e), f32(0)))
        write(plane, min(top + 3, last), x, max(odd + f32(8) * (d - e) + f, f32(0)))
    for row in range(top, min(top + _STRIP, last)):
        plane[row, 0] = plane[row, line - 1] = 0
