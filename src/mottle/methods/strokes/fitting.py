"""Learn classes from strokes, on images whose features are computed once.

Correct exposure and light, and describe the cells. Weigh the features by how well they part the
strokes and by how broad the classes are. Fit a kernel machine, and test it on left-out strokes.
"""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.image import Planes
from mottle.core.marks import Marks, StrokeCheck
from mottle.features.texture import fit_describer
from mottle.methods.refined.correction import Correction
from mottle.methods.refined.exposure import Exposure, Levels
from mottle.methods.refined.fitting import Fit
from mottle.methods.strokes.classifier import StrokeClassifier
from mottle.methods.strokes.learning import Lesson
from mottle.methods.strokes.maps import StrokeMaps
from mottle.methods.strokes.marks import Points
from mottle.methods.strokes.rest import Clusters
from mottle.methods.strokes.survey import Survey
from mottle.methods.strokes.tones import Tones, shift_of

# An image that needs a larger gain lacks the fit's edges, and is left alone.
_MOST_GAIN = 3.0
# Levels differ if they vary this many times more between images than between the parts of one.
_DISTINCT = 2.0
# A shift under this share of the contrast at edges is too slight to come from a missing phase.
_SLIGHT = 0.3
# Later images may need this many times the fit's largest shift.
_SHIFT_MARGIN = 6.0
# Scores are pooled up to edges of so many typical steps, and so many more for the broadest classes.
_EDGE, _EDGE_OF_BREADTH = 0.5, 2.0
# The softmax is calibrated: sharper with more classes, as far as left-out strokes come out right.
_SHARPNESS, _SHARPNESS_OF_BITS = 3.0, 2.7


@dataclass(frozen=True, eq=False)
class Learned:
    """A classifier, its check against the strokes, and each crop under it."""

    classifier: StrokeClassifier
    check: StrokeCheck
    maps: list[StrokeMaps]


