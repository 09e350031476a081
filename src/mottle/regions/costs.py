"""The merge costs. Each gives a border's height from 0 to 1; the default cut is at a half."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np

from mottle.compute.elementary import fast_exp as exp
from mottle.compute.elementary import fast_log as log
from mottle.compute.jit import helper, kernel
from mottle.compute.products import matmul
from mottle.core.image import Color
from mottle.regions.cells import Grid
from mottle.regions.evidence import BorderFacts, RegionFacts, gather_evidence, name_facts
from mottle.regions.graph import RegionGraph

DEFAULT_LEVEL = 0.5
# These put each formula's best cut at the default level.
_THINGS_OFFSET, _TEXTURES_OFFSET, _SHADES_OFFSET = 1.78, 4.15, -1.5
_FLATS_OFFSET, _GRAINS_OFFSET = -0.5, -0.6
# Past this log variance of a frame's colours, texture alone says less and less. Higher parts more
# textures, and splits more of the grass, fur and foliage of photographs.
_ONE_SHADE = 4.5
# Past this log perimeter a region may be a strip along an edge, whose energy passes for texture.
_COMPACT = 1.7
# Past this one it is seldom a thing at all. Lower merges limbs and branches.
_STRIP = 2.0
# The perceptron alone merges small things too readily. This much is added for each factor of e by
# which the smaller region is under the usual share of the frame, whose logarithm is the second.
_SMALL_THINGS, _USUAL_SHARE = 0.08, -4.5
# What a clear change of spectrum adds to the formula. More parts fainter changes.
_SPECTRA_OFFSET = 1.88
# Between regions of fewer cells than this, a change of spectrum may be noise.
_FEW_CELLS = 30.0
# The files of each cost's weights. A later one replaces the layers that it shares with an earlier.
WEIGHTS_FILES = {"learned": ("weights.npz",), "formula": (), "deep": ("weights.npz", "deep.npz")}
PERCEPTRON_LAYERS = ("merge0", "merge1", "merge2")


@cache
def load_weights(merge: str) -> Mapping[str, np.ndarray] | None:
    """The trained weights of the cost of this name. The formula has none."""
    weights: dict[str, np.ndarray] = {}
    for name in WEIGHTS_FILES[merge]:
        with (resources.files("mottle.regions") / name).open("rb") as file, np.load(file) as saved:
            weights |= {layer: saved[layer].astype(np.float32) for layer in saved}
    return weights or None


@dataclass(frozen=True, eq=False)
class MergeCost:
    """Costs every border of a graph: by the perceptron in `weights`, or else by the formula.

    The perceptron learned from photographs to merge across shade and mottling. In bands a change of
    spectrum is a change of material, so there the formula can keep such a border standing.
    """

    grid: Grid
    weights: Mapping[str, np.ndarray] | None
    color: Color = "srgb"

    def __call__(self, graph: RegionGraph) -> np.ndarray:
        return np.concatenate([self.of_facts(facts) for facts in gather_evidence(graph, self.grid)])

    def of_facts(self, facts: np.ndarray) -> np.ndarray:
        """The costs of one batch of `gather_evidence`."""
        if self.weights is None:
            costs = _formula_odds(facts)
        else:
            costs = perceptron(facts, self.weights)
            _favour_small(facts, costs)
            if self.color == "bands" and not self.grid.is_sized:
                _part_spectra(facts, self.grid.frame_area / self.grid.cell**2, costs)
        _apply_rules(facts, self.grid.is_sized, costs)
        return costs


def perceptron(facts: np.ndarray, weights: Mapping[str, np.ndarray]) -> np.ndarray:
    """The learned log-odds that each border parts two things."""
    for name in PERCEPTRON_LAYERS:
        floor = -np.inf if name == PERCEPTRON_LAYERS[-1] else 0.0
        facts = matmul(weights[name], facts, weights[f"{name}_b"], floor)
    return facts[0]


@kernel
def _favour_small(facts: np.ndarray, odds: np.ndarray) -> None:
    for at in range(len(odds)):
        odds[at] += _SMALL_THINGS * (_USUAL_SHARE - name_facts(facts, at)[1].share_of_frame)


@kernel
def _part_spectra(facts: np.ndarray, frame_cells: float, odds: np.ndarray) -> None:
    """Raise log-odds to the formula's, as far as the sides' spectra differ."""
    for at in range(len(odds)):
        border, smaller, larger = name_facts(facts, at)
        variance = exp(smaller.chroma_variance) + exp(larger.chroma_variance)
        separation = log(max(exp(border.chroma_gap) - 1, 0.01) / variance)
        samples = smaller.share_of_frame + log(frame_cells / _FEW_CELLS)
        doubt = min(separation, 0) + 2 * min(samples, 0)
        odds[at] = max(odds[at], _two_things(border, smaller, larger) + doubt + _SPECTRA_OFFSET)


@kernel
def _formula_odds(facts: np.ndarray) -> np.ndarray:
    odds = np.empty(facts.shape[1], np.float32)
    for at in range(len(odds)):
        border, smaller, larger = name_facts(facts, at)
        odds[at] = max(_two_things(border, smaller, larger), _two_flats(border, smaller, larger))
    return odds


@kernel
def _apply_rules(facts: np.ndarray, is_sized: bool, costs: np.ndarray) -> None:
    """Turn log-odds into costs, by way of the rules that hold under every cost."""
    for at in range(len(costs)):
        border, smaller, larger = name_facts(facts, at)
        odds = max(costs[at], _two_textures(border, smaller))
        if is_sized:
            odds += _two_grains(border, smaller, larger)
        else:
            odds = max(odds, _two_shades(border, smaller, larger))
        costs[at] = 1 / (1 + exp(-odds))


@helper
def _two_textures(border: BorderFacts, smaller: RegionFacts) -> float:
    """Large regions whose textures differ by more than they vary, in a frame of few shades."""
    colors = exp(border.frame_lightness_variance) + 3 * exp(border.frame_chroma_variance)
    variety = max(log(colors) - _ONE_SHADE, 0)
    difference = 0.7 * border.texture_separation + 0.6 * smaller.share_of_frame
    edge = 1.1 * border.chance - 0.45 * smaller.gradient - 0.3 * border.share_of_outline
    thinness = max(smaller.perimeter - _COMPACT, 0)
    return difference + edge - 1.5 * variety - 3 * thinness + _TEXTURES_OFFSET


@helper
def _two_shades(border: BorderFacts, smaller: RegionFacts, larger: RegionFacts) -> float:
    """Large regions whose shades differ by far more than they vary, though noise hides the edge."""
    variance = exp(smaller.lightness_variance) + exp(larger.lightness_variance)
    separation = 2 * border.lightness_gap - log(variance + 4)
    return 0.7 * separation + 0.6 * smaller.share_of_frame + _SHADES_OFFSET


@helper
def _two_flats(border: BorderFacts, smaller: RegionFacts, larger: RegionFacts) -> float:
    """Areas of flat colour with a step between them, however faint, as in a drawing."""
    gap = log(exp(2 * border.lightness_gap) + exp(border.chroma_gap)) / 2
    step = log(exp(border.close_lightness_contrast) + exp(border.close_chroma_contrast))
    variance = exp(smaller.lightness_variance) + exp(smaller.chroma_variance)
    variance += exp(larger.lightness_variance) + exp(larger.chroma_variance)
    difference = min(step, gap) + gap - log(variance) / 2
    flatness = 2 * (smaller.flatness + larger.flatness)
    return difference + flatness + 0.5 * smaller.share_of_frame + _FLATS_OFFSET


@helper
def _two_things(border: BorderFacts, smaller: RegionFacts, larger: RegionFacts) -> float:
    """A product of powers: large regions, strong borders and unlike contents stay apart."""
    histograms = exp(border.gradient_bins_gap) + 0.45 * exp(border.chroma_bins_gap)
    histograms += 0.06 * exp(border.lightness_bins_gap) + 0.1 * exp(border.texture_gap)
    contents = 1.1 * log(histograms + 0.13) + 0.1 * border.texture_separation
    contrast = 0.25 * _contrast(border) + 0.5 * border.lightness_step - 0.33 * smaller.gradient
    size = 0.35 * smaller.share_of_frame + 0.12 * larger.share_of_frame
    edge = border.chance + 0.8 * border.near_chance - 0.42 * border.share_of_outline
    thinness = max(smaller.perimeter - _STRIP, 0)
    return contents + contrast + size + edge - thinness + _THINGS_OFFSET


@helper
def _two_grains(border: BorderFacts, smaller: RegionFacts, larger: RegionFacts) -> float:
    """Added to either cost when a size is named: plain edges count, and sizes should be alike."""
    size = 0.4 * smaller.share_of_frame + 0.2 * larger.share_of_frame
    return border.slope + 0.5 * _contrast(border) + size + _GRAINS_OFFSET


@helper
def _contrast(border: BorderFacts) -> float:
    return log(exp(border.far_lightness_contrast) + 3 * exp(border.far_chroma_contrast))
