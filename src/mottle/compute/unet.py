"""A small U-Net, and its inference on threads with no library of networks."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from mottle.compute.convolution import convolve
from mottle.compute.jit import kernel
from mottle.compute.products import matmul
from mottle.compute.threads import run_each

# Larger grids run in blocks of this side, which bounds memory and keeps layers in the cache.
_BLOCK = 448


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


def unet(layers: Layers, maps: Any, widths: Sequence[int]) -> list[Any]:
    """The last layer on each grid, from the finest. `widths` are the channels at each halving."""
    found = []
    for depth, width in enumerate(widths):
        maps = layers.convolve(f"down{depth}", layers.shrink(maps) if depth else maps, width)
        maps = layers.convolve(f"deep{depth}", maps, width)
        found.append(maps)
    for depth in reversed(range(len(widths) - 1)):
        lifted = layers.mix(f"lift{depth}", found[depth + 1], widths[depth])
        maps = layers.add_enlarged(found[depth], lifted)
        found[depth] = layers.convolve(f"up{depth}", maps, widths[depth])
    return found


def reach_of(widths: Sequence[int]) -> tuple[int, int]:
    """Outputs depend on inputs within the first number, and on the origin modulo the second."""
    alignment = 2 ** (len(widths) - 1)
    return 6 * alignment, alignment


def run_network(
    network: Callable[[Layers, Any], Sequence[Any]],
    widths: Sequence[int],
    weights: Mapping[str, np.ndarray],
    inputs: np.ndarray,
    outputs: Sequence[np.ndarray],
    workers: int,
) -> None:
    """Fill `outputs`, each on a grid half as fine as the last, from `inputs` (C, h, w)."""
    radius, alignment = reach_of(widths)

    def run_block(corner: tuple[int, int]) -> None:
        top, left = corner
        y, x = min(top, radius), min(left, radius)
        block = inputs[:, top - y : top + _BLOCK + radius, left - x : left + _BLOCK + radius]
        layers = _Inference(weights, max(1, workers // len(corners)))
        for depth, part in enumerate(network(layers, _framed(block, alignment))):
            side = _BLOCK >> depth
            core = outputs[depth][:, top >> depth :, left >> depth :][:, :side, :side]
            part = part[:, 1 + (y >> depth) :, 1 + (x >> depth) :]
            core[:] = part[:, : core.shape[1], : core.shape[2]]

    _, height, width = inputs.shape
    corners = [(y, x) for y in range(0, height, _BLOCK) for x in range(0, width, _BLOCK)]
    run_each(run_block, corners, workers)


def chances_of(odds: np.ndarray) -> np.ndarray:
    """From log-odds."""
    return 1 / (1 + np.exp(-odds.clip(-30, 30)))


def _framed(block: np.ndarray, alignment: int) -> np.ndarray:
    """The block, extended by its last row and column to a size that halves, in a frame of zeros."""
    channels, height, width = block.shape
    # The coarsest layer must be wide enough to convolve.
    rows, columns = (max(side + -side % alignment, 8 * alignment) for side in (height, width))
    framed = np.zeros((channels, rows + 2, columns + 2), np.float32)
    inner = framed[:, 1:-1, 1:-1]
    inner[:, :height, :width] = block
    inner[:, :height, width:] = block[:, :, -1:]
    inner[:, height:] = inner[:, height - 1 : height]
    return framed


class _Inference:
    """`Layers` on (C, h + 2, w + 2) arrays, whose frame of zeros lets rows run end to end."""

    def __init__(self, weights: Mapping[str, np.ndarray], workers: int) -> None:
        self._weights, self._workers = weights, workers

    def convolve(self, name: str, maps: np.ndarray, channels: int) -> np.ndarray:
        return convolve(maps, self._weights[name], self._weights[f"{name}_b"], self._workers)

    def mix(self, name: str, maps: np.ndarray, channels: int) -> np.ndarray:
        """Its frame is not zeros, so it is only for adding, or as an output."""
        mixed = matmul(self._weights[name], maps.reshape(len(maps), -1), self._weights[f"{name}_b"])
        return mixed.reshape(channels, *maps.shape[1:])

    def shrink(self, maps: np.ndarray) -> np.ndarray:
        channels, rows, columns = maps.shape
        out = np.zeros((channels, rows // 2 + 1, columns // 2 + 1), np.float32)
        _shrink(maps, out)
        return out

    def add_enlarged(self, fine: np.ndarray, coarse: np.ndarray) -> np.ndarray:
        _add_enlarged(fine, coarse)
        return fine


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
