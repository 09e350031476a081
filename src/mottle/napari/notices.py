"""Tell and ask the user things, as plain text."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from napari.utils.notifications import show_error, show_info
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QMessageBox, QWidget

from mottle.core.errors import MottleError


def explain(error: Exception) -> str:
    """What went wrong, as a sentence for the user."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    return str(error) if isinstance(error, MottleError | OSError) else f"a fault: {error!r}"


def complain(text: str) -> None:
    """Show an error as a notification."""
    show_error(_unmarked(text))


def inform(text: str) -> None:
    """Likewise some news."""
    show_info(_unmarked(text))


def reporting(action: Callable[..., None]) -> Callable[..., None]:
    """Make an action show bad input as a notification."""

    @wraps(action)
    def attempt(*arguments: Any) -> None:
        try:
            action(*arguments)
        except (MottleError, OSError, MemoryError) as error:
            complain(explain(error))

    return attempt


def confirm(parent: QWidget, question: str, verb: str) -> bool:
    """Ask before something is lost. Enter and Esc both cancel."""
    box = QMessageBox(QMessageBox.Icon.Question, "Mottle", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    agree = box.addButton(verb, QMessageBox.ButtonRole.DestructiveRole)
    box.setDefaultButton(box.addButton(QMessageBox.StandardButton.Cancel))
    box.exec()
    box.deleteLater()
    return box.clickedButton() is agree


def _unmarked(text: str) -> str:
    """napari's label would take a name such as <b> for markup, but not with a joiner in it."""
    return "Mottle: " + text.replace("<", "<\u2060")
