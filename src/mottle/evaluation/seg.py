"""Read Berkeley's `.seg` format: a header, a line `data`, then runs of pixels."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.image import MOST_PIXELS
from mottle.io.opening import naming

# Numbers this long still fit in 32 bits.
_MOST_DIGITS = 9

Lines = Iterator[tuple[int, list[str]]]


def read_seg(path: Path) -> np.ndarray:
    """(H, W) int32 segment numbers as in the file. Every pixel must be given exactly once."""
    with naming(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        split = (line.partition("#")[0].split() for line in file)
        lines = ((number, words) for number, words in enumerate(split, 1) if words)
        height, width = _read_header(lines)
        return _paint(_read_runs(lines, height, width), height, width)


def _read_header(lines: Lines) -> tuple[int, int]:
    header = {}
    for _, (key, *values) in lines:
        if key.lower() == "data":
            break
        header[key.lower()] = " ".join(values)
    else:
        raise MottleError('not a .seg file in ASCII or UTF-8: it has no line "data"')
    if header.get("format", "ascii cr").lower() != "ascii cr":
        raise MottleError(f'only the format "ascii cr" is read, not {header["format"][:40]!r}')
    for key in ("height", "width"):
        if not (_is_count(header.get(key, "")) and int(header[key]) > 0):
            raise MottleError(f'the header needs a line "{key}" with a positive whole number')
    height, width = int(header["height"]), int(header["width"])
    if height * width > MOST_PIXELS:
        raise MottleError(f"{width}×{height} is over the limit of {MOST_PIXELS:,} pixels")
    return height, width


def _read_runs(lines: Lines, height: int, width: int) -> np.ndarray:
    """Each run's first pixel, the pixel after its last, and its segment, in reading order."""
    runs = []
    for number, words in lines:
        if len(words) != 4 or not all(map(_is_count, words)):
            raise MottleError(
                f"line {number} is not four whole numbers (segment, row, first and last column): "
                f"{' '.join(words)[:40]!r}"
            )
        segment, row, first, last = map(int, words)
        if row >= height or not first <= last < width:
            raise MottleError(
                f"line {number}: row {row}, columns {first} to {last} "
                f"is no run inside a {width}×{height} image"
            )
        runs.append((row * width + first, row * width + last + 1, segment))
    return np.array(sorted(runs), np.int32).reshape(-1, 3)


def _paint(runs: np.ndarray, height: int, width: int) -> np.ndarray:
    starts, stops, segments = runs.T
    found, expected = np.append(starts, height * width), np.append(0, stops)
    for fault in np.flatnonzero(found != expected)[:1]:
        row, column = divmod(min(found[fault], expected[fault]), width)
        what = "has no segment" if found[fault] > expected[fault] else "is given twice"
        raise MottleError(f"row {row}, column {column} {what}")
    return np.repeat(segments, stops - starts).reshape(height, width)


def _is_count(word: str) -> bool:
    return word.isdecimal() and len(word) <= _MOST_DIGITS
