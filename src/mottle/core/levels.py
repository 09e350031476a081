"""What an image's dtype and values say of its white, so that images of other dtypes can agree."""

from dataclasses import dataclass

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.pixels import white

# The share of values that may be hot pixels.
_HOT_SHARE = 0.0005
# Noise and filters take values past white, up to this many times it.
_OVERSHOOT = 2
# 14-bit data stays under this share of 16 bits.
_DIM = 0.25
# Of the 255 times between two ranges, this many must show before an image is refused for them.
_FAR_APART = 32


@dataclass(frozen=True)
class Levels:
    """A whole image's dtype, its greatest usual value, and its white: 1, 255, 65535, or else 0."""

    dtype: str
    peak: float
    white: float

    @classmethod
    def of(cls, sample: np.ndarray) -> "Levels":
        """From valid values from all over an image."""
        dtype = sample.dtype
        if dtype == np.uint8 or not sample.size:
            return cls(dtype.name, 255.0, 255.0)
        ordered = np.sort(sample, axis=None).astype(np.float64)
        peak = float(ordered[-1 - int(_HOT_SHARE * len(ordered))] or ordered[-1])
        if dtype.kind == "f" and peak <= _OVERSHOOT:
            return cls(dtype.name, peak, 1.0)
        if peak <= 255 * (1 if dtype == np.uint16 else _OVERSHOOT):
            return cls(dtype.name, peak, 255.0)
        is_full = peak > _DIM * 65535 or not (ordered % 257).any()
        return cls(dtype.name, peak, 65535.0 if is_full and peak <= 65535 else 0.0)

    @property
    def kind(self) -> str:
        """The dtype, with floats of all widths as one."""
        return "float" if self.dtype.startswith("float") else self.dtype

    def ratio_to(self, fitted: "Levels") -> float | None:
        """How many times larger these values are than they would be in the fitted images.

        It is None where a conversion may have rescaled them in several ways.
        """
        pair = self, fitted
        if self.kind == fitted.kind or self.white == fitted.white:
            low, high = sorted(pair, key=lambda each: each.peak)
            # The same floats in 0..1 and in 0..255, or a dark field beside a bright one?
            is_doubtful = low.white == 1 < low.peak * _FAR_APART < high.peak
            return None if is_doubtful and (low is fitted or high.white == 255) else 1.0
        if not any(each.dtype == "uint8" or each.white == 1 for each in pair):
            return None if fitted.white == 255 and self.peak > _FAR_APART * 255 else 1.0
        unit, other = sorted(pair, key=lambda each: each.white != 1)
        # Floats this dim were divided by 65535, though their camera has fewer bits.
        is_dim = unit.peak <= (_OVERSHOOT / 257 if other.white == 255 else _DIM)
        if unit.white == 1 and other.dtype == "uint16" and is_dim:
            return white(np.dtype(self.dtype)) / white(np.dtype(fitted.dtype))
        return self.white / fitted.white if self.white and fitted.white else None

    def conversion(self, fitted: "Levels", name: str) -> float:
        """`ratio_to`, or an error that names the image."""
        if (ratio := self.ratio_to(fitted)) is None:
            raise MottleError(
                f"{name or 'the image'} holds {self}, but the model is of {fitted}: convert it "
                "to that dtype and range of values, or fit another model"
            )
        return ratio

    def __str__(self) -> str:
        return f"{self.dtype} values up to {self.peak:.5g}"
