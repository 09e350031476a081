"""The classifier that is learned from strokes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from mottle.core.image import Planes
from mottle.core.state import State, prefixed
from mottle.features import pooling
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.exposure import Levels
from mottle.methods.refined.novelty import Familiar
from mottle.methods.strokes import features
from mottle.methods.strokes.maps import StrokeMaps
from mottle.methods.strokes.scorer import Scorer
from mottle.methods.strokes.tones import Tones


@dataclass(frozen=True, eq=False)
class StrokeClassifier:
    """A `scorer`, with the image corrections before it and a novelty detector."""

    recipe: ClassVar[str] = "strokes"
    window: ClassVar[int] = features.WIDEST
    correction: Correction
    tones: Tones
    familiar: Familiar
    scorer: Scorer

    def to_state(self) -> dict[str, Any]:
        """The named values that a model file stores."""
        parts = prefixed(tones=self.tones, familiar=self.familiar)
        return self.correction.to_state() | parts | self.scorer.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The classifier whose `to_state` gave these values."""
        correction = Correction.from_state(state)
        n_planes = correction.describer.n_planes
        familiar = Familiar.from_state(state, correction.describer.size, n_planes)
        tones = Tones.from_state(state, n_planes)
        return cls(correction, tones, familiar, Scorer.from_state(state, n_planes))

    @property
    def n_classes(self) -> int:
        """The highest class number."""
        return self.scorer.n_classes

    @property
    def halo(self) -> int:
        """The radius in pixels of the neighbourhood that a pixel's class depends on."""
        pooled = features.CELL * (pooling.radius(self.scorer.rounds) + 1)
        return features.HALO + pooled + self.correction.halo

    @property
    def alignment(self) -> int:
        """The side of the largest cells that any map is computed on."""
        return max(features.WIDEST, self.correction.alignment)

    def adapted(self, probes: Iterable[Planes]) -> Self:
        """A copy adapted to the exposure of the image that these crops come from."""
        crops = list(probes) if self.correction.exposure else []
        return self.at(self.correction.measure(crops, grainy=True) if crops else None)

    def at(self, levels: Levels | None) -> Self:
        """A copy adapted to an image with these exposure levels."""
        correction = self.correction.at(levels)
        if (
            levels
            and correction.line is not None
            and self.tones.favour(correction.line, levels.values)
        ):
            return replace(self, correction=correction)
        return self

    def apply(self, planes: Planes, workers: int) -> StrokeMaps:
        """Classify an image."""
        return StrokeMaps(self, planes, workers)
