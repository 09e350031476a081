"""Marked pixels, and the strokes that they make up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.core.marks import Marks
from mottle.features.places import spread
from mottle.regions.hierarchy import number_groups

# The most pixels of each class that are grouped into strokes.
_MOST_LINKED = 4096
# The most of those that are used for training.
_MOST_LEARNED = 768
# The limit over all classes, which matters when there are many.
_MOST_IN_ALL = 16_384
# Marks in the same or neighbouring blocks of this side are one stroke.
_BLOCK = 4


@dataclass(frozen=True, eq=False)
class Points:
    """Some marked pixels: for each, its crop, place, class number and stroke within that class.

    Strokes count from 0. Pixels that Mottle marked itself have the stroke −1.
    """

    crops: np.ndarray
    rows: np.ndarray
    columns: np.ndarray
    numbers: np.ndarray
    strokes: np.ndarray

    @classmethod
    def sample(cls, marks: Sequence[Marks], rng: np.random.Generator) -> Self:
        """A bounded number of each class's pixels, from the marks of each crop."""
        numbers = np.hstack([each.keys for each in marks])
        places = np.hstack([each.places for each in marks])
        ends = np.cumsum([len(each.places) for each in marks])
        frames = np.array([(each.source, *each.corner, each.width) for each in marks])
        parts = []
        for number in np.flatnonzero(counts := np.bincount(numbers)):
            chosen = spread(numbers == number, _MOST_LINKED, rng)
            crops = ends.searchsorted(chosen, "right")
            sources, tops, lefts, widths = frames[crops].T
            rows, columns = np.divmod(places[chosen], widths)
            strokes = _number_strokes(sources, rows + tops, columns + lefts, counts[number])
            kept = _thin(strokes, min(_MOST_LEARNED, _MOST_IN_ALL // len(counts.nonzero()[0])), rng)
            parts.append(np.stack([crops, rows, columns, numbers[chosen], strokes])[:, kept])
        return cls(*np.hstack(parts))

    def joined(self, other: Self) -> Self:
        """These points, then the others."""
        return type(self)(*np.hstack([list(vars(each).values()) for each in (self, other)]))


def _number_strokes(
    sources: np.ndarray, rows: np.ndarray, columns: np.ndarray, area: int
) -> np.ndarray:
    """The stroke of each point, where the points stand for `area` pixels.

    One large area is cut in three, so that there is something to leave out.
    """
    side = int(_BLOCK * (area / len(rows)) ** 0.5)
    pitch, height = columns.max() // side + 2, rows.max() // side + 2
    keys = (sources * height + rows // side) * pitch + columns // side
    blocks, owners = np.unique(keys, return_inverse=True)
    wanted = blocks[:, None] + [1, pitch - 1, pitch, pitch + 1]
    found = blocks.searchsorted(wanted).clip(max=len(blocks) - 1)
    linked = blocks[found] == wanted
    links = np.stack([linked.nonzero()[0], found[linked]], axis=1).astype(np.int32)
    strokes = number_groups(len(blocks), links)[owners + 1] - 1
    return owners * 3 // len(blocks) if area > _MOST_LINKED and not strokes.any() else strokes


def _thin(strokes: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray | slice:
    """The points to keep. A small stroke keeps a larger share, since it is often a correction."""
    if len(strokes) <= most:
        return slice(None)
    ends = np.cumsum(np.bincount(strokes)[strokes] ** -0.5)
    draws = (np.arange(most) + rng.random()) * (ends[-1] / most)
    return np.unique(ends.searchsorted(draws).clip(max=len(ends) - 1))
