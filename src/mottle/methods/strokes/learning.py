"""Fit the regression to marked cells at a scale that suits the classes, and cross-validate it."""

import numpy as np

from mottle.compute.lazy import lazy
from mottle.methods.strokes.features import N_COLORS, describe_features
from mottle.methods.strokes.machine import Examples, Machine
from mottle.methods.strokes.marks import Points
from mottle.methods.strokes.survey import Survey

# A class's breadth is tested at this distance in pixels from its strokes.
_RING = 16
# The direction of that test turns by the golden angle from one point to the next.
_TURN = 2.39996
# Features that suit only broad classes are weighted by this further power of the breadth.
_BROAD_POWER = 4
# The least breadth for a round of self-training.
_BROAD = 0.7
# The kernel's landmarks for each class.
_PER_CLASS = 12
# One more landmark is added for this many marked points.
_POINTS_EACH = 14
_FOLDS = 3
# The greatest weight of shape and texture features, relative to colour.
_MOST_TRUST = 1.2
# That weight is halved if each class is marked in this many squares of side `_RING`. With few
# marked places, classes differ in shape and texture by chance.
_FEW_PLACES = 5


class Lesson:
    """One fit to marked points. `numbers` are the classes, in the order of the machine's scores."""

    def __init__(self, survey: Survey, points: Points, rng: np.random.Generator) -> None:
        self._survey, self._points, self._rng = survey, points, rng
        self.numbers, self._classes = np.unique(points.numbers, return_inverse=True)
        features = survey.standardize(survey.at(points.crops, points.rows, points.columns))
        self._examples = Examples(features, self._classes)
        self._unmarked = survey.standardize(survey.sample)
        self._scales, self._is_broad = describe_features(survey.correction.describer.n_planes)
        is_color = np.arange(len(self._scales)) < N_COLORS * survey.correction.describer.n_planes
        self._trust = np.where(
            is_color, 1, _MOST_TRUST / (1 + (_FEW_PLACES / _places(points)) ** 2)
        )

    @lazy
    def breadth(self) -> float:
        """How wide the classes are, from 0 to 1.

        It is the chance-corrected rate at which a class is still predicted `_RING` pixels from its
        strokes: near 0 for membranes, which wide features would blur, and near 1 for textures.
        """
        points, turns = self._points, np.arange(len(self._classes)) * _TURN
        machine = self._fit(
            self._examples.thinned(3), self._unmarked[:, ::4], self._trust * ~self._is_broad
        )
        steps = np.rint(_RING * np.array([np.sin(turns), np.cos(turns)])).astype(int)
        around = self._survey.at(points.crops, points.rows, points.columns, steps)
        around = self._survey.standardize(around)
        is_same = machine.score(around).argmax(axis=0) == self._classes
        share = np.mean(np.bincount(self._classes, is_same) / np.bincount(self._classes))
        chance = 1 / len(self.numbers)
        return float(np.clip((share - chance) / max(1 - chance, 0.5), 0.05, 1))

    @lazy
    def machine(self) -> Machine:
        """The regression on all the points. Wide features get less weight if classes are thin."""
        trust = self._trust * self.breadth ** (self._scales / _RING + _BROAD_POWER * self._is_broad)
        machine = self._fit(self._examples, self._unmarked, trust)
        if self.breadth < _BROAD or len(self._survey.features) > 1:
            return machine
        # Self-training: for broad classes in one image, predictions are good enough to learn from.
        features = np.hstack([self._examples.features, self._unmarked])
        classes = np.append(self._classes, machine.score(self._unmarked).argmax(axis=0))
        return self._fit(Examples(features, classes), self._unmarked, trust)

    @lazy
    def left_out(self) -> tuple[np.ndarray, np.ndarray]:
        """The points' marked class numbers, and those predicted with their strokes left out.

        A class with only one stroke is not tested.
        """
        strokes, classes = self._points.strokes, self._classes
        is_tested = (np.bincount(classes, strokes > 0)[classes] > 0) & (strokes >= 0)
        scores = self.machine.cross_validate(
            self._examples, np.where(is_tested, strokes % _FOLDS, -1)
        )
        return self.numbers[classes[is_tested]], self.numbers[scores.argmax(axis=0)[is_tested]]

    def _fit(self, examples: Examples, unmarked: np.ndarray, trust: np.ndarray) -> Machine:
        count = _PER_CLASS * examples.n_classes + len(examples.classes) // _POINTS_EACH
        return Machine.fit(examples, unmarked, trust, count, self._rng)


def _places(points: Points) -> float:
    """The mean number of squares in which a class is marked."""
    squares = points.numbers, points.crops, points.rows // _RING, points.columns // _RING
    keys = np.ravel_multi_index(squares, [each.max() + 1 for each in squares])
    return len(np.unique(keys)) / len(np.unique(points.numbers))
