"""Class accuracy and mean intersection over union, under the best matching of classes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, TypeAlias

import numpy as np

from mottle.core.errors import MottleError
from mottle.metrics.overlap import Overlap, count_overlap
from mottle.metrics.truths import Truths, as_truths

# The pixels of each pair (our class, true class). The tables of several images add up.
Confusion: TypeAlias = Counter[tuple[int, int]]


@dataclass(frozen=True)
class ClassScores:
    """Scores under the one-to-one matching of classes that gets the most pixels right.

    Attributes
    ----------
    accuracy : float
        The fraction of pixels that are right.
    mean_iou : float
        The mean intersection over union of the true classes in the image, however small. A class
        that is left unmatched counts as 0.
    """

    accuracy: float
    mean_iou: float


def score_classes(labels: Any, truths: Any, *, ignore: int | None = None) -> ClassScores:
    """Compute a class map's accuracy and mean IoU, after matching its classes to the true ones.

    Parameters
    ----------
    labels, truths
        As in `score`. With several truths, the scores are averaged.
    ignore : int, optional
        A true label whose pixels count in neither the scores nor the matching.
    """
    truths = as_truths(truths, ignore)
    overlap = truths.overlap(truths.checked(labels))
    return _class_scores(overlap, _best_matching(overlap))


def class_accuracy(labels: Any, truths: Any, *, ignore: int | None = None) -> float:
    """The share of pixels that are right under the best one-to-one matching of classes.

    Parameters
    ----------
    labels, truths, ignore
        As in `score_classes`.
    """
    return score_classes(labels, truths, ignore=ignore).accuracy


def score_together(
    labels: Iterable[Any], truths: Iterable[Any], *, ignore: int | None = None
) -> ClassScores:
    """Score a data set's class maps under one matching, on the sum of their confusion matrices.

    Parameters
    ----------
    labels, truths : iterable of (H, W) int arrays
        One entry for each image; generators are fine. In both, a number must mean the same class in
        every image.
    ignore : int, optional
        As in `score_classes`.

    Examples
    --------
    >>> score_together([[[1, 2]], [[2, 1]]], [[[1, 2]], [[1, 2]]]).accuracy
    0.5
    """
    total: Confusion = Counter()
    for ours, true in zip_longest(labels, truths):
        if ours is None or true is None:
            raise MottleError("give as many class maps as truths: one of each for every image")
        total += count_confusion(ours, as_truths(true, ignore))
    if not total:
        raise MottleError("there is no labelled pixel to score")
    return score_confusion(total, match_classes(total))


def count_confusion(labels: Any, truths: Truths) -> Confusion:
    """One image's table, summed over its truths."""
    labels = truths.checked(labels)
    table: Confusion = Counter()
    for truth in truths.maps:
        labelled = truths.labelled(truth)
        ours, true = labels[labelled], truth[labelled]
        overlap = count_overlap(ours, [true])
        rows, columns = np.unique(ours)[overlap.rows], np.unique(true)[overlap.columns]
        for row, column, count in zip(rows, columns, overlap.counts, strict=True):
            table[int(row), int(column)] += int(count)
    return table


def match_classes(table: Confusion) -> dict[int, int]:
    """The true class of each of ours that has one, in the matching with the most right pixels."""
    matched = _best_matching(_as_overlap(table))
    return dict(pair for pair, is_matched in zip(table, matched, strict=True) if is_matched)


def score_confusion(table: Confusion, matching: dict[int, int]) -> ClassScores:
    """A table's figures under a matching, which may be that of a larger set."""
    matched = np.array([matching.get(ours) == true for ours, true in table])
    return _class_scores(_as_overlap(table), matched)


def _as_overlap(table: Confusion) -> Overlap:
    """With the entries in the same order."""
    ours, true = (np.array(side, object) for side in zip(*table, strict=True))
    labels, rows = np.unique(ours, return_inverse=True)
    classes, columns = np.unique(true, return_inverse=True)
    counts = np.array(list(table.values()), float)
    return Overlap(labels, np.zeros(len(classes), np.intp), rows, columns, counts)


def _class_scores(overlap: Overlap, matched: np.ndarray) -> ClassScores:
    owners = overlap.entry_owners
    accuracy = np.bincount(owners, overlap.counts * matched) / np.bincount(owners, overlap.counts)
    mean_iou = np.bincount(owners, overlap.iou * matched) / np.bincount(overlap.owners)
    return ClassScores(float(accuracy.mean()), float(mean_iou.mean()))


def _best_matching(overlap: Overlap) -> np.ndarray:
    """Which of the table's entries are matched. Each truth has a matching of its own."""
    columns = overlap.columns
    rows = overlap.rows * overlap.n_truths + overlap.entry_owners
    # Such a pair shares more than both could with others. Settling it spares the quadratic solver.
    matched = overlap.iou > 0.5
    free = ~(np.isin(rows, rows[matched]) | np.isin(columns, columns[matched]))
    if free.any():
        matched[free] = _solve(rows[free], columns[free], overlap.counts[free])
    return matched


def _solve(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array, eye_array, hstack
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    sides = (np.unique(side, return_inverse=True)[1].astype(np.int32) for side in (rows, columns))
    fewer, more = sorted(sides, key=np.max)
    # The solver matches every row and takes 0 for no edge. So each row gets a spare column worth
    # 1, and the real entries are raised by as much.
    table = csr_array((counts + 1, (fewer, more)))
    padded = hstack([table, eye_array(table.shape[0])], format="csr")
    _, partners = min_weight_full_bipartite_matching(padded, maximize=True)
    return partners[fewer] == more
