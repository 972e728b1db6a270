"""A small spreadsheet. It always has spare rows and columns to type into."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractItemDelegate, QTableView

from gibbs_core.errors import InputError
from gibbs_core.read.cells import Rows, join_cells, split_cells

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
_SPARE = 3


class Cells(QAbstractTableModel):
    """Rows are replaced and never changed in place, so a list of them is a snapshot."""

    edited = Signal()

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.rows: Rows = []
        self._width = 0
        self._history: list[Rows] = []

    def load(self, rows: Rows) -> None:
        self._history = []
        self._show(rows)

    def put(self, changes: dict[tuple[int, int], str]) -> None:
        self._history = [*self._history[-99:], self.rows]
        rows = _changed(self.rows, changes)
        self._show(_changed(rows, self.completed(rows)))
        self.edited.emit()

    def completed(self, rows: Rows) -> dict[tuple[int, int], str]:
        """Further changes that go with the change to these rows."""
        return {}

    def undo(self) -> None:
        if self._history:
            self._show(self._history.pop())
            self.edited.emit()

    def _show(self, rows: Rows) -> None:
        self.layoutAboutToBeChanged.emit()
        self.rows, self._width = rows, max(map(len, rows), default=0)
        self.layoutChanged.emit()

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self.rows) + _SPARE

    def columnCount(self, parent: Index = ROOT) -> int:
        return self._width + _SPARE

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) | Qt.ItemFlag.ItemIsEditable

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.EditRole):
            row = self.rows[index.row()] if index.row() < len(self.rows) else []
            return row[index.column()] if index.column() < len(row) else ""
        return None

    def setData(self, index: Index, value: Any, role: int = Qt.ItemDataRole.EditRole) -> bool:
        if str(value).strip() != self.data(index):
            self.put({(index.row(), index.column()): str(value).strip()})
        return True


def _changed(old: Rows, changes: dict[tuple[int, int], str]) -> Rows:
    rows = list(old)
    for (row, place), text in changes.items():
        rows += [[] for _ in range(row + 1 - len(rows))]
        if row < len(old) and rows[row] is old[row]:
            rows[row] = list(rows[row])
        rows[row] += [""] * (place + 1 - len(rows[row]))
        rows[row][place] = text
    return rows


class GridEditor(QTableView):
    refused = Signal(object)

    def __init__(self, name: str = "Table of the joint distribution", kind: type[Cells] = Cells) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.cells = kind(self)
        self.setModel(self.cells)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)

    def commit(self) -> None:
        """Takes in the cell that is being typed in."""
        if field := self.indexWidget(self.currentIndex()):
            self.commitData(field)
            self.closeEditor(field, QAbstractItemDelegate.EndEditHint.NoHint)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        keys, chosen = QKeySequence.StandardKey, [(i.row(), i.column()) for i in self.selectedIndexes()]
        if event.matches(keys.Paste):
            self._paste(chosen)
        elif event.matches(keys.Copy) and chosen:
            rows, places = (range(min(axis), max(axis) + 1) for axis in zip(*chosen, strict=True))
            QGuiApplication.clipboard().setText(
                join_cells([[self.cells.data(self.cells.index(r, p)) for p in places] for r in rows], "\t")
            )
        elif event.matches(keys.Undo):
            self.cells.undo()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.cells.put(dict.fromkeys(chosen, ""))
        else:
            super().keyPressEvent(event)

    def pasted(self, text: str, top: int, left: int) -> dict[tuple[int, int], str]:
        """A block pasted at the corner is a whole table, and replaces what was there."""
        text = text.replace("\r\n", "\n").rstrip("\n")
        rows = split_cells(text, "\t" if "\t" in text or top or left or "\n" not in text else None)
        whole = (top, left) == (0, 0) and len(rows) > 1 and max(map(len, rows)) > 1
        blanks = {(r, p): "" for r, row in enumerate(self.cells.rows) for p in range(len(row))} if whole else {}
        return blanks | {(top + r, left + p): cell for r, row in enumerate(rows) for p, cell in enumerate(row)}

    def _paste(self, chosen: list[tuple[int, int]]) -> None:
        try:
            self.cells.put(self.pasted(QGuiApplication.clipboard().text(), *min(chosen, default=(0, 0))))
        except InputError as error:
            self.refused.emit(error)
