"""The banner for what went wrong, and the progress of long work."""

from __future__ import annotations

import time
from collections.abc import Sequence

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QFrame, QProgressBar, QWidget

from gibbs_gui.state.tasks import Task
from gibbs_gui.widgets.labels import Label, button, row


class Banner(QFrame):
    """It does not block the window, so the user can read it while putting things right."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.label = Label(wrap=True)
        dismiss = button("Dismiss", "Hide this message")
        dismiss.clicked.connect(self.hide)
        layout = row(self.label, dismiss, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.hide()

    def show_problem(self, problem: Exception | None) -> None:
        self.label.setText(str(problem or ""))
        self.setVisible(problem is not None)


class Busy(QWidget):
    """Shows the first of its tasks that is at work, once the wait is long enough to notice."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        super().__init__()
        self.tasks = tasks
        self.caption = Label(role="faint")
        self.bar = QProgressBar(textVisible=False)
        self.bar.setMaximumSize(120, 10)
        self.stop = button("Stop", "Stop this work")
        self.stop.setFixedSize(64, self.fontMetrics().height() + 4)
        self.stop.clicked.connect(self._cancel)
        self.setLayout(row(self.caption, self.bar, self.stop))
        self._since = 0.0
        self._timer = QTimer(self, interval=100)
        self._timer.timeout.connect(self._refresh)
        for task in tasks:
            task.busy_changed.connect(self._refresh)
        self.hide()

    def _current(self) -> Task | None:
        return next((task for task in self.tasks if task.busy and task.caption), None)

    def _refresh(self) -> None:
        task = self._current()
        if task is None:
            self._timer.stop()
        elif not self._timer.isActive():
            self._since = time.monotonic()
            self._timer.start()
        self.setVisible(task is not None and time.monotonic() - self._since > 0.15)
        if task:
            self.caption.setText(task.caption + "…")
            self.bar.setRange(0, 100 if task.part_done else 0)
            self.bar.setValue(int(100 * (task.part_done or 0)))

    def _cancel(self) -> None:
        if task := self._current():
            task.cancel()
