"""A tab that runs chains of its own on the current target, and only while it is on show."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QShowEvent

from gibbs_core.errors import InputError, Progress
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import Label


class ExperimentTab(Tab):
    caption = ""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.note = Label(role="faint", wrap=True)
        self.task = Task(self)
        self.task.done.connect(self._done)
        self.task.failed.connect(self._failed)
        self._subject: tuple[object, ...] = (None,)
        self._frame: Frame | None = None
        self.player.framed.connect(self.refresh)

    def options(self) -> tuple[object, ...]:
        """The tab's own settings."""
        raise NotImplementedError

    def work(self, frame: Frame) -> Callable[[Progress], Any]:
        raise NotImplementedError

    def obstacle(self, frame: Frame) -> str:
        """Why the experiment would take too long or too much memory, if it would."""
        raise NotImplementedError

    def show_result(self, frame: Frame, result: Any) -> None:
        """A result of None empties the tab."""
        raise NotImplementedError

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        frame = self.player.frame
        if frame is None or not self.isVisible():
            return
        setup, view = frame.setup, frame.snapshot.view
        subject = (
            setup.prepared,
            view.pair,
            setup.parameters,
            setup.settings.seed,
            setup.settings.first_start,
            frame.exact,
            *self.options(),
        )
        if subject != self._subject:
            if subject[:2] != self._subject[:2]:
                self.show_result(frame, None)
            self._subject, self._frame = subject, frame
            if why := self.obstacle(frame):
                self.task.cancel()
                self._failed(InputError(why))
            elif frame.exact:
                self.task.start(self.work(frame), self.caption)
            else:
                self.task.cancel()

    def _done(self, result: Any) -> None:
        assert self._frame is not None
        self.show_result(self._frame, result)

    def _failed(self, error: InputError) -> None:
        self._done(None)
        self.note.say(str(error), "error")
