"""Arrays have no metadata: find which axis holds their channels, and what those mean."""

from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import MottleError, is_instance
from mottle.core.pixels import both, unmask
from mottle.core.windows import Window, probe_windows, squares
from mottle.io.bands import is_opacity
from mottle.io.encoding import Encoding
from mottle.io.source import Source

_MOST_AUTO_CHANNELS = 4


@dataclass(frozen=True)
class View:
    """An array as (H, W, S). `index` has "y", "x", "c" or a fixed position for each axis."""

    array: Any
    index: tuple[str | int, ...]

    @classmethod
    def of(cls, array: Any, channel_axis: int | str | None) -> "View":
        """A caller's array, with its channels on this axis."""
        index: list[str | int] = ["y", "x"]
        if (axis := _find_channel_axis(tuple(array.shape), channel_axis)) is not None:
            index.insert(axis, "c")
        return cls(array, tuple(index))

    @classmethod
    def of_stack(cls, array: Any, stack_axis: int, channel_axis: int | str | None) -> "View":
        """The first slice of a caller's stack. Both axes are counted on the whole."""
        shape = tuple(array.shape)
        if len(shape) not in (3, 4) or 0 in shape or not -len(shape) <= stack_axis < len(shape):
            raise MottleError(f"stack_axis={stack_axis} does not fit an array of shape {shape}")
        if np.isnan(shape).any():
            raise MottleError("the Dask array's shape is unknown: call compute_chunk_sizes() on it")
        axis, within = stack_axis % len(shape), channel_axis
        if isinstance(channel_axis, int | np.integer) and len(shape) == 4:
            if channel_axis not in range(-4, 4) or channel_axis % 4 == axis:
                raise MottleError(
                    f"channel_axis={channel_axis} does not fit a stack of shape {shape}"
                )
            within = channel_axis % 4 - int(channel_axis % 4 > axis)
        plane = np.broadcast_to(0, np.delete(shape, axis))
        if plane.ndim == 3 and within == "auto" and plane.shape[2] > _MOST_AUTO_CHANNELS:
            raise MottleError(
                f"a stack of shape {shape} needs channel_axis, to say where its bands are"
            )
        index = list(cls.of(plane, within).index)
        index.insert(axis, 0)
        return cls(array, tuple(index))

    @property
    def shape(self) -> tuple[int, int, int]:
        """Rows, columns and samples."""
        sizes = dict(zip(self.index, self.array.shape, strict=True))
        return sizes["y"], sizes["x"], sizes.get("c", 1)

    def __getitem__(self, window: Window) -> np.ndarray:
        parts: dict[Any, slice] = {"y": window[0], "x": window[1], "c": slice(None)}
        block = self.array[tuple(parts.get(axis, axis) for axis in self.index)]
        axes = [axis for axis in self.index if axis in parts]
        block = block.transpose([axes.index(axis) for axis in parts if axis in axes])
        return block if block.ndim == 3 else block[..., None]


def array_source(samples: Any, color: str = "auto", mask: np.ndarray | None = None) -> Source:
    """A source of (H, W, S) samples with no metadata.

    A second or fourth sample is alpha if it looks like alpha. Pixels outside `mask` are ignored in
    deciding that.
    """
    count, source = samples.shape[2], Source(samples, Encoding("bands"))
    has_alpha = count in (2, 4) and color != "bands"
    if has_alpha and color != "srgb":
        in_memory = isinstance(samples, np.ndarray)
        windows = squares(source.shape, 1024) if in_memory else probe_windows(source.shape)
        blocks = []
        for window in windows:
            block, valid = unmask(np.asanyarray(samples[window][..., -1:]))
            valid = both(valid, None if mask is None else mask[window])
            blocks.append(block[..., 0] if valid is None else np.where(valid, block[..., 0], False))
        has_alpha = blocks[0].dtype != bool and is_opacity(blocks)
    if count - has_alpha not in (1, 3):
        return source
    return Source(
        samples, Encoding("rgb" if count > 2 else "grey", count - 1 if has_alpha else None)
    )


def open_npy(path: Path, channel_axis: Any, color: str) -> Source:
    """A NumPy file, read by window."""
    return array_source(View.of(Mapped.open(path), channel_axis), color)


def computed(array: Any) -> np.ndarray:
    """An array in memory. `np.asarray` would drop the mask of a Dask array."""
    return np.asanyarray(array.compute() if is_instance(array, "dask.array", "Array") else array)


def from_tensor(value: Any) -> Any:
    """A PyTorch tensor as an array. Anything else comes back as it is."""
    if not is_instance(value, "torch", "Tensor"):
        return value
    value = value.dequantize() if value.is_quantized else value.detach().to_dense()
    is_narrow = value.is_floating_point() and value.element_size() < 4  # NumPy lacks bfloat16.
    return (value.float() if is_narrow else value).numpy(force=True)


@dataclass(frozen=True)
class Mapped:
    """A file that is memory-mapped afresh for each read, so that pages do not stay resident."""

    path: Path
    shape: tuple[int, ...]

    @classmethod
    def open(cls, path: Path) -> "Mapped":
        """A NumPy file."""
        return cls(path.absolute(), np.load(path, mmap_mode="r", allow_pickle=False).shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        return np.array(np.load(self.path, mmap_mode="r", allow_pickle=False)[index])


def _find_channel_axis(shape: tuple[int, ...], channel_axis: int | str | None) -> int | None:
    """The axis of an array that holds its channels, or None for grey."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise MottleError(
            f"an image has rows, columns and at most a channel_axis, none empty, not shape {shape}"
            + ": give stack_axis=0 or --stack for a stack" * (len(shape) > 3)
        )
    if isinstance(channel_axis, str) and channel_axis == "auto":
        if len(shape) == 3 and shape[2] > _MOST_AUTO_CHANNELS:
            raise MottleError(
                f"an array of shape {shape} is ambiguous: give channel_axis=0 or channel_axis=-1 "
                "to say where its bands are, or stack_axis=0 (--stack) if it is a stack"
            )
        return None if len(shape) == 2 else 2
    if channel_axis is None and len(shape) == 2:
        return None
    whole = isinstance(channel_axis, Integral) and not isinstance(channel_axis, bool)
    if whole and len(shape) == 3 and channel_axis in range(-3, 3):
        return int(channel_axis) % 3  # type: ignore[arg-type]
    raise MottleError(f"channel_axis={channel_axis!r} does not fit an array of shape {shape}")
