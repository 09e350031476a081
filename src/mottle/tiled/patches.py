"""The connected patches of each class, found tile by tile and joined across the seams."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mottle.core.image import Image
from mottle.measure.outlines import Outlines
from mottle.measure.sums import PatchSums, by_part, find_patches
from mottle.tiled.grid import Tile
from mottle.tiled.polygons import join_outlines, trace_tile
from mottle.tiled.seams import SIDES, group_pieces

Arrays = dict[str, np.ndarray]


def tile_patches(classes: np.ndarray, tile: Tile, image: Image) -> tuple[Arrays, Outlines]:
    """One tile's patches: their sums and their numbers along its edges, and their outlines."""
    patches, sums = find_patches(classes, image, tile.origin)
    edges = {
        "top": patches[0],
        "bottom": patches[-1],
        "left": patches[:, 0],
        "right": patches[:, -1],
    }
    return vars(sums) | edges, trace_tile(patches, tile, image.shape)


def join_patches(
    tiles: Sequence[Tile],
    found: Sequence[Arrays],
    outlines_of: Callable[[Tile], Outlines],
    simplify: float,
) -> tuple[Iterator[Outlines], PatchSums]:
    """The whole scene's patches, from each tile's."""

    def links(near: int, far: int, axis: int) -> np.ndarray:
        ends = found[near][SIDES[axis][0]], found[far][SIDES[axis][1]]
        pairs = np.column_stack(ends)[np.all(ends, axis=0)]
        return pairs[
            found[near]["classes"][pairs[:, 0] - 1] == found[far]["classes"][pairs[:, 1] - 1]
        ]

    counts = [len(own["classes"]) for own in found]
    classes, pixels, areas = (
        np.concatenate([own[name] for own in found]) for name in ("classes", "pixels", "areas")
    )
    owners = group_pieces(tiles, counts, links)
    numbers = by_part(owners, counts)
    pieces = (
        replace(outlines, labels=own[outlines.labels])
        for outlines, own in zip(map(outlines_of, tiles), numbers, strict=True)
    )
    sums = PatchSums(
        classes[np.unique(owners, return_index=True)[1]],
        np.bincount(owners, pixels)[1:].astype(np.int64),
        np.bincount(owners, areas)[1:],
    )
    return join_outlines(pieces, numbers, simplify), sums
