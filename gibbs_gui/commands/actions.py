"""The window's commands, by name, and who gets a key when a control wants it too."""

from __future__ import annotations

from collections.abc import Callable

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QWidget,
)

Key = Qt.Key
_BOXES = QLineEdit | QAbstractSpinBox | QComboBox | QPlainTextEdit


class Actions(QObject):
    """A box keeps the focus until the user leaves it, so that what is typed next is never taken for commands."""

    escaped = Signal()  # from a box

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.window = window
        self.by_name: dict[str, QAction] = {}
        self._watching = QApplication.instance().focusChanged.connect(self._watch)  # type: ignore[union-attr]

    def __getitem__(self, name: str) -> QAction:
        return self.by_name[name]

    def close(self) -> None:
        """The application may outlive the window."""
        QObject.disconnect(self._watching)

    def add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        slot: Callable[..., object],
        keys: str = "",
        tip: str = "",
        checkable: bool = False,
    ) -> QAction:
        action = self.by_name[name] = QAction(text, self.window, checkable=checkable)
        action.setShortcut(QKeySequence(keys))
        action.setStatusTip(tip)
        if tip:
            action.setToolTip(f"{tip} ({keys})" if keys else tip)
        (action.toggled if checkable else action.triggered).connect(slot)
        menu.addAction(action)
        self.window.addAction(action)  # so that its key works while the menu bar is hidden
        return action

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent):
            return False
        if event.type() == QEvent.Type.KeyPress and event.key() == Key.Key_Escape and isinstance(watched, _BOXES):
            holder = watched.parent()
            if not isinstance(holder and holder.parent(), QAbstractItemView):  # a table's cell has its own Escape
                self.escaped.emit()
        elif event.type() == QEvent.Type.ShortcutOverride:
            if _works(watched, event):
                event.accept()
            elif event.modifiers() & Qt.KeyboardModifier.ControlModifier:
                # A text field would otherwise take Ctrl+E to mean the end of its line.
                pressed = QKeySequence(event.keyCombination())
                return any(action.shortcut() == pressed for action in self.by_name.values())
        return False

    def _watch(self, old: QWidget | None, new: QWidget | None) -> None:
        if new and new.window() is self.window:
            new.installEventFilter(self)


def _works(control: QObject, event: QKeyEvent) -> bool:
    """A control that has been reached with Tab keeps the keys that work it."""
    if event.matches(QKeySequence.StandardKey.Undo):
        return isinstance(control, QLineEdit | QPlainTextEdit | QAbstractItemView)
    if event.key() == Key.Key_Space:
        return isinstance(control, QAbstractButton | QComboBox | QAbstractItemView)
    if event.key() in (Key.Key_Left, Key.Key_Right, Key.Key_End):
        return isinstance(control, QSlider | QTabBar | QAbstractItemView)
    return isinstance(control, QAbstractItemView) and event.text().isalnum() and not event.modifiers()
