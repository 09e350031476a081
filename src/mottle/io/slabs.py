"""Read the slices of an array. Those that share chunks are decoded together, once."""

import math
import threading
from dataclasses import replace
from typing import Any

import numpy as np

from mottle.core.errors import is_instance
from mottle.core.image import check_size
from mottle.io.arrays import View, computed
from mottle.io.source import Source

_MOST_SLAB_BYTES = 1 << 28


class SlabReader:
    """The samples of `first` are a `View`, whose fixed positions are the axes of the stack."""

    def __init__(self, first: Source) -> None:
        self._first, view = first, first.samples
        check_size(*view.shape)
        self._axes = [axis for axis, role in enumerate(view.index) if not isinstance(role, str)]
        self._shape = [view.array.shape[axis] for axis in self._axes]
        self._depth = 1
        self.lazy = None
        if self._axes and (chunks := getattr(view.array, "chunks", None)):
            slice_bytes = math.prod(view.shape) * view.array.dtype.itemsize
            self._depth = int(
                min(np.max(chunks[self._axes[-1]]), _MOST_SLAB_BYTES // slice_bytes + 1)
            )
        if is_instance(view.array, "dask.array", "Array"):
            self.lazy = self._slices_first(view.array).rechunk((self._depth, -1, -1, -1))
        self._lock, self._held = threading.Lock(), dict[tuple[int, ...], np.ndarray]()

    def open(self, index: int) -> Source:
        """One slice, with samples of its own."""
        *outer, last = map(int, np.unravel_index(index, self._shape or [1]))
        start = last - last % self._depth
        if self._depth == 1:
            return replace(self._first, samples=self._read(outer, start)[0].copy())
        with self._lock:
            if (key := (*outer, start)) not in self._held:
                # Threads that are a few slices behind still need the slab before.
                self._held = dict([*self._held.items()][-1:]) | {key: self._read(outer, start)}
            return replace(self._first, samples=self._held[key][last - start].copy())

    def _read(self, outer: list[int], start: int) -> np.ndarray:
        array = self._first.samples.array
        runs = [*(slice(at, at + 1) for at in outer), slice(start, start + self._depth)]
        parts = dict(zip(self._axes, runs, strict=False))
        block = array[tuple(parts.get(axis, slice(None)) for axis in range(len(array.shape)))]
        return self._slices_first(computed(block))

    def _slices_first(self, block: Any) -> Any:
        """As (slices, H, W, S)."""
        view: View = self._first.samples
        plane = [view.index.index(role) for role in "yxc" if role in view.index]
        return block.transpose([*self._axes, *plane]).reshape(-1, *view.shape)
