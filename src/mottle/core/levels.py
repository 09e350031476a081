"""Infer an image's white level from its dtype and values, to compare images of different dtypes."""

from dataclasses import dataclass

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.pixels import white

# The share of values that may be hot pixels.
_HOT_SHARE = 0.0005
# Noise and filters can push values past white, by up to this factor.
_OVERSHOOT = 2
# 14-bit data stays under this fraction of the 16-bit range.
_DIM = 0.25
# Two ranges, such as 0..1 and 0..255, are told apart only if their peaks differ by this factor.
_FAR_APART = 32


@dataclass(frozen=True)
class Levels:
    """An image's dtype, its peak without hot pixels, and its white: 1, 255, 65535, or 0."""

    dtype: str
    peak: float
    white: float

    @classmethod
    def of(cls, sample: np.ndarray) -> "Levels":
        """Estimate them from a sample of valid values."""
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
        """The factor by which these values are scaled relative to the fitted images'.

        It is None if the scale is ambiguous.
        """
        pair = self, fitted
        if self.kind == fitted.kind or self.white == fitted.white:
            low, high = sorted(pair, key=lambda each: each.peak)
            # Ambiguous: this may be 0..1 against 0..255, or a dark image against a bright one.
            is_doubtful = low.white == 1 < low.peak * _FAR_APART < high.peak
            return None if is_doubtful and (low is fitted or high.white == 255) else 1.0
        if not any(each.dtype == "uint8" or each.white == 1 for each in pair):
            return None if fitted.white == 255 and self.peak > _FAR_APART * 255 else 1.0
        unit, other = sorted(pair, key=lambda each: each.white != 1)
        # Floats this small come from a camera of under 16 bits, divided by 65535.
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
