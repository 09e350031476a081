"""Keep a canvas for each image that is worked on, in step with the viewer's layers."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QObject, Qt, Signal
from qtpy.QtWidgets import QApplication

from mottle.api.painting.pictures import Plane
from mottle.api.painting.sheet import Sheet
from mottle.core.errors import MottleError
from mottle.napari import canvas as canvases
from mottle.napari import outputs, reader
from mottle.napari.canvas import Canvas, place
from mottle.napari.channels import Channels, list_channels
from mottle.napari.notices import reporting
from mottle.napari.worker import delayed

# The view must rest for this long before a slide's work follows it.
_REST_MS = 200


class Easel(QObject):
    """Signals: the `current` canvas was `switched`, its strokes, slice or place have `changed`,
    the view has `moved` and come to rest, the images are `listed` anew, or a tool was `picked`.
    """

    switched, changed, moved, listed, picked = Signal(), Signal(), Signal(), Signal(), Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer = viewer
        self.current: Canvas | None = None
        self.canvases: list[Canvas] = []
        self._links: dict[Any, list[tuple[Any, Callable[..., None]]]] = {}
        self._newest: Image | None = None
        self._resting = delayed(self, _REST_MS, self._on_rest)
        # Channels come one layer at a time, and a closing viewer removes all.
        self._listing = delayed(self, 0, self._relist)
        layers, camera = viewer.layers.events, viewer.scene.camera.events
        self._link(self, lambda event: self._on_insert(event.value), layers.inserted)
        self._link(self, lambda event: self._on_remove(event.value), layers.removed)
        self._link(self, lambda _: _bind_gl(viewer), layers.removing)
        self._link(self, lambda _: self._listing.start(), layers.renamed)
        self._link(self, lambda _: self.picked.emit(), viewer.layers.selection.events.changed)
        self._link(self, lambda _: self._resting.start(), camera.center, camera.zoom)
        self._link(self, lambda _: self.changed.emit(), viewer.dims.events.point)
        for layer in viewer.layers:  # Those of a panel that was closed.
            canvas = layer.metadata.get(canvases.KEY)
            if canvas and canvas.layer is layer:
                self._keep(canvas)
        self._newest = next((own for own in reversed(self.images()) if own.visible), None)
        self._listing.start()

    @property
    def is_idle(self) -> bool:
        """Whether it has answered all that has happened."""
        return not (self._resting.isActive() or self._listing.isActive())

    def images(self) -> list[Image]:
        """The layers that can be worked on."""
        layers = self.viewer.layers
        return [own for own in layers if isinstance(own, Image) and outputs.KEY not in own.metadata]

    def canvas_of(self, layer: Image) -> Canvas:
        """The canvas that has a layer among its channels. It is made if there is none."""
        taken = {part: own for own in self._live() for part in own.channels.layers}
        free = [each for each in self.images() if each not in taken]
        return taken.get(layer) or self._keep(Canvas(list_channels(layer, free)[0]))

    def choose(self, layer: Image) -> None:
        """Work on an image, and show it in place of the last."""
        canvas, viewer = self.canvas_of(layer), self.viewer
        if canvas is self.current:
            return
        self.current, own = canvas, [*canvas.channels.layers, canvas.layer]
        others = [own for own in self.images() if reader.KEY in own.metadata]
        others += [part for each in self.canvases for part in (*each.channels.layers, each.layer)]
        for each in filter(None, [*others, *own]):
            each.visible = each in own
        shown = [axis + viewer.dims.ndim - layer.ndim for axis in canvas.axes[-2:]]
        if viewer.dims.ndisplay == 2 and set(shown) != set(viewer.dims.displayed):
            viewer.dims.order = (*(n for n in viewer.dims.order if n not in shown), *shown)
        self.switched.emit()

    def read_as(self, channels: Channels) -> None:
        """Take other channels for the current image."""
        if (canvas := self.current) is None:
            return
        rivals = [own for own in self._live() if {*own.channels.layers} & {*channels.layers}]
        marked = [own for own in dict.fromkeys([canvas, *rivals]) if own.sheets()]
        if marked not in ([], [canvas]) or (marked and not canvas.read_as(channels)):
            raise MottleError("the strokes would not fit those channels: clear them first")
        kept = canvas if marked else self._keep(Canvas(channels))
        self.current = None
        for other in {canvas, *rivals} - {kept}:
            self._drop(other)
        self._keep(kept)
        self.choose(channels.layers[0])

    def strokes_layer(self, canvas: Canvas) -> Labels:
        """A canvas's, which is made if it has none."""
        if (layer := canvas.layer) is None:
            layer = canvas.make_layer()
            layer.visible = canvas is self.current
            self.viewer.layers.append(layer)
            self._keep(canvas)
        return layer

    def sheets(self) -> dict[Plane, Sheet]:
        """All the strokes. Any thread may ask."""
        return {
            Plane(canvas.picture, index, canvas.level): sheet
            for canvas in list(self.canvases)
            for index, sheet in canvas.sheets().items()
        }

    def close(self) -> None:
        """Stop listening. The layers stay."""
        self._resting.stop()
        self._listing.stop()
        for owner in list(self._links):
            self._unlink(owner)

    def _live(self) -> list[Canvas]:
        return [canvas for canvas in self.canvases if not canvas.is_retired]

    def _keep(self, canvas: Canvas) -> Canvas:
        self._unlink(canvas)
        if canvas not in self.canvases:
            self.canvases.append(canvas)
        events = canvas.channels.layers[0].events
        moves = events.translate, events.rotate, events.shear, events.affine
        self._link(canvas, lambda _: self._on_move(canvas), *moves)
        contents = [layer.events.data for layer in canvas.channels.layers]
        self._link(canvas, lambda _: self._on_pixels(canvas), events.scale, events.units, *contents)
        if canvas.layer is not None:
            events = canvas.layer.events
            # Undo and redo tell only that the layer was drawn again.
            edits = events.paint, events.set_data, events.data
            self._link(canvas, lambda _: self.changed.emit(), *edits)
            self._link(canvas, lambda _: self.picked.emit(), events.selected_label, events.mode)
        return canvas

    def _drop(self, canvas: Canvas) -> None:
        self._unlink(canvas)
        self.canvases.remove(canvas)
        if canvas.layer in self.viewer.layers:
            self.viewer.layers.remove(canvas.layer)

    def _link(self, owner: Any, call: Callable[[Any], None], *emitters: Any) -> None:
        for emitter in emitters:
            emitter.connect(call, position="last")
            self._links.setdefault(owner, []).append((emitter, call))

    def _unlink(self, owner: Any) -> None:
        for emitter, call in self._links.pop(owner, []):
            emitter.disconnect(call)

    def _on_insert(self, layer: Layer) -> None:
        if layer in self.images():
            is_opened = layer.source.path or layer.source.sample or reader.KEY in layer.metadata
            is_channel = self.current and layer.blending == "additive" and self._newest is None
            if self._newest is None and (is_opened or self.current is None) and not is_channel:
                self._newest = layer
            self._listing.start()

    def _on_remove(self, layer: Layer) -> None:
        for canvas in self.canvases:
            if canvas.layer is layer:
                canvas.forget_layer()
                self._keep(canvas)
        if outputs.KEY not in layer.metadata:
            self._listing.start()

    def _relist(self) -> None:
        """Strokes outlive their image's layer: they are still learned from, and saved."""
        images, newest, self._newest = self.images(), self._newest, None
        for canvas in self._live():
            if not all(layer in images for layer in canvas.channels.layers):
                self._retire(canvas)
        if newest in images or (self.current is None and images):
            reporting(self.choose)(newest if newest in images else images[0])
        self.listed.emit()
        self.changed.emit()

    def _retire(self, canvas: Canvas) -> None:
        if canvas.layer is None or not canvas.sheets():
            self._drop(canvas)
        else:
            canvas.is_retired = True
        if canvas is self.current:
            self.current = None
            self.switched.emit()

    def _on_move(self, canvas: Canvas) -> None:
        if canvas.layer is not None and not canvas.is_retired:
            place(canvas.layer, canvas.placement())
        self.changed.emit()

    def _on_pixels(self, canvas: Canvas) -> None:
        with suppress(MottleError):  # Channels are changed one at a time.
            if not (canvas.is_retired or canvas.read_as(canvas.channels)):
                self._retire(canvas)
                self._listing.start()
                return
        self._on_move(canvas)

    def _on_rest(self) -> None:
        if QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            self._resting.start()
        else:
            self.moved.emit()


def _bind_gl(viewer: Viewer) -> None:
    """On removing a layer, napari 0.10 sends its waiting OpenGL commands to the current context.

    That may be Qt's own, and then the next drawing crashes.
    """
    viewer.window._qt_viewer.canvas.native.makeCurrent()
