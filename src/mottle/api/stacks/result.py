"""What segmenting a stack gives: a `Result`'s maps with an axis of slices, tables and files."""

import math
import tempfile
import warnings
import weakref
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle.api.base_result import BaseResult, Names
from mottle.api.result import Result
from mottle.api.stacks.stack import Stack
from mottle.compute.lazy import lazy
from mottle.compute.threads import run_in_order
from mottle.core.errors import MottleError, MottleWarning
from mottle.core.image import NO_VALID_PIXEL
from mottle.core.protocols import Progress
from mottle.io.scratch import scratch_folder
from mottle.io.source import Source
from mottle.measure.objects import Measuring, ObjectRule
from mottle.measure.tables import Table
from mottle.outputs.kinds import needs_of
from mottle.outputs.progress import progress as show_progress
from mottle.outputs.stacks import StackPasses
from mottle.regions.detail import Detail

if TYPE_CHECKING:
    from mottle.api.model import Model

_MOST_HELD_VALUES = 2_000_000_000


class StackResult(BaseResult):
    """The classes of a volume or a time series under one model, computed on demand.

    Arrays have the shape `([T,] Z, H, W[, ...])`, with the slices first wherever the input had
    them. For a Dask input they are lazy. Otherwise they are held in memory once read, while tables
    and `save` hold only a few slices at a time. Each array or table reads the stack again, so use
    `save` to get several in one pass. `result[z]` is one slice's `Result`.

    Attributes
    ----------
    model : Model
        The fitted model.
    stack : Stack
        The input.
    """

    _is_stack, _format = True, "tif"

    def __init__(self, stack: Stack, model: "Model", detail: Detail, workers: int) -> None:
        self.stack, self.model, self.detail, self.workers = stack, model, detail, workers
        self.image, self.layout = stack.blank, stack.layout
        model.check_image(self.image.corner)
        self._rules: dict[int, tuple[Any, ObjectRule]] = {}

    @lazy
    def classes(self) -> Any:
        """Integers 1..K, and 0 where masked."""
        return self._map("classes", np.int32)

    @lazy
    def memberships(self) -> Any:
        """Float32 with a last axis of K, summing to 1."""
        return self._map("memberships", np.float32)

    @lazy
    def confidence(self) -> Any:
        """Each pixel's largest membership."""
        return self._map("confidence", np.float32)

    @lazy
    def novelty(self) -> Any:
        """Over 1 where a pixel is unlike anything that the model was fitted on."""
        return self._map("novelty", np.float32)

    @lazy
    def embedding(self) -> Any:
        """Float32 with a last axis of d."""
        return self._map("embedding", np.float32)

    @lazy
    def regions(self) -> Any:
        """Each slice's own regions, from 1 in each."""
        return self._map("regions", np.int32)

    def objects(
        self,
        of: int | str,
        *,
        volume: bool | None = None,
        split: bool = True,
        min_size: int | None = None,
        keep_edge: bool = True,
    ) -> Any:
        """The particles of one class, numbered from 1 through the whole stack.

        Parameters
        ----------
        volume : bool, optional
            True to connect objects across slices, and False to keep each slice's apart, as for a
            time series. By default the file's axes tell, and it is an error if they do not.
        of, split, min_size, keep_edge
            As in `Result.objects`. In a volume, touching particles are parted by shape,
            `min_size` counts voxels, and the first and last slices are part of the edge.
        """
        rule = self._settled(self._rule(of, split, min_size, keep_edge, volume))
        labels: Any
        if self.stack.slices.array is not None:
            from mottle.api.stacks.lazy import lazy_objects

            labels = lazy_objects(self, rule)
        else:
            labels = self._room((), np.int32)
            with self._products(Measuring(objects=rule), "objects") as done:
                for index, own in enumerate(labels.reshape(-1, *self.image.shape)):
                    own[:] = done.labels("objects", index)
            labels.flags.writeable = False  # It is measured by its rule, so edits would be lost.
        self._rules[id(labels)] = weakref.ref(labels), rule
        return labels

    def class_table(self) -> Table:
        """Each class's name, area and share of the valid pixels of all the slices, as columns."""
        with self._products(Measuring()) as done:
            return done.class_table()

    def slice_table(self) -> Table:
        """`class_table` for each slice, with a "frame" or "slice" column that counts from 1."""
        with self._products(Measuring()) as done:
            return done.slice_table()

    def region_table(self, *, columns: Names = None) -> Table:
        """Measure each slice's regions, with a "frame" or "slice" column that counts from 1.

        Parameters
        ----------
        columns : list of str, optional
            As in `Result.region_table`.
        """
        with self._products(self._measuring(None, columns), "regions-sums") as done:
            return done.table("regions")

    def write(
        self,
        targets: Mapping[str, Path],
        simplify: float = 0,
        progress: Progress | None = None,
        count_novel: bool = False,
        measuring: Measuring = Measuring(),
    ) -> StackPasses:
        """`save`, with a path for each kind. No path is touched until every slice is done."""
        needs = needs_of(targets) | ({"novel_share"} if count_novel else set())
        if not targets or any(
            path.suffix == ".png" for kind, path in targets.items() if kind != "histogram"
        ):
            raise MottleError("a stack is saved as TIFF and CSV files: name at least one kind")
        with scratch_folder(next(iter(targets.values())).parent) as folder:
            done = StackPasses(self, needs, folder, self._settle(measuring), progress)
            done.write(targets)
        return done

    def segment_slice(
        self, index: int, workers: int, source: Source | None = None
    ) -> Result | None:
        """One slice, counted from 0 through all frames, or None if it has no valid pixel."""
        image = self.stack.read(index, source)
        result = image and self.model.apply(image, self.detail, workers)
        assert result is None or isinstance(result, Result)
        return result

    def depth(self, name: str) -> tuple[int, ...]:
        """The shape of one pixel of a map."""
        return self.model.depth(name, self.image.corner)

    def __len__(self) -> int:
        return self.layout.shape[0]

    def __getitem__(self, index: int | tuple[int, ...]) -> Result:
        place = index if isinstance(index, tuple) else (index,)
        if len(place) != len(self.layout.shape) or not all(
            isinstance(at, int | np.integer) for at in place
        ):
            raise MottleError(f"give one whole number for each axis of {self.layout.shape} slices")
        flat = int(np.arange(len(self.layout)).reshape(self.layout.shape)[place])
        if (result := self.segment_slice(flat, self.workers)) is None:
            raise MottleError(f"{self.stack.name_of(flat)}: {NO_VALID_PIXEL}")
        return result

    def _map(self, name: str, dtype: Any) -> Any:
        depth = self.depth(name)
        if self.stack.slices.array is not None:
            from mottle.api.stacks.lazy import lazy_map

            return lazy_map(self, name, depth, dtype)
        out, count = self._room(depth, dtype), len(self.layout)

        def fill(index: int) -> None:
            if result := self.segment_slice(index, max(1, self.workers // count)):
                out.reshape(count, *self.image.shape, *depth)[index] = getattr(result, name)

        with show_progress("Slices", count) as advance:
            for _ in run_in_order(fill, count, self.workers):
                advance()
        return out

    def _room(self, depth: tuple[int, ...], dtype: Any) -> np.ndarray:
        if (size := math.prod(self.stack.shape + depth)) > _MOST_HELD_VALUES:
            raise MottleError(
                f"that is {size:,} values, past the limit of {_MOST_HELD_VALUES:,} in memory: "
                "write it with `save`, or take one slice with result[index]"
            )
        return np.zeros(self.stack.shape + depth, dtype)

    @contextmanager
    def _products(self, measuring: Measuring, *needs: str) -> Iterator[StackPasses]:
        with scratch_folder(Path(tempfile.gettempdir())) as folder:
            yield StackPasses(self, needs, folder, self._settle(measuring), show_progress)

    def _given_objects(self, labels: Any) -> ObjectRule:
        held, rule = self._rules.get(id(labels), (lambda: None, None))
        if rule is None or held() is not labels:
            raise MottleError("a stack measures only the arrays that its own `objects` gave")
        return rule

    def _settle(self, measuring: Measuring) -> Measuring:
        if measuring.objects is None:
            return measuring
        rule = self._settled(measuring.rule)
        if rule.volume and self.image.pixel_size and not self.layout.spacing:
            told = "the distance between slices is not known, so sizes are in voxels"
            warnings.warn(f"{told}: give --slice-spacing or slice_spacing=", MottleWarning, 2)
        return replace(measuring, objects=rule)

    def _settled(self, rule: ObjectRule) -> ObjectRule:
        if rule.volume is None and self.layout.axes == "Q":
            raise MottleError(
                "the stack does not say whether its slices are a volume or a time series: give "
                "--volume or --time-series, or in Python objects(..., volume=True) or False"
            )
        return replace(rule, volume="Z" in self.layout.axes if rule.volume is None else rule.volume)

    def __repr__(self) -> str:
        return f"<StackResult of {self.stack!r}, by {self.model!r}>"
