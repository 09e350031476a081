"""Detect uneven illumination, such as a vignette or a gradient, and fit a flat-field correction."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.features.grids import flat, side_near
from mottle.features.light import Light
from mottle.methods.refined.view import View

# Illumination is estimated as a local mean over about a tenth of the image's side. The offset of 16
# makes it multiplicative, since L + 16 is proportional to the cube root of luminance.
_LIGHT = Light(cell=8, power=1.0, blur=3.5, passes=2, dark=16.0, low=0.0, high=0.0)
_CELLS_ACROSS = 32
_BLOCKS_ACROSS = 8
_LEAST_BLOCKS = 24
# Illumination is uneven if a quadratic surface explains this fraction of large blocks' variance.
_SMOOTH = 0.7
# It is corrected only if that surface also has this fraction of small cells' variance.
_NOTICEABLE = 0.1


def fit_light(views: Sequence[View]) -> Light | None:
    """A flat-field correction, if most of the images are unevenly lit."""
    uneven = [view for view in views if _is_uneven(view)]
    if 2 * len(uneven) < len(views):
        return None
    side = math.sqrt(max(math.prod(view.shape) for view in uneven))
    light = replace(_LIGHT, cell=min(side_near(side / _CELLS_ACROSS, _LIGHT.cell), 128))
    levels = []
    for view in uneven:
        colors, shares = view.means(light.cell)
        levels.append(light.level(colors[0], shares, light.cell)[0][shares > 0])
    return replace(light, low=float(np.hstack(levels).min()), high=float(np.hstack(levels).max()))


def quadratic_terms(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """(6, n): the design matrix of a quadratic surface, at coordinates from 0 to 1."""
    return np.array([np.ones_like(y), y, x, y * y, y * x, x * x])


def fit_terms(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The least-squares coefficients (..., 6) of the terms, for values (..., n)."""
    return np.linalg.solve(terms @ terms.T + 1e-9 * np.eye(len(terms)), terms @ values.T).T


def _is_uneven(view: View) -> bool:
    """Whether a quadratic surface explains most of the large-scale variation in lightness.

    Its slope must also show between neighbouring cells. Otherwise a staircase of flat phases would
    be taken for a gradient.
    """
    side = side_near(min(view.shape) / _BLOCKS_ACROSS, 2)
    blocks, terms = _valid_cells(view, side)
    if len(blocks) < _LEAST_BLOCKS or min(view.shape) < _CELLS_ACROSS * 2:
        return False
    factors = fit_terms(terms, blocks)
    smooth = (factors @ terms).var()
    if smooth <= _SMOOTH * blocks.var():
        return False
    side = max(side // _BLOCKS_ACROSS, 2)
    values, terms = _valid_cells(view, side)
    maps = np.full((2, *view.cells(side).shape[1:]), np.nan)
    maps[:, view.cells(side)[-1] > 0.5] = values, factors @ terms
    steps, slopes = np.hstack([flat(np.diff(maps, axis=axis)) for axis in (1, 2)])
    steep = np.abs(slopes) > np.nanmean(np.abs(slopes)) / 2
    low, typical, high = np.percentile(steps[steep] / slopes[steep], [25, 50, 75])
    is_gradual = typical + (high - low) / math.sqrt(steep.sum()) > 0.5
    return bool(is_gradual and smooth > _NOTICEABLE * values.var())


def _valid_cells(view: View, side: int) -> tuple[np.ndarray, np.ndarray]:
    """The lightness of the cells that are mostly valid, and their `quadratic_terms`."""
    colors, shares = view.means(side)
    places = (np.argwhere(shares > 0.5) + 0.5) * side / max(view.shape)
    return colors[0][shares > 0.5], quadratic_terms(*places.T)
