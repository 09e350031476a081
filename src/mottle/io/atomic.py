"""Write files so that a kill or a full disk leaves nothing half-written under a final name."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from mottle.core.errors import MottleError


@contextlib.contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a hidden path beside `path` to write to. It takes the final name on success."""
    final = Path(path)
    partial = final.with_name(f".mottle-{os.urandom(6).hex()}.part")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(final)
    except OSError as error:
        raise MottleError(f"cannot write {final}: {error.strerror or error}") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def write_atomically(path: str | os.PathLike[str], content: bytes | str) -> None:
    """Write bytes, or text as UTF-8, under a name that appears only when all is written."""
    with atomic_path(path) as partial:
        partial.write_bytes(
            content.encode(errors="replace") if isinstance(content, str) else content
        )
