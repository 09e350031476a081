"""The objects of a class: its connected pieces, parted where particles touch."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from mottle.core.errors import MottleError, check_count
from mottle.core.image import Planes
from mottle.features.color import lab_like
from mottle.measure.basins import find_peaks, join_chips, split_hills
from mottle.measure.columns import Columns
from mottle.measure.sums import count_labels
from mottle.regions.pieces import connected_pieces

Splitting: TypeAlias = Literal["learned", "shape", "none"]

# Smaller objects are mostly noise, and have no shape to measure.
USUAL_MIN_SIZE = 20
# The `ratio` and `slack` of `merge_hills` on the network's relief.
_LEARNED_NECK = (0.6, 0.1)
# The same on the distance transform, in pixels.
_SHAPE_NECK = (0.9, 0.5)
# Where the network's relief stays under this, it sees no particle: a caption, or noise.
_LEAST_PEAK = 0.5


class Pieces(NamedTuple):
    """What decides whether each of some objects, or parts of them, is kept."""

    pixels: np.ndarray
    peaks: np.ndarray
    is_at_edge: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, relief: np.ndarray, rim: np.ndarray) -> "Pieces":
        """Those of labels 1..n. `rim` is True on the pixels of the edge."""
        count = int(labels.max())
        is_at_edge = np.zeros(count + 1, bool)
        is_at_edge[labels[rim]] = True
        peaks = find_peaks(labels, relief, count)
        return cls(count_labels(labels, count)[1:], peaks, is_at_edge[1:])

    @classmethod
    def join(cls, parts: Iterable["Pieces"]) -> "Pieces":
        """Those of several tiles or slices, in turn."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def none(cls) -> "Pieces":
        """Those of a tile or a slice that has no valid pixel."""
        return cls(np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, bool))


@dataclass(frozen=True)
class ObjectRule:
    """The class whose objects are wanted, and the options of `Result.objects`."""

    number: int
    split: bool = True
    min_size: int | None = None
    keep_edge: bool = True
    volume: bool | None = None

    def __post_init__(self) -> None:
        check_count("min_size", self.min_size, least=0)
        flags = {"split": self.split, "keep_edge": self.keep_edge, "volume": self.volume or False}
        for name, flag in flags.items():
            if not isinstance(flag, bool | np.bool_):
                raise MottleError(f"{name} must be True or False, not {flag!r}")

    def splitting(self, merge: str) -> Splitting:
        """A method whose regions need no trained weights uses none for objects either."""
        if not self.split:
            return "none"
        return "shape" if merge == "formula" or self.volume else "learned"

    def number_pieces(self, pieces: Pieces, groups: np.ndarray | None = None) -> np.ndarray:
        """0, then each piece's object from 1, or 0 if that is dropped.

        `groups`, from 1, tell which pieces are parts of one. By default each is whole.
        """
        groups = np.arange(1, len(pieces.pixels) + 1) if groups is None else groups
        least = USUAL_MIN_SIZE if self.min_size is None else self.min_size
        is_kept = np.bincount(groups, pieces.pixels, 1) >= least
        is_kept &= np.bincount(groups, pieces.peaks >= _LEAST_PEAK, 1) > 0
        if not self.keep_edge:
            is_kept &= np.bincount(groups, pieces.is_at_edge, 1) == 0
        return np.append(0, (np.cumsum(is_kept) * is_kept)[groups]).astype(np.int32)


@dataclass(frozen=True, eq=False)
class Measuring:
    """The tables' columns, and the objects that outputs show: a rule, or a caller's labels."""

    columns: Columns = Columns()
    objects: ObjectRule | np.ndarray | None = None

    @property
    def rule(self) -> ObjectRule:
        """`objects`, where a caller's labels are not taken."""
        if not isinstance(self.objects, ObjectRule):
            raise MottleError("objects must be a class, or the labels that `objects` gave")
        return self.objects


def part_class(
    inside: np.ndarray, planes: Planes, splitting: Splitting, workers: int
) -> tuple[np.ndarray, np.ndarray]:
    """Labels that cover a class's pixels, with none dropped yet, and their relief."""
    if splitting == "none" or not inside.any():
        return connected_pieces(inside, workers)[0], inside.astype(np.float32)
    from mottle.measure import necks

    if splitting == "shape":
        relief = necks.distance_relief(inside)
        return split_hills(relief, inside, *_SHAPE_NECK), relief
    relief = necks.learned_relief(lab_like(planes), planes.mask, inside, workers)
    return join_chips(split_hills(relief, inside, *_LEARNED_NECK)), relief
