"""Score every image of a data set, on all cores, and write the tables and the contact sheet."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from mottle.compute.threads import run_each
from mottle.core.errors import MottleError
from mottle.evaluation.case import LEVELS, Protocol, Scored, Shown, score_case
from mottle.evaluation.contact import ContactSheet
from mottle.evaluation.dataset import Case, Dataset
from mottle.evaluation.files import are_keyed_by_color
from mottle.evaluation.report import Report, count_levels, with_usual_levels
from mottle.io.atomic import write_atomically
from mottle.io.csv import write_csv
from mottle.io.png import encode_png

FILE_NAMES = ("scores.csv", "levels.csv", "contact-sheet.png")


@dataclass(frozen=True)
class Evaluation:
    """The figures, which are None if no image could be scored, and a line for each fault."""

    report: Report | None
    problems: list[str]
    sheet: ContactSheet

    def write(self, folder: Path) -> list[Path]:
        """Write what there is to write, and list it."""
        if self.report is None:
            return []
        scores, levels, sheet = (folder / name for name in FILE_NAMES)
        write_csv(scores, self.report.image_table())
        write_atomically(sheet, encode_png(self.sheet.draw(self.report.matching)))
        if not self.report.images[0].levels:
            levels.unlink(missing_ok=True)  # An earlier run's would pass for this one's.
            return [scores, sheet]
        write_csv(levels, self.report.level_table())
        return [scores, levels, sheet]


def check_free(folder: Path, overwrite: bool) -> None:
    """Refuse a folder that holds an earlier run's files, before any work is done."""
    if folder.is_file():
        raise MottleError(f"-o takes a folder, but {folder} is a file")
    for path in (folder / name for name in FILE_NAMES):
        if path.exists() and not overwrite:
            raise MottleError(f"{path} exists: give another -o, or --overwrite")


def evaluate_dataset(
    dataset: Dataset, protocol: Protocol, workers: int, advance: Callable[[], None]
) -> Evaluation:
    """A faulty image is named and the rest go on. `advance` is called after each."""
    sheet = ContactSheet()
    if protocol.together or protocol.ignore is not None:  # A number must mean one class throughout.
        protocol = replace(
            protocol,
            truths_by_color=are_keyed_by_color({p for case in dataset.cases for p in case.truths}),
            labels_by_color=are_keyed_by_color(p for case in dataset.cases for p in case.labels),
        )

    def attempt(case: Case) -> Scored | str:
        try:
            scored, shown = score_case(case, protocol)
        except MottleError as error:
            return str(error)
        finally:
            advance()
        sheet.offer(scored, lambda: shown)
        return scored

    outcomes = run_each(attempt, dataset.cases, workers)
    images, odd = with_usual_levels([each for each in outcomes if isinstance(each, Scored)])
    problems = [*(each for each in outcomes if isinstance(each, str)), *odd, *dataset.strays]
    if not images:
        return Evaluation(None, problems, sheet)
    levels = LEVELS if protocol.segment else np.arange(1, count_levels(images[0]) + 1)
    report = Report(images, levels)
    if images[0].confusion:
        # The ranking is known only now. To segment a few images again spares keeping them all.
        report, sheet = report.matched_together(), ContactSheet()
        cases = {case.name: case for case in dataset.cases}
        for scored in report.images:
            sheet.offer(scored, partial(_show, cases[scored.name], protocol))
    return Evaluation(report, problems, sheet)


def _show(case: Case, protocol: Protocol) -> Shown:
    return score_case(case, protocol)[1]
