"""Matrix products and convolutions in float32, on the calling thread.

BLAS would start threads of its own, which ignore `workers` and spin against Mottle's.
"""

import numpy as np

from mottle.compute.jit import kernel
from mottle.compute.vectors import LANES, filler, loader, store

# Four outputs by three registers of columns fill the sixteen registers that every x86 core has.
BLOCK = 3 * LANES
_load, _full = loader(BLOCK), filler(BLOCK)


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
            t0, t1 = _full(biases[o0]), _full(biases[o1])
            t2, t3 = _full(biases[o2]), _full(biases[o3])
            for k in range(len(source_starts)):
                values = _load(source, source_starts[k] + column)
                t0 += weights[o0, k] * values
                t1 += weights[o1, k] * values
                t2 += weights[o2, k] * values
                t3 += weights[o3, k] * values
            store(out, out_starts[o0] + column, max(t0, floor))
            store(out, out_starts[o1] + column, max(t1, floor))
            store(out, out_starts[o2] + column, max(t2, floor))
            store(out, out_starts[o3] + column, max(t3, floor))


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
