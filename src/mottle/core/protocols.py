"""What the two methods have in common: the shape of a fitted classifier and of its output."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

if TYPE_CHECKING:
    from mottle.features.color import Planes


@dataclass(frozen=True, eq=False)
class TextureCue:
    """Embedding (d, h, w) and memberships (K, h, w) on square cells of `cell` pixels.

    The grid is anchored at the image's origin and covers it. Both arrays are finite float32.
    """

    embedding: np.ndarray
    memberships: np.ndarray
    cell: int


class ClassMaps(Protocol):
    """A classifier's view of one image. Each map is computed on first use, and is 0 if masked."""

    @property
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""

    @property
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""

    @property
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32, with d of at least 3."""

    @property
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a pixel is unlike anything in the fit."""

    @property
    def cue(self) -> TextureCue:
        """What region merging reads, at the coarse resolution where it is cheap."""


class Classifier(Protocol):
    """Everything that a method fitted: a frozen dataclass of numbers, strings and arrays."""

    @property
    def n_classes(self) -> int:
        """The number of classes."""

    @property
    def window(self) -> int:
        """The side of the histograms' window, in pixels."""

    @property
    def halo(self) -> int:
        """How far from a pixel `apply` looks."""

    @property
    def alignment(self) -> int:
        """A tile equals the whole image, inside its halo, if its origin is a multiple of this."""

    def apply(self, planes: "Planes", workers: int) -> ClassMaps:
        """Describe an image by the fitted classes."""


class Method(Protocol):
    """A method's settings: `Paper` or `Refined`."""

    most_window: ClassVar[int]

    def fit(
        self,
        images: "Sequence[Planes]",
        n_classes: int | None,
        window: int | None,
        rng: np.random.Generator,
        workers: int,
    ) -> tuple[Classifier, ClassMaps]:
        """Fit on images or crops of them, each with a valid pixel.

        The maps equal `classifier.apply(images[0])`, and may reuse work that the fit has done.
        """
