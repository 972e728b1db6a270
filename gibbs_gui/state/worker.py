"""The thread that samples, and sums up the run for the window."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal

from gibbs_core.errors import Cancelled
from gibbs_core.exact.answer import Exact, Unknown
from gibbs_core.exact.solve import MODEST, solve
from gibbs_core.export.draws import Draws
from gibbs_core.model.model import Model
from gibbs_core.picture import Illustrator
from gibbs_core.picture.scene import Choice, Scene
from gibbs_core.run.run import Run
from gibbs_core.summarise.snapshot import Snapshot, Summariser, View
from gibbs_core.target.target import Target
from gibbs_gui.state.setup import Frame, Setup

_SLICE = 0.010  # about as long as a frame takes to paint
_LATTICE_SLICE = 0.015  # each frame copies a large lattice, so with that they come as often as a screen shows them
_SLOW_SNAPSHOT = 0.024
_FIRST_SLICE = 0.05  # long enough to replay a short run whole, so that dragging a slider does not flicker
_LONGEST_SLICE = 0.6
_MANY_SWEEPS = 20_000  # in one slice
_PICTURE_SLICE = 0.004  # for replaying draws, while the run is on the move
_EXACT_WAIT = 0.3  # so that the contours do not blink while a slider is dragged
_REBUILT_WAIT = 0.1  # or a constant or a point, which has already waited for the model to be built
_TRIAL_WAIT = 0.6  # for an exact answer, after which a trial run fills the plot until it comes
_HEAD_START = 0.08  # for a first frame, before a solver that it does not wait for shares the interpreter with it
_OVERDUE = Unknown()


def _tells(exact: Exact, model: Model) -> bool:
    return exact.diverges or any(map(exact.marginal, range(len(model.recorded))))


def slice_after(spent: float, sweep_seconds: float, least: float = _SLICE) -> float:
    """How long to sample before the next snapshot, if one takes `spent` seconds.

    A snapshot replays whole sweeps. Where those are slow, short slices would leave no time to sample. Where they are
    quick, it is their number that slows a snapshot, and a longer slice would slow it further.
    """
    wanted = (4 if spent > _SLOW_SNAPSHOT else 0.7) * spent
    return max(min(wanted, _MANY_SWEEPS * sweep_seconds, _LONGEST_SLICE), least)


class SamplerThread(QThread):
    """Only the latest request counts and only the latest frame is kept, so neither side can flood the other."""

    framed = Signal()
    refused = Signal(object, object)  # the setup, and the exception
    _picture_failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.setStackSize(16 << 20)  # as Python's own threads have on a Mac, where Qt's would have 512 KB
        self._changed = threading.Condition()
        self._request: tuple[Setup, View] | None = None
        self._pending = False
        self._stopping = False
        self._frame: Frame | None = None
        self._setup: Setup | None = None
        self._summariser: Summariser | None = None
        self._solver = ThreadPoolExecutor(1, "exact")
        self._solving: tuple[Target, list[Future[Exact]]] | None = None
        self._wanted: Target | None = None
        self._trial_due: float | None = None  # if a frame is still owed for that moment
        self._slice = _SLICE
        self._spent: deque[float] = deque(maxlen=3)  # on the latest snapshots
        self._resumed: tuple[Setup, Run] | None = None
        self._jobs: list[tuple[Setup, Callable[[Run], Any], Future[Any]]] = []
        self._choice: Choice | None = None
        self._illustrator = Illustrator()
        self._undrawable: tuple[Target, Choice] | None = None
        self._picture_failed.connect(self._raise)

    def request(self, setup: Setup, view: View) -> None:
        with self._changed:
            self._request, self._pending = (setup, view), True
            self._changed.notify()

    def depict(self, choice: Choice | None) -> None:
        """Frames come with this picture of the data from now on, or with none."""
        with self._changed:
            self._pending |= choice not in (None, self._choice) and self._request is not None
            self._choice = choice
            self._changed.notify()

    def resume(self, setup: Setup, run: Run) -> None:
        """Take over a run that was saved, for when its setup is asked for."""
        with self._changed:
            self._resumed = setup, run

    def lend(self, setup: Setup, job: Callable[[Run], Any]) -> Future[Any]:
        """Does a quick job on this setup's run, between two slices of sampling."""
        future: Future[Any] = Future()
        with self._changed:
            self._jobs.append((setup, job, future))
            self._changed.notify()
        return future

    def take(self) -> Frame | None:
        with self._changed:
            frame, self._frame = self._frame, None
        return frame

    def stop(self) -> None:
        with self._changed:
            self._stopping, self._wanted = True, None
            self._changed.notify()
        self.wait()
        self._solver.shutdown(cancel_futures=True)
        self._summariser = self._frame = self._solving = self._resumed = self._undrawable = None
        self._illustrator = Illustrator()

    def run(self) -> None:
        while True:
            with self._changed:
                patience = self._trial_due and max(self._trial_due - time.monotonic(), 0)
                self._changed.wait_for(lambda: self._pending or self._stopping or self._jobs, patience)
                if self._stopping or self._request is None:
                    return
                (setup, view), self._pending = self._request, False
                jobs, self._jobs = self._jobs, []
            for wanted, job, future in jobs:
                try:
                    future.set_result(job(self._configured(wanted).run))
                except Exception as error:
                    future.set_exception(error)
            try:
                frame = self._work(setup, view)
            except Exception as error:
                self._trial_due = None
                self.refused.emit(setup, error)
                continue
            with self._changed:
                self._pending |= frame.behind or bool(frame.picture and not frame.picture.complete)
                unseen, self._frame = self._frame, frame
            if unseen is None:
                self.framed.emit()

    def _work(self, setup: Setup, view: View) -> Frame:
        seconds = self._slice if setup == self._setup else _FIRST_SLICE
        summariser = self._configured(setup)
        run, updates = summariser.run, setup.prepared.sampler.updates
        before = run.sweeps
        run.advance(-(-(view.steps + view.in_flight) // updates), seconds)
        reached = min(run.sweeps * updates, setup.total_steps)
        short = reached < view.steps + view.in_flight
        behind = short and not run.failure and reached < setup.total_steps
        if short:
            view = replace(view, steps=reached, in_flight=False, with_step=view.with_step and not behind)
        assert self._solving is not None
        answers = [future.result() for future in self._solving[1] if future.done() and not self._stopping]
        exact = answers[-1] if answers else None
        began = time.perf_counter()
        if exact or time.monotonic() >= (self._trial_due or 0):
            self._trial_due = None
        snapshot = summariser.snapshot(view, exact or (None if self._trial_due else _OVERDUE))
        picture = self._picture(run, snapshot, _PICTURE_SLICE if behind or not view.with_step else seconds)
        # A snapshot that was slow only because another thread held it up does not count.
        self._spent.append(time.perf_counter() - began)
        spent = min(self._spent) if behind else 0
        least = _LATTICE_SLICE if run.sampler.program.totals else _SLICE
        self._slice = slice_after(spent, seconds / max(run.sweeps - before, 1), least)
        sampled = Draws.of(run)
        return Frame(
            setup,
            snapshot,
            sampled if snapshot.sweep == sampled.sweep else Draws.of(run, snapshot.sweep),
            exact,
            behind,
            run.seconds,
            run.failure if short else None,
            sampled,
            picture,
        )

    def _picture(self, run: Run, snapshot: Snapshot, seconds: float) -> Scene | None:
        """A fault in the picture is reported once, and does not stop the run."""
        choice = self._choice
        if choice is None or self._undrawable == (run.target, choice):
            self._illustrator.keep_only(run)
            return None
        try:
            return self._illustrator.scene(run, snapshot, choice, seconds)
        except Exception as error:
            self._undrawable = run.target, choice
            self._picture_failed.emit(error)
            return None

    def _raise(self, error: Exception) -> None:
        raise error

    def _configured(self, setup: Setup) -> Summariser:
        with self._changed:
            resumed = self._resumed if self._resumed and self._resumed[0].shares_run(setup) else None
            if resumed:
                self._resumed = None
        if resumed:
            self._setup, self._summariser = resumed[0], Summariser(resumed[1])
            if self._solving is None or self._solving[0] is not resumed[1].target:
                self._solve(resumed[1].target, 0)
        old, summariser = self._setup, self._summariser
        if summariser and old and old.prepared is setup.prepared and old.parameters == setup.parameters:
            target = summariser.run.target
            if setup == old or summariser.run.adopt(setup.settings):
                self._setup = setup
                return summariser
        else:
            target = setup.prepared.target
            if setup.parameters != target.parameters:
                target = target.at(setup.parameters)
        self._summariser = Summariser(Run(target, setup.prepared.sampler, setup.settings))
        self._setup = setup
        if self._solving is None or self._solving[0] is not target:
            self._solve(target, self._patience(old, setup))
        return self._summariser

    def _patience(self, old: Setup | None, setup: Setup) -> float:
        """Waiting for the exact answer is worth it only to keep one on screen."""
        quick = self._solving and self._solving[1][0]
        if old is None or not quick or not quick.done() or quick.exception():
            return 0
        same = (old.model.text, old.model.names) == (setup.model.text, setup.model.names)
        if not (same and _tells(quick.result(), old.model)):
            return 0
        return _EXACT_WAIT if old.prepared is setup.prepared else _REBUILT_WAIT

    def _solve(self, target: Target, patience: float) -> None:
        """An answer that comes within `patience` goes out with the first frame. A later one has a frame of its own.

        The verdict waits for the first answer, so one that takes seconds is left to a second try.
        """

        def progress(_: float | None) -> None:
            if self._wanted is not target or self._stopping:
                raise Cancelled

        def solve_quickly() -> Exact:
            time.sleep(0 if patience else _HEAD_START)
            return solve(target, progress, MODEST)

        def solve_fully() -> Exact:
            progress(None)
            first = quick.result()
            if _tells(first, target.model):
                return first
            return second if _tells(second := solve(target, progress), target.model) else first

        self._wanted, self._trial_due = target, time.monotonic() + patience + _TRIAL_WAIT
        quick = self._solver.submit(solve_quickly)
        self._solving = target, [quick, full := self._solver.submit(solve_fully)]
        wait([full], patience)
        for future in (quick, full):
            if not future.done():
                future.add_done_callback(self._wake)

    def _wake(self, _: object) -> None:
        with self._changed:
            self._pending = True
            self._changed.notify()
