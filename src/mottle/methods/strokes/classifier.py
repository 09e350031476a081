"""What is learned from strokes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Planes
from mottle.core.state import State, prefixed, up_to
from mottle.features import pooling
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.exposure import Levels
from mottle.methods.refined.novelty import Familiar
from mottle.methods.strokes import features
from mottle.methods.strokes.machine import Machine
from mottle.methods.strokes.maps import StrokeMaps
from mottle.methods.strokes.tones import Tones


@dataclass(frozen=True, eq=False)
class StrokeClassifier:
    """A machine scores each cell, the scores are pooled, and their softmax is the memberships.

    Attributes
    ----------
    step : the typical step between cells, which is the unit of all edges
    numbers : (k,), the class of each score; any other class up to `n_classes` is never given
    sharpness : what the scores are multiplied by before the softmax
    edge, rounds, kept : how the scores are pooled, as in `pooling.pool`
    """

    recipe: ClassVar[str] = "strokes"
    window: ClassVar[int] = features.WIDEST
    correction: Correction
    tones: Tones
    familiar: Familiar
    machine: Machine
    step: float
    n_classes: int
    numbers: np.ndarray
    sharpness: float
    edge: float
    rounds: int = 3
    kept: float = 0.15

    def to_state(self) -> dict[str, Any]:
        """All that applying needs, by name."""
        state = dict(vars(self))
        parts = prefixed(**{name: state.pop(name) for name in ("tones", "familiar", "machine")})
        return state.pop("correction").to_state() | parts | state

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The classifier whose `to_state` gave these values."""
        correction, n_classes = Correction.from_state(state), state.whole("n_classes")
        n_planes = correction.describer.n_planes
        numbers = state.array("numbers", up_to(n_classes), dtype="int32", least=1, most=n_classes)
        if (np.diff(numbers) <= 0).any():
            raise MottleError("numbers must rise")
        n_features = len(features.describe_features(n_planes)[0])
        return cls(
            correction=correction,
            tones=Tones.from_state(state, n_planes),
            familiar=Familiar.from_state(state, correction.describer.size, n_planes),
            machine=Machine.from_state(state, n_features, len(numbers)),
            step=state.number("step", least=1e-3, most=1e6),
            n_classes=n_classes,
            numbers=numbers,
            sharpness=state.number("sharpness", least=0.01, most=100),
            edge=state.number("edge", least=1e-6, most=1e6),
            rounds=state.whole("rounds", most=16),
            kept=state.number("kept", least=0, most=1),
        )

    @property
    def halo(self) -> int:
        """How far from a pixel `apply` looks."""
        light = self.correction.light
        pooled = features.CELL * (pooling.radius(self.rounds) + 1)
        return features.HALO + pooled + (light.radius(1) if light else 0)

    @property
    def alignment(self) -> int:
        """The side of the largest cells that any map is computed on."""
        light = self.correction.light
        return max(features.WIDEST, light.cell if light else 1)

    def adapted(self, probes: Iterable[Planes]) -> Self:
        """Set to the exposure of the image that these crops come from, if it shows another."""
        crops = list(probes) if self.correction.exposure else []
        return self.at(self.correction.measure(crops, grainy=True) if crops else None)

    def at(self, levels: Levels | None) -> Self:
        """Set to an image with these levels."""
        correction = self.correction.at(levels)
        if (
            levels
            and correction.line is not None
            and self.tones.favour(correction.line, levels.values)
        ):
            return replace(self, correction=correction)
        return self

    def apply(self, planes: Planes, workers: int) -> StrokeMaps:
        """Describe an image by the learned classes."""
        return StrokeMaps(self, planes, workers)
