"""Everything that a batch was asked for."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from mottle import __version__
from mottle.api.model import Model
from mottle.api.opening import open_file, open_input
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
from mottle.outputs.kinds import output_name, raster_format
from mottle.outputs.products import Run
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

    Read: TypeAlias = Callable[[Path], Image | Scene]


@dataclass(frozen=True)
class Reader:
    """How inputs are read. `options` are those of `open_file`.

    With `on_cluster`, any input that can be is read in pieces. `scenes` gives all the files of
    each input that has one for each band.
    """

    masks: Masks
    options: dict[str, Any]
    on_cluster: bool = False
    scenes: dict[Path, list[Path]] = field(default_factory=dict)

    def read(self, path: Path) -> "Image | Scene":
        """One input: in memory, or as a scene if it is large."""
        files, mask = self.scenes.get(path, path), self.masks.of(path)
        return open_file(files, mask=mask, on_cluster=self.on_cluster, **self.options)

    def whole_shape(self, path: Path) -> tuple[int, int]:
        """An input's rows and columns before any crop or change of resolution."""
        page, axis = self.options["page"], self.options.get("channel_axis", "auto")
        with naming(path):
            return open_source(self.scenes.get(path, path), page, channel_axis=axis).shape

    def companions(self, path: Path) -> list[Path]:
        """The other files that reading an input depends on."""
        files = [*self.scenes.get(path, [path]), *filter(None, [self.masks.of(path)])]
        with naming(path):
            return files[1:] + [other for file in files for other in find_companions(file)]


def read_alike(
    paths: Iterable[Path], read: "Read", color: str, failures: dict[Path, str]
) -> "Iterator[Image | Scene]":
    """The inputs that can share a model with the first, one at a time. Others are noted."""
    first = None
    for path in paths:
        try:
            image = read(path)
            with naming(path):
                if isinstance(image, Image):
                    image = checked(image, color=color)
                else:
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

    def names(self, image: Path, stem: str) -> dict[str, str]:
        """The file name of each kind of output."""
        is_map = find_world_files(image) or find_sidecars(image, ".hdr")
        raster = raster_format(image.name, self.raster or ("tif" if is_map else None))
        return {kind: output_name(stem, kind, raster) for kind in self.kinds}

    @property
    def is_deep(self) -> bool:
        """Whether regions merge by the deep cost."""
        return (self.model.method if self.model else self.fitting["method"]).merge == "deep"

    @lazy
    def fingerprint(self) -> str | None:
        """The model's, if there is one."""
        return self.model.fingerprint if self.model else None

    @lazy
    def recipe(self) -> str:
        """All that decides a result, but for the input and its mask."""
        reading = self.reader.options, self.reader.on_cluster
        detail = (self.detail, self.cut) if self.cut else self.detail
        return digest(__version__, reading, detail, self.fingerprint or self.fitting)
