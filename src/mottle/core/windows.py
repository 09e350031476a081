"""Rectangular parts of an image."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise, product

import numpy as np

Window = tuple[slice, slice]
WHOLE: Window = (slice(None), slice(None))

# Increments of low-discrepancy sequences: the golden ratio's for a line, and the plastic number's
# for a plane.
LINE_STEP = 0.6180339887
_PLANE_STEPS = (0.7548776662, 0.5698402910)
_PROBES, _PROBE_SIDE = 64, 128


def split(extent: slice, side: int) -> list[slice]:
    """Runs of `side` pixels; the last may be shorter."""
    return [slice(at, min(at + side, extent.stop)) for at in range(extent.start, extent.stop, side)]


def squares(shape: tuple[int, ...], side: int) -> Iterator[Window]:
    """Windows of `side` pixels a side that cover an image, row by row."""
    return product(split(slice(0, shape[0]), side), split(slice(0, shape[1]), side))


def bounded(window: Window, shape: tuple[int, ...]) -> Window:
    """The same window of an image of this shape, with a number for each end."""
    return slice(*window[0].indices(shape[0])[:2]), slice(*window[1].indices(shape[1])[:2])


def relative(window: Window, outer: Window) -> Window:
    """The same pixels, counted from the corner of `outer`."""
    rows, columns = (
        slice(inner.start - around.start, inner.stop - around.start)
        for inner, around in zip(window, outer, strict=True)
    )
    return rows, columns


def spread_windows(shape: tuple[int, int], side: int, seed: int = 0) -> Iterator[Window]:
    """Windows of about `side`² pixels that tile an image. Any first few are spread over it."""
    rows, columns = (
        np.linspace(0, length, math.ceil(length / max(side, side * side // other)) + 1).astype(int)
        for length, other in (shape, shape[::-1])
    )
    row_spans, column_spans = list(pairwise(rows.tolist())), list(pairwise(columns.tolist()))
    turns = np.add.outer(
        np.arange(len(row_spans)) * _PLANE_STEPS[0], np.arange(len(column_spans)) * _PLANE_STEPS[1]
    )
    for place in np.argsort((turns + seed * LINE_STEP) % 1, axis=None, kind="stable"):
        row, column = divmod(int(place), len(column_spans))
        yield slice(*row_spans[row]), slice(*column_spans[column])


def probe_windows(shape: tuple[int, int]) -> Iterator[Window]:
    """Small windows from all over an image, for a quick look at its values."""
    return islice(spread_windows(shape, _PROBE_SIDE), _PROBES)
