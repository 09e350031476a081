"""PRI, VoI, GCE, BDE and covering: for one map, for many cuts of a hierarchy, and over a set."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError
from mottle.metrics.overlap import Overlap
from mottle.metrics.truths import Truths, as_truths


@dataclass(frozen=True)
class Scores:
    """One segmentation's region metrics, each averaged over the truths.

    Attributes
    ----------
    pri : float
        The probabilistic Rand index, from 0 to 1. Higher is better.
    voi : float
        The variation of information in bits. Lower is better.
    gce : float
        The global consistency error, from 0 to 1. Lower is better.
    covering : float
        Each true region's best intersection over union, weighted by its area. Higher is better.
    n_regions : int
        The number of distinct labels on the scored pixels.
    weight : int
        The scored pixels of all truths, by which the Berkeley benchmark pools covering.
    """

    pri: float
    voi: float
    gce: float
    covering: float
    n_regions: int
    weight: int = field(repr=False)
    _measure_bde: Callable[[], float] = field(repr=False, compare=False)

    @lazy
    def bde(self) -> float:
        """Boundary displacement error in pixels; lower is better. Slower, so computed when read."""
        return self._measure_bde()


@dataclass(frozen=True)
class Summary:
    """A data set's region metrics.

    Attributes
    ----------
    pri, voi, gce, n_regions : float
        The means over the images.
    covering : float
        Pooled over the scored pixels of all truths, as in the Berkeley benchmark.
    images : tuple of Scores
        Each image's scores.
    """

    pri: float
    voi: float
    gce: float
    covering: float
    n_regions: float
    images: tuple[Scores, ...] = field(repr=False)

    @property
    def bde(self) -> float:
        """The mean boundary displacement error, computed when read."""
        return float(np.mean([image.bde for image in self.images]))


def score(labels: Any, truths: Any, *, ignore: int | None = None) -> Scores:
    """Compute PRI, VoI, GCE, covering and BDE of a label map against one truth or several.

    Parameters
    ----------
    labels : (H, W) int array
        Any integers, 0 included. They are not split into connected pieces.
    truths : (H, W) int array, list of them, or Truths
        The true segmentations. To score many maps against the same ones, wrap them in `Truths`.
    ignore : int, optional
        A true label whose pixels are not scored, such as 0 for unlabelled.

    Examples
    --------
    >>> score([[1, 1], [2, 2]], [[7, 7], [0, 0]]).pri
    1.0
    """
    truths = as_truths(truths, ignore)
    labels = truths.checked(labels)
    return _scores(truths.overlap(labels), partial(truths.displacement, labels))


def score_cuts(
    leaves: Any, numberings: Iterable[np.ndarray], truths: Any, *, ignore: int | None = None
) -> list[Scores]:
    """Score many cuts of one hierarchy, with a single pass over the pixels.

    It equals `[score(numbers[leaves], truths) for numbers in numberings]`.

    Parameters
    ----------
    leaves : (H, W) int array
        The finest labels, such as `Hierarchy.leaves`.
    numberings : iterable of int arrays
        For each cut, a look-up table from each value of `leaves` to its region.
    truths, ignore
        As in `score`.
    """
    truths = as_truths(truths, ignore)
    leaves = truths.checked(leaves)
    overlap = truths.overlap(leaves)
    return [
        _scores(overlap.relabel(numbers), partial(_cut_displacement, truths, leaves, numbers))
        for numbers in map(np.array, numberings)
    ]


def summarize(scores: Iterable[Scores]) -> Summary:
    """Combine the scores of a set's images as the Berkeley benchmark does.

    Parameters
    ----------
    scores : iterable of Scores
        One for each image.
    """
    images = tuple(scores)
    if not images:
        raise MottleError("there are no scores to summarize")
    pri, voi, gce, n_regions = np.mean(
        [(image.pri, image.voi, image.gce, image.n_regions) for image in images], axis=0
    ).tolist()
    covered = sum(image.covering * image.weight for image in images)
    covering = covered / sum(image.weight for image in images)
    return Summary(pri, voi, gce, covering, n_regions, images)


def _cut_displacement(truths: Truths, leaves: np.ndarray, numbers: np.ndarray) -> float:
    return truths.displacement(numbers[leaves])


def _scores(overlap: Overlap, measure_bde: Callable[[], float]) -> Scores:
    """With n an entry of the table, a and b the areas of its two regions, and N the pixels:

    Rand = 1 − Σ n·(a + b − 2n) / (N·(N − 1)),  VoI = Σ n·log₂(a·b / n²) / N,
    GCE = 1 − max(Σ n²/a, Σ n²/b) / N.
    """
    shared, ours, true = overlap.counts, overlap.areas, overlap.true_areas[overlap.columns]
    # Truths that ignore a label may differ in their number of pixels.
    sum_by_truth = partial(np.bincount, overlap.entry_owners)
    pixels = np.bincount(overlap.owners, overlap.true_areas)
    squares = shared * shared
    disagreeing = sum_by_truth(shared * (ours + true - 2 * shared))
    information = sum_by_truth(shared * np.log2(ours * true / squares))
    consistent = np.maximum(sum_by_truth(squares / ours), sum_by_truth(squares / true))
    best_iou = np.zeros(len(overlap.owners))
    np.maximum.at(best_iou, overlap.columns, overlap.iou)
    return Scores(
        pri=float(1 - (disagreeing / (pixels * np.maximum(pixels - 1, 1))).mean()),
        voi=float((information / pixels).mean()),
        gce=float(1 - (consistent / pixels).mean()),
        covering=float((best_iou * overlap.true_areas).sum() / pixels.sum()),
        n_regions=len(overlap.labels),
        weight=int(pixels.sum()),
        _measure_bde=measure_bde,
    )
