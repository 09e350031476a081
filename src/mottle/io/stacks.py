"""Open the slices of a volume or the frames of a series, to be read one at a time."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, check_count, is_instance
from mottle.core.layout import Layout
from mottle.core.windows import WHOLE
from mottle.io.arrays import Mapped, View, array_source, computed, from_tensor
from mottle.io.opening import (
    choose_reader,
    is_files,
    is_xarray,
    is_zarr,
    naming,
    open_source,
    read_header,
)
from mottle.io.partners import list_folder
from mottle.io.slabs import SlabReader
from mottle.io.source import SOFTWARE, Source
from mottle.io.suffixes import IMAGE_SUFFIXES

_AXES_BY_NAME = {"z": "Z", "t": "T", "time": "T"}


@dataclass(frozen=True, eq=False)
class Slices:
    """A stack's `layout`, and what opens each picture, counted from 0.

    `files` are the pictures' own, if each has one. `array` is a Dask array as (Z, H, W, S).
    `label_axis` is the axis of slices in an array like the stack's that has no channels.
    """

    layout: Layout
    open: Callable[[int], Source]
    name: str = ""
    files: tuple[Path, ...] = ()
    array: Any = None
    label_axis: int = 0


def open_slices(
    stack: Any,
    stack_axis: Any = 0,
    channel_axis: Any = "auto",
    color: str = "auto",
    series: int | None = None,
) -> Slices:
    """Those of an array, a file, a folder or a list of files. `series` picks one of a file's."""
    if isinstance(stack_axis, bool) or not isinstance(stack_axis, Integral):
        raise MottleError(f"stack_axis must be the number of an axis, not {stack_axis!r}")
    if is_instance(stack, "zarr", "Group"):
        return _frames_first(_open_zarr(stack, int(stack_axis), channel_axis, color, series))
    if not is_files(stack):
        return _open_array(stack, int(stack_axis), channel_axis, color)
    if not isinstance(stack, str | os.PathLike):
        return _open_files([Path(path) for path in stack], Path(stack[0]).name, stack_axis)
    path = Path(stack)
    if path.is_dir() and not is_zarr(path):
        files = [file for file in list_folder(path) if file.suffix.lower() in IMAGE_SUFFIXES]
        files = in_natural_order([file for file in files if not _is_own_stack(file)])
        if not files:
            raise MottleError(f"{path} holds no PNG, JPEG, TIFF or other image file")
        return _open_files(files, path.resolve().name, stack_axis)
    with naming(path):
        slices = _open_file(path, int(stack_axis), channel_axis, color, series)
    return _frames_first(replace(slices, name=path.name))


def in_natural_order(paths: Sequence[Path]) -> list[Path]:
    """With numbers compared as numbers: slice2 comes before slice10."""

    def parts(path: Path) -> list[Any]:
        found = re.split(r"(\d+)", str(path).casefold())
        return [int(part) if at % 2 else part for at, part in enumerate(found)]

    return sorted(paths, key=parts)


def is_array_file(path: Path) -> bool:
    """Whether it is a NumPy file, which says nothing of its axes."""
    with naming(path):
        return not path.is_dir() and choose_reader(path) == "arrays"


def is_one_picture(path: Path) -> bool:
    """Whether a file holds one picture, with any channels, and not a stack."""
    with naming(path):
        if is_array_file(path):
            return len(Mapped.open(path).shape) == 2
        if path.is_dir():
            return False
        if choose_reader(path) == "tiff":
            from mottle.io.tiff_stacks import has_pages

            return not has_pages(path)
    return len(open_slices(path).layout) == 1


def _frames_first(slices: Slices) -> Slices:
    if slices.layout.axes != "ZT":
        return slices
    stored = np.arange(len(slices.layout)).reshape(slices.layout.shape).T
    layout = replace(slices.layout, axes="TZ", shape=stored.shape)
    return replace(slices, layout=layout, open=lambda index: slices.open(int(stored.flat[index])))


def _is_own_stack(path: Path) -> bool:
    """Outputs may have been saved among the slices."""
    is_named_so = path.name.startswith(f"{path.parent.resolve().name}.")
    return is_named_so and read_header(path).software == SOFTWARE


def _open_file(path: Path, axis: int, channel_axis: Any, color: str, series: int | None) -> Slices:
    if is_zarr(path):
        return _open_zarr(path, axis, channel_axis, color, series)
    reader = choose_reader(path)
    if reader != "tiff":
        check_count("page", series, most=1)
    if reader == "arrays":
        return _open_array(Mapped.open(path), axis, channel_axis, color)
    _check_is_first(axis)
    if reader == "tiff":
        from mottle.io.tiff_stacks import open_tiff_stack

        if found := open_tiff_stack(path, series):
            return Slices(*found)
    elif reader == "pillow":
        from mottle.io.pillow import Frames

        if len(frames := Frames(path)) > 1:
            return Slices(Layout("T", (len(frames),)), frames.open)
    source = open_source(path)
    if source.encoding.space != "bands":
        return Slices(Layout("Q", (1,)), lambda _: source)
    # A map has no pages, so it keeps a series in its bands.
    held = source.load()
    bands = held.encoding.choose(held.samples.shape[2], held.bands)
    held = replace(held, encoding=replace(held.encoding, names=()))
    return Slices(Layout("Q", (len(bands),)), lambda at: replace(held, bands=[bands[at] + 1]))


def _open_zarr(store: Any, axis: int, channel_axis: Any, color: str, series: int | None) -> Slices:
    import zarr

    from mottle.io.ome_zarr import open_zarr_stack

    node = zarr.open(store.resolve(), mode="r") if isinstance(store, Path) else store
    if isinstance(node, zarr.Array):
        return _open_array(node, axis, channel_axis, color)
    _check_is_first(axis)
    layout, first = open_zarr_stack(node, series)
    return Slices(layout, SlabReader(first).open)


def _open_array(array: Any, axis: int, channel_axis: Any, color: str) -> Slices:
    named = array if is_xarray(array) else None
    array = from_tensor(array if named is None else named.data)
    try:
        array = array if hasattr(array, "shape") else np.stack(list(array))
    except (TypeError, ValueError) as error:
        raise MottleError(
            "a stack is an array, a path, or a list of slices of one shape"
        ) from error
    view = View.of_stack(array, axis, channel_axis)
    count = array.shape[axis]
    # A channel that may be opacity is judged once, for all the slices.
    middle = replace(view, index=tuple(count // 2 if at == 0 else at for at in view.index))
    source = array_source(computed(middle[WHOLE]), color)
    kind = "Q" if named is None else _AXES_BY_NAME.get(str(named.dims[axis]).lower(), "Q")
    reader = SlabReader(replace(source, samples=view))
    label_axis = [role for role in view.index if role != "c"].index(0)
    return Slices(Layout(kind, (count,)), reader.open, array=reader.lazy, label_axis=label_axis)


def _open_files(paths: list[Path], name: str, axis: Any) -> Slices:
    _check_is_first(axis)

    def open_one(index: int) -> Source:
        with naming(paths[index]):
            return open_source(paths[index])

    return Slices(Layout("Q", (len(paths),)), open_one, name, tuple(paths))


def _check_is_first(axis: int) -> None:
    if axis != 0:
        raise MottleError("files give their own axes: use stack_axis=0 to take pages as slices")
