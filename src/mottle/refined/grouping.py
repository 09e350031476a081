"""Group a scene's clusters by how different they look.

A photograph or a slide has no even textures, so nearly any two of its clusters differ beyond
chance. What counts there is the size of a difference, and whether it shows as an edge.
"""

from dataclasses import dataclass

import numpy as np

from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.refined._t import T
from mottle.refined.merging import Partition


@dataclass(frozen=True, eq=False)
class Grouping:
    """Clusters, and the class (counted from 0) that each belongs to."""

    partition: Partition
    groups: np.ndarray

    @property
    def count(self) -> int:
        """The number of classes."""
        return int(self.groups.max()) + 1


def appearance(size: int, n_colors: int, texture: float) -> np.ndarray:
    """The matrix that takes features to where distance is visible difference, 1 for 10 of L."""
    metric = np.diag(np.where(np.arange(size) < n_colors, T.cw, T.ow * texture))
    metric[0, 0] = 1
    # How busy a place is counts less than how its energy is shared: every edge is busy.
    count = size - n_colors
    metric[n_colors:, n_colors:] += texture * (T.bw / count**0.5 - T.ow) / count
    return metric.astype(np.float32)


def group_down(partition: Partition, metric: np.ndarray, n_classes: int | None) -> list[Grouping]:
    """Join pairs until all that are left matter, and at most `n_classes` are. Returns each step."""
    means = partition.means @ metric
    weights = means @ metric
    scores = matmul(weights, flat(partition.sample.weighted[:-1]))
    _, borders, steps = partition.compare(scores)
    squares = _squared_distances(means)
    steps /= 0.8 * np.sqrt(squares)
    sizes, cores = partition.sizes.astype(float), partition.cores.astype(float)
    total, groups = sizes.sum(), np.arange(partition.count)
    variance = sizes @ np.square(means - sizes @ means / total).sum(axis=1)
    fine = partition.sample.reach < 0.6
    history = [Grouping(partition, groups)]
    for count in range(partition.count, 1, -1):
        abrupt = np.clip((steps / np.sqrt(squares) + 3) / (borders + 3), 0.05, 1)
        reduced = cores[:, None] * cores / (cores[:, None] + cores)
        costs = squares * abrupt**T.gs * reduced ** (T.fgb if fine else T.gb) / (borders + T.gc * total**0.5) ** (T.fgg if fine else T.gg)
        costs.flat[:: count + 1] = np.inf
        lost = squares * reduced * abrupt**2
        matters = (lost > T.share * variance) & (abrupt > T.ramp) & (squares > T.seen**2)
        matters.flat[:: count + 1] = True
        if T.first or not n_classes:
            if not matters.all():
                costs[matters] = np.inf
            elif count <= (n_classes or count):
                break
        elif count <= n_classes and matters.flat[costs.argmin()]:
            break
        kept, joined = divmod(int(costs.argmin()), count)
        means[kept] += (means[joined] - means[kept]) * sizes[joined] / (sizes[kept] + sizes[joined])
        targets = np.arange(count) - (np.arange(count) > joined)
        targets[joined] = targets[kept]
        join = (targets == np.arange(count - 1)[:, None]).astype(float)
        sizes, cores, groups = join @ sizes, join @ cores, targets[groups]
        borders, steps = join @ borders @ join.T, join @ steps @ join.T
        means = means[np.arange(count) != joined]
        squares = _squared_distances(means)
        history.append(Grouping(partition, groups))
    return history


def _squared_distances(points: np.ndarray) -> np.ndarray:
    products = points @ points.T
    return np.maximum(products.diagonal()[:, None] + products.diagonal() - 2 * products, 1e-9)
