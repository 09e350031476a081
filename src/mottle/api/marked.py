"""Read the parts of an image that its strokes touch, with the marks on their valid pixels."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

import numpy as np

from mottle.core.image import Image
from mottle.core.marks import Marks
from mottle.core.windows import LINE_STEP, Window

if TYPE_CHECKING:
    from mottle.io.strokes import Strokes
    from mottle.tiled.scene import Scene

# Strokes are read in squares of this side, with a margin for their features.
_SQUARE, _MARGIN = 128, 96


def whole_marks(image: Image, strokes: "Strokes | None", source: int) -> Marks:
    """The marks of all of image number `source`."""
    places, keys = np.zeros((2, 0), int)
    if strokes:
        places, keys = strokes.read((slice(0, image.shape[0]), slice(0, image.shape[1])))
    return _on_valid(image, places, keys, source, (0, 0))


def touched_squares(strokes: "Strokes", shape: tuple[int, int]) -> tuple[list[np.ndarray], int]:
    """The corners of the squares that hold marks, interleaved by class, and the class count."""
    found, pitch = [np.zeros(0, int)], -(-shape[1] // _SQUARE)
    total = pitch * -(-shape[0] // _SQUARE)
    for block in strokes.blocks:
        places, keys = strokes.read(block)
        rows, columns = np.divmod(places, block[1].stop - block[1].start)
        codes = (rows + block[0].start) // _SQUARE * pitch + (columns + block[1].start) // _SQUARE
        codes += keys.astype(int) * total
        found.append(np.unique(codes[np.diff(codes, prepend=-1) != 0]))
    keys, places = np.divmod(np.hstack(found), total)
    by_class = [places[keys == key].tolist() for key in np.unique(keys)]
    turns = zip_longest(*(sorted(own, key=lambda at: at * LINE_STEP % 1) for own in by_class))
    ordered = [at for at in dict.fromkeys(chain(*turns)) if at is not None]
    return [np.array(divmod(at, pitch)) * _SQUARE for at in ordered], len(by_class)


def marked_crops(
    image: "Image | Scene", strokes: "Strokes", corners: Sequence[np.ndarray], source: int
) -> Iterator[tuple[Image, Marks]]:
    """Each of those squares with its margin, and the square's own marks, if any is valid."""
    windows = [_square(corner, _MARGIN, image.shape) for corner in corners]
    for crop, window, corner in zip(image.crops(windows), windows, corners, strict=True):
        square, (top, left) = _square(corner, 0, image.shape), (part.start for part in window)
        places, keys = strokes.read(square)
        rows, columns = np.divmod(places, square[1].stop - square[1].start)
        places = (rows + corner[0] - top) * crop.shape[1] + columns + corner[1] - left
        if len((marks := _on_valid(crop, places, keys, source, (top, left))).keys):
            yield crop, marks


def _square(corner: np.ndarray, margin: int, shape: tuple[int, int]) -> Window:
    rows, columns = (
        slice(max(start - margin, 0), min(start + _SQUARE + margin, length))
        for start, length in zip(corner.tolist(), shape, strict=True)
    )
    return rows, columns


def _on_valid(
    crop: Image, places: np.ndarray, keys: np.ndarray, source: int, corner: tuple[int, int]
) -> Marks:
    valid = slice(None) if crop.mask is None else crop.mask.take(places)
    return Marks(places[valid], keys[valid], crop.shape[1], source, corner)
