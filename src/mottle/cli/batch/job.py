"""Bring one input's outputs up to date."""

import math
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

from mottle.api.opening import is_large
from mottle.api.pipeline import segment
from mottle.api.result import Result
from mottle.cli.batch.records import Record, digest, identify
from mottle.cli.batch.settings import Settings
from mottle.core.codecs import with_codec_threads
from mottle.core.errors import MottleError, is_instance
from mottle.outputs.kinds import KINDS


@dataclass(frozen=True)
class Outcome:
    """What became of an input. `stale` are its other outputs, from earlier settings."""

    image: Path
    status: Literal["written", "kept", "failed"]
    error: str | None = None
    outputs: dict[str, Path] = field(default_factory=dict)
    written: list[Path] = field(default_factory=list)
    stale: list[Path] = field(default_factory=list)
    summary: dict[str, Any] = field(default_factory=dict)


def run_job(image: Path, record: Record, settings: Settings, workers: int) -> Outcome:
    """Write the outputs that are not current. Whatever goes wrong is this input's failure alone."""
    try:
        with with_codec_threads(workers):
            return _update(image, record, settings, workers)
    except MottleError as error:
        cause = str(error)
    except MemoryError:
        cause = "there is not enough memory"
    except OSError as error:
        cause = f"{error.filename2 or error.filename or image}: {error.strerror or error}"
    except Exception as error:
        cause = f"a fault in Mottle: {error!r}"
    return Outcome(image, "failed", cause if cause.startswith(str(image)) else f"{image}: {cause}")


def segment_file(
    path: Path, outputs: dict[str, Path], settings: Settings, workers: int, work_folder: Path
) -> dict[str, Any]:
    """Segment a file, write each kind of output to its path, and sum up the result."""
    image, detail = settings.reader.read(path), asdict(settings.detail)
    if settings.model is None:
        result = segment(image, **settings.fitting, **detail, workers=workers)
    else:
        result = settings.model.segment(image, **detail, workers=workers)
    if settings.cut:
        result.regions = result.hierarchy.cut(settings.cut, min_size=settings.detail.min_size)
    if settings.run and isinstance(result, Result):
        result.run = settings.run._replace(inputs=tuple(settings.reader.scenes.get(path, [path])))
    if is_instance(result, "mottle.api.tiled_result", "TiledResult"):
        _set_up_tiles(result, settings, work_folder)
    is_shared = settings.model is not None
    measuring = settings.measuring(result.model)
    products = result.write(outputs, settings.simplify, settings.progress, is_shared, measuring)
    classes = products.class_table()
    rows = zip(*(column.tolist() for column in classes.values()), strict=True)
    found = {
        "shape": list(image.shape),
        "n_classes": result.model.n_classes,
        "window": int(result.model.window),
        "n_regions": products.counts.get("regions"),
        "novel_share": products.novel_share if is_shared else None,
        "classes": [dict(zip(classes, row, strict=True)) for row in rows],
    }
    if "objects" in products.counts:
        found["n_objects"] = products.counts["objects"]
    if any(KINDS[kind].shows_objects and KINDS[kind].has_columns for kind in outputs):
        found["sizes"], found["extent"] = products.sizes()
    return found


def _set_up_tiles(result: Any, settings: Settings, work_folder: Path) -> None:
    size = math.prod(result.image.shape), result.image.pixels.shape[2]
    result.work_folder = work_folder
    result.is_shown_whole = not (is_large(*size) or settings.reader.on_cluster)
    if settings.is_bounded:
        result.workers = min(result.workers, settings.workload.tiles_at_once(*size))


def _update(image: Path, record: Record, settings: Settings, workers: int) -> Outcome:
    names = settings.names(image, record.stem)
    # Another run writes its record before its files, so look for the files first.
    present = {name for name in names.values() if os.path.lexists(record.directory / name)}
    latest = Record.read(record.directory, record.stem)
    if (latest.source, latest.part) == (record.source, record.part):
        record = latest  # Another process may have worked on this input since the batch began.
    content, beside = identify(settings.reader.first(image)), settings.reader.companions(image)
    recipe = digest(settings.recipe, content, *map(identify, beside))
    recipes = {name: recipe + settings.ending(kind) for kind, name in names.items()}
    # A record sums up its latest recipe only, so files from an earlier one are made again.
    summed_up = record.summary.get("recipe") == recipe
    current = {name for name in recipes if record.is_current(name, recipes[name])}
    if not settings.overwrite:
        for name in recipes:
            if name in present - current:
                record.check_free(name, recipes[name])
    kept = current if summed_up and not settings.overwrite else set()
    rule = settings.ending("objects")
    if rule and record.summary.get("rule") != rule:  # The summary is of other objects.
        kept = {name for name in kept if not recipes[name].endswith(rule)}
    due = {kind: name for kind, name in names.items() if name not in kept}
    if due:
        with record.replacing({name: recipes[name] for name in due.values()}) as staged:
            targets = {kind: staged[name] for kind, name in due.items()}
            found = segment_file(image, targets, settings, workers, record.work_folder)
            if summed_up:
                found["n_regions"] = found["n_regions"] or record.summary["n_regions"]
            if "n_objects" in found:
                found |= {"rule": rule, "objects_recipe": None}
            if "object_table" in names:
                found["objects_recipe"] = settings.objects_recipe
            made = {"input": str(image), "model": settings.fingerprint, "recipe": recipe}
            record.content, record.summary = (
                content,
                (record.summary if summed_up else {}) | made | found,
            )
    folder = record.directory
    return Outcome(
        image,
        "written" if due else "kept",
        outputs={kind: folder / name for kind, name in names.items()},
        written=[folder / name for name in due.values()],
        stale=[
            folder / name
            for name, (made, _) in record.outputs.items()
            if not made.startswith(recipe)
            or (rule and " objects " in made and not made.endswith(rule))
        ],
        summary=record.summary,
    )
