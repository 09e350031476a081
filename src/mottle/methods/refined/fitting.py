"""Fit the default method: blocks, embedding, clusters, classes, then the pixels' colours."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mottle.methods.refined.classifier import ClassColors, RefinedClassifier
from mottle.methods.refined.grouping import Grouping, group_down
from mottle.methods.refined.merging import VOTE_WEIGHT, merge_down
from mottle.methods.refined.novelty import Familiar
from mottle.methods.refined.partition import Partition
from mottle.methods.refined.pixel_classes import ANYWHERE, PixelClasses
from mottle.methods.refined.pixel_sample import PixelSample
from mottle.methods.refined.plain import find_plain_colors, has_specks
from mottle.methods.refined.pyramid import Pyramid
from mottle.methods.refined.retouch import Retouch
from mottle.methods.refined.sample import BlockSample
from mottle.methods.refined.scorer import CellScorer
from mottle.methods.refined.seeding import seed_clusters
from mottle.methods.refined.survey import LEAST_TEXTURE_WINDOW, Survey, survey
from mottle.methods.refined.weighing import Weighing


class _Recipe(NamedTuple):
    """What differs between the kinds of image."""

    n_clusters: int  # To start from.
    calm_share: float  # Of the blocks that seed them. The rest are mixtures, or thin things.
    vote_weight: float  # Of a block's neighbours, when the clusters are first refined.
    depth: float  # How far a pixel's colour must outweigh its cell.


_PATCHWORK = _Recipe(20, 0.7, VOTE_WEIGHT, 8.0)
_SCENE = _Recipe(14, 0.95, 1.0, 4.0)
_FINE_SCENE = _Recipe(14, 0.7, VOTE_WEIGHT, 0.8)
_NOISY_FINE_SCENE = _FINE_SCENE._replace(depth=3.0)
# A fine scene is denoised if that takes the first share of its variance, and noisy at the second.
_SPECKLED, _NOISY = 0.05, 0.2
# Clusters beyond the classes that are asked for.
_SPARE_CLUSTERS = 4
# From this weight of texture on, every image is a patchwork, and no colour alone makes a class.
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
    pixels, kind = PixelSample(pyramid, n_classes, rng), survey(pyramid)
    scene = kind.scene and texture_weight < _MOSTLY_TEXTURE and not has_specks(pixels)
    window = window or (kind.window if scene else max(kind.window, LEAST_TEXTURE_WINDOW))
    kind = replace(kind, window=window, scene=scene)
    sample = BlockSample(pyramid, kind.window, rng)
    weighing = Weighing(sample, texture_weight, scene, kind.fine)
    recipe = _choose_recipe(kind, pixels)

    count = max(recipe.n_clusters, (n_classes or 0) + _SPARE_CLUSTERS)
    embedder, labels = seed_clusters(sample, weighing.floor, count, recipe.calm_share, rng)
    partition = Partition(sample, weighing, labels)
    partition = partition.refined(n_classes or 1, recipe.vote_weight)
    if scene:
        history = group_down(partition, n_classes, kind.fine)
    else:
        history = merge_down(partition, n_classes)

    best = _PixelFitter(pixels, kind, recipe.depth, n_classes, weighing.color_share).best_of(
        history
    )
    found = best.found.completed(n_classes or 1)
    order = np.lexsort(found.gaussians.means.T[::-1])
    colors = ClassColors(best.retouch, *found.gaussians.take(order), found.strength)
    classifier = RefinedClassifier(
        pyramid.describer, embedder, best.scorer, found.rows[order], colors,
        Familiar.fit(best.grouping.partition), n_classes or found.count, pyramid.lighting,
    )  # fmt: skip
    return classifier, best.scores[0]


def _choose_recipe(kind: Survey, pixels: PixelSample) -> _Recipe:
    if not kind.fine:
        return _SCENE if kind.scene else _PATCHWORK
    return _NOISY_FINE_SCENE if pixels.noise > _NOISY else _FINE_SCENE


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
    depth: float
    n_classes: int | None
    color_share: float

    def best_of(self, history: list[Grouping]) -> _Trial:
        """The last grouping, with any distinct colours, or a finer one if more are wanted."""
        last, n_classes = history[-1], self.n_classes
        if self._seeks_colors and n_classes != 1:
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

    @property
    def _seeks_colors(self) -> bool:
        return self.color_share > 2 - 2 * _MOSTLY_TEXTURE

    def _try(self, grouping: Grouping) -> _Trial:
        scorer, scores = self._score(grouping)
        strength = max(self.color_share, _LEAST_STRENGTH)
        retouch = Retouch(denoise=self.kind.fine and self.pixels.noise > _SPECKLED)
        colors = self.pixels.denoised if retouch.denoise else self.pixels.colors
        found = PixelClasses.fit(colors, self.pixels.read(scores, scorer.cell), strength)
        if self._seeks_colors:
            found = found.with_distinct_colors(self.n_classes, alone=False)
        return _Trial(grouping, scorer, scores, retouch, found)

    def _score(self, grouping: Grouping) -> tuple[CellScorer, list[np.ndarray]]:
        partition, pyramid = grouping.partition, self.pixels.pyramid
        discriminants = partition.sample.uncentred(partition.weights, partition.biases)
        groups = grouping.groups.astype(np.int64)
        scorer = CellScorer(discriminants, groups, self.kind.window, self.depth)
        return scorer, [scorer.score(grid, pyramid.workers) for grid in pyramid.grids(scorer.cell)]
