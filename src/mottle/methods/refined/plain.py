"""Recognise an image of a few plain colours, such as two phases, or vessels on a ground.

Its pixels need no window, and a window would blur its small things into one texture.
"""

from dataclasses import dataclass, replace

import numpy as np

from mottle.features.texture import color_unit
from mottle.methods.refined.grouping import Grouping
from mottle.methods.refined.modes import STARK, Split, best_splits
from mottle.methods.refined.pixel_classes import RARE, PixelClasses
from mottle.methods.refined.pixel_sample import PixelSample
from mottle.methods.refined.retouch import LIGHT_CELL, Retouch, find_light
from mottle.methods.refined.survey import Survey

# The light is tried as the level of the lightest and of the darkest phase: a power and a blur each.
# Among small things the mean will do too, and narrow blurs follow it more closely.
_WIDE_LIGHTS = ((16.0, 2.5), (-16.0, 2.5))
_FINE_LIGHTS = ((1.0, 2.5), (16.0, 1.2), (-16.0, 1.2))
# A retouch must make the colours this many times clearer.
_EVEN_GAIN, _DENOISE_GAIN = 1.25, 1.08
# The separation at which colours rival the classes that windows found.
_CLEAR = 5.0
# The share of the variance that plain colours must then explain: for a rare and stark colour on
# one ground, where the windows' classes are unsure or misled by light, in a scene, and otherwise.
_FOR_SPECKS, _FOR_DOUBT, _FOR_SCENE, _FOR_TEXTURES = 0.5, 0.8, 0.95, 0.98
# A field of specks, unlike a band round a line, has this much area for its border, in quarters
# of the window.
_FIELD = 3.0
# Colours lie in patches, and are not a texture's tones, if this share of their variance is left
# in means over half a window, or if what is lost has the second as its standard deviation.
_PATCHES, _INVISIBLE = 0.7, 3.0
# They lie in specks if under this share of it is left in the means of 16 pixels squared.
_SPECKS = 0.3
# A ground covers the first share of the image, and holds under the second of the rare colour.
_GROUND, _CLEAN = 0.1, 0.03
# Spots lie on a ground, even with no mode of their own, if the first share of the pixels is within
# the second number of standard deviations of the median. A Gaussian has 0.84.
_GROUND_SHARE, _SPOTTED = 0.6, 0.33


@dataclass(frozen=True, eq=False)
class _View:
    """The sample's colours under a retouch, and their best split."""

    retouch: Retouch
    colors: np.ndarray
    light: np.ndarray | None
    split: Split | None

    @classmethod
    def of(cls, retouch: Retouch, colors: np.ndarray, light: np.ndarray | None) -> "_View":
        if light is not None:
            colors = colors.copy()
            retouch.even_out(colors[0], light)
        splits = best_splits(colors, np.zeros(colors.shape[1], np.intp), 1)
        return cls(retouch, colors, light, splits[0] if splits else None)

    @property
    def merit(self) -> float:
        price = (_EVEN_GAIN if self.light is not None else 1) * _DENOISE_GAIN**self.retouch.denoise
        return self.split.separation / price if self.split else 0


def find_plain_colors(
    pixels: PixelSample, grouping: Grouping, survey: Survey, n_classes: int | None, strength: float
) -> tuple[Retouch, PixelClasses] | None:
    """The classes of plain colours, if they describe the image better than `grouping` does."""
    alone = grouping.count == 1
    view = _clearest(pixels, survey, grouping.doubtful, alone)
    split = view.split
    if not alone and (split is None or (split.separation < _CLEAR and not split.clean)):
        return None
    found = PixelClasses.fit(view.colors, np.zeros_like(view.colors[:1]), strength)
    two_tone_grain = split is not None and split.share > RARE and survey.grainy
    if not two_tone_grain or (grouping.doubtful and (n_classes or not alone)):
        found = found.with_distinct_colors(n_classes, alone=True)
    if alone and found.count == 1 and _is_spotted(view.colors[0]):
        found = found.completed(2)
    if found.count == 1:
        return None
    if not alone and split is not None:
        enough = _least_explained(view, split, grouping, survey)
        if found.count < (n_classes or 1) or found.explained < enough:
            return None
    return view.retouch, found


