"""Divide out a vignette or a ramp of light that would otherwise outweigh a micrograph's things."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polygrid2d, polyvander2d

from mottle.core.errors import MottleError, check_number, check_whole
from mottle.features.enlarge import enlarge
from mottle.features.grids import blur_radius, halve, local_means

# The light is found under a Gaussian of this many cells, of which a side holds the second number.
_BLUR, _CELLS_ACROSS, _PASSES = 3.5, 32, 2
_LEAST_CELL, _MOST_CELL = 8, 128
# L + 16 is in proportion to the cube root of the light.
_DARK = 16.0
# Light is uneven if a quadratic explains the first share of the variance of large blocks, and has
# the second share of the variance of small things. What else the blocks show must be under the
# third share of that, since it is divided out too.
_SMOOTH, _NOTICEABLE, _HARMLESS = 0.8, 0.1, 0.16
# Small things vary by this much of L at least; without any, a ramp is the picture itself.
_LEAST_VARIANCE = 0.25
_BLOCKS_ACROSS, _LEAST_BLOCKS, _SAMPLES_ACROSS = 8, 24, 64
_QUADRATIC = np.add.outer(range(3), range(3)).ravel() <= 2


@dataclass(frozen=True)
class Lighting:
    """The first plane is scaled so that its local level, if from `low` to `high`, is their mean."""

    cell: int
    low: float
    high: float

    def __post_init__(self) -> None:
        check_whole("the light's cell", self.cell, least=_LEAST_CELL, most=_MOST_CELL)
        check_number("the least light", self.low, least=-1e4, most=1e4)
        check_number("the most light", self.high, least=self.low, most=1e4)
        if self.cell & (self.cell - 1):
            raise MottleError("the light's cell must be a power of two")

    @property
    def radius(self) -> int:
        """How many pixels away it looks."""
        return (_PASSES * blur_radius(_BLUR) + 2) * self.cell

    def even_out(self, colors: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """A copy of planes (P, H, W) as they would be in even light."""
        height, width = shape = colors.shape[1:]
        floor = _DARK + max(-self.low, 0)
        light = _local_level(_on_cells(colors[0], mask, self.cell)).clip(self.low, self.high)
        gains = ((self.low + self.high) / 2 + floor) / (light + floor)
        gain = enlarge(gains, self.cell, shape, 0, height)[0, : height * width].reshape(shape)
        even = colors.copy()
        even[0] = (colors[0] + floor) * gain - floor
        return even if mask is None else even * mask


def fit_lighting(
    images: Sequence[np.ndarray], masks: Sequence[np.ndarray | None]
) -> Lighting | None:
    """A correction, if most of the images' planes (P, H, W) are unevenly lit."""
    pairs = [(colors[0], mask) for colors, mask in zip(images, masks, strict=True)]
    uneven = [pair for pair in pairs if _is_uneven(*pair)]
    if 2 * len(uneven) < len(pairs):
        return None
    side = math.sqrt(max(lightness.size for lightness, _ in uneven))
    cell = min(max(2 ** round(math.log2(side / _CELLS_ACROSS)), _LEAST_CELL), _MOST_CELL)
    grids = [_on_cells(lightness, mask, cell) for lightness, mask in uneven]
    levels = np.concatenate([_local_level(cells)[0][cells[1] > 0] for cells in grids])
    return Lighting(cell, float(levels.min()), float(levels.max()))


def _is_uneven(lightness: np.ndarray, mask: np.ndarray | None) -> bool:
    if min(lightness.shape) < _SAMPLES_ACROSS:
        return False
    values = _lattice(lightness, mask)
    valid = np.isfinite(values)
    y, x = ((np.arange(length) + 0.5) * _BLOCKS_ACROSS / length for length in values.shape)
    blocks = (y.astype(int)[:, None] * _BLOCKS_ACROSS + x.astype(int))[valid]
    counts = np.bincount(blocks)
    full = np.flatnonzero(counts > counts.max(initial=0) / 2)
    if len(full) < _LEAST_BLOCKS:
        return False
    means = np.bincount(blocks, values[valid])[full] / counts[full]
    rows, columns = np.divmod(full, _BLOCKS_ACROSS)
    terms = polyvander2d(rows + 0.5, columns + 0.5, (2, 2)) * _QUADRATIC
    factors = np.linalg.lstsq(terms, means)[0]
    smooth = (terms @ factors).var()
    large, small = means.var() - smooth, values[valid].var() - smooth
    if smooth < max(_SMOOTH * means.var(), _NOTICEABLE * small):
        return False
    harmless = large < _HARMLESS * small and small > _LEAST_VARIANCE
    return bool(harmless and _is_gradual(values, polygrid2d(y, x, factors.reshape(3, 3))))


def _lattice(lightness: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """The means of 2×2 pixels at sparse places, and NaN where any of them is masked."""
    down, across = (max(2, length // _SAMPLES_ACROSS) for length in lightness.shape)
    corners = [
        np.s_[y : y - 1 or None : down, x : x - 1 or None : across] for y, x in np.ndindex(2, 2)
    ]
    values = np.mean([lightness[corner] for corner in corners], axis=0)
    if mask is not None:
        values[~np.all([mask[corner] for corner in corners], axis=0)] = np.nan
    return values


def _is_gradual(values: np.ndarray, trend: np.ndarray) -> bool:
    """Whether a trend shows between most neighbours, as that of a flight of flat steps does not."""
    steps, slopes = (
        np.concatenate([np.diff(each, axis=axis).ravel() for axis in (0, 1)])
        for each in (values, trend)
    )
    steep = np.isfinite(steps) & (np.abs(slopes) > np.abs(slopes).mean())
    if not steep.any():
        return False
    low, typical, high = np.percentile(steps[steep] / slopes[steep], [25, 50, 75])
    return bool(typical + 2 * (high - low) / np.sqrt(steep.sum()) > 0.5)


def _on_cells(lightness: np.ndarray, mask: np.ndarray | None, cell: int) -> np.ndarray:
    """The mean of lightness, counting masked pixels as 0, and the valid share."""
    maps = np.stack(
        [lightness, np.ones_like(lightness) if mask is None else mask], dtype=np.float32
    )
    for _ in range(cell.bit_length() - 1):
        maps = halve(maps)
    return maps


def _local_level(cells: np.ndarray) -> np.ndarray:
    """(1, h, w): the local mean, with the local mean of what that leaves added back.

    The second pass follows a vignette's curve, and a ramp up to the image's border.
    """
    level = np.zeros_like(cells[:1])
    for _ in range(_PASSES):
        level += local_means(np.stack([cells[0] - level[0] * cells[1], cells[1]]), _BLUR)
    return level
