"""How the pictures of a stack are arranged: in depth, in time, or both."""

import math
from dataclasses import dataclass

import numpy as np

_NOUNS = {"T": "frame", "Z": "slice", "Q": "slice"}


@dataclass(frozen=True)
class Layout:
    """The axes of a stack before its rows and columns.

    Attributes
    ----------
    axes : str
        A letter for each: "Z" for depth, "T" for time, or "Q" where the file does not say.
    shape : tuple of int
        The length of each.
    spacing : float or None
        The distance between slices, in the unit of the pixel size, or in pixels if there is none.
    interval : float or None
        The seconds between frames.
    """

    axes: str
    shape: tuple[int, ...]
    spacing: float | None = None
    interval: float | None = None

    @classmethod
    def of(
        cls,
        sizes: list[tuple[str, int]],
        spacing: float | None = None,
        interval: float | None = None,
    ) -> "Layout":
        """From a file's axes. Any but depth and time are taken together as one plain series."""
        sizes = [(axis, length) for axis, length in sizes if length > 1]
        axes, shape = "".join(axis for axis, _ in sizes), tuple(length for _, length in sizes)
        if axes not in ("Z", "T", "TZ", "ZT"):
            axes, shape = "Q", (math.prod(shape),)
        steps = (step if step and 0 < step < math.inf else None for step in (spacing, interval))
        return cls(axes, shape, *steps)

    def __len__(self) -> int:
        return math.prod(self.shape)

    def columns(self, index: int) -> dict[str, int]:
        """The "frame" and "slice", from 1 as pages are counted, of a picture counted from 0."""
        places = np.unravel_index(index, self.shape)
        return {_NOUNS[axis]: int(at) + 1 for axis, at in zip(self.axes, places, strict=True)}
