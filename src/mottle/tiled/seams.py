"""What tiles share: which of their pieces are one, and the labels along their seams."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mottle.measure.shapes import HALO
from mottle.regions.hierarchy import number_groups
from mottle.tiled.grid import Tile

# The end of one tile, and the start of the next, across rows and across columns.
SIDES = ("bottom", "top"), ("right", "left")


def group_pieces(
    tiles: Sequence[Tile], counts: Sequence[int], links: Callable[[int, int, int], np.ndarray]
) -> np.ndarray:
    """The group, from 1, of all the tiles' pieces in turn.

    `links(near, far, axis)` gives the pairs of pieces, each from 1, that go on from one tile into
    the next.
    """
    starts = np.cumsum([0, *counts])
    places = {tile.index: place for place, tile in enumerate(tiles)}
    found = [np.empty((0, 2), np.int32)]
    for (row, column), near in places.items():
        for axis, beyond in enumerate([(row + 1, column), (row, column + 1)]):
            if (far := places.get(beyond)) is not None:
                found.append(links(near, far, axis) + starts[[near, far]] - 1)
    return number_groups(int(starts[-1]), np.concatenate(found).astype(np.int32))[1:]


def margins_of(labels: np.ndarray) -> dict[str, np.ndarray]:
    """The lines of a tile that the shapes in its neighbours depend on."""
    lines = labels[-HALO:], labels[:HALO], labels[:, -HALO:], labels[:, :HALO]
    return dict(zip((*SIDES[0], *SIDES[1]), lines, strict=True))


def framed(
    labels: np.ndarray, tile: Tile, near: Iterable[tuple[Tile, dict[str, np.ndarray]]]
) -> np.ndarray:
    """A tile's labels, with `HALO` more on each side from the margins of the tiles `near` it."""
    block = np.pad(labels.astype(np.int32, copy=False), HALO)
    for other, margins in near:
        for name, lines in margins.items():
            corner = np.subtract(other.origin, tile.origin) + HALO
            if name in ("bottom", "right"):
                corner += np.subtract(other.shape, lines.shape)
            (top, left), (y, x) = corner.clip(0), (-corner).clip(0)
            inside = lines[y:, x:]
            room = block[top:, left:][: inside.shape[0], : inside.shape[1]]
            room[:] = inside[: room.shape[0], : room.shape[1]]
    return block
