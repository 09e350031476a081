"""Every few pixels of a scene and of its labels, for an overlay that fits a screen."""

from dataclasses import replace

import numpy as np

from mottle.core.image import Image
from mottle.core.palette import CLASS_TINT
from mottle.io.source import rescale_metadata
from mottle.tiled.grid import Tile

MOST_SIDE = 2560
# Outlines of regions with fewer pixels of the overview would cover it, so classes are shown.
_LEAST_REGION_AREA = 200

# An image, the labels to outline on it, and any classes with their tint and colours.
Layers = tuple[Image, np.ndarray, np.ndarray | None, float, np.ndarray]


def overview_step(shape: tuple[int, int]) -> int:
    """The least step that gives a picture of at most `MOST_SIDE`."""
    return -(-max(shape) // MOST_SIDE)


def thin(values: np.ndarray, tile: Tile, step: int) -> np.ndarray:
    """A tile's part of every `step`-th row and column of the scene."""
    top, left = (-start % step for start in tile.origin)
    return values[top::step, left::step].copy()


def overview_image(image: Image, pixels: np.ndarray, classes: np.ndarray, step: int) -> Image:
    """A scene's thinned pixels, with its metadata."""
    small = replace(image, pixels=pixels, mask=None if classes.all() else classes > 0)
    return rescale_metadata(small, (step, step))


def overview_layers(
    small: Image,
    classes: np.ndarray,
    regions: np.ndarray,
    n_regions: int,
    tint: float,
    colors: np.ndarray,
) -> Layers:
    """What to draw of a scene, from its thinned pixels, classes and regions."""
    if np.count_nonzero(classes) < _LEAST_REGION_AREA * n_regions:
        regions, tint = classes > 0, tint or CLASS_TINT
    return small, regions, classes if tint else None, tint, colors
