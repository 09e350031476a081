"""Learn classes from strokes, on images whose features are computed once.

Correct exposure and illumination, and compute each cell's features. Weight the features by how well
they separate the strokes, and by how broad the classes are. Fit a kernel ridge regression, and
cross-validate it over whole strokes.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.image import Planes
from mottle.core.marks import Marks, StrokeCheck
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.fitting import Fit
from mottle.methods.refined.novelty import Familiar
from mottle.methods.strokes.batch import Batch
from mottle.methods.strokes.classifier import StrokeClassifier
from mottle.methods.strokes.learning import Lesson
from mottle.methods.strokes.maps import StrokeMaps
from mottle.methods.strokes.marks import Points
from mottle.methods.strokes.rest import Clusters
from mottle.methods.strokes.scorer import Scorer
from mottle.methods.strokes.survey import Survey
from mottle.methods.strokes.tones import Tones

# A later image is corrected without further tests up to this multiple of the fit's largest shift.
_SHIFT_MARGIN = 6.0
# The contrast that stops the smoothing of scores, as a multiple of the noise between cells.
_EDGE = 0.5
# Added to that in proportion to `Lesson.breadth`, so that broad classes are smoothed more.
_EDGE_OF_BREADTH = 2.0
# The softmax's inverse temperature, which calibrates the confidence.
_SHARPNESS = 3.0
# Added to that for each doubling of the class count, times the cross-validated accuracy.
_SHARPNESS_OF_BITS = 2.7


class Learned:
    """A fitted scorer. The parts that only later images need are computed on first use."""

    def __init__(self, scorer: Scorer, survey: Survey, batch: Batch, shift: float) -> None:
        self.scorer, self._survey, self._batch, self._shift = scorer, survey, batch, shift

    @property
    def correction(self) -> Correction:
        """The correction, with the reference exposure even if the fitted images needed none."""
        return replace(self._survey.correction, exposure=self._batch.exposure)

    @property
    def familiar(self) -> Familiar:
        """The novelty detector."""
        return self._survey.familiar

    @lazy
    def classifier(self) -> StrokeClassifier:
        """The complete classifier, which holds no reference to the images."""
        found = self.scorer.machine.score(self._survey.sample).argmax(axis=0)
        tones = Tones.fit(self._survey.colors, found, _SHIFT_MARGIN * self._shift)
        return StrokeClassifier(self.correction, tones, self.familiar, self.scorer)

    def maps(self, crop: int, planes: Planes, workers: int) -> StrokeMaps:
        """A crop's class maps under the model, reusing the survey's features if they apply."""
        features = self._survey.features[crop]
        if self._batch.is_lone:
            return StrokeMaps(self, planes, workers, features)
        adapted = self.classifier.at(self._batch.levels.get(planes.source))
        serve = self._shift > 0 or adapted is self.classifier
        return StrokeMaps(adapted, planes, workers, features if serve else None)


class Learner:
    """Learns any strokes on the crops of `fit`. `probes` are crops from all over each source."""

    def __init__(self, fit: Fit, probes: Mapping[int, Sequence[Planes]]) -> None:
        self._fit, self._batch = fit, Batch(fit.images, probes)
        self._surveys: dict[bool, Survey] = {}
        self._clusters: dict[int, Clusters] = {}

    def learn(
        self, marks: Sequence[Marks], n_classes: int | None
    ) -> tuple[Learned, StrokeCheck, list[StrokeMaps]]:
        """Fit on each crop's marks, whose keys are class numbers. Also return the crops' maps."""
        fit, rng = self._fit, copy.deepcopy(self._fit.rng)
        marked = Points.sample(marks, rng)
        shift = self._batch.shift(marked)
        survey = self._survey(shift > 0)
        lesson = Lesson(survey, self._with_rest(marked, n_classes or 0, rng), rng)
        scorer = Scorer(
            machine=lesson.machine.standardizing(survey.means, survey.spreads),
            step=survey.step,
            n_classes=n_classes or int(marked.numbers.max()),
            numbers=lesson.numbers.astype(np.int32),
            sharpness=_sharpness(lesson),
            edge=survey.step * (_EDGE + _EDGE_OF_BREADTH * lesson.breadth),
        )
        learned = Learned(scorer, survey, self._batch, shift)
        maps = [learned.maps(*each, fit.workers) for each in enumerate(fit.images)]
        return learned, _check(marks, marked, maps, lesson, scorer.n_classes), maps

    def _survey(self, is_aligned: bool) -> Survey:
        if is_aligned not in self._surveys:
            batch, rng = self._batch, copy.deepcopy(self._fit.rng)
            correction = replace(batch.plain, exposure=batch.exposure if is_aligned else None)
            levels = batch.levels if is_aligned else {}
            self._surveys[is_aligned] = Survey(self._fit, correction, levels, rng)
        return self._surveys[is_aligned]

    def _with_rest(self, marked: Points, n_classes: int, rng: np.random.Generator) -> Points:
        """The marked points, plus points from clustering for any class with no stroke."""
        counts = np.bincount(marked.numbers - 1, minlength=n_classes)[:n_classes]
        if counts.all():
            return marked
        if n_classes not in self._clusters:
            fit = replace(self._fit, n_classes=n_classes, rng=copy.deepcopy(self._fit.rng))
            self._clusters[n_classes] = Clusters.fit(fit)
        clusters, unmarked = self._clusters[n_classes], np.flatnonzero(counts == 0) + 1
        return marked.joined(clusters.mark_rest(self._fit.images, marked, unmarked, rng))


def _sharpness(lesson: Lesson) -> float:
    marked, given = lesson.left_out
    accuracy = (np.count_nonzero(marked == given) + 1) / (len(marked) + 2)
    return _SHARPNESS + _SHARPNESS_OF_BITS * math.log2(len(lesson.numbers)) * float(accuracy)


def _check(
    marks: Sequence[Marks], points: Points, maps: Sequence[StrokeMaps], lesson: Lesson, count: int
) -> StrokeCheck:
    def confusion(marked: np.ndarray, given: np.ndarray) -> np.ndarray:
        pairs = (marked.astype(int) - 1) * count + given - 1
        return np.bincount(pairs, minlength=count**2).reshape(count, count).astype(np.int32)

    strokes, table = np.zeros(count, np.int32), np.zeros((count, count), np.int32)
    np.maximum.at(strokes, points.numbers - 1, points.strokes + 1)
    for own, each in zip(marks, maps, strict=True):
        if len(own.keys):
            table += confusion(own.keys, each.classes.take(own.places))
    return StrokeCheck(strokes, table, confusion(*lesson.left_out))
