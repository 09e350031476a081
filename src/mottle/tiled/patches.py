"""The connected patches of each class, found tile by tile and joined across the seams."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mottle.core.image import Image
from mottle.measure.outlines import Outlines
from mottle.measure.tables import PatchSums, find_patches
from mottle.regions.hierarchy import number_groups
from mottle.tiled.grid import Tile
from mottle.tiled.polygons import join_outlines, trace_tile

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
    starts = np.cumsum([0, *(len(own["classes"]) for own in found)]).tolist()
    classes, pixels, areas = (
        np.concatenate([own[name] for own in found]) for name in ("classes", "pixels", "areas")
    )
    places = {tile.index: place for place, tile in enumerate(tiles)}
    links = [np.empty((0, 2), np.int32)]
    for (row, column), near in places.items():
        for beyond, sides in (
            ((row + 1, column), ("bottom", "top")),
            ((row, column + 1), ("right", "left")),
        ):
            if (far := places.get(beyond)) is not None:
                pairs = np.column_stack([found[near][sides[0]], found[far][sides[1]]])
                pairs = pairs[pairs.all(axis=1)] + (starts[near] - 1, starts[far] - 1)
                links.append(pairs[classes[pairs[:, 0]] == classes[pairs[:, 1]]].astype(np.int32))
    owners = number_groups(len(classes), np.concatenate(links))[1:]
    numbers = [np.insert(own, 0, 0) for own in np.split(owners, starts[1:-1])]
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
