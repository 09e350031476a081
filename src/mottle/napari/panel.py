"""The dock widget."""

from functools import partial

from napari import Viewer
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QLabel, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from mottle.napari.batch import Batch
from mottle.napari.class_section import ClassSection
from mottle.napari.file_section import FileSection
from mottle.napari.image_section import ImageSection
from mottle.napari.notices import confirm
from mottle.napari.object_section import ObjectSection
from mottle.napari.studio import Studio
from mottle.napari.worker import delayed

# Work that ends sooner is not announced.
_SLOW_MS = 400


class Panel(QScrollArea):
    """Segment, paint, measure, save and apply."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        # Layers from napari's proxy would not be the same objects twice.
        self.studio = studio = Studio(getattr(napari_viewer, "__wrapped__", napari_viewer))
        self.image, self.classes = ImageSection(studio), ClassSection(studio)
        self.objects, self.files = ObjectSection(studio), FileSection(studio)
        self._window: QWidget | None = None
        # An animated bar would keep Qt drawing, with the GIL held, and slow the work severalfold.
        self.status = QLabel()
        self._slow = delayed(self, _SLOW_MS, partial(self.status.setText, "Working…"))
        studio.worker.busy.connect(self._show_busy)
        self.setWidget(content := QWidget())
        column = QVBoxLayout(content)
        column.setContentsMargins(8, 2, 8, 4)
        for part in self.status, self.image, self.classes, self.objects, self.files:
            column.addWidget(part)
        column.addStretch(1)
        self.setWidgetResizable(True)
        self.setFrameShape(QScrollArea.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self.setMinimumWidth(350)
        self._stop = partial(_stop, studio, self.files.batch)
        self.destroyed.connect(self._stop)
        studio.changed.emit()

    def event(self, event: QEvent) -> bool:
        """napari closes a dock by taking its widget out."""
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._stop()
            self._window = None
        elif event.type() == QEvent.Type.Show and self._window is None and self.parent():
            self._window = self.window().parentWidget() or self.window()  # It may float.
            self._window.installEventFilter(self)
        return super().event(event)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:  # noqa: N802
        """Ask before the window takes unsaved strokes with it."""
        if event.type() == QEvent.Type.Close and watched is self._window:
            unsaved = [c for c in self.studio.easel.canvases if c.sheets() not in ({}, c.saved)]
            if unsaved and not confirm(self, "Some strokes are not saved. Close anyway?", "Close"):
                event.ignore()
                return True
        return super().eventFilter(watched, event)

    def _show_busy(self, is_busy: bool) -> None:
        if not is_busy:
            self._slow.stop()
            self.status.clear()
        elif not self._slow.isActive():
            self._slow.start()


def _stop(studio: Studio, batch: Batch, *_: object) -> None:
    if not studio.worker.is_closed:
        studio.close()
        batch.blockSignals(True)
        batch.cancel()
