"""The figures for every variable, and pictures of whichever is chosen."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt
from PySide6.QtGui import QHideEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractItemView, QSplitter, QTableView

from gibbs_core.diagnose.report import Report
from gibbs_core.diagnose.table import HEADINGS, UNDEFINED, cells
from gibbs_core.model.model import Model
from gibbs_gui.plots.diagnostics import DiagnosticPlots
from gibbs_gui.state.context import Context
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import Label, column, holding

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

    def show_report(self, report: Report | None) -> None:
        if report and self.report and len(report.quantities) == self.rowCount():
            self.report = report
            self.dataChanged.emit(self.index(0, 0), self.index(self.rowCount() - 1, len(HEADINGS) - 1))
        else:
            self.beginResetModel()
            self.report = report
            self.endResetModel()

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.report.quantities) if self.report else 0

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(HEADINGS)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.TextAlignmentRole and index.column():
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == Qt.ItemDataRole.DisplayRole and self.report:
            return cells(self.report.quantities[index.row()], self.report.figures[index.row()])[index.column()]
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
        widths = [
            10 + max(map(metrics.horizontalAdvance, (heading, *(model.index(row, k).data() for row in rows))))
            for k, heading in enumerate(HEADINGS)
        ]
        widths[0] = min(widths[0], self.width() // 3)
        spare = max(self.viewport().width() - sum(widths), 0) // len(widths)
        for k, width in enumerate(widths):
            self.setColumnWidth(k, width + spare)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_columns()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        if dy:
            self.fit_columns()


class DiagnosticsTab(Tab):
    key, title = "diagnostics", "Diagnostics"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.summary = SummaryModel(self)
        self.table = SummaryTable(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setAccessibleName("Summary of each variable")
        self.table.setModel(self.summary)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        header = self.table.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.note = Label(role="faint", wrap=True)
        self.plots = DiagnosticPlots()
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(holding(column(self.table, self.note, margin=8)))
        splitter.addWidget(self.plots)
        splitter.setSizes([3000, 7000])
        self.setLayout(column(splitter))
        self.table.selectionModel().currentRowChanged.connect(self._choose)
        self.analyst.updated.connect(self._refresh)

    def capture(self, model: Model) -> dict[str, Any]:
        return {"chosen": self.analyst.chosen}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "chosen":
            self.analyst.choose(str(value))

    def showEvent(self, event: QShowEvent) -> None:
        self.analyst.wants_plots = True
        self.analyst.choose(self.analyst.chosen)

    def hideEvent(self, event: QHideEvent) -> None:
        self.analyst.wants_plots = False

    def _choose(self, index: QModelIndex) -> None:
        if self.summary.report and index.isValid():
            self.analyst.choose(self.summary.report.quantities[index.row()].name)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        analysis = self.analyst.analysis
        self.summary.show_report(analysis and analysis.report)
        self.table.fit_columns()
        self.plots.show_analysis(analysis)
        if analysis is None:
            self.note.setText("The figures appear once draws are kept.")
            return
        report = analysis.report
        part = (
            f"one in every {report.stride:,} of the first"
            if report.stride > 1
            else "the first" * (report.draws < analysis.frame.setup.settings.draws) or "all"
        )
        later = " ESS is therefore a lower bound; the full figures follow when the run stops." * (report.stride > 1)
        later += f" {analysis.left_out:,} more variables follow when the run stops." * bool(analysis.left_out)
        self.note.setText(
            f"From {part} {report.draws:,} kept draws of each chain.{later} "
            f"MCSE is the mean's Monte Carlo error. {UNDEFINED} means not defined. Click a row to plot it."
        )
