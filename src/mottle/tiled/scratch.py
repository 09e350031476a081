"""The hidden folder in which a run's tasks leave their work."""

import contextlib
import os
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.io.atomic import atomic_path
from mottle.tiled.grid import Tile

_MARK = "running"


@contextlib.contextmanager
def scratch_folder(output: Path) -> Iterator[Path]:
    """A hidden folder beside an output, where a cluster's workers can reach it too.

    What a killed run left for the same output is cleared away.
    """
    prefix = f".mottle-{zlib.crc32(os.fsencode(output.name)):08x}-"
    parent = output.parent.resolve()
    folder = parent / f"{prefix}{os.urandom(4).hex()}.part"
    try:
        for stale in parent.glob(f"{prefix}*.part"):
            (stale / _MARK).unlink(missing_ok=True)
            shutil.rmtree(stale, ignore_errors=True)
        folder.mkdir(parents=True)
        (folder / _MARK).touch()
        yield folder
    except OSError as error:
        raise MottleError(f"cannot write in {output.parent}: {error.strerror or error}") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def check_scratch(folder: Path) -> None:
    """Refuse to go on without the folder, since chunks that are missing would read as blank."""
    if not (folder / _MARK).exists():
        raise MottleError(
            f"the work in {folder.parent} cannot be found: every worker must see that folder, "
            "and no other run may write the same outputs"
        )


def tile_path(folder: Path, what: str, tile: Tile) -> Path:
    """Where one thing about a tile is kept."""
    return folder / what / "{}-{}".format(*tile.index)


def keep_arrays(path: Path, **arrays: Any) -> None:
    """Keep arrays for `kept_arrays`, whole or not at all."""
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def kept_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays that `keep_arrays` was given."""
    with np.load(path) as arrays:
        return dict(arrays)
