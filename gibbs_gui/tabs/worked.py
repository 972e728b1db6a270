"""A view whose contents are worked out on another thread, and only while it is on show."""

from __future__ import annotations

from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from gibbs_gui.state.context import Context
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab


class WorkedTab(Tab):
    """`_asked` is all that the latest work depended on, or None if it must be done again."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.task = Task(self)
        self._asked: Any = None
        self._timer = QTimer(self, interval=150, singleShot=True)
        self._timer.timeout.connect(self._refresh)

    @property
    def settled(self) -> bool:
        return not (self.task.busy or self._timer.isActive())

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()
        if self.task.busy:
            self.task.cancel()
            self._asked = None

    @property
    def _unconverged(self) -> bool:
        analysis = self.analyst.analysis
        return bool(analysis and self.analyst.current and analysis.report.verdict.ok is False)

    def _touch(self) -> None:
        """Changes that come close together are worked out once."""
        if not self.isVisible():
            self._let_go()
        elif not self._timer.isActive():
            self._timer.start()

    def _refresh(self) -> None:
        """Starts the `task`, unless its work has been asked for already."""
        raise NotImplementedError

    def _let_go(self) -> None:
        """A result that holds its run's draws, and is out of date, must not outlive them."""
