"""What outputs are made from: a result in memory, or the finished passes over a scene's tiles."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias

import numpy as np

from mottle.core.image import Image
from mottle.core.protocols import FittedModel
from mottle.measure.outlines import Polygons, trace_outlines
from mottle.measure.tables import Table, find_patches, patch_table
from mottle.regions.detail import Detail
from mottle.regions.hierarchy import Hierarchy

if TYPE_CHECKING:
    from mottle.tiled.passes import Passes

Products: TypeAlias = "InMemory | Passes"


class Run(NamedTuple):
    """What `mottle segment` needs to give a result again, and the folder that it wrote to.

    Each of `options` is "--name" or "--name=value".
    """

    options: tuple[str, ...]
    folder: Path
    inputs: tuple[Path, ...] = ()


class Objects(NamedTuple):
    """One class's particles: (H, W) labels 1..N on 0, and a table with a row for each."""

    labels: np.ndarray
    table: Table
    class_name: str


class WholeResult(Protocol):
    """What outputs use of a `Result`, which documents each."""

    image: Image
    detail: Detail
    run: Run | None

    def region_table(self) -> Table: ...
    def class_table(self) -> Table: ...
    @property
    def model(self) -> FittedModel: ...
    @property
    def classes(self) -> np.ndarray: ...
    @property
    def memberships(self) -> np.ndarray: ...
    @property
    def confidence(self) -> np.ndarray: ...
    @property
    def novelty(self) -> np.ndarray: ...
    @property
    def embedding(self) -> np.ndarray: ...
    @property
    def coarse_embedding(self) -> np.ndarray: ...
    @property
    def regions(self) -> np.ndarray: ...
    @property
    def hierarchy(self) -> Hierarchy: ...


class InMemory:
    """A result as `Passes` presents a scene. Each part is computed only if it is asked for."""

    def __init__(self, result: WholeResult) -> None:
        self.result, self.image, self.valid = result, result.image, result.image.mask
        self.region_table, self.class_table = result.region_table, result.class_table

    @property
    def model(self) -> FittedModel:
        return self.result.model

    @property
    def n_regions(self) -> int | None:
        return int(self.result.regions.max()) if "regions" in vars(self.result) else None

    @property
    def novel_share(self) -> float:
        n_valid = self.result.classes.size if self.valid is None else np.count_nonzero(self.valid)
        return float(np.count_nonzero(self.result.novelty > 1) / n_valid)

    def raster(self, name: str) -> np.ndarray:
        if name == "pixels":
            return self.image.pixels
        values = getattr(self.result, name)
        is_labels = values.dtype.kind != "f"
        return values.astype(np.min_scalar_type(values.max())) if is_labels else values

    def layers(self) -> tuple[Image, np.ndarray]:
        return self.image, self.result.regions

    def class_layers(self) -> tuple[Image, np.ndarray]:
        return self.image, self.result.classes

    def polygons(self, simplify: float) -> Polygons:
        outlines = trace_outlines(self.result.regions).simplified(simplify)
        return Polygons([outlines], self.region_table(), self.image)

    def class_polygons(self, simplify: float) -> Polygons:
        patches, sums = find_patches(self.result.classes, self.image)
        table = patch_table(sums, self.image, self.model.class_names)
        return Polygons([trace_outlines(patches).simplified(simplify)], table, self.image)
