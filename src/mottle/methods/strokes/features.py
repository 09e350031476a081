"""Describe each cell of 2×2 pixels by its colour, shape and texture, at scales up to 32 pixels."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.products import matmul
from mottle.compute.threads import run_each
from mottle.features import pooling
from mottle.features.enlarge import enlarge, enlarge_whole, read_at
from mottle.features.grids import blur_radius, flat, halve, local_means
from mottle.features.texture import LEVELS, REACH
from mottle.methods.refined.view import View

CELL = 2
WIDEST = 32
# The Gaussian blur on each grid, in that grid's cells.
_BLUR = 0.8
# Colours are smoothed with each of these edge thresholds, as multiples of `typical_step`.
_EDGES = (1, 2, 4)
_ROUNDS = 3
# The features start with this many versions of each plane: raw, blurred and edge-aware smoothed.
N_COLORS = 2 + len(_EDGES)
# The noise floor of differences between cells, in units of L.
_LEAST_STEP = 0.02
# The noise floor of the fine texture ("grain") feature, in units of L.
_LEAST_GRAIN = 0.1
# `typical_step` is capped at this fraction of the colours' standard deviation.
_MOST_STEP = 0.2
HALO = max(CELL * (pooling.radius(_ROUNDS) + 3), (blur_radius(_BLUR) + 3) * WIDEST + REACH)

# Linear combinations of the describer's twelve filter energies, each taken at three scales.
_SUMS = {
    "strength": np.array([1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0]) / 8,
    "spots": np.array([0, 0, 0, 0, 0, 0, 0, 0, 0, 1, -1, 0]),
    "upright": np.array([1, -1, 0, 0, 1, -1, 0, 0, 0, 0, 0, 0]),
    "slanted": np.array([0, 0, 1, -1, 0, 0, 1, -1, 0, 0, 0, 0]),
    "smoothness": np.array([1, 1, 1, 1, -1, -1, -1, -1, 0, 0, 0, 0]) / 4,
    "saddles": np.array([0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, -1]),
}
_ROWS = {name: slice(LEVELS * at, LEVELS * (at + 1)) for at, name in enumerate(_SUMS)}
# The features on each coarse grid, by its cells' side: those that suit any class, then those that
# suit only broad classes.
_COARSE = {
    4: (("curvatures", "strength", "spots", "anisotropy"), ()),
    8: (("curvatures", "grain"), tuple(_SUMS)),
    16: ((), tuple(_SUMS)),
    32: (("grain",), ("strength",)),
}
_COUNTS = {"curvatures": 2, "grain": 1}


@cache
def describe_features(n_planes: int) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, its scale in pixels, and whether it suits broad classes alone."""
    colors = [0, CELL, *(CELL * edge for edge in _EDGES)]
    listed = [(scale, False) for scale in colors for _ in range(n_planes)] + [(CELL, False)] * 2
    for side, groups in _COARSE.items():
        for is_broad, names in enumerate(groups):
            listed += [(side, bool(is_broad))] * sum(_COUNTS.get(n, LEVELS) for n in names)
    scales, broad = zip(*listed, strict=True)
    return np.array(scales), np.array(broad)


class Cells:
    """An image's `colors` (P, h, w) on cells, the same `blurred`, and the `steps` between those."""

    def __init__(self, view: View) -> None:
        self.view, self.shape = view, _extent(view, CELL)
        inside = np.s_[..., : self.shape[0], : self.shape[1]]
        colors, shares = view.means(CELL)
        self.valid = shares[inside] > 0
        self.blurred = local_means(view.cells(CELL), _BLUR, view.workers)[inside].copy()
        self.colors = np.where(self.valid, colors[inside], self.blurred)
        self.steps = pooling.squared_steps(self.blurred, self.valid)


def typical_step(images: Sequence[Cells]) -> float:
    """The median difference between neighbouring cells: the images' noise or fine texture.

    It is capped, or in a coarse texture the smoothing would cross even the clearest borders.
    """
    colors = np.hstack([each.blurred[:, ::5, ::5][:, each.valid[::5, ::5]] for each in images])
    most = _MOST_STEP * float(colors.var(axis=1).sum() if colors.size else 0) ** 0.5 + 1e-6
    step = pooling.median_step([each.steps for each in images])
    return step * most / math.hypot(step, most) + _LEAST_STEP


