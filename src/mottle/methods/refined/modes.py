"""Find colours that stand apart inside a class: pores, vessels or nuclei too small for a window."""

import math
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import helper, kernel

_BINS = 64
_LEAST_PIXELS = 5
# At this separation, a few pixels are enough.
STARK = 10.0
# Added to every standard deviation, so that steps too faint to see do not count as clear.
_FAINT = 1.0
# Two modes have a valley under the first share of the lower peak, and deeper than the second
# number of standard errors.
_VALLEY, _SIGNIFICANT = 0.5, 3.3
_CLEAN_VALLEY = 0.05
_GAIN, _PLANE, _THRESHOLD, _SEPARATION, _LOWER_SHARE, _DIP = range(6)


@dataclass(frozen=True)
class Split:
    """A threshold on one plane between two modes of a class's pixels.

    `separation` is the distance between the parts in their standard deviations. It would be 2.7
    for the halves of a Gaussian, and 3.5 for those of a ramp. `dip` is the valley's height as a
    share of the lower peak's.
    """

    host: int
    plane: int
    threshold: float
    separation: float
    lower_share: float
    dip: float

    @property
    def clean(self) -> bool:
        """Whether next to no pixel lies between the parts, which may each have many modes."""
        return self.dip < _CLEAN_VALLEY

    @property
    def share(self) -> float:
        """The smaller part's share of the class."""
        return min(self.lower_share, 1 - self.lower_share)

    def smaller_part(self, colors: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Which of the pixels are in it."""
        below = colors[self.plane, : len(labels)] < self.threshold
        return (labels == self.host) & (below == (self.lower_share < 0.5))


def best_splits(colors: np.ndarray, labels: np.ndarray, count: int) -> list[Split]:
    """The best split of each class that has two modes, the clearest first.

    The first pixels of `colors` (P, n) have `labels` under `count`. The threshold is Kittler and
    Illingworth's, of least error between two Gaussians.
    """
    found = np.zeros((count, 6))
    _find_splits(colors, labels, np.empty((count, _BINS + 2)), np.empty(_BINS + 2), found)
    splits = [
        Split(host, int(row[_PLANE]), *row[_THRESHOLD:])
        for host, row in enumerate(found.tolist())
        if row[_GAIN] > 0
    ]
    return sorted(splits, key=lambda split: -split.separation)


@helper
def _height(counts: np.ndarray, index: int) -> float:
    return counts[index - 1] + counts[index] + counts[index + 1]


@kernel
def _find_splits(
    colors: np.ndarray,
    labels: np.ndarray,
    histograms: np.ndarray,
    later_peaks: np.ndarray,
    found: np.ndarray,
) -> None:
    for plane in range(len(colors)):
        low = high = colors[plane, 0]
        for pixel in range(len(labels)):
            low, high = min(low, colors[plane, pixel]), max(high, colors[plane, pixel])
        width = max((high - low) / (_BINS - 1), _FAINT / 2)
        for host in range(len(found)):
            for index in range(_BINS + 2):
                histograms[host, index] = 0
        for pixel in range(len(labels)):
            histograms[labels[pixel], int((colors[plane, pixel] - low) / width + 1.5)] += 1
        blur = (_FAINT / width) ** 2 + 1 / 12
        for host in range(len(found)):
            counts = histograms[host]
            size = total = squares = peak = 0.0
            for index in range(_BINS, 0, -1):
                size += counts[index]
                total += counts[index] * index
                squares += counts[index] * index * index
                later_peaks[index] = peak = max(peak, _height(counts, index))
            n = first = second = peak = 0.0
            for index in range(1, _BINS):
                n += counts[index]
                first += counts[index] * index
                second += counts[index] * index * index
                peak = max(peak, _height(counts, index))
                height, lower_peak = _height(counts, index), min(peak, later_peaks[index])
                if height > _VALLEY * lower_peak or min(n, size - n) < _LEAST_PIXELS:
                    continue
                lower, upper, share = first / n, (total - first) / (size - n), n / size
                below = second / n - lower * lower + blur
                above = (squares - second) / (size - n) - upper * upper + blur
                separation = (upper - lower) / math.sqrt((below + above) / 2)
                by_chance = (lower_peak - height) ** 2 < _SIGNIFICANT**2 * (lower_peak + height)
                if by_chance and separation < STARK:
                    continue
                gain = math.log(squares / size - (total / size) ** 2 + blur)
                gain -= share * math.log(below / share**2)
                gain -= (1 - share) * math.log(above / (1 - share) ** 2)
                if gain > found[host, _GAIN]:
                    found[host, _GAIN], found[host, _PLANE] = gain, plane
                    found[host, _THRESHOLD] = low + (index - 0.5) * width
                    found[host, _SEPARATION] = separation
                    found[host, _LOWER_SHARE], found[host, _DIP] = share, height / lower_peak
