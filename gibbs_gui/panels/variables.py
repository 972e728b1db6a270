"""Which variables to plot, for a model with more than two."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from gibbs_gui.state.session import Session
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, column, described, row

MOST_TRACES = 6


class VariablesPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.axes = Choice("First plotted variable"), Choice("Second plotted variable")
        self.traces = QListWidget()
        self.traces.setUniformItemSizes(True)
        described(self.traces, "Traces to show", f"Tick up to {MOST_TRACES} variables to trace")
        pair = row(self.axes[0], Label("and"), self.axes[1])
        pair.setStretch(0, 1)
        pair.setStretch(2, 1)
        self.setLayout(column(Label("Plot", "heading"), pair, Label("Traces", "faint"), self.traces, spacing=4))
        self.hide()
        for axis in self.axes:
            axis.activated.connect(self._choose_pair)
        self.traces.itemChanged.connect(self._tick)
        session.model_changed.connect(self._rebuild)

    def _rebuild(self) -> None:
        assert self.session.setup is not None
        names = self.session.setup.model.names
        for box in (*self.axes, self.traces):
            box.clear()
            box.addItems(names)
        self._refresh()
        self.traces.setFixedHeight(min(len(names), 5) * self.traces.sizeHintForRow(0) + 6)
        self.setVisible(len(names) > 2)

    def _refresh(self) -> None:
        for axis, i in zip(self.axes, self.session.pair, strict=True):
            axis.setCurrentIndex(i)
        self.traces.blockSignals(True)
        for i in range(self.traces.count()):
            self.traces.item(i).setCheckState(
                Qt.CheckState.Checked if i in self.session.traces else Qt.CheckState.Unchecked
            )
        self.traces.blockSignals(False)

    def _choose_pair(self) -> None:
        """Choosing the other axis's variable swaps the two."""
        x, y = (axis.currentIndex() for axis in self.axes)
        self.session.plot(self.session.pair[::-1] if x == y else (x, y), self.session.traces)
        self._refresh()

    def _tick(self, item: QListWidgetItem) -> None:
        i = self.traces.row(item)
        others = tuple(other for other in self.session.traces if other != i)
        ticked = item.checkState() == Qt.CheckState.Checked
        self.session.plot(self.session.pair, (*others, i)[-MOST_TRACES:] if ticked else others)
        self._refresh()
