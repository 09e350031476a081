"""Compare a segmentation with one or several true ones, as the field does."""

from mottle.metrics.classes import ClassScores, class_accuracy, score_classes, score_together
from mottle.metrics.regions import Scores, Summary, score, score_cuts, summarize
from mottle.metrics.truths import Truths

__all__ = [
    "ClassScores",
    "Scores",
    "Summary",
    "Truths",
    "class_accuracy",
    "score",
    "score_classes",
    "score_cuts",
    "score_together",
    "summarize",
]
