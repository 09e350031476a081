"""Give the classes of strokes from any number of files their numbers, names and colours."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from mottle.core.errors import MottleError, MottleWarning

MOST_CLASSES = 255
# The ways to identify a class, in the order in which classes with no number are given one.
_COLOR, _CODE, _NAME = range(3)
Label = tuple[int, int | str]


@dataclass(frozen=True, eq=False)
class Numbering:
    """A `table` from keys to class numbers, the classes' names and colours, and any `lost` ones."""

    table: np.ndarray
    names: dict[int, str]
    colors: dict[int, str]
    lost: list[str]


class Legend:
    """The classes seen in the strokes so far, each under a key. A class number is its own key."""

    def __init__(self) -> None:
        self._keys: dict[Label, int] = {}
        self._names: dict[int, str] = {}
        self._colors: dict[int, int] = {}
        self._greys: set[int] = set()
        # The names and "#rrggbb" that files give to class numbers.
        self.described: dict[int, tuple[str, str]] = {}

    def describe(self, classes: Iterable[tuple[int, str, str]]) -> None:
        """Record a file's class numbers, with their names and "#rrggbb". The first file's win."""
        for number, name, color in classes:
            if (known := self.described.setdefault(number, (name, color))[0]) != name:
                told = f"the strokes call class {number} both {known} and {name}"
                warnings.warn(f"{told}: they are taken as one class", MottleWarning, stacklevel=2)

    def index(self, number: int, color: int | None = None) -> int:
        """The key of a picture's grey, or of its palette index with that entry's 0xRRGGBB."""
        self._greys.add(number)
        if color is not None and self._colors.setdefault(number, color) != color:
            raise MottleError(
                f"its class {number} is #{color:06x}, but #{self._colors[number]:06x} in other "
                "strokes: save them all with one palette, or in RGB"
            )
        return number

    def color(self, color: int) -> int:
        """The key of a class that is known by its colour alone."""
        return self._key((_COLOR, color), f"#{color:06x}", color)

    def field(self, value: int | str, color: int | None = None) -> int:
        """The key of a shape's code or name. Names that differ only in case are one."""
        label = (_CODE, value) if isinstance(value, int) else (_NAME, value.casefold())
        return self._key(label, str(value), color)

    def settle(self, used: Iterable[int]) -> Numbering:
        """Assign class numbers to the keys that mark some pixel.

        Integer codes keep their values if all are valid class numbers. So do greys, unless one is
        white or other strokes are in colour. The rest take the lowest free numbers, in sorted
        order.
        """
        labels = {key: label for label, key in self._keys.items()}
        used = list(used)
        known = [labels[key] for key in used if key in labels]
        are_numbers = all(
            kind == _COLOR or value in range(1, MOST_CLASSES + 1) for kind, value in known
        )
        numbers = {key: key for key in used if key not in labels}
        if MOST_CLASSES in self._greys or any(kind == _COLOR for kind, _ in known):
            for key in self._greys & numbers.keys():
                labels[key] = _COLOR, self._colors.setdefault(key, numbers.pop(key) * 0x010101)
        for key in used:
            if are_numbers and key in labels and labels[key][0] == _CODE:
                numbers[key] = int(labels[key][1])
        others = sorted({labels[key] for key in used if key not in numbers})
        free = dict(zip(others, (n for n in count(1) if n not in numbers.values()), strict=False))
        named = [key for key in used if key not in numbers and labels[key][0] != _COLOR]
        numbers |= {key: free[labels[key]] for key in used if key not in numbers}
        if max(numbers.values()) > MOST_CLASSES:
            raise MottleError(f"the strokes have over {MOST_CLASSES} classes")
        table = np.zeros(max(numbers) + 1, np.int32)
        table[list(numbers)] = list(numbers.values())
        given = {key: own for key, own in self.described.items() if numbers.get(key) == key}
        return Numbering(
            table,
            {numbers[key]: self._names[key] for key in named}
            | {key: name for key, (name, _) in given.items()},
            {numbers[key]: f"#{self._colors[key]:06x}" for key in used if key in self._colors}
            | {key: color for key, (_, color) in given.items()},
            [
                self._names.get(key, str(key))
                for key in sorted({*self._names, *self._greys} - {*used})
            ],
        )

    def _key(self, label: Label, name: str, color: int | None) -> int:
        key = self._keys.setdefault(label, MOST_CLASSES + 1 + len(self._keys))
        self._names.setdefault(key, name)
        if color is not None:
            self._colors.setdefault(key, color)
        return key
