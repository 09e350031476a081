"""The table of pixel counts by (our label, true label), from which all but BDE follow."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# Values that span at most this many times their count are tallied in a table, not sorted.
_DENSE_SPAN = 8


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

    @property
    def areas(self) -> np.ndarray:
        """The area of each of our regions."""
        return np.bincount(self.rows, self.counts) / self.n_truths

    @property
    def true_areas(self) -> np.ndarray:
        """The area of each true region."""
        return np.bincount(self.columns, self.counts)

    @property
    def iou(self) -> np.ndarray:
        """Intersection over union, for each entry."""
        return self.counts / (self.areas[self.rows] + self.true_areas[self.columns] - self.counts)

    def relabel(self, numbers: np.ndarray) -> "Overlap":
        """The table of `numbers[labels]`, without a look at the pixels."""
        labels, merged = _rank(numbers[self.labels])
        return _tally(labels, self.owners, merged[self.rows], self.columns, self.counts)


def count_overlap(labels: np.ndarray, truths: Sequence[np.ndarray]) -> Overlap:
    """Count by runs of pixels in which neither map changes: there are far fewer than pixels."""
    flat = labels.ravel()
    changes = run_starts(flat)
    ours, columns, lengths, sizes = [], [], [], [0]
    for truth in truths:
        starts = np.flatnonzero(changes | run_starts(truth.ravel()))
        values, ranks = _rank(truth.ravel()[starts])
        ours.append(flat[starts])
        columns.append(ranks + sizes[-1])
        lengths.append(np.diff(starts, append=flat.size))
        sizes.append(sizes[-1] + len(values))
    distinct, rows = _rank(np.concatenate(ours))
    owners = np.repeat(np.arange(len(truths)), np.diff(sizes))
    return _tally(distinct, owners, rows, np.concatenate(columns), np.concatenate(lengths))


def run_starts(flat: np.ndarray) -> np.ndarray:
    """True at each value that differs from the one before it."""
    starts = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=starts[1:])
    return starts


def _tally(
    labels: np.ndarray, owners: np.ndarray, rows: np.ndarray, columns: np.ndarray, areas: np.ndarray
) -> Overlap:
    cells, ranks = _rank(rows * len(owners) + columns)
    rows, columns = np.divmod(cells, len(owners))
    return Overlap(labels, owners, rows, columns, np.bincount(ranks, areas))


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
