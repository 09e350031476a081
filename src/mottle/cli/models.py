"""`mottle fit` and `mottle model`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import mottle
from mottle.cli.console import say, warn
from mottle.cli.options import OUTPUT, Fitting, Reading, Running, Steering
from mottle.core.errors import MottleError
from mottle.core.words import counted
from mottle.outputs.progress import progress

if TYPE_CHECKING:
    from mottle.cli.batch.settings import Read, Reader


def fit(
    images: list[Path],
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o", group=OUTPUT)],
    overwrite: Annotated[bool, Parameter(group=OUTPUT)] = False,
    fitting: Fitting = Fitting(),
    steering: Steering = Steering(),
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

    strokes = steering.files(images)
    inputs, reader = reading.inputs(images, reading.reader(), strokes)
    paths = inputs.images
    fitted, failures = fit_inputs(paths, reader, fitting, steering, running)
    for failure in failures.values():
        warn(failure)
    save_model(fitted, output, [*inputs.files, *reader.masks.files, *strokes], overwrite=overwrite)
    used = [str(path) for path in paths if path not in failures]
    if running.json:
        failed = [{"input": str(path), "error": error} for path, error in failures.items()]
        say(json.dumps({**describe(fitted, output), "inputs": used, "failed": failed}))
    elif not running.quiet:
        say(f"Fitted on {counted(len(used), 'image')}: {describe_fit(fitted, fitting)}")
        say_strokes(fitted)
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
    say_strokes(edited)
    for number, class_name in enumerate(() if edited.check else edited.class_names, 1):
        say(f"  {number:3}  {class_name}")


def fit_inputs(
    paths: Sequence[Path], reader: "Reader", fitting: Fitting, steering: Steering, running: Running
) -> "tuple[mottle.Model, dict[Path, str]]":
    """`fit_files`, with any strokes. An image that has some must not be left out."""
    if steering.strokes is None:
        return fit_files(paths, reader.read, fitting, running)
    from mottle.api.pairing import StrokeFiles
    from mottle.io.partners import Partners

    partners, by_name = Partners(steering.strokes, paths), {path.name: path for path in paths}
    files, needed = StrokeFiles(partners), [path for path in paths if partners.find(path)]
    if any(map(reader.options.get, ("crop", "pixel_size", "downsample"))):
        files = StrokeFiles(partners, lambda name: reader.whole_shape(by_name.get(name, paths[0])))
    options = {"strokes": files, "stroke_field": steering.stroke_field}
    return fit_files(paths, reader.read, fitting, running, needed, **options)


def fit_files(
    paths: Sequence[Path],
    read: "Read",
    fitting: Fitting,
    running: Running,
    needed: Sequence[Path] = (),
    **more: Any,
) -> "tuple[mottle.Model, dict[Path, str]]":
    """A model of the files that can be read, and what is wrong with each of the others."""
    from mottle.cli.batch.settings import read_alike

    arguments = fitting.arguments()
    failures: dict[Path, str] = {}
    with progress("Sampling", len(paths), show=not running.quiet) as advance:

        def each_path() -> Iterator[Path]:
            for path in paths:
                yield path
                if path in failures and path in needed:
                    raise MottleError(failures[path])
                advance()

        images = read_alike(each_path(), read, fitting.color, failures)
        return mottle.fit(images, **arguments, **more, workers=running.cores()), failures


def describe(fitted: "mottle.Model", path: Path) -> dict[str, Any]:
    """A model in plain numbers and text."""
    return {
        "path": str(path),
        "method": fitted.method.name,
        "n_classes": fitted.n_classes,
        "class_names": fitted.class_names,
        "window": int(fitted.window),
        "fingerprint": fitted.fingerprint,
        **({"strokes": _stroke_rows(fitted)} if fitted.check else {}),
    }


def describe_fit(fitted: "mottle.Model", fitting: Fitting | None) -> str:
    """A model's classes, and where they come from."""
    if fitted.check:
        strokes = counted(int(fitted.check.strokes.sum()), "stroke")
        return f"{counted(fitted.n_classes, 'class')}, from {strokes}"
    return describe_choices(fitted.n_classes, fitted.window, fitting)


def say_strokes(fitted: "mottle.Model") -> None:
    """Print how well each marked class is learned."""
    for row in _stroke_rows(fitted) if fitted.check else ():
        if not row["marked"] and row["name"] == f"class {row['class']}":
            continue
        facts = [counted(row["strokes"], "stroke")]
        if row["accuracy"] is not None:
            facts.append(f"{row['accuracy']:.0%} right when left out")
        elif row["strokes"]:
            facts.append("draw another to test it")
        if row["confused_with"]:
            facts.append(f"most often taken for {fitted.class_names[row['confused_with'] - 1]}")
        if row["missed"]:
            facts.append(f"{row['missed']:,} of {row['marked']:,} marked pixels missed")
        say(f"  {row['class']:3}  {row['name']}: {', '.join(facts)}")


def _stroke_rows(fitted: "mottle.Model") -> list[dict[str, Any]]:
    table = fitted.stroke_table()
    rows = zip(*(column.tolist() for column in table.values()), strict=True)
    cells = ((None if value != value else value for value in row) for row in rows)
    return [dict(zip(table, own, strict=True)) for own in cells]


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
