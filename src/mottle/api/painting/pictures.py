"""What is painted on: an image, a stack or a pyramid, from a file or from arrays."""

import contextlib
import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle.api.opening import open_file, open_input, open_scene
from mottle.api.sampling import SAMPLE_PIXELS
from mottle.api.stacks.stack import Stack, open_stack
from mottle.core.errors import MottleError, MottleWarning
from mottle.core.image import Image, PixelSize, check_size
from mottle.io.inputs import as_image
from mottle.io.opening import naming, open_source
from mottle.io.read import read_image
from mottle.io.suffixes import TIFF_SUFFIXES

if TYPE_CHECKING:
    from mottle.tiled.scene import Scene

Index = tuple[int, ...]
# A slide is halved until its longer side is no more than this.
_COARSEST = 1024


class Picture(ABC):
    """Planes of the same bands, with an `Index` into `slices`, at each resolution in `shapes`.

    `is_bare` says that no file told what the channels mean. Only a pyramid's planes are scenes.
    """

    name: str
    slices: tuple[int, ...] = ()
    shapes: list[tuple[int, int]]
    spacing: float | None = None  # Between the slices of a volume.
    is_bare = False
    path: Path | None = None

    @abstractmethod
    def open(self, index: Index, level: int) -> "Image | Scene":
        """One plane."""

    @abstractmethod
    def pixel_size(self, level: int) -> PixelSize | None:
        """That of a level, if it is known."""

    def downsample(self, level: int) -> float:
        """The `--downsample` that gives this level of the picture's file."""
        return float(np.divide(self.shapes[0], self.shapes[level]).min())

    def reading(self, level: int) -> list[str]:
        """The options with which the command reads other files as this level is read."""
        return ["--stack"] * bool(self.slices) + [f"--downsample={self.downsample(level)}"] * bool(
            level
        )

    def nearest_level(self, downsample: float, size: PixelSize | None = None) -> int:
        """The level nearest to a pixel size, if both are known, or else to a `downsample`."""
        if size and (own := self.pixel_size(0)):
            downsample = size.x / own.x
        factors = np.array([self.downsample(level) for level in range(len(self.shapes))])
        return int(np.abs(np.log(factors / downsample)).argmin())

    def __deepcopy__(self, memo: dict[int, Any]) -> "Picture":
        """It never changes, and may be large."""
        return self


@dataclass(frozen=True)
class Plane:
    """One slice of a picture, at one resolution."""

    picture: Picture
    index: Index = ()
    level: int = 0

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.picture.shapes[self.level]

    def open(self) -> "Image | Scene":
        """Its pixels, or what reads them."""
        return self.picture.open(self.index, self.level)


def open_picture(path: Path) -> Picture:
    """A file as one image if it can be, and else as a stack."""
    try:
        return FilePicture(path)
    except MottleError:
        with contextlib.suppress(MottleError):
            if len(stack := open_stack(path)) > 1:
                return StackPicture(path, stack)
        raise


class StackPicture(Picture):
    """A file, read as the command reads it with `--stack`."""

    def __init__(self, path: Path, stack: Stack) -> None:
        self.name, self.path, self._stack = path.name, path, stack
        self.slices, self.shapes = stack.layout.shape, [stack.blank.shape]
        self.spacing = stack.layout.spacing if "Z" in stack.layout.axes else None

    def open(self, index: Index, level: int) -> Image:
        image = self._stack.read(int(np.ravel_multi_index(index, self.slices)))
        return image or replace(self._stack.blank, mask=np.zeros(self.shapes[0], bool))

    def pixel_size(self, level: int) -> PixelSize | None:
        return self._stack.blank.pixel_size


class FilePicture(Picture):
    """A file, read as the command reads it. A slide's levels are its halvings."""

    def __init__(self, path: Path) -> None:
        self.name, self.path = path.name, path
        with naming(path):
            source = open_source(path)
        is_slide = source.overviews and math.prod(source.shape) > SAMPLE_PIXELS
        self._levels = [open_scene(path) if is_slide else open_file(path)]
        while not isinstance(last := self._levels[-1], Image) and max(last.shape) > _COARSEST:
            self._levels.append(open_scene(path, downsample=self.downsample(len(self._levels))))
        self.shapes = [level.shape for level in self._levels]

    def open(self, index: Index, level: int) -> "Image | Scene":
        return self._levels[level]

    def pixel_size(self, level: int) -> PixelSize | None:
        return self._levels[level].corner.pixel_size

    def downsample(self, level: int) -> float:
        return 2**level


