"""One image under the default method's classifier."""

from collections.abc import Callable

import numpy as np

from mottle.compute.lazy import lazy
from mottle.compute.products import matmul
from mottle.compute.threads import run_bands
from mottle.core.protocols import TextureCue
from mottle.features.color import Planes
from mottle.features.enlarge import enlarge
from mottle.features.grids import flat, halve, local_means, soften, winners
from mottle.features.texture import color_unit
from mottle.methods.refined.classifier import RefinedClassifier
from mottle.methods.refined.pixel_classes import ANYWHERE, ANYWHERE_SCORE
from mottle.methods.refined.retouch import LIGHT_CELL, denoise, find_light
from mottle.methods.refined.sample import WINDOW_BLUR
from mottle.methods.refined.scorer import block_side

# Scores that one thread holds at a time, which stay in its cache.
_PIECE = 150_000
# The cue's blur in cells: enough to calm a texture, too little to move a border.
_CUE_BLUR = 0.7
# Chroma that is unlike anything to a model fitted on grey.
_TINTED = 10.0


class RefinedMaps:
    """The `ClassMaps` of `Refined`. A fit hands over the stages that it has computed."""

    def __init__(
        self, classifier: RefinedClassifier, planes: Planes, workers: int, **computed: np.ndarray
    ) -> None:
        self._classifier, self._planes, self._workers = classifier, planes, workers
        self._cell = classifier.scorer.cell
        self.__dict__.update(computed)

    @lazy
    def colors(self) -> np.ndarray:
        """The described planes (P, H, W)."""
        colors, lighting = (
            self._classifier.describer.colors(self._planes),
            self._classifier.lighting,
        )
        return lighting.even_out(colors, self._planes.mask) if lighting else colors

    @lazy
    def features(self) -> np.ndarray:
        """The cells' weighted features (D + 1, h, w)."""
        describer = self._classifier.describer
        return describer.describe(self.colors, self._planes.mask, self._cell, self._workers)

    @lazy
    def cell_scores(self) -> np.ndarray:
        """The discriminants' smoothed scores (R, h, w)."""
        return self._classifier.scorer.score(self.features, self._workers)

    @lazy
    def scores(self) -> np.ndarray:
        """Each class's score (K, h, w) before its colour's."""
        rows = self._classifier.rows
        scores = self.cell_scores[rows]
        scores[rows == ANYWHERE] = ANYWHERE_SCORE
        return scores

    @lazy
    def _light(self) -> np.ndarray:
        retouch = self._classifier.colors.retouch
        return find_light(self.features, self._cell, retouch.power, retouch.blur)

    @lazy
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""
        out = np.empty((*self._planes.shape, 1), np.int32)
        return self._paint(lambda *rows: winners(self._pixel_scores(*rows))[None] + 1, out)[..., 0]

    @lazy
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""
        out = np.zeros((*self._planes.shape, self._classifier.n_classes), np.float32)
        return self._paint(self._pixel_shares, out)

    @lazy
    def confidence(self) -> np.ndarray:
        """(H, W) float32: the largest membership."""
        out = np.empty((*self._planes.shape, 1), np.float32)
        return self._paint(lambda *rows: self._pixel_shares(*rows).max(axis=0)[None], out)[..., 0]

    @lazy
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32: the window's place in the embedding."""
        embedder = self._classifier.embedder
        means = self._projected(self._classifier.scorer.reach)
        cells = embedder.place(flat(means), self._workers).reshape(-1, *means.shape[1:])
        return self._enlarged(cells, self._cell)

    @lazy
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a window is unlike every class."""
        block, blocks = block_side(self._classifier.window), self.features
        if block > self._cell:
            blocks = halve(blocks, self._workers)
        reach = self._classifier.scorer.reach * self._cell / block
        means = local_means(blocks, WINDOW_BLUR * reach, self._workers)
        novelty = self._classifier.familiar.novelty(flat(means))
        novelty = self._enlarged(novelty.reshape(1, *means.shape[1:]), block)[..., 0]
        if self._planes.color == "srgb" and len(self.colors) == 1:
            np.maximum(novelty, np.hypot(*self._planes.values[1:]) / _TINTED, out=novelty)
        return novelty

    @lazy
    def cue(self) -> TextureCue:
        """The whitened features and the memberships of the cells."""
        rows, columns = (-(-length // self._cell) for length in self._planes.shape)
        scores = self._cell_color_scores()
        shares = soften(scores, np.ones_like(scores[0]))[0]
        inside = np.s_[:, :rows, :columns]
        return TextureCue(
            self._projected(_CUE_BLUR)[inside].copy(), shares[inside].copy(), self._cell
        )

    def _cell_color_scores(self) -> np.ndarray:
        """`scores`, with the evidence of each cell's mean colour."""
        colors, features = self._classifier.colors, self.features
        units = np.array([color_unit(plane) for plane in range(len(self.colors))], np.float32)
        means = features[: len(units)] / (units[:, None, None] * np.maximum(features[-1], 1e-6))
        if colors.retouch.light_range:
            step = max(LIGHT_CELL // self._cell, 1)
            rows, columns = (np.arange(length) // step for length in means.shape[1:])
            light = self._light[0].take(rows, 0, mode="clip").take(columns, 1, mode="clip")
            colors.retouch.even_out(means[0], light)
        return colors.add_to(flat(self.scores).copy(), flat(means)).reshape(self.scores.shape)

    def _projected(self, sigma: float) -> np.ndarray:
        axes = self._classifier.embedder.axes
        with_weight = np.concatenate([axes, np.eye(1, axes.shape[1], axes.shape[1] - 1)])
        points = matmul(with_weight, flat(self.features)).reshape(-1, *self.features.shape[1:])
        return local_means(points, sigma, self._workers)

    def _pixel_scores(self, start: int, stop: int) -> np.ndarray:
        scores = enlarge(self.scores, self._cell, self._planes.shape, start, stop)
        retouch, mask = self._classifier.colors.retouch, self._planes.mask
        pixels = flat(self.colors[:, start:stop])
        if retouch.denoise:
            around = slice(max(start - 1, 0), stop + 1)
            calm = denoise(self.colors[:, around], None if mask is None else mask[around])
            pixels = flat(calm[:, min(start, 1) :][:, : stop - start])
        colors = np.empty((len(pixels), scores.shape[1]), np.float32)
        colors[:, : pixels.shape[1]], colors[:, pixels.shape[1] :] = pixels, 0
        if retouch.light_range:
            light = enlarge(
                self._light, max(self._cell, LIGHT_CELL), self._planes.shape, start, stop
            )
            retouch.even_out(colors[0], light[0])
        return self._classifier.colors.add_to(scores, colors)

    def _pixel_shares(self, start: int, stop: int) -> np.ndarray:
        scores = self._pixel_scores(start, stop)
        return soften(scores, np.ones_like(scores[0]))[0]

    def _enlarged(self, maps: np.ndarray, cell: int) -> np.ndarray:
        out = np.empty((*self._planes.shape, len(maps)), np.float32)
        return self._paint(lambda *rows: enlarge(maps, cell, self._planes.shape, *rows), out)

    def _paint(self, compute: Callable[[int, int], np.ndarray], out: np.ndarray) -> np.ndarray:
        """Fill `out` (H, W, K) with `compute(start, stop)`, the flat maps (K, n) of those rows."""
        height, width = self._planes.shape
        mask, step = self._planes.mask, max(4, _PIECE // (width * len(self.scores)))

        def run(first: int, last: int) -> None:
            for start in range(first, last, step):
                stop = min(start + step, last)
                maps = compute(start, stop)[:, : (stop - start) * width]
                if mask is not None:
                    maps *= mask[start:stop].reshape(-1)
                out[start:stop].reshape(maps.shape[1], -1)[:, : len(maps)] = maps.T

        run_bands(run, rows=height, row_cost=width // 2, workers=self._workers)
        return out
