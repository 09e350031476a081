"""Fit a machine to marked cells, at the scale of their classes, and test it on left-out strokes."""

import numpy as np

from mottle.compute.lazy import lazy
from mottle.methods.strokes.features import describe_features
from mottle.methods.strokes.machine import Examples, Machine
from mottle.methods.strokes.marks import Points
from mottle.methods.strokes.survey import Survey

# A class's breadth is judged this many pixels from its strokes,
_RING = 16
# in a direction that turns by the golden angle from one point to the next.
_TURN = 2.39996
# Features that suit broad classes alone count by this further power of the breadth.
_BROAD_POWER = 4
# The landmarks: so many, with more for each class and for the root of the number of marks.
_LANDMARKS, _PER_CLASS, _PER_ROOT = 8, 8, 1.5
_FOLDS = 3


class Lesson:
    """What some points teach. `numbers` are their classes, in the order of the machine's scores."""

    def __init__(self, survey: Survey, points: Points, rng: np.random.Generator) -> None:
        self._survey, self._points, self._rng = survey, points, rng
        self.numbers, self._classes = np.unique(points.numbers, return_inverse=True)
        self._features = survey.standardize(survey.at(points.crops, points.rows, points.columns))
        self._unmarked = survey.standardize(survey.sample)
        self._scales, self._is_broad = describe_features(survey.correction.describer.n_planes)

    @lazy
    def breadth(self) -> float:
        """From 0 to 1: how much more often than chance a class still holds beside its strokes.

        It is near 0 for membranes, where wide features would only blur, and near 1 for textures.
        """
        points, turns = self._points, np.arange(len(self._classes)) * _TURN
        machine = self._fit(np.arange(len(turns)), ~self._is_broad, rough=True)
        steps = np.rint(_RING * np.array([np.sin(turns), np.cos(turns)])).astype(int)
        around = self._survey.at(points.crops, points.rows, points.columns, steps)
        around = self._survey.standardize(around)
        is_same = machine.score(around).argmax(axis=0) == self._classes
        share = np.mean(np.bincount(self._classes, is_same) / np.bincount(self._classes))
        chance = 1 / len(self.numbers)
        return float(np.clip((share - chance) / (1 - chance), 0.05, 1))

    def machine(self) -> Machine:
        """Fitted on all the points."""
        machine = self._fit(np.arange(len(self._classes)), self._trust)
        return machine.standardizing(self._survey.means, self._survey.spreads)

    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The classes (n,) and scores (K, n) of points, under machines that lacked their strokes.

        A class with one stroke has none to leave out.
        """
        strokes, classes = self._points.strokes, self._classes
        has_several = np.bincount(classes, strokes > 0)[classes] > 0
        folds = np.where(has_several, strokes % _FOLDS, -1)
        scores = np.zeros((len(self.numbers), len(classes)), np.float32)
        for fold in np.unique(folds[has_several]):
            machine = self._fit(np.flatnonzero(folds != fold), self._trust, rough=True)
            scores[:, folds == fold] = machine.score(self._features[:, folds == fold])
        return classes[has_several], scores[:, has_several]

    @property
    def _trust(self) -> np.ndarray:
        """A feature counts as far as its window is likely to lie inside one class."""
        return self.breadth ** (self._scales / _RING + _BROAD_POWER * self._is_broad)

    def _fit(self, chosen: np.ndarray, trust: np.ndarray, *, rough: bool = False) -> Machine:
        """On some points, among which is every class. A rough fit takes a third of them."""
        if rough:
            classes = self._classes[chosen]
            chosen = np.hstack([chosen[classes == k][::3] for k in range(len(self.numbers))])
        classes, count = self._classes[chosen], len(self.numbers)
        weights = (1 / (np.bincount(classes)[classes] * count)).astype(np.float32)
        examples = Examples(self._features[:, chosen], classes, weights)
        n_landmarks = _LANDMARKS + int(_PER_CLASS * count + _PER_ROOT * len(chosen) ** 0.5)
        unmarked = self._unmarked[:, :: 4 if rough else 1]
        return Machine.fit(examples, unmarked, trust, n_landmarks, self._rng)
