"""Bring pixels of any dtype and range to one scale: Lab for colour, 0..100 for each band."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from mottle.compute.elementary import bits_float, float_bits
from mottle.compute.jit import helper, kernel
from mottle.compute.products import matmul
from mottle.compute.threads import run_bands
from mottle.core.errors import MottleError
from mottle.core.image import Color, Image, Planes
from mottle.core.levels import Levels
from mottle.core.pixels import sample_pixels
from mottle.features.components import principal_axes

_SAMPLE_PIXELS = 8192
# The share of values at each end that may be hot or dead pixels.
_OUTLIER_SHARE = 0.002
# A picture that uses less than this fraction of the range from black to white is stretched to it.
_LEAST_SPAN = 0.5
_FULL_SCALES = (1.0, 255.0, 65535.0)
# The size of the look-up table for the sRGB curve. Each 8-bit value falls exactly on an entry.
_STEPS = 255 * 16
# How far past its fitted range a band may go, as a share of that range, before it is clipped.
_BAND_MARGIN = 0.5
# A value that lies this many times the others' range away from them is a fill value, such as −9999,
# and is ignored in fitting the range.
_FILL_GAP = 20
# The variance that rare objects beyond the range keep after compression. It is more than that of
# smoothed noise, and less than that between phases.
_TAIL_VARIANCE = 0.004


@dataclass(frozen=True, eq=False)
class ColorScale:
    """The fitted map from pixels to planes. `low` and `span` hold one value for each channel.

    Values are first divided by `full_scale`, which is for images with the fitted `levels`. Values
    beyond the range are compressed, so that rare bright or dark objects stay distinct: they rise
    with `tail_slope` for up to `tail_reach` times the span, and are then clipped.
    """

    color: Color
    levels: Levels
    full_scale: float
    low: np.ndarray
    span: np.ndarray
    axes: np.ndarray
    tail_reach: float = 0.0
    tail_slope: float = 0.0

    def __post_init__(self) -> None:
        channels_fit = self.color == "bands" or (self.color == "srgb" and self.low.size in (1, 3))
        if not (channels_fit and self.low.ndim == 1 and self.low.shape == self.span.shape):
            raise MottleError("the colour scale's channels do not match its colour meaning")
        if self.axes.shape != (3, self.low.size):
            raise MottleError("the colour scale's axes do not match its channels")
        if not (self.full_scale > 0 and np.all(self.span > 0) and np.isfinite(self.low).all()):
            raise MottleError("the colour scale's range is empty")

    @property
    def n_channels(self) -> int:
        """The number of channels that an image must have."""
        return len(self.low)

    def _full_scale(self, image: Image) -> float:
        """`full_scale`, in an image's own dtype and range."""
        return self.full_scale * _levels(image).conversion(self.levels, image.name)

    def planes(self, image: Image, workers: int = 1) -> Planes:
        """Convert an image. Each pixel's result depends on that pixel alone."""
        pixels = image.pixels
        height, width = image.shape
        full_scale = self._full_scale(image)
        out = np.empty((3 if self.color == "srgb" else self.n_channels, height, width), np.float32)
        if self.color == "bands":
            run_bands(
                self._scale_bands, pixels, full_scale, out,
                rows=height, row_cost=width // 2, workers=workers,
            )  # fmt: skip
        else:
            self._convert_to_lab(pixels, full_scale, out, workers)
        for channel in range(self.n_channels if self.tail_slope else 0):
            excess = self._excess(pixels[..., channel], full_scale, channel)
            plane, gain = (channel, 100) if self.color == "bands" else (0, 100 / self.n_channels)
            out[plane] += excess.clip(-self.tail_reach, self.tail_reach) * (gain * self.tail_slope)
        if image.mask is not None:
            np.copyto(out, 0, where=~image.mask)
        return Planes(out, image.mask, self.color, self.axes)

    def with_tail(self, images: Sequence[Image]) -> "ColorScale":
        """Fit the compression beyond the range. Anything under 2×2 pixels counts as hot pixels."""
        reach, excesses = 0.0, []
        for image in images:
            full_scale = self._full_scale(image)
            for channel in self._passed_channels(image.pixels, full_scale):
                excess = np.abs(self._excess(image.pixels[..., channel], full_scale, channel))
                excess = excess if image.mask is None else np.where(image.mask, excess, 0)
                squares = np.minimum(excess[1:], excess[:-1])
                reach = max(
                    reach, float(np.minimum(squares[:, 1:], squares[:, :-1]).max(initial=0))
                )
                excesses.append(excess[excess > 0])
        if not reach:
            return self
        reach, area = min(reach, 1e6), sum(math.prod(image.shape) for image in images)
        variance = sum(float(np.square(np.minimum(each, reach)).sum()) for each in excesses) / area
        slope = min(math.sqrt(_TAIL_VARIANCE / variance), 1.0)
        return replace(self, tail_reach=reach, tail_slope=slope)

    def _passed_channels(self, pixels: np.ndarray, full_scale: float) -> list[int]:
        """The channels that may have values beyond the range, judged by the array's extremes."""
        ends = np.array([np.fmin.reduce(pixels, None), np.fmax.reduce(pixels, None)])
        return [c for c in range(self.n_channels) if self._excess(ends, full_scale, c).any()]

    def _excess(self, values: np.ndarray, full_scale: float, channel: int) -> np.ndarray:
        """How far values lie past those that are not clipped, as a share of the span."""
        shares = np.nan_to_num(self._shares(values, full_scale, channel))
        margin = _BAND_MARGIN if self.color == "bands" else 0
        return shares - shares.clip(-margin, 1 + margin)

    def _scale_bands(
        self, pixels: np.ndarray, full_scale: float, out: np.ndarray, start: int, stop: int
    ) -> None:
        for band, plane in enumerate(out):
            shares = self._shares(pixels[start:stop, :, band], full_scale, band)
            np.multiply(shares.clip(-_BAND_MARGIN, 1 + _BAND_MARGIN), 100, out=plane[start:stop])

    def _convert_to_lab(
        self, pixels: np.ndarray, full_scale: float, out: np.ndarray, workers: int
    ) -> None:
        def steps(values: np.ndarray) -> np.ndarray:
            shares = np.fmin(np.fmax(self._shares(values, full_scale, 0), 0), 1)
            return np.rint(shares * _STEPS).astype(np.uint16)

        indexed = pixels.dtype in (np.uint8, np.uint16)
        light = _linear_light()
        if indexed:
            light = light[steps(np.arange(np.iinfo(pixels.dtype).max + 1))]

        def convert(start: int, stop: int) -> None:
            rows = pixels[start:stop]
            _to_lab(
                np.require(rows if indexed else steps(rows), None, ["C", "W"]), light, out, start
            )

        run_bands(convert, rows=len(pixels), row_cost=pixels.shape[1] // 2, workers=workers)

    def _shares(self, values: np.ndarray, full_scale: float, channel: int) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # Masked values may be anything.
            return (_unit(values, full_scale) - self.low[channel]) / self.span[channel]


def lab_like(planes: Planes) -> np.ndarray:
    """(3, H, W): Lab itself, or the bands' first three principal components."""
    values = planes.values
    if planes.color == "srgb":
        return values
    return matmul(planes.axes, values.reshape(len(values), -1)).reshape(3, *planes.shape)


def fit_color_scale(images: Sequence[Image]) -> ColorScale:
    """Choose the value range from robust percentiles of a sample of the images' valid pixels."""
    first = images[0]
    each_levels = [_levels(image) for image in images]
    alike = (levels for levels in each_levels if levels.kind == each_levels[0].kind)
    fitted = max(alike, key=lambda levels: levels.peak)
    samples = [_sample(image, max(_SAMPLE_PIXELS // len(images), 256)) for image in images]
    factors = [
        own.conversion(fitted, each.name) for own, each in zip(each_levels, images, strict=True)
    ]
    sample = np.hstack([each / factor for each, factor in zip(samples, factors, strict=True)])
    ends = np.array([_usual_range(ordered) for ordered in np.sort(sample, axis=1)])
    reach = np.abs(ends).max()
    full_scale = next((scale for scale in _FULL_SCALES if reach <= scale), float(reach))
    low, high = _unit(ends, full_scale).T
    if first.color == "srgb":
        low, high = _black_and_white(low.min(), high.max(), len(low))
    span, axes = np.where(high > low, high - low, 1), np.zeros((3, len(low)), np.float32)
    if first.color == "bands":
        shares = ((_unit(sample, full_scale) - low[:, None]) / span[:, None]).clip(0, 1)
        axes[: len(low)] = principal_axes(shares, 3)
    return ColorScale(first.color, fitted, full_scale, low, span, axes).with_tail(images)


def _usual_range(ordered: np.ndarray) -> np.ndarray:
    """The range of sorted values, without outliers or a fill such as an undeclared −9999."""
    first, last = ordered.searchsorted(ordered[0], "right"), ordered.searchsorted(ordered[-1])
    if first < last:
        least_gap = _FILL_GAP * (ordered[last - 1] - ordered[first]) or np.inf
        start = first if ordered[first] - ordered[0] > least_gap else 0
        ordered = ordered[start : last if ordered[-1] - ordered[last - 1] > least_gap else None]
    skip = int(_OUTLIER_SHARE * len(ordered))
    return ordered[[skip, -1 - skip] if ordered[skip] < ordered[-1 - skip] else [0, -1]]


def _black_and_white(low: np.float32, high: np.float32, channels: int) -> np.ndarray:
    """The values to show as black and white. Colour channels share them, or hues would shift."""
    span = high - low
    if low >= 0 and (span >= _LEAST_SPAN or span == 0):
        ends = (0.0, 1.0)
    else:
        margin = span * (1 / _LEAST_SPAN - 1) / 2
        ends = (float(low - margin), float(high + margin))
    return np.repeat(np.array(ends, np.float32)[:, None], channels, axis=1)


def _sample(image: Image, count: int) -> np.ndarray:
    """About `count` valid pixels as (C, count) float64, spread so as to miss periodic patterns."""
    pixels = image.pixels.reshape(-1, image.pixels.shape[2])
    valid = None if image.mask is None else np.flatnonzero(image.mask)
    total = len(pixels) if valid is None else len(valid)
    chosen = np.arange(total) if total <= count else (_spread(count) * total).astype(np.intp)
    picked = pixels.take(chosen if valid is None else valid[chosen], axis=0)
    return picked.T.astype(np.float64, order="C")


@cache
def _spread(count: int) -> np.ndarray:
    return np.sort(np.arange(count) * ((5**0.5 - 1) / 2) % 1)


def _levels(image: Image) -> Levels:
    return image.levels or Levels.of(sample_pixels(image.pixels, image.mask))


def _unit(values: np.ndarray, full_scale: float) -> np.ndarray:
    return np.divide(values, full_scale, dtype=np.float64).astype(np.float32)


@cache
def _linear_light() -> np.ndarray:
    coded = np.linspace(0, 1, _STEPS + 1)
    light = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


@helper
def _lab_curve(value: np.float32) -> np.float32:
    """Lab's f(t): the cube root by Halley's method from a bit-level guess, or the linear toe."""
    root = bits_float(np.int32(np.float32(float_bits(value)) * np.float32(1 / 3)) + 709921077)
    for _ in range(2):
        cube = root * root * root
        root *= (cube + value + value) / (cube + cube + value + np.float32(1e-30))
    toe = value * np.float32(7.787) + np.float32(16 / 116)
    return root if value > np.float32(0.008856) else toe


@kernel
def _to_lab(codes: np.ndarray, light: np.ndarray, out: np.ndarray, first_row: int) -> None:
    """CIE Lab under D65 of the sRGB colours `light[codes]`, into `out` from `first_row` on."""
    height, width, channels = codes.shape
    step = 1 if channels == 3 else 0
    for row in range(height):
        first, second, third = (
            out[0, first_row + row],
            out[1, first_row + row],
            out[2, first_row + row],
        )
        for x in range(width):
            first[x] = light[codes[row, x, 0]]
            second[x] = light[codes[row, x, step]]
            third[x] = light[codes[row, x, 2 * step]]
        for x in range(width):
            # Each row of the matrix sums to 1, so differences from green make grey exactly grey.
            green = second[x]
            red, blue = first[x] - green, third[x] - green
            first[x] = green + np.float32(0.212671) * red + np.float32(0.072169) * blue
            second[x] = green + np.float32(0.433953) * red + np.float32(0.189828) * blue
            third[x] = green + np.float32(0.017758) * red + np.float32(0.872766) * blue
        for plane in range(3):
            values = out[plane, first_row + row]
            for x in range(width):
                values[x] = _lab_curve(values[x])
        for x in range(width):
            middle = first[x]
            first[x] = np.float32(116) * middle - np.float32(16)
            second[x] = np.float32(500) * (second[x] - middle)
            third[x] = np.float32(200) * (middle - third[x])
