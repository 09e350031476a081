"""How many threads a codec may start for the caller."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# None leaves it to the library, as when a caller only reads an image.
codec_threads = ContextVar[int | None]("codec_threads", default=None)


@contextmanager
def with_codec_threads(workers: int) -> Iterator[None]:
    """Read and write files on at most so many threads."""
    token = codec_threads.set(workers)
    try:
        yield
    finally:
        codec_threads.reset(token)
