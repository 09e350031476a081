"""The interfaces between layers: methods, classifiers and fitted models."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from typing import ClassVar, Protocol, runtime_checkable

import numpy as np

from mottle.core.image import Image, Planes
from mottle.core.state import Stored

# Takes a step's title and its number of tasks, and yields what to call as each one ends.
Progress = Callable[[str, int], AbstractContextManager[Callable[[], None]]]


class ClassMaps(Protocol):
    """A classifier's outputs for one image. Each is computed on first use, and is 0 if masked."""

    @property
    def classes(self) -> np.ndarray:
        """(H, W) int32: the argmax of `memberships`, plus 1."""

    @property
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""

    @property
    def confidence(self) -> np.ndarray:
        """(H, W) float32: the largest membership."""

    @property
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32, with d of at least 3."""

    @property
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a pixel is unlike anything in the fit."""

    @property
    def coarse_embedding(self) -> np.ndarray:
        """(h, w, d) float32: the embedding on the coarsest grid that the method has."""


class Classifier(Stored, Protocol):
    """Everything that a method fitted: a frozen dataclass of numbers, strings and arrays."""

    @property
    def n_classes(self) -> int:
        """The number of classes."""

    @property
    def window(self) -> int:
        """The side of the histograms' window, in pixels."""

    @property
    def halo(self) -> int:
        """The radius in pixels of the neighbourhood that a pixel's class depends on."""

    @property
    def alignment(self) -> int:
        """A tile equals the whole image, inside its halo, if its origin is a multiple of this."""

    def adapted(self, probes: Iterable[Planes]) -> "Classifier":
        """A copy adapted to one image's exposure, from crops of it, if it corrects exposure."""

    def apply(self, planes: Planes, workers: int) -> ClassMaps:
        """Classify an image."""


@runtime_checkable
class Method(Protocol):
    """A method's settings: `Paper` or `Refined`."""

    name: ClassVar[str]
    most_window: ClassVar[int]

    @property
    def merge(self) -> str:
        """The name of the cost by which regions merge."""

    @property
    def min_share(self) -> float | None:
        """If the default regions are the classes' connected pieces, their least area fraction."""

    def fit(
        self,
        images: Sequence[Planes],
        n_classes: int | None,
        window: int | None,
        rng: np.random.Generator,
        workers: int,
    ) -> tuple[Classifier, ClassMaps]:
        """Fit on images or crops of them, each with a valid pixel.

        The maps equal `classifier.apply(images[0])`, and may reuse work that the fit has done.
        """


class FittedModel(Protocol):
    """What tiles and outputs use of a `Model`."""

    @property
    def method(self) -> Method:
        """The settings that it was fitted with."""

    @property
    def classifier(self) -> Classifier:
        """What the method fitted."""

    @property
    def n_classes(self) -> int:
        """The number of classes, less any that were joined."""

    @property
    def class_names(self) -> tuple[str, ...]:
        """One name for each class."""

    @property
    def class_colors(self) -> np.ndarray:
        """(K + 1, 3) uint8: black, then each class's colour."""

    def depth(self, name: str, corner: Image) -> tuple[int, ...]:
        """The shape of one pixel of a map."""

    def planes(self, image: Image, workers: int) -> Planes:
        """An image on the fitted scale."""

    def class_maps(self, planes: Planes, workers: int) -> ClassMaps:
        """The classifier's maps, with joined classes as one."""
