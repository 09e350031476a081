"""The objects of a whole batch: one table of them all, their sizes, and a histogram."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mottle.cli.batch.records import Record, check_batch_files, exclusive
from mottle.cli.console import warn
from mottle.io.atomic import atomic_path
from mottle.io.csv import as_text, write_csv
from mottle.io.rasters import write_picture
from mottle.measure.sizes import size_summary, summary_table

NAMES = "objects.csv", "sizes.csv", "sizes.png"
_STEM = ".objects"  # No input's stem starts with a dot.


def check_free(directory: Path, recipe: str) -> None:
    """Refuse to replace these files, unless this recipe made them and so may add to them."""
    check_batch_files(directory, "objects", _STEM, NAMES, recipe)


def write_objects(
    directory: Path, recipe: str, failed: Iterable[Record], *, is_batch: bool
) -> list[Path]:
    """Sum up every table of objects that this recipe has made in the folder.

    One image has no such files, unless it adds to unchanged ones of the same recipe.
    """
    left_out = {record.stem for record in failed}
    with exclusive(directory, "objects"):
        records = [
            record
            for record in Record.read_all(directory)
            if record.summary.get("objects_recipe") == recipe and record.stem not in left_out
            if _table_name(record) in record.outputs
        ]
        earlier = Record.read(directory, _STEM)
        if not (records and (is_batch or all(earlier.is_current(name, recipe) for name in NAMES))):
            if earlier.outputs:
                warn(f"{directory / NAMES[0]} and its sizes do not include this run")
            return []
        with Record(directory, _STEM).replacing(dict.fromkeys(NAMES, recipe)) as staged:
            table, sizes, histogram = staged.values()
            _write_sizes(records, _join_tables(records, table), sizes, histogram)
    return [directory / name for name in NAMES]


def _join_tables(records: list[Record], path: Path) -> list[np.ndarray]:
    """Copy the images' rows, one at a time, and give each image's diameters."""
    headers = (next(_rows(record)) for record in records)
    names = list(dict.fromkeys(name for header in headers for name in header))
    diameters = []
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["image", "stem", *names])
        for record in records:
            rows, own = _rows(record), []
            header, place = next(rows), list(map(as_text, _place(record).values()))
            for row in rows:
                cells = dict(zip(header, row, strict=True))
                writer.writerow([*place, *map(cells.get, names)])
                own.append(float(cells["diameter"]))
            diameters.append(np.array(own))
    return diameters


def _write_sizes(
    records: list[Record], diameters: list[np.ndarray], table: Path, picture: Path
) -> None:
    """Images of different units, or of areas and of volumes, are summed up apart."""
    from mottle.outputs.pictures.histogram import size_histogram

    rows = [_place(record) | record.summary["sizes"] for record in records]
    groups: dict[tuple[str, bool], list[int]] = {}
    for at, row in enumerate(rows):
        groups.setdefault((row["unit"], "count_per_volume" in row), []).append(at)
    pictures = []
    for (unit, is_volume), members in groups.items():
        whole: dict[str, Any] = {"diameter": np.concatenate([diameters[at] for at in members])}
        whole |= {"unit": [unit]} | ({"volume": ()} if is_volume else {})
        extent = sum(records[at].summary["extent"] for at in members)
        rows.append({"image": "all", "stem": "all"} | size_summary(whole, extent))
        pictures.append(size_histogram(whole))
    if len(units := sorted({unit for unit, _ in groups})) > 1:
        warn(
            f"the sizes are in {' and '.join(units)}, so they are summed up apart: give the "
            "missing pixel sizes with --file-pixel-size"
        )
    write_csv(table, summary_table(rows))
    write_picture(picture, np.vstack(pictures))


def _rows(record: Record) -> Iterator[list[str]]:
    with (record.directory / _table_name(record)).open(encoding="utf-8-sig", newline="") as file:
        yield from csv.reader(file)


def _table_name(record: Record) -> str:
    return f"{record.stem}.objects.csv"


def _place(record: Record) -> dict[str, str]:
    return {"image": record.summary["input"], "stem": record.stem}
