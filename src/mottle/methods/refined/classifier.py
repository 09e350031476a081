"""The fitted classifier of the default method."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from mottle.core.image import Planes
from mottle.core.state import State, prefixed, up_to
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.embedder import MOST_AXES, Embedder
from mottle.methods.refined.maps import RefinedMaps
from mottle.methods.refined.novelty import Familiar
from mottle.methods.refined.view import block_side


@dataclass(frozen=True, eq=False)
class RefinedClassifier:
    """A pixel's memberships are those of fuzzy c-means, with `centers` (K, d) in the embedding.

    Classes past `len(centers)` are never given: the fit had too few distinct pixels for them.
    `scaling` (3 to 8, d) takes the embedding to its principal coordinates, in units of L.
    """

    recipe: ClassVar[str] = "pooled"
    correction: Correction
    embedder: Embedder
    n_classes: int
    centers: np.ndarray
    m: float
    scaling: np.ndarray
    familiar: Familiar

    def to_state(self) -> dict[str, Any]:
        """The named values that a model file stores."""
        state = dict(vars(self))
        parts = state.pop("correction").to_state() | state.pop("embedder").to_state()
        return prefixed(familiar=state.pop("familiar")) | parts | state

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The classifier whose `to_state` gave these values."""
        correction, n_classes = Correction.from_state(state), state.whole("n_classes")
        embedder = Embedder.from_state(state, correction.describer)
        return cls(
            correction=correction,
            embedder=embedder,
            n_classes=n_classes,
            centers=state.array("centers", up_to(n_classes), embedder.size),
            m=state.number("m", least=1.01, most=100),
            scaling=state.array("scaling", range(3, MOST_AXES + 1), embedder.size),
            familiar=Familiar.from_state(state, correction.describer.size, embedder.size),
        )

    @property
    def window(self) -> int:
        """The side of the area over which texture is judged, in pixels."""
        return self.embedder.window

    @property
    def halo(self) -> int:
        """The radius in pixels of the neighbourhood that a pixel's class depends on."""
        return self.embedder.halo + self.correction.halo

    @property
    def alignment(self) -> int:
        """The side of the largest cells that any map is computed on."""
        return max(block_side(self.window), self.correction.alignment)

    def adapted(self, probes: Iterable[Planes]) -> Self:
        """A copy adapted to one image's exposure. The crops are read only if it corrects that."""
        correction, embedder = self.correction, self.embedder
        if not correction.exposure or not (crops := list(probes)):
            return self
        correction = correction.at(correction.measure(crops))
        if embedder.drift:
            embedder = embedder.at(embedder.measure([correction.view(crop, 1) for crop in crops]))
        return replace(self, correction=correction, embedder=embedder)

    def apply(self, planes: Planes, workers: int) -> RefinedMaps:
        """Classify an image."""
        return RefinedMaps(self, planes, workers)
