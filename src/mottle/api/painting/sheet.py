"""The strokes on one image, held sparsely, since a slide has too many pixels for an array."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mottle.core.windows import Window, bounded
from mottle.io.strokes import Strokes, class_numbers

# Marks are looked up in blocks of this side.
_BLOCK = 2048


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rising flat `places` of the marked pixels, and their class `numbers`. False if blank."""

    shape: tuple[int, int]
    places: np.ndarray
    numbers: np.ndarray

    @classmethod
    def blank(cls, shape: tuple[int, int]) -> Self:
        """One with no stroke."""
        return cls(shape, np.zeros(0, np.int64), np.zeros(0, np.uint8))

    @classmethod
    def of(cls, strokes: Strokes, shape: tuple[int, int]) -> "Sheet":
        """All the marks of some strokes, with their keys as numbers."""
        found = [(block, *strokes.read(block)) for block in strokes.blocks]
        sheet = cls.blank(shape)
        return sheet._with([(sheet._flat(places, block), keys) for block, places, keys in found])

    def __getitem__(self, window: Window) -> np.ndarray:
        """(h, w) uint8, with 0 where unmarked."""
        rows, columns = window = bounded(window, self.shape)
        out = np.zeros((rows.stop - rows.start, columns.stop - columns.start), np.uint8)
        inside = self._inside(window)
        y, x = np.divmod(self.places[inside], self.shape[1])
        out[y - rows.start, x - columns.start] = self.numbers[inside]
        return out

    def pasted(self, window: Window, labels: np.ndarray) -> "Sheet":
        """A copy that has these labels in a window. They may be painted on meanwhile."""
        window = bounded(window, self.shape)
        places = np.flatnonzero(labels != 0)
        numbers = class_numbers(labels[np.unravel_index(places, labels.shape)]).astype(np.uint8)
        inside = self._inside(window)
        rest = Sheet(self.shape, np.delete(self.places, inside), np.delete(self.numbers, inside))
        return rest._with([(self._flat(places[numbers > 0], window), numbers[numbers > 0])])

    def blocks(self, side: int = _BLOCK) -> list[Window]:
        """The squares of a grid that hold marks."""
        (height, width), pitch = self.shape, -(-self.shape[1] // side)
        rows, columns = np.divmod(self.places, width)
        corners = np.divmod(np.unique(rows // side * pitch + columns // side), pitch)
        return [
            np.s_[top : min(top + side, height), left : min(left + side, width)]
            for top, left in (np.transpose(corners) * side).tolist()
        ]

    def __bool__(self) -> bool:
        return bool(len(self.places))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sheet) and all(
            map(np.array_equal, vars(self).values(), vars(other).values())
        )

    def _inside(self, window: Window) -> np.ndarray:
        (rows, columns), width = window, self.shape[1]
        first, last = self.places.searchsorted([rows.start * width, rows.stop * width])
        x = self.places[first:last] % width
        return first + np.flatnonzero((x >= columns.start) & (x < columns.stop))

    def _flat(self, places: np.ndarray, window: Window) -> np.ndarray:
        """Flat places in a window, as those in the sheet."""
        y, x = np.divmod(places, window[1].stop - window[1].start)
        return (y + window[0].start) * self.shape[1] + x + window[1].start

    def _with(self, parts: list[tuple[np.ndarray, np.ndarray]]) -> "Sheet":
        places, numbers = map(np.concatenate, zip((self.places, self.numbers), *parts, strict=True))
        order = places.argsort(kind="stable")
        return Sheet(self.shape, places[order], numbers[order])
