"""The files of a whole batch: its model, and the class shares of all its images."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

import mottle
from mottle.cli.batch.records import Record, check_batch_files, exclusive
from mottle.cli.console import warn
from mottle.core.errors import MottleError
from mottle.io.csv import write_csv
from mottle.io.suffixes import IMAGE_SUFFIXES

MODEL_NAME, SHARES_NAME = "model.mottle", "shares.csv"
_SHARES_STEM = ".shares"  # No input's stem starts with a dot.


def save_model(model: mottle.Model, path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Save a model, but never over an input, nor unasked over anything but the same model."""
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise MottleError(f"{path} is an input: give another -o")
    if path.is_dir() or path.suffix.lower() in IMAGE_SUFFIXES:  # As in `fit -o *.png`.
        raise MottleError(f"-o takes a model file, such as {MODEL_NAME}, not {path}")
    if path.exists():
        with contextlib.suppress(MottleError):
            if mottle.load(path).fingerprint == model.fingerprint:
                return
        if not overwrite:
            raise MottleError(
                f"{path} exists and is not this model: apply it with --model, "
                "or give --overwrite or another -o"
            )
    model.save(path)


def check_shares_free(directory: Path, fingerprint: str) -> None:
    """Refuse to replace a table of shares, unless this model made it and so may add to it."""
    check_batch_files(directory, "shares", _SHARES_STEM, [SHARES_NAME], fingerprint)


def find_stale_shares(directory: Path, records: Iterable[Record]) -> Path | None:
    """The table of shares, if it lists any of these images that its model no longer describes."""
    shares = Record.read(directory, _SHARES_STEM)
    listed = set(shares.summary.get("stems", ())) if shares.outputs else set()
    stems = listed & {record.stem for record in records}
    stale = any(not Record.read(directory, stem).summary.get("model") for stem in stems)
    return directory / SHARES_NAME if stale else None


def write_shares(directory: Path, fingerprint: str, failed: Iterable[Record]) -> Path | None:
    """One row for each class of each image that this model has segmented into the folder."""
    left_out = {record.stem for record in failed}
    with exclusive(directory, "shares"):
        rows = [
            {"image": record.summary["input"], "stem": record.stem, **row}
            for record in Record.read_all(directory)
            if record.outputs and record.summary.get("model") == fingerprint
            if record.stem not in left_out
            for row in record.summary["classes"]
        ]
        if not rows:
            return None
        columns = {key: np.array([row[key] for row in rows]) for key in rows[0]}
        if len(units := sorted(set(columns["area_unit"].tolist()))) > 1:
            warn(
                f"the areas in {directory / SHARES_NAME} are in {' and '.join(units)}: compare "
                "shares, or give the missing sizes with --file-pixel-size"
            )
        record = Record(directory, _SHARES_STEM, summary={"stems": columns["stem"].tolist()})
        with record.replacing({SHARES_NAME: fingerprint}) as staged:
            write_csv(staged[SHARES_NAME], columns)
    return directory / SHARES_NAME
