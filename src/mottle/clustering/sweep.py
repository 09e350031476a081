"""The two updates of fuzzy c-means, fused in one pass over columns of points."""

import numpy as np

from mottle.compute.elementary import fast_exp, fast_log
from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, padded, read, scratch
from mottle.compute.threads import run_each
from mottle.compute.vectors import largest, root, total, write

# Points whose weights are kept until their sums are taken: both stay in the cache.
_CHUNK = 512
# Multiplications in one thread's piece of a pass, about 0.1 ms.
_BAND_WORK = 3_000_000
# Keeps a point that lies on a centre from dividing by zero.
_TINY = 1e-30
# Memberships are clamped to this, since smaller ones have denormal powers, which are slow.
_LEAST_SHARE = 1e-9
_LEAST_EXPONENT = np.float32(-60)
_NO_WEIGHTS = np.zeros((0, 0), np.float32)


def converge(
    columns: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    m: float,
    tol: float,
    max_iter: int,
    workers: int = 1,
) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Alternate the updates until no membership moves by `tol`.

    `columns` (d, n) and `weights` (1, n) are padded to whole packs. Returns the centres (K, d),
    their memberships (K, n), the number of iterations and the objective.
    """
    centers = np.array(centers, np.float32, order="C")
    memberships = scratch(len(centers), columns.shape[1])
    bands = _bands(columns, centers)
    rounds = max_iter if len(bands) == 1 else 1

    def sweep(band: tuple[int, int]) -> tuple[np.ndarray, int, float, float]:
        sums = np.empty((len(centers), len(columns) + 1))
        room = scratch(2, len(centers), _CHUNK)
        state = columns, weights, centers, float(m), float(tol), rounds, memberships, sums, room
        return sums, *_sweep(*state, *band)

    n_iter = 0
    while True:
        sums, done, changes, objectives = zip(*run_each(sweep, bands, workers), strict=True)
        n_iter += done[0]
        if n_iter >= max_iter or (n_iter > 1 and max(changes) < tol):
            return centers, memberships, n_iter, sum(objectives)
        _move_centers(np.sum(sums, axis=0), centers)


def memberships_of(
    columns: np.ndarray, centers: np.ndarray, m: float, workers: int = 1
) -> np.ndarray:
    """Memberships (K, n) of points (d, n) in given centres (K, d), all of a size near 1..1e6.

    `uᵢⱼ = 1 / Σₖ (‖xᵢ−vⱼ‖ / ‖xᵢ−vₖ‖)^(2/(m−1))`. Unless n is whole packs, the result is a view.
    """
    if len(columns) != centers.shape[1]:
        raise ValueError(f"centres {centers.shape} do not fit points {columns.shape}")
    points, centers = padded(columns), np.array(centers, np.float32, order="C")
    out = np.empty((len(centers), points.shape[1]), np.float32)

    def sweep(band: tuple[int, int]) -> None:
        room = scratch(2, len(centers), _CHUNK)
        _sweep(points, _NO_WEIGHTS, centers, float(m), 0.0, 1, out, np.empty((0, 0)), room, *band)

    run_each(sweep, _bands(points, centers), workers)
    return out[:, : columns.shape[1]]


def _bands(columns: np.ndarray, centers: np.ndarray) -> list[tuple[int, int]]:
    count = columns.shape[1]
    size = (_BAND_WORK // (len(centers) * (len(columns) + 5)) // _CHUNK + 1) * _CHUNK
    size *= 1 + count // (64 * size)
    return [(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


@helper
def squared_distances(columns: np.ndarray, at: int, others: np.ndarray, other: int) -> np.ndarray:
    """From the pack of points `columns[:, at:]` to the point `others[other]`."""
    squares = full(0)
    for axis in range(len(columns)):
        gap = read(columns, axis, at) - others[other, axis]
        squares += gap * gap
    return squares


@helper
def _raise(room: np.ndarray, width: int, power: float) -> None:
    """Raise shares to a power, in place. Those that m = 2 and m = 1.5 need take no logarithm."""
    for row in range(len(room)):
        if power == 2 or power == 1.5:
            for at in range(0, width, PACK):
                share = max(read(room, row, at), _LEAST_SHARE)
                write(room, row, at, share * (share if power == 2 else root(share)))
        elif power != 1:
            for at in range(width):
                exponent = np.float32(power) * fast_log(max(room[row, at], np.float32(_TINY)))
                raised = fast_exp(exponent)
                room[row, at] = raised if exponent > _LEAST_EXPONENT else np.float32(0)


@helper
def _add_up(
    columns: np.ndarray,
    weights: np.ndarray,
    first: int,
    width: int,
    powers: np.ndarray,
    squared: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add a chunk's `uᵐ·x` and `uᵐ` to `sums`, and return its `Σ uᵐ·‖x−v‖²`."""
    objective = full(0)
    for cluster in range(len(sums)):
        mass = full(0)
        for at in range(0, width, PACK):
            pull = read(powers, cluster, at) * read(weights, 0, first + at)
            write(powers, cluster, at, pull)
            mass += pull
            objective += pull * read(squared, cluster, at)
        sums[cluster, len(columns)] += total(mass)
    for axis in range(len(columns)):
        for cluster in range(len(sums)):
            moment = full(0)
            for at in range(0, width, PACK):
                moment += read(powers, cluster, at) * read(columns, axis, first + at)
            sums[cluster, axis] += total(moment)
    return total(objective)


