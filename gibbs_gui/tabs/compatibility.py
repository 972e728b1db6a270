"""For conditionals alone: whether any joint has them, the proof, and what the order of the sweep does."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import Qt

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.formulas import listed_latex, typeset
from gibbs_core.diagnose.orders import Orders, compare_orders, telling_pair
from gibbs_core.errors import InputError, Progress
from gibbs_core.exact.answer import Exact
from gibbs_core.target.alone.target import TypedTarget
from gibbs_gui.plots.compatibility import OrderPlots, ProofPlot, decided
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.tabs.worked import WorkedTab
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Label, column, grid, holding, row, scrolling

_ORDERS = {
    True: "With a joint, every order of the sweep gives the same answer",
    False: "With no joint, the answer depends on the order of the sweep",
    None: "The answer under each order of the sweep",
}
_ADRIFT = "The chains never settle, in any order of the sweep"
_LEAST_HEIGHT = 190
_Result = tuple[TypedTarget, tuple[int, int], Orders, list[Array]]


class CompatibilityTab(WorkedTab):
    key, title, help_page = "compatibility", "Is there a joint?", "conditionals.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.heading, self.why, self.working = Label(wrap=True), Label(wrap=True), Label(wrap=True)
        self.working.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.formula, self.proof, self.plots = Formula(), ProofPlot(), OrderPlots()
        self.subheading, self.note = Label(role="heading", wrap=True), Label(role="faint", wrap=True)
        self.cells = [[Label(role="" if r and k else "faint") for k in range(4)] for r in range(6)]
        table = grid()
        table.setVerticalSpacing(1)
        for r, labels in enumerate(self.cells):
            for k, label in enumerate(labels):
                label.setMinimumWidth(1)
                table.addWidget(label, r, k, Qt.AlignmentFlag.AlignRight if k else Qt.AlignmentFlag.AlignLeft)
                table.setColumnStretch(k, 2 if k else 1)
        self._table = holding(table)
        answer = row(column(self.why, self.formula, self.working, None), self.proof, spacing=10)
        answer.setStretch(0, 5)
        answer.setStretch(1, 4)
        self.plots.setMinimumHeight(_LEAST_HEIGHT)
        orders = column(
            column(self.subheading, margin=10), self.plots, column(self._table, self.note, margin=10), spacing=0
        )
        orders.setStretch(1, 1)
        self._orders = holding(orders)
        layout = column(column(self.heading, answer, margin=10), self._orders, None, spacing=0)
        layout.setStretch(1, 1000)
        area = scrolling(layout)
        for widget in filter(None, (area.viewport(), area.widget())):
            widget.setAutoFillBackground(False)
        self.setLayout(column(area))
        self.proof.hide()
        self.task.done.connect(self._show_orders)
        self.task.failed.connect(self._show_error)
        self.player.framed.connect(self._refresh)

    def suits(self, setup: Setup) -> bool:
        return isinstance(setup.prepared.target, TypedTarget)

    def _refresh(self) -> None:
        frame = self.player.frame
        if not (self.isVisible() and frame and frame.exact and (target := decided(frame))):
            return
        pair, seed = frame.snapshot.view.pair, frame.setup.settings.seed
        if self._asked != (subject := (target, pair, seed)):
            self._asked = subject
            self._show_answer(target)
            self._orders.setVisible(several := len(target.model.variables) > 1)
            if several:
                self.task.start(partial(_compare, target, frame.exact, pair, seed), "Sweeping in each order")

    def _show_answer(self, target: TypedTarget) -> None:
        found, witness, formula = target.compatibility, target.compatibility.witness, target.formula
        self.heading.say(found.heading, {True: "good", False: "bad", None: "heading"}[found.compatible])
        self.why.setText(found.why)
        left = rf"{'p' if found.compatible else 'f'}({listed_latex(target.model.names)}) \propto"
        self.formula.show_pieces((left, typeset(formula)) if formula else ())
        self.formula.setVisible(bool(formula))
        self.working.setText("\n".join(witness.lines[:9]) if witness else "")
        self.proof.setVisible(drawn := bool(witness and witness.moves and len(witness.nodes) == 2))
        if witness and drawn:
            self.proof.show_witness(target.model, witness)
        self.subheading.setText(_ADRIFT if found.improper else _ORDERS[found.compatible])
        self._table.setEnabled(False)
        self.plots.outlines = []
        self.plots.redraw()

    def _show_orders(self, result: _Result) -> None:
        target, pair, orders, outlines = result
        if self.plots.isVisible():
            self.plots.show_orders(target, pair, orders, outlines)
        for labels, texts in zip(self.cells, orders.rows, strict=True):
            for label, text in zip(labels, texts, strict=True):
                label.setText(text)
        self._table.setEnabled(True)
        self._table.setVisible(orders.settle)
        self.note.say(orders.note, "faint")

    def _show_error(self, error: InputError) -> None:
        self.plots.orders = None
        self.plots.redraw()
        self._table.hide()
        self.note.say(str(error), "error")


def _compare(target: TypedTarget, exact: Exact, pair: tuple[int, int], seed: int, progress: Progress) -> _Result:
    pair = telling_pair(target) if pair in ((0, 1), pair[::-1]) else pair  # unless the user has chosen two
    return target, pair, compare_orders(target, pair, seed, progress), exact.outlines(*pair)
