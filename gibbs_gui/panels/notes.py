"""The user's own words, which are saved with the work."""

from __future__ import annotations

from PySide6.QtWidgets import QPlainTextEdit

from gibbs_gui.state.session import Session
from gibbs_gui.widgets.labels import described

_MOST_LINES = 10


class NotesField(QPlainTextEdit):
    """It takes one line while it is empty, and grows with its text."""

    def __init__(self, session: Session) -> None:
        super().__init__(tabChangesFocus=True, placeholderText="Notes, saved with your work")
        self.session = session
        self.setAcceptDrops(False)
        described(self, "Notes", "Your own notes. Whoever opens the saved work sees them here")
        self.textChanged.connect(self._edit)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        session.noted.connect(self._refresh)
        self._fit()

    def _edit(self) -> None:
        self.session.set_notes(self.toPlainText())

    def _refresh(self) -> None:
        if self.session.notes != self.toPlainText():
            self.blockSignals(True)
            self.setPlainText(self.session.notes)
            self.blockSignals(False)

    def _fit(self) -> None:
        lines = min(max(int(self.document().size().height()), 1), _MOST_LINES)
        self.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 12)
