"""Every few pixels of a scene and of its labels, for an overlay that fits a screen."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mottle.core.image import Image
from mottle.io.source import rescale_metadata
from mottle.tiled.grid import Tile
from mottle.tiled.scene import join_blocks
from mottle.tiled.scratch import keep_arrays, kept_arrays, tile_path
from mottle.tiled.work import TileWork

MOST_SIDE = 2560
# Outlines of regions with fewer pixels of the overview would cover it, so classes are shown.
_LEAST_REGION_AREA = 200
_CLASS_TINT = 0.35


@dataclass(frozen=True)
class Overview:
    """Every `step`-th pixel of the image, its classes and its regions, kept in files by tile."""

    folder: Path
    step: int

    @classmethod
    def create(cls, folder: Path, image: Image) -> "Overview":
        """With the least step that gives a picture of at most `MOST_SIDE`."""
        return cls(folder / "overview", -(-max(image.shape) // MOST_SIDE))

    def put(self, work: TileWork, classes: np.ndarray) -> None:
        """Keep a tile's pixels and classes."""
        self._keep("pixels", work.tile, work.pixels)
        self._keep("classes", work.tile, classes.astype(np.uint8))

    def put_regions(self, tile: Tile, labels: np.ndarray) -> None:
        """Keep a tile's regions."""
        self._keep("regions", tile, labels)

    def layers(
        self, image: Image, tiles: list[Tile], n_regions: int, tint: float
    ) -> tuple[Image, np.ndarray, np.ndarray | None, float]:
        """The small image, the labels to outline on it, and any classes with their tint."""
        pixels, classes, regions = (
            self._join(what, tiles) for what in ("pixels", "classes", "regions")
        )
        small = replace(image, pixels=pixels, mask=None if classes.all() else classes > 0)
        if np.count_nonzero(classes) < _LEAST_REGION_AREA * n_regions:
            regions, tint = classes > 0, tint or _CLASS_TINT
        small = rescale_metadata(small, (self.step, self.step))
        return small, regions, classes if tint else None, tint

    def _keep(self, what: str, tile: Tile, values: np.ndarray) -> None:
        top, left = (-start % self.step for start in tile.origin)
        kept = np.ascontiguousarray(values[top :: self.step, left :: self.step])
        keep_arrays(tile_path(self.folder, what, tile), values=kept)

    def _join(self, what: str, tiles: list[Tile]) -> np.ndarray:
        blocks = [kept_arrays(tile_path(self.folder, what, tile))["values"] for tile in tiles]
        return join_blocks(tiles[-1].index[1] + 1, *blocks)
