"""The colours that labels have in every picture, file and page."""

from collections.abc import Sequence
from functools import cache

import numpy as np

PALETTE_SIZE = 256
# The share of a class's colour in a wash, under which the picture still shows.
CLASS_TINT = 0.35
# Okabe and Ito's colours, then some of Paul Tol's: both sets were made for colour-blind readers.
_FIRST = (
    "E69F00 0072B2 F0E442 009E73 CC79A7 56B4E9 D55E00 DDDDDD "
    "332288 882255 99DDFF 999933 FFAABB 225522 AA4499 44AA99 663333 EEDD88 777777 BBCC33"
)
# Multiplying by an odd number permutes the 24-bit colours. This one keeps neighbours far apart.
SCRAMBLE = 0x9E3779
_COLORS = 1 << 24


@cache
def palette() -> np.ndarray:
    """(256, 3) uint8, read-only: black for 0, then distinct colours for labels 1..255."""
    first = np.frombuffer(bytes.fromhex("000000" + _FIRST), np.uint8).reshape(-1, 3)
    # An evenly spread sequence through the colour cube, lifted away from black.
    steps = np.arange(1, PALETTE_SIZE - len(first) + 1)[:, None] * (0.8191725, 0.6710436, 0.5497005)
    colors = np.concatenate([first, (48 + 200 * (steps % 1)).astype(np.uint8)])
    colors.flags.writeable = False
    return colors


def label_colors(count: int) -> np.ndarray:
    """(count + 1, 3) uint8: the distinct colour of each label 0..count, as its PNG file has it."""
    if count < PALETTE_SIZE:
        return palette()[: count + 1]
    packed = np.arange(count + 1, dtype=np.uint32) * np.uint32(SCRAMBLE)
    return np.ascontiguousarray(packed.astype(">u4").view(np.uint8).reshape(-1, 4)[:, 1:])


def class_palette(colors: Sequence[str]) -> np.ndarray:
    """(K + 1, 3) uint8: black, then each "#rrggbb". One that is "" or taken gets a default."""
    chosen, defaults = [bytes(3)], [row.tobytes() for row in palette()]
    wanted = [bytes.fromhex(color[1:]) for color in colors]
    for number, color in enumerate(wanted, 1):
        spare = (each for each in defaults[number:] + defaults if each not in wanted + chosen)
        chosen.append(color if color and color not in chosen else next(spare))
    return np.frombuffer(b"".join(chosen), np.uint8).reshape(-1, 3)


def pack_colors(colors: np.ndarray) -> np.ndarray:
    """Each 8-bit RGB colour as one number, 0xRRGGBB."""
    red, green, blue = np.moveaxis(colors, -1, 0).astype(np.uint32)
    return red << 16 | green << 8 | blue


def labels_of_colors(colors: np.ndarray) -> np.ndarray:
    """The inverse of `label_colors` for more than 255 labels."""
    return (pack_colors(colors) * np.uint32(pow(SCRAMBLE, -1, _COLORS)) % _COLORS).astype(np.int32)
