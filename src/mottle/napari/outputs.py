"""The layers that show a result. Each lies on the image in view, under its strokes."""

from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import Colormap, CyclicLabelColormap

from mottle.napari.canvas import Canvas, place

KEY = "mottle output"
# From the bottom up.
KINDS = CLASSES, DOUBT, OBJECTS, REGIONS = "Classes", "Doubt", "Objects", "Regions"


def label_colormap(colors: list[str]) -> CyclicLabelColormap:
    """Clear for 0, and then these colours in turn."""
    return CyclicLabelColormap(colors=["#00000000", *colors])


class Outputs:
    """Makes each layer when it is first needed, and again if it was deleted."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._sources: dict[str, np.ndarray] = {}

    def get(self, kind: str) -> Layer | None:
        """The layer of a kind. A copy that the user has made is not it."""
        own = (each for each in self._viewer.layers if each.metadata.get(KEY) == (kind, id(each)))
        return next(own, None)

    def show(
        self, kind: str, values: np.ndarray, canvas: Canvas, placement: dict[str, Any], **style: Any
    ) -> Layer:
        """Put (h, w) values in a layer. `style` is for a new one."""
        data, layer = canvas.spread(values), self.get(kind)
        if layer is None or layer.ndim != data.ndim:
            self.remove(kind)
            layer = _new_layer(kind, data, placement | style)
            layer.metadata[KEY] = kind, id(layer)
            selection = self._viewer.layers.selection
            selected = set(selection)
            self._viewer.layers.append(layer)
            self.stack_on(canvas)
            selection.clear()
            selection.update(selected)
        else:
            if self._sources.get(kind) is not values:
                layer.data = data
            place(layer, placement)
        layer.editable = False  # Or strokes could be drawn where the next update loses them.
        self._sources[kind] = values
        return layer

    def remove(self, *kinds: str) -> None:
        """Take layers out of the viewer."""
        for kind in kinds:
            self._sources.pop(kind, None)
            if layer := self.get(kind):
                self._viewer.layers.remove(layer)

    def stack_on(self, canvas: Canvas) -> None:
        """Bring the outputs, and then the strokes, to the top."""
        layers = self._viewer.layers
        wanted = [layer for layer in (*map(self.get, KINDS), canvas.layer) if layer in layers]
        if wanted and list(layers)[-len(wanted) :] != wanted:
            for layer in wanted:
                layers.move(layers.index(layer), len(layers))


def _new_layer(kind: str, data: np.ndarray, options: dict[str, Any]) -> Layer:
    if kind == DOUBT:
        veil = Colormap(["#ff00ff00", "#ff00ffff"], name="Mottle's doubt")
        shown = {"colormap": veil, "contrast_limits": (0.15, 0.5), "opacity": 0.8}
        return Image(data, name=kind, rgb=False, **shown, **options)
    layer = Labels(data, name=kind, opacity=0.4 if kind == CLASSES else 0.8, **options)
    if kind == REGIONS:
        layer.colormap, layer.contour = label_colormap(["white"]), 1
    return layer
