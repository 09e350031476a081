"""What is shown of a result. Each map is kept, so an unchanged one is the very same object."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from mottle.api.result import Result
from mottle.measure.tables import Table
from mottle.regions.hierarchy import Hierarchy


@dataclass(frozen=True)
class ObjectOptions:
    """The arguments of `Result.objects`."""

    number: int
    split: bool = True
    min_size: int | None = None
    keep_edge: bool = True

    def options(self) -> list[str]:
        """The same for the command."""
        flags = {"--no-split": not self.split, "--exclude-edge": not self.keep_edge}
        flags[f"--min-object-size={self.min_size}"] = self.min_size is not None
        return [f"--objects={self.number}", *(flag for flag, is_set in flags.items() if is_set)]


@dataclass(frozen=True, eq=False)
class Objects:
    """The `labels` of one class's objects, their `table`, and the `summary` of their sizes."""

    labels: np.ndarray
    table: Table
    summary: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Cut:
    """The `labels` of `count` regions, from a hierarchy that can give `most`."""

    labels: np.ndarray
    count: int
    most: int


class Maps:
    """The latest of each kind of map."""

    def __init__(self) -> None:
        self.classes, self.shares = lru_cache(1)(_classes), lru_cache(1)(_shares)
        self.doubt, self.objects = lru_cache(1)(_doubt), lru_cache(1)(_objects)
        self._cut = lru_cache(1)(_cut)
        self._hierarchy: tuple[Any, Hierarchy] | None = None

    def regions(self, result: Result, view: Any, count: int | None) -> Cut:
        """Regions do not depend on the classes, so one hierarchy serves while the `view` lasts."""
        if self._hierarchy is None or self._hierarchy[0] != view:
            self._hierarchy = view, result.hierarchy
        return self._cut(self._hierarchy[1], count)


def _classes(result: Result) -> np.ndarray:
    return result.classes.astype(np.uint8)


def _shares(result: Result) -> list[float]:
    return result.class_table()["share"].tolist()


def _doubt(result: Result) -> np.ndarray:
    """1 less the confidence, and 0 where the image is masked."""
    confidence = result.confidence
    return np.subtract(1, confidence, out=np.zeros_like(confidence), where=confidence > 0)


def _cut(hierarchy: Hierarchy, count: int | None) -> Cut:
    labels = hierarchy.cut(count and min(count, hierarchy.n_leaves))
    return Cut(labels, int(labels.max()), hierarchy.n_leaves)


def _objects(result: Result, options: ObjectOptions) -> Objects:
    labels = result.objects(
        options.number, split=options.split, min_size=options.min_size, keep_edge=options.keep_edge
    )
    return Objects(labels, result.object_table(labels), result.size_summary(labels))
