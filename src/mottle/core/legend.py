"""Give the classes of strokes from any number of files their numbers, names and colours."""

from collections.abc import Iterable
from itertools import count

import numpy as np

from mottle.core.errors import MottleError

MOST_CLASSES = 255


class Legend:
    """The classes that strokes have shown so far, each under a key. A class number is its own."""

    def __init__(self) -> None:
        self._keys: dict[tuple[int, int | str], int] = {}
        self._colors: dict[int, int] = {}

    def key(self, label: int | str | None, color: int | None = None) -> int:
        """The key of a class with this number or name, or else known by its 0xRRGGBB alone."""
        if isinstance(label, int) and 1 <= label <= MOST_CLASSES:
            key = label
        else:
            entry = (0, color or 0) if label is None else (1 + isinstance(label, str), label)
            key = self._keys.setdefault(entry, MOST_CLASSES + 1 + len(self._keys))
        if color is not None and self._colors.setdefault(key, color) != color and key == label:
            raise MottleError(
                f"its class {label} is #{color:06x}, but #{self._colors[key]:06x} in other "
                "strokes: save them all with one palette, or in RGB"
            )
        return key

    def settle(self, used: Iterable[int]) -> tuple[np.ndarray, dict[int, str], dict[int, str]]:
        """A table from the used keys to class numbers, and the names and colours by number.

        Colours and then names take the lowest free numbers, in sorted order. If any code cannot
        be a class number, as 0 or 311 cannot, all codes are names.
        """
        entries = {key: entry for entry, key in self._keys.items()}
        entries = {key: entries.get(key, (1, key)) for key in used}
        are_names = any(kind == 1 and key != label for key, (kind, label) in entries.items())
        own = [key for key in entries if key <= MOST_CLASSES and not are_names]
        if len(entries) > MOST_CLASSES:
            raise MottleError(f"the strokes have {len(entries)} classes, over {MOST_CLASSES}")
        others = sorted(set(entries) - set(own), key=entries.__getitem__)
        numbers = dict(zip(others, (n for n in count(1) if n not in own), strict=False))
        names = {numbers[key]: str(entries[key][1]) for key in others if entries[key][0]}
        numbers |= {key: key for key in own}
        table = np.zeros(max(numbers) + 1, np.int32)
        table[list(numbers)] = list(numbers.values())
        known = numbers.keys() & self._colors.keys()
        return table, names, {numbers[key]: f"#{self._colors[key]:06x}" for key in known}
