"""The "cell_scores" recipe, which applies the `Refined` models of Mottle 0.1.

Linear discriminants score cells of texture, a Potts model smooths the scores, and each pixel adds
the log density of its own colour. Saved models depend on every constant here: none may change.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.lazy import lazy
from mottle.compute.packs import PACK, full, read
from mottle.compute.products import matmul
from mottle.compute.vectors import write
from mottle.core.errors import MottleError
from mottle.core.image import Planes
from mottle.core.state import State, prefixed, up_to
from mottle.embedding.placement import place
from mottle.embedding.stress import distances_between
from mottle.features.enlarge import enlarge, enlarge_whole
from mottle.features.grids import (
    below_best,
    blur,
    blur_radius,
    flat,
    halve,
    local_means,
    side_near,
    soften,
    winners,
)
from mottle.features.light import Light
from mottle.features.paint import paint
from mottle.features.texture import CELL, REACH, Describer, color_unit

# Blurs in cells.
_CELL_BLUR = 0.6
_COARSE_BLUR = 0.7
# Blurs in quarters of the window.
_GUESS_BLUR = 1.5
_EVIDENCE_BLUR = 0.6
_NOVELTY_BLUR = 1.2
# The Potts model: a cell's own evidence, which is capped, against its neighbours' votes.
_MOST_EVIDENCE = 12.0
_EVIDENCE_WEIGHT = 0.3
_VOTE_WEIGHT = 5.0
_ROUNDS = 2
# The score of a class that has no map, and so may lie anywhere.
_ANYWHERE_SCORE = -1.0
# Chroma that is novel to a model of grey images.
_TINTED = 10.0
_MOST_CLUSTERS = 300


@dataclass(frozen=True, eq=False)
class CellScores:
    """A fitted classifier. docs/models.md gives the shape and the meaning of each field."""

    recipe: ClassVar[str] = "cell_scores"
    describer: Describer
    image_light: Light | None
    pixel_light: Light | None
    n_classes: int
    window: int
    discriminants: np.ndarray
    cluster_maps: np.ndarray
    class_maps: np.ndarray
    depth: float
    denoise: bool
    means: np.ndarray
    deviations: np.ndarray
    least_density: float
    strength: float
    axes: np.ndarray
    landmarks: np.ndarray
    positions: np.ndarray
    whiten: np.ndarray
    centers: np.ndarray
    radii: np.ndarray

    def to_state(self) -> dict[str, Any]:
        """The named values that a model file stores."""
        state = dict(vars(self))
        lights = {name: state.pop(name) for name in ("image_light", "pixel_light")}
        return state.pop("describer").to_state() | state | prefixed(**lights)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The classifier whose `to_state` gave these values."""
        describer, n_classes = Describer.from_state(state), state.whole("n_classes")
        size, clusters = describer.size, up_to(_MOST_CLUSTERS)
        maps = state.array("cluster_maps", clusters, dtype="int64", least=0)
        if len(set(maps)) != maps.max() + 1:
            raise MottleError("cluster_maps leaves a map without a cluster")
        rows = state.array("class_maps", up_to(n_classes), dtype="int64", least=-1, most=maps.max())
        landmarks = state.array("landmarks", up_to(32), 8)
        radii = state.array("radii", clusters, least=1e-3)
        return cls(
            describer=describer,
            image_light=Light.from_state(state, "image_light"),
            pixel_light=Light.from_state(state, "pixel_light"),
            n_classes=n_classes,
            window=state.whole("window", most=512),
            discriminants=state.array("discriminants", len(maps), size + 1),
            cluster_maps=maps,
            class_maps=rows,
            depth=state.number("depth", least=0, most=100),
            denoise=state.choice("denoise", False, True),
            means=state.array("means", len(rows), describer.n_planes),
            deviations=state.array("deviations", len(rows), describer.n_planes, least=1e-3),
            least_density=state.number("least_density", least=-1e4, most=1e4),
            strength=state.number("strength", least=0, most=100),
            axes=state.array("axes", 8, size + 1),
            landmarks=landmarks,
            positions=state.array("positions", len(landmarks), range(3, 9)),
            whiten=state.array("whiten", size, size + 1),
            centers=state.array("centers", len(radii), size),
            radii=radii,
        )

    @property
    def block(self) -> int:
        """The side of novelty's cells: a power of two near a quarter of the window."""
        return side_near(self.window / 4, CELL)

    @property
    def cell(self) -> int:
        """The side of the cells that are scored."""
        return max(CELL, self.block // 2)

    @property
    def quarter(self) -> float:
        """A quarter of the window, in cells."""
        return max(self.window / (4 * self.cell), 0.25)

    @property
    def halo(self) -> int:
        """The radius in pixels of the neighbourhood that a pixel's class depends on."""
        blurs = _CELL_BLUR, _GUESS_BLUR * self.quarter, *[self.quarter] * _ROUNDS
        scores = (sum(map(blur_radius, blurs)) + 2) * self.cell + REACH
        pixels = self.pixel_light.radius(self.cell) if self.pixel_light else 0
        return max(scores, pixels) + (self.image_light.radius(1) if self.image_light else 0)

    @property
    def alignment(self) -> int:
        """The side of the largest cells that any map is computed on."""
        lights = self.image_light, self.pixel_light
        return max(16, self.block, *(light.cell for light in lights if light))

    def adapted(self, probes: Iterable[Planes]) -> Self:
        """Return itself: this classifier does not correct exposure."""
        return self

    def apply(self, planes: Planes, workers: int) -> "CellMaps":
        """Classify an image."""
        return CellMaps(self, planes, workers)


@dataclass(frozen=True, eq=False)
class CellMaps:
    """The `ClassMaps` of one image."""

    fitted: CellScores
    planes: Planes
    workers: int

    @lazy
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""
        return self._paint(lambda scores: winners(scores) + 1, 1, np.int32)[..., 0]

    @lazy
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1. Classes past those of `class_maps` have none."""
        return self._paint(_softmax, self.fitted.n_classes, np.float32)

    @lazy
    def confidence(self) -> np.ndarray:
        """(H, W) float32: the largest membership."""
        return self._paint(lambda scores: _softmax(scores).max(axis=0), 1, np.float32)[..., 0]

    @lazy
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32: the window's place among the landmarks."""
        fitted = self.fitted
        points = self._project(fitted.quarter)
        distances = distances_between(fitted.landmarks, flat(points))
        start = flat(points)[: fitted.positions.shape[1]]
        cells = place(distances, fitted.positions, start, steps=1, workers=self.workers)[0]
        pixels = self._enlarge(cells.reshape(-1, *points.shape[1:]), fitted.cell)
        return np.stack(list(pixels * self._valid), axis=2)

    @lazy
    def novelty(self) -> np.ndarray:
        """(H, W) float32: the distance to the nearest cluster, in that cluster's radii."""
        fitted = self.fitted
        blocks = halve(self._features) if fitted.block > fitted.cell else self._features
        means = local_means(blocks, _NOVELTY_BLUR * fitted.quarter * fitted.cell / fitted.block)
        points = matmul(fitted.whiten[:, :-1], flat(means), fitted.whiten[:, -1].copy())
        ratios = distances_between(fitted.centers, points) / fitted.radii[:, None]
        novelty = self._enlarge(ratios.min(axis=0).reshape(1, *means.shape[1:]), fitted.block)[0]
        if self.planes.color == "srgb" and len(self._colors) == 1:
            novelty = np.maximum(novelty, np.hypot(*self.planes.values[1:]) / _TINTED)
        return novelty * self._valid

    @lazy
    def coarse_embedding(self) -> np.ndarray:
        """(h, w, d) float32: the cells' projected features."""
        height, width = (-(-length // self.fitted.cell) for length in self.planes.shape)
        return np.stack(list(self._project(_COARSE_BLUR)[:, :height, :width]), axis=2)

    @lazy
    def _valid(self) -> np.ndarray:
        return np.ones(self.planes.shape, bool) if self.planes.mask is None else self.planes.mask

    @lazy
    def _colors(self) -> np.ndarray:
        colors, light = self.fitted.describer.colors(self.planes), self.fitted.image_light
        return light.correct(colors, self._valid) if light else colors

    @lazy
    def _features(self) -> np.ndarray:
        describer, cell = self.fitted.describer, self.fitted.cell
        return describer.describe(self._colors, self.planes.mask, cell, self.workers)

    @lazy
    def _cell_colors(self) -> np.ndarray:
        weights = np.maximum(self._features[-1], 1e-6)
        planes = range(len(self._colors))
        return np.stack([self._features[plane] / (color_unit(plane) * weights) for plane in planes])

    def _level(self, light: Light) -> np.ndarray:
        return light.level(self._cell_colors[0].clip(0, 150), self._features[-1], self.fitted.cell)

    @lazy
    def _pixel_colors(self) -> np.ndarray:
        colors, light = self._colors, self.fitted.pixel_light
        if self.fitted.denoise:  # A 3×3 binomial filter that leaves masked pixels out.
            sums = np.concatenate([colors, self._valid[None]], dtype=np.float32)
            for _ in range(2):
                sums = np.pad(sums, [(0, 0), (1, 1), (0, 0)])
                sums = (2 * sums[:, 1:-1] + sums[:, :-2] + sums[:, 2:]).swapaxes(1, 2)
            colors = sums[:-1] / np.maximum(sums[-1], 1)
        if light is None:
            return colors
        level = self._enlarge(self._level(light), max(light.cell, self.fitted.cell))[0]
        return light.even_out(colors, light.gain(level))

    @lazy
    def _scores(self) -> np.ndarray:
        """Each class's score (K, h, w) on the cells, after mean-field steps of the Potts model."""
        fitted, quarter, weights = self.fitted, self.fitted.quarter, self._features[-1]
        linear = matmul(fitted.discriminants, flat(self._features)).reshape(-1, *weights.shape)
        linear = blur(linear, _CELL_BLUR) * (weights > 0)
        maps = [linear[fitted.cluster_maps == at] for at in range(fitted.cluster_maps.max() + 1)]
        scores = below_best(np.stack([each.max(axis=0) for each in maps]), _MOST_EVIDENCE)
        evidence = blur(scores, _EVIDENCE_BLUR * quarter) * (_EVIDENCE_WEIGHT / _VOTE_WEIGHT)
        votes = 2 * blur(scores, _GUESS_BLUR * quarter)
        for _ in range(_ROUNDS):
            votes = _VOTE_WEIGHT * (blur(soften(votes, weights)[0], quarter) + evidence)
        # A cell at the image's or the mask's edge has fewer neighbours, but is no less sure.
        votes *= 1 / np.maximum(blur(weights[None], quarter), 0.1)
        scores = below_best(votes, fitted.depth)[fitted.class_maps]
        scores[fitted.class_maps < 0] = _ANYWHERE_SCORE
        return scores

    def _with_colors(self, scores: np.ndarray, colors: np.ndarray) -> np.ndarray:
        """In place: add to scores (K, n), in whole packs, the evidence of up to n colours."""
        fitted, whole = self.fitted, np.zeros((len(colors), scores.shape[1]), np.float32)
        whole[:, : colors.shape[1]] = colors
        numbers = float(fitted.least_density), float(fitted.strength)
        _add_densities(whole, fitted.means, fitted.deviations, *numbers, scores)
        return scores

    def _paint(self, pick: Callable[[np.ndarray], Any], depth: int, dtype: type) -> np.ndarray:
        """(H, W, depth): what `pick` makes of the scores (K, n) of each band of rows."""
        cells, colors = self._scores, self._pixel_colors

        def rows(start: int, stop: int) -> np.ndarray:
            scores = enlarge(cells, self.fitted.cell, self.planes.shape, start, stop)
            return np.atleast_2d(pick(self._with_colors(scores, flat(colors[:, start:stop]))))

        held = len(cells) + len(colors)
        return paint(rows, self.planes, depth, dtype, held=held, workers=self.workers)

    def _project(self, sigma: float) -> np.ndarray:
        """Local means of the features along the embedding's axes."""
        features = self._features
        points = matmul(self.fitted.axes, flat(features)).reshape(-1, *features.shape[1:])
        return local_means(np.concatenate([points, features[-1:]]), sigma, self.workers)

    def _enlarge(self, maps: np.ndarray, cell: int) -> np.ndarray:
        return enlarge_whole(maps, cell, self.planes.shape)


def _softmax(scores: np.ndarray) -> np.ndarray:
    return soften(scores, np.ones_like(scores[0]))[0]


@kernel
def _add_densities(
    colors: np.ndarray,
    means: np.ndarray,
    deviations: np.ndarray,
    least: float,
    strength: float,
    scores: np.ndarray,
) -> None:
    """`scores += strength · d / (1 − 2·min(d, 0))`, where d is a log density less `least`."""
    for row in range(len(scores)):
        volume = 1.0
        for plane in range(len(colors)):
            volume *= deviations[row, plane]
        peak = np.float32(-np.log(volume) - least)
        for at in range(0, scores.shape[1], PACK):
            density = full(peak)
            for plane in range(len(colors)):
                offset = read(colors, plane, at) - means[row, plane]
                density -= offset * offset * (0.5 / deviations[row, plane] ** 2)
            density /= 1 - min(density, 0) * 2
            write(scores, row, at, read(scores, row, at) + density * strength)
