"""The contingency table of predicted and true labels, from which all metrics but BDE follow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.compute.lazy import lazy

# Values that span at most this many times their count are tallied in a table, not sorted.
_DENSE_SPAN = 8
# Counting by runs pays where they are at least this long on average.
_LEAST_RUN = 8


@dataclass(frozen=True, eq=False)
class Overlap:
    """A sparse table: `counts[i]` pixels have label `labels[rows[i]]` in true region `columns[i]`.

    The regions of all truths stand side by side; `owners` gives each column's truth.
    """

    labels: np.ndarray
    owners: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    counts: np.ndarray

    @property
    def n_truths(self) -> int:
        """The number of true segmentations."""
        return int(self.owners[-1]) + 1

    @lazy
    def entry_owners(self) -> np.ndarray:
        """Each entry's truth."""
        return self.owners[self.columns]

    @lazy
    def areas(self) -> np.ndarray:
        """For each entry, the area of our region among the pixels that its truth labels."""
        places = self.entry_owners * len(self.labels) + self.rows
        return np.bincount(places, self.counts)[places]

    @lazy
    def true_areas(self) -> np.ndarray:
        """The area of each true region."""
        return np.bincount(self.columns, self.counts)

    @property
    def iou(self) -> np.ndarray:
        """Intersection over union, for each entry."""
        return self.counts / (self.areas + self.true_areas[self.columns] - self.counts)

    def relabel(self, numbers: np.ndarray) -> "Overlap":
        """The table of `numbers[labels]`, without a look at the pixels."""
        labels, merged = _rank(numbers[self.labels])
        return Overlap(labels, self.owners, *_tally(merged[self.rows], self.columns, self.counts))


def count_overlap(
    labels: np.ndarray, truths: Sequence[np.ndarray], ignore: int | None = None
) -> Overlap:
    """Count by runs of pixels in which neither map changes: there are far fewer than pixels.

    Pixels with the true label `ignore` are left out. Each truth must have some others.
    """
    flat = _as_indices(labels)
    changes = run_starts(flat)
    ours, columns, counts, sizes = [], [], [], [0]
    for true_labels in truths:
        truth = _as_indices(true_labels)
        marks = changes | run_starts(truth)
        if np.count_nonzero(marks) * _LEAST_RUN > flat.size:
            first, second, areas = _tally(flat, truth, None)
        else:
            starts = np.flatnonzero(marks)
            lengths = np.diff(starts, append=flat.size)
            first, second, areas = _tally(flat[starts], truth[starts], lengths)
        if ignore is not None:
            kept = ~np.isin(second, truth[true_labels.ravel() == ignore][:1])
            first, second, areas = first[kept], second[kept], areas[kept]
        values, ranks = _rank(second)
        ours.append(first)
        columns.append(ranks + sizes[-1])
        counts.append(areas)
        sizes.append(sizes[-1] + len(values))
    distinct, rows = _rank(np.concatenate(ours))
    owners = np.repeat(np.arange(len(truths)), np.diff(sizes))
    return Overlap(
        distinct, owners, rows, np.concatenate(columns), np.concatenate(counts, dtype=float)
    )


def run_starts(flat: np.ndarray) -> np.ndarray:
    """True at each value that differs from the one before it."""
    starts = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=starts[1:])
    return starts


def _as_indices(labels: np.ndarray) -> np.ndarray:
    """Flat, and renumbered unless they already are in 0..2³¹, so that a pair fits in one number."""
    flat = labels.ravel()
    fit = flat.dtype.kind in "iu" and flat.min() >= 0 and flat.max() < 2**31
    return flat if fit else np.unique(flat, return_inverse=True)[1]


def _tally(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct pairs of two arrays of indices, and each pair's count or total weight."""
    bits = int(second.max()).bit_length()
    keys = first.astype(np.int64)
    keys <<= bits
    np.add(keys, second, out=keys, dtype=np.int64, casting="unsafe")
    if (int(first.max()) + 1) << bits <= len(keys):
        table = np.bincount(keys, weights)
        pairs = np.flatnonzero(table)
        totals = table[pairs]
    elif weights is None:
        pairs, totals = np.unique(keys, return_counts=True)
    else:
        pairs, ranks = _rank(keys)
        totals = np.bincount(ranks, weights)
    return pairs >> bits, pairs & ((1 << bits) - 1), totals


def _rank(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(values, return_inverse=True)`, without the sort where values are small."""
    if values.min() < 0 or values.max() > _DENSE_SPAN * len(values):
        return np.unique(values, return_inverse=True)
    indices = values.astype(np.intp, copy=False)
    present = np.zeros(indices.max() + 1, bool)
    present[indices] = True
    distinct = np.flatnonzero(present)
    ranks = np.empty(len(present), np.intp)
    ranks[distinct] = np.arange(len(distinct))
    return distinct, ranks[indices]
