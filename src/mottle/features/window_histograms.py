"""The paper's features: counts of colour and gradient bins in a window round each pixel.

The (H, W, D) array is never built. A pixel is a few bin codes, and a histogram is counted from
them where it is needed. The image wraps round at its borders.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.packs import full, read
from mottle.compute.threads import run_bands
from mottle.compute.vectors import if_less, write
from mottle.core.errors import MottleError, check_number, check_whole
from mottle.core.image import Planes

MOST_WINDOW = 255
MOST_BINS = 8192
# Vertical, horizontal and the two diagonals, as steps down and to the right.
_DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))
# Planes hold lightness and bands on 0..100, and the paper's bins are laid out on 0..255.
_TO_255 = 2.55
_NO_MASK = np.zeros((0, 0), np.bool_)


@dataclass(frozen=True)
class HistogramBins:
    """The layout of a feature vector: colour bins, then four histograms of gradients.

    For "srgb" the colour bins are the paper's `(qc−1)·qc²` cells of Lab. For "bands" each band has
    `qc` bins of its own, and the gradient is the mean of the bands' absolute differences.
    """

    window: int
    color_bins: int
    gradient_bins: int
    gradient_max: float
    color: Literal["srgb", "bands"] = "srgb"
    n_planes: int = 3

    def __post_init__(self) -> None:
        check_whole("window", self.window, most=MOST_WINDOW)
        check_whole("color_bins", self.color_bins, least=2, most=16)
        check_whole("gradient_bins", self.gradient_bins, most=256)
        check_number("gradient_max", self.gradient_max, least=1e-3, most=1e6)
        check_whole("the number of bands", self.n_planes)
        if self.size > MOST_BINS:
            raise MottleError(f"{self.n_planes} bands need more than {MOST_BINS} histogram bins")

    @property
    def size(self) -> int:
        """D, the length of a feature vector."""
        return self._n_color_bins + len(_DIRECTIONS) * self.gradient_bins

    @property
    def _n_color_bins(self) -> int:
        qc = self.color_bins
        return (qc - 1) * qc * qc if self.color == "srgb" else self.n_planes * qc

    def encode(self, planes: Planes, workers: int = 1) -> np.ndarray:
        """Each pixel's bins, as (histograms, H, W) uint16. A masked pixel's are `size`."""
        values = np.require(planes.values, np.float32, ["C", "W"])
        lab = self.color == "srgb"
        if (planes.color, len(values)) != (self.color, 3 if lab else self.n_planes):
            raise MottleError("the image's channels are not those that the bins were made for")
        mask = _NO_MASK if planes.mask is None else np.require(planes.mask, bool, ["C", "W"])
        height, width = planes.shape
        n_colors = 1 if lab else len(values)
        codes = np.empty((n_colors + len(_DIRECTIONS), height, width), np.uint16)
        gain = _TO_255 * self.gradient_bins / self.gradient_max / n_colors

        def encode_rows(start: int, stop: int) -> None:
            _color_codes(values, lab, int(self.color_bins), codes, start, stop)
            for index, (down, right) in enumerate(_DIRECTIONS):
                _gradient_codes(
                    values[:n_colors], mask, down, right, gain, int(self.gradient_bins),
                    int(self._n_color_bins + index * self.gradient_bins),
                    np.empty(width, np.float32), codes[n_colors + index], start, stop,
                )  # fmt: skip
            if mask.size:
                np.copyto(codes[:, start:stop], self.size, where=~mask[start:stop])

        run_bands(encode_rows, rows=height, row_cost=width * n_colors // 2, workers=workers)
        return codes

    def histograms(self, codes: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Feature vectors (n, D) float32 of the pixels at `rows` and `columns`.

        Masked pixels are left out, and the counts scaled up to those of a full window.
        """
        places = np.stack(np.broadcast_arrays(rows, columns), axis=-1).reshape(-1, 2)
        counts = np.zeros((len(places), self.size + 1), np.float32)
        _count_windows(codes, places.astype(np.intp), int(self.window), counts)
        area = np.float32(self.window**2)
        valid = area - counts[:, -1:] / np.float32(len(codes))
        return counts[:, :-1] * (area / np.maximum(valid, 1))


@helper
def _bin(value: np.float32, count: int) -> np.int32:
    return np.int32(min(max(value, np.float32(0)), np.float32(count - 1)))


