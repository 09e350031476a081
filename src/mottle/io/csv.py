"""Write tables as CSV that a spreadsheet opens as it stands."""

import csv
import os

import numpy as np

from mottle.io.atomic import atomic_path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_BLOCK_ROWS = 8192


def write_csv(path: str | os.PathLike[str], table: dict[str, np.ndarray]) -> None:
    """Write a dict of columns. Text that looks like a formula gets an apostrophe before it."""
    texts = {*table, *(text for each in table.values() if each.dtype.kind in "OU" for text in each)}
    # Excel takes a file with no byte order mark for a local code page.
    encoding = "ascii" if all(str(text).isascii() for text in texts) else "utf-8-sig"
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(as_text, table))
        for start in range(0, len(next(iter(table.values()))), _BLOCK_ROWS):
            cells = (_cells(column[start : start + _BLOCK_ROWS]) for column in table.values())
            writer.writerows(zip(*cells, strict=True))


def as_text(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _cells(column: np.ndarray) -> list:
    if column.dtype.kind == "f":
        return [f"{value:.10g}" for value in column.tolist()]
    return list(map(_cell, column.tolist())) if column.dtype.kind in "OU" else column.tolist()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    return f"{value:.10g}" if isinstance(value, float) else value
