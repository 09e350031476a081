"""The `mottle` command. Its modules import NumPy and the compiler only inside their commands."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from mottle import __version__
from mottle.cli import process
from mottle.cli.console import plain_warnings, warn
from mottle.core.errors import MottleError

FAILED, MISUSED = 1, 2

app = App(
    name="mottle",
    help="Segment colour and textured images, with no labels.",
    version=__version__,
    default_parameter=Parameter(negative=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.command(
    "mottle.cli.segment:segment", name="segment", help="Segment images into classes and regions."
)
app.command("mottle.cli.models:fit", name="fit", help="Fit one model on images, and save it.")
app.command("mottle.cli.evaluate:evaluate", name="evaluate", help="Score against true labels.")
app.command("mottle.cli.models:model", name="model", help="Show, name or join a model's classes.")
app.command("mottle.cli.paint:paint", name="paint", help="Paint your own classes in napari.")


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command, which may return an exit status, and give that status."""
    try:
        with plain_warnings():
            return app(arguments, exit_on_error=False, print_error=False) or 0
    except CycloptsError as error:
        warn(" ".join(str(error).split()))
        return MISUSED
    except BrokenPipeError:  # As in `mottle ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (MottleError, OSError) as error:
        warn(str(error))
        return FAILED
    except KeyboardInterrupt:
        warn("interrupted")
        return process.INTERRUPTED


def main() -> None:
    """Run the command as the whole of this process."""
    process.prepare()
    process.finish(run())
