"""From an image's features to each class's pooled score on its cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mottle.compute.threads import BAND_PIXELS, run_bands
from mottle.core.errors import MottleError
from mottle.core.state import State, prefixed, up_to
from mottle.features import pooling
from mottle.methods.strokes.features import Features, describe_features
from mottle.methods.strokes.machine import Machine

# Cells that one thread takes at a time. Fewer would spend their time in Python.
_PIECE = 16_384


@dataclass(frozen=True, eq=False)
class Scorer:
    """A machine scores each cell, and the scores are pooled. Their softmax is the memberships.

    Attributes
    ----------
    step : the typical step between cells, which is the unit of all edges
    numbers : (k,), the class of each score; any other class up to `n_classes` is never given
    sharpness : what the scores are multiplied by
    edge, rounds, kept : how they are pooled, as in `pooling.pool`
    """

    machine: Machine
    step: float
    n_classes: int
    numbers: np.ndarray
    sharpness: float
    edge: float
    rounds: int = 3
    kept: float = 0.15

    def to_state(self) -> dict[str, Any]:
        """Its named values, for the model file."""
        state = dict(vars(self))
        return prefixed(machine=state.pop("machine")) | state

    @classmethod
    def from_state(cls, state: State, n_planes: int) -> Self:
        """The scorer whose `to_state` gave these values."""
        n_classes = state.whole("n_classes")
        numbers = state.array("numbers", up_to(n_classes), dtype="int32", least=1, most=n_classes)
        if (np.diff(numbers) <= 0).any():
            raise MottleError("numbers must rise")
        return cls(
            machine=Machine.from_state(state, len(describe_features(n_planes)[0]), len(numbers)),
            step=state.number("step", least=1e-3, most=1e6),
            n_classes=n_classes,
            numbers=numbers,
            sharpness=state.number("sharpness", least=0.01, most=100),
            edge=state.number("edge", least=1e-6, most=1e6),
            rounds=state.whole("rounds", most=16),
            kept=state.number("kept", least=0, most=1),
        )

    def score(self, features: Features, out: np.ndarray, workers: int) -> None:
        """Fill `out` (k, h, w) with scores relative to the first, which then needs no smoothing."""

        def rows(start: int, stop: int) -> np.ndarray:
            scores = self.machine.score_points(features.project(self.machine.axes, start, stop))
            return (scores - scores[0]) * self.sharpness

        fill(out, rows, workers)
        pooling.pool(out[1:], features.cells.steps, self.edge, self.rounds, self.kept, workers)


def fill(out: np.ndarray, compute: Callable[[int, int], np.ndarray], workers: int) -> None:
    """Fill maps (d, h, w) from the flat maps of some rows at a time."""
    height, width = out.shape[1:]

    def run(start: int, stop: int) -> None:
        part = out[:, start:stop]
        part[:] = compute(start, stop)[:, : part[0].size].reshape(part.shape)

    run_bands(run, rows=height, row_cost=width * BAND_PIXELS // _PIECE, workers=workers)
