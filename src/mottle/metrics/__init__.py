"""Compare a segmentation with one or several true ones, as the field does."""

from mottle.metrics.boundaries import (
    BoundaryScores,
    BoundarySummary,
    score_boundaries,
    summarize_boundaries,
)
from mottle.metrics.classes import ClassScores, class_accuracy, score_classes, score_together
from mottle.metrics.regions import Scores, Summary, score, score_cuts, summarize
from mottle.metrics.truths import Truths

__all__ = [
    "BoundaryScores",
    "BoundarySummary",
    "ClassScores",
    "Scores",
    "Summary",
    "Truths",
    "class_accuracy",
    "score",
    "score_boundaries",
    "score_classes",
    "score_cuts",
    "score_together",
    "summarize",
    "summarize_boundaries",
]
