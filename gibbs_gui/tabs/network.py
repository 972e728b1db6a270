"""A network with the chain at work on it, where states are observed and tables edited."""

from __future__ import annotations

from functools import partial
from typing import Any

from PySide6.QtGui import QShowEvent

from gibbs_core.errors import Progress
from gibbs_core.exact.answer import Exact
from gibbs_core.model.model import Model
from gibbs_core.summarise.cards import Cards
from gibbs_gui.panels.node_table import NodeTable
from gibbs_gui.panels.transport import Timeline
from gibbs_gui.plots.network import NetworkPlot
from gibbs_gui.state.context import Context
from gibbs_gui.state.revisions import Revisions
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import Label, button, column, holding, row

_MOST_LABELS = 200  # of a table's variable


class NetworkTab(Tab):
    key, title, help_page = "network", "Network", "networks.md"
    shows_steps = True
    hint = "Click a state to observe it, or a node's name to edit its table."

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.plot, self.table = NetworkPlot(), NodeTable()
        self.status = Label(self.hint, "faint", wrap=True)
        self.release = button("Release all", "Take back all the evidence")
        self.fit_button = button("Fit", "Show every node (F)")
        self.revisions, self.drawer = Revisions(self.player, self), Task(self)
        self._asked: tuple[Model, Exact | None] | None = None
        self._edited = ""  # the name of the node whose table is open
        self._zoom: tuple[Model, tuple[float, float, float]] | None = None  # to restore
        bar = row(self.status, self.release, self.fit_button)
        bar.setStretch(0, 1)
        layout = column(self.plot, holding(column(self.table, bar, Timeline(self.player), margin=8)), spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.table.hide()
        self.release.hide()
        self.plot.chosen.connect(self._choose)
        self.fit_button.clicked.connect(self.plot.fit)
        self.release.clicked.connect(self.revisions.release_all)
        self.table.cells.typed.connect(self._set_row)
        self.table.cells.refused.connect(self._say)
        self.table.undo.clicked.connect(self.revisions.undo)
        self.table.done.clicked.connect(self._close_table)
        self.revisions.settled.connect(self._settled)
        self.drawer.done.connect(self._show_cards)
        self.player.framed.connect(self._show_frame)
        self.player.animated.connect(self.plot.animate)
        self.session.discarded.connect(self._forget)

    @property
    def folds_pair(self) -> bool:
        return True

    def suits(self, setup: Setup) -> bool:
        return bool(setup.model.graph.tables)

    def take_focus(self) -> None:
        self.plot.setFocus()

    def capture(self, model: Model) -> dict[str, Any]:
        zoom = self._zoom[1] if self._zoom else self.plot.zoom
        return {name: value for name, value in (("table", self._edited), ("zoom", zoom)) if value}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "table":
            self._edited = str(value)
        elif name == "zoom":
            x, y, scale = map(float, value)
            self._zoom = (model, (x, y, scale)) if 0.005 <= scale <= 3 and abs(x) + abs(y) < 1e7 else None

    def showEvent(self, event: QShowEvent) -> None:
        if self.player.frame:
            self._show_frame(self.player.frame)

    def _show_frame(self, frame: Frame) -> None:
        if not self.isVisible() or not self.suits(frame.setup):
            return
        model = frame.setup.model
        if self._asked != (model, frame.exact):
            self._asked = model, frame.exact
            self.drawer.start(partial(_cards, model, frame.exact))
        self.plot.show_frame(frame)

    def _show_cards(self, cards: Cards) -> None:
        changed = not self.plot.cards or self.plot.cards.model is not cards.model
        self.plot.show_cards(cards)
        if self._zoom and self._zoom[0] is cards.model:
            self.plot.zoom = self._zoom[1]
        self._zoom = None
        if changed:
            self._say("")
        self._show_table()
        if self.player.frame:
            self._show_frame(self.player.frame)

    def _choose(self, number: int, state: int) -> None:
        assert self.plot.cards is not None
        card = self.plot.cards.cards[number]
        if state >= 0:
            self.revisions.toggle(card.name, card.states[state])
        elif card.name == self._edited:
            self._close_table()
        elif card.table is not None:
            self._edited = card.name
            self._show_table(even_if_busy=True)
            self.table.grid.setFocus()

    def _show_table(self, even_if_busy: bool = False) -> None:
        """Cards that are out of date would take back what has just been typed."""
        cards, setup = self.plot.cards, self.session.setup
        if not cards or not (even_if_busy or (setup and cards.model is setup.model and not self.revisions.busy)):
            return
        named = (k for k, card in enumerate(cards.cards) if card.name == self._edited and card.table is not None)
        self.plot.edited = k = next(named, None)
        if k is not None:
            self.table.show_table(cards.cards[k], [cards.cards[parent] for parent in cards.cards[k].parents])
            self.table.undo.setEnabled(self.revisions.can_undo)
        self.table.setVisible(k is not None)
        self.plot.update()

    def _close_table(self) -> None:
        self._edited = ""
        self.plot.setFocus()
        self._show_table(even_if_busy=True)

    def _set_row(self, given: tuple[int, ...], probabilities: list[float]) -> None:
        self.revisions.set_row(self._edited, given, probabilities)

    def _settled(self, refusal: str) -> None:
        self._say(refusal)
        self._show_table()

    def _say(self, refusal: str) -> None:
        seen = self.plot.cards.model.evidence_in_words(4) if self.plot.cards else ""
        given = f"Given {seen}." if seen else self.hint
        self.status.say(refusal or given, "error" if refusal else "" if seen else "faint")
        self.release.setVisible(bool(seen))

    def _forget(self) -> None:
        self.drawer.cancel()
        self._asked, self._edited, self.plot.edited = None, "", None
        self.plot.show_cards(None)
        self.table.hide()


class EvidenceTab(NetworkTab):
    """The same cards for a joint table's variables."""

    key, title = "evidence", "Evidence"
    hint = "Click a label to observe it, and again to release it."

    def suits(self, setup: Setup) -> bool:
        sizes = [len(variable.labels) for variable in setup.model.labelled]
        return bool(sizes) and max(sizes) <= _MOST_LABELS and not setup.model.graph.tables


def _cards(model: Model, exact: Exact | None, _: Progress) -> Cards:
    return Cards.of(model, exact)
