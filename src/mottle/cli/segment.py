"""`mottle segment`."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

import mottle
from mottle.cli.console import warn
from mottle.cli.models import fit_inputs
from mottle.cli.options import (
    CLASSES,
    OBJECTS,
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
from mottle.core.errors import MottleError, check_count, check_number
from mottle.outputs.progress import progress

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


@Parameter(name="*", group=OBJECTS)
@dataclass(frozen=True, kw_only=True)
class Counting:
    """The particles of one class.

    Parameters
    ----------
    objects
        Count and measure the particles of the class with this number or name.
    no_split
        Leave particles that touch as one object.
    min_object_size
        The least size of an object in pixels, or in voxels: 20 by default.
    exclude_edge
        Leave out objects that touch the frame or the mask.
    volume
        Connect a stack's objects across its slices. By default, the file's axes tell.
    time_series
        Keep the objects of a stack's frames apart.
    """

    objects: str | None = None
    no_split: bool = False
    min_object_size: int | None = None
    exclude_edge: bool = False
    volume: bool = False
    time_series: bool = False

    def options(self, is_stack: bool) -> dict[str, Any]:
        """As the keywords of `Result.objects`, checked."""
        check_count("--min-object-size", self.min_object_size, least=0)
        if self.objects is None and (given := spell(self)):
            raise MottleError(f"{given[0].partition('=')[0]} needs --objects CLASS")
        if self.volume + self.time_series > is_stack:
            raise MottleError("give one of --volume and --time-series, and only with --stack")
        return {
            "split": not self.no_split,
            "min_size": self.min_object_size,
            "keep_edge": not self.exclude_edge,
            "volume": self.volume if self.volume or self.time_series else None,
        }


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
        shares, viewer, object_polygons, or all; and class_masks, geopackage, class_geopackage,
        object_geopackage, and zarr, an OME-Zarr copy of the image with its labels.
    only
        Write only what --save names, which may be overlay, classes or regions too, and with
        --objects, objects, object_overlay, object_table, sizes or histogram.
    columns
        The columns of tables and polygons, or groups of them, such as diameter,feret,mean; or all.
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
    columns: tuple[str, ...] = ()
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
    counting: Counting = Counting(),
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
    if reading.stack and (cut or scheduler or saving.format == "png"):
        raise MottleError("--stack goes with none of --cut, --scheduler and --format png")
    settings = replace(_settings(cutting, counting, saving, reading), cut=cut)
    settings = replace(settings, progress=partial(progress, show=not running.quiet))
    with _cluster(scheduler):
        settings = replace(settings, reader=replace(settings.reader, on_cluster=bool(scheduler)))
        return _segment_all(
            images, settings, fitting, steering, model, together, cutting, saving, reading, running
        )


def _cluster(address: str | None) -> AbstractContextManager[object]:
    if not address:
        return nullcontext()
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
    from mottle.cli.batch import shared, sizes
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
        settings.measuring(settings.model)  # A wrong class is one error, and not one an image.
        if model is None:
            model = directory / shared.MODEL_NAME
            shared.save_model(settings.model, model, protected, overwrite=saving.overwrite)
        if not saving.overwrite:
            shared.check_shares_free(directory, settings.fingerprint)
        report.add_model(settings.model, model, fitting if together else None)

    recipe, is_batch = settings.objects_recipe, len(paths) > 1
    if recipe and is_batch and not saving.overwrite:
        sizes.check_free(directory, recipe)

    classes = (f"--model={model}",) if model else spell(fitting)
    settings = settings.within_memory(is_bounded=running.workers is None)
    settings = replace(settings, run=Run((*classes, *spell(cutting, reading)), directory))
    records = choose_records(paths, directory, settings.names, protected, reader.part)
    with progress("Segmenting", len(paths), show=not running.quiet) as advance:
        for index, outcome in run_batch(paths, records, settings, running.cores()):
            report.add(index, outcome)
            advance()
    failed = [records[index] for index in report.failed]
    shares = settings.fingerprint and shared.write_shares(directory, settings.fingerprint, failed)
    if stale := shared.find_stale_shares(directory, records):
        warn(f"{stale} is out of date: some of its images now have classes of their own")
    objects = sizes.write_objects(directory, recipe, failed, is_batch=is_batch) if recipe else []
    report.close(shares or None, objects)
    return int(bool(failed))


def _settings(cutting: Cutting, counting: Counting, saving: Saving, reading: Reading) -> "Settings":
    """The settings but for the classes, checked before any image is read."""
    from mottle.cli.batch.settings import Settings
    from mottle.measure.columns import Columns
    from mottle.outputs.kinds import KINDS, POLYGON_KINDS, check_kinds

    check_number("--simplify", saving.simplify, least=0)
    object_options, has_objects = counting.options(reading.stack), counting.objects is not None
    kinds = check_kinds(
        saving.save, with_usual=not saving.only, has_objects=has_objects, of_stack=reading.stack
    )
    if saving.columns and not any(KINDS[kind].has_columns for kind in kinds):
        raise MottleError("--columns needs --objects, or --save table or polygons")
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
        columns=Columns.check(saving.columns or None),
        objects=counting.objects,
        object_options=object_options,
    )
