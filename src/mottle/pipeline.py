"""The two ways in: `segment` one image, or `fit` a model on many."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mottle.compute.threads import count_workers
from mottle.errors import MottleError, check_count
from mottle.features.color import Planes, fit_color_scale
from mottle.image import Image
from mottle.inputs import as_image
from mottle.methods import ClassMaps, Method
from mottle.model import Model
from mottle.regions.detail import Detail
from mottle.result import Result

MOST_CLASSES = 255


def segment(
    image: Any,
    n_classes: int | None = None,
    *,
    method: str | Method = "refined",
    mask: Any = None,
    channel_axis: int | str | None = "auto",
    color: str = "auto",
    window: int | None = None,
    n_regions: int | None = None,
    region_size: int | None = None,
    min_size: int | None = None,
    rng: int | np.random.Generator | None = 0,
    workers: int | None = None,
) -> Result:
    """Segment an image into classes and regions."""
    detail = Detail(n_regions, region_size, min_size)
    workers = count_workers(workers)
    image = as_image(image, mask=mask, channel_axis=channel_axis, color=color)
    model, planes, maps = _fit([image], n_classes, method, window, rng, workers)
    return Result(image, model, planes, maps, detail, workers)


def fit(
    images: Any,
    n_classes: int | None = None,
    *,
    masks: Any = None,
    method: str | Method = "refined",
    channel_axis: int | str | None = "auto",
    color: str = "auto",
    window: int | None = None,
    rng: int | np.random.Generator | None = 0,
    workers: int | None = None,
) -> Model:
    """Fit one model on many images."""
    samples = [
        as_image(image, mask=mask, channel_axis=channel_axis, color=color)
        for image, mask in zip(images, masks or [None] * len(images), strict=True)
    ]
    return _fit(samples, n_classes, method, window, rng, count_workers(workers))[0]


def _fit(
    images: Sequence[Image],
    n_classes: int | None,
    method: str | Method,
    window: int | None,
    rng: int | np.random.Generator | None,
    workers: int,
) -> tuple[Model, Planes, ClassMaps]:
    """The model, with the first image's planes and class maps."""
    check_count("n_classes", n_classes, most=MOST_CLASSES)
    check_count("window", window)
    settings = _settings(method)
    scale = fit_color_scale(images)
    planes = [scale.planes(image, workers) for image in images]
    classifier, maps = settings.fit(planes, n_classes, window, np.random.default_rng(rng), workers)
    return Model(settings, scale, classifier, images[0].pixel_size), planes[0], maps


def _settings(method: str | Method) -> Method:
    if method == "refined":
        from mottle.refined import Refined

        return Refined()
    if method == "paper":
        from mottle.paper import Paper

        return Paper()
    if isinstance(method, str):
        raise MottleError(f'method must be "refined" or "paper", not {method!r}')
    return method
