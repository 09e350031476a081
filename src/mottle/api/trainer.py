"""Interactive learning from strokes: features are computed once and reused for each new fit."""

from functools import partial
from typing import Any

import numpy as np

from mottle.api.fitting import Fitter
from mottle.api.marked import whole_marks
from mottle.api.model import Model
from mottle.api.options import FitOptions, pair_with_masks
from mottle.api.pairing import pair_with_strokes
from mottle.api.result import Modelling, Result, done
from mottle.api.sampling import NO_IMAGES, Alike, Crop
from mottle.compute.threads import count_workers
from mottle.core.errors import MottleError, check_count, check_whole
from mottle.core.legend import MOST_CLASSES, Legend
from mottle.core.protocols import ClassMaps, Method
from mottle.io.inputs import as_image
from mottle.regions.detail import Detail


class Trainer:
    """Learn from strokes repeatedly as they are drawn, computing the features only once.

    It gives what `segment` and `fit` give for the same strokes, but never warns of marked pixels
    that end in another class: read `model.stroke_table()`. It holds the images in memory, at 50 to
    75 bytes a pixel.

    Parameters
    ----------
    images : array, path or Image, or a list of them
    masks, method, channel_axis, color, rng, workers
        As in `fit`.

    Examples
    --------
    >>> import numpy as np, mottle
    >>> image = np.zeros((64, 64), np.uint8)
    >>> image[:, 32:] = 200
    >>> trainer, marks = mottle.Trainer(image), np.zeros((64, 64), int)
    >>> marks[10:50, 8], marks[10:50, 56] = 2, 1
    >>> trainer.segment(marks).classes[0, [0, -1]].tolist()
    [2, 1]
    """

    def __init__(
        self,
        images: Any,
        *,
        masks: Any = None,
        method: str | Method = "refined",
        channel_axis: int | str | None = "auto",
        color: str = "auto",
        rng: int | np.random.Generator | None = 0,
        workers: int | None = None,
    ) -> None:
        self._options = FitOptions.check(None, method, color, None, rng, count_workers(workers))
        self.images = [
            as_image(image, mask=mask, channel_axis=channel_axis, color=color)
            for image, mask in pair_with_masks(images, masks)
        ]
        if not self.images:
            raise MottleError(NO_IMAGES)
        alike = Alike()
        for index, image in enumerate(self.images):
            alike.check(image, index)
        crops = [Crop(at, i, True, whole_marks(i, None, at)) for at, i in enumerate(self.images)]
        self._fitter = Fitter(crops, self._options)

    def fit(
        self, strokes: Any, n_classes: int | None = None, *, stroke_field: str | None = None
    ) -> Model:
        """Fit a model on these strokes. Those of earlier calls are forgotten.

        Parameters
        ----------
        strokes, n_classes, stroke_field
            As in `mottle.fit`.
        """
        return self._learn(strokes, n_classes, stroke_field, 0)[0]()

    def segment(
        self,
        strokes: Any,
        n_classes: int | None = None,
        *,
        index: int = 0,
        stroke_field: str | None = None,
    ) -> Result:
        """Fit a model on these strokes, and segment one of the images with it.

        Parameters
        ----------
        strokes, n_classes, stroke_field
            As in `mottle.fit`.
        index : int
            The image to segment, counted from 0.
        """
        check_whole("index", index, least=0, most=len(self.images) - 1)
        fitted, options = self._learn(strokes, n_classes, stroke_field, index), self._options
        image, planes = self.images[index], self._fitter.planes[index]
        return Result(
            image, options.method, planes, partial(done, fitted), Detail(), options.workers
        )

    def _learn(
        self, strokes: Any, n_classes: int | None, field: str | None, index: int
    ) -> tuple[Modelling, ClassMaps]:
        check_count("n_classes", n_classes, most=MOST_CLASSES)
        legend = Legend()
        pairs = enumerate(pair_with_strokes(self.images, strokes, field, legend)[0])
        marks = [whole_marks(self.images[at], own, at) for at, (_, own) in pairs]
        modelling, _, maps = self._fitter.learn(marks, legend, n_classes and int(n_classes))
        return modelling, maps[index]
