"""A fitted model: the same classes, applied to any number of images."""

from dataclasses import dataclass
from typing import Any

from mottle.compute.threads import count_workers
from mottle.errors import MottleError
from mottle.features.color import ColorScale
from mottle.image import Image, PixelSize
from mottle.inputs import as_image
from mottle.methods import Classifier, Method
from mottle.regions.detail import Detail
from mottle.result import Result


@dataclass(frozen=True, eq=False)
class Model:
    """What `mottle.fit` found. A class is the same thing in every image that it segments."""

    method: Method
    scale: ColorScale
    classifier: Classifier
    pixel_size: PixelSize | None = None

    @property
    def n_classes(self) -> int:
        """The number of classes, given or chosen."""
        return self.classifier.n_classes

    @property
    def window(self) -> int:
        """The side of the histograms' window in pixels, given or chosen."""
        return self.classifier.window

    @property
    def class_names(self) -> tuple[str, ...]:
        """One name for each class, in the order of their numbers."""
        return tuple(f"class {number}" for number in range(1, self.n_classes + 1))

    def segment(
        self,
        image: Any,
        *,
        mask: Any = None,
        channel_axis: int | str | None = "auto",
        n_regions: int | None = None,
        region_size: int | None = None,
        min_size: int | None = None,
        workers: int | None = None,
    ) -> Result:
        """Segment an image into this model's classes. The options are `mottle.segment`'s."""
        detail = Detail(n_regions, region_size, min_size)
        workers = count_workers(workers)
        image = as_image(image, mask=mask, channel_axis=channel_axis, color=self.scale.color)
        self._check_fits(image)
        planes = self.scale.planes(image, workers)
        return Result(image, self, planes, self.classifier.apply(planes, workers), detail, workers)

    def _check_fits(self, image: Image) -> None:
        if image.pixels.shape[2] != self.scale.n_channels:
            raise MottleError(
                f"the image has {image.pixels.shape[2]} bands, "
                f"but the model was fitted on {self.scale.n_channels}"
            )
