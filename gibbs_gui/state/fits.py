"""The fits that are kept beside the current one, and the moments at which a run joins them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from gibbs_core.errors import Progress
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source
from gibbs_core.run.run import Run
from gibbs_core.setup import target_of
from gibbs_core.work import KeptFit, Work, kept, open_work
from gibbs_core.work.parking import parked
from gibbs_gui.state.loading import Reopened, resume
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.state.undo import Undo

_GESTURE = 1000  # milliseconds. Moves of a slider that follow each other sooner are one
_MOST_DISPLACED = 10  # fits that made way for newer ones unasked, and can still be brought back


@dataclass(frozen=True)
class _Taken:
    """A run on its way from the sampler's thread."""

    name: str
    work: Future[Work]


@dataclass(frozen=True)
class _Left:
    """What earlier work had, in case the model that is being opened is for the same data."""

    setup: Setup
    fits: tuple[KeptFit, ...]
    finished: _Taken | None


class Fits(QObject):
    """A finished run is kept when the model changes. Other settings give the same posterior, and keep nothing."""

    changed = Signal()
    said = Signal(str)
    returning = Signal(object)  # the Source of a kept fit that is becoming the current one
    _arrived = Signal()

    def __init__(self, undo: Undo) -> None:
        super().__init__(undo)
        self.player, self.session = undo.player, undo.session
        self.kept: tuple[KeptFit, ...] = ()
        self.removed: list[tuple[int, KeptFit]] = []  # with the place that each had
        self._displaced: list[KeptFit] = []  # those of them that the user did not remove
        self.may_return: Callable[[KeptFit], bool] = lambda _: True
        self._finished: Setup | None = None  # if the current run has reached its end, though it may now be longer
        self._spare: _Taken | None = None  # this model's last finished run, until one with other settings finishes
        self._name: tuple[Work, str] | None = None
        self._left: _Left | None = None
        self._coming: list[tuple[_Taken, bool, str]] = []  # whether each is automatic, and any name that it was given
        self._parker = ThreadPoolExecutor(1, "fits")
        self._sliding = QTimer(self, interval=_GESTURE, singleShot=True)
        self._sliding.timeout.connect(self._rest)
        self._reader = Task(self)
        self._reader.done.connect(self._add_read)
        self._reader.failed.connect(self.session.problem)
        self._arrived.connect(self._take_in)
        self.player.framed.connect(self._on_frame)
        self.session.replacing.connect(self._on_replacing)
        self.session.discarded.connect(self._leave)
        self.session.opened.connect(self._on_opened)
        self.session.changed.connect(self._carry_on)
        self.session.recalled.connect(self._on_recalled)
        undo.undoing.connect(self._sliding.start)  # a slide that is undone was not meant

    @property
    def busy(self) -> bool:
        return bool(self._coming) or self._reader.busy

    @property
    def current(self) -> KeptFit | None:
        """The kept fit that the current run is."""
        return kept.twin_of(self.session.setup.work, self.kept) if self.session.setup else None

    @property
    def current_name(self) -> str:
        """It stays the same while other fits are named or removed."""
        if (setup := self.session.setup) is None:
            return ""
        work, name = self._name or (setup.work, "")
        if not name or name in self._names or self.current or not kept.same_model(work, setup.work):
            self._name = setup.work, (name := kept.name_for(setup.work, setup.model.defaults, self.kept))
        return name

    def resume_name(self, name: str) -> None:
        """What the current fit was called when the work was saved."""
        if setup := self.session.setup:
            self._name = setup.work, name

    @property
    def _names(self) -> list[str]:
        return [fit.name for fit in self.kept]

    @property
    def can_keep(self) -> bool:
        frame, setup = self.player.frame, self.session.current
        return bool(frame and setup and setup.shares_run(frame.setup) and frame.sampled.length and not frame.failure)

    @property
    def keeps_run(self) -> bool:
        """Whether the current run would be kept if the model were changed."""
        setup = self._finished
        return bool(setup and setup.prepared.has_observations and not setup.prepared.guessed)

    @property
    def holds_run(self) -> bool:
        """Whether all of the current run is kept already."""
        twin, frame = self.current, self.player.frame
        return bool(twin and frame and frame.sampled.sweep <= kept.sweeps_of(twin.work))

    def keep(self, name: str = "") -> None:
        """The current run, as far as it has got."""
        if self.can_keep and self.session.setup:
            self._add(self._take(self.session.setup), automatic=False, name=name)
        else:
            self.said.emit("There is no fit to keep until some draws are kept.")

    def rename(self, fit: KeptFit, name: str) -> None:
        if name.strip() and name != fit.name:
            name = kept.unused(name, (other.name for other in self.kept if other is not fit))
            self._set([KeptFit(name, fit.work) if other is fit else other for other in self.kept])

    def remove(self, fit: KeptFit) -> None:
        if fit in self.kept:
            self.removed.append((self.kept.index(fit), fit))
            self._set([other for other in self.kept if other is not fit])

    def bring_back(self) -> None:
        """The fit that was removed last."""
        if self.removed:
            place, fit = self.removed.pop()
            self._displaced = [other for other in self._displaced if other is not fit]
            fit = self._apart(fit)
            self._set([*self.kept[:place], fit, *self.kept[place:]])

    def go_back(self, fit: KeptFit) -> None:
        if self.may_return(fit):
            self.session.recall(partial(resume, fit.work), f"Going back to {fit.name}")

    def add_files(self, paths: Sequence[Path]) -> None:
        self._reader.start(partial(_read, paths), "Reading saved fits")

    def restore(self, fits: Sequence[KeptFit]) -> None:
        """Those of work that has been reopened."""
        self._left, self._coming = None, []
        self._set(fits)

    def settle(self) -> None:
        """Waits for any that are on their way, which takes a noticeable time only for gigabytes."""
        wait([taken.work for taken, *_ in self._coming])
        self._take_in()

    def close(self) -> None:
        self._sliding.stop()
        self._parker.shutdown()
        self._displaced = []
        self.kept, self.removed, self._coming, self._spare, self._left = (), [], [], None, None

    def _set(self, fits: Sequence[KeptFit]) -> None:
        self.kept = tuple(fits)
        self.changed.emit()

    def _apart(self, fit: KeptFit) -> KeptFit:
        name = kept.unused(fit.name, self._names)
        return fit if name == fit.name else replace(fit, name=name)

    def _take(self, setup: Setup) -> _Taken:
        return _Taken(self.current_name, self.player.worker.lend(setup, partial(drawn, setup.work)))

    def _last_finished(self, setup: Setup) -> _Taken | None:
        return self._take(setup) if self.keeps_run else self._spare

    def _add(self, taken: _Taken, automatic: bool, name: str = "") -> None:
        work = self._parker.submit(_parked, taken.work)
        self._coming.append((replace(taken, work=work), automatic, name))
        work.add_done_callback(self._announce)

    def _announce(self, _: object) -> None:
        self._arrived.emit()

    def _take_in(self) -> None:
        while self._coming and self._coming[0][0].work.done():
            (taken, automatic, name), before = self._coming.pop(0), self.kept
            work = taken.work.result()
            fits, fit = kept.with_fit(before, work, taken.name, automatic)
            self._set(fits)
            self.rename(fit, name)
            if automatic and fit in before:
                continue
            words = f"Kept the fit “{name or fit.name}”. It is under Data > Fits."
            for other in kept.surplus(fits, work.source):
                self._displace(other)
                words = f"Kept the fit “{fit.name}” in place of “{other.name}”. Data > Fits can bring that back."
            self.said.emit(words)

    def _displace(self, fit: KeptFit) -> None:
        """Each holds its draws, and an hour with a slider makes hundreds."""
        self._displaced.append(fit)
        if len(self._displaced) > _MOST_DISPLACED:
            oldest = self._displaced.pop(0)
            self.removed = [entry for entry in self.removed if entry[1] is not oldest]
        self.remove(fit)

    def _add_read(self, fits: Sequence[KeptFit]) -> None:
        for fit in fits:
            if (twin := kept.twin_of(fit.work, self.kept)) and kept.sweeps_of(twin.work) >= kept.sweeps_of(fit.work):
                self.said.emit(f"“{fit.name}” is here already, as “{twin.name}”.")
            else:
                self._set([*(other for other in self.kept if other is not twin), self._apart(fit)])

    def _on_frame(self, frame: Frame) -> None:
        setup = self.session.current
        if not frame.sampled.length:
            self._finished = None
        elif frame.sampled.length >= frame.setup.settings.draws and setup and setup.shares_run(frame.setup):
            self._finished, self._spare = frame.setup, None

    def _on_replacing(self, old: Setup, new: Setup) -> None:
        """A slider passes through many models, of which only the one that it set out from was meant."""
        slid, frame = kept.same_text(old.prepared.source, new.prepared.source), self.player.frame
        if kept.same_model(old.work, new.work):
            self._spare = self._last_finished(old)
        else:
            passing = slid and self._sliding.isActive() and not (frame and frame.seconds > kept.LONG_RUN)
            if taken := None if passing else self._last_finished(old):
                self._add(taken, automatic=True)
            (self._sliding.start if slid else self._sliding.stop)()
            self._spare = None
        self._finished = None

    def _rest(self) -> None:
        if QGuiApplication.mouseButtons() or self.session.loader.busy:
            self._sliding.start()

    def _on_recalled(self, found: Reopened) -> None:
        assert found.setup is not None and found.run is not None
        self._sliding.stop()
        self.returning.emit(found.work.source)
        self.session.go_back(found.setup, found.run)
        self._sliding.stop()
        self.player.pause()
        self.player.run_to_end()

    def _leave(self) -> None:
        setup = self.session.setup
        self.settle()
        self._reader.cancel()
        self._sliding.stop()
        if setup and setup.prepared.has_observations and not self._left:
            self._left = _Left(setup, self.kept, self._last_finished(setup))
        self._finished, self._spare, self.removed, self._displaced, self._name = None, None, [], [], None
        self._set(())

    def _on_opened(self, _: Source, name_or_path: str) -> None:
        if name_or_path in gallery():
            self._left = None

    def _carry_on(self) -> None:
        if (left := self._left) and (setup := self.session.setup) and not self.session.waiting:
            self._left = None
            if _share_data(left.setup, setup):
                self._set(left.fits)
                if left.finished and not kept.same_model(left.setup.work, setup.work):
                    self._add(left.finished, automatic=True)


def drawn(work: Work, run: Run) -> Work:
    """The work with the run's draws, as if it had been asked for no more than there are."""
    return replace(work, settings=replace(run.settings, draws=max(len(run.kept_rows()), 1)), run=run.saved())


def _parked(taken: Future[Work]) -> Work:
    work = taken.result()
    return replace(work, run=work.run and parked(work.run))


def _read(paths: Sequence[Path], progress: Progress) -> list[KeptFit]:
    """With their parameters as the window has them, since the command line saves only those that it was given."""
    fits = [fit for path in paths for fit in kept.fits_in(open_work(path, progress), path.stem, str(path))]
    return [KeptFit(fit.name, replace(fit.work, parameters=target_of(fit.work).parameters)) for fit in fits]


def _share_data(first: Setup, second: Setup) -> bool:
    files = [{file.content for file in setup.prepared.source.data} for setup in (first, second)]
    graphs = first.model.graph, second.model.graph
    mine, theirs = (np.sort(graph.cells.value[: graph.cells.size][graph.observed]) for graph in graphs)
    return bool(files[0] & files[1]) or (len(np.unique(mine)) > 1 and np.array_equal(mine, theirs))
