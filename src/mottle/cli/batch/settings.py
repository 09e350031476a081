"""Everything that a batch was asked for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mottle import __version__
from mottle.api.memory import Workload
from mottle.api.model import Model
from mottle.api.opening import is_stack, open_file, open_input
from mottle.cli.batch.finding import Masks
from mottle.cli.batch.records import digest
from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.meaning import Meaning
from mottle.core.protocols import Progress
from mottle.io.inputs import checked
from mottle.io.opening import naming, open_source
from mottle.io.sidecars import find_companions, find_sidecars, find_world_files
from mottle.measure.columns import Columns
from mottle.measure.objects import Measuring, ObjectRule
from mottle.outputs.kinds import KINDS, POLYGON_KINDS, output_name, raster_format
from mottle.outputs.products import Run
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.api.stacks.stack import Stack
    from mottle.tiled.scene import Scene

    Read: TypeAlias = Callable[[Path], Image | Scene | Stack]


@dataclass(frozen=True)
class Reader:
    """How inputs are read. `options` are those of `open_file`.

    With `on_cluster`, any input that can be is read in pieces. `scenes` gives all the files of
    each input that has one for each band or slice.
    """

    masks: Masks
    options: dict[str, Any]
    on_cluster: bool = False
    scenes: dict[Path, list[Path]] = field(default_factory=dict)
    is_stack: bool = False
    workload: Workload | None = None

    def read(self, path: Path) -> "Image | Scene | Stack":
        """One input: in memory, as a scene if it is large, or as a stack."""
        files, mask = self.scenes.get(path, path), self._mask(path)
        if self.is_stack:
            from mottle.api.stacks.stack import open_stack

            stack = open_stack(files, mask=mask, **self.options)
            return replace(stack, slices=replace(stack.slices, name=path.name))
        fits: Any = {"fits": self.workload.fits} if self.workload else {}
        return open_file(files, mask=mask, on_cluster=self.on_cluster, **self.options, **fits)

    def whole_shape(self, path: Path) -> tuple[int, int]:
        """An input's rows and columns before any crop or change of resolution."""
        page, axis = self.options["page"], self.options.get("channel_axis", "auto")
        with naming(path):
            return open_source(self.scenes.get(path, path), page, channel_axis=axis).shape

    def companions(self, path: Path) -> list[Path]:
        """The other files that reading an input depends on."""
        files = [*self.scenes.get(path, [path]), *filter(None, [self._mask(path)])]
        with naming(path):
            return files[1:] + [other for file in files for other in find_companions(file)]

    def first(self, path: Path) -> Path:
        """An input's own file, or its first."""
        return self.scenes.get(path, [path])[0]

    @property
    def part(self) -> str:
        """Which part of a file is read, where outputs of several may lie side by side."""
        page = self.options["page"]
        page = "" if page is None else "pages" if page == "all" else f"page{page}"
        return f"stack{page.removeprefix('page')}" if self.is_stack else page

    def _mask(self, path: Path) -> Path | None:
        return self.masks.of(path, self.scenes.get(path, ()) if self.is_stack else ())


def read_alike(
    paths: Iterable[Path], read: "Read", color: str, failures: dict[Path, str]
) -> "Iterator[Image | Scene | Stack]":
    """The inputs that can share a model with the first, one at a time. Others are noted."""
    first = None
    for path in paths:
        try:
            image = read(path)
            with naming(path):
                if isinstance(image, Image):
                    image = checked(image, color=color)
                elif not is_stack(image, None):
                    image = open_input(image, color=color)
                meaning = Meaning.of(image.corner)
            if first is not None:
                meaning.check(first[0], str(path), first[1])
        except MottleError as error:
            failures[path] = str(error)
            continue
        if first is None or (meaning.pixel_size and not first[0].pixel_size):
            first = meaning, str(path)
        yield image
    if first is None:
        raise MottleError(f"no image could be read; the first: {next(iter(failures.values()))}")


def _needs(kind: str) -> tuple[str, ...]:
    """What needs the whole in memory uses about these."""
    needs = KINDS[kind].needs
    return ("regions", "memberships", "embedding") if needs is None else needs


@dataclass(frozen=True)
class Settings:
    """How each input is segmented and saved. Without a model, `fitting` holds `fit`'s options."""

    reader: Reader
    kinds: tuple[str, ...]
    detail: Detail
    fitting: dict[str, Any] = field(default_factory=dict)
    model: Model | None = None
    raster: str | None = None
    simplify: float = 0
    overwrite: bool = False
    progress: Progress | None = None
    cut: int | None = None
    run: Run | None = None
    columns: Columns = Columns()
    objects: str | None = None
    object_options: dict[str, Any] = field(default_factory=dict)
    is_bounded: bool = True

    @lazy
    def workload(self) -> Workload:
        """What decides the memory that an image takes."""
        needs = {need for kind in self.kinds for need in _needs(kind)}
        count = self.model.n_classes if self.model else self.fitting["n_classes"]
        return Workload(self.detail, needs, count)

    def within_memory(self, *, is_bounded: bool) -> "Settings":
        """With tiles wherever they save memory and can give the outputs.

        If it `is_bounded`, no more tiles are in progress than the memory allows.
        """
        can_tile = not self.cut and all(KINDS[kind].needs is not None for kind in self.kinds)
        reader = replace(self.reader, workload=self.workload if can_tile else None)
        return replace(self, reader=reader, is_bounded=is_bounded)

    def names(self, image: Path, stem: str) -> dict[str, str]:
        """The file name of each kind of output."""
        is_tiff = self.reader.is_stack or find_world_files(image) or find_sidecars(image, ".hdr")
        raster = raster_format(image.name, self.raster or ("tif" if is_tiff else None))
        return {kind: output_name(stem, kind, raster) for kind in self.kinds}

    @property
    def is_deep(self) -> bool:
        """Whether regions merge by the deep cost."""
        return (self.model.method if self.model else self.fitting["method"]).merge == "deep"

    def measuring(self, model: Model) -> Measuring:
        """What to measure under a model. Digits are a class's number, unless they are a name."""
        if (text := self.objects) is None:
            return Measuring(self.columns)
        key = int(text) if text.isdecimal() and text not in model.class_names else text
        return Measuring(self.columns, ObjectRule(model.class_number(key), **self.object_options))

    def ending(self, kind: str) -> str:
        """What decides one kind of output, beside the `recipe`."""
        told = f" {self.simplify:g}" if kind in POLYGON_KINDS else ""
        if self.columns != Columns() and KINDS[kind].has_columns:
            told += f" {digest(self.columns)}"
        if self.objects is not None and (KINDS[kind].shows_objects or kind == "viewer"):
            told += f" objects {digest(self.objects, self.object_options)}"
        return told

    @lazy
    def objects_recipe(self) -> str | None:
        """All that decides a batch's table of objects, if it has one. It may hold several pages."""
        if "object_table" not in self.kinds:
            return None
        reading = self.reader.options | {"page": None}
        return digest(reading, self.fingerprint or self.fitting, self.ending("object_table"))

    @lazy
    def fingerprint(self) -> str | None:
        """The model's, if there is one."""
        return self.model.fingerprint if self.model else None

    @lazy
    def recipe(self) -> str:
        """All that decides a result, but for the input and its mask."""
        reading = self.reader.options, self.reader.is_stack or self.reader.on_cluster
        detail = (self.detail, self.cut) if self.cut else self.detail
        return digest(__version__, reading, detail, self.fingerprint or self.fitting)
