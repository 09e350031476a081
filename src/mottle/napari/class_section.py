"""Name classes and paint them."""

import math

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QColorDialog, QHeaderView, QTableWidget, QTableWidgetItem

from mottle.api.painting.classes import MOST_PAINTED
from mottle.core.words import counted
from mottle.napari.controls import Section, button, note
from mottle.napari.notices import confirm, reporting
from mottle.napari.studio import Studio

COLOR, NAME, SHARE, RIGHT = range(4)
_HEADINGS = {
    "": "Double-click a colour to change it",
    "Name": "Click a class to paint it, and double-click to name it",
    "Share": "Its share of the image, slice or view",
    "Right": "How much of a stroke comes out right when that stroke is left out",
}
_ROW_HEIGHT, _MOST_ROWS_SHOWN = 24, 6


class ClassSection(Section):
    """The table of classes, the brush, and advice on what to do next."""

    def __init__(self, studio: Studio) -> None:
        super().__init__(studio, "2. Classes")
        self.table = table = QTableWidget(0, len(_HEADINGS))
        for column, (text, tip) in enumerate(_HEADINGS.items()):
            table.setHorizontalHeaderItem(column, heading := QTableWidgetItem(text))
            heading.setToolTip(tip)
            table.setColumnWidth(column, 28 if column == COLOR else 62)
        table.horizontalHeader().setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setHighlightSections(False)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        table.setShowGrid(False)
        table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        table.setEditTriggers(
            QTableWidget.EditTrigger.DoubleClicked | QTableWidget.EditTrigger.EditKeyPressed
        )
        table.cellClicked.connect(lambda row, _: reporting(studio.paint)(row + 1))
        table.cellDoubleClicked.connect(self._choose_color)
        table.itemChanged.connect(self._rename)
        self.brush = button("Paint", "Paint the chosen class. Ctrl-Z undoes", studio.paint)
        self.eraser = button("Erase", "Erase strokes", lambda: studio.paint(mode="erase"))
        self.add = button("Add class", "Add a class, and paint it", self._add)
        self.clear = button("Clear…", "Drop all strokes and the model", self._clear)
        for tool in self.brush, self.eraser:
            tool.setCheckable(True)
        self.advice = note()
        self.add_row(table)
        self.add_row(self.brush, self.eraser, self.add, self.clear)
        self.add_row(self.advice)

    def refresh(self) -> None:
        studio, table = self.studio, self.table
        model, shares = studio.found.model, studio.found.shares or []
        count = max(len(studio.classes), len(shares), studio.number)
        right = model.stroke_table()["accuracy"].tolist() if model and model.check else []
        table.blockSignals(True)
        table.setRowCount(count)
        for row, color in enumerate(studio.classes.all_colors(count)):
            swatch = QPixmap(16, 16)
            swatch.fill(QColor(color))
            icon = QIcon(swatch)
            icon.addPixmap(swatch, QIcon.Mode.Selected)
            self._cell(row, COLOR).setIcon(icon)
            self._cell(row, NAME).setText(studio.classes.name(row + 1))
            self._cell(row, SHARE).setText(_percent(shares, row, 1))
            self._cell(row, RIGHT).setText(_percent(right, row, 0))
        if table.currentRow() != studio.number - 1:
            table.selectRow(studio.number - 1)
        table.blockSignals(False)
        rows = min(count, _MOST_ROWS_SHOWN) * table.rowHeight(0)
        table.setFixedHeight(rows + table.horizontalHeader().sizeHint().height() + 4)
        canvas, active = studio.easel.current, studio.viewer.layers.selection.active
        mode = canvas.layer.mode if canvas and canvas.layer and canvas.layer is active else ""
        self.brush.setChecked(mode == "paint")
        self.eraser.setChecked(mode == "erase")
        for tool in self.brush, self.eraser, self.add, self.clear:
            tool.setEnabled(canvas is not None)
        self.advice.setText(self._advise())

    def _advise(self) -> str:
        found = self.studio.found
        if self.studio.easel.current is None:
            return "Open an image to begin."
        if found.error:
            return f"No classes, since {found.error}."
        if found.model is None:
            return "Press Segment, or click a class and paint it on the image."
        if found.model is self.studio.opened:
            return "These are the opened model's classes. New strokes start a new model."
        if not found.n_marked:
            classes = counted(found.model.n_classes, "class")
            return f"Found {classes} with no labels. To teach your own, click a class and paint."
        if found.n_marked == 1:
            return "Only one class has strokes, so the rest is a guess. Paint another class."
        places = f" on {found.n_planes} images or slices" * (found.n_planes > 1)
        return f"Learned from your strokes{places}. Paint more where it is wrong, or in doubt."

    def _cell(self, row: int, column: int) -> QTableWidgetItem:
        if (item := self.table.item(row, column)) is None:
            self.table.setItem(row, column, item := QTableWidgetItem())
            if column != NAME:
                item.setFlags(item.flags() & ~Qt.ItemFlag.ItemIsEditable)
                item.setTextAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        return item

    def _rename(self, item: QTableWidgetItem) -> None:
        reporting(self.studio.classes.rename)(item.row() + 1, item.text())
        self.studio.changed.emit()

    def _choose_color(self, row: int, column: int) -> None:
        classes = self.studio.classes
        if column == COLOR:
            color = QColorDialog.getColor(QColor(classes.all_colors(row + 1)[row]), self)
            if color.isValid():
                classes.colors[row + 1] = color.name()
                self.studio.recolor()

    def _add(self) -> None:
        self.studio.classes.least = min(self.table.rowCount() + 1, MOST_PAINTED)
        self.studio.paint(self.studio.classes.least)

    def _clear(self) -> None:
        question = "Drop the strokes on all images? This cannot be undone."
        if not self.studio.easel.sheets() or confirm(self, question, "Drop them"):
            self.studio.clear()


def _percent(values: list[float], row: int, decimals: int) -> str:
    return "" if row >= len(values) or math.isnan(values[row]) else f"{values[row]:.{decimals}%}"
