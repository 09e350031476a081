"""The default method's settings, and its fit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mottle.compute.packs import padded
from mottle.errors import MottleError, check_count, check_number
from mottle.features.color import Planes
from mottle.features.enlarge import read_at
from mottle.features.grids import flat, winners
from mottle.features.texture import Describer, fit_describer
from mottle.features.window_choice import spread
from mottle.refined._t import T
from mottle.refined.classifier import MOST_WINDOW, CellScorer, RefinedClassifier, block_side
from mottle.refined.colors import ColorModel, fit_colors
from mottle.refined.maps import RefinedMaps
from mottle.refined.merging import merge_down
from mottle.refined.novelty import Familiar
from mottle.refined.pyramid import Pyramid
from mottle.refined.sample import BlockSample
from mottle.refined.seeding import seed_clusters, with_bias

_COLOR_PIXELS = 2048


@dataclass(frozen=True)
class Refined:
    """The default method.

    Parameters
    ----------
    texture_weight : float
        From 0, for classes by colour alone, to 1, for classes by texture alone. At 0.5 each
        counts as far as it tells the image's parts apart.
    merge : {"learned", "formula"}
        The cost by which regions merge: a small trained network, or a formula with no trained
        weights.
    """

    texture_weight: float = 0.5
    merge: Literal["learned", "formula"] = "learned"

    def __post_init__(self) -> None:
        check_number("texture_weight", self.texture_weight, least=0, most=1)
        if self.merge not in ("learned", "formula"):
            raise MottleError(f'merge must be "learned" or "formula", not {self.merge!r}')

    def fit(
        self,
        images: Sequence[Planes],
        n_classes: int | None,
        window: int | None,
        rng: np.random.Generator,
        workers: int,
    ) -> tuple[RefinedClassifier, RefinedMaps]:
        """Fit on images or crops of them, and describe the first."""
        check_count("window", window, most=MOST_WINDOW)
        describer = fit_describer(images)
        pyramid = Pyramid(describer, images, window, workers)
        window = int(window or pyramid.choose_window(rng))
        block = block_side(window)
        reach = max(window / (4 * block), 0.25)
        sample = BlockSample(pyramid.grids(block), pyramid.pixels(block), reach, rng)
        floor = self._noise_floor(sample, describer)

        embedder, memberships = seed_clusters(sample, floor, max(T.k0, (n_classes or 0) + 4), rng)
        labels = winners(flat(memberships)).astype(np.intp).reshape(memberships.shape[1:])
        partition = merge_down(sample, floor, labels, n_classes)

        scorer = CellScorer(with_bias(partition.weights, sample.mean, partition.biases), window)
        features = pyramid.grids(scorer.cell)
        scores = [scorer.score(each, workers) for each in features]
        colors, rows = self._fit_pixels(pyramid, scores, scorer.cell, n_classes, rng)
        classifier = RefinedClassifier(
            describer, embedder, scorer, colors, Familiar.fit(partition), rows,
            int(n_classes or len(rows)),
        )  # fmt: skip
        computed = {"colors": pyramid.colors[0], "features": features[0], "scores": scores[0][rows]}
        return classifier, RefinedMaps(classifier, images[0], workers, **computed)

    @property
    def _color_share(self) -> float:
        return min(2 - 2 * self.texture_weight, 1.0)

    def _noise_floor(self, sample: BlockSample, describer: Describer) -> np.ndarray:
        """The variance that each feature is taken to have at least. More makes it count less."""
        shares = np.full(describer.size, min(2 * self.texture_weight, 1.0))
        shares[: describer.n_planes] = self._color_share
        floor = np.full(describer.size, T.floor**2)
        if shares.min() < 1:
            variances = sample.rows[sample.few_places, : len(floor)].var(axis=0)
            floor += (variances + floor) * (1 / np.maximum(shares, 1e-4) - 1) ** 2
        return floor

    def _fit_pixels(
        self,
        pyramid: Pyramid,
        scores: Sequence[np.ndarray],
        cell: int,
        n_classes: int | None,
        rng: np.random.Generator,
    ) -> tuple[ColorModel, np.ndarray]:
        """The classes' colours and their rows of scores, from the darkest class to the lightest."""
        count = math.ceil(max(_COLOR_PIXELS, 128 * (n_classes or 0)) / len(scores))
        colors, evidence = [], []
        for image, planes, maps in zip(pyramid.images, pyramid.colors, scores, strict=True):
            height, width = image.shape
            places = spread(height * width if image.mask is None else image.mask, count, rng)
            colors.append(flat(planes).take(places, axis=1))
            evidence.append(read_at(maps, cell, image.shape, *np.divmod(places, width)))
        pixels = np.concatenate(colors, axis=1)
        model, rows, _ = fit_colors(
            padded(pixels), padded(np.concatenate(evidence, axis=1)),
            padded(np.ones(len(pixels.T))), n_classes, max(T.beta * self._color_share, 1e-3),
        )  # fmt: skip
        order = np.lexsort(model.means.T[::-1])
        return model.take(order), rows[order]
