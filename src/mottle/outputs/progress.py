"""Show how far long work has come, where a person is watching."""

import contextlib
import itertools
import os
import sys
import time
from collections.abc import Callable, Iterator

_NOTEBOOK_SECONDS = 1


@contextlib.contextmanager
def progress(title: str, total: int, *, show: bool = True) -> Iterator[Callable[[], None]]:
    """Yield a function that advances a bar on standard error, in a terminal or a notebook.

    A program that runs the command can set MOTTLE_PROGRESS, for lines such as "Segmenting 3/10".
    """
    if show and os.environ.get("MOTTLE_PROGRESS"):
        counts = itertools.count()

        def tell() -> None:
            sys.stderr.write(f"{title} {next(counts)}/{total}\n")

        tell()
        yield tell
        return
    if show and total > 1 and "ipykernel" in sys.modules:
        yield from _in_notebook(title, total)
        return
    if not (show and total > 1 and sys.stderr and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, highlight=False, soft_wrap=True),
        transient=True,
        redirect_stdout=bool(sys.stdout and sys.stdout.isatty()),
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


def _in_notebook(title: str, total: int) -> Iterator[Callable[[], None]]:
    """One line that is rewritten, and none for quick work. A bar would need widgets."""
    start = shown = time.monotonic()
    counts = itertools.count(1)

    def tell() -> None:
        nonlocal shown
        count, now = next(counts), time.monotonic()
        if now - shown > _NOTEBOOK_SECONDS or (count == total and shown > start):
            print(f"\r{title} {count}/{total}", end="\n" * (count == total), file=sys.stderr)
            shown = now

    yield tell
