"""The paper's fine level: interpolate each pixel from the nodes near it, then lower its stress.

The work goes down strips one pack wide, so a pixel's histogram lives only in the cache.
"""

import math
from dataclasses import dataclass

import numpy as np

from mottle.compute.elementary import fast_exp
from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, read, scratch
from mottle.compute.threads import run_each
from mottle.compute.vectors import if_less, root, write
from mottle.embedding.placement import descend, placement_room
from mottle.features.window_histograms import sum_windows, tally_row

# The rows of a strip that one thread takes. Each piece has the overhead of one window's height.
_PIECE_ROWS = 192
# The squared distance to a node that is masked or out of reach.
_FAR = 1e30
# Weights below the exponential of this count as 0.
_LEAST_EXPONENT = -30.0


@dataclass(frozen=True, eq=False)
class NodeGrid:
    """The nodes within reach of some `rows` of pixels: features (h, w, D), positions (h, w, d)."""

    features: np.ndarray
    positions: np.ndarray
    valid: np.ndarray
    stride: int
    reach: int
    rows: range


def embed_pixels(
    codes: np.ndarray,
    window: int,
    grid: NodeGrid,
    landmarks: tuple[np.ndarray, np.ndarray, np.ndarray],
    filtering: float,
    steps: int,
    out: np.ndarray,
    workers: int = 1,
) -> None:
    """Fill the grid's rows of `out` (d + 1, H, W): positions, then distances to a landmark.

    A pixel s starts at `Σ w(s,t)·u(t)` over the nodes t within `reach` strides each way, with
    `w(s,t) ∝ exp(−‖I(s)−I(t)‖² / filtering)`. With no `steps` it stays there. `landmarks` are
    features (L, D), positions (L, d) and weights (L,).
    """
    rows = grid.rows
    features, anchors, shares = landmarks
    size, dimensions = features.shape[1], anchors.shape[1]
    node_norms = np.where(grid.valid, np.einsum("ijk,ijk->ij", *[grid.features] * 2), _FAR)
    nodes = grid.features, node_norms.astype(np.float32), grid.positions, grid.stride, grid.reach
    marks = features, np.einsum("ij,ij->i", features, features), anchors, shares
    n_near = 2 * grid.reach * (PACK // grid.stride + 2 * grid.reach)

    def embed_piece(corner: tuple[int, int]) -> None:
        top, left = corner
        _embed_strip(
            codes, window, *nodes, *marks, np.float32(1 / filtering), steps,
            scratch(size + 1, (PACK + window + 15) // 16 * 16), np.full(size + 1, -1 - window),
            np.empty(size + 1, np.uint32), scratch(size, PACK), scratch(len(anchors), PACK),
            scratch(n_near, PACK), scratch(dimensions, PACK), scratch(1, PACK),
            placement_room(anchors), out, left, top, min(top + piece_rows, rows.stop), rows.start,
        )  # fmt: skip

    piece_rows = math.ceil(len(rows) / math.ceil(len(rows) / max(_PIECE_ROWS, 4 * window)))
    corners = [(y, x) for y in rows[::piece_rows] for x in range(0, codes.shape[2], PACK)]
    run_each(embed_piece, corners, workers)


@helper
def _squared_distances(
    counts: np.ndarray, used: np.ndarray, norms: np.ndarray, other: np.ndarray, other_norm: float
) -> np.ndarray:
    """`‖h‖² − 2·h·o + ‖o‖²` from a pack's histograms to one other. Counts make it exact."""
    product = full(0)
    for index in range(len(used)):
        product += read(counts, index, 0) * other[used[index]]
    return max(norms + other_norm - 2 * product, full(0))


@kernel
def _interpolate(
    counts: np.ndarray,
    used: np.ndarray,
    norms: np.ndarray,
    features: np.ndarray,
    node_norms: np.ndarray,
    node_positions: np.ndarray,
    stride: int,
    reach: int,
    sharpness: np.float32,
    y: int,
    left: int,
    weights: np.ndarray,
    positions: np.ndarray,
) -> None:
    """Start a pack at the mean of the nodes near each pixel, weighted by likeness."""
    top, first = y // stride, left // stride
    across = min((left + PACK - 1) // stride + 2 * reach, node_norms.shape[1]) - first
    for lane in range(PACK):
        positions[0, lane] = left + lane - first * stride
    offsets, nearest = read(positions, 0, 0), full(np.inf)
    for down in range(2 * reach):
        for right in range(across):
            row, column = top + down, first + right
            squares = _squared_distances(
                counts, used, read(norms, 0, 0), features[row, column], node_norms[row, column]
            )
            squares = if_less(offsets, (right + 1) * stride, squares, _FAR)
            squares = if_less(offsets, (right + 1 - 2 * reach) * stride, _FAR, squares)
            write(weights, down * across + right, 0, squares)
            nearest = min(nearest, squares)
    whole = full(0)
    for near in range(2 * reach * across):
        exponent = max((nearest - read(weights, near, 0)) * sharpness, _LEAST_EXPONENT)
        write(weights, near, 0, exponent)
        for lane in range(PACK):
            weights[near, lane] = fast_exp(weights[near, lane])
        weight = if_less(_LEAST_EXPONENT, exponent, read(weights, near, 0), 0)
        write(weights, near, 0, weight)
        whole += weight
    for axis in range(len(positions)):
        moment = full(0)
        for down in range(2 * reach):
            for right in range(across):
                position = node_positions[top + down, first + right, axis]
                moment += read(weights, down * across + right, 0) * position
        write(positions, axis, 0, moment / whole)


@kernel
def _embed_strip(
    codes: np.ndarray,
    window: int,
    node_features: np.ndarray,
    node_norms: np.ndarray,
    node_positions: np.ndarray,
    stride: int,
    reach: int,
    features: np.ndarray,
    landmark_norms: np.ndarray,
    anchors: np.ndarray,
    shares: np.ndarray,
    sharpness: np.float32,
    steps: int,
    tallies: np.ndarray,
    last_rows: np.ndarray,
    bins: np.ndarray,
    counts: np.ndarray,
    distances: np.ndarray,
    weights: np.ndarray,
    positions: np.ndarray,
    spare: np.ndarray,
    room: np.ndarray,
    out: np.ndarray,
    left: int,
    start: int,
    stop: int,
    grid_top: int,
) -> None:
    """Embed the pixels of rows `start` to `stop` in the pack of columns from `left`."""
    half, span = window // 2, PACK + window - 1
    for y in range(start - window + 1, stop):
        top = y - half
        tally_row(codes, top + window - 1, left - half, 1.0, tallies, span, last_rows)
        if y < start:
            continue
        used = bins[: sum_windows(tallies, last_rows, top, window, len(codes), bins, counts)]
        tally_row(codes, top, left - half, -1.0, tallies, span, last_rows)
        norms, nearest = full(0), full(np.inf)
        for index in range(len(used)):
            norms += read(counts, index, 0) * read(counts, index, 0)
        write(spare, 0, 0, norms)
        _interpolate(
            counts, used, spare, node_features, node_norms, node_positions,
            stride, reach, sharpness, y - grid_top, left, weights, positions,
        )  # fmt: skip
        for mark in range(len(features)):
            squares = _squared_distances(counts, used, norms, features[mark], landmark_norms[mark])
            write(distances, mark, 0, root(squares))
            nearest = min(nearest, squares)
        if steps:  # Literal bounds would compile `descend` a second time.
            zero = left - left
            descend(distances, anchors, shares, steps, room, positions, spare, zero, zero + 1)
        write(spare, 0, 0, root(nearest))
        for axis in range(len(out)):
            source, target = (
                positions[axis] if axis < len(positions) else spare[0],
                out[axis, y, left:],
            )
            for lane in range(min(PACK, len(target))):
                target[lane] = source[lane]
