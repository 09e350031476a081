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
from mottle.io.opening import naming
from mottle.io.world import find_world_file
from mottle.outputs.kinds import output_name, raster_format
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

    Read: TypeAlias = Callable[[Path], Image | Scene]


@dataclass(frozen=True)
class Reader:
    """How inputs are read. `options` are those of `read_image`, and `scaling` of `open_scene`.

    With `on_cluster`, a TIFF or Zarr input is read in pieces whatever its size.
    """

    masks: Masks
    options: dict[str, Any]
    scaling: dict[str, Any] = field(default_factory=dict)
    on_cluster: bool = False

    def read(self, path: Path) -> "Image | Scene":
        """One input: in memory, or as a scene if it is large."""
        options = self.options | self.scaling
        return open_file(path, mask=self.masks.of(path), on_cluster=self.on_cluster, **options)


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

    def names(self, image: Path, stem: str) -> dict[str, str]:
        """The file name of each kind of output."""
        raster = raster_format(
            image.name, self.raster or ("tif" if find_world_file(image) else None)
        )
        return {kind: output_name(stem, kind, raster) for kind in self.kinds}

    @lazy
    def fingerprint(self) -> str | None:
        """The model's, if there is one."""
        return self.model.fingerprint if self.model else None

    @lazy
    def recipe(self) -> str:
        """All that decides a result, but for the input and its mask."""
        reading = self.reader.options, self.reader.scaling, self.reader.on_cluster
        return digest(__version__, reading, self.detail, self.fingerprint or self.fitting)
