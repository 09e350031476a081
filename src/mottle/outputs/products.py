"""What outputs are made from: a result in memory, or the finished passes over a scene's tiles."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.image import Image
from mottle.core.protocols import FittedModel
from mottle.measure.columns import SIZES, Columns
from mottle.measure.objects import Measuring, ObjectRule, Pieces
from mottle.measure.outlines import Polygons, trace_outlines
from mottle.measure.shapes import HALO
from mottle.measure.sizes import summarize_plane
from mottle.measure.sums import find_patches, find_rim, sum_classes, sum_labels
from mottle.measure.tables import Measures, Table, class_table, label_table, patch_table
from mottle.regions.detail import Detail
from mottle.regions.hierarchy import Hierarchy

if TYPE_CHECKING:
    from mottle.outputs.stacks import StackPasses
    from mottle.tiled.passes import Passes

Products: TypeAlias = "InMemory | Passes"
# A stack has tables, but no outlines or single pictures.
Measured: TypeAlias = "Products | StackPasses"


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

    def class_table(self) -> Table: ...
    def part_class(self, rule: ObjectRule) -> tuple[np.ndarray, np.ndarray]: ...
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

    def __init__(
        self, result: WholeResult, measuring: Measuring, regions: np.ndarray | None = None
    ) -> None:
        """`regions` stand in for the result's own."""
        self.result, self.image, self.valid = result, result.image, result.image.mask
        self.measuring, self._regions = measuring, regions
        self._tables: dict[tuple[str, Columns], Table] = {}

    @property
    def model(self) -> FittedModel:
        return self.result.model

    @property
    def counts(self) -> dict[str, int]:
        """Of the regions and the objects, if they were needed."""
        made = {"regions": vars(self.result).get("regions"), "objects": vars(self).get("objects")}
        return {name: int(labels.max()) for name, labels in made.items() if labels is not None}

    @lazy
    def objects(self) -> np.ndarray:
        if isinstance(self.measuring.objects, np.ndarray):
            return self.measuring.objects
        labels, relief = self.result.part_class(rule := self.measuring.rule)
        return rule.number_pieces(Pieces.of(labels, relief, self.map("rim"))).take(labels)

    @property
    def novel_share(self) -> float:
        n_valid = self.result.classes.size if self.valid is None else np.count_nonzero(self.valid)
        return float(np.count_nonzero(self.result.novelty > 1) / n_valid)

    def map(self, name: str) -> np.ndarray:
        """One of the result's maps, or the "pixels", the "objects" or the "rim"."""
        if name == "rim":
            return find_rim(self.image.shape, self.valid)
        if name == "regions" and self._regions is not None:
            return self._regions
        return getattr({"pixels": self.image, "objects": self}.get(name, self.result), name)

    def raster(self, name: str) -> np.ndarray:
        values = self.map(name)
        is_labels = values.dtype.kind != "f" and name != "pixels"
        return values.astype(np.min_scalar_type(values.max())) if is_labels else values

    def layers(self) -> tuple[Image, np.ndarray]:
        return self.shown("regions")

    def shown(self, name: str) -> tuple[Image, np.ndarray]:
        return self.image, self.map(name)

    def class_table(self) -> Table:
        sums = sum_classes(self.result.classes, self.model.n_classes, self.image)
        return class_table(sums, self.image, self.model.class_names)

    def table(self, name: str, columns: Columns | None = None) -> Table:
        key = name, (columns := columns or self.measuring.columns)
        if key not in self._tables:
            # Measures of shape alone need no classes, and so no fit.
            labels, names = (
                self.map(name),
                self.model.class_names if "classes" in columns.needs else (),
            )
            sums = sum_labels(labels, columns.needs, self.map, len(names), self.image)
            blocks = cache(lambda: [(np.pad(labels.astype(np.int32, copy=False), HALO), (0, 0))])
            self._tables[key] = label_table(
                name[:-1], Measures(sums, blocks, self.image, names), columns
            )
        return self._tables[key]

    def sizes(self) -> tuple[dict[str, Any], float]:
        return summarize_plane(self.table("objects", SIZES), self.class_table())

    def polygons(self, name: str, simplify: float) -> Polygons:
        outlines = trace_outlines(self.map(name)).simplified(simplify)
        return Polygons([outlines], self.table(name), self.image)

    def class_polygons(self, simplify: float) -> Polygons:
        patches, sums = find_patches(self.result.classes, self.image)
        table = patch_table(sums, self.image, self.model.class_names)
        return Polygons([trace_outlines(patches).simplified(simplify)], table, self.image)
