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
        batches = [self.log_odds(facts) for facts in gather_evidence(graph, self.grid)]
        return 1 / (1 + np.exp(-np.concatenate(batches).clip(-15, 15)))

    def log_odds(self, facts: np.ndarray) -> np.ndarray:
        """Above 0 for the borders that the default cut keeps."""
        if self.weights is None:
            return _formula(facts)
        for name in PERCEPTRON_LAYERS:
            floor = -np.inf if name == PERCEPTRON_LAYERS[-1] else 0.0
            facts = matmul(self.weights[name], facts, self.weights[f"{name}_b"], floor)
        return facts[0]


def _formula(facts: np.ndarray) -> np.ndarray:
    border, smaller, _ = name_facts(facts)
    gap = sum(
        np.exp(0.5 * g)
        for g in (border.lightness_bins_gap, border.chroma_bins_gap, border.gradient_bins_gap)
    )
    contrast = np.exp(border.far_lightness_contrast) + 3 * np.exp(border.far_chroma_contrast)
    return (
        0.5 * smaller.share_of_frame
        + 2 * np.log(gap + 0.1)
        + np.log(contrast)
        - 0.3 * border.share_of_outline
        - 3.4
    )
