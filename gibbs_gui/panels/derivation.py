"""From the joint to one conditional, as a textbook would set it out."""

from __future__ import annotations

from functools import partial

import numpy as np
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.formulas import Derivation
from gibbs_core.errors import Progress
from gibbs_core.summarise.blanket import Blanket, blanket_of
from gibbs_core.target.target import Target
from gibbs_gui.state.tasks import Task
from gibbs_gui.widgets.choice import NameChoice
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Label, button, column, row

_MOST_FACTORS = 40


class DerivationPanel(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.target: Target | None = None
        self.derivation: Derivation | None = None
        self.variable = NameChoice("Variable to derive", "Whose conditional to derive")
        self.variable.setMinimumContentsLength(10)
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
        self._addresses: Array = np.zeros(0, int)
        self.task = Task(self)
        self.task.done.connect(self._show)
        self.variable.chosen.connect(self._derive)
        self.copy.clicked.connect(self._copy)

    def show_target(self, target: Target, names: tuple[str, ...], addresses: Array) -> None:
        chosen, self.target, self._addresses = self.variable.currentText(), target, addresses
        index = names.index(chosen) if chosen in names else 0
        self.variable.set_names(names)
        self.variable.show_name(names[index])
        self._derive(index)

    def _derive(self, index: int) -> None:
        assert self.target is not None
        self.task.start(partial(_blanket, self.target, self._addresses[index : index + 1]))

    def _show(self, blanket: Blanket) -> None:
        d = self.derivation = blanket.derivation
        factors = d.factors if len(d.factors) <= _MOST_FACTORS else (*d.factors[:_MOST_FACTORS], (r"\cdots", True))
        self.first.setText(
            f"Start from the joint. Factors without {d.variable} are constants here, and are greyed out. "
            f"That leaves {blanket.count}."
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


def _blanket(target: Target, addresses: Array, _: Progress) -> Blanket:
    return blanket_of(target, addresses)
