"""The two merge costs. Each gives a border's height from 0 to 1; the default cut is at a half."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

from mottle.compute.products import matmul
from mottle.regions.cells import Grid
from mottle.regions.evidence import gather_evidence, name_facts
from mottle.regions.graph import RegionGraph

DEFAULT_LEVEL = 0.5
# Puts the formula's best cut at the default level.
_FORMULA_OFFSET = 2.4
_LEAST_ODDS = 50
WEIGHTS_FILE = "weights.npz"
PERCEPTRON_LAYERS = ("merge0", "merge1", "merge2")


@cache
def load_weights(merge: str) -> Mapping[str, np.ndarray] | None:
    """The trained weights for `merge="learned"`; the formula has none."""
    if merge == "formula":
        return None
    with (
        (resources.files("mottle.regions") / WEIGHTS_FILE).open("rb") as file,
        np.load(file) as saved,
    ):
        return {name: saved[name].astype(np.float32) for name in saved}


@dataclass(frozen=True, eq=False)
class MergeCost:
    """Costs every border of a graph: by the perceptron in `weights`, or else by the formula."""

    grid: Grid
    weights: Mapping[str, np.ndarray] | None

    def __call__(self, graph: RegionGraph) -> np.ndarray:
        return np.concatenate([self.of_facts(facts) for facts in gather_evidence(graph, self.grid)])

    def of_facts(self, facts: np.ndarray) -> np.ndarray:
        """The costs of one batch of `gather_evidence`."""
        odds = _formula(facts) if self.weights is None else _perceptron(facts, self.weights)
        return 1 / (1 + np.exp(-np.maximum(odds, -_LEAST_ODDS)))


def _perceptron(facts: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    for name in PERCEPTRON_LAYERS:
        floor = -np.inf if name == PERCEPTRON_LAYERS[-1] else 0.0
        facts = matmul(weights[name], facts, weights[f"{name}_b"], floor)
    return facts[0]


def _formula(facts: np.ndarray) -> np.ndarray:
    """A product of powers: large regions, strong borders and unlike contents stay apart."""
    border, smaller, _ = name_facts(facts)
    size = 0.5 * smaller.share_of_frame - 0.2 * border.length
    contrast = 1.3 * border.chance + 0.25 * border.lightness_step
    texture = 0.35 * border.embedding_gap + 0.25 * border.membership_gap
    histograms = 0.3 * border.chroma_bins_gap + 0.15 * border.gradient_bins_gap
    return size + contrast + texture + histograms + _FORMULA_OFFSET
