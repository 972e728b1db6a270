"""A derivation's lines, each under a few words that say what was done."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtWidgets import QWidget

from gibbs_core.derive.board.lines import Line
from gibbs_core.summarise.derivation import Page
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Card, Label, clear, column, described

_SCALE, _INDENT = 1.05, 14


class Blackboard(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.page: Page | None = None
        self.formulas: list[Formula] = []
        self._lines = column(spacing=3)
        self.setLayout(self._lines)
        described(self, "Derivation", "Each line is proportional to the one before it")

    def show_page(self, page: Page) -> None:
        self.page, self.formulas = page, []
        clear(self._lines)
        self._add([page.joint, *page.working], framed=page.working[-1] if page.is_solved else None)
        if page.remark:
            self._lines.addWidget(Label(page.remark, "faint", wrap=True))
        self._add([*page.definitions, *page.marginal])

    def _add(self, lines: Sequence[Line], framed: Line | None = None) -> None:
        for before, line in zip([None, *lines], lines, strict=False):
            if line.note:
                self._lines.addSpacing(7)
                self._lines.addWidget(Label(line.note, "faint", wrap=True))
            formula = Formula(_SCALE)
            carries_on = before and before.left == line.left and line is not framed
            formula.show_pieces((line.relation, *line.pieces) if carries_on else line.flowing, line.marks)
            formula.setAccessibleName(line.text)
            self.formulas.append(formula)
            holder = column(formula)
            holder.setContentsMargins(_INDENT, 8 if line is framed else 0, 8, 6 if line is framed else 0)
            if line is framed:
                card = Card()
                card.setLayout(holder)
                self._lines.addWidget(card)
            else:
                self._lines.addLayout(holder)
