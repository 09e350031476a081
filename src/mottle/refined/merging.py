"""Merge a patchwork's clusters until those that are left differ beyond chance."""

import numpy as np

from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.refined.grouping import Grouping
from mottle.refined.partition import Partition, abruptness, reduced, squared_gaps

# Two parts of one texture lie about the first apart, in standard deviations. Past the second,
# more says nothing.
_CHANCE, _CERTAIN = 2.7, 15.0
# A border at least this abrupt is an edge.
_EDGE = 0.6
# More blocks than this make a difference no more real.
_LARGE = 350
# How a cost grows with a pair's size and contrast, and falls with its border. These and the
# threshold come from a logistic regression on pairs of clusters in mosaics.
_SIZE_POWER, _CONTRAST_POWER, _BORDER_POWER = 0.72, 0.2, 0.3
_SHORT_BORDER, _FULL_CONTRAST = 5, 40.0
_THRESHOLD = 18.0
# All pairs that cost less than this, and share no cluster, merge in one round.
_PLAINLY_ALIKE = 0.55
_DOUBTFUL = 2.0


def merge_down(partition: Partition, n_classes: int | None) -> list[Grouping]:
    """Merge and refine in turn, until no pair is alike and at most `n_classes` are left.

    Returns each step. One has `n_classes`, if the partition has as many.
    """
    wanted, history = n_classes or 1, []
    while True:
        costs = merge_costs(partition)
        doubtful = bool(costs.max(where=np.isfinite(costs), initial=0) < _DOUBTFUL)
        history.append(Grouping(partition, np.arange(partition.count), doubtful))
        spare = partition.count - wanted
        if partition.count == 1 or (costs.min() > 1 and (n_classes is None or spare <= 0)):
            return history
        targets = np.arange(partition.count)
        for _ in range(max(spare, 1)):
            kept, joined = divmod(int(costs.argmin()), len(costs))
            targets[joined] = kept
            costs[[kept, joined]] = costs[:, [kept, joined]] = np.inf
            if costs.min() > _PLAINLY_ALIKE:
                break
        partition = partition.refined(wanted if spare > 0 else 1, targets)


def merge_costs(partition: Partition) -> np.ndarray:
    """The evidence that each pair of clusters are two textures. Under 1, they are one.

    It is mainly their separation along their own discriminant, less what chance gives. Scraps,
    interleaved stripes and the parts of a ramp of light need more of it.
    """
    sample = partition.sample
    pairs = partition.compare(matmul(partition.weights, flat(sample.smooth), partition.biases))
    gaps = np.maximum(pairs.gaps, 1e-6)
    faint = squared_gaps(partition.weights * np.sqrt(partition.floor))
    abrupt = np.minimum(abruptness(pairs.steps / gaps, pairs.borders) / _EDGE, 1)
    separations = np.minimum(abrupt * gaps / np.sqrt(pairs.variances + faint), _CERTAIN)
    sizes = np.minimum(reduced(partition.cores) / sample.reach**2, _LARGE)
    contrasts = np.minimum(squared_gaps(partition.means) / _FULL_CONTRAST + 1e-3, 1)
    costs = np.maximum(separations - _CHANCE, separations / 10) / _THRESHOLD
    costs *= sizes**_SIZE_POWER * contrasts**_CONTRAST_POWER
    costs /= (pairs.borders / sample.reach + _SHORT_BORDER) ** _BORDER_POWER
    np.fill_diagonal(costs, np.inf)
    return costs
