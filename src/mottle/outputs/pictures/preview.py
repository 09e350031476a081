"""A result's pictures at a size for a screen."""

from typing import Any

import numpy as np

from mottle.compute.lazy import lazy
from mottle.core.errors import import_extra
from mottle.core.resize import resize_labels
from mottle.core.words import counted
from mottle.io.png import encode_png
from mottle.outputs.pictures.display import detextured, display_pixels, hide
from mottle.outputs.pictures.overlay import draw_overlay
from mottle.outputs.pictures.sheet import draw_sheet, resize_picture
from mottle.outputs.products import WholeResult

_MOST_IN_LEGEND = 16


class Preview:
    """RGB pictures of one result, with a longest side between `least` and `most`.

    `picture` is the image's `display_pixels`, for a caller that has them already.
    """

    def __init__(
        self, result: WholeResult, least: int, most: int, picture: np.ndarray | None = None
    ) -> None:
        self._result = result
        self.longest = min(max(*result.image.shape, least), most)
        picture = display_pixels(result.image) if picture is None else picture
        self.original = resize_picture(picture, self.longest)

    @lazy
    def mask(self) -> np.ndarray | None:
        """True where pixels count."""
        mask = self._result.image.mask
        return None if mask is None else resize_labels(mask, self.longest)

    @lazy
    def regions(self) -> np.ndarray:
        """The regions' numbers."""
        return resize_labels(self._result.regions, self.longest)

    @lazy
    def mean_colors(self) -> np.ndarray:
        """Each region in its mean colour."""
        labels = self.regions.ravel()
        sums = [np.bincount(labels, channel) for channel in self.original.reshape(-1, 3).T]
        means = np.rint(sums / np.bincount(labels).clip(1)).astype(np.uint8)
        return hide(means.T[self.regions], self.mask)

    @lazy
    def outlines(self) -> np.ndarray:
        """The regions' outlines on the original."""
        return draw_overlay(self.original, self.regions)

    @lazy
    def classes(self) -> np.ndarray:
        """Each class in its colour."""
        classes = resize_labels(self._result.classes, self.longest)
        return hide(self._result.model.class_colors[classes], self.mask)

    @lazy
    def detextured(self) -> np.ndarray:
        """The embedding as colours."""
        return self.colored(self._embedding)

    def colored(self, embedding: np.ndarray) -> np.ndarray:
        """Points of the embedding's space, in an array of this preview's size, as colours."""
        if self.mask is not None and not self.mask.any():
            return self.original
        return detextured(embedding, self.original, self.mask, fit_on=self._embedding)

    @lazy
    def _embedding(self) -> np.ndarray:
        return resize_labels(self._result.embedding, self.longest)


def notebook_png(result: WholeResult) -> bytes:
    """Regions beside classes."""
    preview = Preview(result, 160, 480)
    panels = [
        (counted(result.regions.max(), "region"), preview.outlines),
        (counted(result.model.n_classes, "class"), preview.classes),
    ]
    return encode_png(draw_sheet([panels]))


def plot(result: WholeResult) -> Any:
    """A Matplotlib figure of regions, classes, detextured image and confidence."""
    pyplot = import_extra("matplotlib.pyplot", "plot")
    preview = Preview(result, 480, 1000)
    height, width = result.image.shape
    inches = 1.2 + 9.2 * min(max(height / width, 0.3), 1)
    figure, axes = pyplot.subplots(2, 2, figsize=(10, inches), layout="constrained")
    confidence = resize_labels(result.confidence, preview.longest)
    panels = {
        counted(result.regions.max(), "region"): preview.outlines,
        counted(result.model.n_classes, "class"): preview.classes,
        "Detextured image": preview.detextured,
        "Confidence": np.ma.masked_equal(confidence, 0),
    }
    for axis, (title, picture) in zip(axes.flat, panels.items(), strict=True):
        shown = axis.imshow(picture, "cividis", vmin=0, vmax=1, extent=(0, width, height, 0))
        axis.set(title=title, xticks=[], yticks=[])
    figure.colorbar(shown, cax=axes[1, 1].inset_axes((1.02, 0, 0.03, 1)))
    names = result.model.class_names
    if len(names) <= _MOST_IN_LEGEND:
        colors = result.model.class_colors[1:] / 255
        patches = [pyplot.Rectangle((0, 0), 1, 1, color=color) for color in colors]
        legend = figure.legend(patches, names, loc="outside lower center", ncols=6, frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure
