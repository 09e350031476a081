"""The full-size outputs of a run: filled by its tasks, then published as TIFF or OME-Zarr."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from dask.task_spec import Task

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.io.rasters import tiff_options
from mottle.tiled import ome_zarr
from mottle.tiled.grid import Tile
from mottle.tiled.opening import is_zarr_output
from mottle.tiled.pyramid import PIXEL_CODEC, Pyramid
from mottle.tiled.scratch import scratch_folder
from mottle.tiled.tiff_writer import CODEC, write_tiff
from mottle.tiled.work import TileWork

if TYPE_CHECKING:
    from mottle.api.result import Result

_MEASURES = ("memberships", "confidence", "novelty", "embedding")
MAPS = ("classes", *_MEASURES)


@dataclass(frozen=True)
class Rasters:
    """Pyramids by their place in `folder`: "tiff/KIND", "zarr" and "zarr/labels/KIND"."""

    folder: Path
    kinds: frozenset[str]
    # One pixel with the scene's metadata: tasks carry this, and must stay small.
    corner: Image
    shape: tuple[int, int]
    pyramids: dict[str, Pyramid] = field(default_factory=dict)

    @staticmethod
    def check(targets: Mapping[str, Path]) -> None:
        """Refuse names that do not fit what would be written to them."""
        for kind in targets.keys() & {*MAPS, "regions"}:
            if targets[kind].suffix.lower() not in (".tif", ".tiff"):
                raise MottleError("an image that is read in pieces is saved as TIFF, not as PNG")
        store = targets.get("zarr")
        if store and store.exists() and not is_zarr_output(store):
            raise MottleError(f"{store} is not an earlier output, so it is not replaced")

    @classmethod
    def create(
        cls, folder: Path, targets: Mapping[str, Path], image: Image, depth: Any
    ) -> "Rasters":
        """Empty pyramids for all but the regions, whose dtype is not known yet.

        `depth` gives the shape of one pixel of a kind of map.
        """
        corner = replace(image, pixels=image.pixels[:1, :1].copy(), mask=None)
        rasters = cls(folder, frozenset(targets), corner, image.shape)
        if "zarr" in targets:
            pixels = rasters.corner.pixels
            rasters._add("zarr", pixels.shape[2:], pixels.dtype, codec=PIXEL_CODEC)
        rasters._add_labels("classes", np.uint8)
        for kind in rasters.kinds.intersection(_MEASURES):
            rasters._add(f"tiff/{kind}", depth(kind), np.float32)
        if rasters.kinds.intersection(_MEASURES):
            rasters._add("tiff/valid", (), bool, is_labels=True)
        return rasters

    def add_regions(self, count: int) -> None:
        """Make room for regions numbered up to `count`."""
        self._add_labels("regions", np.min_scalar_type(count))

    def put(self, work: TileWork, classes: np.ndarray) -> None:
        """Write a tile of everything but the regions."""
        for place, pyramid in self.pyramids.items():
            kind = place.rpartition("/")[2]
            if kind == "zarr":
                pyramid.put(work.tile.origin, work.pixels)
            elif not work.is_empty:
                values = classes if kind in ("classes", "valid") else work.map(kind)
                pyramid.put(work.tile.origin, values)

    def put_regions(self, tile: Tile, labels: np.ndarray) -> None:
        """Write a tile of the regions."""
        for place, pyramid in self.pyramids.items():
            if place.endswith("regions"):
                pyramid.put(tile.origin, labels)

    def coarser_steps(self) -> list[list[list[Task]]]:
        """Each pyramid's `coarser_steps`."""
        return [pyramid.coarser_steps() for pyramid in self.pyramids.values()]

    def publish(self, targets: Mapping[str, Path], names: tuple[str, ...], is_masked: bool) -> None:
        """Write the filled pyramids under their final names."""
        corner = self.corner
        for kind, path in targets.items():
            if pyramid := self.pyramids.get(f"tiff/{kind}"):
                options = tiff_options(
                    corner.pixel_size,
                    corner.georeference,
                    nodata=0 if pyramid.is_labels else None,
                    band_names=names if kind == "memberships" else (),
                    label_names=names if kind == "classes" else (),
                )
                has_mask = is_masked and not pyramid.is_labels
                write_tiff(
                    path, pyramid, self.pyramids["tiff/valid"] if has_mask else None, options
                )
        if path := targets.get("zarr"):  # type: ignore[assignment]
            store, n_levels = self.folder / "zarr", len(self.pyramids["zarr"].levels)
            ome_zarr.describe_image(store, corner, n_levels)
            ome_zarr.describe_labels(store, "classes", corner, n_levels, names)
            ome_zarr.describe_labels(store, "regions", corner, n_levels)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.exists():
                path.rename(self.folder / "replaced")
            store.rename(path)

    def _add_labels(self, kind: str, dtype: Any) -> None:
        for wish, place in ((kind, f"tiff/{kind}"), ("zarr", f"zarr/labels/{kind}")):
            if wish in self.kinds:
                self._add(place, (), dtype, is_labels=True)

    def _add(
        self,
        place: str,
        depth: tuple[int, ...],
        dtype: Any,
        is_labels: bool = False,
        codec: Any = CODEC,
    ) -> None:
        self.pyramids[place] = Pyramid.create(
            self.folder / place, depth + self.shape, dtype, is_labels=is_labels, codec=codec
        )


def write_zarr(result: "Result", path: Path) -> None:
    """Write a result that is in memory as OME-Zarr, as if it were one tile."""
    targets = {"zarr": path}
    Rasters.check(targets)
    with scratch_folder(path) as folder:
        rasters = Rasters.create(folder, targets, result.image, None)
        rasters.add_regions(int(result.regions.max()))
        contents = result.image.pixels, result.classes, result.regions
        for pyramid, values in zip(rasters.pyramids.values(), contents, strict=True):
            pyramid.put((0, 0), values)
            for step in pyramid.coarser_steps():
                for task in step:
                    task()
        rasters.publish(targets, result.model.class_names, is_masked=False)
