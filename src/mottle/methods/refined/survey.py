"""Choose the window, and the way to judge differences, from how structure changes with scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mottle.features.grids import flat
from mottle.features.places import nearby_pairs
from mottle.features.texture import CELL
from mottle.methods.refined.pyramid import Pyramid
from mottle.methods.refined.scorer import cell_side

_PAIRS, _LEAST_PAIRS, _LEAST_FOR_VARIANCE = 448, 48, 12
# Blocks are compared with those this far away, whose filters read other pixels.
_LAG = 2
# Differences under this are too small to see, however quiet the image is.
_FAINT = 0.04
_STRONGEST_ENERGIES = 8
# Variance that falls by more than this on blocks four times as wide is a pattern's own period.
_MOST_FADING = 5.0
# An image's side holds about this many windows at least, and a window is at most the second.
_LEAST_WINDOWS_ACROSS, _WIDEST_WINDOW = 12, 128
# A scene's usual window. Its things are smaller than a patchwork's patches.
_SCENE_WINDOW = 24
_FINE_WINDOW = 8
LEAST_TEXTURE_WINDOW = 16
# Colour structure under the first is only grain. Texture structure under the second is weak, and
# over the third strong.
_GRAIN, _WEAK, _STRONG = 2.5, 4.0, 6.0
# Structure that grows this many times from the finest blocks to larger ones is made of textures.
_GROWTH = 2.0


class Structure(NamedTuple):
    """Variance over the whole image, in units of the typical variance between nearby blocks.

    It is near 1 for one even texture. It is large where blocks are larger than the grain inside
    the image's parts, and smaller than the parts.
    """

    color: float
    texture: float

    @property
    def strength(self) -> float:
        """The logarithm of both together."""
        return math.log(max(self.color, 1) * max(self.texture, 1))


@dataclass(frozen=True)
class Survey:
    """What kind of image this is.

    A `scene` shows most of its structure in the colours of single cells, as photographs and slides
    do. Anything else is a patchwork of textures, which stand out only over larger blocks. In a
    `grainy` image, single cells show no structure at all.
    """

    window: int
    scene: bool
    grainy: bool

    @property
    def fine(self) -> bool:
        """Whether it is a scene of things no larger than a few cells."""
        return self.scene and self.window < 1.5 * _FINE_WINDOW

    @property
    def cell(self) -> int:
        """The side of the cells that are scored."""
        return cell_side(self.window)


def survey(pyramid: Pyramid) -> Survey:
    """Measure the structure on blocks of each size, and read the window off where it fades."""
    side = math.sqrt(max(math.prod(each.shape) for each in pyramid.images))
    least = LEAST_TEXTURE_WINDOW if pyramid.finest == CELL else 8 * pyramid.finest
    most = 2 ** round(math.log2(max(side / _LEAST_WINDOWS_ACROSS, 1)))
    most = max(min(most, _WIDEST_WINDOW), least)
    structures = _structures(pyramid, most)
    if not structures:
        return Survey(least, scene=True, grainy=False)
    peak = max(each.strength for each in structures.values())
    widest = max(block for block, each in structures.items() if each.strength >= peak / 2)
    small = [block for block in structures if block <= max(most // 8, pyramid.finest)]
    finest = max(small, key=lambda block: structures[block].color)
    grainy = structures[finest].color < _GRAIN
    from_finest = [each for block, each in structures.items() if block >= finest]
    if grainy or _grows(from_finest, skip=most > LEAST_TEXTURE_WINDOW):
        return Survey(max(widest, least), scene=False, grainy=grainy)
    if pyramid.finest == CELL and widest <= 2 * CELL:
        return Survey(_FINE_WINDOW, scene=True, grainy=False)
    usual = max(least, min(_SCENE_WINDOW, most))
    return Survey(max(usual, min(widest, most) // 2), scene=True, grainy=False)


def _grows(structures: Sequence[Structure], skip: bool) -> bool:
    """Whether larger blocks show more than the first do. With `skip`, the second are not large."""
    first = structures[0]
    larger = structures[1 + skip :] or structures[-1:]
    color, texture = max(each.color for each in larger), max(each.texture for each in larger)
    if texture < min(_WEAK, _GROWTH * first.texture) and color < 0.8 * _GROWTH * first.color:
        return False
    start = first.color * math.sqrt(first.texture)
    return (
        color * texture > _GROWTH * start
        or texture > max(_STRONG, _GROWTH * first.texture)
        or any(each.color * each.texture > 2 * _GROWTH * start for each in structures[1:2])
    )


def _structures(pyramid: Pyramid, most: int) -> dict[int, Structure]:
    """By the side of the blocks, up to `most` or for as long as there are enough of them."""
    rng = np.random.default_rng(0)  # The window belongs to the image, not to the caller's seed.
    count, n_colors = -(-_PAIRS // len(pyramid.images)), pyramid.describer.n_planes
    blocks, variances, grains, block = [], [], [], pyramid.finest
    while block <= most:
        pairs = np.concatenate([_pairs(grid, count, rng) for grid in pyramid.grids(block)], axis=2)
        if pairs.shape[2] >= _LEAST_FOR_VARIANCE:
            variances.append(flat(pairs).var(axis=1))
        if pairs.shape[2] < _LEAST_PAIRS:
            break
        steps = np.sort(np.abs(pairs[:, 0] - pairs[:, 1]), axis=1)
        quarter = steps.shape[1] // 4
        typical = steps[:, quarter:-quarter].mean(axis=1)
        blocks.append(block)
        grains.append(typical**2 + _FAINT**2)
        block *= 2
    structures = {}
    for level, block in enumerate(blocks):
        lasting = _MOST_FADING * variances[min(level + 2, len(variances) - 1)]
        ratios = np.minimum(variances[level], lasting) / grains[level]
        texture = np.sort(ratios[n_colors:])[-_STRONGEST_ENERGIES:].mean()
        structures[block] = Structure(float(ratios[:n_colors].max()), float(texture))
    return structures


def _pairs(grid: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The features (D, 2, n) of up to `count` pairs of nearby blocks."""
    weights = grid[-1]
    values = flat(grid).take(nearby_pairs(weights > weights.max() / 2, _LAG, count, rng), axis=1)
    return values[:-1] / values[-1]
