"""An image with its meaning: which pixels count, what the channels are, and where it lies."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Color = Literal["srgb", "bands"]


@dataclass(frozen=True)
class PixelSize:
    """The height and width of a pixel, in `unit` (such as "µm", "m" or "degree")."""

    y: float
    x: float
    unit: str


@dataclass(frozen=True)
class Georeference:
    """Where an image lies: `(a, b, c, d, e, f)` maps a pixel corner to `a·col + b·row + c, …`."""

    transform: tuple[float, float, float, float, float, float]


@dataclass(frozen=True, eq=False)
class Image:
    """Pixels of shape (H, W, C) in their own dtype. `mask` is True where they count."""

    pixels: np.ndarray
    mask: np.ndarray | None = None
    color: Color = "srgb"
    pixel_size: PixelSize | None = None
    georeference: Georeference | None = None
    name: str = ""

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.pixels.shape[0], self.pixels.shape[1]
