"""The objects of a class, and their table."""

from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtWidgets import QFileDialog, QSpinBox, QTableView

from mottle.api.painting.maps import ObjectOptions
from mottle.core.words import counted
from mottle.io.csv import write_csv
from mottle.measure.tables import Table
from mottle.napari.controls import Section, button, check, choice, fill, note
from mottle.napari.outputs import OBJECTS
from mottle.napari.studio import Studio


class Columns(QAbstractTableModel):
    """A dict of columns for a view, which reads only the cells that it shows."""

    def __init__(self) -> None:
        super().__init__()
        self.table: Table = {}
        self._order = np.zeros(0, int)

    def show(self, table: Table) -> None:
        """Take another table."""
        self.beginResetModel()
        self.table, self._order = table, np.arange(len(next(iter(table.values()), [])))
        self.endResetModel()

    def value(self, row: int, column: int) -> Any:
        """That of a cell, as they are sorted."""
        return list(self.table.values())[column][self._order[row]]

    def rowCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self._order)

    def columnCount(self, parent: Any = None) -> int:  # noqa: N802
        return len(self.table)

    def headerData(self, at: int, orientation: Any, role: int = 0) -> Any:  # noqa: N802
        is_name = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return list(self.table)[at] if is_name else None

    def data(self, index: Any, role: int = 0) -> Any:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.value(index.row(), index.column())
        return f"{value:.5g}" if isinstance(value, np.floating) else str(value)

    def sort(self, column: int, order: Any = Qt.SortOrder.AscendingOrder) -> None:
        if 0 <= column < len(self.table):
            self.beginResetModel()
            rising = list(self.table.values())[column].argsort(kind="stable")
            self._order = rising if order == Qt.SortOrder.AscendingOrder else rising[::-1]
            self.endResetModel()


class ObjectSection(Section):
    """All but the choice of a class is hidden until one is chosen."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio, "3. Objects")
        self.classes = choice("Count and measure the separate things of a class", self._ask)
        self.split = check("Split touching", "Part particles that touch", is_on=True)
        self.keep_edge = check("Keep at the edge", "Count objects that the edge cuts", is_on=True)
        self.least = QSpinBox(maximum=10**8, prefix="at least ", suffix=" px")
        self.least.setKeyboardTracking(False)
        self.least.setSpecialValueText("usual min. size")
        for changed in self.split.clicked, self.keep_edge.clicked, self.least.valueChanged:
            changed.connect(lambda *_: self._ask(self.classes.currentIndex()))
        self.summary, self.columns = note(), Columns()
        self.view = view = QTableView()
        view.setFixedHeight(150)
        view.setModel(self.columns)
        view.verticalHeader().hide()
        view.verticalHeader().setDefaultSectionSize(20)
        view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        view.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        view.horizontalHeader().setResizeContentsPrecision(20)
        view.setSortingEnabled(True)
        view.clicked.connect(self._go_to)
        self.save = button("Save table…", "Write the table as CSV", self._save)
        self._details = self.split, self.keep_edge, self.least, self.save, self.summary, view
        self.add_row("Count and measure", self.classes, stretch=1)
        self.add_row(self.split, self.keep_edge)
        self.add_row(self.least, self.save)
        self.add_row(self.summary)
        self.add_row(view)

    def refresh(self) -> None:
        found, options = self.studio.found, self.studio.wishes.objects
        number = options.number if options else 0
        names = self.studio.classes.all_names(max(len(found.shares or ()), number))
        fill(self.classes, ["no class", *names], number)
        self.classes.setEnabled(bool(names))
        for widget in self._details:
            widget.setVisible(bool(number))
        objects = found.objects if number else None
        self.save.setEnabled(objects is not None)
        if objects is None:
            self.columns.show({})
        elif objects.table is not self.columns.table:
            self.columns.show(objects.table)
            header = self.view.horizontalHeader()
            self.columns.sort(header.sortIndicatorSection(), header.sortIndicatorOrder())
            self.view.resizeColumnsToContents()
        self.summary.setText(_describe(objects.summary) if objects else "")

    def _ask(self, number: int) -> None:
        split, keep_edge = self.split.isChecked(), self.keep_edge.isChecked()
        options = ObjectOptions(number, split, self.least.value() or None, keep_edge)
        kinds = self.studio.wishes.kinds
        self.studio.wish(
            objects=options if number else None,
            kinds=kinds | {OBJECTS} if number else kinds - {OBJECTS},
        )

    def _go_to(self, index: QModelIndex) -> None:
        """Bring a row's object to the middle of the view."""
        layer, objects = self.studio.outputs.get(OBJECTS), self.studio.found.objects
        if layer is None or objects is None:
            return
        layer.selected_label = number = int(self.columns.value(index.row(), 0))
        point = np.zeros(layer.ndim)
        point[self.studio.canvas.axes[-2:]] = np.argwhere(objects.labels == number).mean(axis=0)
        viewer, world = self.studio.viewer, layer.data_to_world(point)
        viewer.scene.camera.center = [
            world[axis - viewer.dims.ndim] for axis in viewer.dims.displayed
        ]

    def _save(self) -> None:
        table = self.columns.table
        if path := QFileDialog.getSaveFileName(self, "Save the table", "objects.csv", "*.csv")[0]:
            write_csv(path, table)


def _describe(summary: dict[str, Any]) -> str:
    told = counted(summary["count"], "object")
    if not summary["count"]:
        return told
    sizes = ", ".join(f"{key.upper()} {summary[key]:.3g}" for key in ("d10", "d50", "d90"))
    return f"{told}, with diameters\n{sizes} {summary['unit']}"
