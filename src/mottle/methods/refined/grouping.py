"""Group a scene's clusters by how different they look.

A photograph or a slide has no even textures, so nearly any two of its clusters differ beyond
chance. What counts there is the size of a difference, and whether it shows as an edge.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mottle.clustering.cmeans import fuzzy_cmeans
from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.methods.refined.partition import Partition, abruptness, reduced, squared_gaps

# A difference matters if it explains the first share of the image's variance, is at least as
# abrupt as the second, and is at least the third in size (1 is 10 of L).
_LEAST_SHARE, _LEAST_ABRUPTNESS, _LEAST_VISIBLE = 0.03, 0.35, 0.4
# It also matters in as little of the image as the first share, if it is of the second size, or the
# third number of times the spread inside both.
_NOTICEABLE, _GLARING, _CLEAR = 0.005, 3.0, 2.7
# How a cost grows with a pair's size and falls with its border. Ward's rule, 1 and 0, would halve
# a large field before it kept a small lake.
_SIZE_POWER, _BORDER_POWER = 0.25, 0.5
# Every border counts as longer by this share of the image's side.
_SHORT_BORDER = 0.3
# Fuzzier memberships would draw a small class's centre into a large one.
_NEARLY_HARD = 1.2


@dataclass(frozen=True, eq=False)
class Grouping:
    """Clusters, and the class (counted from 0) that each belongs to.

    It is `doubtful` if the classes are not known to differ beyond chance.
    """

    partition: Partition
    groups: np.ndarray
    doubtful: bool = True

    @property
    def count(self) -> int:
        """The number of classes."""
        return int(self.groups.max()) + 1


def group_down(partition: Partition, n_classes: int | None, interleaved: bool) -> list[Grouping]:
    """Join pairs until all that are left matter, and at most `n_classes` are. Returns each step.

    With `interleaved`, classes are expected to lie among each other, like grains and pores, and
    join by Ward's rule.
    """
    looks = _Looks.of(partition)
    total = looks.sizes.sum()
    scatter = looks.sizes @ np.square(looks.means - looks.sizes @ looks.means / total).sum(axis=1)
    history = [Grouping(partition, np.arange(partition.count))]
    for count in range(partition.count, 1, -1):
        squares, both = squared_gaps(looks.means), reduced(looks.cores)
        abrupt = abruptness(looks.steps / np.sqrt(squares), looks.borders)
        if interleaved:
            costs = squares * reduced(looks.sizes)
        else:
            costs = squares * abrupt * both**_SIZE_POWER
            costs /= (looks.borders + _SHORT_BORDER * total**0.5) ** _BORDER_POWER
        edges = squares * abrupt**2
        bars = np.minimum(_GLARING**2, _CLEAR**2 / 2 * (looks.inner[:, None] + looks.inner))
        matters = edges * both > _LEAST_SHARE * scatter
        matters |= (edges > bars) & (both > _NOTICEABLE * total)
        matters &= (abrupt > _LEAST_ABRUPTNESS) & (squares > _LEAST_VISIBLE**2)
        costs.flat[:: count + 1], matters.flat[:: count + 1] = np.inf, True
        too_many, all_matter = count > (n_classes or count), matters.all()
        if all_matter and not too_many:
            break
        if not all_matter and not (interleaved and too_many):
            costs[matters] = np.inf
        kept, joined = divmod(int(costs.argmin()), count)
        targets = np.arange(count) - (np.arange(count) > joined)
        targets[joined] = targets[kept]
        looks = looks.joined(targets)
        history.append(Grouping(partition, targets[history[-1].groups]))
    if interleaved and history[-1].count > 1:
        history[-1] = _settled(history[-1], looks.means)
    return history


def _settled(grouping: Grouping, means: np.ndarray) -> Grouping:
    """Let fuzzy c-means move the classes' borders, which lie wherever their clusters' did.

    Where phases blend into each other, that would depend on the seed.
    """
    sample, weighing = grouping.partition.sample, grouping.partition.weighing
    metric = weighing.appearance()
    points = matmul(metric, sample.rows.T[: len(metric)])
    few = points.take(sample.few_places, axis=1).T
    centers = fuzzy_cmeans(few, len(means), m=_NEARLY_HARD, init=means, workers=1).centers
    nearness = matmul(centers, points, -0.5 * np.square(centers, dtype=np.float32).sum(axis=1))
    partition = Partition(sample, weighing, nearness.argmax(axis=0).reshape(sample.valid.shape))
    settled = Grouping(partition, np.arange(partition.count))
    return settled if settled.count == grouping.count else grouping


class _Looks(NamedTuple):
    """Classes where distance is visible difference. `inner` is the variance inside each."""

    means: np.ndarray
    inner: np.ndarray
    sizes: np.ndarray
    cores: np.ndarray
    borders: np.ndarray
    steps: np.ndarray

    @classmethod
    def of(cls, partition: Partition) -> "_Looks":
        metric = partition.weighing.appearance()
        means = partition.means @ metric
        pairs = partition.compare(matmul(means @ metric, flat(partition.sample.weighted[:-1])))
        steps = pairs.steps / np.sqrt(squared_gaps(means))
        sizes = partition.sizes.astype(float)
        return cls(means, partition.scatter(metric), sizes, partition.cores, pairs.borders, steps)

    def joined(self, targets: np.ndarray) -> "_Looks":
        join = (targets == np.arange(len(targets) - 1)[:, None]).astype(float)
        sizes = join @ self.sizes
        shares = join * self.sizes / sizes[:, None]
        means = shares @ self.means
        inner = shares @ (self.inner + np.square(self.means - means[targets]).sum(axis=1))
        borders, steps = join @ self.borders @ join.T, join @ self.steps @ join.T
        return _Looks(means, inner, sizes, join @ self.cores, borders, steps)
