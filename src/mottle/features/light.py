"""Flat-field correction: divide an image's lightness by an estimate of its illumination."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.state import State
from mottle.features.enlarge import enlarge_whole
from mottle.features.grids import blur_radius, halve, local_means


@dataclass(frozen=True)
class Light:
    """A flat-field correction, which maps illumination in `low`..`high` to the middle of that.

    The illumination, or *level*, is a `power` mean under a Gaussian of `blur` cells. `dark` is
    added before dividing.
    """

    cell: int
    power: float
    blur: float
    passes: int
    dark: float
    low: float
    high: float

    @classmethod
    def from_state(cls, state: State, name: str) -> Self | None:
        """The correction of this name, if the state has it."""
        if not state.has(name):
            return None
        power = state.number(f"{name}.power", least=-16, most=16)
        if abs(power) < 1:
            raise MottleError(f"{name}.power must not lie between -1 and 1")
        low = state.number(f"{name}.low", least=-2e4, most=2e4)
        return cls(
            cell=state.choice(f"{name}.cell", 8, 16, 32, 64, 128),
            power=power,
            blur=state.number(f"{name}.blur", least=0.5, most=4),
            passes=state.whole(f"{name}.passes", most=2),
            dark=state.number(f"{name}.dark", least=1, most=100),
            low=low,
            high=state.number(f"{name}.high", least=low, most=2e4),
        )

    def radius(self, side: int) -> int:
        """How many pixels away `level` looks."""
        return (self.passes * blur_radius(self.blur) + 2) * max(self.cell, side)

    def level(self, lightness: np.ndarray, weights: np.ndarray, side: int) -> np.ndarray:
        """Estimate the illumination (1, h, w) from lightness on cells of `side` pixels."""
        if self.power != 1:  # Divided by a mid grey, so that powers stay within float32.
            lightness = ((np.maximum(lightness, 0) + self.dark) / 50) ** self.power
        cells = np.stack([lightness * weights, weights], dtype=np.float32)
        for _ in range((self.cell // side).bit_length() - 1):
            cells = halve(cells)
        level = np.zeros_like(cells[:1])
        for _ in range(self.passes):  # A second pass follows a ramp up to the image's border.
            level += local_means(np.stack([cells[0] - level[0] * cells[1], cells[1]]), self.blur)
        if self.power == 1:
            return level
        return np.maximum(level, 1e-20) ** (1 / self.power) * 50 - self.dark

    def gain(self, level: np.ndarray) -> np.ndarray:
        """The factor that corrects lightness under a level."""
        middle = (self.low + self.high) / 2
        return (middle + self._floor) / (level.clip(self.low, self.high) + self._floor)

    def correct(self, colors: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """A copy of planes (P, H, W) under even light, and 0 where they are not `valid`."""
        gain = enlarge_whole(self.gain(self.level(colors[0], valid, 1)), self.cell, valid.shape)
        return self.even_out(colors, gain[0]) * valid

    def even_out(self, colors: np.ndarray, gain: np.ndarray) -> np.ndarray:
        """A copy of planes (P, H, W), with the first corrected by a gain (H, W)."""
        return np.concatenate([(colors[:1] + self._floor) * gain - self._floor, colors[1:]])

    @property
    def _floor(self) -> float:
        return self.dark + max(-self.low, 0)
