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
        raise _cannot_write(parent, error) from error


@contextlib.contextmanager
def resumable_folder(path: Path, key: str) -> Iterator[Path]:
    """A folder that outlives Ctrl-C or a kill, for the next run.

    That run finds the work only if it has the same `key`. While another run holds the folder,
    this one gets a plain `scratch_folder`.
    """
    folder = path.parent.resolve() / path.name
    with contextlib.ExitStack() as stack:
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(folder))
            if not (folder / _MARK).exists() or (folder / _MARK).read_text() != key:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                (folder / _MARK).write_text(key)
        except OSError:
            folder = stack.enter_context(scratch_folder(path.parent))
        try:
            yield folder
        except (MottleError, OSError) as error:  # The input is at fault, or the disk is full.
            shutil.rmtree(folder, ignore_errors=True)
            if isinstance(error, OSError):
                raise _cannot_write(path.parent, error) from error
            raise
        shutil.rmtree(folder, ignore_errors=True)


def check_scratch(folder: Path) -> None:
    """Refuse to go on without the folder, since chunks that are missing would read as blank."""
    if not (folder / _MARK).exists():
        raise MottleError(
            f"the work in {folder.parent} cannot be found: every worker must see that folder"
        )


def _cannot_write(parent: Path, error: OSError) -> MottleError:
    return MottleError(f"cannot write in {parent}: {error.strerror or error}")


@contextlib.contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, then remove the folder."""
    with _locked(folder):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock lies outside the folder, to be taken before that is made."""
    path = folder.with_suffix(".lock")
    lock = filelock.FileLock(path)
    lock.acquire(timeout=0)
    try:
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            path.unlink()
