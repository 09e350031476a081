"""Take turns with other processes that write to the same folder."""

from pathlib import Path

from filelock import AcquireReturnProxy, FileLock

# A turn takes under a millisecond, and every image of a batch waits for one.
_POLL_SECONDS = 0.001


def exclusive(folder: Path) -> AcquireReturnProxy:
    """Wait for the others to leave a folder, and hold it for a `with` block."""
    return FileLock(folder / ".mottle.lock").acquire(poll_interval=_POLL_SECONDS)
