"""The `mottle` command. Its modules import NumPy and the compiler only inside their commands."""

import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from mottle import __version__
from mottle.errors import MottleError

FAILED, MISUSED, INTERRUPTED = 1, 2, 130

app = App(
    name="mottle",
    help="Segment colour and textured images, with no labels.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command, which may return an exit status, and give that status."""
    try:
        return app(arguments, exit_on_error=False, print_error=False) or 0
    except (CycloptsError, MottleError) as error:
        print(f"mottle: {error}", file=sys.stderr)
        return FAILED if isinstance(error, MottleError) else MISUSED
    except KeyboardInterrupt:
        print("mottle: interrupted", file=sys.stderr)
        return INTERRUPTED


def main() -> None:
    """The entry point."""
    sys.exit(run())
