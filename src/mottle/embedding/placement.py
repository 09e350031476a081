"""Place points against fixed landmarks, each on its own, by conjugate gradient on stress."""

import numpy as np

from mottle.clustering.sweep import squared_distances
from mottle.compute.jit import helper, kernel
from mottle.compute.packs import PACK, full, padded, read, scratch
from mottle.compute.threads import run_bands
from mottle.compute.vectors import if_less, root, write

# Keeps a point that lies on a landmark from dividing by zero.
_TINY = 1e-20
# The majorisation step is safe but short. A step may be this many times as long, and the limit
# grows after each step that lowers the stress.
_TRUST = 3.0
_TRUST_GROWTH = 1.5
# The sections of a kernel's scratch array. The first two have a row for each landmark, and the rest
# a row for each axis.
_RATIO, _INVERSE, _HERE, _GRADIENT, _BEST, _BEST_GRADIENT, _DIRECTION = range(7)


def place(
    distances: np.ndarray,
    landmarks: np.ndarray,
    start: np.ndarray | None = None,
    *,
    weights: np.ndarray | None = None,
    steps: int = 3,
    workers: int = 1,
) -> tuple[np.ndarray, np.ndarray]:
    """Positions (d, n) that minimise each point's stress `Σₗ wₗ (‖x − yₗ‖ − δₗ)²`, and that stress.

    `distances` δ is (L, n) and `landmarks` y is (L, d). `weights` sum to 1, and are equal by
    default. `start` (d, n) is by default the triangulation. The stress is that before a last
    majorisation step, which can only lower it. Unless n is whole packs, the results are views.
    """
    count = distances.shape[1]
    landmarks = np.require(landmarks, np.float32, ["C", "W"])
    if weights is None:
        weights = np.full(len(landmarks), 1 / len(landmarks), np.float32)
    if start is None:
        start = triangulate(distances, landmarks)
    if not (len(landmarks) == len(distances) == len(weights) and len(start) == landmarks.shape[1]):
        raise ValueError(f"landmarks {landmarks.shape} do not fit distances {distances.shape}")
    distances, shares = padded(distances), np.require(weights, np.float32, ["C", "W"])
    positions = np.zeros((len(start), distances.shape[1]), np.float32)
    positions[:, :count] = start
    stress = np.empty((1, distances.shape[1]), np.float32)

    def run(first: int, last: int) -> None:
        room = placement_room(landmarks)
        descend(distances, landmarks, shares, steps, room, positions, stress, first, last)

    cost = len(landmarks) * (1 + steps) * (3 + len(start)) // 2
    run_bands(run, rows=distances.shape[1] // PACK, row_cost=cost, workers=workers)
    return positions[:, :count], stress[0, :count]


def triangulate(distances: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Positions (d, n) whose squared distances to landmarks fit best, up to a constant."""
    from mottle.compute.products import matmul

    points = landmarks.astype(np.float64)
    middle = points.mean(axis=0)
    points -= middle
    inverse = np.linalg.pinv(points.T @ points, rcond=1e-5, hermitian=True) @ points.T / 2
    offsets = middle + inverse @ np.square(points).sum(axis=1)
    return matmul(-inverse, np.square(distances), offsets.astype(np.float32))


def placement_room(landmarks: np.ndarray) -> np.ndarray:
    """Working memory for one thread of `descend`."""
    return scratch(_DIRECTION + 1, max(landmarks.shape), PACK)


@helper
def _measure(
    distances: np.ndarray, at: int, landmarks: np.ndarray, weights: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """The stress at `_HERE`. Half its gradient, `Σ w·(1 − δ/r)·(x − y)`, goes to `_GRADIENT`."""
    here, ratios, inverses = room[_HERE, : landmarks.shape[1]], room[_RATIO], room[_INVERSE]
    stress = full(0)
    for landmark in range(len(landmarks)):
        squares = squared_distances(here, 0, landmarks, landmark) + _TINY
        inverse = 1 / root(squares)
        excess = squares * inverse - read(distances, landmark, at)
        weighted = excess * weights[landmark]
        stress += weighted * excess
        write(ratios, landmark, 0, weighted * inverse)
        write(inverses, landmark, 0, inverse)
    for axis in range(len(here)):
        slope, position = full(0), read(here, axis, 0)
        for landmark in range(len(landmarks)):
            slope += read(ratios, landmark, 0) * (position - landmarks[landmark, axis])
        write(room[_GRADIENT], axis, 0, slope)
    return stress


@helper
def _curvature(landmarks: np.ndarray, weights: np.ndarray, room: np.ndarray) -> np.ndarray:
    """Half the stress's second derivative along `_DIRECTION`, over that of its majoriser."""
    direction, ratios, inverses = room[_DIRECTION], room[_RATIO], room[_INVERSE]
    length, along = full(_TINY), full(0)
    for axis in range(landmarks.shape[1]):
        length += read(direction, axis, 0) * read(direction, axis, 0)
        along += read(direction, axis, 0) * read(room[_HERE], axis, 0)
    across, radial = full(0), full(0)
    for landmark in range(len(landmarks)):
        outward = along
        for axis in range(landmarks.shape[1]):
            outward -= read(direction, axis, 0) * landmarks[landmark, axis]
        outward *= read(inverses, landmark, 0)
        ratio = read(ratios, landmark, 0)
        across += ratio
        radial += (weights[landmark] - ratio) * outward * outward
    return across + radial / length


@kernel
def descend(
    distances: np.ndarray,
    landmarks: np.ndarray,
    weights: np.ndarray,
    steps: int,
    room: np.ndarray,
    positions: np.ndarray,
    stresses: np.ndarray,
    first: int,
    last: int,
) -> None:
    """Polak–Ribière steps of Newton's length for packs `first` to `last`, in place.

    A step that raises a point's stress is undone, and a majorisation step is taken instead.
    """
    here, gradient, direction = room[_HERE], room[_GRADIENT], room[_DIRECTION]
    best, best_gradient = room[_BEST], room[_BEST_GRADIENT]
    dimensions = landmarks.shape[1]
    for at in range(first * PACK, last * PACK, PACK):
        for axis in range(dimensions):
            write(here, axis, 0, read(positions, axis, at))
            write(best, axis, 0, read(positions, axis, at))
            write(best_gradient, axis, 0, full(0))
            write(direction, axis, 0, full(0))
        least, trust = full(np.inf), full(_TRUST)
        for step in range(steps + 1):
            stress = _measure(distances, at, landmarks, weights, room)
            before, gain = full(_TINY), full(0)
            for axis in range(dimensions):
                old = read(best_gradient, axis, 0)
                new = if_less(stress, least, read(gradient, axis, 0), old)
                before += old * old
                gain += new * (new - old)
                write(best_gradient, axis, 0, new)
                write(
                    best, axis, 0, if_less(stress, least, read(here, axis, 0), read(best, axis, 0))
                )
            if step < steps:
                keep, slope, length = min(max(gain / before, 0), 4), full(0), full(_TINY)
                for axis in range(dimensions):
                    heading = keep * read(direction, axis, 0) - read(best_gradient, axis, 0)
                    write(direction, axis, 0, heading)
                    slope += heading * read(best_gradient, axis, 0)
                    length += heading * heading
                bend = max(_curvature(landmarks, weights, room), 1 / trust)
                trust = if_less(stress, least, trust * _TRUST_GROWTH, _TRUST)
                stride = slope / (length * if_less(stress, least, min(bend, 1), 1))
                for axis in range(dimensions):
                    write(here, axis, 0, read(best, axis, 0) - stride * read(direction, axis, 0))
            least = min(stress, least)
        write(stresses, 0, at, least)
        for axis in range(dimensions):
            write(positions, axis, at, read(best, axis, 0) - read(best_gradient, axis, 0))
