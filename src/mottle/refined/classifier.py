"""What the default method fits."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mottle.compute.products import matmul
from mottle.errors import MottleError, check_table, check_whole
from mottle.features.color import Planes
from mottle.features.grids import below_best, blur, blur_radius, flat, soften
from mottle.features.texture import CELL, REACH, Describer
from mottle.refined._t import T
from mottle.refined.colors import MOST_CLASSES, ColorModel
from mottle.refined.novelty import Familiar
from mottle.refined.retouch import LIGHT_CELL, Retouch
from mottle.refined.seeding import MOST_FEATURES, Embedder

if TYPE_CHECKING:
    from mottle.refined.maps import RefinedMaps

MOST_WINDOW = 512


def block_side(window: int) -> int:
    """The side of the blocks that the fit works on: a power of two near a quarter of the window."""
    return max(CELL, 2 ** round(math.log2(window / 4)))


@dataclass(frozen=True, eq=False)
class CellScorer:
    """Linear scores (R, D + 1) of the cells' features, smoothed to agree with their neighbours."""

    discriminants: np.ndarray
    groups: np.ndarray
    window: int
    depth: float

    def __post_init__(self) -> None:
        check_table("the discriminants", self.discriminants, (MOST_CLASSES, MOST_FEATURES))
        check_whole("window", self.window, most=MOST_WINDOW)

    @property
    def cell(self) -> int:
        """The side of a cell in pixels."""
        return max(CELL, block_side(self.window) // 2)

    @property
    def reach(self) -> float:
        """A quarter of the window, in cells."""
        return max(self.window / (4 * self.cell), 0.25)

    @property
    def radius(self) -> int:
        """How many cells away a cell's scores look."""
        return blur_radius(T.s2 * self.reach) + T.ait * blur_radius(T.s3 * self.reach)

    def score(self, features: np.ndarray, workers: int) -> np.ndarray:
        """Log memberships (R, h, w), up to a constant: a few mean-field steps of a Potts model."""
        weights, reach = features[-1], self.reach
        scores = matmul(self.discriminants, flat(features))
        if len(self.groups) > self.groups.max() + 1:
            scores = np.stack([scores[self.groups == g].max(axis=0) for g in range(self.groups.max() + 1)])
        scores = below_best(scores, T.acap)
        scores = scores.reshape(-1, *weights.shape)
        evidence = blur(scores, T.s1 * reach, workers)
        evidence *= T.aev / T.apot
        votes = blur(scores, T.s2 * reach, workers)
        votes *= 2
        for _ in range(T.ait):
            votes = blur(soften(votes, weights)[0], T.s3 * reach, workers)
            votes += evidence
            votes *= T.apot
        votes *= 1 / np.maximum(blur(features[-1:], T.s3 * reach), 0.1)
        return below_best(votes, self.depth)


@dataclass(frozen=True, eq=False)
class RefinedClassifier:
    """Class k's log membership at a pixel is row `rows[k]` of the cells' scores plus its colour's.

    Classes past `len(rows)` are never given: the fit had too few distinct pixels for them.
    """

    describer: Describer
    embedder: Embedder
    scorer: CellScorer
    retouch: Retouch
    colors: ColorModel
    familiar: Familiar
    rows: np.ndarray
    n_classes: int

    def __post_init__(self) -> None:
        check_whole("n_classes", self.n_classes, most=MOST_CLASSES)
        rows, discriminants = self.rows, self.scorer.discriminants
        listed = rows.ndim == 1 and rows.dtype.kind == "i" and 0 < len(rows) <= self.n_classes
        if not (listed and rows.min() >= -1 and rows.max() <= self.scorer.groups.max()):
            raise MottleError("the classes do not match the discriminants")
        maps = discriminants, self.embedder.axes, self.familiar.whiten
        if any(each.shape[1] != self.describer.size + 1 for each in maps):
            raise MottleError("the discriminants or the embedding do not match the features")
        if self.colors.means.shape != (len(rows), self.describer.n_planes):
            raise MottleError("the classes' colours do not match the classes")

    @property
    def window(self) -> int:
        """The side of the area over which texture is judged, in pixels."""
        return self.scorer.window

    @property
    def halo(self) -> int:
        """How far from a pixel `apply` looks."""
        return max((self.scorer.radius + 2) * self.scorer.cell + REACH, self.retouch.radius)

    @property
    def alignment(self) -> int:
        """The side of the largest cells that any map is computed on."""
        return max(block_side(self.window), LIGHT_CELL)

    def apply(self, planes: Planes, workers: int) -> "RefinedMaps":
        """Describe an image by the fitted classes."""
        from mottle.refined.maps import RefinedMaps

        return RefinedMaps(self, planes, workers)
