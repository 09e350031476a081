"""What segmenting an image gives: classes and regions, each computed when first read."""

from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.image import Image, Planes
from mottle.core.protocols import ClassMaps, Method, Progress
from mottle.core.words import counted
from mottle.measure.outlines import Polygons, trace_outlines
from mottle.measure.tables import (
    Table,
    check_regions,
    class_table,
    region_table,
    sum_classes,
    sum_regions,
)
from mottle.outputs.kinds import DEFAULT_KINDS
from mottle.outputs.pictures.overlay import class_overlay_image, overlay_image
from mottle.outputs.products import InMemory, Products, Run
from mottle.outputs.saving import check_targets, output_paths, write_outputs
from mottle.regions.adjacency import Adjacency
from mottle.regions.detail import Detail
from mottle.regions.hierarchy import Hierarchy
from mottle.regions.pieces import absorb_small

if TYPE_CHECKING:
    from mottle.api.model import Model

Modelling = Callable[[], "Model"]
# Gives what gives a model, which classes need not wait for, and that model's view of one image.
Fitting = Callable[[], tuple[Modelling, ClassMaps]]
Value = TypeVar("Value")


def done(value: Value) -> Value:
    """For `partial`, where a value is known already. A lambda could not be pickled."""
    return value


class Result:
    """The classes and regions of one image. Arrays are 0 where the image is masked."""

    def __init__(
        self,
        image: Image,
        method: Method,
        planes: Planes,
        fitting: Fitting,
        detail: Detail,
        workers: int,
    ) -> None:
        self.image = image
        self.detail = detail
        self.run: Run | None = None  # The command sets it, for the viewer.
        self._method = method
        self._planes = planes
        self._fitting = fitting
        self._workers = workers

    @lazy
    def _fitted(self) -> tuple[Modelling, ClassMaps]:
        return self._fitting()

    @lazy
    def model(self) -> "Model":
        """What was fitted, and what "choose for me" chose."""
        return self._fitted[0]()

    @property
    def _maps(self) -> ClassMaps:
        return self._fitted[1]

    @lazy
    def classes(self) -> np.ndarray:
        """(H, W) integers 1..K: the argmax of `memberships`, plus 1."""
        return self._maps.classes

    @lazy
    def memberships(self) -> np.ndarray:
        """(H, W, K) float32, summing to 1."""
        return self._maps.memberships

    @lazy
    def confidence(self) -> np.ndarray:
        """(H, W) float32: each pixel's largest membership."""
        return self._maps.confidence

    @lazy
    def novelty(self) -> np.ndarray:
        """(H, W) float32: over 1 where a pixel is unlike anything that the model was fitted on."""
        return self._maps.novelty

    @lazy
    def embedding(self) -> np.ndarray:
        """(H, W, d) float32. Its first three channels make the detextured picture."""
        return self._maps.embedding

    @lazy
    def coarse_embedding(self) -> np.ndarray:
        """(h, w, d) float32: the embedding on the method's grid of nodes or cells."""
        return self._maps.coarse_embedding

    @lazy
    def hierarchy(self) -> Hierarchy:
        """Regions at every level of detail."""
        from mottle.regions.build import build_hierarchy

        cost = self._method.merge
        return build_hierarchy(self._planes, self.detail, cost, self._workers, self._pieces)

    @lazy
    def regions(self) -> np.ndarray:
        """(H, W) integers 1..R, each region 4-connected."""
        detail = self.detail
        if detail.is_free and self._pieces is not None:
            return self._pieces.copy()
        return self.hierarchy.cut(
            detail.n_regions, region_size=detail.region_size, min_size=detail.min_size
        )

    @lazy
    def _pieces(self) -> np.ndarray | None:
        """The classes' connected pieces, for a method that takes them as its regions."""
        if (share := self._method.min_share) is None:
            return None
        least = self.detail.least_area(share, int(np.count_nonzero(self.classes)))
        return absorb_small(self.classes, least, self._workers)[0]

    def select(self, box: Any = None, *, inside: Any = None, outside: Any = None) -> np.ndarray:
        """(H, W) bool: one object, from a box around it, clicks, or both.

        Parameters
        ----------
        box : (top, left, bottom, right), optional
            Rows `top:bottom` and columns `left:right`, close around the object.
        inside, outside : list of (row, column), optional
            Points that must be selected, and that must not. To correct a selection, call again
            with one more, in the middle of what is wrong.
        """
        from mottle.regions.selection import select

        return select(self.hierarchy, box, inside, outside)

    def adjacency(self, regions: np.ndarray | None = None) -> Adjacency:
        """Which of `regions` (by default, its own) touch, and each border's length and strength."""
        return self.hierarchy.adjacency(self.regions if regions is None else regions)

    def region_table(self, regions: np.ndarray | None = None) -> Table:
        """Size, shape, mean and class of each of `regions` (by default, its own), as columns.

        `pandas.DataFrame` takes the table as it is. Lengths are physical where they are known.
        """
        regions = self.regions if regions is None else check_regions(regions, self.classes)
        maps = self.image.pixels, self.classes, self.confidence
        sums = sum_regions(regions, *maps, self.model.n_classes, self.image)
        return region_table(sums, self.image, self.model.class_names)

    def class_table(self) -> Table:
        """Each class's name, area and share of the valid pixels, as columns."""
        sums = sum_classes(self.classes, self.model.n_classes, self.image)
        return class_table(sums, self.image, self.model.class_names)

    def polygons(self, regions: np.ndarray | None = None, *, simplify: float = 0) -> dict[str, Any]:
        """`regions` (by default, its own) as a GeoJSON FeatureCollection, with no gap between them.

        They are in pixels, or in longitude and latitude for a georeferenced image. `simplify` is
        how far they may cut corners, roughly in pixels.
        """
        table = self.region_table(regions)
        outlines = trace_outlines(self.regions if regions is None else regions)
        polygons = Polygons([outlines.simplified(simplify)], table, self.image)
        return self._geojson(polygons)

    def class_polygons(self, *, simplify: float = 0) -> dict[str, Any]:
        """Likewise, one polygon for each connected patch of a class."""
        return self._geojson(InMemory(self).class_polygons(simplify))

    def _geojson(self, polygons: Polygons) -> dict[str, Any]:
        from mottle.io.geojson import feature_collection

        return feature_collection(polygons, self.model.class_colors)

    def save(
        self,
        directory: str | PathLike[str],
        kinds: str | Iterable[str] = DEFAULT_KINDS,
        *,
        stem: str | None = None,
        format: str | None = None,
        simplify: float = 0,
        overwrite: bool = False,
    ) -> dict[str, Path]:
        """Write `directory/STEM.KIND.EXT` for each kind, as the command does, and give the paths.

        The kinds are those of `mottle segment --save`. `format`, "png" or "tif", is that of the
        overlays, classes and regions. `stem` is the input file's by default.
        """
        paths = output_paths(self.image, directory, kinds, stem, format, overwrite)
        self.write(paths, simplify)
        return paths

    def write(
        self,
        targets: Mapping[str, Path],
        simplify: float = 0,
        progress: Progress | None = None,
        count_novel: bool = False,
    ) -> Products:
        """`save`, with a path for each kind. The last two options matter only in tiles."""
        check_targets(targets, simplify)
        write_outputs(products := InMemory(self), targets, simplify)
        return products

    def overlay(self, regions: np.ndarray | None = None, *, tint: float = 0) -> np.ndarray:
        """(H, W, 3) uint8: the image, with the outlines of `regions` (by default, its own).

        `tint`, from 0 to 1, washes each class in its colour: try 0.3.
        """
        regions = self.regions if regions is None else regions
        if not tint:
            return overlay_image(self.image, regions)
        return overlay_image(self.image, regions, self.classes, tint, self.model.class_colors)

    def class_overlay(self) -> np.ndarray:
        """(H, W, 3) uint8: the image, with each class washed and outlined in its colour."""
        return class_overlay_image(self.image, self.classes, self.model.class_colors)

    def plot(self) -> Any:
        """A Matplotlib figure of the regions, classes, detextured image and confidence."""
        from mottle.outputs.pictures.preview import plot

        return plot(self)

    def _repr_png_(self) -> bytes:
        from mottle.outputs.pictures.preview import notebook_png

        return notebook_png(self)

    def __repr__(self) -> str:
        """It counts regions only once they have been read."""
        height, width = self.image.shape
        facts = [f"{height} × {width}", counted(self.model.n_classes, "class")]
        if "regions" in vars(self):
            facts.append(counted(self.regions.max(), "region"))
        return f"<Result {self.image.name + ': ' if self.image.name else ''}{', '.join(facts)}>"
