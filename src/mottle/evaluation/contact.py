"""A contact sheet of a data set's best and worst images."""

import threading

import numpy as np

from mottle.core.palette import PALETTE_SIZE, palette
from mottle.core.resize import resize_labels
from mottle.evaluation.case import Scored, Shown
from mottle.outputs.pictures.display import display_pixels
from mottle.outputs.pictures.overlay import draw_overlay
from mottle.outputs.pictures.sheet import Panel, draw_sheet, resize_picture

_EACH_END = 4
_SIDE = 240


class ContactSheet:
    """Keeps only the few images at each end of the ranking, from any number of threads."""

    def __init__(self) -> None:
        self._kept: list[tuple[float, str, str, Shown]] = []
        self._lock = threading.Lock()

    def offer(self, scored: Scored, shown: Shown) -> None:
        """Rank an image by its class accuracy if it has one, or else by covering."""
        metric = "accuracy" if "accuracy" in scored.figures else "covering"
        value = scored.figures[metric] if scored.figures else scored.levels[metric].max()
        with self._lock:
            self._kept.append((value, scored.name, metric, shown))
            self._kept.sort(key=lambda entry: (-entry[0], entry[1]))
            del self._kept[_EACH_END:-_EACH_END]

    def draw(self) -> np.ndarray:
        """The best on the left and the worst on the right, each as outlines, labels and truth."""
        half = (len(self._kept) + 1) // 2
        best = [_panels("Best", *entry) for entry in self._kept[:half]]
        worst = [_panels("Worst", *entry) for entry in self._kept[half:][::-1]]
        return draw_sheet([left + right for left, right in zip(best, [*worst, []], strict=False)])


def _panels(end: str, value: float, name: str, metric: str, shown: Shown) -> list[Panel]:
    labels, truth = _ranked(shown.labels), _ranked(shown.truth)
    if shown.image is None:
        picture = _painted(truth)
    else:
        picture = resize_picture(display_pixels(shown.image), _SIDE)
    return [
        (f"{end}: {name}", draw_overlay(picture, labels)),
        (f"{metric} {value:.3f}", _painted(_like(labels, truth))),
        ("truth", _painted(truth)),
    ]


def _ranked(labels: np.ndarray) -> np.ndarray:
    small = resize_labels(labels, _SIDE)
    return np.unique(small, return_inverse=True)[1].reshape(small.shape)


def _like(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Renumber, largest overlap first, so that a region has the colour of its true one."""
    n_true = truth.max() + 1
    pairs, areas = np.unique(labels * n_true + truth, return_counts=True)
    numbers, taken = np.full(labels.max() + 1, -1), set()
    for ours, true in zip(*np.divmod(pairs[np.argsort(-areas)], n_true), strict=True):
        if numbers[ours] < 0 and true not in taken:
            numbers[ours] = true
            taken.add(true)
    numbers[numbers < 0] = n_true + np.arange(np.sum(numbers < 0))
    return numbers[labels]


def _painted(labels: np.ndarray) -> np.ndarray:
    return palette()[labels % (PALETTE_SIZE - 1) + 1]
