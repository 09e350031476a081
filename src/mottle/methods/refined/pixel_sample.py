"""The pixels that the classes' colours are fitted on."""

import math
from collections.abc import Sequence

import numpy as np

from mottle.compute.lazy import lazy
from mottle.features.enlarge import read_at
from mottle.features.grids import flat
from mottle.features.places import spread
from mottle.methods.refined.pyramid import Pyramid
from mottle.methods.refined.retouch import denoise_at

_PIXELS, _PIXELS_PER_CLASS = 3072, 128
# Large images get more, up to the second number, so that small things are met.
_PIXELS_PER_SAMPLE, _MOST_PIXELS = 128, 32_768


class PixelSample:
    """Valid pixels from all over the images: `colors` is (P, n)."""

    def __init__(self, pyramid: Pyramid, n_classes: int | None, rng: np.random.Generator) -> None:
        self.pyramid = pyramid
        total = min(pyramid.area // _PIXELS_PER_SAMPLE, _MOST_PIXELS)
        total = max(total, _PIXELS, _PIXELS_PER_CLASS * (n_classes or 0))
        self._places, colors = [], []
        for image, planes in zip(pyramid.images, pyramid.colors, strict=True):
            valid = math.prod(image.shape) if image.mask is None else image.mask
            places = spread(valid, math.ceil(total / len(pyramid.images)), rng)
            self._places.append(np.divmod(places, image.shape[1]))
            colors.append(flat(planes).take(places, axis=1))
        self.colors = np.concatenate(colors, axis=1)

    def read(self, grids: Sequence[np.ndarray], cell: int) -> np.ndarray:
        """The values (K, n) that each image's maps have at the pixels."""
        each = zip(grids, self.pyramid.images, self._places, strict=True)
        values = [read_at(grid, cell, image.shape, *places) for grid, image, places in each]
        return np.concatenate(values, axis=1)

    @lazy
    def denoised(self) -> np.ndarray:
        """`colors`, each averaged with its neighbours."""
        each = zip(self.pyramid.colors, self.pyramid.images, self._places, strict=True)
        values = [denoise_at(planes, image.mask, *places) for planes, image, places in each]
        return np.concatenate(values, axis=1)

    @lazy
    def noise(self) -> float:
        """The share of the first plane's variance that denoising takes."""
        return float(np.var(self.colors[0] - self.denoised[0]) / (self.colors[0].var() + 1e-9))
