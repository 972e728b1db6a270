"""A derivation's lines, each under a few words that say what was done."""

from __future__ import annotations

from PySide6.QtWidgets import QFrame, QWidget

from gibbs_core.derive.board.lines import Line
from gibbs_core.summarise.derivation import Page
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Label, column, described

_SCALE, _INDENT = 1.05, 14


class _Row(QWidget):
    """The result has a frame round it."""

    def __init__(self) -> None:
        super().__init__()
        self.note, self.formula, self.frame = Label(role="faint", wrap=True), Formula(_SCALE), QFrame()
        self._inside = column(self.formula)
        self.frame.setLayout(self._inside)
        self.setLayout(column(self.note, self.frame, spacing=3))

    def show_line(self, line: Line, carries_on: bool, framed: bool) -> None:
        self.note.setText(line.note)
        self.note.setVisible(bool(line.note))
        self.setContentsMargins(0, 6 if line.note else 0, 0, 0)
        pieces = (line.relation, *line.pieces) if carries_on and not framed else line.flowing
        self.formula.show_pieces(pieces if line.pieces else (), line.marks if line.pieces else ())
        self.formula.setAccessibleName(line.text)
        self._inside.setContentsMargins(_INDENT, 8 if framed else 0, 8, 6 if framed else 0)
        self.frame.setObjectName("card" if framed else "")
        self.frame.style().unpolish(self.frame)
        self.frame.style().polish(self.frame)


class Blackboard(QWidget):
    """Its rows are kept and used again, since one may still be typesetting."""

    def __init__(self) -> None:
        super().__init__()
        self.page: Page | None = None
        self.formulas: list[Formula] = []
        self._rows: list[_Row] = []
        self._column = column(spacing=3)
        self.setLayout(self._column)
        described(self, "Derivation", "Each line is proportional to the one before it")

    def show_page(self, page: Page) -> None:
        remark = [Line(page.remark, "", "", "", ())] if page.remark else []
        lines = [page.joint, *page.working, *remark, *page.definitions, *page.marginal]
        while len(self._rows) < len(lines):
            self._rows.append(_Row())
            self._column.addWidget(self._rows[-1])
        for k, row in enumerate(self._rows):
            row.setVisible(k < len(lines))
        for k, (row, line) in enumerate(zip(self._rows, lines, strict=False)):
            row.show_line(line, k > 0 and lines[k - 1].left == line.left, page.is_solved and k == len(page.working))
        self.page, self.formulas = page, [row.formula for row in self._rows[: len(lines)] if row.formula.pieces]
