"""A stack whose slices are read one at a time."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from mottle.api.opening import read_source
from mottle.api.options import one_each
from mottle.compute.lazy import lazy
from mottle.core.errors import MottleError, check_number
from mottle.core.image import NO_VALID_PIXEL, Image
from mottle.core.layout import Layout
from mottle.core.levels import Levels
from mottle.core.pixels import sample_pixels
from mottle.io.arrays import computed, from_tensor
from mottle.io.inputs import checked
from mottle.io.opening import is_zarr, naming
from mottle.io.partners import Partners
from mottle.io.source import Files, Source, with_pixel_size
from mottle.io.stacks import Slices, is_array_file, is_one_picture, open_slices
from mottle.io.suffixes import is_vector

# The range of values is judged on so many slices.
_PROBES = 5


@dataclass(frozen=True, eq=False, repr=False)
class Stack:
    """A volume or a time series whose slices are read on demand. See `mottle.open_stack`."""

    slices: Slices
    mask: Any = None
    color: str = "auto"
    bands: Sequence[int] | None = None
    file_pixel_size: float | None = None
    reading: dict[str, Any] = field(default_factory=dict)

    @property
    def layout(self) -> Layout:
        """Its axes of depth and time, their lengths and their steps."""
        return self.slices.layout

    @property
    def name(self) -> str:
        """The name of its file or folder."""
        return self.slices.name

    @property
    def shape(self) -> tuple[int, ...]:
        """`([T,] Z, H, W)`, without the channels."""
        return self.layout.shape + self.blank.shape

    @property
    def blank(self) -> Image:
        """A slice's shape and metadata. The pixels are a placeholder that takes no memory."""
        return self._probed[0]

    @property
    def corner(self) -> Image:
        """A slice's first pixel, which tells the bands, dtype and pixel size."""
        return self.blank.corner

    def __len__(self) -> int:
        return len(self.layout)

    def read(self, index: int, source: Source | None = None) -> Image | None:
        """One slice, counted from 0, or None if it has no valid pixel."""
        image, (blank, levels) = self._read(index, source), self._probed
        if image is None:
            return None
        if (image.shape, image.pixels.dtype) != (blank.shape, blank.pixels.dtype):
            told = ["{} × {} {}".format(*each.shape, each.pixels.dtype) for each in (image, blank)]
            raise MottleError(f"{self.name_of(index)} is {told[0]}, but other slices are {told[1]}")
        return replace(image, levels=levels)  # Or a dark slice would seem to have another range.

    def detached(self) -> "Stack":
        """A copy that reads only the sources that it is given, and so holds no array."""
        light = replace(self, slices=replace(self.slices, open=_no_source, array=None))
        vars(light)["_probed"] = self._probed
        return light

    def name_of(self, index: int) -> str:
        """A slice, for messages."""
        if self.slices.files:
            return str(self.slices.files[index])
        return f"slice {index + 1}" + f" of {self.name}" * bool(self.name)

    def spread(self, count: int) -> list[int]:
        """Up to so many slices, evenly from the first to the last."""
        return np.unique(np.linspace(0, len(self) - 1, count).round()).astype(int).tolist()

    def by_slice(self, given: Any, noun: str) -> Callable[[int], Any] | None:
        """What gives each slice's part of a mask or of strokes, or None if it is one picture."""
        if isinstance(given, Mapping):
            if wrong := [key for key in given if key not in range(len(self))]:
                raise MottleError(f"{noun}: there is no slice {wrong[0]!r} in 0..{len(self) - 1}")
            return given.get
        if isinstance(given, str | os.PathLike):
            if is_vector(given):
                return None
            if Path(given).is_dir() and not is_zarr(given) and self.slices.files:
                found = list(map(Partners(Path(given), self.slices.files).find, self.slices.files))
                if any(found):
                    return lambda index: next(iter(found[index]), None)
            if is_one_picture(Path(given)):
                return None
            opened = open_slices(given, self.slices.label_axis if is_array_file(Path(given)) else 0)
            count, part = len(opened.layout), opened.open
        elif isinstance(given, list | tuple) and np.ndim(given[0] if given else 0) != 1:
            count, part = len(given), given.__getitem__
        else:
            array = from_tensor(given) if hasattr(given, "shape") else np.asarray(given)
            if array.ndim < 3:
                return None
            axis = self.slices.label_axis if array.ndim == 3 else 0
            lengths = array.shape[axis : axis + array.ndim - 2]
            count = int(np.prod(lengths))

            def part(index: int) -> Any:
                place: Any = *[slice(None)] * axis, *map(int, np.unravel_index(index, lengths))
                return computed(array[place])

        if count != len(self):
            raise MottleError(f"{noun}: {count} slices were given for a stack of {len(self)}")
        return part

    @lazy
    def _masks(self) -> Callable[[int], Any] | None:
        return None if self.mask is None else self.by_slice(self.mask, "the mask")

    @lazy
    def _probed(self) -> tuple[Image, Levels]:
        """The metadata and range of values, from a few slices that have valid pixels."""
        first, samples = None, []
        for order in (self.spread(_PROBES), range(len(self))):
            for image in filter(None, map(self._read, order)):
                first = first or replace(image.spread(image.shape), name=self.name)
                samples.append(sample_pixels(image.pixels, image.mask).ravel())
                if image.pixels.dtype == np.uint8 or len(samples) == _PROBES:
                    break
            if first:
                return first, Levels.of(np.concatenate(samples))
        raise MottleError(f"{self.name}: {NO_VALID_PIXEL}" if self.name else NO_VALID_PIXEL)

    def _read(self, index: int, source: Source | None = None) -> Image | None:
        name = self.name_of(index)
        try:
            with naming(name):
                source = source or self.slices.open(index)
                source = replace(
                    source, bands=self.bands or source.bands, name=source.name or self.name
                )
                source = with_pixel_size(source, self.file_pixel_size)
                mask = self._masks(index) if self._masks else self.mask
                image = read_source(name, source, mask=mask, **self.reading)
                return checked(
                    image if isinstance(image, Image) else image.load(), color=self.color
                )
        except MottleError as error:
            if str(error).endswith(NO_VALID_PIXEL):
                return None
            raise

    def __repr__(self) -> str:
        sizes = zip(self.layout.axes + "YX", self.shape, strict=True)
        told = " × ".join(f"{length} ({axis})" for axis, length in sizes)
        return f"<Stack {self.name + ' ' if self.name else ''}of {told}>"


