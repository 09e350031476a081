"""The default method's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from mottle.core.errors import check_number
from mottle.core.image import Planes
from mottle.methods.refined.classifier import RefinedClassifier
from mottle.methods.refined.embedder import MOST_WINDOW
from mottle.methods.refined.fitting import Fit
from mottle.methods.refined.maps import RefinedMaps
from mottle.regions.detail import Merge, check_merge


@dataclass(frozen=True)
class Refined:
    """The default method.

    Parameters
    ----------
    texture_weight : float
        From 0, for classes by colour alone, to 1, for classes by texture alone. At 0.5 each
        counts as far as it tells the image's parts apart.
    merge : {"learned", "formula", "deep"}
        The cost by which regions merge: a small trained network, a formula with no trained
        weights, or a network that also reads features from DINOv2. That is slower and nearer to
        what people draw. It needs the `deep` extra, and downloads the model on first use, unless
        the environment variable `MOTTLE_DINOV2` names a folder that holds it.
    """

    texture_weight: float = 0.5
    merge: Merge = "learned"
    name: ClassVar[str] = "refined"
    min_share: ClassVar[None] = None
    most_window: ClassVar[int] = MOST_WINDOW

    def __post_init__(self) -> None:
        check_number("texture_weight", self.texture_weight, least=0, most=1)
        check_merge(self.merge)

    def fit(
        self,
        images: Sequence[Planes],
        n_classes: int | None,
        window: int | None,
        rng: np.random.Generator,
        workers: int,
    ) -> tuple[RefinedClassifier, RefinedMaps]:
        """Fit on images or crops of them, and describe the first."""
        n_classes, window = n_classes and int(n_classes), window and int(window)
        fit = Fit(images, n_classes, window, self.texture_weight, rng, workers)
        classifier, first = fit.run()
        return classifier, RefinedMaps(classifier, images[0], workers, first)
