"""What a result offers whether it is in memory, in tiles or a stack: measures of its objects."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle.core.errors import check_number
from mottle.core.image import Image
from mottle.core.protocols import Progress
from mottle.measure.columns import Columns
from mottle.measure.objects import Measuring, ObjectRule
from mottle.measure.tables import Table
from mottle.outputs.kinds import check_kinds
from mottle.outputs.products import Measured, Products
from mottle.outputs.progress import progress
from mottle.outputs.saving import output_paths

if TYPE_CHECKING:
    from mottle.api.model import Model

Names = str | Iterable[str] | None


class BaseResult(ABC):
    """Each method that takes `objects` takes what `objects` gave, or a class's number or name."""

    image: Image
    model: "Model"
    _is_stack = False
    _format: str | None = None

    def object_table(self, objects: Any, columns: Names = None) -> Table:
        """Measure the size, shape and intensity of each object.

        Parameters
        ----------
        objects : array, int or str
            The labels that `objects` returned, or a class's number or name, to find its objects
            with the default options.
        columns : list of str, optional
            The columns or groups of columns to compute, such as ["diameter", "feret"], or "all". By
            default, all but "embedding".

        Returns
        -------
        dict of arrays
            Row i is object i + 1. Lengths are physical where the pixel size is known.
            `pandas.DataFrame` accepts it as it is.
        """
        with self._products(self._measuring(objects, columns), "objects-sums") as products:
            return products.table("objects")

    def size_summary(self, objects: Any) -> dict[str, Any]:
        """Count the objects and summarise their size distribution.

        Parameters
        ----------
        objects : array, int or str
            As in `object_table`.

        Returns
        -------
        dict
            The count, the count per valid area or volume, and D10, D50 and D90. The keys are those
            of `mottle.size_summary`, which does the same for the objects of many images.
        """
        with self._products(self._measuring(objects, "diameter"), "objects-sums") as products:
            return products.sizes()[0]

    def save(
        self,
        directory: str | PathLike[str],
        kinds: Names = None,
        *,
        objects: Any = None,
        columns: Names = None,
        stem: str | None = None,
        format: str | None = None,
        simplify: float = 0,
        overwrite: bool = False,
    ) -> dict[str, Path]:
        """Write outputs as `directory/STEM.KIND.EXT`, as the command does.

        Parameters
        ----------
        directory : path
            The folder to write to.
        kinds : list of str, optional
            The kinds of output, named as for `mottle segment --save`. By default, those that the
            command writes by default.
        objects, columns
            As in `object_table`. The columns apply to every table and to polygons.
        stem : str, optional
            The start of each file's name. By default, the input file's name.
        format : {"png", "tif"}, optional
            The format of overlays and label images. Stacks are TIFF, and by default so are tiles.
        simplify : float
            The tolerance for simplifying polygons, roughly in pixels.
        overwrite : bool
            Replace files that exist. Without it, they are an error.

        Returns
        -------
        dict
            The path that each kind was written to.
        """
        kinds = check_kinds(
            kinds or (),
            with_usual=kinds is None,
            has_objects=objects is not None,
            of_stack=self._is_stack,
        )
        paths = output_paths(self.image, directory, kinds, stem, format or self._format, overwrite)
        self.write(paths, simplify, progress, measuring=self._measuring(objects, columns))
        return paths

    @abstractmethod
    def write(
        self,
        targets: Mapping[str, Path],
        simplify: float = 0,
        progress: Progress | None = None,
        count_novel: bool = False,
        measuring: Measuring = Measuring(),
    ) -> Measured:
        """`save`, with a path for each kind. Only with `count_novel` is there a `novel_share`."""

    @abstractmethod
    def _products(self, measuring: Measuring, *needs: str) -> AbstractContextManager[Measured]:
        """What tables and pictures are made from. `needs` are those of `Passes`."""

    @abstractmethod
    def _given_objects(self, labels: Any) -> ObjectRule | np.ndarray:
        """A caller's labels once checked, or the rule that made them."""

    def _rule(self, of: Any, *options: Any) -> ObjectRule:
        return ObjectRule(self.model.class_number(of), *options)

    def _measuring(self, objects: Any, columns: Names = None) -> Measuring:
        if getattr(objects, "ndim", 0) or isinstance(objects, list):
            return Measuring(Columns.check(columns), self._given_objects(objects))
        return Measuring(Columns.check(columns), None if objects is None else self._rule(objects))


class PlaneResult(BaseResult):
    """The result of one image, which also has polygons and overlays."""

    @abstractmethod
    def _products(self, measuring: Measuring, *needs: str) -> AbstractContextManager[Products]: ...

    def object_polygons(
        self, objects: Any, *, simplify: float = 0, columns: Names = None
    ) -> dict[str, Any]:
        """Trace the objects as a GeoJSON FeatureCollection.

        Parameters
        ----------
        objects : array, int or str
            As in `object_table`.
        simplify, columns
            As in `polygons`.
        """
        return self._geojson("objects", self._measuring(objects, columns), simplify)

    def object_overlay(self, objects: Any) -> np.ndarray:
        """Draw each object, outlined and tinted, on the image.

        Parameters
        ----------
        objects : array, int or str
            As in `object_table`.

        Returns
        -------
        (H, W, 3) uint8 array
        """
        from mottle.outputs.pictures.overlay import object_overlay_image

        with self._products(self._measuring(objects), "objects-overview") as products:
            return object_overlay_image(*products.shown("objects"))

    def class_polygons(self, *, simplify: float = 0) -> dict[str, Any]:
        """Trace each connected patch of a class, as a GeoJSON FeatureCollection.

        Parameters
        ----------
        simplify : float
            As in `polygons`.
        """
        from mottle.io.geojson import feature_collection

        check_number("simplify", simplify, least=0)
        with self._products(Measuring(), "patches") as products:
            return feature_collection(products.class_polygons(simplify), self.model.class_colors)

    def class_overlay(self) -> np.ndarray:
        """(H, W, 3) uint8: the image, with each class tinted and outlined in its colour."""
        from mottle.outputs.pictures.overlay import class_overlay_image

        with self._products(Measuring(), "classes-overview") as products:
            image, classes = products.shown("classes")
        return class_overlay_image(image, classes, self.model.class_colors)

    def class_table(self) -> Table:
        """Each class's name, area and fraction of the valid pixels, as a dict of columns."""
        with self._products(Measuring()) as products:
            return products.class_table()

    def _geojson(self, name: str, measuring: Measuring, simplify: float) -> dict[str, Any]:
        from mottle.io.geojson import feature_collection

        check_number("simplify", simplify, least=0)
        with self._products(measuring, f"{name}-sums", f"{name}-outlines") as products:
            return feature_collection(products.polygons(name, simplify), self.model.class_colors)
