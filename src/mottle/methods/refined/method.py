"""The default method's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from mottle.core.errors import MottleError, check_number
from mottle.core.image import Planes
from mottle.methods.refined.classifier import RefinedClassifier
from mottle.methods.refined.embedder import MOST_WINDOW
from mottle.methods.refined.fitting import Fit
from mottle.methods.refined.maps import RefinedMaps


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
    name: ClassVar[str] = "refined"
    min_share: ClassVar[None] = None
    most_window: ClassVar[int] = MOST_WINDOW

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
        n_classes, window = n_classes and int(n_classes), window and int(window)
        fit = Fit(images, n_classes, window, self.texture_weight, rng, workers)
        classifier, first = fit.run()
        return classifier, RefinedMaps(classifier, images[0], workers, first)
