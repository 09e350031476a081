"""The options that commands share. Their help is in these docstrings."""

import ast
import dataclasses
import math
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

import mottle
from mottle.core.errors import MottleError, check_count, check_number

if TYPE_CHECKING:
    from mottle.cli.batch.finding import Inputs
    from mottle.cli.batch.settings import Reader

CLASSES, REGIONS, OBJECTS, OUTPUT, INPUT, RUNNING = (
    Group(name, sort_key=place)
    for place, name in enumerate(["Classes", "Regions", "Objects", "Output", "Input", "Running"])
)


@Parameter(name="*", group=CLASSES)
@dataclass(frozen=True, kw_only=True)
class Fitting:
    """How classes are found.

    Parameters
    ----------
    classes
        The number of classes. By default it is chosen from the image.
    method
        The default, refined, or the published method.
    window
        The side in pixels of the square over which texture is measured. By default, chosen.
    set
        One of the method's own settings, as NAME=VALUE. It may be repeated. merge=deep finds
        regions with pretrained features, and merge=formula with no trained weights.
    color
        Whether channels are a colour or separate measurements. By default, as the file says.
    seed
        The seed for sampling: 0 by default.
    """

    classes: Annotated[int | None, Parameter(alias="-k")] = None
    method: Literal["refined", "paper"] = "refined"
    window: int | None = None
    set: tuple[str, ...] = ()
    color: Literal["auto", "srgb", "bands"] = "auto"
    seed: int = 0

    def arguments(self) -> dict[str, Any]:
        """As the keywords of `mottle.fit`."""
        from mottle.core.legend import MOST_CLASSES

        check_count("--classes", self.classes, most=MOST_CLASSES)
        check_count("--window", self.window)
        check_count("--seed", self.seed, least=0)
        kind = getattr(mottle, self.method.capitalize())
        method = kind(**dict(_setting(text, kind) for text in self.set))
        return {
            "n_classes": self.classes,
            "method": method,
            "window": self.window,
            "color": self.color,
            "rng": self.seed,
        }


@Parameter(name="*", group=CLASSES)
@dataclass(frozen=True, kw_only=True)
class Steering:
    """Examples of the user's own classes.

    Parameters
    ----------
    strokes
        Learn the classes from a label image that is black where unmarked, from shapes in GeoJSON,
        a GeoPackage or a shapefile, or from a folder of such files named as the inputs.
    stroke_field
        The field that gives each shape's class. By default, QuPath's classification or "class".
    """

    strokes: Path | None = None
    stroke_field: str | None = None

    def files(self, inputs: list[Path]) -> list[Path]:
        """Those that hold strokes. In a folder of inputs, they are the ones named as labels."""
        from mottle.io.partners import Partners
        from mottle.io.suffixes import LABEL_ENDING

        if self.strokes is None:
            if self.stroke_field:
                raise MottleError("--stroke-field needs --strokes")
            return []
        found = Partners(self.strokes)
        folders = {(path if path.is_dir() else path.parent).resolve() for path in inputs}
        is_mixed = found.is_folder and self.strokes.resolve() in folders
        return [file for file in found.files if not is_mixed or LABEL_ENDING.search(file.stem)]


