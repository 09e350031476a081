"""What the default method fits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from mottle.core.errors import MottleError, check_number, check_table, check_whole
from mottle.features.color import Planes
from mottle.features.texture import MOST_PLANES, REACH, Describer
from mottle.methods.refined.colors import Gaussians
from mottle.methods.refined.lighting import Lighting
from mottle.methods.refined.novelty import Familiar
from mottle.methods.refined.pixel_classes import ANYWHERE
from mottle.methods.refined.retouch import LIGHT_CELL, Retouch
from mottle.methods.refined.scorer import MOST_CLUSTERS, CellScorer, block_side
from mottle.methods.refined.seeding import Embedder

if TYPE_CHECKING:
    from mottle.methods.refined.maps import RefinedMaps


@dataclass(frozen=True, eq=False)
class ClassColors:
    """The classes' `Gaussians` over retouched pixels, which count `strength` times."""

    retouch: Retouch
    means: np.ndarray
    deviations: np.ndarray
    least: float
    strength: float

    def __post_init__(self) -> None:
        check_table("the classes' colours", self.means, (MOST_CLUSTERS, MOST_PLANES))
        check_table("the spreads of their colours", self.deviations, self.means.shape)
        check_number("the least density", self.least, least=-1e4, most=1e4)
        check_number("the strength of colour", self.strength, least=0, most=100)
        if self.deviations.shape != self.means.shape or self.deviations.min() < 1e-3:
            raise MottleError("the classes' colours and their spreads do not match")

    def add_to(self, scores: np.ndarray, colors: np.ndarray) -> np.ndarray:
        """In place: add to scores (K, n) the evidence of retouched pixels (P, n)."""
        gaussians = Gaussians(self.means, self.deviations, float(self.least))
        return gaussians.add_to(scores, colors, self.strength)


@dataclass(frozen=True, eq=False)
class RefinedClassifier:
    """Class k's log membership at a pixel is row `rows[k]` of the cells' scores plus its colour's.

    Classes past `len(rows)` are never given: the fit had too few distinct pixels for them.
    """

    recipe: ClassVar[str] = "cell_scores"
    describer: Describer
    embedder: Embedder
    scorer: CellScorer
    rows: np.ndarray
    colors: ClassColors
    familiar: Familiar
    n_classes: int
    lighting: Lighting | None

    def __post_init__(self) -> None:
        check_whole("n_classes", self.n_classes, most=MOST_CLUSTERS)
        rows = self.rows
        listed = rows.ndim == 1 and rows.dtype.kind == "i" and 0 < len(rows) <= self.n_classes
        if not (listed and rows.min() >= ANYWHERE and rows.max() < self.scorer.count):
            raise MottleError("the classes do not match the discriminants")
        maps = self.scorer.discriminants, self.embedder.axes, self.familiar.whiten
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
        cell = self.scorer.cell
        reach = max((self.scorer.radius + 2) * cell + REACH, self.colors.retouch.radius(cell))
        return reach + (self.lighting.radius if self.lighting else 0)

    @property
    def alignment(self) -> int:
        """The side of the largest cells that any map is computed on."""
        return max(block_side(self.window), LIGHT_CELL, self.lighting.cell if self.lighting else 1)

    def to_state(self) -> dict[str, Any]:
        """The state of the `CellScores` that gives these maps."""
        from mottle.methods.cell_scores import CellScores, Light

        scorer, colors, wide, retouch = self.scorer, self.colors, self.lighting, self.colors.retouch
        ends = retouch.light - retouch.light_range, retouch.light + retouch.light_range
        image_light = Light(wide.cell, 1.0, 3.5, 2, 16.0, wide.low, wide.high) if wide else None
        pixel_light = Light(LIGHT_CELL, retouch.power, retouch.blur, 1, 10.0, *ends)
        return CellScores(
            self.describer, image_light, pixel_light if retouch.light_range else None,
            self.n_classes, scorer.window, scorer.discriminants, scorer.groups,
            self.rows.astype(np.int64), scorer.depth, retouch.denoise,
            colors.means, colors.deviations, colors.least, colors.strength,
            **vars(self.embedder), **vars(self.familiar),
        ).to_state()  # fmt: skip

    def apply(self, planes: Planes, workers: int) -> "RefinedMaps":
        """Describe an image by the fitted classes."""
        from mottle.methods.refined.maps import RefinedMaps

        return RefinedMaps(self, planes, workers)
