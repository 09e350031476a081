"""What outputs are made from: a result in memory, or the finished passes over a scene's tiles."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from mottle.core.image import Image
from mottle.core.protocols import FittedModel
from mottle.io.tiff_writer import Raster
from mottle.measure.outlines import Outlines, trace_outlines
from mottle.measure.tables import Table
from mottle.regions.detail import Detail
from mottle.regions.hierarchy import Hierarchy


class Measured(Protocol):
    """An image, its model and its tables."""

    @property
    def image(self) -> Image:
        """The shape and metadata."""

    @property
    def model(self) -> FittedModel:
        """What gave the classes."""

    def region_table(self) -> Table:
        """One row a region."""

    def class_table(self) -> Table:
        """One row a class."""


class Products(Measured, Protocol):
    """What every kind of output that does not need a `WholeResult` is written from."""

    @property
    def n_regions(self) -> int | None:
        """The number of regions, if anything needed them."""

    @property
    def valid(self) -> Raster | None:
        """Where pixels count, or None if all do."""

    def raster(self, name: str) -> Raster:
        """The "pixels", or a map. Labels are in their narrowest dtype."""

    def layers(self) -> tuple[Image, np.ndarray, np.ndarray | None, float]:
        """The image for the overlay, and the other arguments of `draw_overlay`."""

    def outlines(self, simplify: float) -> Iterable[Outlines]:
        """The regions' outlines, in batches."""


class WholeResult(Measured, Protocol):
    """What pictures and the viewer use of a `Result`."""

    detail: Detail

    @property
    def classes(self) -> np.ndarray: ...
    @property
    def memberships(self) -> np.ndarray: ...
    @property
    def confidence(self) -> np.ndarray: ...
    @property
    def embedding(self) -> np.ndarray: ...
    @property
    def coarse_embedding(self) -> np.ndarray: ...
    @property
    def regions(self) -> np.ndarray: ...
    @property
    def hierarchy(self) -> Hierarchy: ...


class InMemory:
    """The `Products` of a result, each computed only if it is asked for."""

    def __init__(self, result: WholeResult) -> None:
        self.result, self.image, self.valid = result, result.image, result.image.mask
        self.region_table, self.class_table = result.region_table, result.class_table

    @property
    def model(self) -> FittedModel:
        return self.result.model

    @property
    def n_regions(self) -> int | None:
        return int(self.result.regions.max()) if "regions" in vars(self.result) else None

    def raster(self, name: str) -> np.ndarray:
        if name == "pixels":
            return self.image.pixels
        values = getattr(self.result, name)
        return (
            values if values.dtype.kind == "f" else values.astype(np.min_scalar_type(values.max()))
        )

    def layers(self) -> tuple[Image, np.ndarray, None, float]:
        return self.image, self.result.regions, None, 0

    def outlines(self, simplify: float) -> list[Outlines]:
        return [trace_outlines(self.result.regions).simplified(simplify)]
