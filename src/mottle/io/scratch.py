"""Hidden folders for work in progress. Each belongs to one run, which holds its lock."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import filelock

from mottle.core.errors import MottleError

_MARK = "running"


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A new folder in `parent`, removed at the end. Those of runs that were killed go first."""
    home = parent.resolve()  # A cluster's workers have another working folder.
    folder = home / f".mottle-{os.urandom(6).hex()}.work"
    try:
        home.mkdir(parents=True, exist_ok=True)
        for other in home.glob(".mottle-*.work"):
            # A running process holds its lock, and another user's folder may not be removable.
            with contextlib.suppress(OSError), _owning(other):
                pass
        with _owning(folder):
            folder.mkdir()
            (folder / _MARK).touch()
            yield folder
    except OSError as error:
        raise MottleError(f"cannot write in {parent}: {error.strerror or error}") from error


def check_scratch(folder: Path) -> None:
    """Refuse to go on without the folder, since chunks that are missing would read as blank."""
    if not (folder / _MARK).exists():
        raise MottleError(
            f"the work in {folder.parent} cannot be found: every worker must see that folder"
        )


@contextlib.contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, then remove both. It lies outside, to be taken before the folder is."""
    path = folder.with_suffix(".lock")
    lock = filelock.FileLock(path)
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
        with contextlib.suppress(OSError):
            path.unlink()
