"""Outline regions tile by tile, and join the outlines of those that cross a seam."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import shapely

from mottle.measure.outlines import Outlines, trace_outlines
from mottle.regions.pieces import connected_pieces
from mottle.tiled.grid import Tile


def trace_tile(regions: np.ndarray, tile: Tile, shape: tuple[int, int]) -> Outlines:
    """The outlines of one tile's pieces of regions, in the whole image's pixels."""
    pieces, count = connected_pieces(regions)
    owners = np.zeros(count + 1, regions.dtype)
    owners[pieces] = regions
    outlines = trace_outlines(pieces)
    points = outlines.points + tile.origin[::-1]
    # Along a seam, neither side knows where the other has corners. So both get every one.
    along_seam = np.zeros(len(points), bool)
    for values, part, length in zip(points.T[::-1], tile.window, shape, strict=True):
        for seam in {part.start, part.stop} - {0, length}:
            along_seam |= (values == seam) & (np.roll(values, -1) == seam)
    outlines = replace(outlines, labels=owners[outlines.labels], points=points)
    outlines = outlines.densified(np.where(along_seam, 1, np.inf))
    return replace(outlines, points=outlines.points.astype(np.int32))


def join_outlines(
    pieces: Iterable[Outlines], numbers: Sequence[np.ndarray], simplify: float
) -> Iterator[Outlines]:
    """Whole regions, each as soon as its last tile has been read.

    `numbers` are each tile's regions. Simplifying needs all the polygons in memory at once.
    """
    batches = _whole_regions(pieces, numbers)
    if simplify and any(map(np.any, numbers)):
        labels, shapes = map(np.concatenate, zip(*batches, strict=True))
        yield Outlines.of_shapes(labels, shapes).simplified(simplify)
    else:
        yield from (Outlines.of_shapes(labels, shapes) for labels, shapes in batches)


def _whole_regions(
    pieces: Iterable[Outlines], numbers: Sequence[np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    last_tiles = np.zeros(max(each.max() for each in numbers) + 1, np.intp)
    for index, each in enumerate(numbers):
        last_tiles[each] = index
    waiting = defaultdict(list)
    for index, outlines in enumerate(pieces):
        if not len(outlines.labels):
            continue
        for label, shape in zip(outlines.labels.tolist(), outlines.shapes(), strict=True):
            waiting[label].append(shape)
        whole = np.unique(outlines.labels[last_tiles[outlines.labels] == index])
        groups = map(waiting.pop, whole.tolist())
        shapes = [parts[0] if len(parts) == 1 else shapely.union_all(parts) for parts in groups]
        if shapes:
            yield whole, np.array(shapes)