def has_specks(pixels: PixelSample) -> bool:
    """Whether a rare and stark colour lies in thin or small things.

    It then rules the colours of single cells, and makes a patchwork look like a scene.
    """
    split = _View.of(Retouch(), pixels.colors, None).split
    if split is None or split.share > RARE or split.separation < STARK:
        return False
    side = max(LIGHT_CELL, pixels.pyramid.finest)
    grids = [grid[[split.plane, -1]] for grid in pixels.pyramid.grids(side)]
    sums, weights = pixels.read(grids, side)
    means = sums / np.maximum(weights, 1e-6) / color_unit(split.plane)
    return bool(means.var() < _SPECKS * pixels.colors[split.plane].var())


def _clearest(pixels: PixelSample, survey: Survey, doubtful: bool, alone: bool) -> _View:
    """The view in which the pixels part most clearly in two."""
    views = [_View.of(Retouch(), pixels.colors, None)]
    cell, small_things = survey.cell, alone or survey.fine
    for power, blur in _WIDE_LIGHTS * doubtful + _FINE_LIGHTS * small_things:
        lights = [find_light(grid, cell, power, blur) for grid in pixels.pyramid.grids(cell)]
        light = pixels.read(lights, max(cell, LIGHT_CELL))[0]
        low, high = float(light.min()), float(light.max())
        if high > low:
            retouch = Retouch(False, power, blur, (low + high) / 2, (high - low) / 2)
            views.append(_View.of(retouch, pixels.colors, light))
    if small_things:
        calm = pixels.denoised
        views += [_View.of(replace(v.retouch, denoise=True), calm, v.light) for v in views]
    return max(views, key=lambda view: view.merit)


def _least_explained(view: _View, split: Split, grouping: Grouping, survey: Survey) -> float:
    if split.share < RARE and split.separation > STARK and _on_one_ground(split, grouping):
        return _FOR_SPECKS
    if not grouping.doubtful:
        return _FOR_TEXTURES if split.clean and _in_patches(view.colors, grouping) else np.inf
    sure = (survey.scene and view.light is None) or split.separation < _CLEAR
    return _FOR_SCENE if sure else _FOR_DOUBT


def _in_patches(colors: np.ndarray, grouping: Grouping) -> bool:
    """Whether every plane's visible variance is left in its means over half a window."""
    units = np.array([color_unit(plane) for plane in range(len(colors))])
    lasting = (grouping.partition.sample.few_rows[:, : len(colors)] / units).var(axis=0)
    return bool(np.all(lasting > _PATCHES * colors.var(axis=1) - _INVISIBLE**2))


def _on_one_ground(split: Split, grouping: Grouping) -> bool:
    """Whether a rare colour is all that the classes show: none is a second ground or its field."""
    sample, labels = grouping.partition.sample, grouping.partition.labels
    classes = grouping.groups[labels]
    owners = classes.take(sample.places)
    rare = split.smaller_part(sample.colors[:, sample.places], np.zeros_like(owners))
    sizes = np.bincount(owners)
    large, clean = sizes > _GROUND * len(owners), np.bincount(owners, rare) < _CLEAN * sizes
    borders = np.zeros(len(sizes))
    for turned, valid in ((classes, sample.valid), (classes.T, sample.valid.T)):
        crossed = (turned[1:] != turned[:-1]) & valid[1:] & valid[:-1]
        for side in (turned[1:], turned[:-1]):
            borders += np.bincount(side[crossed], minlength=len(sizes))
    field = ~clean & (sizes > _FIELD * sample.reach * borders) & (not grouping.doubtful)
    return bool(np.count_nonzero(large & clean) < 2 and not field.any())


def _is_spotted(lightness: np.ndarray) -> bool:
    typical = np.quantile(np.abs(lightness - np.median(lightness)), _GROUND_SHARE)
    return bool(max(typical, 1) < _SPOTTED * lightness.std())
