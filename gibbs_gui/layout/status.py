"""The status bar: messages, the way back to a replaced run, and the progress of long work."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtWidgets import QStatusBar

from gibbs_gui.state.tasks import Task
from gibbs_gui.state.undo import Undo
from gibbs_gui.widgets.labels import button
from gibbs_gui.widgets.status import Busy


class StatusBar(QStatusBar):
    def __init__(self, undo: Undo, tasks: Sequence[Task]) -> None:
        super().__init__()
        self.undo = undo
        self.busy = Busy(tasks)
        self.go_back = button("Back to the last run", "Bring back the run that was replaced, and its settings (Ctrl+Z)")
        self.go_back.setFixedHeight(self.fontMetrics().height() + 4)
        self.addPermanentWidget(self.busy)
        self.addPermanentWidget(self.go_back)
        self.setFixedHeight(self.fontMetrics().height() + 10)
        self.go_back.hide()
        self.go_back.clicked.connect(undo.undo)
        undo.changed.connect(self._refresh)

    def hint(self, text: str) -> None:
        self.showMessage(text, 6000)

    def _refresh(self) -> None:
        self.go_back.setVisible(self.undo.possible)
