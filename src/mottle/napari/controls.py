"""Small parts that the panel's sections are made of."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from mottle.napari.notices import reporting
from mottle.napari.studio import Studio


class Section(QWidget):
    """A titled part of the panel, which `refresh` keeps in step with the studio."""

    def __init__(self, studio: Studio, title: str) -> None:
        super().__init__()
        self.studio, self._rows = studio, QVBoxLayout(self)
        self._rows.setContentsMargins(0, 2, 0, 2)
        self._rows.setSpacing(4)
        heading = QLabel(title)
        heading.setStyleSheet("font-weight: bold")
        self._rows.addWidget(heading)
        studio.changed.connect(self.refresh)

    def add_row(self, *widgets: QWidget | str, stretch: int | None = None) -> QLayout:
        """Side by side. The one at `stretch` takes the spare width, or else all share it."""
        row = QHBoxLayout()
        for at, widget in enumerate(widgets):
            own = QLabel(widget) if isinstance(widget, str) else widget
            row.addWidget(own, int(stretch in (at, None)))
        self._rows.addLayout(row)
        return row

    def refresh(self) -> None:
        """Show the studio's state."""


def button(text: str, tip: str, action: Callable[[], Any]) -> QPushButton:
    """One whose errors become notifications."""
    made = QPushButton(text)
    made.setToolTip(tip)
    made.clicked.connect(lambda *_: reporting(action)())
    return made


def check(text: str, tip: str, *, is_on: bool = False) -> QCheckBox:
    """A box to tick."""
    box = QCheckBox(text)
    box.setToolTip(tip)
    box.setChecked(is_on)
    return box


def note() -> QLabel:
    """A label that wraps, and never takes a name for markup."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setMinimumWidth(1)
    return label


def choice(tip: str, action: Callable[[int], Any]) -> QComboBox:
    """A list that long names do not widen. Only the user's choices reach `action`."""
    box = QComboBox()
    box.setToolTip(tip)
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.activated.connect(lambda index: reporting(action)(index))
    return box


def fill(box: QComboBox, texts: list[str], current: int) -> None:
    """Set a list's entries, without disturbing it if they are the same."""
    if texts != [box.itemText(at) for at in range(box.count())]:
        box.clear()
        box.addItems(texts)
    box.setCurrentIndex(current)
