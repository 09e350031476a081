"""Fit the default method: blocks, embedding, clusters, classes, then the pixels' colours."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.refined.classifier import ClassColors, RefinedClassifier
from mottle.refined.grouping import Grouping, group_down
from mottle.refined.merging import merge_down
from mottle.refined.novelty import Familiar
from mottle.refined.partition import Partition
from mottle.refined.pixel_classes import ANYWHERE, PixelClasses
from mottle.refined.pixel_sample import PixelSample
from mottle.refined.plain import find_plain_colors
from mottle.refined.pyramid import Pyramid
from mottle.refined.retouch import Retouch
from mottle.refined.sample import BlockSample
from mottle.refined.scorer import CellScorer
from mottle.refined.seeding import seed_clusters
from mottle.refined.survey import Survey, survey
from mottle.refined.weighing import Weighing

# The clusters to start from in a scene and in a patchwork, and at least the third more than asked.
_SCENE_CLUSTERS, _PATCHWORK_CLUSTERS, _SPARE_CLUSTERS = 14, 20, 4
# How far a pixel's colour must outweigh its cell: in a fine scene, a scene and a patchwork.
_FINE_DEPTH, _SCENE_DEPTH, _PATCHWORK_DEPTH = 2.0, 5.0, 8.0
# From this weight of texture on, every image is taken as a patchwork.
_MOSTLY_TEXTURE = 0.75
# Without colour, pixels still need a trace of it to break ties between twin classes.
_LEAST_STRENGTH = 1e-3


def fit_classifier(
    pyramid: Pyramid,
    n_classes: int | None,
    window: int | None,
    texture_weight: float,
    rng: np.random.Generator,
) -> tuple[RefinedClassifier, np.ndarray]:
    """The classifier, and the first image's cell scores under it."""
    kind = survey(pyramid)
    scene = kind.scene and texture_weight < _MOSTLY_TEXTURE
    kind = replace(kind, window=window or kind.window, scene=scene)
    sample = BlockSample(pyramid, kind.window, rng)
    weighing = Weighing(sample, texture_weight, scene, kind.fine)

    count = _SCENE_CLUSTERS if scene else _PATCHWORK_CLUSTERS
    count = max(count, (n_classes or 0) + _SPARE_CLUSTERS)
    embedder, labels = seed_clusters(sample, weighing.floor, count, rng)
    partition = Partition(sample, weighing.floor, labels).refined(n_classes or 1)
    if scene:
        history = group_down(partition, weighing.appearance(), n_classes, kind.fine)
    else:
        history = merge_down(partition, n_classes)

    fitter = _PixelFitter(
        PixelSample(pyramid, n_classes, rng), kind, n_classes, weighing.color_share
    )
    best = fitter.best_of(history)
    found = best.found.completed(n_classes or 1)
    order = np.lexsort(found.gaussians.means.T[::-1])
    colors = ClassColors(best.retouch, *found.gaussians.take(order), found.strength)
    classifier = RefinedClassifier(
        pyramid.describer, embedder, best.scorer, found.rows[order], colors,
        Familiar.fit(best.grouping.partition), n_classes or found.count,
    )  # fmt: skip
    return classifier, best.scores[0]


@dataclass(frozen=True, eq=False)
class _Trial:
    """A grouping carried to the pixels. `scores` are each image's cells'."""

    grouping: Grouping
    scorer: CellScorer
    scores: list[np.ndarray]
    retouch: Retouch
    found: PixelClasses


@dataclass(frozen=True, eq=False)
class _PixelFitter:
    pixels: PixelSample
    kind: Survey
    n_classes: int | None
    color_share: float

    def best_of(self, history: list[Grouping]) -> _Trial:
        """The last grouping, with any distinct colours, or a finer one if more are wanted."""
        last, n_classes = history[-1], self.n_classes
        if self.color_share and n_classes != 1:
            plain = find_plain_colors(self.pixels, last, self.kind, n_classes, self.color_share)
            if plain is not None:
                whole = Grouping(last.partition, np.zeros_like(last.groups))
                return _Trial(whole, *self._score(whole), *plain)
        trial = self._try(last)
        if n_classes is None or trial.found.count >= n_classes:
            return trial
        room = n_classes - np.count_nonzero(trial.found.rows == ANYWHERE)
        finer = next(each for each in history if each.count <= room)
        return trial if finer is last else self._try(finer)

    def _try(self, grouping: Grouping) -> _Trial:
        scorer, scores = self._score(grouping)
        strength = max(self.color_share, _LEAST_STRENGTH)
        found = PixelClasses.fit(
            self.pixels.colors, self.pixels.read(scores, scorer.cell), strength
        )
        if self.color_share:
            found = found.with_distinct_colors(self.n_classes, alone=False)
        return _Trial(grouping, scorer, scores, Retouch(), found)

    def _score(self, grouping: Grouping) -> tuple[CellScorer, list[np.ndarray]]:
        partition, kind, pyramid = grouping.partition, self.kind, self.pixels.pyramid
        depth = _FINE_DEPTH if kind.fine else _SCENE_DEPTH if kind.scene else _PATCHWORK_DEPTH
        discriminants = partition.sample.uncentred(partition.weights, partition.biases)
        scorer = CellScorer(discriminants, grouping.groups.astype(np.int64), kind.window, depth)
        return scorer, [scorer.score(grid, pyramid.workers) for grid in pyramid.grids(scorer.cell)]
