"""A contact sheet of a data set's best and worst images."""

import threading
from collections.abc import Callable
from typing import Any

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
        self._kept: list[tuple[float, str, str, Callable[[], Shown]]] = []
        self._lock = threading.Lock()

    def offer(self, scored: Scored, show: Callable[[], Shown]) -> None:
        """Rank an image by its class accuracy if it has one, or else by covering."""
        metric = "accuracy" if "accuracy" in scored.figures else "covering"
        value = scored.figures[metric] if scored.figures else scored.levels[metric].max()
        with self._lock:
            self._kept.append((value, scored.name, metric, show))
            self._kept.sort(key=lambda entry: (-entry[0], entry[1]))
            del self._kept[_EACH_END:-_EACH_END]

    def draw(self, matching: dict[int, int] | None) -> np.ndarray:
        """The best on the left and the worst on the right, each as outlines, labels and truth."""
        half = (len(self._kept) + 1) // 2
        best = [_panels("Best", *entry, matching) for entry in self._kept[:half]]
        worst = [_panels("Worst", *entry, matching) for entry in self._kept[half:][::-1]]
        return draw_sheet([left + right for left, right in zip(best, [*worst, []], strict=False)])


def _panels(
    end: str,
    value: float,
    name: str,
    metric: str,
    show: Callable[[], Shown],
    matching: dict[int, int] | None,
) -> list[Panel]:
    shown = show()
    (ours, labels), (true, truth) = _ranked(shown.labels), _ranked(shown.truth)
    labelled = resize_labels(shown.labelled, _SIDE)
    if matching is None:
        recolored = _like(labels, truth, labelled)
    else:
        places = {label: place for place, label in enumerate(true)}
        numbers = [places.get(matching.get(label), len(true) + at) for at, label in enumerate(ours)]
        recolored = np.take(numbers, labels)
    true_colors = _painted(truth) * labelled[..., None]
    picture = true_colors
    if shown.image is not None:
        picture = resize_picture(display_pixels(shown.image), _SIDE)
    return [
        (f"{end}: {name}", draw_overlay(picture, labels)),
        (f"{metric} {value:.3f}", _painted(recolored)),
        ("truth", true_colors),
    ]


def _ranked(labels: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """The distinct labels of a thumbnail, and each pixel's place among them."""
    small = resize_labels(labels, _SIDE)
    distinct, places = np.unique(small, return_inverse=True)
    return distinct.tolist(), places.reshape(small.shape)


def _like(labels: np.ndarray, truth: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Renumber, largest overlap first, so that a region has the colour of its true one."""
    n_true = truth.max() + 1
    pairs, areas = np.unique((labels * n_true + truth)[labelled], return_counts=True)
    numbers, taken = np.full(labels.max() + 1, -1), set()
    for ours, true in zip(*np.divmod(pairs[np.argsort(-areas)], n_true), strict=True):
        if numbers[ours] < 0 and true not in taken:
            numbers[ours] = true
            taken.add(true)
    numbers[numbers < 0] = n_true + np.arange(np.sum(numbers < 0))
    return numbers[labels]


def _painted(labels: np.ndarray) -> np.ndarray:
    return palette()[labels % (PALETTE_SIZE - 1) + 1]
