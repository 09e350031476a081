"""Apply exposure normalisation and flat-field correction to an image's colours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mottle.core.image import Planes
from mottle.core.state import State, prefixed
from mottle.features.light import Light
from mottle.features.texture import CELL, Describer
from mottle.methods.refined.exposure import Exposure, Levels
from mottle.methods.refined.lighting import fit_light
from mottle.methods.refined.view import View


@dataclass(frozen=True, eq=False)
class Correction:
    """The choice of planes to describe, and the corrections that are applied to them first.

    `exposure` and `light` are set only if the fitted images needed them. `line` holds the gains and
    offsets for one particular image, and is not saved.
    """

    describer: Describer
    exposure: Exposure | None = None
    light: Light | None = None
    line: np.ndarray | None = None

    def to_state(self) -> dict[str, Any]:
        """Its named values, for the model file."""
        return self.describer.to_state() | prefixed(exposure=self.exposure, light=self.light)

    @classmethod
    def from_state(cls, state: State) -> Self:
        """The correction whose `to_state` gave these values."""
        describer = Describer.from_state(state)
        exposure = Exposure.from_state(state, "exposure", describer.n_planes)
        return cls(describer, exposure, Light.from_state(state, "light"))

    @property
    def halo(self) -> int:
        """The radius in pixels of the neighbourhood that a corrected colour depends on."""
        return self.light.radius(1) if self.light else 0

    @property
    def alignment(self) -> int:
        """The side of the cells on which illumination is estimated."""
        return self.light.cell if self.light else 1

    def measure(self, crops: Sequence[Planes], *, grainy: bool = False) -> Levels | None:
        """Estimate an image's exposure levels from crops of it."""
        grids = [Correction(self.describer).view(crop, 1).means(CELL) for crop in crops]
        return Levels.measure(grids, grainy=grainy)

    def at(self, levels: Levels | None) -> Self:
        """A copy that corrects the exposure of an image with these levels."""
        return replace(self, line=self.exposure.line(levels) if self.exposure else None)

    def lit(
        self, images: Sequence[Planes], levels: Mapping[int, Levels | None], workers: int
    ) -> tuple[Self, list[View]]:
        """Fit the flat-field correction. Return it with the corrected crops.

        `levels` gives the exposure levels of each crop's source image.
        """

        def views(correction: Self) -> list[View]:
            return [correction.at(levels.get(i.source)).view(i, workers) for i in images]

        exposed = views(self)
        lit = replace(self, light=fit_light(exposed))
        return lit, views(lit) if lit.light else exposed

    def view(self, planes: Planes, workers: int) -> View:
        """An image's corrected colours."""
        colors = self.describer.colors(planes)
        view = View(self.describer, colors, planes.mask, workers)
        if self.line is not None:
            gains, offsets = self.line[..., None, None]
            colors = (colors * gains + offsets) * view.valid
        if self.light:
            colors = self.light.correct(colors, view.valid)
        return View(self.describer, colors, planes.mask, workers)