class Features:
    """An image's features: `fine` on its cells, and `coarse` on cells of twice their side."""

    def __init__(self, cells: Cells, step: float) -> None:
        self.cells, view = cells, cells.view
        view.features(4)  # It uses all the workers, unlike the jobs.
        pooled = [cells.colors.copy() for _ in _EDGES]
        jobs: list[Callable[[], Any]] = [
            partial(pooling.pool, maps, cells.steps, edge * step, _ROUNDS, 0.0, 1)
            for maps, edge in zip(pooled, _EDGES, strict=True)
        ]
        self.coarse = run_each(lambda job: job(), [self._coarse, *jobs], view.workers)[0]
        curvatures = _curvatures(cells.blurred[0], cells.shape)
        self.fine = np.concatenate([cells.colors, cells.blurred, *pooled, curvatures])

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The features (D, n) of some cells."""
        coarse = read_at(self.coarse, 2, self.cells.shape, rows, columns)
        return np.vstack(
            [flat(self.fine).take(rows * self.cells.shape[1] + columns, axis=1), coarse]
        )

    def project(self, axes: np.ndarray, start: int, stop: int) -> np.ndarray:
        """An affine map (d, D + 1) of some rows of cells: (d, n), padded to whole packs."""
        n_fine, (height, width) = len(self.fine), self.cells.shape
        first, last = max(start // 2 - 1, 0), min(stop // 2 + 1, self.coarse.shape[1])
        coarse = matmul(axes[:, n_fine:-1], flat(self.coarse[:, first:last]), axes[:, -1].copy())
        shape = min(2 * last, height) - 2 * first, width
        coarse = coarse.reshape(len(axes), last - first, -1)
        points = enlarge(coarse, 2, shape, start - 2 * first, stop - 2 * first)
        points[:, : (stop - start) * width] += matmul(
            axes[:, :n_fine], flat(self.fine[:, start:stop])
        )
        return points

    def _coarse(self) -> np.ndarray:
        cells, view = self.cells, self.cells.view
        energies = view.features(4)
        sums = matmul(_mixer(len(cells.colors), len(energies)), flat(energies))
        sums = sums.reshape(-1, *energies.shape[1:])
        grain = np.abs(cells.colors[0] - cells.blurred[0])
        grain, shares = halve(np.stack([grain, cells.valid], dtype=np.float32))
        sums[-2] = grain * sums[-1] / np.maximum(shares, 1e-6)
        parts = []
        for side, (usual, broad) in _COARSE.items():
            sums = sums if side == 4 else halve(sums)
            rows, columns = _extent(view, side)
            means = local_means(sums, _BLUR)[:, :rows, :columns]
            maps = np.concatenate([_named(name, means, view, side) for name in usual + broad])
            parts.append(maps if side == 4 else enlarge_whole(maps, side // 4, _extent(view, 4)))
        return np.concatenate(parts)


@cache
def _mixer(n_planes: int, size: int) -> np.ndarray:
    """The matrix from the describer's grid to `_SUMS`, a blank row for grain, and the weights."""
    sums = np.vstack([np.kron(np.eye(LEVELS), factors) for factors in _SUMS.values()])
    mixer = np.zeros((len(sums) + 2, size), np.float32)
    mixer[:-2, n_planes : n_planes + sums.shape[1]], mixer[-1, -1] = sums, 1
    return mixer


def _named(name: str, means: np.ndarray, view: View, side: int) -> np.ndarray:
    """Some features on a grid, given the local means of the sums and of the grain."""
    if name == "curvatures":
        return _curvatures(local_means(view.cells(side)[[0, -1]], _BLUR)[0], means.shape[1:])
    if name == "anisotropy":
        return np.sqrt(means[_ROWS["upright"]] ** 2 + means[_ROWS["slanted"]] ** 2)
    return np.log(means[-1:] + _LEAST_GRAIN) if name == "grain" else means[_ROWS[name]]


def _extent(view: View, side: int) -> tuple[int, int]:
    return -(-view.shape[0] // side), -(-view.shape[1] // side)


def _curvatures(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    out = np.empty((2, *shape), np.float32)
    _hessian(plane, np.empty((3, shape[1] + 2), np.float32), out)
    return out


@kernel
def _hessian(plane: np.ndarray, lines: np.ndarray, out: np.ndarray) -> None:
    """The larger and the smaller eigenvalue of the Hessian. The outer cells repeat outwards."""
    rows, columns = out.shape[1:]
    half, quarter = np.float32(0.5), np.float32(0.25)
    above, line, below = lines[0], lines[1], lines[2]
    for y in range(rows):
        for offset in range(3):
            source, framed = plane[min(max(y + offset - 1, 0), rows - 1)], lines[offset]
            framed[0], framed[-1] = source[0], source[columns - 1]
            for x in range(columns):
                framed[x + 1] = source[x]
        larger, smaller = out[0, y], out[1, y]
        for x in range(columns):
            across, down = line[x] + line[x + 2], above[x + 1] + below[x + 1]
            mixed = (above[x] + below[x + 2] - above[x + 2] - below[x]) * quarter
            mean, gap = (across + down) * half - line[x + 1] - line[x + 1], (across - down) * half
            reach = np.sqrt(gap * gap + mixed * mixed)
            larger[x], smaller[x] = mean + reach, mean - reach