@kernel
def _color_codes(
    values: np.ndarray, lab: bool, qc: int, codes: np.ndarray, start: int, stop: int
) -> None:
    """`qc²·⌊(qc−1)·L/256⌋ + qc·⌊qc·A/256⌋ + ⌊qc·B/256⌋`, or `⌊qc·V/256⌋` for each band."""
    gain, middle = np.float32(qc / 256), np.float32(qc / 2)
    light_gain = np.float32(_TO_255 * (qc - 1 if lab else qc) / 256)
    for y in range(start, stop):
        if lab:
            for x in range(values.shape[2]):
                light = _bin(values[0, y, x] * light_gain, qc - 1)
                a = _bin(values[1, y, x] * gain + middle, qc)
                b = _bin(values[2, y, x] * gain + middle, qc)
                codes[0, y, x] = (light * qc + a) * qc + b
        else:
            for band in range(len(values)):
                for x in range(values.shape[2]):
                    codes[band, y, x] = band * qc + _bin(values[band, y, x] * light_gain, qc)


@kernel
def _gradient_codes(
    values: np.ndarray,
    mask: np.ndarray,
    down: int,
    right: int,
    gain: float,
    count: int,
    first_bin: int,
    sums: np.ndarray,
    codes: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Bin the absolute difference of two opposite neighbours. For a masked one, take the pixel."""
    height, width = codes.shape
    for y in range(start, stop):
        above, below = (y - down) % height, (y + down) % height
        for x in range(width):
            sums[x] = 0
        for plane in values:
            inner = 0 if len(mask) else max(width - 2, 0)
            before, after, out = plane[above, 1 - right :], plane[below, 1 + right :], sums[1:]
            for x in range(inner):
                out[x] += abs(before[x] - after[x])
            for x in range(0, width, inner + 1):
                back = x - right if 0 <= x - right < width else (x - right) % width
                ahead = x + right if 0 <= x + right < width else (x + right) % width
                one = plane[above, back] if len(mask) == 0 or mask[above, back] else plane[y, x]
                other = plane[below, ahead] if len(mask) == 0 or mask[below, ahead] else plane[y, x]
                sums[x] += abs(one - other)
        for x in range(width):
            codes[y, x] = first_bin + _bin(sums[x] * np.float32(gain), count)


@kernel
def _count_windows(codes: np.ndarray, places: np.ndarray, window: int, counts: np.ndarray) -> None:
    depth, height, width = codes.shape
    for place in range(len(places)):
        y, left = (
            (places[place, 0] - window // 2) % height,
            (places[place, 1] - window // 2) % width,
        )
        for _ in range(window):
            x = left
            for _ in range(window):
                for plane in range(depth):
                    counts[place, codes[plane, y, x]] += np.float32(1)
                x = x + 1 if x + 1 < width else 0
            y = y + 1 if y + 1 < height else 0


@kernel
def tally_row(
    codes: np.ndarray,
    row: int,
    left: int,
    change: float,
    tallies: np.ndarray,
    span: int,
    last_rows: np.ndarray,
) -> None:
    """Add a row of a strip to `tallies[bin, column]`, or with a `change` of −1 take it out.

    `last_rows` keeps the last row in which each bin was added, so that empty ones can be skipped.
    """
    depth, height, width = codes.shape
    for plane in range(depth):
        done, x = 0, left % width
        while done < span:
            line, count = codes[plane, row % height, x:], min(span - done, width - x)
            for step in range(count):
                tallies[line[step], np.uint64(done + step)] += np.float32(change)
            if change > 0:
                for step in range(count):
                    last_rows[line[step]] = row
            done, x = done + count, 0


@helper
def sum_windows(
    tallies: np.ndarray,
    last_rows: np.ndarray,
    top: int,
    window: int,
    depth: int,
    used: np.ndarray,
    counts: np.ndarray,
) -> int:
    """List the bins that a pack's windows use, and write their `counts[index, pixel]`."""
    size, n_used = len(tallies) - 1, 0
    for code in range(size):
        used[n_used] = code
        n_used += last_rows[code] >= top
    masked = full(0)
    for shift in range(window if last_rows[size] >= top else 0):
        masked += read(tallies, size, shift)
    area = window * window
    scale = if_less(masked, 1, 1, area / max(area - masked / depth, 1))
    for index in range(n_used):
        count = full(0)
        for shift in range(window):
            count += read(tallies, used[index], shift)
        write(counts, index, 0, count * scale)
    return n_used
