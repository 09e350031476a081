"""What segmenting a scene gives: a `Result`'s maps as lazy Dask arrays, tables and files."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from mottle.core.errors import MottleError, check_number
from mottle.core.image import Image
from mottle.core.protocols import Progress
from mottle.io.geojson import feature_collection
from mottle.io.scratch import scratch_folder
from mottle.measure.tables import Table
from mottle.outputs.kinds import DEFAULT_KINDS
from mottle.outputs.pictures.overlay import class_overlay_image, overlay_image
from mottle.outputs.products import Products
from mottle.outputs.saving import check_targets, output_paths, tiled_needs, write_outputs
from mottle.regions.detail import Detail
from mottle.tiled.maps import TiledMaps
from mottle.tiled.passes import Passes
from mottle.tiled.scene import Scene

if TYPE_CHECKING:
    from mottle.api.model import Model


class TiledResult(TiledMaps):
    """The classes and regions of a scene. Nothing is computed until it is asked for.

    `classes`, `memberships`, `confidence`, `novelty` and `embedding` equal a `Result`'s, and any
    part of them costs only the tiles under it. Any part of `regions` costs every tile, so store
    or persist it. So does each table, and each call of `polygons` or `overlay`: `save` writes
    several outputs for the cost of one. All run on the current Dask client, or else on threads.
    """

    model: "Model"

    def __init__(self, scene: Scene, model: "Model", detail: Detail, workers: int) -> None:
        super().__init__(scene, model, detail)
        self.workers = workers

    @property
    def image(self) -> Image:
        """The scene's shape and metadata. Its pixels are a placeholder that takes no memory."""
        return self.scene.blank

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

    def region_table(self) -> Table:
        """Size, shape, mean and class of each region, as columns."""
        with self._passes("sums") as done:
            return done.region_table()

    def class_table(self) -> Table:
        """Each class's name, area and share of the valid pixels, as columns."""
        with self._passes() as done:
            return done.class_table()

    def polygons(self, *, simplify: float = 0) -> dict[str, Any]:
        """The regions as `Result.polygons` gives them, all in memory."""
        check_number("simplify", simplify, least=0)
        with self._passes("sums", "outlines") as done:
            return feature_collection(done.polygons(simplify), self.model.class_colors)

    def class_polygons(self, *, simplify: float = 0) -> dict[str, Any]:
        """The classes as `Result.class_polygons` gives them, all in memory."""
        check_number("simplify", simplify, least=0)
        with self._passes("patches") as done:
            return feature_collection(done.class_polygons(simplify), self.model.class_colors)

    def class_overlay(self) -> np.ndarray:
        """`Result.class_overlay`, at the size of `overlay`."""
        with self._passes("class_overview") as done:
            return class_overlay_image(*done.class_layers(), self.model.class_colors)

    def overlay(self, *, tint: float = 0) -> np.ndarray:
        """`Result.overlay`, on every few pixels if the scene is over 2560 a side.

        Where regions are too small to outline at that size, it shows the classes.
        """
        check_number("tint", tint, least=0, most=1)
        with self._passes("overview") as done:
            return overlay_image(*done.layers(tint))

    def save(
        self,
        directory: str | PathLike[str],
        kinds: str | Iterable[str] = DEFAULT_KINDS,
        *,
        stem: str | None = None,
        simplify: float = 0,
        overwrite: bool = False,
    ) -> dict[str, Path]:
        """`Result.save`, piece by piece.

        Rasters are tiled TIFFs with overviews. "stages" and "viewer" need the whole in memory.
        """
        paths = output_paths(self.image, directory, kinds, stem, "tif", overwrite)
        self.write(paths, simplify)
        return paths

    def write(
        self,
        targets: Mapping[str, Path],
        simplify: float = 0,
        progress: Progress | None = None,
        count_novel: bool = False,
    ) -> Products:
        """`save`, with a path for each kind. No path is touched until every tile is done.

        The products have a `novel_share` only with `count_novel`.
        """
        needs = tiled_needs(targets) | ({"novel_share"} if count_novel else set())
        check_targets(targets, simplify)
        # Workers can reach the outputs' folder, and a pyramid moves from there without a copy.
        with scratch_folder(targets.get("zarr", next(iter(targets.values()))).parent) as folder:
            done = Passes(self, needs, folder, self.workers, progress)
            write_outputs(done, targets, simplify)
        return done

    @contextmanager
    def _passes(self, *needs: str) -> Iterator[Passes]:
        with scratch_folder(Path(tempfile.gettempdir())) as folder:
            yield Passes(self, needs, folder, self.workers)

    def __repr__(self) -> str:
        height, width = self.scene.shape
        return f"<TiledResult of {height} × {width} in {len(self.tiles)} tiles, by {self.model!r}>"
