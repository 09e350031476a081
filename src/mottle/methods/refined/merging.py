"""Merge a patchwork's clusters until those that are left differ beyond chance."""

import numpy as np

from mottle.compute.products import matmul
from mottle.features.grids import flat
from mottle.methods.refined.grouping import Grouping
from mottle.methods.refined.partition import Partition, abruptness, reduced, squared_gaps

# How much a block's neighbours count beside its own evidence, in a patchwork.
VOTE_WEIGHT = 8.0
# Two parts of one texture lie about the first apart, in standard deviations. Past the second,
# more says nothing.
_CHANCE, _CERTAIN = 2.7, 15.0
# A border at least this abrupt is an edge.
_EDGE = 0.6
# More blocks than this make a difference no more real.
_LARGE = 350
# Where a count is asked for, a size in an image of fewer blocks counts as its share of this many.
_SMALL_IMAGE = 1024
# How a cost grows with a pair's size and contrast, and falls with its border. These and the
# threshold come from a logistic regression on pairs of clusters in mosaics.
_SIZE_POWER, _CONTRAST_POWER, _BORDER_POWER = 0.72, 0.2, 0.3
_SHORT_BORDER, _FULL_CONTRAST = 5, 40.0
_THRESHOLD = 18.0
# All pairs that cost less than this, and share no cluster, merge in one round.
_PLAINLY_ALIKE = 0.55
# Classes that all cost less than this may be an artefact of light, or of small plain things.
_DOUBTFUL = 2.0
# Pairs go in order of a cost that allows only this much for chance, so that size counts for more.
_ORDER_CHANCE = 1.5
# A difference in colour of the first size (1 is 10 of L) doubles a cost. It can raise one past the
# threshold only by the second factor, or the band along a stark edge would be a class.
_GLARING, _MOST_GLARE = 1.6, 1.5


def merge_down(partition: Partition, n_classes: int | None) -> list[Grouping]:
    """Merge and refine in turn, until no pair is alike and at most `n_classes` are left.

    Returns each step. One has `n_classes`, if the partition has as many.
    """
    wanted, history = n_classes or 1, []
    while True:
        separations, weights = weigh_pairs(partition, asked=n_classes is not None)
        glare = 1 + squared_gaps(partition.means[:, : len(partition.sample.colors)] / _GLARING) ** 2
        costs = np.maximum(separations - _CHANCE, separations / 10) * weights
        costs *= np.minimum(glare, _MOST_GLARE)
        doubtful = bool(costs.max(where=np.isfinite(costs), initial=0) < _DOUBTFUL)
        history.append(Grouping(partition, np.arange(partition.count), doubtful))
        spare = partition.count - wanted
        if partition.count == 1 or (costs.min() > 1 and (n_classes is None or spare <= 0)):
            return history
        order = np.maximum(separations - _ORDER_CHANCE, separations / 10) * weights
        order *= glare
        if costs.min() <= 1:
            order[costs > 1] = np.inf
        targets = np.arange(partition.count)
        for _ in range(max(spare, 1)):
            kept, joined = divmod(int(order.argmin()), len(costs))
            targets[joined] = kept
            order[[kept, joined]] = order[:, [kept, joined]] = np.inf
            if order.min() > _PLAINLY_ALIKE:
                break
        partition = partition.refined(wanted if spare > 0 else 1, VOTE_WEIGHT, targets)


def weigh_pairs(partition: Partition, asked: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's separation along its own discriminant, and what that counts for.

    The separation, less what chance gives, times the weight is the pair's cost: under 1, they are
    one texture. Scraps and interleaved stripes weigh little, and a ramp of light separates little.
    """
    sample = partition.sample
    pairs = partition.compare(matmul(partition.weights, flat(sample.smooth), partition.biases))
    gaps = np.maximum(pairs.gaps, 1e-6)
    faint = squared_gaps(partition.weights * np.sqrt(partition.weighing.floor))
    abrupt = np.minimum(abruptness(pairs.steps / gaps, pairs.borders) / _EDGE, 1)
    separations = np.minimum(abrupt * gaps / np.sqrt(pairs.variances + faint), _CERTAIN)
    unit = min(sample.reach**2, len(sample.places) / _SMALL_IMAGE if asked else np.inf)
    sizes = np.minimum(reduced(partition.cores) / unit, _LARGE)
    contrasts = np.minimum(squared_gaps(partition.means) / _FULL_CONTRAST + 1e-3, 1)
    weights = sizes**_SIZE_POWER * contrasts**_CONTRAST_POWER / _THRESHOLD
    weights /= (pairs.borders / sample.reach + _SHORT_BORDER) ** _BORDER_POWER
    np.fill_diagonal(separations, np.inf)
    return separations, weights
