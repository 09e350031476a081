"""Strokes as a label TIFF that carries its classes' names and colours."""

import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mottle.core.windows import squares
from mottle.io.atomic import atomic_path
from mottle.io.tiff_writer import color_table, tiff_metadata

_TILE = 512
_BLANK = zlib.compress(bytes(_TILE * _TILE))


def write_stroke_tiff(
    path: Path, pages: Sequence[Any], names: Sequence[str], colors: np.ndarray
) -> None:
    """Each page has a `shape`, gives uint8 for a window, and lists its `blocks` that hold marks."""
    with atomic_path(path) as partial:
        tifffile.imwrite(
            partial,
            (tile for page in pages for tile in _tiles(page)),
            shape=(len(pages), *pages[0].shape)[len(pages) == 1 :],
            dtype=np.uint8,
            tile=(_TILE, _TILE),
            compression="zlib",
            metadata=None,
            **color_table(colors, 1),
            **tiff_metadata(None, names, True),
        )


def _tiles(page: Any) -> Iterator[bytes]:
    marked = {(rows.start, columns.start) for rows, columns in page.blocks(_TILE)}
    for window in squares(page.shape, _TILE):
        if (window[0].start, window[1].start) in marked:
            labels = page[window]
            yield zlib.compress(np.pad(labels, [(0, _TILE - n) for n in labels.shape]).tobytes())
        else:
            yield _BLANK
