"""Which variables to plot, for a model with more than two."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit, QListWidget, QListWidgetItem, QWidget

from gibbs_core.model.model import Model
from gibbs_gui.state.session import Session
from gibbs_gui.state.view import ViewPart
from gibbs_gui.widgets.choice import MOST_MATCHES, SEARCHED_FROM, NameChoice, matches
from gibbs_gui.widgets.labels import Label, column, described, row

MOST_TRACES = 6
_MOST_LINES, _LIST_WIDTH, _BOX_WIDTH = 3, 220, 32
_INDEX = Qt.ItemDataRole.UserRole


class VariablesPanel(QWidget, ViewPart):
    """The lists hold only the first matches of what is typed, so they stay quick however large the model."""

    key = "variables"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.axes = NameChoice("First plotted variable"), NameChoice("Second plotted variable")
        self.search = QLineEdit(placeholderText="Search")
        described(self.search, "Search the variables", "Type part of a name, such as theta[12")
        self.traces = QListWidget()
        self.traces.setFlow(QListWidget.Flow.LeftToRight)
        self.traces.setWrapping(True)
        self.traces.setSpacing(1)
        self.traces.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.traces.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        described(self.traces, "Traces to show", f"Tick up to {MOST_TRACES} variables to trace")
        self._names: tuple[str, ...] = ()
        self._shown: object = None
        pair = row(self.axes[0], Label("and"), self.axes[1])
        pair.setStretch(0, 1)
        pair.setStretch(2, 1)
        heading = row(Label("Traces", "faint"), self.search)
        self.setLayout(column(Label("Plot", "heading"), pair, heading, self.traces, spacing=4))
        self.hide()
        for axis in self.axes:
            axis.chosen.connect(self._choose_pair)
        self.search.textChanged.connect(self._list)
        self.traces.itemChanged.connect(self._tick)
        session.model_changed.connect(self._rebuild)
        session.changed.connect(self._refresh)

    def capture(self, model: Model) -> dict[str, Any]:
        plotted = {"pair": self.session.pair, "traces": self.session.traces}
        return {name: [model.names[i] for i in variables] for name, variables in plotted.items()}

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "pair", [x, y] if x != y:
                self.session.plot((model.index(x), model.index(y)), self.session.traces)
            case "traces", list(names):
                self.session.plot(self.session.pair, tuple(dict.fromkeys(map(model.index, names[:MOST_TRACES]))))

    def _rebuild(self) -> None:
        assert self.session.setup is not None
        names = self._names = self.session.setup.model.titles
        for axis in self.axes:
            axis.set_names(names)
        self.search.clear()
        self.search.setVisible(len(names) >= SEARCHED_FROM)
        self._list()
        lines = min(1 + sum(map(self._width_of, names[:20])) // _LIST_WIDTH, _MOST_LINES)
        self.traces.setFixedHeight(lines * (self.traces.sizeHintForRow(0) + 2) + 4)
        self.setVisible(len(names) > 2)

    def _width_of(self, name: str) -> int:
        return self.fontMetrics().horizontalAdvance(name) + _BOX_WIDTH

    def _list(self) -> None:
        """With no search, whatever is ticked is listed, so that it can be unticked."""
        found = matches(self._names, self.search.text())
        cut = len(found) == MOST_MATCHES
        self.traces.blockSignals(True)
        self.traces.clear()
        for i in found if self.search.text() else [*(i for i in self.session.traces if i not in found), *found]:
            QListWidgetItem(self._names[i], self.traces).setData(_INDEX, i)
        if cut or not found:
            QListWidgetItem("Search for more" if cut else "No match", self.traces).setFlags(Qt.ItemFlag.NoItemFlags)
        self.traces.blockSignals(False)
        self._shown = None
        self._refresh()

    def _refresh(self) -> None:
        if not self._names or self._shown == (self.session.pair, self.session.traces):
            return
        self._shown = self.session.pair, self.session.traces
        for axis, i in zip(self.axes, self.session.pair, strict=True):
            axis.show_name(self._names[i])
        items = [self.traces.item(k) for k in range(self.traces.count())]
        if not self.search.text() and set(self.session.traces) - {item.data(_INDEX) for item in items}:
            self._list()
            return
        self.traces.blockSignals(True)
        for item in items:
            if (i := item.data(_INDEX)) is not None:
                item.setCheckState(Qt.CheckState.Checked if i in self.session.traces else Qt.CheckState.Unchecked)
        self.traces.blockSignals(False)

    def _choose_pair(self, i: int) -> None:
        """Choosing the other axis's variable swaps the two."""
        old = self.session.pair
        x, y = (i, old[1]) if self.sender() is self.axes[0] else (old[0], i)
        self.session.plot(old[::-1] if x == y else (x, y), self.session.traces)

    def _tick(self, item: QListWidgetItem) -> None:
        i = item.data(_INDEX)
        others = tuple(other for other in self.session.traces if other != i)
        ticked = item.checkState() == Qt.CheckState.Checked
        self.session.plot(self.session.pair, (*others, i)[-MOST_TRACES:] if ticked else others)
