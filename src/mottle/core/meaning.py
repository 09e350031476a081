"""What images must have in common to share a model: bands, colour meaning and pixel size."""

import math
from dataclasses import dataclass, replace

from mottle.core.errors import MottleError
from mottle.core.image import Color, Image, PixelSize
from mottle.core.units import in_micrometres

# Scanners of one magnification differ by a few percent in pixel size, which barely affects texture.
SIZE_TOLERANCE = 0.05
_COLOR_WORDS = {"srgb": "sRGB colour", "bands": "separate bands"}


@dataclass(frozen=True)
class Meaning:
    """What an image's numbers stand for."""

    n_channels: int
    color: Color
    pixel_size: PixelSize | None
    band_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, image: Image) -> "Meaning":
        """The meaning of an image's pixels."""
        return cls(image.pixels.shape[2], image.color, image.pixel_size, image.band_names)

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
        names, wanted = self.band_names, expected.band_names
        if _is_reordered([*map(str.casefold, names)], [*map(str.casefold, wanted)]):
            raise MottleError(
                f"{name} has its bands in the order {', '.join(names)}, but {expected_name} has "
                f"{', '.join(wanted)}: reorder them with --bands"
            )
        ours, theirs = self.pixel_size, expected.pixel_size
        if ours and theirs and not _same_size(ours, theirs):
            raise MottleError(
                f"{name} has pixels of {ours}, but {expected_name} has "
                f"{theirs}: choose that with --pixel-size, or fit another model"
            )


def as_grey(image: Image) -> Image:
    """One band, if the image is a grey picture that was saved as RGB or with a palette."""
    pixels = image.pixels
    if image.color != "srgb" or pixels.shape[2] != 3:
        return image
    is_grey = (pixels[..., 0] == pixels[..., 1]) & (pixels[..., 1] == pixels[..., 2])
    if not is_grey.all(where=True if image.mask is None else image.mask):
        return image
    return replace(image, pixels=pixels[..., :1].copy(), band_names=())


def _is_reordered(names: list[str], wanted: list[str]) -> bool:
    """The same bands in another order, or one with a name of its own in another place."""
    own = (n for n in set(names) & set(wanted) if not n.removeprefix("band ").isdecimal())
    is_moved = any(names.index(name) != wanted.index(name) for name in own)
    return is_moved or (names != wanted and sorted(names) == sorted(wanted))


def _same_size(first: PixelSize, second: PixelSize) -> bool:
    first, second = in_micrometres(first) or first, in_micrometres(second) or second
    pairs = (first.y, second.y), (first.x, second.x)
    close = all(math.isclose(a, b, rel_tol=SIZE_TOLERANCE) for a, b in pairs)
    return close and first.unit == second.unit
