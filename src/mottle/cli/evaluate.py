"""`mottle evaluate`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

import mottle
from mottle.cli.console import say, warn
from mottle.cli.models import fit_files
from mottle.cli.options import CLASSES, OUTPUT, Fitting, Running
from mottle.cli.segment import Cutting
from mottle.core.errors import MottleError, check_count
from mottle.core.words import counted
from mottle.outputs.progress import progress

if TYPE_CHECKING:
    from mottle.evaluation.dataset import Dataset
    from mottle.metrics import Truths
    from mottle.regions.detail import Detail

# Each figure's heading, and its number of decimals.
_COLUMNS = {
    "accuracy": ("Accuracy", 4),
    "mean_iou": ("Mean IoU", 4),
    "pri": ("PRI", 4),
    "voi": ("VoI", 4),
    "covering": ("Covering", 4),
    "gce": ("GCE", 4),
    "bde": ("BDE", 2),
    "boundary_f": ("Boundary F", 4),
    "regions": ("Regions", 1),
    "classes": ("Classes", 1),
}
_ROWS = {
    "result": "As segmented",
    "ods": "Best level for the set (ODS)",
    "ods_level": "  that level",
    "ois": "Best level for each (OIS)",
    "single_class": "A single class",
}


@Parameter(name="*", group=Group("Scoring", sort_key=-1))
@dataclass(frozen=True, kw_only=True)
class Scoring:
    """What is scored, and against what.

    Parameters
    ----------
    labels
        Score this folder of another tool's label files, in place of Mottle.
    truth
        The folder of truths, or one file for all images, if it is not in a usual place.
    split
        Score only this subfolder of the images, such as val.
    score
        By default regions against .mat and .seg files, and classes against label images.
    longest
        Resize to this longest side first, such as 320. By default, full size.
    ignore
        A true label whose pixels are not scored, such as 0 for unlabelled.
    boundaries
        Add the Berkeley benchmark's boundary F-measure, which is slower than the rest.
    """

    labels: Path | None = None
    truth: Path | None = None
    split: str | None = None
    score: Literal["regions", "classes"] | None = None
    longest: int | None = None
    ignore: int | None = None
    boundaries: bool = False


def evaluate(
    dataset: Path,
    /,
    *,
    scoring: Scoring = Scoring(),
    fitting: Fitting = Fitting(),
    classes_from_truth: Annotated[bool, Parameter(group=CLASSES)] = False,
    model: Annotated[Path | None, Parameter(group=CLASSES)] = None,
    together: Annotated[bool, Parameter(group=CLASSES)] = False,
    cutting: Cutting = Cutting(),
    output: Annotated[Path | None, Parameter(alias="-o", group=OUTPUT)] = None,
    overwrite: Annotated[bool, Parameter(group=OUTPUT)] = False,
    running: Running = Running(),
) -> int:
    """Score Mottle, or another tool's labels, against true segmentations.

    Parameters
    ----------
    dataset
        A folder with images/ beside groundTruth/, truth/ or one truth.png. Truths are BSDS .mat
        files, Berkeley .seg files or label images, named as their images.
    classes_from_truth
        Give each image its number of true classes that cover over 5% of it, and at least 2.
    model
        Apply this saved model's classes, and match them to the true ones once for the whole set.
    together
        The same, with one model fitted on all the images. With --labels, only the one matching.
    output
        A folder for each image's scores as CSV, and a contact sheet of the best and the worst.
    overwrite
        Replace those files if they exist.
    """
    from mottle.evaluation.case import Protocol
    from mottle.evaluation.dataset import find_dataset
    from mottle.evaluation.run import check_free, evaluate_dataset

    check_count("--longest", scoring.longest, most=10_000)
    finds_classes = fitting != Fitting() or classes_from_truth
    if scoring.labels and (finds_classes or cutting != Cutting() or model):
        raise MottleError("--labels scores files as they are: it takes no option for segmenting")
    if model and (finds_classes or together):
        raise MottleError("--model fixes the classes, so it takes no option for finding them")
    if classes_from_truth and (fitting.classes or together):
        other = "--together" if together else "--classes"
        raise MottleError(f"give {other} or --classes-from-truth, not both")
    detail = cutting.detail()
    found = find_dataset(
        dataset, truth=scoring.truth, labels=scoring.labels, split=scoring.split, kind=scoring.score
    )
    if output is not None:
        check_free(output, overwrite)
    fitted = mottle.load(model) if model else None
    if together and not scoring.labels:
        fitted = _fit_together(found, scoring.longest, fitting, running)
    segment = None if scoring.labels else _segmenter(fitted, fitting, classes_from_truth, detail)
    one_matching = found.kind == "classes" and bool(model or together)
    protocol = Protocol(
        found.kind, scoring.longest, segment, scoring.ignore, one_matching, scoring.boundaries
    )
    with progress("Scoring", len(found.cases), show=not running.quiet) as advance:
        evaluation = evaluate_dataset(found, protocol, running.cores(), advance)
    for problem in evaluation.problems:
        warn(problem)
    scored = evaluation.report.images if evaluation.report else []
    summary = {
        "scored": found.kind,
        "longest": scoring.longest,
        "ignore": scoring.ignore,
        "one_matching": one_matching,
        "n_images": len(found.cases),
        "n_scored": len(scored),
        "n_pixels": sum(image.weight // image.n_truths for image in scored),
        "figures": evaluation.report.summary() if evaluation.report else {},
        "problems": evaluation.problems,
        "outputs": [] if output is None else list(map(str, evaluation.write(output))),
    }
    if running.json:
        print(json.dumps(summary))
    elif not running.quiet:
        _print_summary(summary, str(scoring.labels or model or f"Mottle ({fitting.method})"))
    return int(bool(evaluation.problems))


def _fit_together(
    dataset: "Dataset", longest: int | None, fitting: Fitting, running: Running
) -> "mottle.Model":
    """A file that the fit leaves out is reported when its turn comes to be scored."""
    from mottle.evaluation.case import resize_image

    def read(path: Path) -> mottle.Image:
        return resize_image(mottle.read_image(path), longest)

    paths = [path for case in dataset.cases for path in case.images]
    return fit_files(paths, read, fitting, running)[0]


def _segmenter(
    fitted: "mottle.Model | None", fitting: Fitting, from_truth: bool, detail: "Detail"
) -> "Callable[[mottle.Image, Truths], mottle.Result]":
    """Each image gets one thread, since images run side by side."""
    from mottle.evaluation.case import count_true_classes

    options: dict[str, Any] = vars(detail) | {"workers": 1}
    if fitted:
        return lambda image, _: fitted.segment(image, **options)
    options |= fitting.arguments()

    def segment(image: mottle.Image, truths: "Truths") -> mottle.Result:
        count: dict[str, Any] = {"n_classes": count_true_classes(truths)} if from_truth else {}
        return mottle.segment(image, **options | count)

    return segment


def _print_summary(summary: dict[str, Any], source: str) -> None:
    images = counted(summary["n_images"], "image")
    if summary["n_scored"] < summary["n_images"]:
        images = f"only {summary['n_scored']:,} of {images}"
    size = f"longest side {summary['longest']}" if summary["longest"] else "full size"
    say(f"{source}: {summary['scored']} of {images}, at {size}")
    if summary["ignore"] is not None:
        pixels = counted(summary["n_pixels"], "pixel")
        say(f"Scored on the {pixels} whose true label is not {summary['ignore']}.")
    if summary["one_matching"]:
        say("Classes are matched to the true ones once, for the whole set.")
    if summary["figures"]:
        _print_table(summary["figures"])
    for path in summary["outputs"]:
        say(f"  wrote {path}")
    if summary["figures"] and not summary["outputs"]:
        say("Add -o DIR for each image's scores and a contact sheet.")


def _print_table(figures: dict[str, dict[str, float]]) -> None:
    names = [name for name in _COLUMNS if any(name in row for row in figures.values())]
    lines = [["", *(_COLUMNS[name][0] for name in names)]]
    for key, row in figures.items():
        formats = {name: "g" if key == "ods_level" else f".{_COLUMNS[name][1]}f" for name in names}
        cells = (format(row[name], formats[name]) if name in row else "" for name in names)
        lines.append([_ROWS[key], *cells])
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    say("")
    for title, *rest in lines:
        say("  ".join([title.ljust(first), *map(str.rjust, rest, widths)]).rstrip())
    say("")
