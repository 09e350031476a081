"""Use the plugin in a real napari, with the mouse and the keyboard."""

import time
from unittest import mock

import numpy as np
from napari.utils.notifications import notification_manager
from qtpy.QtCore import QEvent, QPoint, Qt, QTimer
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QFileDialog, QMessageBox

from mottle.napari.class_section import NAME
from mottle.napari.launch import open_viewer
from mottle.napari.reader import read_layers

LEFT = Qt.MouseButton.LeftButton
# Only against hanging: the first run compiles the kernels.
PATIENCE = 600


def wait_until(condition):
    """Qt's own wait would hold the GIL, and starve the worker."""
    start = time.monotonic()
    while True:
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        if condition():
            return
        assert time.monotonic() - start < PATIENCE
        time.sleep(0.001)


class User:
    def __init__(self, *paths):
        notification_manager.records.clear()
        self.viewer, self.panel = open_viewer([own for path in paths for own in read_layers(path)])
        self.window = self.panel.window()
        self.window.resize(1400, 900)
        self.screen = self.viewer.window._qt_viewer.canvas.native
        QTest.qWaitForWindowExposed(self.window)
        self.questions = []
        self.settle()

    @property
    def studio(self):
        return self.panel.studio

    @property
    def strokes(self):
        return self.studio.canvas.layer

    def shown(self, kind="Classes"):
        self.settle()
        return np.asarray(self.viewer.layers[kind].data)

    def across(self):
        """The classes in the middle of the left, middle and right thirds."""
        classes = self.shown()
        classes = classes.reshape(-1, *classes.shape[-2:])[0]
        return classes[len(classes) // 2, np.array([1, 3, 5]) * classes.shape[1] // 6].tolist()

    def errors(self):
        """Those that napari has shown since the last call."""
        notices = notification_manager.records
        errors = [each.message for each in notices if str(each.severity) == "error"]
        notices.clear()
        return errors

    def settle(self):
        wait_until(lambda: self.studio.is_idle and not self.panel.files.batch.is_running)

    def add(self, data, **options):
        """Add an image in napari's own way, and choose it."""
        layers = self.viewer.add_image(data, **options)
        self.choose((layers[0] if isinstance(layers, list) else layers).name)
        return layers

    def choose(self, name):
        self.settle()
        self.pick(self.panel.image.images, name)

    def pick(self, box, text):
        index = box.findText(text, Qt.MatchFlag.MatchStartsWith)
        assert index >= 0, [box.itemText(at) for at in range(box.count())]
        box.setCurrentIndex(index)
        box.activated.emit(index)
        self.settle()

    def click(self, widget, *paths, answer=None, wait=True):
        """Click, give these paths to file dialogs in turn, and answer a question if one comes."""
        assert widget.isEnabled()
        assert widget.isVisible()
        given = map(str, paths)
        dialogs = {
            "getExistingDirectory": lambda *_: next(given),
            "getOpenFileNames": lambda *_: (list(given), ""),
            **dict.fromkeys(["getSaveFileName", "getOpenFileName"], lambda *_: (next(given), "")),
        }
        timer = self.answering(answer)
        with mock.patch.multiple(QFileDialog, **dialogs):
            QTest.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))
        if wait:
            self.settle()
        timer.stop()

    def answering(self, answer):
        """While the timer runs, questions are noted and get this button, or else Cancel."""

        def reply():
            if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
                self.questions.append(box.text())
                buttons = {each.text().replace("&", ""): each for each in box.buttons()}
                QTest.mouseClick(buttons[answer or "Cancel"], LEFT)

        timer = QTimer(interval=5, timeout=reply)
        timer.start()
        return timer

    def click_class(self, number, column=NAME, twice=False):
        table = self.panel.classes.table
        while table.rowCount() < number:
            self.click(self.panel.classes.add)
        table.scrollToItem(item := table.item(number - 1, column))
        spot = table.visualItemRect(item).center()
        QTest.mouseClick(table.viewport(), LEFT, pos=spot)
        if twice:
            QTest.mouseDClick(table.viewport(), LEFT, pos=spot)
            QTest.mouseRelease(table.viewport(), LEFT, pos=spot)
        self.settle()

    def name_class(self, number, name):
        self.click_class(number, twice=True)
        editor = self.panel.classes.table.viewport().focusWidget()
        editor.selectAll()
        editor.insert(name)
        QTest.keyClick(editor, Qt.Key.Key_Return)
        self.settle()

    def spot(self, row, column):
        """Where a pixel of the image's finest level is on the screen."""
        canvas, viewer = self.studio.canvas, self.viewer
        image = canvas.channels.layers[0]
        point = image.world_to_data(viewer.dims.point)
        point[canvas.axes[-2:]] = row, column
        world = [image.data_to_world(point)[at - viewer.dims.ndim] for at in viewer.dims.displayed]
        y, x = np.subtract(world, viewer.scene.camera.center[1:]) * viewer.scene.camera.zoom
        return QPoint(round(x + self.screen.width() / 2), round(y + self.screen.height() / 2))

    def drag(self, *points, release=True):
        spots = [self.spot(*point) for point in points]
        assert all(map(self.screen.rect().contains, spots))
        QTest.mousePress(self.screen, LEFT, pos=spots[0])
        for spot in spots[1:]:
            time.sleep(0.02)  # vispy drops moves that come faster.
            QTest.mouseMove(self.screen, spot)
            QApplication.processEvents()
        if release:
            self.release(points[-1])

    def release(self, point):
        QTest.mouseRelease(self.screen, LEFT, pos=self.spot(*point))

    def paint(self, number, *points):
        self.click_class(number)
        self.drag(*points)
        self.settle()

    def paint_stripes(self, *numbers):
        """A stroke of each class down each stripe of 60 columns, but none for 0."""
        for stripe, number in enumerate(numbers):
            if number:
                self.paint(number, (30, 30 + 60 * stripe), (90, 30 + 60 * stripe))

    def cells(self, column):
        table = self.panel.classes.table
        return [table.item(row, column).text() for row in range(table.rowCount())]

    def undo(self, redo=False):
        modifiers = Qt.KeyboardModifier.ControlModifier
        if redo:
            modifiers |= Qt.KeyboardModifier.ShiftModifier
        QTest.keyClick(self.screen, Qt.Key.Key_Z, modifiers)
        self.settle()

    def look_at(self, row, column, zoom):
        """Centre a pixel, with so many of the screen's for each of the image's."""
        image, camera = self.studio.canvas.channels.layers[0], self.viewer.scene.camera
        camera.center, camera.zoom = image.data_to_world((row, column)), zoom / image.scale[-1]
        self.screen.grabFramebuffer()
        self.settle()

    def close(self):
        timer = self.answering("Close")
        if self.viewer.window.__dict__.get("_qt_window"):
            self.viewer.close()
        timer.stop()
        wait_until(lambda: True)
