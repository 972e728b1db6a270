"""A tab that runs chains of its own on the current target, and only while it is on show.

It shows them at the run's own sweep, so that the toolbar drives it. Its slider looks at another, until the run moves.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QHideEvent, QShowEvent

from gibbs_core.errors import InputError, Progress
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import Label, slider


class ExperimentTab(Tab):
    caption = ""
    ticks = 1  # of the slider, to a sweep

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.note = Label(role="faint", wrap=True)
        self.task = Task(self)
        self.task.done.connect(self._done)
        self.task.failed.connect(self._failed)
        self._subject: tuple[object, ...] = (None,)
        self._frame: Frame | None = None
        self._chosen: tuple[int, float] | None = None  # the playhead, and the sweep that was chosen while it was there
        self.slider = slider("Sweep on show", "Drag to any of the first sweeps", step=self.ticks)
        self.slider.sliderPressed.connect(self.player.pause)
        self.slider.valueChanged.connect(self._slide)
        self.player.framed.connect(self.refresh)
        self.player.animated.connect(self.follow)
        self.player.state_changed.connect(self.follow)

    @property
    def horizon(self) -> int:
        """How many sweeps it can show."""
        raise NotImplementedError

    @property
    def sweep(self) -> float:
        """The sweep on show. Its fraction is how much of the next has been made."""
        return min(self._chosen[1] if self._chosen else self.player.position / self.player.updates, self.horizon)

    def show_sweep(self, sweep: float) -> None:
        raise NotImplementedError

    def choose_sweep(self, sweep: float) -> None:
        self._chosen = self.player.reached, max(sweep, 0)
        self.follow()

    def follow(self) -> None:
        if self._chosen and (self.player.playing or self._chosen[0] != self.player.reached):
            self._chosen = None
        if self.isVisible():
            with QSignalBlocker(self.slider):
                self.slider.setMaximum(self.horizon * self.ticks)
                self.slider.setValue(int(min(self.sweep, self.horizon) * self.ticks))
            self.show_sweep(self.sweep)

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
        self.follow()

    def hideEvent(self, event: QHideEvent) -> None:
        if not any(tab.isVisible() for tab in self.window().findChildren(ExperimentTab)):
            self.player.set_horizon(None)

    def refresh(self) -> None:
        frame = self.player.frame
        if frame is None or not self.isVisible():
            return
        if self.player.horizon != self.horizon:
            self.player.set_horizon(self.horizon)
        setup, view = frame.setup, frame.snapshot.view
        subject = (
            setup.prepared,
            view.pair,
            setup.parameters,
            setup.settings.seed,
            setup.settings.step_size,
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
        self.follow()

    def _slide(self, position: int) -> None:
        self.choose_sweep(position / self.ticks)

    def _failed(self, error: InputError) -> None:
        self._done(None)
        self.note.say(str(error), "error")
