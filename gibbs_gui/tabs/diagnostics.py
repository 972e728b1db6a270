"""How far each quantity can be trusted, and pictures of whichever is chosen."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QModelIndex, Qt
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import QSplitter

from gibbs_core.model.model import Model
from gibbs_gui.panels.summary import SummaryPanel
from gibbs_gui.plots.diagnostics import DiagnosticPlots
from gibbs_gui.state.context import Context
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import column


class DiagnosticsTab(Tab):
    key, title, help_page = "diagnostics", "Diagnostics", "diagnostics.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        columns = "mean", "MCSE", "bulk ESS", "tail ESS", "R-hat"
        panel = SummaryPanel(self.analyst, "Diagnostics of each quantity", columns, "Click a row to plot it.")
        self.summary, self.table, self.note = panel.summary, panel.table, panel.note
        self.plots = DiagnosticPlots()
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(panel)
        splitter.addWidget(self.plots)
        splitter.setSizes([3400, 6600])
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
        if quantity := self.summary.quantity(index):
            self.analyst.choose(quantity.name)

    def _refresh(self) -> None:
        if self.isVisible():
            self.plots.show_analysis(self.analyst.analysis)
