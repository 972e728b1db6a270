"""One node's table, as a grid whose rows always add up to 1."""

from __future__ import annotations

from fractions import Fraction
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QHeaderView, QTableView, QWidget

from gibbs_core.model.network import rebalanced
from gibbs_core.summarise.cards import Card
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import Label, button, column, described, row

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
_TOP = QModelIndex()
_MOST_ROWS_SHOWN = 6


class Probabilities(QAbstractTableModel):
    """A column for each parent, and then one for each of the node's states."""

    typed = Signal(object, object)  # the parents' states, and the row's new probabilities
    refused = Signal(str)

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.parents: list[Card] = []
        self.states: tuple[str, ...] = ()
        self.rows = np.zeros((0, 0))
        self._name = ""
        self._typing: tuple[int, list[tuple[int, float]]] = -1, []  # a row, and what has been typed along it

    def load(self, card: Card, parents: list[Card]) -> None:
        """New numbers for the same table leave its cursor, and any typing, alone."""
        assert card.table is not None
        rows = card.table.reshape(-1, len(card.states)).copy()
        before = self._name, self.states, [(each.name, each.states) for each in self.parents]
        if before != (card.name, card.states, [(each.name, each.states) for each in parents]):
            self.beginResetModel()
            self._name, self.states, self.parents, self.rows, self._typing = (
                card.name,
                card.states,
                parents,
                rows,
                (-1, []),
            )
            self.endResetModel()
        elif not np.allclose(rows, self.rows, rtol=1e-5, atol=0):
            self.rows, self._typing = rows, (-1, [])
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, self.columnCount() - 1))

    def rowCount(self, parent: Index = _TOP) -> int:
        return len(self.rows)

    def columnCount(self, parent: Index = _TOP) -> int:
        return len(self.parents) + len(self.states)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> str | None:
        titles = [*(parent.name for parent in self.parents), *(f"P({state})" for state in self.states)]
        return titles[section] if role == Role.DisplayRole and orientation == Qt.Orientation.Horizontal else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        if index.column() < len(self.parents):
            return Qt.ItemFlag.NoItemFlags
        return Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable | Qt.ItemFlag.ItemIsEditable

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        k, state = index.column(), index.column() - len(self.parents)
        if role in (Role.DisplayRole, Role.EditRole):
            if state < 0:
                return self.parents[k].states[self._given(index.row())[k]]
            return f"{self.rows[index.row(), state]:.6g}"
        if role == Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignCenter
        if role == Role.ForegroundRole and state < 0:
            return QColor(colours().faint)
        return tint(colours().burn_in, 0.12) if role == Role.BackgroundRole and state < 0 else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        if str(value) == self.data(index):
            return False
        if (p := _probability(str(value))) is None:
            self.refused.emit(
                f"'{str(value)[:30]}' is no probability. Type a number from 0 to 1, such as 0.25, 25% or 1/4."
            )
            return False
        r = index.row()
        self._typing = r, [*(self._typing[1] if self._typing[0] == r else ()), (index.column() - len(self.parents), p)]
        self.rows[r] = rebalanced(self.rows[r], self._typing[1])
        self.dataChanged.emit(self.index(r, 0), self.index(r, self.columnCount() - 1))
        self.typed.emit(self._given(r), self.rows[r].tolist())
        return True

    def _given(self, number: int) -> tuple[int, ...]:
        shape = [len(parent.states) for parent in self.parents]
        return tuple(map(int, np.unravel_index(number, shape))) if shape else ()


class NodeTable(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading = Label(role="heading", wrap=True)
        self.undo = button("Undo", "Take back the last change to a table (Ctrl+Z)")
        self.done = button("Close", "Put the table away (Esc)")
        self.cells, self.grid = Probabilities(self), QTableView()
        self.grid.setModel(self.cells)
        self.grid.verticalHeader().hide()
        self.grid.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.grid.horizontalHeader().setHighlightSections(False)
        self.grid.setTabKeyNavigation(False)
        described(self.grid, "The node's table", "Type a probability. The rest of its row makes up the difference")
        bar = row(self.heading, self.undo, self.done)
        bar.setStretch(0, 1)
        self.setLayout(column(bar, self.grid, spacing=4))
        self.grid.installEventFilter(self)

    def show_table(self, card: Card, parents: list[Card]) -> None:
        self.heading.setText(f"The table of {card.name}")
        self.cells.load(card, parents)
        header, line = self.grid.horizontalHeader(), self.grid.fontMetrics().height() + 7
        few = self.cells.columnCount() <= 6
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch if few else QHeaderView.ResizeMode.ResizeToContents)
        header.setResizeContentsPrecision(50)
        self.grid.verticalHeader().setDefaultSectionSize(line)
        rows = min(self.cells.rowCount(), _MOST_ROWS_SHOWN + 0.5) + (0 if few else 0.7)
        self.grid.setFixedHeight(header.sizeHint().height() + round(rows * self.grid.rowHeight(0)) + 3)
        if not self.grid.currentIndex().isValid():
            self.grid.setCurrentIndex(self.cells.index(0, len(parents)))

    def eventFilter(self, watched: Any, event: QEvent) -> bool:
        """The window would take these keys for the run."""
        if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.KeyRelease:
            return False
        undo, leave = event.matches(QKeySequence.StandardKey.Undo), event.key() == Qt.Key.Key_Escape
        if event.type() == QEvent.Type.ShortcutOverride:
            own = undo or leave or event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right)
            event.setAccepted(own)
            return own
        if undo or leave:
            (self.undo if undo else self.done).click()
        return undo or leave


def _probability(text: str) -> float | None:
    number = text.strip().replace(",", ".").removesuffix("%")
    try:
        p = float(Fraction(number) if "/" in number else number) / (100 if "%" in text else 1)
    except (ValueError, ArithmeticError):
        return None
    return p if 0 <= p <= 1 else None
