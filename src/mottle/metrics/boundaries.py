"""The Berkeley benchmark's boundary precision, recall and F-measure, with its ODS and OIS."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, check_number
from mottle.metrics.truths import as_truths

# The benchmark seeks the best F at this many places from each level to the next.
_STEPS_BETWEEN_LEVELS = 99


@dataclass(frozen=True)
class BoundaryScores:
    """Boundary precision and recall, with their pixel counts. Several images' add up with `+`.

    Attributes
    ----------
    n_right, n_drawn : int
        The predicted boundary pixels that match some truth, and all the predicted ones.
    n_found, n_true : int
        The true boundary pixels that are matched, and all the true ones.
    """

    n_right: int = 0
    n_drawn: int = 0
    n_found: int = 0
    n_true: int = 0

    @property
    def precision(self) -> float:
        """The fraction of predicted boundary pixels that match some truth; 0 if there are none."""
        return self.n_right / max(self.n_drawn, 1)

    @property
    def recall(self) -> float:
        """The fraction of true boundary pixels that are matched; 0 if there are none."""
        return self.n_found / max(self.n_true, 1)

    @property
    def f(self) -> float:
        """The F-measure: the harmonic mean of precision and recall."""
        return float(_harmonic_mean(self.precision, self.recall))

    def __add__(self, other: "BoundaryScores") -> "BoundaryScores":
        return BoundaryScores(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __repr__(self) -> str:
        figures = f"precision {self.precision:.4f}, recall {self.recall:.4f}, F {self.f:.4f}"
        return f"<BoundaryScores: {figures}>"


@dataclass(frozen=True)
class BoundarySummary:
    """A data set's boundary F-measure over the levels of its hierarchies.

    Attributes
    ----------
    ods : float
        The F-measure at the one level that is best for the whole set.
    ods_index : float
        That level's index, from 0. As in the Berkeley benchmark, it may lie between two levels.
    ois : float
        The F-measure with each image at its own best level.
    curve : tuple of BoundaryScores
        The set's scores at each level.
    """

    ods: float
    ods_index: float
    ois: float
    curve: tuple[BoundaryScores, ...] = field(repr=False)


def score_boundaries(
    labels: Any, truths: Any, *, tolerance: float = 0.0075, ignore: int | None = None
) -> BoundaryScores:
    """Compute the Berkeley benchmark's boundary precision, recall and F-measure.

    Parameters
    ----------
    labels, truths
        As in `score`.
    tolerance : float
        The greatest distance between matched pixels, as a fraction of the image's diagonal.
    ignore : int, optional
        A true label whose pixels make no boundary.

    Examples
    --------
    >>> score_boundaries([[1, 2, 2, 2]], [[1, 2, 2, 3]])
    <BoundaryScores: precision 1.0000, recall 0.5000, F 0.6667>
    """
    from mottle.metrics.contours import list_points, trace_borders

    check_number("tolerance", tolerance, least=0, most=1)
    truths = as_truths(truths, ignore)
    labelled, contours = truths.contours
    points = list_points(trace_borders(truths.checked(labels), labelled))
    matches = np.array(
        [each.match(points, tolerance * math.hypot(*truths.shape)) for each in contours]
    )
    n_true = sum(len(each.points) for each in contours)
    return BoundaryScores(int(matches.any(axis=0).sum()), len(points), int(matches.sum()), n_true)


def summarize_boundaries(images: Iterable[Sequence[BoundaryScores]]) -> BoundarySummary:
    """Compute a data set's ODS and OIS F-measures.

    Parameters
    ----------
    images : iterable of lists of BoundaryScores
        For each image, its scores at the same levels, in order.
    """
    table = [list(levels) for levels in images]
    if len({len(levels) for levels in table}) != 1 or not table[0]:
        raise MottleError("give one image or more, each with scores at the same number of levels")
    curve = tuple(sum(level, BoundaryScores()) for level in zip(*table, strict=True))
    places = np.arange((len(curve) - 1) * _STEPS_BETWEEN_LEVELS + 1) / _STEPS_BETWEEN_LEVELS
    precision = np.interp(places, range(len(curve)), [level.precision for level in curve])
    recall = np.interp(places, range(len(curve)), [level.recall for level in curve])
    f = _harmonic_mean(precision, recall)
    own = sum((max(levels, key=lambda level: level.f) for levels in table), BoundaryScores())
    return BoundarySummary(float(f.max()), float(places[f.argmax()]), own.f, curve)


def _harmonic_mean(precision: Any, recall: Any) -> Any:
    return 2 * precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
