"""From the samples that a file stores to the colours, bands and mask that they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from numbers import Integral
from typing import Literal

import imagecodecs
import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Color, Image
from mottle.core.pixels import both, finite_pixels, plain_numbers, white

Space = Literal["grey", "inverted", "palette", "rgb", "ycbcr", "cmyk", "cielab", "icclab", "bands"]

RGB = ("red", "green", "blue")
_YCBCR_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]])
# As in GDAL, since files round their nodata to a few digits.
_NODATA_TOLERANCE = 4 * float(np.finfo(np.float32).eps)
_PROFILE_SPACE = slice(16, 20)  # Where an ICC profile's header names the space that it describes.


@dataclass(frozen=True, eq=False)
class Encoding:
    """What a file's samples mean. Each pixel is decoded alone, so any block may be.

    `alpha` is the index of the opacity sample, `palette` is (N, 3) or with opacity (N, 4), and
    `nodata`, `names` and `calibration` are each empty or have one entry a sample. `bits` is a
    sample's depth, if it may be less than its dtype's.
    """

    space: Space
    alpha: int | None = None
    premultiplied: bool = False
    palette: np.ndarray | None = None
    profile: bytes | None = None
    nodata: tuple[float, ...] = ()
    names: tuple[str, ...] = ()
    bits: int = 0
    calibration: tuple[tuple[float, float], ...] = ()

    def decode(self, samples: np.ndarray, bands: Sequence[int] | None = None) -> Image:
        """An image of (H, W, S) samples. `bands` picks stored samples, counted from 1."""
        if self.palette is not None:
            indices = samples[..., 0].astype(np.intp)
            colors = self.palette.take(indices, axis=0, mode="clip")
            if self.alpha is not None:
                colors = np.dstack([colors[..., :3], samples[..., self.alpha] > 0])
            alpha = 3 if colors.shape[2] == 4 else None
            image = Encoding("rgb", alpha, profile=self.profile).decode(colors, bands)
            return Image(image.pixels, both(image.mask, self._has_data(samples, [0])), image.color)
        samples = plain_numbers(samples)
        chosen = self.choose(samples.shape[2], bands)
        every = chosen == list(range(samples.shape[2]))
        pixels = samples if every else samples.take(chosen, axis=2)
        valid = finite_pixels(pixels)
        if self.alpha is not None and self.alpha not in chosen:
            valid = both(valid, samples[..., self.alpha] > 0)
            if self.premultiplied:
                pixels = _unmultiply(pixels, samples[..., self.alpha, None])
        names = tuple(self.names[index] for index in chosen) if self.names else ()
        color: Color = "srgb"
        if self.space != "bands" and chosen == self.choose(samples.shape[2], None):
            pixels = self._to_srgb(pixels)
            is_named = self.space == "rgb" and tuple(name.lower() for name in names) != RGB
            names = names if is_named else ()
        elif len(chosen) > 1 and tuple(name.lower() for name in names) != RGB:
            color = "bands"
        if bands is not None and not names and color == "bands":
            names = tuple(f"band {number}" for number in bands)
        is_picture = color == "srgb" and samples.dtype == np.uint8
        valid = both(valid, self._has_data(samples, chosen, in_all=is_picture))
        calibration = tuple(self.calibration[index] for index in chosen) if self.calibration else ()
        return Image(pixels, valid, color, band_names=names, calibration=calibration)

    def choose(self, count: int, bands: Sequence[int] | None) -> list[int]:
        """The indices of the samples that become channels."""
        if bands is None:
            chosen = [index for index in range(count) if index != self.alpha]
            names = [self.names[index].lower() for index in chosen] if self.names else []
            if sorted(names) == sorted(RGB):
                return [chosen[names.index(name)] for name in RGB]
            return chosen
        numbers = list(bands) if np.ndim(bands) == 1 else []
        if not numbers or not all(isinstance(n, Integral) and 1 <= n <= count for n in numbers):
            raise MottleError(f"bands must be a list of numbers from 1 to {count}, not {bands!r}")
        return [number - 1 for number in numbers]

    def is_nodata(self, samples: np.ndarray) -> np.ndarray:
        """Which of (H, W, S) samples equal the nodata value."""
        found = np.zeros(samples.shape, bool)
        for index in range(len(self.nodata)):
            found[..., index] = self._matches(samples, index)
        return found

    def _has_data(
        self, samples: np.ndarray, chosen: Sequence[int], *, in_all: bool = False
    ) -> np.ndarray | None:
        """False where any band is nodata. In 8-bit colour, all three must be."""
        if not self.nodata or np.isnan(self.nodata).all():
            return None
        join = np.logical_and if in_all else np.logical_or
        return ~reduce(join, (self._matches(samples, index) for index in chosen))

    def _matches(self, samples: np.ndarray, index: int) -> np.ndarray:
        values, nodata = np.asarray(samples[..., index]), self.nodata[index]
        if values.dtype.kind != "f":
            return values == (int(nodata) if float(nodata).is_integer() else nodata)
        with np.errstate(over="ignore", invalid="ignore"):
            nodata = values.dtype.type(nodata)
            return abs(values - nodata) <= abs(nodata) * _NODATA_TOLERANCE

    def _to_srgb(self, pixels: np.ndarray) -> np.ndarray:
        if self.space == "inverted":
            spare = 8 * pixels.itemsize - self.bits if self.bits > 1 else 0
            return 1 - pixels if pixels.dtype.kind == "f" else ~pixels << spare >> spare
        if self.space in ("cielab", "icclab"):
            return _lab_to_srgb(pixels, signed=self.space == "cielab")
        if self.space == "ycbcr":
            middle = (white(pixels.dtype) + 1) // 2
            return _cast((pixels - np.array([0.0, middle, middle])) @ _YCBCR_TO_RGB, pixels.dtype)
        if self._has_profile(pixels.dtype):
            return _convert(pixels, self.profile or b"", self.space)
        if self.space == "cmyk":
            full = white(pixels.dtype)
            paper = full - pixels.astype(np.float32)
            return _cast(paper[..., :3] * paper[..., 3:] / np.float32(full), pixels.dtype)
        return pixels

    def _has_profile(self, dtype: np.dtype) -> bool:
        """Whether an ICC profile applies. As in viewers, one for another space is ignored."""
        if not self.profile or dtype not in (np.uint8, np.uint16, np.float32):
            return False
        described = self.profile[_PROFILE_SPACE].decode("latin-1").strip().lower()
        return described == self.space and not (self.space == "rgb" and _is_srgb(self.profile))


@lru_cache(16)
def _is_srgb(profile: bytes) -> bool:
    """Whether a profile is sRGB, tested by its effect on colours, since its name is unreliable."""
    probe = np.moveaxis(np.indices((6, 6, 6), np.uint8) * 51, 0, -1).reshape(36, 6, 3).copy()
    return bool(np.abs(_convert(probe, profile, "rgb") - probe.astype(int)).mean() < 0.5)


def _convert(pixels: np.ndarray, profile: bytes, space: str) -> np.ndarray:
    if space == "cmyk" and pixels.dtype.kind == "f":
        pixels = pixels * 100  # Little CMS takes ink in per cent.
    try:
        return imagecodecs.cms_transform(
            pixels, profile, imagecodecs.cms_profile("srgb"), colorspace=space, outcolorspace="rgb"
        )
    except imagecodecs.CmsError as error:
        raise MottleError("its ICC colour profile is damaged") from error


def _lab_to_srgb(pixels: np.ndarray, *, signed: bool) -> np.ndarray:
    if pixels.dtype == np.int16:  # As libvips writes it, with lightness up to 32767.
        pixels = pixels.astype(np.uint16) << np.array([1, 0, 0], np.uint16)
    if signed and pixels.dtype.kind == "u":
        middle = int(white(pixels.dtype)) // 2 + 1
        pixels = pixels ^ np.array([0, middle, middle], pixels.dtype)
    rgb = _convert(pixels, imagecodecs.cms_profile("lab4"), "lab")
    return rgb.clip(0, white(rgb.dtype))


def _unmultiply(pixels: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    full = white(pixels.dtype)
    return _cast(pixels * (full / np.where(alpha > 0, alpha, full)), pixels.dtype)


def _cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind != "f":
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)
