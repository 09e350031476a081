"""A class's objects, found tile by tile and joined across the seams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mottle.core.windows import relative
from mottle.io.packing import pack, unpack
from mottle.measure.objects import ObjectRule, Pieces, part_class
from mottle.measure.sums import by_part
from mottle.regions.pieces import connected_pieces
from mottle.tiled.grid import Reach, Tile
from mottle.tiled.seams import SIDES, group_pieces
from mottle.tiled.work import TileWork

# Enough for the network to see a particle of 200 pixels' width as it would with no seam.
REACH = Reach(192, 64)
# Two tiles are compared over this many pixels on each side of their seam.
_STRIP = 8


class TilePieces(NamedTuple):
    """A tile's pieces of objects, and for each of its seams a packed strip along it.

    The strip's first line holds the pieces at the seam. The rest are the objects as this tile saw
    them, from `_STRIP` lines before the seam to as many after it.
    """

    pieces: Pieces
    strips: dict[str, bytes]


def tile_objects(work: TileWork, rule: ObjectRule) -> tuple[bytes, TilePieces]:
    """A tile's pieces as packed labels, and what joining them needs."""
    if work.is_empty:
        return b"", TilePieces(Pieces.none(), {})
    near = work.within(REACH)
    inside = work.maps.classes[relative(near, work.modelled)] == rule.number
    splitting, core = rule.splitting(work.model.method.merge), relative(work.core, near)
    seen, relief = part_class(inside, work.planes(near), splitting, 1)
    pieces, strips = connected_pieces(seen[core])[0], {}
    for axis, names in enumerate(SIDES):
        lines = np.pad(seen.swapaxes(0, axis)[:, core[1 - axis]], [(_STRIP, _STRIP), (0, 0)])
        for name, at, end in zip(names, (core[axis].stop, core[axis].start), (-1, 0), strict=True):
            strips[name] = pack(np.vstack([pieces.take(end, axis), lines[at : at + 2 * _STRIP]]))
    return pack(pieces), TilePieces(Pieces.of(pieces, relief[core], work.rim), strips)


def number_objects(
    tiles: Sequence[Tile], rule: ObjectRule, found: Sequence[TilePieces]
) -> list[np.ndarray]:
    """For each tile, 0 and then the object of each of its pieces, or 0 if that is dropped."""

    def links(near: int, far: int, axis: int) -> np.ndarray:
        shape = 1 + 2 * _STRIP, tiles[near].shape[1 - axis]
        sides = zip((near, far), SIDES[axis], strict=True)
        return _links(*(unpack(found[at].strips.get(side, b""), shape) for at, side in sides))

    counts = [len(own.pieces.pixels) for own in found]
    pieces = Pieces.join(own.pieces for own in found)
    return by_part(rule.number_pieces(pieces, group_pieces(tiles, counts, links))[1:], counts)


def _links(near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Pieces that touch are one if, along the seam, one's object lies mostly in the other's.

    The two tiles may draw a line of contact a pixel apart, so touching alone would not tell.
    """
    touch = (near[0] > 0) & (far[0] > 0)
    one, other = near[_STRIP, touch].astype(int), far[_STRIP + 1, touch].astype(int)
    base = int(far.max()) + 1
    pairs = np.sort(near[1:].astype(int) * base + far[1:], axis=None)
    shared = np.diff(pairs.searchsorted(np.add.outer(one * base + other, [0, 1])))[:, 0]
    areas = np.bincount(near[1:].ravel())[one], np.bincount(far[1:].ravel())[other]
    return np.column_stack([near[0, touch], far[0, touch]])[2 * shared > np.minimum(*areas)]
