"""`mottle segment`."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

import mottle
from mottle.cli.console import progress, warn
from mottle.cli.models import fit_inputs
from mottle.cli.options import (
    CLASSES,
    OUTPUT,
    REGIONS,
    RUNNING,
    Fitting,
    Reading,
    Running,
    Steering,
    spell,
)
from mottle.cli.report import Report
from mottle.core.errors import MottleError, check_count, check_number, import_extra

if TYPE_CHECKING:
    from mottle.cli.batch.settings import Settings
    from mottle.regions.detail import Detail


@Parameter(name="*", group=REGIONS)
@dataclass(frozen=True, kw_only=True)
class Cutting:
    """How fine regions are.

    Parameters
    ----------
    regions
        The number of regions. By default it suits the image.
    region_size
        In place of a number, the typical area in pixels of the things to find.
    min_size
        The least area of a region in pixels.
    """

    regions: int | None = None
    region_size: int | None = None
    min_size: int | None = None

    def detail(self) -> "Detail":
        """The same wishes, checked."""
        from mottle.regions.detail import Detail

        check_count("--regions", self.regions)
        check_count("--region-size", self.region_size)
        check_count("--min-size", self.min_size, least=0)
        if self.regions and self.region_size:
            raise MottleError("give --regions or --region-size, not both")
        return Detail(self.regions, self.region_size, self.min_size)


@Parameter(name="*", group=OUTPUT)
@dataclass(frozen=True, kw_only=True)
class Saving:
    """What is written, and where.

    Parameters
    ----------
    output
        The folder for the outputs, which are named STEM.KIND.EXT. By default, this one.
    save
        Outputs beside the overlay, classes and regions, with commas between: class_overlay,
        memberships, confidence, novelty, embedding, stages, polygons, class_polygons, table,
        shares, viewer, or all; and class_masks, geopackage, class_geopackage, and zarr, an
        OME-Zarr copy of the image with its classes and regions as labels.
    only
        Write only what --save names, which may be overlay, classes or regions too.
    format
        That of the overlays, classes and regions. By default png for a picture, else tif.
    simplify
        How far polygons may cut corners, roughly in pixels.
    overwrite
        Replace outputs that exist. Without it, current ones are kept and others are an error.
    """

    output: Annotated[Path, Parameter(alias="-o")] = Path()
    save: tuple[str, ...] = ()
    only: bool = False
    format: Literal["png", "tif"] | None = None
    simplify: float = 0
    overwrite: bool = False


def segment(
    images: list[Path],
    /,
    *,
    fitting: Fitting = Fitting(),
    steering: Steering = Steering(),
    model: Annotated[Path | None, Parameter(group=CLASSES)] = None,
    together: Annotated[bool, Parameter(group=CLASSES)] = False,
    cutting: Cutting = Cutting(),
    cut: Annotated[int | None, Parameter(group=REGIONS)] = None,
    saving: Saving = Saving(),
    reading: Reading = Reading(),
    running: Running = Running(),
    scheduler: Annotated[str | None, Parameter(group=RUNNING)] = None,
) -> int:
    """Segment images into classes and regions.

    Classes are kinds of stuff, and regions are connected things. Class numbers are comparable
    between images only with --model, --together or --strokes.

    Parameters
    ----------
    images
        Image files, or folders of them.
    model
        Apply this saved model's classes.
    together
        Fit one model on all the images, save it among the outputs, and apply it.
    cut
        Save the regions that the viewer shows at this count, for a page made with the same other
        options. Unlike --regions, it does not change how regions are found.
    scheduler
        The address of a Dask cluster to segment TIFF and Zarr images on. Its workers must see the
        inputs and the outputs' folder under the same paths.
    """
    if model and (together or fitting != Fitting() or steering != Steering()):
        raise MottleError(
            "--model fixes the classes, so it goes with none of --together, --strokes, --classes, "
            "--method, --window, --set, --color and --seed"
        )
    check_count("--cut", cut)
    settings = replace(_settings(cutting, saving, reading), cut=cut)
    settings = replace(settings, progress=partial(progress, show=not running.quiet))
    with _cluster(scheduler):
        settings = replace(settings, reader=replace(settings.reader, on_cluster=bool(scheduler)))
        return _segment_all(
            images, settings, fitting, steering, model, together, cutting, saving, reading, running
        )


def _cluster(address: str | None) -> AbstractContextManager[object]:
    if not address:
        return nullcontext()
    import_extra("dask.array", "large")
    from mottle.tiled.running import connect

    return connect(address)


def _segment_all(
    images: list[Path],
    settings: "Settings",
    fitting: Fitting,
    steering: Steering,
    model: Path | None,
    together: bool,
    cutting: Cutting,
    saving: Saving,
    reading: Reading,
    running: Running,
) -> int:
    from mottle.cli.batch import shared
    from mottle.cli.batch.running import run_batch
    from mottle.cli.batch.stems import choose_records
    from mottle.outputs.products import Run

    strokes, together = steering.files(images), together or bool(steering.strokes)
    inputs, reader = reading.inputs(images, settings.reader, strokes)
    directory, settings = saving.output, replace(settings, reader=reader)
    paths, protected = inputs.images, [*inputs.files, *reader.masks.files, *strokes]
    report = Report(inputs, None if model or together else fitting, running)
    if model:
        settings = replace(settings, model=mottle.load(model))
    elif together:
        # A file that the fit leaves out is reported when its turn comes to be segmented.
        fitted, _ = fit_inputs(paths, reader, fitting, steering, running)
        settings = replace(settings, model=fitted)
    else:
        settings = replace(settings, fitting=fitting.arguments())
    if settings.model and settings.fingerprint:
        if model is None:
            model = directory / shared.MODEL_NAME
            shared.save_model(settings.model, model, protected, overwrite=saving.overwrite)
        if not saving.overwrite:
            shared.check_shares_free(directory, settings.fingerprint)
        report.add_model(settings.model, model, fitting if together else None)

    classes = (f"--model={model}",) if model else spell(fitting)
    settings = replace(settings, run=Run((*classes, *spell(cutting, reading)), directory))
    records = choose_records(paths, directory, settings.names, protected)
    with progress("Segmenting", len(paths), show=not running.quiet) as advance:
        for index, outcome in run_batch(paths, records, settings, running.cores()):
            report.add(index, outcome)
            advance()
    failed = [records[index] for index in report.failed]
    shares = settings.fingerprint and shared.write_shares(directory, settings.fingerprint, failed)
    if stale := shared.find_stale_shares(directory, records):
        warn(f"{stale} is out of date: some of its images now have classes of their own")
    report.close(shares or None)
    return int(bool(failed))


def _settings(cutting: Cutting, saving: Saving, reading: Reading) -> "Settings":
    """The settings but for the classes, checked before any image is read."""
    from mottle.cli.batch.settings import Settings
    from mottle.outputs.kinds import DEFAULT_KINDS, POLYGON_KINDS, check_kinds

    check_number("--simplify", saving.simplify, least=0)
    kinds = check_kinds([*saving.save, *(() if saving.only else DEFAULT_KINDS)])
    if not kinds:
        raise MottleError("--only needs --save KIND,...")
    if saving.simplify and POLYGON_KINDS.isdisjoint(kinds):
        raise MottleError("--simplify needs --save polygons")
    nearest = next(path for path in (saving.output, *saving.output.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        cause = "cannot be written to" if nearest.is_dir() else "is a file"
        raise MottleError(f"-o takes a folder to write to, but {nearest} {cause}")
    return Settings(
        reading.reader(),
        kinds,
        cutting.detail(),
        raster=saving.format,
        simplify=saving.simplify,
        overwrite=saving.overwrite,
    )
