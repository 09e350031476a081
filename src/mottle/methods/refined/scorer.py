"""Score cells for each class, so that neighbours agree."""

import math
from dataclasses import dataclass

import numpy as np

from mottle.compute.products import matmul
from mottle.core.errors import MottleError, check_number, check_table, check_whole
from mottle.features.grids import below_best, blur, blur_radius, flat, soften
from mottle.features.texture import CELL, MOST_FEATURES

MOST_WINDOW = 512
# Clusters before they are merged: a few more than the most classes.
MOST_CLUSTERS = 300
# One cell's evidence against a class counts for this much at most, so a blemish has little say.
_MOST_EVIDENCE = 12.0
# Blurs, in quarters of the window: of the first guess, of a cell's evidence, and of the votes.
_GUESS_BLUR, _EVIDENCE_BLUR, _VOTE_BLUR = 1.5, 0.6, 1.0
# More for the votes gives smoother borders and fewer small patches.
_EVIDENCE_WEIGHT, _VOTE_WEIGHT = 0.3, 5.0
_ROUNDS = 2
# In cells, before anything is clipped: it keeps results from depending on where the grid falls.
_CELL_BLUR = 0.6


def block_side(window: int) -> int:
    """A power of two near a quarter of the window."""
    return max(CELL, 2 ** round(math.log2(window / 4)))


def cell_side(window: int) -> int:
    """The side of the cells that are scored."""
    return max(CELL, block_side(window) // 2)


@dataclass(frozen=True, eq=False)
class CellScorer:
    """Linear `discriminants` (R, D + 1) of weighted features, one for each cluster.

    `groups` (R,) numbers the class of each, and a class scores as its best cluster does. No class
    ends more than `depth` below the best, which leaves a pixel's own colour room to overrule.
    """

    discriminants: np.ndarray
    groups: np.ndarray
    window: int
    depth: float

    def __post_init__(self) -> None:
        check_table("the discriminants", self.discriminants, (MOST_CLUSTERS, MOST_FEATURES))
        check_whole("window", self.window, most=MOST_WINDOW)
        check_number("depth", self.depth, least=0, most=100)
        listed = self.groups.shape == (len(self.discriminants),) and self.groups.dtype == np.int64
        present = set(self.groups.tolist()) if listed else set()
        if not listed or present != set(range(len(present))):
            raise MottleError("the clusters' classes do not match the discriminants")

    @property
    def count(self) -> int:
        """The number of maps that `score` gives."""
        return int(self.groups.max()) + 1

    @property
    def cell(self) -> int:
        """The side of a cell in pixels."""
        return cell_side(self.window)

    @property
    def reach(self) -> float:
        """A quarter of the window, in cells."""
        return max(self.window / (4 * self.cell), 0.25)

    @property
    def radius(self) -> int:
        """How many cells away a cell's scores look."""
        votes = blur_radius(_VOTE_BLUR * self.reach)
        return blur_radius(_CELL_BLUR) + blur_radius(_GUESS_BLUR * self.reach) + _ROUNDS * votes

    def score(self, features: np.ndarray, workers: int) -> np.ndarray:
        """Log memberships (count, h, w), up to a constant: mean-field steps of a Potts model."""
        weights, reach = features[-1], self.reach
        if self.count == 1:
            return np.zeros_like(features[:1])
        scores = below_best(self._linear(features, workers), _MOST_EVIDENCE).reshape(
            -1, *weights.shape
        )
        evidence = blur(scores, _EVIDENCE_BLUR * reach, workers)
        evidence *= _EVIDENCE_WEIGHT / _VOTE_WEIGHT
        votes = blur(scores, _GUESS_BLUR * reach, workers)
        votes *= 2
        for _ in range(_ROUNDS):
            votes = blur(soften(votes, weights)[0], _VOTE_BLUR * reach, workers)
            votes += evidence
            votes *= _VOTE_WEIGHT
        # A cell at the image's or the mask's edge has fewer neighbours, but is no less sure.
        votes *= 1 / np.maximum(blur(features[-1:], _VOTE_BLUR * reach), 0.1)
        return below_best(votes, self.depth)

    def _linear(self, features: np.ndarray, workers: int) -> np.ndarray:
        scores = matmul(self.discriminants, flat(features)).reshape(-1, *features.shape[1:])
        scores = flat(blur(scores, _CELL_BLUR, workers))
        scores *= (
            flat(features)[-1] > 0
        )  # Or the padding of a grid would vote, and a tile's differs.
        if self.count == len(scores):
            return scores[self.groups.argsort()]
        best = np.full((self.count, scores.shape[1]), -np.inf, np.float32)
        for group, row in zip(self.groups, scores, strict=True):
            np.maximum(best[group], row, out=best[group])
        return best
