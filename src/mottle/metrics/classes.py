"""Class accuracy and mean intersection over union, under the best matching of classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.metrics.overlap import Overlap, count_overlap
from mottle.metrics.truths import as_truths


@dataclass(frozen=True)
class ClassScores:
    """Figures under the one-to-one matching of classes to true classes that gets most pixels right.

    `accuracy` is the share of right pixels. `mean_iou` averages over every true class in the
    image, however small; one that is left unmatched counts as 0.
    """

    accuracy: float
    mean_iou: float


def score_classes(labels: Any, truths: Any) -> ClassScores:
    """Score a class map against one true map, or as the mean over several."""
    truths = as_truths(truths)
    labels = truths.checked(labels)
    figures = []
    for truth in truths.maps:
        overlap = count_overlap(labels, [truth])
        matched = _best_matching(overlap)
        right, iou = overlap.counts[matched].sum(), overlap.iou[matched].sum()
        figures.append((right / labels.size, iou / len(overlap.owners)))
    return ClassScores(*np.mean(figures, axis=0).tolist())


def class_accuracy(labels: Any, truths: Any) -> float:
    """The share of pixels that are right under the best one-to-one matching of classes."""
    return score_classes(labels, truths).accuracy


def _best_matching(overlap: Overlap) -> np.ndarray:
    """Which of the table's entries are matched."""
    rows, columns = overlap.rows, overlap.columns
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
