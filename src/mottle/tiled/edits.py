"""Scenes that are another one with a mask, a crop or other metadata."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.core.image import Image
from mottle.core.pixels import both
from mottle.core.windows import Window
from mottle.io.masks import marked
from mottle.tiled.scene import Derived, Scene


class Masked(Derived):
    """`source` where `mask` is not 0. A mask of another size is stretched over it."""

    def __init__(self, source: Scene, mask: Scene) -> None:
        super().__init__(source)
        self.mask = mask
        self.collections = source.collections + mask.collections

    def read(self, window: Window) -> Task:
        rows, columns = (
            (2 * np.arange(part.start, part.stop) + 1) * mask_length // (2 * length)
            for part, length, mask_length in zip(window, self.shape, self.mask.shape, strict=True)
        )
        under = slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
        picks = None if self.shape == self.mask.shape else (rows - rows[0], columns - columns[0])
        return Task(None, _apply_mask, self.source.read(window), self.mask.read(under), picks)


class Cropped(Derived):
    """A window of `source`, which keeps its place on the map."""

    def __init__(self, source: Scene, window: Window) -> None:
        super().__init__(source)
        self.top, self.left = window[0].start, window[1].start
        self.shape = window[0].stop - self.top, window[1].stop - self.left
        self.covers_source = 2 * math.prod(self.shape) > math.prod(source.shape)

    def read(self, window: Window) -> Task:
        rows = slice(window[0].start + self.top, window[0].stop + self.top)
        columns = slice(window[1].start + self.left, window[1].stop + self.left)
        return Task(None, Image.moved, self.source.read((rows, columns)), self.top, self.left)


class Restated(Derived):
    """`source` with other metadata, given as the fields of an `Image`."""

    def __init__(self, source: Scene, **fields: Any) -> None:
        super().__init__(source)
        self.fields = fields

    def read(self, window: Window) -> Task:
        return Task(None, partial(replace, **self.fields), self.source.read(window))


def _apply_mask(image: Image, mask: Image, picks: tuple[np.ndarray, np.ndarray] | None) -> Image:
    valid = marked(mask)
    if picks is not None:
        valid = valid.take(picks[1], axis=1).take(picks[0], axis=0)
    return replace(image, mask=both(image.mask, valid))
