"""Check the arguments of `fit` and `segment` before any image is read."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from os import PathLike
from typing import Any, TypedDict

import numpy as np

from mottle.compute.points import as_generator
from mottle.core.errors import MottleError, check_count
from mottle.core.legend import MOST_CLASSES
from mottle.core.protocols import Method
from mottle.io.opening import is_xarray

_MISSING = object()


class ApplyKeywords(TypedDict, total=False):
    """The keywords of `Model.segment`, for its overloads."""

    mask: Any
    channel_axis: int | str | None
    n_regions: int | None
    region_size: int | None
    min_size: int | None
    workers: int | None


class SegmentKeywords(ApplyKeywords, total=False):
    """The keywords of `segment`, for its overloads."""

    strokes: Any
    stroke_field: str | None
    method: str | Method
    color: str
    window: int | None
    rng: int | np.random.Generator | None


@dataclass(frozen=True)
class FitOptions:
    """What the caller asked of a fit."""

    n_classes: int | None
    method: Method
    color_given: bool
    window: int | None
    rng: np.random.Generator
    workers: int

    @classmethod
    def check(
        cls, n_classes: Any, method: Any, color: Any, window: Any, rng: Any, workers: int
    ) -> "FitOptions":
        """The options, or an error that names the wrong one."""
        check_count("n_classes", n_classes, most=MOST_CLASSES)
        method = _settings(method)
        check_count("window", window, most=method.most_window)
        if not isinstance(color, str) or color not in ("auto", "srgb", "bands"):
            raise MottleError(f'color must be "auto", "srgb" or "bands", not {color!r}')
        # The fit may run later, so copy the generator's state, and advance the caller's.
        generator = copy.deepcopy(callers := as_generator(rng))
        callers.random()
        n_classes, window = (None if n is None else int(n) for n in (n_classes, window))
        return cls(n_classes, method, color != "auto", window, generator, workers)


def pair_with_masks(images: Any, masks: Any) -> Iterator[tuple[Any, Any]]:
    """Each image with its mask, one at a time. A lone image counts as a list of one."""
    lone = isinstance(images, str | PathLike) or not isinstance(images, Iterable)
    if lone or is_xarray(images) or getattr(images, "ndim", 4) < 4:
        images = [images]
    if masks is None or isinstance(masks, str | PathLike) or getattr(masks, "ndim", 3) == 2:
        yield from ((image, masks) for image in images)
        return
    yield from one_each(images, masks, "masks")


def peek(images: Any) -> tuple[Any, Any]:
    """The first image, and all the images again, since peeking must not use up a generator."""
    if isinstance(images, Iterator):
        first = list(islice(images, 1))
        return next(iter(first), None), chain(iter(first), images)
    return images[0] if isinstance(images, list | tuple) and images else images, images


def one_each(images: Iterable[Any], others: Any, name: str) -> Iterator[tuple[Any, Any]]:
    """Each image with its entry in the list that the argument `name` gave."""
    if not isinstance(others, Iterable):
        raise MottleError(f"{name} must be a list with one entry for each image, not {others!r}")
    for image, other in zip_longest(images, others, fillvalue=_MISSING):
        if image is _MISSING or other is _MISSING:
            relation = "more" if image is _MISSING else "fewer"
            raise MottleError(f"there are {relation} {name} than images: give None for no {name}")
        yield image, other


def _settings(method: Any) -> Method:
    """Each method is imported only when it is used."""
    if isinstance(method, str) and method == "refined":
        from mottle.methods.refined import Refined

        return Refined()
    if isinstance(method, str) and method == "paper":
        from mottle.methods.paper import Paper

        return Paper()
    if isinstance(method, type) or not isinstance(method, Method):
        raise MottleError(
            f'method must be "refined", "paper", mottle.Refined(...) or mottle.Paper(...), '
            f"not {method!r}"
        )
    return method
