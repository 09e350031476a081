"""One model that follows the strokes on any number of planes, and its result on the one in view."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mottle.api.fitting import Fitter
from mottle.api.model import Model
from mottle.api.opening import LARGE_PIXELS
from mottle.api.options import FitOptions
from mottle.api.painting.pictures import Plane
from mottle.api.painting.sheet import Sheet
from mottle.api.pipeline import fit
from mottle.api.result import Result
from mottle.api.sampling import sample_images
from mottle.api.trainer import Trainer
from mottle.compute.threads import count_workers
from mottle.core.image import Image
from mottle.core.legend import Legend
from mottle.core.windows import WHOLE, Window
from mottle.io.strokes import Strokes

Sheets = Mapping[Plane, Sheet]


class Session:
    """Only planes with strokes shape the model, so looking at another never changes it.

    With no strokes, the model is the last that was guessed or given. Use it from one thread.
    """

    def __init__(self) -> None:
        self._workers = count_workers(None)
        self._opened: dict[Plane, Any] = {}
        self._sheets: Sheets = {}
        self._trainer: tuple[list[Plane], Trainer] | None = None
        self._learned: Model | None = None
        self._plain: Model | None = None
        self._latest: tuple[Any, Result] | None = None

    @property
    def model(self) -> Model | None:
        """The one that `segment` applies."""
        return self._learned or self._plain

    def guess(self, plane: Plane, window: Window = WHOLE, n_classes: int | None = None) -> None:
        """Find classes with no labels, in a window of a plane."""
        image = self._open(plane)
        part = image if isinstance(image, Image) else next(image.source.crops([window]))
        model = fit(part, n_classes, workers=self._workers)
        self.use(replace(model, color_given=plane.picture.is_bare), {})

    def use(self, model: Model | None, sheets: Sheets) -> None:
        """Take this model, until the strokes are no longer these."""
        self._plain, self._learned, self._sheets = model, None, sheets

    def learn(self, sheets: Sheets, in_view: Plane | None = None) -> None:
        """Fit on these strokes, unless they are the last ones. A lone class has the rest found."""
        if sheets == self._sheets:
            return
        self._learned, self._sheets = None, {}
        if sheets:
            # In the command's order, whichever was painted first.
            planes = sorted(sheets, key=lambda plane: (plane.picture.name, plane.index))
            model, result = self._fit(planes, [sheets[plane] for plane in planes], in_view)
            self._learned = replace(model, color_given=any(p.picture.is_bare for p in planes))
            self._latest = ((self._learned, in_view, WHOLE), result) if result else None
        self._sheets = sheets

    def segment(self, plane: Plane, window: Window = WHOLE) -> Result | None:
        """A plane under the model, if there is one. The window counts only in a pyramid."""
        if (model := self.model) is None:
            return None
        image = self._open(plane)
        is_whole = isinstance(image, Image)
        key = model, plane, WHOLE if is_whole else window
        if self._latest is None or self._latest[0] != key:
            workers = self._workers
            if is_whole:
                self._latest = key, model.segment(image, workers=workers)
            else:
                self._latest = key, image.segment(model, window, workers)
        return self._latest[1]

    def _fit(
        self, planes: list[Plane], sheets: list[Sheet], in_view: Plane | None
    ) -> tuple[Model, Result | None]:
        marked = marked_classes(sheets)
        count = max(marked[0], 2) if len(marked) == 1 else None
        images = [self._open(plane, planes) for plane in planes]
        size = sum(math.prod(i.shape) * max(i.corner.pixels.shape[2], 3) // 3 for i in images)
        if size > LARGE_PIXELS or not all(isinstance(image, Image) for image in images):
            self._trainer = None
            return self._fit_on_crops(images, sheets, count), None
        if self._trainer is None or self._trainer[0] != planes:
            self._trainer = None  # Free its features first.
            self._trainer = planes, Trainer(images, workers=self._workers)
        if in_view not in planes:
            return self._trainer[1].fit(sheets, count), None
        result = self._trainer[1].segment(sheets, count, index=planes.index(in_view))
        return result.model, result

    def _fit_on_crops(self, images: list[Any], sheets: list[Sheet], count: int | None) -> Model:
        """As `fit` does, but of a slide it reads only what the strokes touch."""
        strokes = [Strokes(sheet, sheet.blocks(), np.asarray) for sheet in sheets]
        crops = sample_images(zip(images, strokes, strict=True), lambda _: False)
        fitter = Fitter(crops, FitOptions.check(count, "refined", "auto", None, 0, self._workers))
        return fitter.learn([crop.marks for crop in crops], Legend(), count)[0]()

    def _open(self, plane: Plane, others: list[Plane] | None = None) -> Any:
        """Planes with strokes stay open, and the latest other."""
        if plane not in self._opened:
            image: Any = plane.open()
            if not isinstance(image, Image):
                from mottle.api.painting.viewport import Remembered

                image = Remembered(image)
            wanted = others or self._sheets
            self._opened = {key: own for key, own in self._opened.items() if key in wanted}
            self._opened[plane] = image
        return self._opened[plane]


def marked_classes(sheets: Iterable[Sheet]) -> list[int]:
    """The numbers that have strokes, rising."""
    return sorted(
        {n for each in sheets for n in np.flatnonzero(np.bincount(each.numbers)).tolist()}
    )
