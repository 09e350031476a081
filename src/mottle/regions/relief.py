"""An image as merging sees it: colour, gradient, texture and the chance of a border, on cells."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.image import Planes
from mottle.features.color import lab_like
from mottle.features.grids import blur, blur_radius, grid_shape
from mottle.regions.cells import GRAIN, Grid, average_cells
from mottle.regions.network import KINSHIP_CHANNELS, find_borders
from mottle.regions.patches import PROJECTION, Patches, map_patches
from mottle.regions.texture import map_texture

# How much more a step in chroma says about a border than an equal step in lightness, squared.
CHROMA_WEIGHT = 3
# Without the network, a gradient of this many Lab units a cell counts as an even chance.
_EVEN_GRADIENT = 30
# What the spread within a cell adds to that. A thin line has no gradient across its own cells.
_GRAIN_WEIGHT = 3
# A slope under this stands out from nothing, however calm its surroundings.
_QUIET = 5
# The blurs, in cells, of the smooth colours and of the activity that a slope must stand out from.
_SMOOTHING, _ACTIVITY_REACH = 1.0, 3.0


@dataclass(frozen=True, eq=False)
class BorderMaps:
    """Maps of an image on its grid of (h, w) cells. `lab` and `mask` keep every pixel."""

    grid: Grid
    lab: np.ndarray
    mask: np.ndarray | None
    cells: np.ndarray  # (4, h, w), from `average_cells`
    smooth: np.ndarray  # (3, h, w): Lab, blurred over about a cell
    gradient: np.ndarray  # (h, w)
    chances: np.ndarray  # (2, h, w): of a border on the cell, and near it
    kinship: np.ndarray  # (8, h / 2, w / 2)


@dataclass(frozen=True, eq=False)
class Relief(BorderMaps):
    """With the cues that only merging needs."""

    texture: np.ndarray  # From `map_texture`, on cells of `grid.texture_cell`
    patches: Patches | None  # For the deep cost alone


def survey(
    planes: Planes, grid: Grid, weights: Mapping[str, np.ndarray] | None, workers: int
) -> Relief:
    """`map_borders`, the texture cue, and the deep cue if the `weights` are for it."""
    maps = map_borders(planes, grid, weights, workers)
    texture = map_texture(planes, maps.lab[:1], grid.texture_cell, workers)
    patches = None
    if weights is not None and PROJECTION in weights:
        patches = map_patches(maps.lab, planes.mask, grid.cell, weights, workers)
    return Relief(**vars(maps), texture=texture, patches=patches)


def map_borders(
    planes: Planes,
    grid: Grid,
    weights: Mapping[str, np.ndarray] | None,
    workers: int,
    network_cell: int | None = None,
) -> BorderMaps:
    """Map an image, with the border network's `weights` or, without them, by its gradient.

    On a `network_cell` coarser than the grid's, the chances are enlarged, but not the kinship.
    """
    lab = lab_like(planes)
    cells = average_cells(lab, planes.mask, grid.cell, workers)
    smooth = _smooth(cells[:3], _SMOOTHING)
    gradient = _steepness(cells[:3])
    if weights is None:
        slope = gradient + _steepness(smooth)
        activity = _smooth(slope[None], _ACTIVITY_REACH)[0]
        salience = (slope / (2 * activity + _QUIET)) ** 2
        edge = gradient + _GRAIN_WEIGHT * cells[GRAIN]
        chances = np.stack([edge / (edge + _EVEN_GRADIENT), salience / (salience + 1)])
        kinship = np.zeros((KINSHIP_CHANNELS, *gradient[::2, ::2].shape), np.float32)
    elif network_cell is None or network_cell == grid.cell:
        chances, kinship = find_borders(cells, weights, workers)
    else:
        coarse = average_cells(lab, planes.mask, network_cell, workers)
        chances, kinship = find_borders(coarse, weights, workers)
        chances = _enlarge(chances, network_cell / grid.cell, gradient.shape)
    return BorderMaps(grid, lab, planes.mask, cells, smooth, gradient, chances, kinship)


def _enlarge(maps: np.ndarray, factor: float, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate linearly, with the top left corner in place."""
    for axis, length in enumerate(shape, 1):
        places = ((np.arange(length) + 0.5) / factor - 0.5).clip(0)
        before, after = (maps.take(places.astype(int) + n, axis, mode="clip") for n in (0, 1))
        shares = (places % 1).astype(np.float32).reshape(-1, *[1] * (len(shape) - axis))
        maps = before + shares * (after - before)
    return maps


def _steepness(lab: np.ndarray) -> np.ndarray:
    return steepness(lab, np.array([1, CHROMA_WEIGHT, CHROMA_WEIGHT], np.float32))


def steepness(maps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The root of the weighted sum, over maps, of squared steps between opposite neighbours."""
    out = np.zeros(maps.shape[1:], np.float32)
    _add_squared_steps(np.ascontiguousarray(maps), weights, out)
    return np.sqrt(out, out=out)


def _smooth(maps: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, with the outer rows and columns repeated."""
    _, height, width = maps.shape
    edge = blur_radius(sigma)
    rows, columns = grid_shape(height + 2 * edge, width + 2 * edge)
    margins = (0, 0), (edge, rows - height - edge), (edge, columns - width - edge)
    blurred = blur(np.pad(maps, margins, "edge"), sigma)
    return blurred[:, edge : edge + height, edge : edge + width].copy()


@kernel
def _add_squared_steps(maps: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    channels, height, width = maps.shape
    for y in range(height):
        line = out[y]
        for channel in range(channels):
            above, below = maps[channel, max(y - 1, 0)], maps[channel, min(y + 1, height - 1)]
            here, weight = maps[channel, y], weights[channel]
            for x in range(width):
                line[x] += weight * (below[x] - above[x]) ** 2
            for x in range(width - 2):
                line[x + 1] += weight * (here[x + 2] - here[x]) ** 2
