"""Keep the model in step with the strokes, and the layers with the model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from napari import Viewer
from qtpy.QtCore import QObject, Signal

from mottle.api.model import Model
from mottle.api.painting.classes import ClassList
from mottle.api.painting.maps import Cut, Maps, ObjectOptions, Objects
from mottle.api.painting.pictures import Plane
from mottle.api.painting.session import Session, Sheets, marked_classes
from mottle.core.errors import MottleError
from mottle.core.image import PixelSize
from mottle.core.legend import MOST_CLASSES
from mottle.core.windows import Window
from mottle.napari.canvas import Canvas
from mottle.napari.easel import Easel
from mottle.napari.notices import complain, explain
from mottle.napari.outputs import CLASSES, DOUBT, KINDS, OBJECTS, REGIONS, Outputs, label_colormap
from mottle.napari.worker import Job, Worker, delayed

_KEY = "mottle classes"


@dataclass(frozen=True)
class Wishes:
    """The kinds of layer to show, the number of regions, and which objects to find."""

    kinds: frozenset[str] = frozenset([CLASSES])
    n_regions: int | None = None
    objects: ObjectOptions | None = None


@dataclass(frozen=True)
class Found:
    """What is known so far of the plane in view."""

    model: Model | None = None
    n_marked: int = 0
    n_planes: int = 0
    shares: list[float] | None = None
    cut: Cut | None = None
    objects: Objects | None = None
    error: str = ""


class Studio(QObject):
    """Signals that what was `found`, or is wished, has `changed`."""

    changed = Signal()

    def __init__(self, viewer: Viewer) -> None:
        super().__init__()
        self.viewer, self.easel, self.outputs = viewer, Easel(viewer), Outputs(viewer)
        self.worker, self.session, self._maps = Worker(), Session(), Maps()
        earlier = (
            canvas.layer.metadata.get(_KEY) for canvas in self.easel.canvases if canvas.layer
        )
        self.classes: ClassList = next(filter(None, earlier), ClassList())
        self.wishes, self.found, self.number = Wishes(), Found(), 1
        self.opened: Model | None = None
        # The count that was asked of the last guess, and the resolution of an opened model.
        self._guessed: tuple[int | None] | None = None
        self._resolution: tuple[float, PixelSize | None] | None = None
        # One change to a layer sends several events.
        self._soon = delayed(self, 0, self._update)
        self.easel.changed.connect(self.update)
        self.easel.switched.connect(self._on_switch)
        self.easel.moved.connect(self.follow)
        self.easel.picked.connect(self._on_pick)

    @property
    def is_idle(self) -> bool:
        """Whether all is up to date."""
        return self.worker.is_idle and not self._soon.isActive() and self.easel.is_idle

    @property
    def canvas(self) -> Canvas:
        """The current one."""
        if self.easel.current is None:
            raise MottleError("open an image first")
        return self.easel.current

    def update(self) -> None:
        """Bring the model and the layers up to date, in place of any update under way."""
        self.worker.supersede()
        self._soon.start()

    def run(self, job: Job) -> None:
        """Do a job after those before it, and then update."""
        self.worker.run(job, lambda error: complain(explain(error)), is_update=False)
        self.update()

    def wish(self, **changes: Any) -> None:
        """Change some of the `wishes`."""
        self.wishes = replace(self.wishes, **changes)
        for kind in KINDS:
            layer = self.outputs.get(kind)
            if layer and layer.visible != (kind in self.wishes.kinds):
                layer.visible = not layer.visible
        self.changed.emit()
        self.update()

    def segment(self, n_classes: int | None) -> None:
        """Show classes and regions. With no strokes, the classes are found in what is in view."""
        canvas = self.canvas
        self._guessed, self._resolution = None, None
        self.follow()
        self._guess(canvas, n_classes)
        self.wish(kinds=self.wishes.kinds | {CLASSES, REGIONS}, n_regions=None)

    def paint(self, number: int | None = None, mode: str = "paint") -> None:
        """Take up the brush, or the eraser, for a class."""
        canvas, number = self.canvas, number or self.number
        self.follow()
        layer = self.strokes_layer(canvas)
        self.outputs.stack_on(canvas)
        self.viewer.layers.selection.active = layer
        layer.visible, layer.selected_label, layer.mode = True, number, mode
        self._on_pick()

    def strokes_layer(self, canvas: Canvas) -> Any:
        """A canvas's, in the classes' colours."""
        if canvas.layer is None:
            layer = self.easel.strokes_layer(canvas)
            layer.metadata[_KEY], layer.colormap = self.classes, self._colormap()
        return canvas.layer

    def recolor(self) -> None:
        """Show changed names and colours."""
        layers = [self.outputs.get(CLASSES), *(canvas.layer for canvas in self.easel.canvases)]
        for layer in filter(None, layers):
            layer.colormap = self._colormap()
        self.changed.emit()

    def use(self, model: Model | None) -> None:
        """Show an opened model, or none, until the strokes change."""

        def job() -> Job:
            self.session.use(model, sheets)
            yield from ()

        sheets, self.opened, self._guessed = self.easel.sheets(), model, None
        self._resolution = None
        if model and (canvas := self.easel.current):
            self._resolution = canvas.picture.downsample(canvas.level), model.pixel_size
        self.run(job())
        self.follow()

    def clear(self) -> None:
        """Drop all strokes, and the model."""
        for canvas in self.easel.canvases:
            if canvas.layer is not None:
                self.viewer.layers.remove(canvas.layer)
        self.use(None)

    def current_model(self) -> Model:
        """For the worker: the model of the strokes as they are now."""
        self.session.learn(self.easel.sheets())
        if self.session.model is None:
            raise MottleError("there is no model yet: press Segment, or paint some strokes")
        return self.classes.given_to(self.session.model)

    def follow(self) -> None:
        """Move a slide's work to what is in view. Strokes or an opened model fix the resolution."""
        canvas = self.easel.current
        if canvas is None or len(canvas.picture.shapes) == 1:
            return
        marked = (own for own in self.easel.canvases if own.sheets())
        fixed = ((o.picture.downsample(o.level), o.picture.pixel_size(o.level)) for o in marked)
        resolution, before = next(fixed, self._resolution), canvas.level
        level = canvas.channels.layers[0].data_level
        if canvas.follow(
            self.viewer, canvas.picture.nearest_level(*resolution) if resolution else level
        ):
            if self._guessed and canvas.level != before:
                self._guess(canvas, *self._guessed)
            self.update()

    def close(self) -> None:
        """Stop all work. The layers stay."""
        self._soon.stop()
        self.easel.close()
        self.worker.close()

    def _guess(self, canvas: Canvas, n_classes: int | None) -> None:
        def job() -> Job:
            if sheets := self.easel.sheets():
                self.session.use(None, {})
                self.session.learn(sheets, plane)
            else:
                self.session.guess(plane, window, n_classes)
            yield from ()

        plane, window, self._guessed = canvas.plane(self.viewer), canvas.window, (n_classes,)
        self.run(job())

    def _update(self) -> None:
        if (canvas := self.easel.current) is None:
            self._fail(None)
            return
        job = self._work(canvas, canvas.plane(self.viewer), canvas.window, self.wishes)
        self.worker.run(job, self._fail, is_update=True)

    def _work(self, canvas: Canvas, plane: Plane, window: Window, wishes: Wishes) -> Job:
        """The classes come first, and then whatever else is shown."""
        sheets, maps = self.easel.sheets(), self._maps
        self.session.learn(sheets, plane)
        result = self.session.segment(plane, window)
        show = partial(self._show, canvas, plane, window)
        if result is None:
            yield partial(self._fail, None)
            return
        yield partial(show, CLASSES, maps.classes(result))
        yield self._noting(model=self.session.model, shares=maps.shares(result), **_counts(sheets))
        stale = [kind for kind in (DOUBT, OBJECTS, REGIONS) if kind not in wishes.kinds]
        yield partial(self.outputs.remove, *stale)
        if DOUBT in wishes.kinds:
            yield partial(show, DOUBT, maps.doubt(result))
        if REGIONS in wishes.kinds:
            cut = maps.regions(result, (plane, window), wishes.n_regions)
            yield partial(show, REGIONS, cut.labels)
            yield self._noting(cut=cut)
        objects, options = None, wishes.objects
        if OBJECTS in wishes.kinds and options and options.number <= result.model.n_classes:
            objects = maps.objects(result, options)
        yield (
            partial(show, OBJECTS, objects.labels)
            if objects
            else partial(self.outputs.remove, OBJECTS)
        )
        yield self._noting(objects=objects)

    def _show(self, canvas: Canvas, plane: Plane, window: Window, kind: str, values: Any) -> None:
        is_new = kind == CLASSES and self.outputs.get(kind) is None
        style = (
            {"colormap": self._colormap(), "visible": kind in self.wishes.kinds} if is_new else {}
        )
        self.outputs.show(kind, values, canvas, canvas.placement(plane, window), **style)

    def _noting(self, **news: Any) -> Callable[[], None]:
        def note() -> None:
            self.found = replace(self.found, error="", **news)
            self.changed.emit()

        return note

    def _fail(self, error: Exception | None) -> None:
        """There is no result, and an older one must not pass for it. An error is told once."""
        told = explain(error) if error else ""
        if told and told != self.found.error:
            complain(told)
        self.outputs.remove(*KINDS)
        self.found = Found(error=told)
        self.changed.emit()

    def _colormap(self) -> Any:
        return label_colormap(self.classes.all_colors(MOST_CLASSES))

    def _on_switch(self) -> None:
        active = self.viewer.layers.selection.active
        was_painting = any(canvas.layer is active for canvas in self.easel.canvases if active)
        self.outputs.remove(*KINDS)
        self.wishes = replace(self.wishes, n_regions=None)
        if canvas := self.easel.current:
            self.viewer.fit_to_view(layers=list(canvas.channels.layers))
            self.outputs.stack_on(canvas)
            self.follow()
            if was_painting:
                self.paint()
        self.update()

    def _on_pick(self) -> None:
        canvas = self.easel.current
        if canvas and canvas.layer and canvas.layer.selected_label:
            self.number = canvas.layer.selected_label
        self.changed.emit()


def _counts(sheets: Sheets) -> dict[str, int]:
    return {"n_marked": len(marked_classes(sheets.values())), "n_planes": len(sheets)}
