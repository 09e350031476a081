"""What segmenting an image gives: classes and regions, each computed when first read."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from mottle.api.base_result import Names, PlaneResult
from mottle.compute.lazy import lazy
from mottle.compute.limits import one_blas_thread
from mottle.core.codecs import with_codec_threads
from mottle.core.image import Image, Planes
from mottle.core.protocols import ClassMaps, Method, Progress
from mottle.core.words import counted
from mottle.measure.columns import Columns
from mottle.measure.objects import Measuring, ObjectRule, part_class
from mottle.measure.tables import Table, check_regions
from mottle.outputs.pictures.overlay import overlay_image
from mottle.outputs.products import InMemory, Run
from mottle.outputs.saving import check_targets, write_outputs
from mottle.regions.adjacency import Adjacency
from mottle.regions.detail import Detail
from mottle.regions.hierarchy import Hierarchy
from mottle.regions.pieces import absorb_small

if TYPE_CHECKING:
    from mottle.api.model import Model

Modelling = Callable[[], "Model"]
# Returns a function that builds the model (so classes need not wait for it), and one image's maps.
Fitting = Callable[[], tuple[Modelling, ClassMaps]]
Value = TypeVar("Value")


def done(value: Value) -> Value:
    """For `partial`, where a value is known already. A lambda could not be pickled."""
    return value


class Result(PlaneResult):
    """The classes and regions of one image, as `segment` returns them.

    Each array is computed when it is first read, and is 0 where the image is masked.

    Attributes
    ----------
    image : Image
        The input, with its mask, pixel size and georeference.
    """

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
        """The fitted model, with the class count and window that were given or chosen."""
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
        """(H, W, d) float32: each pixel's features, reduced to a few dimensions.

        The first three channels, shown as colours, make the "detextured" picture, in which each
        texture is a flat colour.
        """
        return self._maps.embedding

    @lazy
    def coarse_embedding(self) -> np.ndarray:
        """(h, w, d) float32: the embedding on the method's grid of nodes or cells."""
        return self._maps.coarse_embedding

    @lazy
    @one_blas_thread()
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
        """Select one object with a box around it, clicks, or both, as an (H, W) bool mask.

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
        """Build the region adjacency graph, with each border's length and strength.

        Parameters
        ----------
        regions : (H, W) int array, optional
            A cut of the hierarchy, or other labels. By default, `self.regions`.
        """
        return self.hierarchy.adjacency(self.regions if regions is None else regions)

    def objects(
        self,
        of: int | str,
        *,
        split: bool = True,
        min_size: int | None = None,
        keep_edge: bool = True,
    ) -> np.ndarray:
        """Label the particles of one class, such as grains, pores or nuclei. No size is needed.

        Parameters
        ----------
        of : int or str
            The class's number or name.
        split : bool
            Part particles that touch, and drop lettering and noise. Long and lobed particles stay
            whole. Without it, each connected piece of the class is one object.
        min_size : int, optional
            The least area in pixels: 20 by default. Smaller objects are dropped.
        keep_edge : bool
            Keep those that touch the frame or the mask, which show only part of their size.

        Returns
        -------
        (H, W) int32 array
            Objects 1..N, each 4-connected, and 0 elsewhere. `object_table`, `size_summary`,
            `object_polygons`, `object_overlay` and `save` take it.

        Examples
        --------
        >>> import numpy as np, mottle
        >>> rows, columns = np.mgrid[:64, :96]
        >>> discs = [np.hypot(rows - 32, columns - centre) < 16 for centre in (34, 62)]
        >>> result = mottle.segment(np.uint8(200) * (discs[0] | discs[1]), 2)
        >>> int(result.objects(2).max()), int(result.objects(2, split=False).max())
        (2, 1)
        """
        rule = self._rule(of, split, min_size, keep_edge)
        return InMemory(self, Measuring(objects=rule)).objects

    def part_class(self, rule: ObjectRule) -> tuple[np.ndarray, np.ndarray]:
        """The first step of `objects`: labels that cover the class, and their relief."""
        inside, splitting = self.classes == rule.number, rule.splitting(self._method.merge)
        return part_class(inside, self._planes, splitting, self._workers)

    def region_table(self, regions: np.ndarray | None = None, columns: Names = None) -> Table:
        """Measure the size, shape, intensity and class of each region.

        Parameters
        ----------
        regions : (H, W) int array, optional
            The labels to measure, such as another cut of the hierarchy. By default, `self.regions`.
        columns : list of str, optional
            The columns to compute, as in `object_table`.

        Returns
        -------
        dict of arrays
            One row for each region. Lengths are physical where the pixel size is known.
            `pandas.DataFrame` accepts it as it is.
        """
        return self._with_regions(regions, columns).table("regions")

    def polygons(
        self, regions: np.ndarray | None = None, *, simplify: float = 0, columns: Names = None
    ) -> dict[str, Any]:
        """Trace the regions as polygons, with no gap or overlap between neighbours.

        Parameters
        ----------
        regions : (H, W) int array, optional
            The labels to trace. By default, `self.regions`.
        simplify : float
            The tolerance for simplifying the outlines, roughly in pixels.
        columns : list of str, optional
            The measurements to store as properties, as in `object_table`.

        Returns
        -------
        dict
            A GeoJSON FeatureCollection, in pixels, or in longitude and latitude for a georeferenced
            image.
        """
        from mottle.io.geojson import feature_collection

        polygons = self._with_regions(regions, columns).polygons("regions", simplify)
        return feature_collection(polygons, self.model.class_colors)

    def write(
        self,
        targets: Mapping[str, Path],
        simplify: float = 0,
        progress: Progress | None = None,
        count_novel: bool = False,
        measuring: Measuring = Measuring(),
    ) -> InMemory:
        """`save`, with a path for each kind. `progress` and `count_novel` matter only in pieces."""
        check_targets(targets, simplify)
        with with_codec_threads(self._workers), one_blas_thread():
            write_outputs(products := InMemory(self, measuring), targets, simplify)
        return products

    def _products(self, measuring: Measuring, *needs: str) -> AbstractContextManager[InMemory]:
        return nullcontext(InMemory(self, measuring))

    def _given_objects(self, labels: Any) -> np.ndarray:
        return check_regions(labels, self.image, "objects")

    def _with_regions(self, regions: np.ndarray | None, columns: Names) -> InMemory:
        given = None if regions is None else check_regions(regions, self.image)
        return InMemory(self, Measuring(Columns.check(columns)), given)

    def overlay(self, regions: np.ndarray | None = None, *, tint: float = 0) -> np.ndarray:
        """Draw the outlines of regions on the image.

        Parameters
        ----------
        regions : (H, W) int array, optional
            The labels to outline. By default, `self.regions`.
        tint : float
            How strongly to tint each class in its colour, from 0 to 1. Try 0.3.

        Returns
        -------
        (H, W, 3) uint8 array
        """
        regions = self.regions if regions is None else regions
        if not tint:
            return overlay_image(self.image, regions)
        return overlay_image(self.image, regions, self.classes, tint, self.model.class_colors)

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
