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
from mottle.refined.grouping import Grouping, appearance, group_down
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
        survey = pyramid.survey(rng)
        window = int(window or survey.window)
        scene = survey.scene and self.texture_weight < 0.75
        T.scene = scene = bool(scene)
        block = pyramid.block_for(window)
        reach = max(window / (4 * block), 0.4)
        sample = BlockSample(pyramid.grids(block), pyramid.pixels(block), reach, rng)
        floor = self._noise_floor(sample, describer, scene)

        embedder, memberships = seed_clusters(sample, floor, max(T.nk if scene else T.k0, (n_classes or 0) + 4), rng)
        labels = winners(flat(memberships)).astype(np.intp).reshape(memberships.shape[1:])
        if scene:
            partition = Partition(sample, floor, labels)
            for _ in range(T.nit):
                better = partition.refined()
                partition = better if better.count >= (n_classes or 1) else partition
            odds = self.texture_weight / (1 - self.texture_weight) * T.tex
            history = group_down(partition, appearance(describer.size, describer.n_planes, odds), n_classes)
        else:
            partitions = merge_down(sample, floor, labels, n_classes)
            history = [Grouping(each, np.arange(each.count)) for each in partitions]

        pixels = PixelSample(pyramid, n_classes, rng)
        strength = max((T.nbeta if scene else T.beta) * self._color_share, 1e-3)

        grouping, retouch, colors, plain = history[-1], Retouch(), pixels.colors, False
        if self._color_share and n_classes != 1 and True:
            clearest, retouched, split = pixels.clearest(max(4, block_side(window) // 2), grouping.count == 1 or window < 20)
            if split is not None:
                lone = grouping.count == 1
                bar = T.dsure if not lone else T.dplainw if n_classes else T.dplain
                grain = split.share > T.rare and survey.grainy and not (lone and n_classes)
                plain = split.separation > bar and not grain
                if plain and not lone:
                    trial = PixelClasses.fit(retouched, np.zeros_like(retouched[:1]), strength)
                    trial = trial.with_distinct_colors(n_classes or 5, bool(n_classes), True)
                    need = T.xl if clearest.light_range or not scene else T.xs
                    need = 0.5 if split.share < T.rare and split.separation > T.dhuge else need
                    if scene or grouping.partition.doubtful:
                        owners = grouping.groups[grouping.partition.labels.take(sample.places)]
                        odd = (sample.colors[split.plane, sample.places] < split.threshold) == (split.lower_share < 0.5)
                        sizes = np.bincount(owners)
                        clean = (sizes > 0.1 * len(owners)) & (np.bincount(owners, odd) < 0.03 * sizes)
                        need = T.xs if need == 0.5 and clean.sum() > 1 else need
                    else:
                        need = 0.98 if split.separation > T.dhuge else 2
                    plain = trial.count >= (n_classes or 1) and trial.explained > need
            if plain:
                grouping = Grouping(grouping.partition, np.zeros_like(grouping.groups))
                retouch, colors = clearest, retouched
        T.plain = plain

        def classify(grouping: Grouping) -> tuple[CellScorer, list[np.ndarray], PixelClasses]:
            partition = grouping.partition
            discriminants = with_bias(partition.weights, sample.mean, partition.biases)
            scorer = CellScorer(discriminants, grouping.groups, window, (T.ndepth if reach > 0.6 else T.fdepth) if scene else T.depth)
            scores = [scorer.score(each, workers) for each in pyramid.grids(scorer.cell)]
            found = PixelClasses.fit(colors, pixels.read(scores, scorer.cell), strength)
            if self._color_share > 0:
                found = found.with_distinct_colors(n_classes or found.count + 4, bool(n_classes), plain)
            return scorer, scores, found

        scorer, scores, found = classify(grouping)
        if n_classes and found.count < n_classes and not plain:
            room = n_classes - np.count_nonzero(found.rows == ANYWHERE)
            finer = next(each for each in history if each.count <= room)
            if finer is not grouping:
                grouping = finer
                scorer, scores, found = classify(grouping)
        partition = grouping.partition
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

    def _noise_floor(self, sample: BlockSample, describer: Describer, scene: bool) -> np.ndarray:
        """The variance that each feature is taken to have at least. More makes it count less."""
        shares = np.full(describer.size, min(2 * self.texture_weight, 1.0))
        shares[: describer.n_planes] = self._color_share
        floor = np.full(describer.size, T.floor**2)
        if scene:
            spread = min(1, float(sample.rows[sample.few_places, : describer.n_planes].var(axis=0).sum()) ** 0.5 / T.cstd + 0.01)
            T.tex = spread * (T.ftex if sample.reach < 0.6 else 1)
            floor[0], floor[1:], floor[describer.n_planes :] = (T.fl * spread) ** 2, (T.fc * spread) ** 2, (T.ft * spread / T.tex) ** 2
        if shares.min() < 1:
            variances = sample.rows[sample.few_places, : len(floor)].var(axis=0)
            floor += (variances + floor) * (1 / np.maximum(shares, 1e-4) - 1) ** 2
        return floor
