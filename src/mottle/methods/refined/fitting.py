"""Fit the default method.

Correct exposure and illumination. Embed each cell by its colour and texture, weighted by their
signal-to-noise ratios. Smooth the embedding up to the nearest edges (*pooling*). Then cluster the
pixels by fuzzy c-means.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from mottle.core.image import Planes
from mottle.features.texture import fit_describer
from mottle.methods.refined.classifier import RefinedClassifier
from mottle.methods.refined.clusters import FUZZIFIER, find_centers
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.edges import fit_edges
from mottle.methods.refined.embedder import Embedded, Embedder
from mottle.methods.refined.exposure import Exposure, Levels
from mottle.methods.refined.metric import Metric, fit_metric
from mottle.methods.refined.novelty import Familiar
from mottle.methods.refined.sample import Sample
from mottle.methods.refined.texture import Texture
from mottle.methods.refined.view import View

Crop = TypeVar("Crop")


@dataclass(frozen=True, eq=False)
class Fit:
    """The images or crops that are fitted on, and what the caller asked for."""

    images: Sequence[Planes]
    n_classes: int | None
    window: int | None
    texture_weight: float
    rng: np.random.Generator
    workers: int

    def run(self, *, correct: bool = True) -> tuple[RefinedClassifier, Embedded]:
        """The classifier, and the first image in its embedding."""
        correction, views = self._correct(correct)
        texture = Texture.choose(views, self.window, bool(correction.light), self.rng)
        if correction.exposure and texture.tells_images_apart:
            return self.run(correct=False)  # They differ in material, not in exposure.
        metric = fit_metric(views, texture, self.texture_weight, self.rng)
        may_drift = bool(correction.exposure and metric.texture_share)
        embedder, embedded = self._embed(metric, views, may_drift)
        sample = Sample.draw(embedded, self.n_classes, self.rng)
        centers, is_even = find_centers(sample, self.n_classes, metric, self.rng)
        if correction.light and is_even and len(centers) > 1:
            return self.run(correct=False)  # The gradient is all that there is to segment.
        scaling = sample.principal_axes() * np.float32(metric.unit)
        classifier = RefinedClassifier(
            correction, embedder, self.n_classes or len(centers), centers, FUZZIFIER, scaling,
            Familiar.fit(texture.grids, sample.points, self.rng),
        )  # fmt: skip
        return classifier, embedded[0]

    def _correct(self, wanted: bool) -> tuple[Correction, list[View]]:
        """Fit the corrections that the images need. Return them with the corrected images."""
        correction = Correction(fit_describer(self.images))
        if not wanted:
            return correction, [correction.view(image, self.workers) for image in self.images]
        levels = self._levels(correction.measure, self.images)
        exposure = Exposure.fit(levels.values(), self.n_classes, gains=True)
        return replace(correction, exposure=exposure).lit(self.images, levels, self.workers)

    def _embed(
        self, metric: Metric, views: list[View], may_drift: bool
    ) -> tuple[Embedder, list[Embedded]]:
        """The finished embedder, and the images in it."""
        levels = self._levels(metric.embedder.measure, views) if may_drift else {}
        drift = Exposure.fit(levels.values(), self.n_classes, gains=False)
        projected = [
            replace(metric.embedder, drift=drift).at(levels.get(image.source)).project(view)
            for image, view in zip(self.images, views, strict=True)
        ]
        embedder = replace(fit_edges(metric, projected, self.rng), drift=drift)
        return embedder, [embedder.pool(each) for each in projected]

    def _levels(
        self, measure: Callable[[list[Crop]], Levels | None], crops: Sequence[Crop]
    ) -> dict[int, Levels | None]:
        """The levels of each image of a batch, from all its crops. A lone image needs none."""
        sources: dict[int, list[Crop]] = {}
        for image, crop in zip(self.images, crops, strict=True):
            sources.setdefault(image.source, []).append(crop)
        return {source: measure(own) for source, own in sources.items() if len(sources) > 1}
