"""Some columns of the summary, kept up with the analyst."""

from __future__ import annotations

import html
from collections.abc import Collection, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QLineEdit, QTableView, QWidget

from gibbs_core.diagnose.quantities import Quantity
from gibbs_core.diagnose.report import Report
from gibbs_core.diagnose.table import HEADINGS
from gibbs_gui.state.analyst import Analysis, Analyst
from gibbs_gui.widgets.choice import SEARCHED_FROM, matches
from gibbs_gui.widgets.labels import Label, column, described, row

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_TIPS = {
    "MCSE": "Monte Carlo standard error: how far the mean is likely to be from the true mean",
    "bulk ESS": "How many independent draws these are worth, for the centre. Aim for 400 or more",
    "tail ESS": "The same for the 5% and 95% quantiles",
    "R-hat": "How much the chains disagree. Aim for 1.01 or less. It needs two chains or more",
}


class SummaryModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.report: Report | None = None
        self._rows: Sequence[int] = ()

    def show_report(self, report: Report | None, search: str = "") -> None:
        rows = () if report is None else matches(report.titles, search, None) if search else range(len(report.titles))
        if rows and len(rows) == len(self._rows):
            self.report, self._rows = report, rows
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(HEADINGS) - 1))
        else:
            self.beginResetModel()
            self.report, self._rows = report, rows
            self.endResetModel()

    def quantity(self, index: Index) -> Quantity | None:
        return self.report.quantities[self._rows[index.row()]] if self.report and index.isValid() else None

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self._rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(HEADINGS)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole and index.column():
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.DisplayRole and self.report:
            return self.report.row(self._rows[index.row()])[index.column()]
        if role == Qt.ItemDataRole.ToolTipRole and not index.column():
            return f"<span>{html.escape(self.data(index))}</span>"
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        return {
            Qt.ItemDataRole.DisplayRole: HEADINGS[section],
            Qt.ItemDataRole.ToolTipRole: _TIPS.get(HEADINGS[section]),
        }.get(role)  # type: ignore[call-overload]


class SummaryTable(QTableView):
    def fit_columns(self) -> None:
        """To the rows in sight, sharing out the room that is left. A figure cut short would lose its exponent."""
        model, metrics, top = self.model(), self.fontMetrics(), max(self.rowAt(0), 0)
        rows = range(top, min(top + 1 + self.height() // self.verticalHeader().defaultSectionSize(), model.rowCount()))
        widths = {
            k: 10 + max(map(metrics.horizontalAdvance, (heading, *(model.index(i, k).data() for i in rows))))
            for k, heading in enumerate(HEADINGS)
            if not self.isColumnHidden(k)
        }
        room = self.viewport().width()
        widths[0] = min(widths[0], max(room // 3, room - sum(widths.values()) + widths[0]))
        spare = max(room - sum(widths.values()), 0) // len(widths)
        for k, width in widths.items():
            self.setColumnWidth(k, width + spare)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        if dy:
            self.fit_columns()


class SummaryPanel(QWidget):
    """`advice` says what a click on a row does."""

    def __init__(self, analyst: Analyst, name: str, columns: Collection[str], advice: str) -> None:
        super().__init__()
        self.analyst, self._advice = analyst, advice
        self.summary = SummaryModel(self)
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        self.search.hide()
        described(self.search, f"Search: {name}", "Show only the rows whose name or label holds this")
        self.table = SummaryTable(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setAccessibleName(name)
        self.table.setModel(self.summary)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        header = self.table.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        for k, heading in enumerate(HEADINGS[1:], 1):
            self.table.setColumnHidden(k, heading not in columns)
        self.note = Label(role="faint", wrap=True)
        self.search.setFixedWidth(self.fontMetrics().averageCharWidth() * 18)
        self.setLayout(column(self.table, row(self.note, self.search), margin=8))
        self.search.textChanged.connect(self._refresh)
        analyst.updated.connect(self._refresh)
        analyst.player.session.model_changed.connect(self.search.clear)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        analysis = self.analyst.analysis
        self.summary.show_report(analysis and analysis.report, self.search.text())
        self.table.fit_columns()
        if analysis:
            self.search.setVisible(len(analysis.report.titles) >= 2 * SEARCHED_FROM or bool(self.search.text()))
        self.note.setText(
            f"{_source(analysis)} MCSE is the mean's Monte Carlo error, and a dash is not defined. {self._advice}"
            if analysis
            else "The figures appear once draws are kept."
        )


def _source(analysis: Analysis) -> str:
    report = analysis.report
    draws = f"{report.draws:,} kept draws{' of each chain' if analysis.frame.setup.settings.chains > 1 else ''}."
    if report.stride > 1:
        source = (
            f"From one in every {report.stride:,} of the first {draws} "
            "ESS is therefore a lower bound; the full figures follow when the run stops."
        )
    else:
        source = (
            f"From the first {draws}" if report.draws < analysis.frame.setup.settings.draws else f"From all {draws}"
        )
    return f"{source} {analysis.left_out:,} more variables follow when the run stops." if analysis.left_out else source
