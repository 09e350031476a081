"""Keep each finished tile, so that an interrupted run goes on where it stopped."""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mottle.io.atomic import write_atomically
from mottle.tiled.work import TileWork

FOLDER = "done"
_ARRAY_PARTS = {"_frombuffer", "_reconstruct", "scalar", "ndarray", "dtype"}
_OWN_CLASSES = {"_Tally", "TilePieces", "Pieces", "Part", "Side", "RegionGraph"}


class _Unpickler(pickle.Unpickler):
    """Others may write to a shared folder, so a checkpoint can name nothing that runs."""

    def find_class(self, module: str, name: str) -> Any:
        if name not in {"numpy": _ARRAY_PARTS, "mottle": _OWN_CLASSES}.get(
            module.split(".")[0], ()
        ):
            raise pickle.UnpicklingError(name)
        return super().find_class(module, name)


def resumed(work: TileWork, folder: Path, job: Callable[..., Any], *arguments: Any) -> Any:
    """`job(work, *arguments)`, unless it was finished before on the very same pixels."""
    path, stamp = folder / FOLDER / "{}-{}".format(*work.tile.index), hashlib.sha256()
    for values in (work.image.pixels, work.image.mask):
        stamp.update(b"" if values is None else np.ascontiguousarray(values).data)
    try:
        with path.open("rb") as file:
            if file.read(stamp.digest_size) == stamp.digest():
                return _Unpickler(file).load()
    except (OSError, EOFError, pickle.UnpicklingError):
        pass
    path.unlink(missing_ok=True)  # The job replaces files that it vouches for.
    found = job(work, *arguments)
    write_atomically(path, stamp.digest() + pickle.dumps(found))
    return found
