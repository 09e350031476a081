"""Map each pixel of an image to the embedding in which classes are clustered."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.packs import PACK, full, padded, read
from mottle.compute.products import matmul
from mottle.compute.vectors import write
from mottle.core.state import State, prefixed, up_to
from mottle.features import pooling
from mottle.features.enlarge import enlarge, enlarge_whole, read_at
from mottle.features.grids import blur_radius, flat, local_means, side_near
from mottle.features.texture import REACH, Describer
from mottle.methods.refined.exposure import Exposure, Levels
from mottle.methods.refined.view import View

MOST_WINDOW = 512
MOST_AXES = 8
# Scales the texture axes to units of L, so that their drift is estimated as exposure is.
_DRIFT_UNIT = 30


@dataclass(frozen=True, eq=False)
class Embedder:
    """Linear maps of colour and texture, and how their values are pooled.

    Attributes
    ----------
    window : the side in pixels of the square over which texture is averaged
    color_axes : (c, P + 1), an affine map of a pixel's colour
    texture_axes : (t, D + 1), an affine map of the features; t may be 0
    edge : the step between cells that slows diffusion by a factor of e
    guide_blur : the blur in cells under which edges are found
    texture_blur : the blur of texture before pooling, as a share of the window
    rounds : more rounds even out larger regions, and wear small ones away
    kept : the share of its own value that each cell keeps
    outliers : (c,), a pixel this far from its pooled colour goes halfway back to its own
    drift : set if focus or noise move the texture axes from one image to the next
    line : (2, t), what undoes that for the one image that it is set to; it is not saved
    """

    window: int
    color_axes: np.ndarray
    texture_axes: np.ndarray
    edge: float = 1.0
    guide_blur: float = 0.8
    texture_blur: float = 0.2
    rounds: int = 4
    kept: float = 0.04
    outliers: np.ndarray = field(default_factory=lambda: np.ones(1, np.float32))
    drift: Exposure | None = None
    line: np.ndarray | None = None

    def to_state(self) -> dict[str, Any]:
        """Its named values, for the model file."""
        values = {name: v for name, v in vars(self).items() if name not in ("drift", "line")}
        return values | prefixed(drift=self.drift)

    @classmethod
    def from_state(cls, state: State, describer: Describer) -> Self:
        """The embedder whose `to_state` gave these values."""
        colors = state.array("color_axes", up_to(MOST_AXES), describer.n_planes + 1)
        axes = state.array("texture_axes", range(MOST_AXES + 1), describer.size + 1)
        return cls(
            window=state.whole("window", most=MOST_WINDOW),
            color_axes=colors,
            texture_axes=axes,
            edge=state.number("edge", least=1e-6, most=1e6),
            guide_blur=state.number("guide_blur", least=0.1, most=8),
            texture_blur=state.number("texture_blur", least=0.01, most=1),
            rounds=state.whole("rounds", most=16),
            kept=state.number("kept", least=0, most=1),
            outliers=state.array("outliers", len(colors), least=1e-6),
            drift=Exposure.from_state(state, "drift", len(axes)),
        )

    @property
    def size(self) -> int:
        """The number of dimensions."""
        return len(self.color_axes) + len(self.texture_axes)

    @property
    def cell(self) -> int:
        """The side of the cells that are pooled."""
        return cell_side(self.window)

    @property
    def halo(self) -> int:
        """The radius in pixels of the neighbourhood that a pixel's embedding depends on."""
        cells = pooling.radius(self.rounds) + blur_radius(self.guide_blur) + 1
        texture = (blur_radius(self._texture_blur) + 1) * 2 * self.cell + REACH
        return cells * self.cell + texture

    def measure(self, crops: Sequence[View]) -> Levels | None:
        """Estimate the levels of an image's texture features from crops of it."""
        axes = self.texture_axes[:, :-1] * _DRIFT_UNIT
        grids = (crop.windows(self.window) for crop in crops)
        return Levels.measure([(_mapped(axes, means), shares) for means, shares in grids])

    def at(self, levels: Levels | None) -> Self:
        """A copy that corrects the texture drift of an image with these levels."""
        return replace(self, line=self.drift.line(levels) if self.drift else None)

    def project(self, view: View) -> "Projected":
        """An image's cells before pooling, and the steps between them."""
        cells = view.cells(self.cell)
        shares, count = cells[-1], len(self.color_axes)
        valid, maps = shares > 0, np.zeros((self.size + 1, *shares.shape), np.float32)
        maps[:count], maps[count] = _mapped(self.color_axes, cells), shares
        guide = local_means(maps[: count + 1], self.guide_blur, view.workers)
        steps = pooling.squared_steps(guide, valid)
        maps[:count] *= 1 / np.maximum(shares, 1e-6)
        if len(self.texture_axes):
            texture = self._texture(view)
            maps[count:-1, : texture.shape[1], : texture.shape[2]] = texture
            steps += pooling.squared_steps(maps[count:-1], valid)
        maps[-1] = shares
        return Projected(view, maps, steps)

    def pool(self, projected: "Projected") -> "Embedded":
        """Smooth the projected cells up to edges. This overwrites `projected`."""
        view, maps = projected.view, projected.maps
        pooling.pool(maps[:-1], projected.steps, self.edge, self.rounds, self.kept, view.workers)
        return Embedded(self, view, maps)

    def _texture(self, view: View) -> np.ndarray:
        """(t, rows, columns): the texture axes on the cells that the image covers."""
        features = view.features(2 * self.cell)
        weighted = np.concatenate([_mapped(self.texture_axes, features), features[-1:]])
        means = local_means(weighted, self._texture_blur, view.workers)
        if self.line is not None:
            means += self.line[1, :, None, None] / _DRIFT_UNIT
        shape = -(-view.shape[0] // self.cell), -(-view.shape[1] // self.cell)
        return enlarge_whole(means, 2, shape)

    @property
    def _texture_blur(self) -> float:
        return self.texture_blur * max(self.window / (2 * self.cell), 1)


def cell_side(window: int) -> int:
    """The side of the cells that are pooled under a window."""
    return side_near(window / 16, 2)


@dataclass(frozen=True, eq=False)
class Projected:
    """`maps` (d + 1, h, w), the last being each cell's valid share, and their `squared_steps`."""

    view: View
    maps: np.ndarray
    steps: np.ndarray


class Embedded:
    """An image's smoothed `cells` (d, h, w) and their valid `shares`, interpolated on demand."""

    def __init__(self, embedder: Embedder, view: View, maps: np.ndarray) -> None:
        self.embedder, self.view = embedder, view
        self.cells, self.shares = maps[:-1], maps[-1]
        # Beside a mask, interpolation must leave out the cells under it.
        self._maps = self.cells
        if view.mask is not None:
            self._maps = np.concatenate([self.cells * (self.shares > 0), maps[-1:] > 0])

    def rows(self, start: int, stop: int) -> np.ndarray:
        """Points (d, n) for some rows of pixels, padded to whole packs."""
        points = enlarge(self._maps, self.embedder.cell, self.view.shape, start, stop)
        return self._sharpened(points, flat(self.view.colors[:, start:stop]))

    def at(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Points (d, n) for some pixels."""
        points = read_at(self._maps, self.embedder.cell, self.view.shape, rows, columns)
        return self._sharpened(padded(points), self.view.colors[:, rows, columns])[:, : len(rows)]

    def _sharpened(self, points: np.ndarray, colors: np.ndarray) -> np.ndarray:
        if self.view.mask is not None:
            points = points[:-1] / np.maximum(points[-1], 1e-6)
        embedder, own = self.embedder, np.zeros((len(colors), points.shape[1]), np.float32)
        own[:, : colors.shape[1]] = colors
        own = matmul(embedder.color_axes[:, :-1], own, embedder.color_axes[:, -1].copy())
        _keep_outliers(points, own, 1 / embedder.outliers)
        return points


def _mapped(axes: np.ndarray, weighted: np.ndarray) -> np.ndarray:
    return matmul(axes, flat(weighted)).reshape(-1, *weighted.shape[1:])


@kernel
def _keep_outliers(points: np.ndarray, own: np.ndarray, scales: np.ndarray) -> None:
    """Move points a fraction `e² / (1 + e²)` of the way back to their `own` unsmoothed colours.

    e is the squared distance between the two, with each axis times its scale. Noise stays smoothed,
    while thin lines and the pixels beside a sharp edge are restored. Their texture coordinates
    shrink too.
    """
    for at in range(0, points.shape[1], PACK):
        excess = full(0)
        for axis in range(len(own)):
            gap = (read(own, axis, at) - read(points, axis, at)) * scales[axis]
            excess += gap * gap
        excess = min(excess, full(1e6))
        share = excess * excess / (1 + excess * excess)
        for axis in range(len(own)):
            pooled = read(points, axis, at)
            write(points, axis, at, pooled + (read(own, axis, at) - pooled) * share)
        for axis in range(len(own), len(points)):
            write(points, axis, at, read(points, axis, at) * (1 - share))
