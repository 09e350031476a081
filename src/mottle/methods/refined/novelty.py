"""Tell features that are unlike all those of the fit."""

from dataclasses import dataclass

import numpy as np

from mottle.compute.products import matmul
from mottle.core.errors import MottleError, check_table
from mottle.embedding.stress import distances_between
from mottle.embedding.whitening import whitener
from mottle.features.grids import flat
from mottle.features.texture import MOST_FEATURES
from mottle.methods.refined.partition import Partition
from mottle.methods.refined.scorer import MOST_CLUSTERS

# A class reaches this much further than all but the farthest share of its own blocks.
_MARGIN, _FARTHEST_SHARE = 1.5, 0.01
_LEAST_RADIUS = 3.0


@dataclass(frozen=True, eq=False)
class Familiar:
    """Balls with `centers` (R, D) and `radii` (R,) that hold the fit's whitened features."""

    whiten: np.ndarray
    centers: np.ndarray
    radii: np.ndarray

    def __post_init__(self) -> None:
        check_table("the whitening", self.whiten, (MOST_FEATURES, MOST_FEATURES))
        check_table("the classes' centres", self.centers, (MOST_CLUSTERS, MOST_FEATURES))
        check_table("the classes' radii", self.radii, (MOST_CLUSTERS,))
        if self.centers.shape != (len(self.radii), len(self.whiten)) or self.radii.min() < 1e-3:
            raise MottleError("the classes' centres and radii do not match")

    @classmethod
    def fit(cls, partition: Partition) -> "Familiar":
        """Put a ball round each cluster's means over the window."""
        sample, whiten = partition.sample, whitener(partition.spread)
        centers = (partition.means @ whiten.T).astype(np.float32)
        points = matmul(whiten, flat(sample.smooth).take(sample.few_places, axis=1))
        own = partition.labels.take(sample.few_places) == np.arange(len(centers))[:, None]
        distances = np.sort(distances_between(centers, points) * own, axis=1)
        skipped = (_FARTHEST_SHARE * own.sum(axis=1)).astype(np.intp)
        radii = np.maximum(
            _MARGIN * distances[np.arange(len(centers)), -1 - skipped], _LEAST_RADIUS
        )
        return cls(sample.uncentred(whiten), centers, radii)

    def novelty(self, means: np.ndarray) -> np.ndarray:
        """For features (D, n), the distance to the nearest ball's centre in its radii."""
        points = matmul(self.whiten[:, :-1], means, self.whiten[:, -1].copy())
        return (distances_between(self.centers, points) / self.radii[:, None]).min(axis=0)