@kernel
def _move_centers(sums: np.ndarray, centers: np.ndarray) -> None:
    """`vⱼ = Σᵢ uᵢⱼᵐ xᵢ / Σᵢ uᵢⱼᵐ`; the divisor is the last of each row of sums."""
    dimensions = centers.shape[1]
    for cluster in range(len(centers)):
        if sums[cluster, dimensions] > 0:
            for axis in range(dimensions):
                centers[cluster, axis] = sums[cluster, axis] / sums[cluster, dimensions]


@kernel
def _sweep(
    columns: np.ndarray,
    weights: np.ndarray,
    centers: np.ndarray,
    m: float,
    tol: float,
    rounds: int,
    memberships: np.ndarray,
    sums: np.ndarray,
    room: np.ndarray,
    start: int,
    stop: int,
) -> tuple[int, float, float]:
    """Update memberships and sum up for the next centres, which are moved only between rounds.

    Returns the rounds made, the last one's largest change of a membership, and its objective.
    With no weights there are no sums.
    """
    n_clusters, dimensions = centers.shape
    shares, squared = room[0], room[1]
    done = 0
    while True:
        change, objective = full(0), 0.0
        for cluster in range(len(sums)):
            for axis in range(dimensions + 1):
                sums[cluster, axis] = 0
        for first in range(start, stop, _CHUNK):
            width = min(_CHUNK, stop - first)
            for at in range(0, width, PACK):
                nearest = full(np.inf)
                for cluster in range(n_clusters):
                    squares = squared_distances(columns, first + at, centers, cluster) + _TINY
                    write(squared, cluster, at, squares)
                    nearest = min(nearest, squares)
                for cluster in range(n_clusters):
                    write(shares, cluster, at, nearest / read(squared, cluster, at))
            _raise(shares, width, 1 / (m - 1))
            for at in range(0, width, PACK):
                whole = full(0)
                for cluster in range(n_clusters):
                    whole += read(shares, cluster, at)
                scale = 1 / whole
                counts = min(read(weights, 0, first + at) / _TINY, 1) if len(weights) else full(0)
                for cluster in range(n_clusters):
                    share = read(shares, cluster, at) * scale
                    if len(weights):
                        moved = (share - read(memberships, cluster, first + at)) * counts
                        change = max(change, max(moved, 0 - moved))
                    write(memberships, cluster, first + at, share)
                    write(shares, cluster, at, share)
            if len(weights):
                _raise(shares, width, m)
                objective += _add_up(columns, weights, first, width, shares, squared, sums)
        done += 1
        if done >= rounds or (done > 1 and largest(change) < tol):
            return done, largest(change), objective
        _move_centers(sums, centers)
