"""A small convolutional network that tells the borders of things from the edges in textures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mottle.compute.unet import Layers, chances_of, reach_of, run_network, unet
from mottle.regions.cells import BLUE_YELLOW, GRAIN, GREEN_RED, LIGHTNESS

# Channels at each halving of the grid. Wider or deeper layers gained little for their time.
WIDTHS = (12, 24, 32, 48)
KINSHIP_CHANNELS = 8
RADIUS, ALIGNMENT = reach_of(WIDTHS)  # In cells.


def network(layers: Layers, maps: Any) -> tuple[Any, Any]:
    """The log-odds of a border on and near each cell and, on a grid half as fine, a kinship
    vector that is alike for cells of one thing."""
    fine, half, *_ = unet(layers, maps, WIDTHS)
    return layers.mix("edges", fine, 2), layers.mix("embedding", half, KINSHIP_CHANNELS)


def network_inputs(cells: np.ndarray) -> np.ndarray:
    """The cells' averages, each brought to a spread of about 1."""
    lightness, grain = (cells[LIGHTNESS] - 50) / 25, np.log(cells[GRAIN] + 1)
    return np.stack([lightness, cells[GREEN_RED] / 12, cells[BLUE_YELLOW] / 12, grain])


def find_borders(
    cells: np.ndarray, weights: Mapping[str, np.ndarray], workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """The chances of a border on and near each cell, (2, h, w), and the kinship vectors."""
    _, height, width = cells.shape
    odds = np.empty((2, height, width), np.float32)
    kinship = np.empty((KINSHIP_CHANNELS, -(-height // 2), -(-width // 2)), np.float32)
    run_network(network, WIDTHS, weights, network_inputs(cells), (odds, kinship), workers)
    return chances_of(odds), kinship
