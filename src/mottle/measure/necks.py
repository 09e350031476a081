"""Height maps for splitting particles: high inside each particle, and low where two meet."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
import PIL.Image
from scipy import ndimage

from mottle.compute.unet import Layers, chances_of, reach_of, run_network, unet
from mottle.measure.sums import count_labels
from mottle.regions.cells import GRAIN, average_cells
from mottle.regions.pieces import connected_pieces

WIDTHS = (8, 16, 32, 48)
WEIGHTS_FILE = "particles.npz"
RADIUS, ALIGNMENT = reach_of(WIDTHS)
# The largest particle radius that the network knows. Thicker clumps are downsampled for it.
_MOST_RADIUS = 30
# Thickness is judged on cells of this side, on which pinholes and specks do not show.
_COARSE = 4
_SAMPLE = 1 << 16
# Holes under this area are noise. They are filled, or the distance transform would show a neck.
_PINHOLE = 5


def network(layers: Layers, maps: Any) -> tuple[Any]:
    """The log-odds of being a particle, of lying far from where two meet, and of lying deep."""
    return (layers.mix("objects", unet(layers, maps, WIDTHS)[0], 3),)


def network_inputs(
    lab: np.ndarray, valid: np.ndarray | None, inside: np.ndarray, cell: int, workers: int = 1
) -> np.ndarray:
    """(3, h, w): the class mask, the colours' main axis (the class is bright), and its detail."""
    shares = _shares(inside, cell)
    is_plain = cell == 1 and valid is None
    colors = lab if is_plain else average_cells(lab, valid, cell, workers)[:GRAIN]
    # The class and the rest count alike, however rare one is.
    sides = [np.flatnonzero(shares > 0.5), np.flatnonzero(shares < 0.5)]
    points = [colors.reshape(3, -1)[:, at[:: len(at) // _SAMPLE + 1]] for at in sides if len(at)]
    points = points or [colors.reshape(3, -1)]
    means = [each.mean(axis=1) for each in points]
    gap = means[0] - means[-1]
    spread = np.mean([np.cov(each, bias=True) for each in points], axis=0) + np.outer(gap, gap) / 4
    variances, axes = np.linalg.eigh(spread)
    axis = axes[:, -1] * np.copysign(1 / np.sqrt(variances[-1] + 1e-6), axes[:, -1] @ gap)
    tones = np.einsum("c,cyx->yx", axis.astype(np.float32), colors)
    tones = np.arcsinh(tones - np.float32(axis @ np.mean(means, axis=0)))
    return np.stack([2 * shares - 1, tones, 3 * (tones - ndimage.uniform_filter(tones, 5))])


def choose_cells(inside: np.ndarray) -> np.ndarray:
    """(H, W) uint16: each clump's downsampling factor, a power of 2, and 0 elsewhere."""
    clumps, count = connected_pieces(inside)
    depths = ndimage.distance_transform_edt(np.pad(_shares(inside, _COARSE) > 0.5, 1))[1:-1, 1:-1]
    owners = clumps[::_COARSE, ::_COARSE].ravel()
    sums, areas = (np.bincount(owners, each, count + 1) for each in (depths.ravel(), None))
    radii = 3 * _COARSE * sums / np.maximum(areas, 1)  # A disc's mean depth is a third of it.
    cells = 2 ** np.ceil(np.log2(np.maximum(radii / _MOST_RADIUS, 1))).astype(np.uint16)
    cells[0] = 0
    return cells[clumps]


def learned_relief(
    lab: np.ndarray, valid: np.ndarray | None, inside: np.ndarray, workers: int
) -> np.ndarray:
    """(H, W) float32 from 0 to 1, by the network. It stays low on what is no particle."""
    cells, relief = choose_cells(inside), np.zeros(inside.shape, np.float32)
    for cell in (1 << n for n in range(int(cells.max()).bit_length())):
        if (own := cells == cell).any():
            inputs = network_inputs(lab, valid, inside, cell, workers)
            odds = np.empty_like(inputs)
            run_network(network, WIDTHS, load_weights(), inputs, [odds], workers)
            found = PIL.Image.fromarray(chances_of(odds[0]) * chances_of(odds[1]))
            size = found.width * cell, found.height * cell
            found = found.resize(size, PIL.Image.Resampling.BILINEAR)
            np.copyto(relief, np.asarray(found)[: len(own), : own.shape[1]], where=own)
    return relief


def distance_relief(inside: np.ndarray) -> np.ndarray:
    """(H, W) float32: the distance in pixels to the class's outline, which dips at a neck."""
    holes, count = connected_pieces(~inside)
    solid = inside | (count_labels(holes, count) < _PINHOLE)[holes]
    if solid.all():
        return np.ones(inside.shape, np.float32)
    return ndimage.gaussian_filter(ndimage.distance_transform_edt(solid), 0.7, output=np.float32)


@cache
def load_weights() -> Mapping[str, np.ndarray]:
    """The network's, which `training/objects.py` makes."""
    with (resources.files(__package__) / WEIGHTS_FILE).open("rb") as file, np.load(file) as saved:
        return {name: saved[name].astype(np.float32) for name in saved}


def _shares(inside: np.ndarray, cell: int) -> np.ndarray:
    """The share of each cell that is inside."""
    picture = PIL.Image.fromarray(inside.view(np.uint8) * np.uint8(255)).reduce(cell)
    return np.asarray(picture) * np.float32(1 / 255)
