"""Even out the light, and calm the noise, of images whose classes are plain colours."""

from dataclasses import dataclass

import numpy as np

from mottle.core.errors import check_number
from mottle.features.grids import blur_radius, halve, local_means
from mottle.features.texture import color_unit

LIGHT_CELL = 16
_WIDEST_BLUR = 4
# Added to lightness before it is divided, since the darkest values are mostly noise.
_DARK = 10.0
_MIDDLE = 50.0


@dataclass(frozen=True)
class Retouch:
    """What is done to pixels before their colours are judged.

    With `denoise`, each is averaged with its neighbours. With a `light_range` over 0, the first
    plane is scaled so that its wide `power` mean becomes `light`, if that mean is in the range.
    `blur` is the mean's standard deviation, in cells of `LIGHT_CELL` pixels.
    """

    denoise: bool = False
    power: float = 1.0
    blur: float = 1.0
    light: float = 0.0
    light_range: float = 0.0

    def __post_init__(self) -> None:
        check_number("the light", self.light, least=-_DARK, most=1e4)
        check_number("the range of light", self.light_range, least=0, most=1e4)
        check_number("the power of the light's mean", abs(self.power), least=1, most=16)
        check_number("the blur of the light", self.blur, least=0.5, most=_WIDEST_BLUR)

    def radius(self, cell: int) -> int:
        """How many pixels away it looks, from features on cells of `cell` pixels."""
        return (blur_radius(self.blur) + 2) * max(cell, LIGHT_CELL) if self.light_range else 1

    def even_out(self, lightness: np.ndarray, light: np.ndarray) -> None:
        """In place: correct pixels' lightness for the `light` that `find_light` gives there."""
        floor = _DARK + max(self.light_range - self.light, 0)
        light = light.clip(self.light - self.light_range, self.light + self.light_range)
        lightness += floor
        lightness *= (self.light + floor) / (light + floor)
        lightness -= floor


def find_light(features: np.ndarray, cell: int, power: float, blur: float) -> np.ndarray:
    """A wide power mean (1, h, w) of the first plane, on cells of `LIGHT_CELL` or more pixels.

    A large power follows the lightest phase, and a large negative one the darkest, whatever
    share of the area it has there.
    """
    weighted = features[[0, -1]]
    lightness = weighted[0] / np.maximum(weighted[1] * color_unit(0), 1e-6)
    weighted[0] = ((lightness.clip(0, 150) + _DARK) / _MIDDLE) ** power * weighted[1]
    for _ in range((LIGHT_CELL // cell).bit_length() - 1):
        weighted = halve(weighted)
    return np.maximum(local_means(weighted, blur), 1e-20) ** (1 / power) * _MIDDLE - _DARK


def denoise(colors: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Planes (P, H, W) under a 3×3 binomial filter that leaves masked pixels out."""
    valid = np.ones(colors.shape[1:], bool) if mask is None else mask
    sums = np.concatenate([colors, valid[None]], dtype=np.float32)
    for _ in range(2):
        blurred = 2 * sums
        blurred[:, 1:] += sums[:, :-1]
        blurred[:, :-1] += sums[:, 1:]
        sums = blurred.swapaxes(1, 2)
    return sums[:-1] / np.maximum(sums[-1], 1)


def denoise_at(
    colors: np.ndarray, mask: np.ndarray | None, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """What `denoise` gives at some valid pixels: (P, n)."""
    height, width = colors.shape[1:]
    down, right = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
    y, x = rows + down, columns + right
    weights = (
        (2 - abs(down)) * (2 - abs(right)) * ((y >= 0) & (y < height) & (x >= 0) & (x < width))
    )
    places = (y * width + x).clip(0, height * width - 1)
    weights = (weights if mask is None else weights * mask.take(places)).astype(np.float32)
    values = colors.reshape(len(colors), -1).take(places, axis=1)
    return (values * weights).sum(axis=1) / weights.sum(axis=0)
