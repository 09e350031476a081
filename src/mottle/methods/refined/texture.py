"""Choose the texture window, and the axes along which texture varies significantly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.compute.products import matmul
from mottle.compute.threads import run_each
from mottle.embedding.whitening import structured_axes
from mottle.features.grids import flat
from mottle.methods.refined.lighting import fit_terms, quadratic_terms
from mottle.methods.refined.pairs import Grid, Pairs
from mottle.methods.refined.view import View, block_side

_WINDOWS = (8, 16, 32, 64, 128)
_USUAL_WINDOW = 32
# Another window is chosen only if it scores this many times as high as the usual one.
_MARGIN = 1.4
# A window must fit this many times into the image's side.
_LEAST_ACROSS = 12
# Noise is estimated between windows this many blocks apart, which barely overlap.
_LAG = 3
# The noise floor of a filter energy while the axes are found.
_FAINT = 0.005
# The noise floor of a filter energy when the axes are tested for significance.
_VISIBLE = 0.03
# The signal-to-noise ratio that a single uniform texture reaches.
_EVEN_RATIO = 1.3
# Scales the further ratio that arises by chance when there are few windows.
_CHANCE = 2.3
# Added to `_EVEN_RATIO` after flat-field correction, which amplifies noise unevenly.
_LIGHT_ERROR = 2.5
# The fraction of a sharp border's variance that survives quadratic detrending. A smooth gradient's
# does not survive.
_ABRUPT = 0.2
# Images show different textures if this fraction of the variance lies between them.
_APART = 0.45
# That test applies only if their colour variance is under this multiple of their noise variance.
_GRAINY = 11.0
# An axis whose ratio exceeds chance by this much gets a quarter of the greatest weight.
_CLEAR = 2.0
# The median square of a standard normal variable.
_MEDIAN_SQUARE = 0.455


@dataclass(frozen=True, eq=False)
class Texture:
    """The directions `axes` (8, D) in which windows' energies vary most beside their noise.

    Attributes
    ----------
    grids : each image's features over the window
    pairs : those of some nearby windows
    variances : along the axes, in units of the noise inside one texture
    ratios : variance over noise, where steps across borders count as noise and gradients of focus
        or contrast do not count as variance
    excess : how far those lie above chance
    tells_images_apart : whether the images are each of another texture
    """

    window: int
    grids: list[Grid]
    pairs: Pairs
    axes: np.ndarray
    variances: np.ndarray
    ratios: np.ndarray
    excess: np.ndarray
    tells_images_apart: bool

    @classmethod
    def choose(
        cls, views: Sequence[View], window: int | None, is_relit: bool, rng: np.random.Generator
    ) -> Self:
        """Measure texture under the given window, or under the one that shows the most."""
        side = math.sqrt(max(math.prod(view.shape) for view in views))
        windows = [window] if window else _windows_for(side)
        even = _EVEN_RATIO + _LIGHT_ERROR * is_relit
        for view in views:
            view.features(block_side(windows[-1]))  # Cache them before the threads start.
        jobs = list(
            zip(
                windows,
                map(np.random.default_rng, rng.integers(2**63, size=len(windows))),
                strict=True,
            )
        )
        textures = run_each(lambda job: cls.measure(views, even, *job), jobs, views[0].workers)
        # The usual window also wins if no texture is significant.
        usual = min(_USUAL_WINDOW, windows[-1])
        return max(textures, key=lambda t: (t.excess.sum() + 1e-6) * _MARGIN ** (t.window == usual))

    @classmethod
    def measure(
        cls, views: Sequence[View], even: float, window: int, rng: np.random.Generator
    ) -> Self:
        """Measure texture from pairs of nearby windows, sampled all over the images.

        `even` is the signal-to-noise ratio that one uniform texture would have.
        """
        side, n_colors = block_side(window), views[0].describer.n_planes
        grids = [view.windows(window) for view in views]
        pairs = Pairs.draw(grids, _LAG, rng)
        energies, steps = pairs.values[n_colors:], flat(pairs.steps[n_colors:])
        energies = energies - energies.mean(axis=1, keepdims=True)
        # Small differences between whole images come from focus and noise, not from content.
        own = np.hstack(
            [part - part.mean(axis=1, keepdims=True) for part in pairs.by_image(energies)]
        )
        apart = bool(own.var() < (1 - _APART) * energies.var()) and _are_grainy(views, rng)
        energies = energies if apart else own

        axes = structured_axes(energies, steps, _FAINT)
        points = matmul(axes, energies)
        variances, squares = points.var(axis=1), np.square(matmul(axes, steps)) / 2
        grain = np.median(squares[:, ::8], axis=1) / _MEDIAN_SQUARE
        abrupt = grain + (_without_gradients(points, pairs).var(axis=1) - grain) / _ABRUPT
        noise = squares.mean(axis=1) + _VISIBLE**2 * np.square(axes).sum(axis=1)
        ratios = np.minimum(variances, abrupt).clip(0) / noise
        n_windows = np.mean([shares.sum() for _, shares in grids]) * (side / window) ** 2
        excess = np.maximum(ratios - even - _CHANCE * math.sqrt(len(steps) / n_windows), 0)
        axes = np.pad(axes, ((0, 0), (n_colors, 0)))
        return cls(window, grids, pairs, axes, variances, ratios, excess, apart)

    @property
    def strength(self) -> float:
        """The best axis's signal-to-noise ratio, less the part that is due to chance.

        It is capped by `ratios`, so that a few edges on a flat background do not pass for distinct
        textures.
        """
        bounded = np.minimum(self.variances, self.ratios**2 / 2)
        return float((bounded * self.excess / (self.ratios + 1e-9)).max())

    @property
    def weights(self) -> np.ndarray:
        """Each axis's weight. It saturates, so that one clear contrast does not hide others."""
        weights = (self.excess / (self.excess + _CLEAR)) ** 2 + 1e-6 * self.variances + 1e-12
        return weights / weights.sum()


def _windows_for(side: float) -> list[int]:
    """Candidate windows: the widest two that fit the image, and all from the usual one up.

    The narrowest is tried only on small images, since it aliases with regular patterns.
    """
    held = [each for each in _WINDOWS if each * _LEAST_ACROSS <= side]
    if len(held) < 2:
        return list(_WINDOWS[:2])
    return [each for each in held[1:] if each >= min(held[-1] // 2, _USUAL_WINDOW)]


def _are_grainy(views: Sequence[View], rng: np.random.Generator) -> bool:
    """Whether the images show only fine texture, with no objects of a distinct colour.

    Summing over images, and taking medians, keeps blank images and the outlines of crowded
    particles from passing for texture.
    """
    pairs = [Pairs.draw([view.means(2)], 1, rng) for view in views]
    grain = sum(np.median(np.square(each.steps).sum(axis=0)) for each in pairs) / _MEDIAN_SQUARE / 2
    return bool(sum(each.values.var(axis=1).sum() for each in pairs) < _GRAINY * grain)


def _without_gradients(points: np.ndarray, pairs: Pairs) -> np.ndarray:
    """Detrend points (d, n): subtract each image's quadratic fit, but keep its mean."""
    parts = []
    for part, places in zip(pairs.by_image(points), pairs.places, strict=True):
        terms = quadratic_terms(*places)
        trend = fit_terms(terms, part) @ terms
        parts.append(part - trend + trend.mean(axis=1, keepdims=True))
    return np.hstack(parts)
