"""A bright-field slide with its empty glass masked out."""

from dataclasses import replace

import numpy as np
from dask.task_spec import Task

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.pixels import any_channel
from mottle.core.windows import Window, relative, squares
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
_GLASS_LEVEL, _GLASS_TINT = 0.6, 0.06
# It is also even: in a square of this side, values stay within this share of white of their mean.
_EVEN_SIDE, _EVEN_SPREAD = 16, 0.02
# Scanners fill what they did not scan with white or with black: these shares of white.
_WHITE_FILL, _BLACK_FILL = 0.99, 0.08
# The vote leaves a rim of glass, which is followed in from outside for so many pixels.
_RIM = (_REACH + 1) * _STEP
# In squares: the solid black and its blurred edge, the vote, and the rim.
_HALO = 6 + _REACH + _RIM // _STEP + 1


class Tissue(Derived):
    """`source`, masked where it is as pale as its glass. The rule is the same in every tile."""

    def __init__(self, source: Scene) -> None:
        super().__init__(source)
        if source.corner.color != "srgb":
            raise MottleError(f"glass can be left out only of a bright-field slide: {self.name}")
        self.glass = _glass_color(source.probes())

    def read(self, window: Window) -> Task:
        rows, columns = (
            slice(
                max(0, part.start // _STEP - _HALO) * _STEP,
                min(length, (part.stop // _STEP + _HALO + 1) * _STEP),
            )
            for part, length in zip(window, self.shape, strict=True)
        )
        inner = relative(window, (rows, columns))
        return Task(None, _mask_glass, self.source.read((rows, columns)), inner, self.glass)


def _glass_color(probes: list[Image]) -> np.ndarray:
    """That of the darker of the pale, neutral and even squares, or white if there is none."""
    channels = probes[0].pixels.shape[2]
    patches = [
        probe.pixels[window].reshape(-1, channels)
        for probe in probes
        for window in squares(probe.shape, _EVEN_SIDE)
        if probe.mask is None or probe.mask[window].all()
    ]
    means, spreads = (
        np.reshape([measure(patch, axis=0) for patch in patches], (-1, channels))
        for measure in (np.mean, np.std)
    )
    brightest = means.max(initial=0) or 255
    white = next((top for top in (1, 255, 4095, 65535) if brightest <= top), brightest)
    darkest = means.min(axis=1) / white
    is_glass = (darkest >= _GLASS_LEVEL) & (darkest < _WHITE_FILL)
    is_glass &= np.ptp(means, axis=1) <= _GLASS_TINT * white
    is_glass &= spreads.max(axis=1) <= _EVEN_SPREAD * white
    return (
        np.percentile(means[is_glass], 25, axis=0) if is_glass.any() else np.full(channels, white)
    )


def _mask_glass(image: Image, inner: Window, glass: np.ndarray) -> Image:
    from scipy.ndimage import binary_dilation, correlate1d, maximum_filter, minimum_filter

    def is_stained(pixels: np.ndarray) -> np.ndarray:
        return any_channel(pixels < (glass * _STAIN_LEVEL).astype(np.float32))

    def enlarged(coarse: np.ndarray) -> np.ndarray:
        height, width = image.shape
        return coarse.repeat(_STEP, axis=1).repeat(_STEP, axis=0)[:height, :width]

    tested = image.pixels[::_STEP, ::_STEP]
    is_fill = ~any_channel(tested > glass.max() * _BLACK_FILL)
    if is_fill.any():
        is_fill = maximum_filter(minimum_filter(is_fill, 5), 9)
    stained = is_stained(tested) & ~is_fill
    if image.mask is not None:
        stained &= image.mask[::_STEP, ::_STEP]
    votes, voters = stained.astype(np.uint8), np.ones(2 * _REACH + 1)
    for axis in (0, 1):
        votes = correlate1d(votes, voters, axis, mode="nearest")
    tissue = votes >= _LEAST_STAINED * len(voters) ** 2
    mask = enlarged(tissue)
    if tissue.any() and not tissue.all():
        blank = ~is_stained(image.pixels) | enlarged(is_fill)
        mask = ~binary_dilation(~mask, np.ones((3, 3), bool), _RIM, blank)
    mask = mask[inner].copy() if image.mask is None else mask[inner] & image.mask[inner]
    return replace(image, pixels=image.pixels[inner].copy(), mask=None if mask.all() else mask)
