"""Weight the colour and texture axes of the embedding.

Each is weighted by its signal-to-noise ratio: its variance over the images, divided by that between
nearby cells. So smooth phases are classed by colour, and textures by texture.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.compute.eigen import oriented
from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.methods.refined.embedder import MOST_AXES, Embedder, cell_side
from mottle.methods.refined.pairs import Grid, Pairs
from mottle.methods.refined.texture import Texture
from mottle.methods.refined.view import View

# Colours are compared with those this many cells away.
_LAG = 2
# Texture and colour get equal weight where texture's signal-to-noise ratio is this times colour's.
_BALANCE = 1.1
# The greatest ratio of texture's weight to colour's.
_MOST_ODDS = 100.0
# Colour axes are whitened to this power, so that a faint stain is not swamped by lightness.
_WHITENING = 0.25
# An axis with under this share of the variance is not whitened or, if of texture, not kept.
_SLIGHT = 0.01
# Differences of colour under this, in units of L, are too small to see.
_FAINT = 0.25


@dataclass(frozen=True, eq=False)
class Metric:
    """An embedder whose output has a variance of about 1, of which `noise` is noise.

    A distance of 1 in the embedding corresponds to `unit` in L. `texture_share` is the fraction of
    the variance that comes from texture.
    """

    embedder: Embedder
    noise: float
    unit: float
    texture_share: float


def fit_metric(
    views: Sequence[View], texture: Texture, texture_weight: float, rng: np.random.Generator
) -> Metric:
    """Weigh the images' colours against their texture."""
    means = [view.means(cell_side(texture.window)) for view in views]
    axes, variances, unit = _color_axes(means)
    colors = Pairs.draw(means, _LAG, rng)
    squares = np.square(matmul(axes, flat(colors.steps))).reshape(len(axes), 2, -1).mean(axis=1)
    faint = (_FAINT / unit) ** 2

    noise = _typical(squares.sum(axis=0)) + faint
    odds = min((texture.strength * noise / _BALANCE) ** 2, _MOST_ODDS)
    share = np.interp(texture_weight, (0, 0.5, 1), (0, odds / (1 + odds), 1))
    # A colour axis with little noise, such as a stain, keeps its weight when texture dominates.
    clarity = variances / (_typical(squares) + faint) * noise
    color_gains = np.minimum((1 - share) * np.maximum(clarity, 1) ** 2, 1)
    color_gains = color_gains * min(2 - 2 * texture_weight, 1) ** 3 + 1e-6
    weights = texture.weights * share * min(2 * texture_weight, 1) ** 3
    kept = weights > _SLIGHT

    total = color_gains @ variances + weights[kept].sum() + faint
    color_axes = axes * np.sqrt(color_gains / total)[:, None]
    texture_axes = texture.axes * np.sqrt(weights / (texture.variances + 1e-3) / total)[:, None]
    embedder = Embedder(
        texture.window, colors.centred(color_axes), texture.pairs.centred(texture_axes[kept])
    )
    grain = _typical(color_gains @ squares) + (weights / np.maximum(texture.ratios, 1))[kept].sum()
    return Metric(
        embedder,
        float((grain + faint) / total),
        unit * math.sqrt(total * (1 + odds)),
        float(weights[kept].sum() / total),
    )


def _typical(squares: np.ndarray) -> np.ndarray:
    """A robust estimate of noise variance from squared differences, insensitive to edges."""
    return np.sqrt(np.sqrt(squares)).mean(axis=-1) ** 4 / 2


def _color_axes(means: Sequence[Grid]) -> tuple[np.ndarray, np.ndarray, float]:
    """Partly whitened principal axes, their variances, which sum to 1, and their unit in L."""
    # Every cell counts, since a sample would miss a few bright spots.
    area = sum(shares.sum(dtype=float) for _, shares in means)
    mean = np.sum([flat(c * shares).sum(axis=1, dtype=float) for c, shares in means], axis=0) / area
    spread = np.zeros((len(mean), len(mean)))
    for colors, shares in means:
        offsets = flat(colors) - np.array(mean, np.float32)[:, None]
        spread += np.einsum("in,jn->ij", offsets * shares.ravel(), offsets)
    variances, axes = np.linalg.eigh(spread / area)
    variances, axes = variances[::-1][:MOST_AXES].clip(0), axes.T[::-1][:MOST_AXES]
    gains = (variances / (variances[0] + 1e-9) + _SLIGHT) ** -_WHITENING
    gains /= gains[0]
    unit = math.sqrt(variances @ gains**2 + _FAINT**2)
    axes = oriented(axes) * gains[:, None] / unit
    return axes, variances * (gains / unit) ** 2, unit
