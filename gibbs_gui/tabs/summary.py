"""The summary table. A row leads to its posterior."""

from __future__ import annotations

from PySide6.QtCore import QModelIndex
from PySide6.QtGui import QShowEvent

from gibbs_gui.panels.summary import SummaryPanel
from gibbs_gui.state.context import Context
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import column


class SummaryTab(Tab):
    key, title, help_page = "summary", "Table", "posterior.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        columns = "mean", "sd", "MCSE", "2.5%", "median", "97.5%"
        self.panel = SummaryPanel(self.analyst, "Summary of each quantity", columns, "Click a row for its posterior.")
        self.setLayout(column(self.panel))
        self.panel.table.clicked.connect(self._open)
        self.panel.table.activated.connect(self._open)

    def showEvent(self, event: QShowEvent) -> None:
        self.analyst.choose(self.analyst.chosen)

    def _open(self, index: QModelIndex) -> None:
        if (quantity := self.panel.summary.quantity(index)) and (setup := self.session.setup):
            self.analyst.asked.emit(
                quantity.name if quantity.label is None else setup.model.names[quantity.variable or 0]
            )
