"""A small convolutional network that tells the borders of things from the edges in textures."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.products import weigh_rows
from mottle.compute.threads import run_each
from mottle.regions.cells import BLUE_YELLOW, GRAIN, GREEN_RED, LIGHTNESS

# Channels at each halving of the grid. Wider or deeper layers gained little for their time.
WIDTHS = (12, 24, 32, 48)
KINSHIP_CHANNELS = 8
# Outputs depend on the origin modulo ALIGNMENT, and on inputs within RADIUS, both in cells.
ALIGNMENT = 2 ** (len(WIDTHS) - 1)
RADIUS = 6 * ALIGNMENT
# Larger grids run in blocks of this side, which bounds memory and keeps layers in the cache.
_BLOCK = 448
# The coarsest layer must fill one block of the matrix product.
_LEAST_SIDE = 8 * ALIGNMENT


class Layers(Protocol):
    """The operations of the network, which training supplies in a differentiable form."""

    def convolve(self, name: str, maps: Any, channels: int) -> Any:
        """A 3×3 convolution with zeros outside, then a rectifier."""

    def mix(self, name: str, maps: Any, channels: int) -> Any:
        """A 1×1 convolution."""

    def shrink(self, maps: Any) -> Any:
        """The largest value of each 2×2 block."""

    def add_enlarged(self, fine: Any, coarse: Any) -> Any:
        """`fine`, plus `coarse` with each value repeated 2×2."""


def network(layers: Layers, maps: Any) -> tuple[Any, Any]:
    """A U-Net. It gives the log-odds of a border on and near each cell, and, on a grid half as
    fine, a kinship vector that is alike for cells of one thing."""
    skipped = []
    for depth, width in enumerate(WIDTHS):
        maps = layers.convolve(f"down{depth}", layers.shrink(maps) if depth else maps, width)
        maps = layers.convolve(f"deep{depth}", maps, width)
        skipped.append(maps)
    for depth in reversed(range(len(WIDTHS) - 1)):
        lifted = layers.mix(f"lift{depth}", maps, WIDTHS[depth])
        maps = layers.add_enlarged(skipped[depth], lifted)
        maps = layers.convolve(f"up{depth}", maps, WIDTHS[depth])
        if depth == 1:
            kinship = layers.mix("embedding", maps, KINSHIP_CHANNELS)
    return layers.mix("edges", maps, 2), kinship


def network_inputs(cells: np.ndarray) -> np.ndarray:
    """The cells' averages, each brought to a spread of about 1."""
    lightness, grain = (cells[LIGHTNESS] - 50) / 25, np.log(cells[GRAIN] + 1)
    return np.stack([lightness, cells[GREEN_RED] / 12, cells[BLUE_YELLOW] / 12, grain])


def find_borders(
    cells: np.ndarray, weights: Mapping[str, np.ndarray], workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """The chances of a border on and near each cell, (2, h, w), and the kinship vectors."""
    _, height, width = cells.shape
    inputs = network_inputs(cells)
    odds = np.empty((2, height, width), np.float32)
    kinship = np.empty((KINSHIP_CHANNELS, -(-height // 2), -(-width // 2)), np.float32)

    def run_block(corner: tuple[int, int]) -> None:
        top, left = corner
        y, x = min(top, RADIUS), min(left, RADIUS)
        block = inputs[:, top - y : top + _BLOCK + RADIUS, left - x : left + _BLOCK + RADIUS]
        outputs = network(_Inference(weights), _framed(block))
        for step, whole, part in zip((1, 2), (odds, kinship), outputs, strict=True):
            core = whole[:, top // step :, left // step :][:, : _BLOCK // step, : _BLOCK // step]
            core[:] = part[:, 1 + y // step :, 1 + x // step :][:, : core.shape[1], : core.shape[2]]

    corners = [(y, x) for y in range(0, height, _BLOCK) for x in range(0, width, _BLOCK)]
    run_each(run_block, corners, workers)
    return 1 / (1 + np.exp(-odds.clip(-30, 30))), kinship


def _framed(block: np.ndarray) -> np.ndarray:
    """The block, extended by its last row and column to a size that halves, in a frame of zeros."""
    channels, height, width = block.shape
    rows, columns = (max(side + -side % ALIGNMENT, _LEAST_SIDE) for side in (height, width))
    framed = np.zeros((channels, rows + 2, columns + 2), np.float32)
    inner = framed[:, 1:-1, 1:-1]
    inner[:, :height, :width] = block
    inner[:, :height, width:] = block[:, :, -1:]
    inner[:, height:] = inner[:, height - 1 : height]
    return framed


class _Inference:
    """`Layers` on (C, h + 2, w + 2) arrays, whose frame of zeros lets rows run end to end."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights

    def convolve(self, name: str, maps: np.ndarray, channels: int) -> np.ndarray:
        line = maps.shape[2]
        taps = [dy * line + dx for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
        return self._weigh(name, maps, channels, taps, 0.0)

    def mix(self, name: str, maps: np.ndarray, channels: int) -> np.ndarray:
        return self._weigh(name, maps, channels, [0], -np.inf)

    def shrink(self, maps: np.ndarray) -> np.ndarray:
        channels, rows, columns = maps.shape
        out = np.zeros((channels, rows // 2 + 1, columns // 2 + 1), np.float32)
        _shrink(maps, out)
        return out

    def add_enlarged(self, fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
        _add_enlarged(fine, coarse)
        return fine

    def _weigh(
        self, name: str, maps: np.ndarray, channels: int, taps: list[int], floor: float
    ) -> np.ndarray:
        _, rows, columns = maps.shape
        size = rows * columns
        out = np.empty((channels, rows, columns), np.float32)
        weigh_rows(
            self._weights[name], self._weights[f"{name}_b"], floor,
            maps.reshape(-1), np.add.outer(taps, np.arange(0, maps.size, size)).reshape(-1),
            out.reshape(-1), np.arange(0, out.size, size),
            columns + 1, size - columns - 1,
        )  # fmt: skip
        out[:, :: rows - 1] = 0
        out[:, :, :: columns - 1] = 0
        return out


@kernel
def _shrink(maps: np.ndarray, out: np.ndarray) -> None:
    channels, rows, columns = out.shape
    for channel in range(channels):
        for y in range(1, rows - 1):
            upper, lower, line = maps[channel, 2 * y - 1], maps[channel, 2 * y], out[channel, y]
            for x in range(columns - 2):
                left, right = np.uint64(2 * x + 1), np.uint64(2 * x + 2)
                line[x + 1] = max(upper[left], upper[right], lower[left], lower[right])


@kernel
def _add_enlarged(fine: np.ndarray, coarse: np.ndarray) -> None:
    channels, rows, _ = fine.shape
    for channel in range(channels):
        for y in range(1, rows - 1):
            line, source = fine[channel, y], coarse[channel, (y + 1) // 2]
            for x in range(len(source) - 2):
                value = source[x + 1]
                line[np.uint64(2 * x + 1)] += value
                line[np.uint64(2 * x + 2)] += value
