"""Shrink pictures, and lay them out in a captioned grid."""

from collections.abc import Sequence

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from mottle.core.resize import fitted_shape

Panel = tuple[str, np.ndarray]

_GAP, _CAPTION, _FONT_SIZE = 10, 24, 14
_LEAST_WIDTH = 160


def draw_sheet(rows: Sequence[Sequence[Panel]]) -> np.ndarray:
    """RGB pictures in columns of one width, each over its caption."""
    width = max(_LEAST_WIDTH, *(picture.shape[1] for row in rows for _, picture in row))
    heights = [max(len(picture) for _, picture in row) + _CAPTION + _GAP for row in rows]
    size = max(map(len, rows)) * (width + _GAP) + _GAP, sum(heights)
    sheet = PIL.Image.new("RGB", size, "white")
    font = PIL.ImageFont.load_default(_FONT_SIZE)
    top = _GAP
    for row, height in zip(rows, heights, strict=True):
        for column, (caption, picture) in enumerate(row):
            # A cell of its own clips a long caption.
            cell = PIL.Image.new("RGB", (width, len(picture) + _CAPTION), "white")
            cell.paste(PIL.Image.fromarray(picture))
            PIL.ImageDraw.Draw(cell).text((0, len(picture) + 4), caption, "#222", font)
            sheet.paste(cell, (_GAP + column * (width + _GAP), top))
        top += height
    return np.array(sheet)


def resize_picture(picture: np.ndarray, longest: int) -> np.ndarray:
    """An 8-bit picture with this longest side: averaged if it shrinks, in blocks if it grows."""
    filters = PIL.Image.Resampling
    resample = filters.NEAREST if longest >= max(picture.shape[:2]) else filters.BICUBIC
    size = fitted_shape(picture.shape, longest)[::-1]
    return np.array(PIL.Image.fromarray(picture).resize(size, resample, reducing_gap=2))
