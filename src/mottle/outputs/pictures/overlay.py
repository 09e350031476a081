"""Draw regions' outlines, and a wash of the classes' colours, on a picture."""

import math

import numpy as np

from mottle.compute.jit import kernel
from mottle.core.errors import MottleError, check_number
from mottle.core.image import Image
from mottle.core.palette import CLASS_TINT, palette
from mottle.outputs.pictures.display import display_pixels

# Outlines gain a pixel for every this many along the picture, so that they show when it is shrunk
# to a screen, but only while a typical region is this many outlines wide.
_PIXELS_PER_LINE, _LINES_PER_REGION = 900, 30
_OBJECT_COLORS = 7


def overlay_image(
    image: Image,
    regions: np.ndarray,
    classes: np.ndarray | None = None,
    tint: float = 0,
    colors: np.ndarray | None = None,
) -> np.ndarray:
    """`draw_overlay` on any image, as a screen would show it."""
    return draw_overlay(display_pixels(image), regions, classes, tint, colors)


def class_overlay_image(image: Image, classes: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """An image washed in its classes' colours, with their borders in the full colour."""
    out = draw_overlay(display_pixels(image), np.zeros_like(classes), classes, CLASS_TINT, colors)
    borders = np.zeros(classes.shape, bool)
    for marks, values in (borders, classes), (borders.T, classes.T):
        differs = values[1:] != values[:-1]
        marks[1:] |= differs
        marks[:-1] |= differs
    borders &= classes > 0
    out[borders] = colors[classes[borders]]
    return out


def object_overlay_image(image: Image, objects: np.ndarray) -> np.ndarray:
    """An image with its objects outlined, each washed in one of a few colours."""
    hues = np.where(objects > 0, objects % _OBJECT_COLORS + 1, 0)
    return overlay_image(image, objects, hues, CLASS_TINT)


def draw_overlay(
    picture: np.ndarray,
    regions: np.ndarray,
    classes: np.ndarray | None = None,
    tint: float = 0,
    colors: np.ndarray | None = None,
) -> np.ndarray:
    """A copy of an (H, W, 3) uint8 picture, with white, shadowed outlines that show on anything.

    `classes` are washed in their `colors`, which are by default the palette's.
    """
    check_number("tint", tint, least=0, most=1)
    if np.shape(regions) != picture.shape[:2] or np.asarray(regions).dtype.kind not in "biu":
        raise MottleError(f"regions must be integers of the image's shape, {picture.shape[:2]}")
    out = np.array(picture, order="C")
    if classes is not None:
        colors = palette() if colors is None else colors
        wash = np.rint(colors * (256.0 * tint)).astype(np.uint16)
        _wash(out, np.require(classes, np.int32, ["C", "W"]), wash, 256 - round(256 * tint))
    regions = np.require(regions, np.int32, ["C", "W"])
    _outline(out, regions, _line_width(regions))
    return out


def _line_width(regions: np.ndarray) -> int:
    by_frame = round(max(regions.shape) / _PIXELS_PER_LINE)
    if by_frame <= 1:
        return 1
    rows = regions[:: math.isqrt(len(regions))]
    typical_run = rows.size // (np.count_nonzero(rows[:, 1:] != rows[:, :-1]) + 1)
    return max(1, min(by_frame, int(typical_run) // _LINES_PER_REGION))


@kernel
def _wash(out: np.ndarray, classes: np.ndarray, wash: np.ndarray, kept: int) -> None:
    """out = (kept·out + wash[class]) / 256, but for class 0."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            number = np.uint8(classes[y, x])
            if number:
                for channel in range(3):
                    mixed = (kept * out[y, x, channel] + wash[number, channel]) >> 8
                    out[y, x, channel] = min(mixed, 255)


@kernel
def _outline(out: np.ndarray, regions: np.ndarray, reach: int) -> None:
    """White above and left of each border, and a shadow on its other side."""
    height, width = regions.shape
    for y in range(height):
        above, row, below = (
            regions[max(y - reach, 0)],
            regions[y],
            regions[min(y + reach, height - 1)],
        )
        for x in range(width):
            left, right = np.uint32(max(x - reach, 0)), np.uint32(min(x + reach, width - 1))
            if row[x] != below[x] or row[x] != row[right]:
                out[y, x, 0] = out[y, x, 1] = out[y, x, 2] = 255
            elif row[x] != above[x] or row[x] != row[left]:
                for channel in range(3):
                    out[y, x, channel] >>= 1
