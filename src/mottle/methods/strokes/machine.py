"""Kernel ridge regression from features to one score for each class.

Features are weighted by how well each separates the classes, and reduced to their principal axes. A
score is a weighted sum of `1 / (1 + distance)` to some landmarks.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mottle.clustering.seeds import choose_seeds
from mottle.compute.eigen import leading_axes, oriented
from mottle.compute.jit import helper, kernel
from mottle.compute.lazy import lazy
from mottle.compute.packs import PACK, full, padded, read, scratch
from mottle.compute.products import matmul
from mottle.compute.vectors import root, write
from mottle.core.state import State, up_to

MOST_AXES, MOST_LANDMARKS = 20, 1024
_LEAST_AXES = 12
# Added to the within-class variance, as a fraction of the image's: a few strokes understate it.
_UNSEEN = 0.3
# Caps the weight of a feature that separates the classes almost perfectly.
_MOST_CLARITY = 0.995
# The weight of unmarked cells in the principal axes.
_UNMARKED = 0.3
# The kernel's half-width, in units of the marked points' spread.
_REACH = 2.0
# The ridge penalty.
_RIDGE = 0.15
# Added to the diagonal, so that duplicate landmarks leave the system solvable.
_JITTER = 1e-7
# The weight of the class prior: a score rises by this times the log of the class's area fraction.
_PRIOR = 0.1
# Smooths that fraction, so that a rare class is not suppressed.
_LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Examples:
    """Standardized features (D, n) with their `classes` from 0."""

    features: np.ndarray
    classes: np.ndarray

    @property
    def n_classes(self) -> int:
        """The number of classes, none of which is empty."""
        return int(self.classes.max()) + 1

    @lazy
    def weights(self) -> np.ndarray:
        """Class-balanced weights of the examples, which sum to 1."""
        return (1 / (np.bincount(self.classes) * self.n_classes)).astype(np.float32)[self.classes]

    def thinned(self, step: int) -> Self:
        """One in `step` of each class."""
        kept = np.hstack([own.nonzero()[0][::step] for own in self.members])
        return type(self)(self.features[:, kept], self.classes[kept])

    @lazy
    def members(self) -> np.ndarray:
        """(K, n): 1 where an example is of a class."""
        return np.equal.outer(np.arange(self.n_classes), self.classes).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Machine:
    """Affine `axes` (d, D + 1), `landmarks` (M, d), and affine `weights` (K, M + 1) on them."""

    axes: np.ndarray
    landmarks: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(
        cls,
        examples: Examples,
        unmarked: np.ndarray,
        trust: np.ndarray,
        n_landmarks: int,
        rng: np.random.Generator,
    ) -> Self:
        """`unmarked` (D, m) is a sample of the images, and `trust` (D,) weighs each feature."""
        axes = _axes(examples, unmarked, trust)
        points, weights = padded(_mapped(axes, examples.features)), examples.weights
        seeds = choose_seeds(points, padded(weights[None]), min(n_landmarks, MOST_LANDMARKS), rng)
        landmarks = points.T[seeds]
        solved = _solve(landmarks, _nearness(landmarks, points), examples.members, weights)
        scores = matmul(solved, _nearness(landmarks, _mapped(axes, unmarked)))
        biases = _biases(scores[:, : unmarked.shape[1]])
        return cls(axes, landmarks, np.c_[solved, biases].astype(np.float32, order="C"))

    @classmethod
    def from_state(cls, state: State, n_features: int, n_classes: int) -> Self:
        """Load it from a model file's values."""
        axes = state.array("machine.axes", range(3, MOST_AXES + 1), n_features + 1)
        landmarks = state.array("machine.landmarks", up_to(MOST_LANDMARKS), len(axes))
        return cls(axes, landmarks, state.array("machine.weights", n_classes, len(landmarks) + 1))

    def standardizing(self, means: np.ndarray, spreads: np.ndarray) -> Self:
        """The same scores from features (D,) that are not yet standardized."""
        axes = self.axes[:, :-1] / spreads
        axes = np.c_[axes, self.axes[:, -1] - axes @ means].astype(np.float32, order="C")
        return type(self)(axes, self.landmarks, self.weights)

    def cross_validate(self, examples: Examples, folds: np.ndarray) -> np.ndarray:
        """Each example's scores (K, n) under weights that are solved without its fold.

        Those of fold −1 are never left out.
        """
        near = _nearness(self.landmarks, _mapped(self.axes, examples.features))[:, : len(folds)]
        scores, classes = np.zeros((len(self.weights), len(folds)), np.float32), examples.classes
        for fold in range(folds.max() + 1):
            kept = examples.weights * (folds != fold)
            kept /= np.bincount(classes, kept)[classes] * len(scores)
            solved = _solve(self.landmarks, near, examples.members, kept)
            scores += matmul(solved, near, self.weights[:, -1].copy()) * (folds == fold)
        return scores

    def score(self, features: np.ndarray) -> np.ndarray:
        """Scores (K, n) for features (D, n)."""
        return self.score_points(_mapped(self.axes, features))[:, : features.shape[1]]

    def score_points(self, points: np.ndarray) -> np.ndarray:
        """Scores for points (d, n) on the axes. They fade where no landmark is near."""
        points = padded(points)
        scores = np.empty((len(self.weights), points.shape[1]), np.float32)
        landmarks = np.array(self.landmarks, np.float32, order="C")
        weights = np.array(self.weights, np.float32, order="C")
        pack, sums = scratch(len(points), PACK), scratch(len(scores), PACK)
        _score(points, landmarks, weights, pack, sums, scores)
        return scores


