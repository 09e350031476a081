"""A bright-field slide with its empty glass masked out."""

from dataclasses import replace

import numpy as np
from dask.task_spec import Task

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.pixels import any_channel
from mottle.core.windows import Window, relative
from mottle.tiled.scene import Derived, Scene

# One pixel in each square of this side is tested for stain.
_STEP = 4
# Squares this far each way vote. Dust is outvoted, and small gaps in the tissue are closed.
_REACH = 4
# The share of stained votes that makes tissue. It is low, to keep fat and the walls of alveoli.
_LEAST_STAINED = 0.15
# A stained pixel has a channel below this share of the glass's.
_STAIN_LEVEL = 0.9
# Glass is at least this share of white in every channel, and its channels differ by little.
_GLASS_LEVEL, _GLASS_TINT = 0.7, 0.06


class Tissue(Derived):
    """`source`, masked where it is as pale as its glass. The rule is the same in every tile."""

    def __init__(self, source: Scene) -> None:
        super().__init__(source)
        if source.corner.color != "srgb":
            raise MottleError(f"glass can be left out only of a bright-field slide: {self.name}")
        self.stain_levels = _glass_color(source.probes()) * _STAIN_LEVEL

    def read(self, window: Window) -> Task:
        rows, columns = (
            slice(
                max(0, part.start // _STEP - _REACH) * _STEP,
                min(length, (part.stop // _STEP + _REACH + 1) * _STEP),
            )
            for part, length in zip(window, self.shape, strict=True)
        )
        inner = relative(window, (rows, columns))
        return Task(None, _mask_glass, self.source.read((rows, columns)), inner, self.stain_levels)


def _glass_color(probes: list[Image]) -> np.ndarray:
    """The median of the pale, neutral pixels, or white if there is none."""
    pixels = np.concatenate(
        [
            probe.pixels[np.ones(probe.shape, bool) if probe.mask is None else probe.mask]
            for probe in probes
        ]
    )
    brightest = pixels.max(initial=0)
    white = next((top for top in (1, 255, 4095, 65535) if brightest <= top), brightest)
    darkest = pixels.min(axis=1)
    pale = (darkest >= _GLASS_LEVEL * white) & (np.ptp(pixels, axis=1) <= _GLASS_TINT * white)
    return np.median(pixels[pale], axis=0) if pale.any() else np.full(pixels.shape[1], white)


def _mask_glass(image: Image, inner: Window, stain_levels: np.ndarray) -> Image:
    from scipy.ndimage import correlate1d

    stained = any_channel(image.pixels[::_STEP, ::_STEP] < stain_levels)
    if image.mask is not None:
        stained &= image.mask[::_STEP, ::_STEP]
    votes, voters = stained.astype(np.uint8), np.ones(2 * _REACH + 1)
    for axis in (0, 1):
        votes = correlate1d(votes, voters, axis, mode="nearest")
    tissue = votes >= _LEAST_STAINED * len(voters) ** 2
    mask = tissue.repeat(_STEP, axis=1).repeat(_STEP, axis=0)[inner]
    mask = mask.copy() if image.mask is None else mask & image.mask[inner]
    return replace(image, pixels=image.pixels[inner].copy(), mask=None if mask.all() else mask)
