"""Packs: `PACK` points in one vector, for kernels whose other loops are short."""

import math

import numpy as np

from mottle.compute.vectors import LANES, filler, reader

# Four registers, which hides the delay of each instruction.
PACK = 4 * LANES
read, full = reader(PACK), filler(PACK)


def whole_packs(count: int) -> int:
    """`count`, rounded up to a multiple of `PACK`."""
    return -(-count // PACK) * PACK


def padded(rows: np.ndarray) -> np.ndarray:
    """Rows as kernels read them: writable, contiguous float32, with zeros up to whole packs."""
    count = rows.shape[-1]
    if count % PACK == 0:
        return np.require(rows, np.float32, ["C", "W"])
    out = np.zeros((*rows.shape[:-1], whole_packs(count)), np.float32)
    out[..., :count] = rows
    return out


def scratch(*shape: int) -> np.ndarray:
    """Zeroed float32 that starts on a cache line, where packs load twice as fast."""
    room = np.zeros(math.prod(shape) + 16, np.float32)
    skip = -room.__array_interface__["data"][0] % 64 // 4
    return room[skip : skip - 16].reshape(shape)
