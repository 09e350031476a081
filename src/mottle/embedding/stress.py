"""Metric MDS on all pairs of a few points: conjugate gradient on stress."""

import numpy as np

from mottle.compute.eigen import leading_axes, oriented
from mottle.compute.packs import PACK, padded, whole_packs
from mottle.compute.products import matmul
from mottle.embedding.placement import descend, placement_room

# Extra directions and rounds of the subspace iteration that finds the principal axes.
_SPARE_AXES = 4
_POWER_ROUNDS = 3
# A line search may go this many times as far as its trial step.
_FARTHEST_SEARCH = 8.0


def distances_between(landmarks: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Euclidean distances (L, n) from landmarks (L, D) to points (D, n), both near the origin."""
    norms = np.square(landmarks, dtype=np.float32).sum(axis=1)
    squares = matmul(-2 * landmarks, columns, norms)
    squares += np.einsum("ij,ij->j", columns, columns)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)


def classical_scaling(points: np.ndarray, dimensions: int) -> np.ndarray:
    """Torgerson's solution (n, d) for points (n, D), which is their principal components."""
    centred = (points - points.mean(axis=0)).astype(np.float32)
    spread = matmul(centred.T, centred).astype(np.float64)
    axes = leading_axes(spread, dimensions, spare=_SPARE_AXES, rounds=_POWER_ROUNDS)
    axes = oriented(axes.T).T
    positions = np.zeros((len(points), dimensions), np.float32)
    positions[:, : axes.shape[1]] = matmul(axes.T, centred.T).T
    return positions


def minimise_stress(
    distances: np.ndarray, start: np.ndarray, *, tol: float = 1e-3, max_iter: int = 100
) -> np.ndarray:
    """Positions (n, d) that minimise `Σᵢⱼ (‖xᵢ − xⱼ‖ − δᵢⱼ)²`, by Polak–Ribière from `start`.

    It stops when an iteration lowers the stress by less than `tol` of itself.
    """
    measure = _AllPairs(distances, start)
    here = np.array(start, np.float32, order="C")
    stress, gradient = measure(here)
    direction, stride = -gradient, 2.0
    for _ in range(max_iter):
        slope = _dot(gradient, direction)
        if slope >= 0:
            break
        there = here + stride * direction
        lower, turned = measure(there)
        # The secant of the two slopes estimates the minimum. It need not be exact.
        reach = slope / min(slope - _dot(turned, direction), slope / _FARTHEST_SEARCH)
        if not (0.7 < reach < 1.4 and lower < stress):
            there = here + stride * reach * direction
            lower, turned = measure(there)
        stride *= reach
        if lower >= stress:  # Fall back on majorisation, which never raises the stress.
            there, direction, stride = here - gradient, np.zeros_like(here), 2.0
            lower, turned = measure(there)
        keep = max(_dot(turned, turned - gradient) / _dot(gradient, gradient), 0)
        direction = keep * direction - turned
        if _dot(direction, turned) >= 0:
            direction = -turned
        settled = stress - lower <= tol * stress
        here, stress, gradient = there, lower, turned
        if settled:
            break
    return here


def _dot(left: np.ndarray, right: np.ndarray) -> float:
    return float(np.vdot(left, right))


class _AllPairs:
    """The stress of positions, and its gradient, scaled so that a unit step is majorisation's."""

    def __init__(self, distances: np.ndarray, start: np.ndarray) -> None:
        count = len(start)
        if distances.shape not in ((count, count), (count, whole_packs(count))):
            raise ValueError(f"distances {distances.shape} do not fit {count} positions")
        self._distances = padded(distances)
        self._weights = np.full(count, 1 / count, np.float32)
        self._moved = np.zeros((start.shape[1], self._distances.shape[1]), np.float32)
        self._stresses = np.empty_like(self._moved[:1])
        self._room = placement_room(start)

    def __call__(self, positions: np.ndarray) -> tuple[float, np.ndarray]:
        count, moved = len(positions), self._moved
        moved[:, :count] = positions.T
        descend(
            self._distances, positions, self._weights, 0, self._room,
            moved, self._stresses, 0, moved.shape[1] // PACK,
        )  # fmt: skip
        gradient = np.subtract(positions, moved[:, :count].T, order="C")
        return float(self._stresses[0, :count].sum()), gradient
