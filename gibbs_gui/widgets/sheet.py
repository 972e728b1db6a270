"""A model's data in a grid, with the names in its top row."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont

from gibbs_core.read.values import Changes, Values, pasted
from gibbs_gui.theme import colours
from gibbs_gui.widgets.grid import ROOT, Cells, GridEditor, Index

_Role = Qt.ItemDataRole
_LEAST_ROWS, _LEAST_COLUMNS = 30, 7


class ValueCells(Cells):
    """Data too large to type in is never turned into `rows`: each cell is worked out as it is painted."""

    values: Values | None = None

    @property
    def _large(self) -> Values | None:
        return self.values if self.values and not self.values.editable else None

    def show_values(self, values: Values, rows: list[list[str]]) -> None:
        self.beginResetModel()
        self.values = values
        self.endResetModel()
        self.load(rows)

    def completed(self, rows: list[list[str]]) -> Changes:
        return self.values.resized(self.rows, rows) if self.values else {}

    def rowCount(self, parent: Index = ROOT) -> int:
        return self._large.height if self._large else max(super().rowCount(), _LEAST_ROWS)

    def columnCount(self, parent: Index = ROOT) -> int:
        return self._large.width if self._large else max(super().columnCount(), _LEAST_COLUMNS)

    def flags(self, index: Index) -> Qt.ItemFlag:
        return super().flags(index) & ~Qt.ItemFlag.ItemIsEditable if self._large else super().flags(index)

    def put(self, changes: Changes) -> None:
        if not self._large:
            super().put(changes)

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.TextAlignmentRole:
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == _Role.FontRole and not index.row():
            font = QFont()
            font.setBold(True)
            return font
        if role == _Role.BackgroundRole and not index.row():
            return QColor(colours().window)
        if role == _Role.DisplayRole and self._large:
            return self._large.cell(index.row(), index.column())
        return super().data(index, role)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole and orientation == Qt.Orientation.Vertical:
            return str(section) if section else "name"
        return super().headerData(section, orientation, role)


class Sheet(GridEditor):
    cells: ValueCells

    def __init__(self) -> None:
        super().__init__("The data's values", ValueCells)
        self.horizontalHeader().setDefaultSectionSize(self.fontMetrics().horizontalAdvance("-0.00000000"))

    def pasted(self, text: str, top: int, left: int) -> Changes:
        return pasted(text, self.cells.rows, top, left)
