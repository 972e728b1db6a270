"""The playhead: which moment of the run is on screen, and how fast that moves."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from gibbs_core.errors import InputError
from gibbs_core.summarise.moves import Stored, next_at_random, next_in_order
from gibbs_core.summarise.snapshot import View
from gibbs_gui.state.loading import Reopened
from gibbs_gui.state.session import Session
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.state.tasks import Task, result_of
from gibbs_gui.state.worker import SamplerThread

FLAT_OUT = math.inf
_TICK = 16  # ms
_STEP_SPEED = 1.6  # steps a second, for a step made by hand
_ANIMATED_UP_TO = 12.0
_SLOW_SWEEPS = 20
_MOST_FOLLOWED = 12  # updates in a sweep. A longer one is paced as if it had three


def automatic_speed(steps: float, updates: int) -> float:
    """Slow enough to follow for the first sweeps, and then growing by a factor of e each second."""
    if updates > _MOST_FOLLOWED:
        return automatic_speed(steps * 3 / updates, 3) * updates / 3
    slow = min(_SLOW_SWEEPS * updates, 60)
    return 1.2 + 4 * min(steps / slow, 1) + max(steps - slow, 0)


class Player(QObject):
    """`position` counts steps. Its fraction is how far the animation of the next one has got."""

    framed = Signal(object)
    animated = Signal(float)  # how far the step on screen has got, from 0 to 1
    state_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session
        self.frame: Frame | None = None
        self.position = 0.0
        self.playing = False
        self.chosen_speed: float | None = None
        self.trace_span: tuple[float, float] | None = None
        self.latest = 0
        self._goal = 0.0  # where a step made by hand will end
        self.total = 0
        self.horizon: int | None = None  # the sweeps that the view on show covers, if not all
        self._asked: tuple[Setup, View] | None = None
        self._clock = 0.0
        self._timer = QTimer(self, interval=_TICK, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.worker = SamplerThread(self)
        self.worker.framed.connect(self._on_framed)
        self.worker.refused.connect(session.refuse)
        self._finder = Task(self)
        self._finder.done.connect(self._step_to)
        self._finder.failed.connect(session.problem)
        session.resumed.connect(self.worker.resume, Qt.ConnectionType.DirectConnection)
        session.reopened.connect(self._pass_on_notes)
        session.changed.connect(self._follow_session)
        session.restarted.connect(self.reset)
        self.worker.start()

    @property
    def speed(self) -> float:
        return self.chosen_speed or automatic_speed(self.position, self.updates)

    @property
    def settled(self) -> bool:
        """Whether the frame on screen is the one asked for, and nothing is moving."""
        if self.playing or self.frame is None or self._asked is None or self.position != self._goal:
            return False
        return (self.frame.setup, self.frame.snapshot.view) == self._asked

    @property
    def running(self) -> bool:
        """Playing, or sampling to catch up with the playhead."""
        return self.playing or bool(self.frame and self.frame.behind and self.position > self.frame.snapshot.view.steps)

    @property
    def at_end(self) -> bool:
        """Of the run, or of as much of it as the view covers. Playing then begins again."""
        end = min(self.total, self.horizon * self.updates) if self.horizon else self.total
        return 0 < end <= self.position and not self.running

    @property
    def reached(self) -> int:
        """The whole steps up to the playhead, as far as they have been sampled."""
        if self.frame and self.frame.behind:
            return self.frame.snapshot.view.steps
        return math.floor(self.position if self.playing else self._goal)

    def toggle(self) -> None:
        if self.running:
            self.pause()
            return
        if self.at_end:
            self.position = 0.0
        self.playing = True
        self._moved()

    def pause(self) -> None:
        if self.frame and self.frame.behind:
            self.position = min(self.position, self.frame.snapshot.view.steps)
        if self.speed > _ANIMATED_UP_TO:
            self.position = math.floor(self.position)
        self.playing, self._goal = False, math.ceil(self.position)
        self._moved()

    def step(self) -> None:
        """A step that is still being animated is finished at once."""
        self._halt()
        if stored := self._stored(self._goal + 1):
            self.seek(stored.after(self._goal))
        else:
            self._step_to(int(self._goal) + 1)

    def step_to_plotted(self) -> None:
        """Passes over the updates that leave the plotted pair alone."""
        self._halt()
        if self._stored(self._goal + 1):
            self.step()
        elif setup := self.session.setup:
            sampler, steps, pair = setup.prepared.sampler, int(self._goal), self.session.pair
            if sampler.program.plan.shuffled:
                self._finder.start(partial(result_of, self.worker.lend(setup, partial(next_at_random, steps, pair))))
            else:
                self._step_to(next_in_order(sampler, steps, pair))

    def back(self) -> None:
        self._halt()
        stored = self._stored(self._goal)
        self.seek(stored.before(self._goal) if stored else self._goal - 1)

    def finish_sweep(self) -> None:
        self._halt()
        stored = self._stored(self._goal + 1)
        self.seek(stored.after(self._goal) if stored else (self._goal // self.updates + 1) * self.updates)

    def run_to_end(self) -> None:
        self.playing = False
        self.seek(self.total)

    def reset(self) -> None:
        self.playing, self.trace_span = False, None
        self.seek(0)

    def seek(self, steps: float) -> None:
        self._finder.cancel()
        self.position = self._goal = max(0, min(math.floor(steps), self.total or math.inf))
        self._moved()

    def set_speed(self, speed: float | None) -> None:
        if self.playing and self.frame and self.frame.behind:
            self.position = self.frame.snapshot.view.steps
        self.chosen_speed = speed
        self._moved()

    def set_horizon(self, sweeps: int | None) -> None:
        self.horizon = sweeps
        self.state_changed.emit()

    def show_traces(self, span: tuple[float, float] | None, latest: int) -> None:
        self.trace_span, self.latest = span, latest
        self._moved()

    def close(self) -> None:
        self.playing = False
        self.worker.stop()
        self._timer.stop()

    @property
    def updates(self) -> int:
        return self.session.setup.prepared.sampler.updates if self.session.setup else 2

    def _stored(self, steps: float) -> Stored | None:
        """The part of the run that cannot be replayed, if this update is in it."""
        frame, setup = self.frame, self.session.setup
        stored = frame.snapshot.stored if frame and setup and frame.setup.shares_run(setup) else None
        return stored if stored and stored.covers(steps) else None

    def _pass_on_notes(self, found: Reopened) -> None:
        if found.run and found.run.notes:
            self.session.problem.emit(InputError(" ".join(found.run.notes)))

    def _halt(self) -> None:
        """Unlike `pause`, it keeps a step that has been asked for and has not yet begun to move."""
        if self.running:
            self.pause()

    def _step_to(self, update: int | None) -> None:
        """Animates this update, counting from 1. A derived node has none of its own, so it is seen sweep by sweep."""
        if update is None:
            self.finish_sweep()
            return
        self._goal = min(update, self.total or math.inf)
        self.position = min(update - 1, self._goal)
        self._moved()

    def _follow_session(self) -> None:
        """A finished run stays finished when it is made longer."""
        if setup := self.session.setup:
            finished, self.total = 0 < self.total <= self.position, setup.total_steps
            if finished or self._goal > self.total or self.position > self.total:
                self.position = self._goal = self.total
            self._moved()

    def _moved(self) -> None:
        self._ask()
        self._wake()
        self.state_changed.emit()

    def _wake(self) -> None:
        if not self._timer.isActive() and self.worker.isRunning():
            self._clock = time.perf_counter()
            self._timer.start()

    def _on_framed(self) -> None:
        """Flat out, the sampler sets the pace.

        A frame is then painted while the kernel, which needs no interpreter lock, draws the next. It goes by way of
        the timer, since signals that follow each other without a gap would keep all timers waiting.
        """
        if self.frame and self.frame.behind and self._timer.isActive():
            self._timer.start(0)
        else:
            self._wake()

    def _ask(self) -> None:
        if setup := self.session.setup:
            slow = not self.playing or self.speed <= _ANIMATED_UP_TO
            steps = math.floor(self.position)
            moving = self.playing or self._goal > self.position
            view = View(steps, slow and moving and steps < self.total, self.session.pair, self.session.traces)
            asked = setup, replace(view, span=self.trace_span, latest=self.latest, with_step=slow)
            if asked != self._asked:
                self._asked = asked
                self.worker.request(*asked)

    def _tick(self) -> None:
        if self._timer.interval() != _TICK:
            self._timer.start(_TICK)
        now = time.perf_counter()
        elapsed, self._clock = min(now - self._clock, 0.1), now
        frame = self.worker.take()
        if frame and self.session.setup and frame.setup.prepared is self.session.setup.prepared:
            self._show(frame)
        elif frame is None and not self.playing and self._goal <= self.position:
            self._timer.stop()
        if self.frame and self.session.setup and self.frame.setup.prepared is self.session.setup.prepared:
            self._advance(elapsed, self.frame)

    def _show(self, frame: Frame) -> None:
        was_running, self.frame = self.running, frame
        self.session.accept(frame.setup)
        steps = frame.snapshot.view.steps
        if frame.failure:
            self.playing = False
            self.seek(steps)
            self.session.problem.emit(frame.failure)
        elif self.playing and steps >= self.total and self.position >= self.total:
            self.pause()
        elif was_running != self.running:
            self.state_changed.emit()
        self.framed.emit(frame)

    def _advance(self, elapsed: float, frame: Frame) -> None:
        view = frame.snapshot.view
        if self.playing and self.speed == FLAT_OUT:
            self.position = self.total
        elif self.playing and not frame.behind:
            self.position = min(self.position + self.speed * elapsed, self.total)
        elif self._goal > self.position and not self.playing:
            self.position = min(self.position + _STEP_SPEED * elapsed, self._goal)
        self._ask()
        self.animated.emit(min(max(self.position - view.steps, 0.0), 1.0) if view.in_flight else 1.0)
