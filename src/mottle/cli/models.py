"""`mottle fit` and `mottle model`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import mottle
from mottle.cli.console import progress, say, warn
from mottle.cli.options import OUTPUT, Fitting, Reading, Running
from mottle.core.errors import MottleError
from mottle.core.words import counted

if TYPE_CHECKING:
    from mottle.cli.batch.settings import Read


def fit(
    images: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", group=OUTPUT)],
    overwrite: Annotated[bool, Parameter(group=OUTPUT)] = False,
    fitting: Fitting = Fitting(),
    reading: Reading = Reading(),
    running: Running = Running(),
) -> int:
    """Fit one model on images, and save it.

    With `mottle segment --model FILE`, a class is then the same thing in every image.

    Parameters
    ----------
    images
        Image files, or folders of them.
    output
        The model file to write.
    overwrite
        Replace it if it exists.
    """
    from mottle.cli.batch.shared import save_model

    inputs, reader = reading.inputs(images, reading.reader())
    paths = inputs.images
    fitted, failures = fit_files(paths, reader.read, fitting, running)
    for failure in failures.values():
        warn(failure)
    save_model(fitted, output, [*inputs.files, *reader.masks.files], overwrite=overwrite)
    used = [str(path) for path in paths if path not in failures]
    if running.json:
        failed = [{"input": str(path), "error": error} for path, error in failures.items()]
        say(json.dumps({**describe(fitted, output), "inputs": used, "failed": failed}))
    elif not running.quiet:
        choices = describe_choices(fitted.n_classes, fitted.window, fitting)
        say(f"Fitted on {counted(len(used), 'image')}: {choices}")
        say(f"  wrote {output}")
    return int(bool(failures))


def model(
    file: Path,
    /,
    *,
    join: tuple[str, ...] = (),
    name: tuple[str, ...] = (),
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    overwrite: bool = False,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
) -> None:
    """Show, name or join a model's classes.

    Parameters
    ----------
    file
        A model from `mottle fit` or `mottle segment --together`.
    join
        Classes to make one, such as 2,4. It may be repeated.
    name
        A class's name, such as 1=stroma. It may be repeated. All numbers are as before joining.
    output
        The file to save the changed model to.
    overwrite
        Replace it if it exists.
    as_json
        Print the summary as JSON.
    """
    from mottle.cli.batch.shared import save_model

    if (join or name) and output is None:
        raise MottleError("give -o FILE for the changed model")
    edited = _edit(mottle.load(file), join, name)
    if output is not None:
        save_model(edited, output, [], overwrite=overwrite)
    if as_json:
        say(json.dumps(describe(edited, output or file)))
        return
    say(f"{output or file}: {repr(edited).removeprefix('<Model: ').removesuffix('>')}")
    for number, class_name in enumerate(edited.class_names, 1):
        say(f"  {number:3}  {class_name}")


def fit_files(
    paths: Sequence[Path], read: "Read", fitting: Fitting, running: Running
) -> "tuple[mottle.Model, dict[Path, str]]":
    """A model of the files that can be read, and what is wrong with each of the others."""
    from mottle.cli.batch.settings import read_alike

    arguments = fitting.arguments()
    failures: dict[Path, str] = {}
    with progress("Sampling", len(paths), show=not running.quiet) as advance:

        def each_path() -> Iterator[Path]:
            for path in paths:
                yield path
                advance()

        images = read_alike(each_path(), read, fitting.color, failures)
        return mottle.fit(images, **arguments, workers=running.cores()), failures


def describe(fitted: "mottle.Model", path: Path) -> dict[str, Any]:
    """A model in plain numbers and text."""
    return {
        "path": str(path),
        "method": fitted.method.name,
        "n_classes": fitted.n_classes,
        "class_names": fitted.class_names,
        "window": int(fitted.window),
        "fingerprint": fitted.fingerprint,
    }


def describe_choices(n_classes: int, window: int, fitting: Fitting | None) -> str:
    """The class count and window, each marked if it was left to `fitting` to choose."""
    given = (fitting.classes, fitting.window or fitting.method == "paper") if fitting else (1, 1)
    first, second = ("" if value else " (chosen)" for value in given)
    return f"{counted(n_classes, 'class')}{first}, window {window}{second}"


def _edit(fitted: "mottle.Model", joins: Sequence[str], names: Sequence[str]) -> "mottle.Model":
    def number(text: str) -> int:
        if text.strip().isdecimal() and 1 <= int(text) <= fitted.n_classes:
            return int(text)
        raise MottleError(f"there is no class {text!r}: give a number from 1 to {fitted.n_classes}")

    if malformed := [text for text in names if "=" not in text]:
        raise MottleError(f"--name takes NUMBER=NAME, not {malformed[0]!r}")
    edited = fitted
    now = list(range(fitted.n_classes + 1))  # The number that each of the file's classes has now.
    for text in joins:
        parts = sorted({now[number(part)] for part in text.split(",")})
        edited = edited.join(parts)
        now = [parts[0] if n in parts else n - sum(part < n for part in parts[1:]) for n in now]
    pairs = (text.split("=", 1) for text in names)
    changes: dict[int | str, str] = {now[number(key)]: value for key, value in pairs}
    return edited.rename(changes) if changes else edited
