"""Objects in a volume: their sections in each slice, linked where no neck parts them.

Each section's relief is its distance to the outline within the slice. That peaks at a particle's
widest section and dips where two meet, whichever way they touch, and needs two slices at a time.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.measure.basins import find_passes, merge_hills
from mottle.measure.columns import Columns
from mottle.measure.objects import ObjectRule, Pieces
from mottle.measure.sums import AREA, COUNT, Sums
from mottle.measure.tables import Measures, Table

# The `ratio` and `slack` of `merge_hills`. Sections shift from one slice to the next, which lowers
# a pass, so a neck must be narrower here than within a slice.
_NECK = 0.8, 0.25
_FLAT_ONLY = {"aspect_ratio", "orientation", "perimeter", "circularity", "solidity", "feret"}


class Section(NamedTuple):
    """One slice's labels from 1, and the relief that parted them."""

    labels: np.ndarray
    relief: np.ndarray


class Links(NamedTuple):
    """Pairs of labels that overlap in two slices, and the pass between each."""

    ends: np.ndarray
    passes: np.ndarray

    @classmethod
    def between(cls, near: Section, far: Section) -> "Links":
        """Each pair once, with its highest pass."""
        labels = (each.labels.astype(np.int32).ravel() for each in (near, far))
        heights = (each.relief.astype(np.float32).ravel() for each in (near, far))
        ends, passes = find_passes(*labels, *heights, is_one_image=False)
        order = np.argsort(-passes, kind="stable")
        firsts = order[np.unique(ends[order].view(np.int64), return_index=True)[1]]
        return cls(ends[firsts], passes[firsts])


def number_volume(pieces: Sequence[Pieces], links: Iterable[Links], rule: ObjectRule) -> np.ndarray:
    """The object from 1, or 0, of every slice's pieces in turn. `links` join each to the next."""
    starts, whole = np.cumsum([0, *(len(own.pixels) for own in pieces)]), Pieces.join(pieces)
    found = [(np.empty((0, 2), np.int32), np.empty(0, np.float32))]
    found += [(own.ends + starts[at : at + 2] - 1, own.passes) for at, own in enumerate(links)]
    ends, passes = map(np.concatenate, zip(*found, strict=True))
    neck = _NECK if rule.split else (0, 1)
    groups = merge_hills(whole.peaks, ends.astype(np.int32), passes, *neck)[1:]
    is_end = np.arange(starts[-1])
    is_end = (is_end < starts[1]) | (is_end >= starts[-2])
    return rule.number_pieces(whole._replace(is_at_edge=whole.is_at_edge | is_end), groups)[1:]


def volume_columns(columns: Columns) -> Columns:
    """Those that an object in a volume has. To name any other is an error."""
    if columns.is_preset:
        return Columns(tuple(name for name in columns.names if name not in _FLAT_ONLY))
    if flat := _FLAT_ONLY.intersection(columns.groups):
        raise MottleError(f"objects in a volume have no {min(flat)}: measure them slice by slice")
    return columns


def depth_sums(sums: Sums, depth: int, n_slices: int) -> Sums:
    """A slice's sums, with what a volume needs: the "depth", and the edge at its ends."""
    if "rim" in sums:
        sums = sums | {"rim": sums["rim"] + (depth in (0, n_slices - 1))}
    return sums | {"depth": depth * sums["moments"][:, COUNT]}


class VolumeMeasures(Measures):
    """Without the slices' `spacing`, sizes are in voxels."""

    def __init__(
        self, sums: Sums, image: Image, names: Sequence[str], spacing: float | None
    ) -> None:
        super().__init__(sums, list, image, names)
        self._spacing = spacing
        self._volume = sums["moments"][:, AREA] * spacing if spacing else self._pixels

    def area_(self) -> Table:  # type: ignore[override]
        return {"volume": self._volume}

    def diameter_(self) -> np.ndarray:
        return np.cbrt(self._volume * (6 / np.pi))

    def unit_(self) -> Table:
        unit = self._ground.unit if self._spacing else "pixel"
        units = {"volume_unit": "voxel" if unit == "pixel" else f"{unit}³", "unit": unit}
        return {name: np.full(len(self._volume), own, object) for name, own in units.items()}

    def centroid_(self) -> Table:
        depth = self._sums["depth"] / self._pixels
        placed = {"centroid_z": (depth + 0.5) * self._spacing} if self._spacing else {}
        return {"centroid_slice": depth} | super().centroid_() | placed
