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
from mottle.refined.pixel_fit import ANYWHERE, PixelClasses, PixelSample
from mottle.refined.maps import RefinedMaps
from mottle.refined.merging import Partition, merge_down
from mottle.refined.novelty import Familiar
from mottle.refined.pyramid import Pyramid
from mottle.refined.retouch import Retouch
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
        block = pyramid.block_for(window)
        reach = max(window / (4 * block), 0.4)
        sample = BlockSample(pyramid.grids(block), pyramid.pixels(block), reach, rng)
        floor = self._noise_floor(sample, describer)

        embedder, memberships = seed_clusters(sample, floor, max(T.k0, (n_classes or 0) + 4), rng)
        labels = winners(flat(memberships)).astype(np.intp).reshape(memberships.shape[1:])
        history = merge_down(sample, floor, labels, n_classes)

        pixels = PixelSample(pyramid, n_classes, rng)
        strength = max(T.beta * self._color_share, 1e-3)

        partition, retouch, colors, plain = history[-1], Retouch(), pixels.colors, False
        if self._color_share and n_classes != 1 and partition.doubtful:
            clearest, retouched, split = pixels.clearest(max(4, block_side(window) // 2))
            if split is not None:
                bar = T.dsure if partition.count > 1 else T.dplainw if n_classes else T.dplain
                grain = split.share > T.rare and pyramid.structure(pyramid.finest, rng).color < T.grain
                plain = split.separation > bar and not (grain and (partition.count > 1 or not n_classes))
                plain |= bool(n_classes and partition.count == 1 and clearest.light_range)
            if plain:
                partition = Partition(sample, floor, np.zeros_like(labels))
                retouch, colors = clearest, retouched

        def classify(partition: Partition) -> tuple[CellScorer, list[np.ndarray], PixelClasses]:
            scorer = CellScorer(with_bias(partition.weights, sample.mean, partition.biases), window)
            scores = [scorer.score(each, workers) for each in pyramid.grids(scorer.cell)]
            found = PixelClasses.fit(colors, pixels.read(scores, scorer.cell), strength)
            if self._color_share > 0:
                found = found.with_distinct_colors(n_classes or found.count + 4, bool(n_classes), plain)
            return scorer, scores, found

        scorer, scores, found = classify(partition)
        if n_classes and found.count < n_classes and not plain:
            room = n_classes - np.count_nonzero(found.rows == ANYWHERE)
            finer = next(each for each in history if each.count <= room)
            if finer is not partition:
                partition = finer
                scorer, scores, found = classify(partition)
        found = found.completed(n_classes or 1)
        order = np.lexsort(found.model.means.T[::-1])
        rows = found.rows[order]
        classifier = RefinedClassifier(
            describer, embedder, scorer, retouch, found.model.take(order),
            Familiar.fit(partition), rows, int(n_classes or len(rows)),
        )  # fmt: skip
        features = pyramid.grids(scorer.cell)[0]
        computed = {"colors": pyramid.colors[0], "features": features, "cell_scores": scores[0]}
        return classifier, RefinedMaps(classifier, images[0], workers, **computed)

    @property
    def _color_share(self) -> float:
        return min(2 - 2 * self.texture_weight, 1.0)

    def _noise_floor(self, sample: BlockSample, describer: Describer) -> np.ndarray:
        """The variance that each feature is taken to have at least. More makes it count less."""
        shares = np.full(describer.size, min(2 * self.texture_weight, 1.0))
        shares[: describer.n_planes] = self._color_share
        floor = np.full(describer.size, T.floor**2)
        floor[0] += T.fl**2
        floor[1 : describer.n_planes] += T.fc**2
        floor[describer.n_planes :] += T.ft**2
        if T.tw:
            shares[describer.n_planes :] *= T.tw
        if shares.min() < 1:
            variances = sample.rows[sample.few_places, : len(floor)].var(axis=0)
            floor += (variances + floor) * (1 / np.maximum(shares, 1e-4) - 1) ** 2
        return floor
