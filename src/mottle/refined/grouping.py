"""Group a scene's clusters by how different they look.

A photograph or a slide has no even textures, so nearly any two of its clusters differ beyond
chance. What counts there is the size of a difference, and whether it shows as an edge.
"""

from dataclasses import dataclass

import numpy as np

from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.refined.partition import Partition, abruptness, reduced, squared_gaps

# A difference matters if it explains the first share of the image's variance, is at least as
# abrupt as the second, and is at least the third in size (1 is 10 of L).
_LEAST_SHARE, _LEAST_ABRUPTNESS, _LEAST_VISIBLE = 0.03, 0.35, 0.4
# A difference of the first size also matters in as little of the image as the second.
_GLARING, _NOTICEABLE = 3.0, 0.005
# How a cost grows with a pair's size and falls with its border. Ward's rule, 1 and 0, would halve
# a large field before it kept a small lake.
_SIZE_POWER, _BORDER_POWER = 0.25, 0.5
# Every border counts as longer by this share of the image's side.
_SHORT_BORDER = 0.3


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


def group_down(
    partition: Partition, metric: np.ndarray, n_classes: int | None, interleaved: bool
) -> list[Grouping]:
    """Join pairs until all that are left matter, and at most `n_classes` are. Returns each step.

    `metric` takes features to where distance is visible difference. With `interleaved`, classes
    are expected to lie among each other, like grains and pores, and join by Ward's rule.
    """
    means = partition.means @ metric
    pairs = partition.compare(matmul(means @ metric, flat(partition.sample.weighted[:-1])))
    squares = squared_gaps(means)
    borders, steps = pairs.borders, pairs.steps / np.sqrt(squares)
    sizes, cores, groups = partition.sizes, partition.cores, np.arange(partition.count)
    scatter = sizes @ np.square(means - sizes @ means / sizes.sum()).sum(axis=1)
    total = sizes.sum()
    short_border = _SHORT_BORDER * np.sqrt(total)
    history = [Grouping(partition, groups)]
    for count in range(partition.count, 1, -1):
        abrupt, both = abruptness(steps / np.sqrt(squares), borders), reduced(cores)
        if interleaved:
            costs = squares * reduced(sizes)
        else:
            costs = squares * abrupt * both**_SIZE_POWER / (borders + short_border) ** _BORDER_POWER
        matters = squares * both * abrupt**2 > _LEAST_SHARE * scatter
        matters |= (squares * abrupt**2 > _GLARING**2) & (both > _NOTICEABLE * total)
        matters &= (abrupt > _LEAST_ABRUPTNESS) & (squares > _LEAST_VISIBLE**2)
        costs.flat[:: count + 1], matters.flat[:: count + 1] = np.inf, True
        if matters.all() and count <= (n_classes or count):
            break
        if not matters.all() and not (interleaved and count > (n_classes or count)):
            costs[matters] = np.inf
        kept, joined = divmod(int(costs.argmin()), count)
        targets = np.arange(count) - (np.arange(count) > joined)
        targets[joined] = targets[kept]
        join = (targets == np.arange(count - 1)[:, None]).astype(float)
        means, sizes = (join * sizes) @ means / (join @ sizes)[:, None], join @ sizes
        borders, steps = join @ borders @ join.T, join @ steps @ join.T
        cores, groups, squares = join @ cores, targets[groups], squared_gaps(means)
        history.append(Grouping(partition, groups))
    return history
