"""The slices that a stack's model is fitted on: all that have strokes, and some from all over."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mottle.api.options import one_each
from mottle.api.pairing import StrokeFiles
from mottle.api.stacks.stack import Stack
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.legend import Legend
from mottle.io.partners import Partners
from mottle.io.source import Source
from mottle.io.strokes import Strokes, open_strokes

# Slices are sampled up to this many pixels in all.
_SAMPLE_PIXELS = 1 << 22
# The least and the greatest number of sampled slices.
_LEAST = 12
_MOST = 48


def sample_stacks(
    stacks: list[Stack], strokes: Any, field: str | None, legend: Legend
) -> Iterator[tuple[Image, Strokes | None]]:
    """The chosen slices, each with its strokes or None, one at a time."""
    if isinstance(strokes, str | os.PathLike) and len(stacks) > 1:
        strokes = StrokeFiles(Partners(Path(strokes)))
    if isinstance(strokes, StrokeFiles):
        each = [_file_of(stack, strokes.partners, len(stacks) == 1) for stack in stacks]
    elif strokes is None or (len(stacks) == 1 and not _lists_one(strokes, stacks[0])):
        each = [strokes] * len(stacks)
    else:
        each = strokes
    for stack, own in one_each(stacks, each, "strokes"):
        yield from _sample(stack, _by_slice(stack, own), field, legend)


def _sample(
    stack: Stack, strokes_of: Callable[[int], Any], field: str | None, legend: Legend
) -> Iterator[tuple[Image, Strokes | None]]:
    count = int(np.clip(_SAMPLE_PIXELS // math.prod(stack.blank.shape), _LEAST, _MOST))
    spread, is_due, whole = set(stack.spread(count)), False, None
    for index in range(len(stack)):
        given, strokes = strokes_of(index), None
        if given is not None and np.any(
            given.load().samples if isinstance(given, Source) else given
        ):
            whole = whole or stack.slices.open(index).shape
            strokes = open_strokes(given, stack.blank, legend, field, whole=whole)
            if not any(len(strokes.read(block)[0]) for block in strokes.blocks):
                strokes = None
        is_due |= (
            index in spread
        )  # If a sampled slice has no valid pixel, the next one replaces it.
        if (strokes or is_due) and (image := stack.read(index)):
            is_due = False
            yield image, strokes


def _by_slice(stack: Stack, strokes: Any) -> Callable[[int], Any]:
    if strokes is None or (len(stack) == 1 and np.ndim(strokes) != 3):
        return lambda _: strokes
    if parts := stack.by_slice(strokes, "the strokes"):
        return parts
    raise MottleError(
        "the strokes are one picture, and do not say which slice they are on: give a stack of the "
        "same length, a folder of files named as the slices, or in Python {index: strokes}"
    )


def _file_of(stack: Stack, partners: Partners, is_lone: bool) -> Path | None:
    """The file named as the stack, or else the folder, if its files are named as the slices."""
    if partners.is_folder and (found := partners.find(Path(stack.name))):
        return found[0]
    return partners.path if is_lone or any(map(partners.find, stack.slices.files)) else None


def _lists_one(strokes: Any, stack: Stack) -> bool:
    return isinstance(strokes, list | tuple) and len(strokes) == 1 < len(stack)
