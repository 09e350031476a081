"""From a sample of images, with or without strokes, to a `Model`."""

import copy
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mottle.api.model import Model
from mottle.api.options import FitOptions
from mottle.api.result import Modelling
from mottle.api.sampling import Crop, probe_image, sample_images
from mottle.compute.lazy import lazy
from mottle.compute.limits import one_blas_thread
from mottle.core.errors import MottleError, MottleWarning
from mottle.core.image import Image, Planes
from mottle.core.legend import Legend
from mottle.core.marks import Marks, StrokeCheck
from mottle.core.protocols import Classifier, ClassMaps
from mottle.features.color import fit_color_scale

if TYPE_CHECKING:
    from mottle.api.stacks.stack import Stack
    from mottle.methods.strokes.fitting import Learned, Learner
    from mottle.tiled.scene import Scene


class Fitter:
    """A sample's `crops`, and their `planes` on one scale. A `legend` goes with their marks."""

    @one_blas_thread()
    def __init__(
        self, crops: Sequence[Crop], options: FitOptions, legend: Legend | None = None
    ) -> None:
        self.crops, self._options, self._legend = crops, options, legend
        self._scale = fit_color_scale([crop.image for crop in crops])
        self.planes = [replace(self._planes(c.image), source=c.source) for c in crops]

    @classmethod
    def sample(
        cls, images: "Iterable[Image | Scene]", strokes: Any, field: Any, options: FitOptions
    ) -> Self:
        """Read what the fit needs of some images and their strokes."""
        if strokes is None:
            if field is not None:
                raise MottleError("stroke_field needs strokes")
            return cls(sample_images((image, None) for image in images), options)
        from mottle.api.pairing import pair_with_strokes

        legend = Legend()
        pairs, is_lone = pair_with_strokes(images, strokes, field, legend)
        # Sample the whole image too if some classes have no strokes, or exposures must be compared.
        crops = sample_images(pairs, lambda n: not is_lone or (options.n_classes or 0) > n)
        return cls(crops, options, legend)

    @classmethod
    def sample_stacks(
        cls, stacks: "list[Stack]", strokes: Any, field: Any, options: FitOptions
    ) -> Self:
        """`sample`, on some of the slices of some stacks."""
        from mottle.api.stacks.sampling import sample_stacks

        if strokes is None and field is not None:
            raise MottleError("stroke_field needs strokes")
        legend = Legend()
        crops = sample_images(sample_stacks(stacks, strokes, field, legend))
        return cls(crops, options, None if strokes is None else legend)

    @one_blas_thread()
    def fit(self) -> tuple[Modelling, ClassMaps]:
        """Return a function that builds the model, and the first crop's class maps."""
        options = self._options
        if self._legend is None:
            asked = options.n_classes, options.window, copy.deepcopy(options.rng), options.workers
            classifier, first = options.method.fit(self.planes, *asked)
            return partial(self._model, classifier), first
        marks = [crop.marks for crop in self.crops]
        modelling, check, maps = self.learn(marks, self._legend, options.n_classes)
        if missed := check.marked.sum() - check.marked.trace():
            told = f"{missed} of {check.marked.sum()} marked pixels end in another class"
            warnings.warn(f"{told} than their own", MottleWarning, stacklevel=3)
        return modelling, maps[0]

    @one_blas_thread()
    def learn(
        self, marks: Sequence[Marks], legend: Legend, n_classes: int | None
    ) -> tuple[Modelling, StrokeCheck, Sequence[ClassMaps]]:
        """Learn from marks: a function that builds the model, its check, and each crop's maps."""
        keys = np.flatnonzero(np.bincount(np.hstack([each.keys for each in marks]))).tolist()
        if not keys:
            raise MottleError("the strokes mark no valid pixel: all miss the image, or are masked")
        numbering = legend.settle(keys)
        if numbering.lost:
            told = f"the strokes of {', '.join(numbering.lost)} mark no valid pixel"
            warnings.warn(f"{told}, so the model has no such class", MottleWarning, stacklevel=4)
        _check_count(np.unique(numbering.table[keys]), n_classes, self._options.window)
        numbered = [replace(each, keys=numbering.table[each.keys]) for each in marks]
        learned, check, maps = self._learner.learn(numbered, n_classes)
        numbers, known = (
            range(1, len(check.strokes) + 1),
            {"names": numbering.names, "colors": numbering.colors},
        )
        lists = {key: tuple(own.get(n, "") for n in numbers) for key, own in known.items() if own}
        return partial(self._learned_model, learned, check=check, **lists), check, maps

    @one_blas_thread()
    def _learned_model(self, learned: "Learned", **known: Any) -> Model:
        return self._model(learned.classifier, **known)

    @lazy
    def _learner(self) -> "Learner":
        from mottle.methods.refined import Refined
        from mottle.methods.refined.fitting import Fit
        from mottle.methods.strokes.fitting import Learner

        options, probes = self._options, dict[int, list[Planes]]()
        if not isinstance(method := options.method, Refined):
            raise MottleError(f"strokes need the default method, not {method.name}")
        is_spread = any(crop.is_whole or not len(crop.marks.keys) for crop in self.crops)
        for crop, planes in zip(self.crops, self.planes, strict=True):
            if crop.is_whole and len(self.crops) > 1:  # As the model will look at it later.
                probes[crop.source] = list(map(self._planes, probe_image(crop.image)))
            elif is_spread:
                probes.setdefault(crop.source, []).append(planes)
        fit = Fit(
            self.planes, None, options.window, method.texture_weight, options.rng, options.workers
        )
        return Learner(fit, probes)

    def _planes(self, image: Image) -> Planes:
        return self._scale.planes(image, self._options.workers)

    def _model(self, classifier: Classifier, **known: Any) -> Model:
        images, options = [crop.image for crop in self.crops], self._options
        return Model(
            options.method,
            self._scale,
            classifier,
            pixel_size=next((image.pixel_size for image in images if image.pixel_size), None),
            band_names=next((image.band_names for image in images if image.band_names), ()),
            color_given=options.color_given,
            **known,
        )


def _check_count(numbers: np.ndarray, n_classes: int | None, window: int | None) -> None:
    if n_classes and (last := numbers.max()) > n_classes:
        raise MottleError(f"the strokes mark class {last}, past the count of {n_classes}")
    if (n_classes or len(numbers)) < 2:
        raise MottleError(
            "the strokes mark only one class on valid pixels: mark another, or give a count of "
            "2 or more (n_classes, --classes) to have the rest found"
        )
    if window and (n_classes or 0) <= len(numbers):
        raise MottleError("a window is only for classes with no strokes, and all have some")
