"""What commands print, as plain lines."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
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


def _printable(text: str) -> str:
    """A file's name may hold line breaks, terminal codes or bytes that are no characters."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