class ArrayPicture(Picture):
    """Arrays that another program has read, perhaps from the file `path`.

    `levels` holds for each resolution one array (..., H, W) a band, or one array that has its bands
    on `channel_axis`.
    """

    def __init__(
        self,
        name: str,
        levels: Sequence[Sequence[Any]],
        *,
        channel_axis: int | None = None,
        is_rgb: bool = False,
        size: PixelSize | None = None,
        band_names: tuple[str, ...] = (),
        path: Path | None = None,
    ) -> None:
        self.name, self._levels, self._axis, self._is_rgb = name, levels, channel_axis, is_rgb
        self._size, self._band_names, self.path, self.is_bare = size, band_names, path, True
        channels = [] if channel_axis is None else [channel_axis]
        shapes = [np.delete(own[0].shape, channels) for own in levels]
        if any(tuple(shape[:-2]) != tuple(shapes[0][:-2]) for shape in shapes):
            raise MottleError(f"the levels of {name} differ in their number of slices")
        self.slices = tuple(shapes[0][:-2].tolist())
        self.shapes = [(int(shape[-2]), int(shape[-1])) for shape in shapes]

    def pixel_size(self, level: int) -> PixelSize | None:
        down, across = np.divide(self.shapes[0], self.shapes[level]).tolist()
        return self._size and replace(self._size, y=self._size.y * down, x=self._size.x * across)

    def reading(self, level: int) -> list[str]:
        has_bands = not self._is_rgb and (self._axis is not None or len(self._levels[0]) > 1)
        is_tiff = self.path is not None and self.path.suffix.lower() in TIFF_SUFFIXES
        return super().reading(level) + ["--page=all"] * (has_bands and is_tiff and not self.slices)

    def open(self, index: Index, level: int) -> "Image | Scene":
        known: dict[str, Any] = {"name": self.name, "band_names": self._band_names}
        known["pixel_size"] = self.pixel_size(level)
        if len(self._levels) > 1:
            import dask.array as da

            from mottle.tiled.edits import Restated

            pixels = self._pixels([da.asarray(each) for each in self._levels[level]], index)
            scene: Any = open_input(pixels, None, -1, self._color(pixels))
            return Restated(scene, **known, step=(self.downsample(level),) * 2)
        check_size(*self.shapes[0], 1)
        pixels = np.asarray(self._pixels(self._levels[0], index))
        if image := self._as_file(pixels):
            return replace(image, pixel_size=image.pixel_size or self._size)
        return replace(as_image(pixels, channel_axis=-1, color=self._color(pixels)), **known)

    def _pixels(self, arrays: Sequence[Any], index: Index) -> Any:
        """(H, W, C). Of a lazy array, only this slice is read."""
        if (axis := self._axis) is None:
            return np.stack([each[index or ...] for each in arrays], axis=-1)
        place: list[Any] = [*index, slice(None), slice(None)]
        place.insert(axis, slice(None))
        return np.moveaxis(arrays[0][tuple(place)], max(axis - len(index), 0), -1)

    def _color(self, pixels: Any) -> str:
        return "srgb" if self._is_rgb or pixels.shape[2] == 1 else "bands"

    def _as_file(self, pixels: np.ndarray) -> Image | None:
        """The command's reading, with its mask and colour profile, if these pixels are its."""
        if self.path is None or self.slices:
            return None
        with contextlib.suppress(MottleError), naming(self.path):
            stored, image = open_source(self.path).load(), read_image(self.path)
            readings = stored.upright(stored.samples), image.pixels
            if any(_starts_with(pixels, reading) for reading in readings):
                return image
            if stored.orientation != 1 or image.shape != pixels.shape[:2]:
                told = f"the command turns or trims {self.name} as its file says, unlike this layer"
                warnings.warn(f"{told}: open it with Mottle", MottleWarning, stacklevel=2)
        return None


def _starts_with(pixels: np.ndarray, bands: np.ndarray) -> bool:
    """Whether these are the same, but for any opacity."""
    return np.array_equal(pixels[..., : max(bands.shape[2], 3)], bands, equal_nan=True)