@Parameter(name="*", group=INPUT)
@dataclass(frozen=True, kw_only=True)
class Reading:
    """Which pixels are read.

    Parameters
    ----------
    mask
        An image that is black where pixels do not count, a GeoJSON, GeoPackage or shapefile of
        the polygons in which they do, or a folder of such files named as the inputs.
    page
        The page or frame to read, from 1, or "all" to take a TIFF's pages as bands.
    stack
        Take a file's pages, or a folder's files in natural order, as the slices of a volume or
        the frames of a series, under one model.
    slice_spacing
        The distance between slices in µm, if the file gives none or a wrong one.
    bands
        The bands to use, from 1, such as 4,3,2.
    as_bands
        Take the files as the bands of one scene, and each folder's files as another scene.
    channel_axis
        The axis that holds the bands of a NumPy file or a plain Zarr array, such as 0 or -1.
    crop
        The part to keep, as TOP,LEFT,BOTTOM,RIGHT in pixels. A negative one counts from the end,
        and an empty one is the edge: 0,0,-60, drops a banner of 60 rows.
    pixel_size
        The resolution to work at, in µm, or for a map in its own unit. By default, the file's.
    downsample
        In place of --pixel-size, how many times coarser than the file's to make the pixels.
    file_pixel_size
        The size of the file's own pixels in µm, if it gives none or a wrong one.
    tissue
        Leave out the empty glass of a bright-field slide.
    recursive
        Look for images in a folder's folders too.
    """

    mask: Path | None = None
    page: str | None = None
    stack: bool = False
    slice_spacing: float | None = None
    bands: str | None = None
    as_bands: bool = False
    channel_axis: int | None = None
    crop: str | None = None
    pixel_size: float | None = None
    downsample: float | None = None
    file_pixel_size: float | None = None
    tissue: bool = False
    recursive: Annotated[bool, Parameter(alias="-r")] = False

    def reader(self) -> "Reader":
        """What reads each input."""
        from mottle.cli.batch.finding import Masks
        from mottle.cli.batch.settings import Reader

        page: Any = self.page
        if page not in (None, "all"):
            page = _numbers("--page", page, 'a number from 1, or "all"', 1)[0]
        options: dict[str, Any] = {
            "page": page,
            "bands": _numbers("--bands", self.bands, "numbers from 1, such as 4,3,2"),
            "crop": _numbers("--crop", self.crop, "TOP,LEFT,BOTTOM,RIGHT in pixels", 4),
        }
        if self.pixel_size is not None and self.downsample is not None:
            raise MottleError("give --pixel-size or --downsample, not both")
        for name in ("pixel_size", "downsample", "file_pixel_size", "slice_spacing"):
            if (value := getattr(self, name)) is not None:
                least = 1 if name == "downsample" else -math.inf
                check_number(f"--{name.replace('_', '-')}", value, least=least, above=0)
                options[name] = value
        if self.channel_axis is not None:
            options["channel_axis"] = self.channel_axis
        if self.slice_spacing and not self.stack:
            raise MottleError("--slice-spacing needs --stack")
        if self.stack and (self.as_bands or page == "all"):
            raise MottleError("--stack goes with neither --as-bands nor --page all")
        return Reader(Masks(self.mask), options | {"tissue": self.tissue}, is_stack=self.stack)

    def inputs(
        self, images: list[Path], reader: "Reader", strokes: list[Path]
    ) -> "tuple[Inputs, Reader]":
        """The images that these paths stand for, and the reader that knows their files."""
        from mottle.cli.batch.finding import find_inputs, find_scenes, find_stacks

        find = find_stacks if self.stack else find_scenes if self.as_bands else find_inputs
        inputs = find(images, [*reader.masks.files, *strokes], recursive=self.recursive)
        return inputs, dataclasses.replace(reader, scenes=inputs.scenes)


@Parameter(name="*", group=RUNNING)
@dataclass(frozen=True, kw_only=True)
class Running:
    """How a command runs and reports.

    Parameters
    ----------
    workers
        The number of cores to use: all by default. It never changes a result.
    json
        Print the summary as JSON.
    quiet
        Print only warnings and errors.
    """

    workers: Annotated[int | None, Parameter(alias="-j")] = None
    json: bool = False
    quiet: Annotated[bool, Parameter(alias="-q")] = False

    def cores(self) -> int:
        """The number of threads to run."""
        from mottle.compute.threads import count_workers

        check_count("--workers", self.workers)
        return count_workers(self.workers)


def spell(*groups: Any) -> tuple[str, ...]:
    """The words that give these groups of options again: "--name" or "--name=value"."""
    words = []
    for group in groups:
        for field in dataclasses.fields(group):
            name, value = f"--{field.name.replace('_', '-')}", getattr(group, field.name)
            if value != field.default:
                values = value if isinstance(value, tuple) else [value]
                words += [name if each is True else f"{name}={each}" for each in values]
    return tuple(words)


def _numbers(option: str, text: str | None, form: str, count: int | None = None) -> Any:
    if text is None:
        return None
    parts = [part.strip() for part in text.split(",")]
    given = list(filter(None, parts)) if option == "--crop" else parts
    if count not in (None, len(parts)) or not all(p.removeprefix("-").isdecimal() for p in given):
        raise MottleError(f"{option} takes {form}, not {text!r}")
    return tuple(int(part) if part else None for part in parts)


def _setting(text: str, kind: Any) -> tuple[str, Any]:
    """NAME=VALUE, where the value is a number, true, false, none, or else a word."""
    name, equals, value = text.partition("=")
    name = name.strip().replace("-", "_")
    defaults = {field.name: field.default for field in dataclasses.fields(kind) if field.init}
    if not equals or name not in defaults:
        known = ", ".join(f"{key}={default}" for key, default in defaults.items())
        raise MottleError(f"--set {text}: the settings of this method are {known}")
    try:
        return name, ast.literal_eval(value.capitalize())
    except (ValueError, SyntaxError):
        return name, value