def open_stack(
    stack: Files | Any,
    *,
    stack_axis: int = 0,
    channel_axis: int | str | None = "auto",
    page: int | None = None,
    bands: Sequence[int] | None = None,
    crop: Sequence[int | None] | None = None,
    mask: Any = None,
    file_pixel_size: float | None = None,
    slice_spacing: float | None = None,
    pixel_size: float | None = None,
    downsample: float | None = None,
    tissue: bool = False,
) -> Stack:
    """Open the slices of a volume or the frames of a series, without reading them.

    Pass the `Stack` to `segment`, `fit` or `Model.segment`. Their own `stack_axis=` does the same
    where no other option is needed.

    Parameters
    ----------
    stack : array, path, or list of paths
        A multi-page TIFF, an ImageJ or OME hyperstack, OME-Zarr, a folder of slices in natural
        order, a list of them in its own order, or an array of any kind.
    stack_axis, channel_axis
        The axes of an array. A file gives its own.
    page : int, optional
        The stack to read, from 1, of an OME file that holds several.
    mask : array or path, optional
        One picture for all the slices, or a stack of the same length.
    slice_spacing : float, optional
        The distance between slices, if the file gives none or a wrong one. It is in the unit of
        the pixel size, or in pixels if there is none.
    bands, crop, file_pixel_size
        As in `read_image`.
    pixel_size, downsample, tissue
        As in `open_scene`. They change rows and columns only.

    Examples
    --------
    >>> import numpy as np, mottle
    >>> mottle.open_stack(np.zeros((5, 32, 48)), file_pixel_size=0.5, slice_spacing=2).shape
    (5, 32, 48)
    """
    slices = open_slices(stack, stack_axis, channel_axis, series=page)
    if slice_spacing is not None:
        check_number("slice_spacing", slice_spacing, above=0)
        slices = replace(slices, layout=replace(slices.layout, spacing=float(slice_spacing)))
    reading = {"crop": crop, "pixel_size": pixel_size, "downsample": downsample, "tissue": tissue}
    return Stack(slices, mask, "auto", bands, file_pixel_size, reading)


def as_stack(source: Any, stack_axis: Any, mask: Any, channel_axis: Any, color: str) -> Stack:
    """The counterpart of `as_image`."""
    if not isinstance(source, Stack):
        return Stack(
            open_slices(source, 0 if stack_axis is None else stack_axis, channel_axis, color),
            mask,
            color,
        )
    if mask is not None and source.mask is not None:
        raise MottleError("the stack was opened with a mask already")
    if mask is None and color in ("auto", source.color):
        return source
    return replace(source, mask=source.mask if mask is None else mask, color=color)


def as_stacks(
    given: Any, stack_axis: Any, masks: Any, channel_axis: Any, color: str
) -> list[Stack]:
    """One stack, or a list of them. A list of single pictures is the slices of one."""
    if isinstance(given, list | tuple | Iterator) and (given := list(given)):
        first = given[0]
        is_file = isinstance(first, str | os.PathLike)
        if not (is_one_picture(Path(first)) if is_file else getattr(first, "ndim", 3) == 2):
            is_shared = not isinstance(masks, list | tuple | Iterator)
            pairs = one_each(given, [masks] * len(given) if is_shared else masks, "masks")
            return [as_stack(own, stack_axis, mask, channel_axis, color) for own, mask in pairs]
    return [as_stack(given, stack_axis, masks, channel_axis, color)]


def _no_source(index: int) -> Source:
    raise AssertionError("a detached stack is given its sources")