def _axes(examples: Examples, unmarked: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The leading axes of the features, after each is scaled by its signal-to-noise ratio."""
    features, weights, count = examples.features, examples.weights, examples.n_classes
    center = np.einsum("dn,n->d", features, weights)
    centred = features - center[:, None]
    total = np.einsum("dn,n->d", np.square(centred), weights) + 1e-6
    # A class with two appearances may lie on both sides of another, which only squares reveal.
    curved = np.square(centred) - total[:, None]
    curved -= centred * (np.einsum("dn,dn,n->d", curved, centred, weights) / total)[:, None]
    clarity = np.minimum(_explained(centred, examples) + _explained(curved, examples) ** 2, 1)
    within = total * (1 - clarity) + _UNSEEN
    evidence = -np.log1p(-clarity * _MOST_CLARITY) * total / (total + _UNSEEN)
    squares = np.sqrt(evidence + 1e-9) / within * trust
    gains = (np.sqrt(squares / (squares @ (total + _UNSEEN))) / _REACH).astype(np.float32)
    others = unmarked[:, ::4]
    scaled = [
        centred * np.sqrt(weights),
        others * (_UNMARKED / others.shape[1]) ** 0.5,
    ]
    stacked = np.hstack(scaled) * gains[:, None]
    size = min(_LEAST_AXES + count // 2, MOST_AXES)
    axes = oriented(leading_axes(matmul(stacked, stacked.T), size, spare=4, rounds=2).T) * gains
    return np.c_[axes, -axes @ center].astype(np.float32, order="C")


def _explained(centred: np.ndarray, examples: Examples) -> np.ndarray:
    """For each row (D, n) with a mean of 0, the share of its variance that lies between classes."""
    weights = examples.weights
    means = matmul(examples.members * (weights * examples.n_classes), centred.T)
    return np.square(means).mean(axis=0) / (
        np.einsum("dn,dn,n->d", centred, centred, weights) + 1e-6
    )


def _solve(
    landmarks: np.ndarray, near: np.ndarray, members: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The landmarks' weights (K, M) whose scores come nearest to the members, less their mean."""
    # Centre before multiplying, or float32 would lose the differences between landmarks.
    mean = np.einsum("mn,n->m", near[:, : len(weights)], weights)
    centred = near[:, : len(weights)] - mean[:, None]
    weighted, roughness = centred * weights, _nearness(landmarks, landmarks.T)[:, : len(mean)]
    system = np.outer(mean, mean.astype(float)) + matmul(weighted, centred.T)
    system += roughness * (_RIDGE / len(weights)) + _JITTER * np.eye(len(mean))
    return np.linalg.solve(system, matmul(weighted, members.T)).T


def _biases(scores: np.ndarray) -> np.ndarray:
    """Class priors, from the predicted area fractions. Strokes themselves say nothing of those."""
    biases = np.zeros(len(scores))
    for _ in range(3):
        counts = np.bincount((scores.T + biases).argmax(axis=1), minlength=len(scores))
        biases = _PRIOR * np.log(counts / counts.sum() + _LEAST_SHARE)
    return biases


def _mapped(affine: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return matmul(affine[:, :-1], columns, affine[:, -1].copy())


def _nearness(landmarks: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(M, n): the kernel between landmarks (M, d) and points (d, n), padded to whole packs."""
    points = padded(points)
    partial_squares = matmul(-2 * landmarks, points, np.square(landmarks).sum(axis=1))
    _fade(points, partial_squares)
    return partial_squares


@kernel
def _fade(points: np.ndarray, squares: np.ndarray) -> None:
    """In place: `1 / (1 + distance)`, from squared distances that lack each point's own square."""
    for at in range(0, points.shape[1], PACK):
        own = full(0)
        for axis in range(len(points)):
            own += read(points, axis, at) * read(points, axis, at)
        for row in range(len(squares)):
            write(squares, row, at, _faded(max(read(squares, row, at) + own, full(0))))


@kernel
def _score(
    points: np.ndarray,
    landmarks: np.ndarray,
    weights: np.ndarray,
    pack: np.ndarray,
    sums: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`scores = (weights @ [nearness, 1]) · max(nearness)²`.

    `pack` and `sums` keep one pack's work in the cache, where a table of nearness would not fit.
    """
    for at in range(0, points.shape[1], PACK):
        for axis in range(len(points)):
            write(pack, axis, 0, read(points, axis, at))
        for row in range(len(scores)):
            write(sums, row, 0, full(weights[row, len(landmarks)]))
        nearest = full(0)
        for landmark in range(len(landmarks)):
            square = full(0)
            for axis in range(len(points)):
                gap = read(pack, axis, 0) - full(landmarks[landmark, axis])
                square += gap * gap
            near = _faded(square)
            nearest = max(nearest, near)
            for row in range(len(scores)):
                write(sums, row, 0, read(sums, row, 0) + weights[row, landmark] * near)
        for row in range(len(scores)):
            write(scores, row, at, read(sums, row, 0) * nearest * nearest)


@helper
def _faded(square: Any) -> Any:
    return 1 / (1 + root(square))