class Learner:
    """Fits classifiers to any strokes on the crops of `fit`.

    `probes` are crops from all over each source. With none, no image's exposure is corrected.
    """

    def __init__(self, fit: Fit, probes: Mapping[int, Sequence[Planes]]) -> None:
        self._fit, self._probes = fit, probes
        self._surveys: dict[bool, Survey] = {}
        self._clusters: dict[int, Clusters] = {}

    def learn(self, marks: Sequence[Marks], n_classes: int | None) -> Learned:
        """From the marks of each crop, whose keys are class numbers."""
        rng = copy.deepcopy(self._fit.rng)
        marked = Points.sample(marks, rng)
        shift = self._batch_shift and self._batch_shift * self._strokes_agree(marked)
        survey = self._survey(shift > 0)
        lesson = Lesson(survey, self._with_rest(marked, n_classes, rng), rng)
        machine = lesson.machine.standardizing(survey.means, survey.spreads)
        found = machine.score(survey.sample).argmax(axis=0)
        classifier = StrokeClassifier(
            correction=survey.correction,
            tones=Tones.fit(survey.colors, found, _SHIFT_MARGIN * shift),
            familiar=survey.familiar,
            machine=machine,
            step=survey.step,
            n_classes=n_classes or int(marked.numbers.max()),
            numbers=lesson.numbers.astype(np.int32),
            sharpness=_sharpness(lesson),
            edge=survey.step * (_EDGE + _EDGE_OF_BREADTH * lesson.breadth),
        )
        maps = [self._maps(classifier, survey, crop) for crop in range(len(marks))]
        return Learned(classifier, _check(marks, marked, maps, lesson, classifier.n_classes), maps)

    @lazy
    def _correction(self) -> Correction:
        return Correction(fit_describer(self._fit.images))

    @lazy
    def _levels(self) -> dict[int, Levels | None]:
        return {at: self._correction.measure(own, grainy=True) for at, own in self._probes.items()}

    @lazy
    def _exposure(self) -> Exposure | None:
        wholes = [each.whole for each in self._levels.values() if each]
        if not wholes:
            return None
        usual = np.median(wholes, axis=0).astype(np.float32)
        return Exposure(usual, np.ones_like(usual), math.log(_MOST_GAIN))

    @lazy
    def _batch_shift(self) -> float:
        """The largest shift that an image needs, or 0 unless the images differ in exposure."""
        images, exposure = [each for each in self._levels.values() if each], self._exposure
        if len(images) < 2 or not exposure:
            return 0.0
        lines = ((exposure.line(each), each.values) for each in images)
        shift = max((shift_of(line, own) for line, own in lines if line is not None), default=0.0)
        between = np.var([each.whole[0] for each in images], axis=0, ddof=1).sum()
        is_distinct = between > _DISTINCT * np.mean([each.scatter.sum() for each in images])
        if is_distinct and shift < _SLIGHT * np.exp(exposure.levels[1, 0]):
            return shift
        batch = map(self._correction.measure, self._probes.values())
        return shift if Exposure.fit(batch, None, gains=True) else 0.0

    def _strokes_agree(self, marked: Points) -> bool:
        """Whether classes that several images share come no further apart at one exposure.

        If they share none, their differences may be those of their classes.
        """
        images, exposure = self._fit.images, self._exposure
        sources = np.array([image.source for image in images])[marked.crops]
        if not exposure or len(np.unique(sources)) < 2:
            return True
        values = np.empty((len(images[0].values), len(sources)), np.float32)
        for crop in np.unique(marked.crops):
            own = marked.crops == crop
            values[:, own] = images[crop].values[:, marked.rows[own], marked.columns[own]]
        raw = self._correction.describer.mix @ values
        colors: dict[int, list[tuple[np.ndarray, np.ndarray]]] = {}
        for number, source in np.unique([marked.numbers, sources], axis=1).T:
            own = (marked.numbers == number) & (sources == source)
            color = raw[:, own].mean(axis=1)
            line = exposure.line(self._levels.get(source))
            after = color if line is None else color * line[0] + line[1]
            colors.setdefault(number, []).append((color, after))
        shared = [np.var(each, axis=0).sum(axis=1) for each in colors.values() if len(each) > 1]
        if not shared:
            return False
        before, after = np.sqrt(np.mean(shared, axis=0))
        return bool(after < before + _SLIGHT * np.exp(exposure.levels[1, 0]))

    def _survey(self, is_aligned: bool) -> Survey:
        if is_aligned not in self._surveys:
            correction = replace(self._correction, exposure=self._exposure)
            levels, rng = self._levels if is_aligned else {}, copy.deepcopy(self._fit.rng)
            self._surveys[is_aligned] = Survey(self._fit, correction, levels, rng)
        return self._surveys[is_aligned]

    def _with_rest(self, marked: Points, n_classes: int | None, rng: np.random.Generator) -> Points:
        """The points, and some for each class of the count that has no stroke."""
        unmarked = (
            np.flatnonzero(np.bincount(marked.numbers - 1, minlength=n_classes or 0) == 0) + 1
        )
        if not (n_classes and len(unmarked)):
            return marked
        if n_classes not in self._clusters:
            fit = replace(self._fit, n_classes=n_classes, rng=copy.deepcopy(self._fit.rng))
            self._clusters[n_classes] = Clusters.fit(fit)
        return marked.joined(
            self._clusters[n_classes].mark_rest(self._fit.images, marked, unmarked, rng)
        )

    def _maps(self, classifier: StrokeClassifier, survey: Survey, crop: int) -> StrokeMaps:
        """A crop as the model will see its image, with the survey's features if they are its."""
        planes, features = self._fit.images[crop], survey.features[crop]
        if len(self._probes) < 2:
            return StrokeMaps(classifier, planes, self._fit.workers, features)
        adapted = classifier.at(self._levels[planes.source])
        is_known = bool(survey.levels) or adapted is classifier
        return StrokeMaps(adapted, planes, self._fit.workers, features if is_known else None)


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
