"""Embed the blocks by MDS, and split them into too many clusters by fuzzy c-means."""

from dataclasses import dataclass

import numpy as np

from mottle.clustering.seeds import choose_seeds
from mottle.clustering.sweep import converge, memberships_of
from mottle.compute.packs import padded
from mottle.compute.products import matmul
from mottle.core.errors import MottleError, check_table
from mottle.embedding.placement import place
from mottle.embedding.stress import distances_between, minimise_stress
from mottle.embedding.whitening import AXES, structured_axes
from mottle.features.grids import blur, flat, winners
from mottle.features.places import nearby_pairs, spread
from mottle.features.texture import MOST_FEATURES
from mottle.methods.refined.sample import BlockSample, as_rows

_LANDMARKS = 32
# The grain is measured on pairs of windows that lie the second number of quarter windows apart.
_PAIRS, _LAG = 1024, 3
# Centres are fitted on so many blocks, or on so many for each cluster if that is more.
_CALM_BLOCKS, _BLOCKS_PER_CLUSTER = 640, 16
# In eight dimensions, a fuzzifier of 2 would draw the centres together.
_FUZZIFIER = 1.5
# An axis is needed if the image varies along it this many times as much as one texture does.
_NEEDED_VARIANCE = 3.0


@dataclass(frozen=True, eq=False)
class Embedder:
    """Metric MDS of the features' Mahalanobis distances.

    `axes` (8, D + 1) takes weighted features to where those distances are Euclidean. There,
    points are placed against `landmarks` (L, 8), which lie at `positions` (L, d).
    """

    axes: np.ndarray
    landmarks: np.ndarray
    positions: np.ndarray

    def __post_init__(self) -> None:
        check_table("the embedding's axes", self.axes, (AXES, MOST_FEATURES))
        check_table("the landmarks", self.landmarks, (_LANDMARKS, AXES))
        check_table("the landmarks' positions", self.positions, (_LANDMARKS, AXES))
        sizes = len(self.axes), self.landmarks.shape[1], len(self.positions)
        if sizes != (AXES, AXES, len(self.landmarks)) or self.positions.shape[1] < 3:
            raise MottleError("the embedding's axes, landmarks and positions do not match")

    def place(self, points: np.ndarray, workers: int = 1) -> np.ndarray:
        """Positions (d, n) of points (8, n)."""
        distances = distances_between(self.landmarks, points)
        start = points[: self.positions.shape[1]]
        return place(distances, self.positions, start, steps=1, workers=workers)[0]


def seed_clusters(
    sample: BlockSample, floor: np.ndarray, count: int, calm_share: float, rng: np.random.Generator
) -> tuple[Embedder, np.ndarray]:
    """The embedding, and each block's cluster (h, w) among up to `count` in it.

    Centres are fitted on the `calm_share` of the blocks where the embedding changes least.
    """
    smooth = flat(sample.smooth)
    first, second = nearby_pairs(sample.valid, max(1, round(_LAG * sample.reach)), _PAIRS, rng)
    steps = as_rows(smooth.take(first, axis=1) - smooth.take(second, axis=1))
    axes = structured_axes(as_rows(smooth.take(sample.few_places, axis=1)), steps, floor)
    points = matmul(axes, smooth)
    calm = _calm_places(points.reshape(AXES, *sample.valid.shape), sample, calm_share)
    calm = spread(calm, max(_CALM_BLOCKS, _BLOCKS_PER_CLUSTER * count), rng)
    weights = padded(np.ones((1, len(calm))))
    embedder = Embedder(sample.uncentred(axes), *_fit_landmarks(points[:, calm], weights, rng))

    points = embedder.place(points)
    columns = padded(points[:, calm])
    seeds = columns.T[choose_seeds(columns, weights, count, rng)]
    centers = converge(columns, weights, seeds, _FUZZIFIER, tol=0.02, max_iter=8)[0]
    labels = winners(memberships_of(points, centers, _FUZZIFIER))
    return embedder, labels.astype(np.intp).reshape(sample.valid.shape)


def _fit_landmarks(
    points: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Landmarks among points (8, n), and their positions in as many dimensions as they need."""
    columns = padded(points)
    landmarks = np.ascontiguousarray(columns.T[choose_seeds(columns, weights, _LANDMARKS, rng)])
    needed = max(3, np.count_nonzero(points.var(axis=1) > _NEEDED_VARIANCE))
    distances = distances_between(landmarks, landmarks.T)
    np.fill_diagonal(distances, 0)
    return landmarks, minimise_stress(distances, landmarks[:, :needed], max_iter=3)


def _calm_places(points: np.ndarray, sample: BlockSample, share: float) -> np.ndarray:
    """The blocks where the embedding changes least, so that few are mixtures along a border."""
    change = np.zeros((1, *points.shape[1:]), np.float32)
    change[0, 1:-1] = np.square(points[:, 2:] - points[:, :-2]).sum(axis=0)
    change[0, :, 1:-1] += np.square(points[:, :, 2:] - points[:, :, :-2]).sum(axis=0)
    change = blur(change * sample.weights, 1.0).take(sample.places)
    if len(change) < _CALM_BLOCKS // 2:
        return sample.places
    return sample.places[change <= np.sort(change)[int(share * len(change))]]
