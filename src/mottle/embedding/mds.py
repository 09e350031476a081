"""Metric MDS for any number of points: embed landmarks, then place the rest against them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.compute.limits import one_blas_thread
from mottle.compute.points import Frame, as_generator, as_points
from mottle.compute.threads import count_workers, run_each
from mottle.core.errors import MottleError, check_number, check_whole
from mottle.embedding.placement import place
from mottle.embedding.stress import classical_scaling, distances_between, minimise_stress

# All pairs of landmarks are held: 64 MB at this count.
MOST_LANDMARKS = 4096
# Distances held at a time by one thread, so that they stay in its cache.
_PIECE_DISTANCES = 1 << 18


@dataclass(frozen=True, eq=False)
class LandmarkEmbedding:
    """A fitted metric MDS, as `fit_mds` returns it.

    Attributes
    ----------
    landmarks : (L, D) array
        The sampled points.
    positions : (L, d) array
        Their embedded positions, whose distances approximate those between the landmarks.
    """

    landmarks: np.ndarray
    positions: np.ndarray

    def __post_init__(self) -> None:
        as_points(self.landmarks, "landmarks")
        if len(as_points(self.positions, "positions")) != len(self.landmarks):
            raise MottleError("the embedding must have one position for each landmark")

    def transform(self, points: Any, *, steps: int = 8, workers: int | None = None) -> np.ndarray:
        """Embed points. Each point's position is independent of the others in the batch.

        Parameters
        ----------
        points : (n, D) array
            The points, one to a row.
        steps : int
            The steps of conjugate gradient on each point's stress against the landmarks.
        workers : int, optional
            The number of threads: all cores by default.

        Returns
        -------
        (n, d) array
        """
        points, workers = (
            as_points(points, dimensions=self.landmarks.shape[1]),
            count_workers(workers),
        )
        check_whole("steps", steps, least=0)
        frame = Frame.around(self.landmarks)
        landmarks = frame.inside(self.landmarks)
        positions = (self.positions / frame.unit).astype(np.float32)
        out = np.empty((len(points), positions.shape[1]))
        size = max(_PIECE_DISTANCES // len(landmarks) // 64, 4) * 64

        def place_piece(start: int) -> None:
            piece = out[start : start + size]
            distances = distances_between(landmarks, frame.columns(points[start : start + size]))
            piece[:] = place(distances, positions, steps=int(steps))[0].T[: len(piece)]
            piece *= frame.unit

        run_each(place_piece, range(0, len(points), size), workers)
        return out


@one_blas_thread()
def fit_mds(
    points: Any,
    n_components: int = 3,
    *,
    n_landmarks: int = 512,
    tol: float = 1e-4,
    max_iter: int = 200,
    rng: int | np.random.Generator | None = 0,
) -> LandmarkEmbedding:
    """Fit metric multidimensional scaling (MDS) on a random sample of the points.

    It minimises the stress of all pairs in the sample. The result's `transform` then embeds any
    points, in time and memory proportional to their number.

    Parameters
    ----------
    points : (n, D) array
        The points, one to a row.
    n_components : int
        The dimensions of the embedding.
    n_landmarks : int
        The sample's size. More landmarks give a lower stress. The time grows with their square
        here, and in proportion in `transform`.
    tol, max_iter
        Stop when the stress falls by less than this fraction, or after this many iterations.
    rng : int, numpy.random.Generator or None
        The seed for sampling.

    Examples
    --------
    >>> triangle = np.array([[0, 0, 7], [3, 0, 7], [0, 4, 7]])
    >>> flat = fit_mds(triangle, 2).transform(triangle)
    >>> round(float(np.linalg.norm(flat[1] - flat[2])), 3)
    5.0
    """
    points = as_points(points)
    check_whole("n_components", n_components, most=1024)
    check_whole("n_landmarks", n_landmarks, most=MOST_LANDMARKS)
    check_whole("max_iter", max_iter, least=0)
    check_number("tol", tol, least=0)
    if len(points) > n_landmarks:
        points = points[as_generator(rng).choice(len(points), n_landmarks, replace=False)]
    frame = Frame.around(points)
    inside = frame.inside(points)
    distances = distances_between(inside, inside.T)
    np.fill_diagonal(distances, 0)
    start = classical_scaling(inside, n_components)
    positions = minimise_stress(distances, start, tol=tol, max_iter=max_iter)
    return LandmarkEmbedding(points.astype(np.float64), positions.astype(np.float64) * frame.unit)
