"""Arrays have no metadata: find which axis holds their channels, and what those mean."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from mottle.core.errors import MottleError
from mottle.core.pixels import white
from mottle.core.windows import Window
from mottle.io.encoding import Encoding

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


def array_encoding(count: int, color: str, blocks: Callable[[], Iterable[np.ndarray]]) -> Encoding:
    """The meaning of `count` channels. A second or fourth may be alpha, as `blocks` of it tell."""
    has_alpha = count in (2, 4) and color != "bands"
    if has_alpha and color != "srgb":
        # A wholly opaque channel says nothing as a band, so nothing is lost by taking it as alpha.
        has_alpha = all((block[..., -1] == white(block.dtype)).all() for block in blocks())
    if count - has_alpha not in (1, 3):
        return Encoding("bands")
    return Encoding("rgb" if count > 2 else "grey", count - 1 if has_alpha else None)


def _find_channel_axis(shape: tuple[int, ...], channel_axis: int | str | None) -> int | None:
    """The axis of an array that holds its channels, or None for grey."""
    if len(shape) not in (2, 3) or 0 in shape:
        raise MottleError(
            f"an image has rows, columns and at most a channel_axis, none empty, not shape {shape}"
        )
    if isinstance(channel_axis, str) and channel_axis == "auto":
        if len(shape) == 3 and shape[2] > _MOST_AUTO_CHANNELS:
            raise MottleError(
                f"an array of shape {shape} is ambiguous: give channel_axis=0 or channel_axis=-1 "
                "to say where its bands are, or pass one slice of a stack"
            )
        return None if len(shape) == 2 else 2
    if channel_axis is None and len(shape) == 2:
        return None
    whole = isinstance(channel_axis, Integral) and not isinstance(channel_axis, bool)
    if whole and len(shape) == 3 and channel_axis in range(-3, 3):
        return int(channel_axis) % 3  # type: ignore[arg-type]
    raise MottleError(f"channel_axis={channel_axis!r} does not fit an array of shape {shape}")
