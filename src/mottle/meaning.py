"""What images must have in common to share a model: bands, colour meaning and pixel size."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mottle.errors import MottleError
from mottle.image import Color, Image, PixelSize

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

# Scanners of one magnification differ by a few percent, which textures hardly show.
SIZE_TOLERANCE = 0.05
_METRES = {"nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3}
_COLOR_WORDS = {"srgb": "sRGB colour", "bands": "separate bands"}


@dataclass(frozen=True)
class Meaning:
    """What an image's numbers stand for."""

    n_channels: int
    color: Color
    pixel_size: PixelSize | None

    @classmethod
    def of(cls, image: "Image | Scene") -> "Meaning":
        """The meaning of an image's pixels."""
        first = image if isinstance(image, Image) else image.corner
        return cls(first.pixels.shape[2], first.color, first.pixel_size)

    def check(self, expected: "Meaning", name: str, expected_name: str) -> None:
        """Refuse a meaning other than the one expected. An unknown pixel size matches any."""
        if self.n_channels != expected.n_channels:
            found = f"{self.n_channels} band{'s' * (self.n_channels > 1)}"
            raise MottleError(f"{name} has {found}, but {expected_name} has {expected.n_channels}")
        if self.color != expected.color:
            raise MottleError(
                f"{name} holds {_COLOR_WORDS[self.color]}, but {expected_name} holds "
                f'{_COLOR_WORDS[expected.color]}: fit with color="srgb" or "bands" to read '
                "every image in one way"
            )
        ours, theirs = self.pixel_size, expected.pixel_size
        if ours and theirs and not _same_size(ours, theirs):
            raise MottleError(
                f"{name} has pixels of {describe_size(ours)}, but {expected_name} has "
                f"{describe_size(theirs)}: resample it, or fit a model at its pixel size"
            )


def describe_size(size: PixelSize) -> str:
    """Such as "0.5 µm" or "10×20 m"."""
    y, x = f"{size.y:.4g}", f"{size.x:.4g}"
    return f"{y} {size.unit}" if y == x else f"{y}×{x} {size.unit}"


def _same_size(first: PixelSize, second: PixelSize) -> bool:
    if first.unit != second.unit and not {first.unit, second.unit} <= _METRES.keys():
        return False
    ratio = _METRES.get(first.unit, 1.0) / _METRES.get(second.unit, 1.0)
    pairs = (first.y, second.y), (first.x, second.x)
    return all(math.isclose(a * ratio, b, rel_tol=SIZE_TOLERANCE) for a, b in pairs)
