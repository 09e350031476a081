"""A scene at a coarser pixel size: each new pixel is the mean of the area that it covers."""

import math
from dataclasses import replace

import numpy as np
from dask.task_spec import Task

from mottle.core.image import Image
from mottle.core.windows import Window, split
from mottle.io.source import rescale_metadata
from mottle.tiled.scene import Derived, Scene, assemble

# The side of the most source pixels that one step holds.
_SOURCE_SIDE = 2048


class Resampled(Derived):
    """`source` with pixels `factors` times as high and as wide. A partial last pixel is dropped."""

    def __init__(self, source: Scene, factors: tuple[float, float]) -> None:
        super().__init__(source)
        self.factors = factors
        rows, columns = (int(n / f + 1e-6) for n, f in zip(source.shape, factors, strict=True))
        self.shape = max(rows, 1), max(columns, 1)

    def read(self, window: Window) -> Task:
        side = max(1, int(_SOURCE_SIDE / max(self.factors)))
        return assemble(self._read_part, split(window[0], side), split(window[1], side))

    def _read_part(self, window: Window) -> Task:
        rows, columns = (
            slice(math.floor(part.start * factor), min(math.ceil(part.stop * factor), length))
            for part, factor, length in zip(window, self.factors, self.source.shape, strict=True)
        )
        return Task(None, _shrink, self.source.read((rows, columns)), window, self.factors)


def _shrink(image: Image, window: Window, factors: tuple[float, float]) -> Image:
    """A new pixel counts only if all that it covers does, so masked values reach nothing."""
    pixels, mask = image.pixels, image.mask
    if mask is not None:
        pixels = np.where(mask[..., None], pixels, 0)
        mask = _area_means(~mask[..., None], window, factors)[..., 0] == 0
    means = _area_means(pixels, window, factors)
    if image.pixels.dtype.kind != "f":
        np.rint(means, out=means)
    pixels = np.ascontiguousarray(means, image.pixels.dtype)
    step = image.step[0] * factors[0], image.step[1] * factors[1]
    return rescale_metadata(replace(image, pixels=pixels, mask=mask, step=step), factors)


def _area_means(values: np.ndarray, window: Window, factors: tuple[float, float]) -> np.ndarray:
    from scipy.sparse import csr_array

    dtype = np.result_type(values.dtype, np.float32)
    for part, factor in zip(window, factors, strict=True):
        first = math.floor(part.start * factor)
        edges = np.arange(part.start, part.stop + 1) * factor - first
        sources = edges[:-1, None].astype(int) + np.arange(math.ceil(factor) + 1)
        overlaps = np.minimum(sources + 1, edges[1:, None]) - np.maximum(sources, edges[:-1, None])
        overlaps[(overlaps < 1e-6) | (sources >= len(values))] = 0
        targets, taps = np.nonzero(overlaps)
        shares = (overlaps / overlaps.sum(axis=1, keepdims=True))[targets, taps].astype(dtype)
        weights = csr_array(
            (shares, (targets, sources[targets, taps])), (len(sources), len(values))
        )
        flat = np.ascontiguousarray(values, dtype).reshape(len(values), -1)
        values = (weights @ flat).reshape(-1, *values.shape[1:]).swapaxes(0, 1)
    return values
