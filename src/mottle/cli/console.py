"""What commands print: plain lines, and a progress bar where a person is watching."""

import contextlib
import itertools
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from mottle.core.errors import MottleWarning


def say(text: str) -> None:
    """Print a line of the summary."""
    print(_printable(text), flush=True)


def warn(text: str) -> None:
    """Print a line about something that went wrong."""
    print(f"mottle: {_printable(text)}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Show Mottle's own warnings as its other lines are shown."""
    with warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Any, category: Any, *place: Any, **more: Any) -> None:
            if category is MottleWarning:
                warn(str(message))
            else:
                usual(message, category, *place, **more)

        warnings.showwarning = show
        yield


@contextlib.contextmanager
def progress(title: str, total: int, *, show: bool = True) -> Iterator[Callable[[], None]]:
    """Yield a function that advances a bar on standard error, if that is a terminal.

    A program that runs the command can set MOTTLE_PROGRESS, for lines such as "Segmenting 3/10".
    """
    if show and os.environ.get("MOTTLE_PROGRESS"):
        counts = itertools.count()

        def tell() -> None:
            sys.stderr.write(f"{title} {next(counts)}/{total}\n")

        tell()
        yield tell
        return
    if not (show and total > 1 and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True, highlight=False, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


def _printable(text: str) -> str:
    """A file's name may hold line breaks, terminal codes or bytes that are no characters."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
