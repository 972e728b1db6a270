"""Homework mode: which conditionals are still to be kept from the user."""

from __future__ import annotations

from PySide6.QtCore import QObject, Signal


class Homework(QObject):
    """An answer that was asked for stays on show, for the whole of its array, until other work is opened."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.active = False
        self._shown: set[str] = set()

    def hides(self, *nodes: str) -> bool:
        return self.active and not self._shown >= set(map(_array, nodes))

    def set_active(self, active: bool) -> None:
        self.active = active
        self.hide_all()

    def hide_all(self) -> None:
        self._shown = set()
        self.changed.emit()

    def show(self, *nodes: str) -> None:
        self._shown |= set(map(_array, nodes))
        self.changed.emit()


def _array(node: str) -> str:
    return node.partition("[")[0]
