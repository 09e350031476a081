"""Matrix products and convolutions in float32, on the calling thread.

BLAS would start threads of its own, which ignore `workers` and spin against Mottle's.
"""

import numpy as np

from mottle.compute.jit import helper, kernel
from mottle.compute.vectors import LANES, filler, loader, store

# Four outputs by three registers of columns fill the sixteen registers that every x86 core has.
BLOCK = 3 * LANES
# LLVM spills a vector whose width is no power of two, so a block is a tuple of three.
_load, _full = loader(LANES), filler(LANES)


@helper
def _accumulate(totals: tuple, weight: np.float32, values: tuple) -> tuple:
    return (
        totals[0] + weight * values[0],
        totals[1] + weight * values[1],
        totals[2] + weight * values[2],
    )


@helper
def _store_block(out: np.ndarray, start: int, totals: tuple, floor: float) -> None:
    store(out, start, max(totals[0], floor))
    store(out, start + LANES, max(totals[1], floor))
    store(out, start + 2 * LANES, max(totals[2], floor))


@kernel
def weigh_rows(
    weights: np.ndarray,
    biases: np.ndarray,
    floor: float,
    source: np.ndarray,
    source_starts: np.ndarray,
    out: np.ndarray,
    out_starts: np.ndarray,
    start: int,
    stop: int,
) -> None:
    """Weighted sums of rows that start anywhere in `source`.

    `out[out_starts[o] + p] = max(floor, biases[o] + Σₖ weights[o, k]·source[source_starts[k] + p])`

    `source` and `out` are flat, and `p` runs from `start` to `stop`, at least `BLOCK` apart.
    Rows that are shifted views of one padded picture make this a convolution.
    """
    last = len(biases) - 1
    for block in range(start, stop, BLOCK):
        column = min(block, stop - BLOCK)  # A ragged end repeats some columns and rows.
        for o0 in range(0, last + 1, 4):
            o1, o2, o3 = min(o0 + 1, last), min(o0 + 2, last), min(o0 + 3, last)
            b0, b1 = _full(biases[o0]), _full(biases[o1])
            b2, b3 = _full(biases[o2]), _full(biases[o3])
            t0, t1, t2, t3 = (b0, b0, b0), (b1, b1, b1), (b2, b2, b2), (b3, b3, b3)
            for k in range(len(source_starts)):
                at = source_starts[k] + column
                values = _load(source, at), _load(source, at + LANES), _load(source, at + 2 * LANES)
                t0 = _accumulate(t0, weights[o0, k], values)
                t1 = _accumulate(t1, weights[o1, k], values)
                t2 = _accumulate(t2, weights[o2, k], values)
                t3 = _accumulate(t3, weights[o3, k], values)
            _store_block(out, out_starts[o0] + column, t0, floor)
            _store_block(out, out_starts[o1] + column, t1, floor)
            _store_block(out, out_starts[o2] + column, t2, floor)
            _store_block(out, out_starts[o3] + column, t3, floor)


def matmul(
    left: np.ndarray, right: np.ndarray, biases: np.ndarray | None = None, floor: float = -np.inf
) -> np.ndarray:
    """`maximum(left @ right + biases[:, None], floor)`. Fastest when `right` is wide.

    A column's result does not depend on its position, so tiles equal the whole to the last bit.
    """
    depth, width = right.shape
    if left.shape[1] != depth:
        raise ValueError(f"cannot multiply {left.shape} by {right.shape}")
    if width < BLOCK:
        padded = np.zeros((depth, BLOCK), np.float32)
        padded[:, :width] = right
        return np.ascontiguousarray(matmul(left, padded, biases, floor)[:, :width])
    out = np.empty((len(left), width), np.float32)
    weigh_rows(
        np.ascontiguousarray(left, np.float32),
        np.zeros(len(left), np.float32) if biases is None else biases,
        floor,
        np.ascontiguousarray(right, np.float32).reshape(-1),
        np.arange(0, depth * width, width),
        out.reshape(-1),
        np.arange(0, out.size, width),
        0,
        width,
    )
    return out
