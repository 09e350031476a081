"""What segmenting a scene gives: a `Result`'s maps as lazy Dask arrays, tables and files."""

import math
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import dask.array as da
import numpy as np
from dask.tokenize import tokenize

from mottle import __version__
from mottle.api.base_result import Names, PlaneResult
from mottle.core.errors import MottleError, check_number
from mottle.core.protocols import Progress
from mottle.io.scratch import resumable_folder, scratch_folder
from mottle.measure.objects import Measuring, ObjectRule
from mottle.measure.tables import Table
from mottle.outputs.pictures.overlay import overlay_image
from mottle.outputs.progress import progress as show_progress
from mottle.outputs.saving import check_targets, tiled_needs, write_outputs
from mottle.regions.detail import Detail
from mottle.tiled import checkpoints
from mottle.tiled.maps import TiledMaps
from mottle.tiled.passes import Passes
from mottle.tiled.scene import Scene

if TYPE_CHECKING:
    from mottle.api.model import Model


class TiledResult(TiledMaps, PlaneResult):
    """The classes and regions of an image too large for memory, as lazy Dask arrays.

    `classes`, `memberships`, `confidence`, `novelty` and `embedding` equal a `Result`'s, and a
    slice of them computes only the tiles under it. Any slice of `regions` computes every tile, so
    store or persist it. Each table, and each call of `polygons` or `overlay`, also computes every
    tile: `save` writes several outputs in one pass.

    Work runs on the current Dask client, or else on threads. Overlays are subsampled to at most
    2560 pixels a side. There is no `hierarchy`, `select` or `adjacency`.

    Attributes
    ----------
    model : Model
        The fitted model.
    image : Image
        The input's shape and metadata, without its pixels.
    """

    model: "Model"
    _format = "tif"

    def __init__(self, scene: Scene, model: "Model", detail: Detail, workers: int) -> None:
        super().__init__(scene, model, detail)
        self.workers = workers
        self.image = scene.blank  # Its pixels are a placeholder that takes no memory.
        self.work_folder: Path | None = None  # Where `write` keeps its work, if not by its outputs.
        self._rules: dict[str, ObjectRule] = {}

    @property
    def hierarchy(self) -> NoReturn:
        """Not kept: it grows with the pixels. Segment again for another level of detail."""
        raise MottleError("a tiled result keeps no hierarchy: segment with another region_size")

    def select(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, since it needs the hierarchy."""
        raise MottleError("a tiled result cannot select: segment a crop around the object")

    def adjacency(self, *_: Any) -> NoReturn:
        """Refused, since it needs the hierarchy."""
        raise MottleError("a tiled result keeps no adjacency: segment a crop that fits in memory")

    def objects(
        self,
        of: int | str,
        *,
        split: bool = True,
        min_size: int | None = None,
        keep_edge: bool = True,
    ) -> da.Array:
        """Label the particles of one class, as a lazy array. Any slice computes every tile.

        Parameters
        ----------
        of, split, min_size, keep_edge
            As in `Result.objects`.
        """
        array = self.object_array(rule := self._rule(of, split, min_size, keep_edge))
        self._rules[array.name] = rule
        return array

    def region_table(self, *, columns: Names = None) -> Table:
        """Measure the size, shape, intensity and class of each region.

        Parameters
        ----------
        columns : list of str, optional
            As in `Result.region_table`.
        """
        with self._products(self._measuring(None, columns), "regions-sums") as done:
            return done.table("regions")

    def polygons(self, *, simplify: float = 0, columns: Names = None) -> dict[str, Any]:
        """Trace the regions as a GeoJSON FeatureCollection, which is held in memory.

        Parameters
        ----------
        simplify, columns
            As in `Result.polygons`.
        """
        return self._geojson("regions", self._measuring(None, columns), simplify)

    def overlay(self, *, tint: float = 0) -> np.ndarray:
        """Draw the regions' outlines, or the classes if the regions are too small to outline.

        Parameters
        ----------
        tint : float
            As in `Result.overlay`.
        """
        check_number("tint", tint, least=0, most=1)
        with self._products(Measuring(), "regions-overview") as done:
            return overlay_image(*done.layers(tint))

    def write(
        self,
        targets: Mapping[str, Path],
        simplify: float = 0,
        progress: Progress | None = None,
        count_novel: bool = False,
        measuring: Measuring = Measuring(),
    ) -> Passes:
        """`save`, with a path for each kind. No path is touched until every tile is done.

        Rasters are tiled TIFFs with overviews. "stages" and "viewer" need the whole in memory.
        The tiles that an interrupted call finished are not computed again.
        """
        needs = tiled_needs(targets, math.prod(self.image.shape)) | (
            {"novel_share"} if count_novel else set()
        )
        check_targets(targets, simplify)
        # Workers can reach the outputs' folder, and a pyramid moves from there without a copy.
        first = targets.get("zarr", next(iter(targets.values())))
        home = self.work_folder or first.with_name(f".{first.name}.tiles")
        asked = self.detail, sorted(needs), measuring.columns, measuring.objects, self.overview_step
        # The model as it is set to this image, and the metadata that tiles are measured with.
        described = self.model.method, self.model.scale, self.model.classifier, self.model.groups
        key = tokenize(__version__, described, asked, self.image.corner, self.image.shape)
        with resumable_folder(home, key) as folder:
            done = Passes(self, needs, folder, self.workers, measuring, progress, may_resume=True)
            if "zarr" in targets:  # It takes the tiles away.
                shutil.rmtree(folder / checkpoints.FOLDER)
            write_outputs(done, targets, simplify)
        return done

    @contextmanager
    def _products(self, measuring: Measuring, *needs: str) -> Iterator[Passes]:
        with scratch_folder(Path(tempfile.gettempdir())) as folder:
            yield Passes(self, needs, folder, self.workers, measuring, show_progress)

    def _given_objects(self, labels: Any) -> ObjectRule:
        if (rule := self._rules.get(getattr(labels, "name", ""))) is None:
            raise MottleError(
                "a tiled result measures only the lazy arrays that its `objects` gave"
            )
        return rule

    def __repr__(self) -> str:
        height, width = self.scene.shape
        return f"<TiledResult of {height} × {width} in {len(self.tiles)} tiles, by {self.model!r}>"
