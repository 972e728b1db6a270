"""From the joint to one conditional, as a textbook would set it out."""

from __future__ import annotations

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from core.derive.formulas import Derivation, derivation
from core.target.target import Target
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Label, button, column, row

_MOST_FACTORS = 40


class DerivationPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.target: Target | None = None
        self.derivation: Derivation | None = None
        self.variable = Choice("Variable to derive", "Whose conditional to derive")
        self.variable.setMinimumContentsLength(8)
        self.copy = button("Copy LaTeX", "Copy this derivation as LaTeX")
        self.joint, self.remainder, self.result = Formula(), Formula(), Formula()
        self.first, self.remark = Label(role="faint", wrap=True), Label(role="faint", wrap=True)
        self.setLayout(
            column(
                row(Label("The conditional of", "heading"), self.variable, None, self.copy),
                self.first,
                self.joint,
                Label("The conditional is proportional to what is left.", "faint"),
                self.remainder,
                self.remark,
                self.result,
                spacing=4,
            )
        )
        self.variable.activated.connect(self._refresh)
        self.copy.clicked.connect(self._copy)

    def show_target(self, target: Target) -> None:
        chosen, self.target = self.variable.currentText(), target
        self.variable.clear()
        self.variable.addItems(target.model.names)
        self.variable.setCurrentIndex(max(self.variable.findText(chosen), 0))
        self._refresh()

    def _refresh(self) -> None:
        assert self.target is not None
        model = self.target.model
        d = self.derivation = derivation(
            model, self.target.conditionals[self.variable.currentIndex()], self.target.values
        )
        factors = d.factors if len(d.factors) <= _MOST_FACTORS else (*d.factors[:_MOST_FACTORS], (r"\cdots", True))
        self.first.setText(
            f"Start from the joint. Factors without {d.variable} are constants here, and are greyed out."
        )
        self.joint.show_pieces(
            [rf"{d.joint} \propto", *(text for text, _ in factors)],
            [False, *(not kept for _, kept in factors)],
        )
        self.remainder.show_pieces([rf"{d.conditional} \propto", *d.remainder[:_MOST_FACTORS]])
        self.remark.setText(d.remark)
        self.result.show_pieces(d.result)

    def _copy(self) -> None:
        if self.derivation:
            QGuiApplication.clipboard().setText(self.derivation.latex())
