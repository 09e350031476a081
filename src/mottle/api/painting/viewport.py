"""The part of a slide that is in view, with the classes that the whole slide has there."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from dask.task_spec import Task

from mottle.api.model import Model
from mottle.api.result import Result, done
from mottle.core.errors import MottleError
from mottle.core.image import Image
from mottle.core.windows import Window
from mottle.regions.detail import Detail
from mottle.tiled.grid import Reach, Span, Tile
from mottle.tiled.scene import Derived, Scene
from mottle.tiled.work import TileWork

# Enough for the squares of a fit, and the crops that give the exposure.
_MOST_KEPT = 256
_AT_ONCE = 16


class Remembered(Derived):
    """A scene that keeps its latest crops, and the pixels in view: each stroke asks for them."""

    def __init__(self, source: Scene) -> None:
        super().__init__(source)
        self._crops: dict[str, Image] = {}
        self._in_view: tuple[Any, Image] | None = None

    def read(self, window: Window) -> Task:
        return self.source.read(window)

    def crops(self, windows: Iterable[Window]) -> Iterator[Image]:
        waiting, kept = iter(windows), self._crops
        while batch := {str(window): window for window in islice(waiting, _AT_ONCE)}:
            new = {key: window for key, window in batch.items() if key not in kept}
            kept.update(zip(new, self.source.crops(new.values()), strict=True))
            found = {key: kept.pop(key) for key in batch}
            kept.update(found)
            for key in list(kept)[:-_MOST_KEPT]:
                del kept[key]
            yield from found.values()

    def segment(self, model: Model, window: Window, workers: int) -> Result:
        """A window, worked on as a tile is. Only its regions differ from the whole scene's."""
        adapted: Any = model.segment(self, workers=workers).model
        reach = Reach(adapted.classifier.halo, adapted.classifier.alignment)
        rows, columns = map(partial(Span.around, reach=reach), window, self.shape)
        runs = rows.runs, columns.runs
        if self._in_view is None or self._in_view[0] != runs:
            self._in_view = runs, self.gather([self.read_runs(*runs)]).compute()[0]
        read = self._in_view[1]
        work = TileWork(adapted, read, Tile((0, 0), window), rows, columns, self.shape, workers)
        if work.is_empty:
            raise MottleError("no pixel in view is valid")
        planes = work.planes(work.core)
        image = replace(read, pixels=np.ascontiguousarray(work.pixels), mask=planes.mask)
        image = image.moved(window[0].start, window[1].start)
        maps: Any = _Maps(work)
        fitting = partial(done, (partial(done, model), maps))
        return Result(image, model.method, planes, fitting, Detail(), workers)


class _Maps:
    """A tile's `ClassMaps`, less its halo."""

    def __init__(self, work: TileWork) -> None:
        self._work = work

    def __getattr__(self, name: str) -> np.ndarray:
        return self._work.map(name)
