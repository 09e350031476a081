"""Points as kernels take them: float32 columns, near the origin and of a size near 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.packs import scratch, whole_packs
from mottle.compute.threads import run_bands
from mottle.core.errors import MottleError

_FRAME_SAMPLE = 64
# Squares of coordinates below this, and their sums, stay well inside float32.
_FARTHEST = 1e15
# Points transposed at a time, so that they stay in the cache.
_BLOCK = 64


def as_points(points: Any, name: str = "points", dimensions: int | None = None) -> np.ndarray:
    """A checked (n, d) array of real numbers."""
    try:
        array = np.asarray(points)
    except ValueError as error:
        raise MottleError(f"{name} must be a table with rows of equal length") from error
    if array.ndim != 2 or array.size == 0 or array.dtype.kind not in "biuf":
        raise MottleError(
            f"{name} must be real numbers of shape (count, dimensions), "
            f"not {array.dtype} of shape {array.shape}"
        )
    if dimensions not in (None, array.shape[1]):
        raise MottleError(f"{name} must have {dimensions} dimensions, not {array.shape[1]}")
    return array


def as_generator(rng: Any) -> np.random.Generator:
    """The generator for a caller's `rng`."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise MottleError(
            f"rng must be a whole number of at least 0, a Generator or None, not {rng!r}"
        ) from error


@dataclass(frozen=True, eq=False)
class Frame:
    """An origin and a unit in which float32 loses nothing that matters of some points."""

    origin: np.ndarray
    unit: float

    @classmethod
    def around(cls, points: np.ndarray) -> "Frame":
        """The frame of (n, d) points, from a sample of them."""
        sample = points[:: len(points) // _FRAME_SAMPLE + 1].astype(np.float64)
        if not np.isfinite(sample).all():
            raise MottleError("points must be finite, but some are NaN or infinite")
        origin = np.sort(sample, axis=0)[len(sample) // 2].copy()
        reach = np.abs(sample - origin).max() or float(points.max()) - float(points.min()) or 1
        return cls(origin, 2.0 ** int(np.frexp(reach)[1]))

    def columns(self, points: np.ndarray, workers: int = 1) -> np.ndarray:
        """(n, d) points in this frame, as (d, n) float32 with zeros up to whole packs."""
        count, dimensions = points.shape
        out = scratch(dimensions, whole_packs(count))
        exact = np.float32 if points.dtype == np.float32 else np.float64

        def convert(start: int, stop: int) -> bool:
            piece = np.require(points[start:stop], exact, ["C", "W"])
            return _transpose(piece, self.origin, 1 / self.unit, out, start)

        cost = dimensions // 8 + 1
        if not all(run_bands(convert, rows=count, row_cost=cost, workers=workers)):
            raise MottleError("points must be finite, but some are NaN, infinite or huge")
        return out

    def inside(self, points: np.ndarray) -> np.ndarray:
        """A few (n, d) points in this frame, as (n, d) float32."""
        return np.ascontiguousarray(self.columns(points)[:, : len(points)].T)

    def outside(self, points: np.ndarray) -> np.ndarray:
        """Undo `inside`, in float64."""
        return points.astype(np.float64) * self.unit + self.origin


@kernel
def _transpose(
    points: np.ndarray, origin: np.ndarray, scale: float, out: np.ndarray, start: int
) -> bool:
    """`out[:, start:] = ((points − origin)·scale).T`. Returns whether all values are moderate."""
    moderate = True
    for first in range(0, len(points), _BLOCK):
        block = points[first : first + _BLOCK]
        for axis in range(len(origin)):
            row, shift = out[axis, start + first :], origin[axis]
            for point in range(len(block)):
                row[point] = (block[point, axis] - shift) * scale
            for point in range(len(block)):
                moderate &= abs(row[point]) < np.float32(_FARTHEST)
    return moderate
