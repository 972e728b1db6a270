"""The step-by-step animation as a file. It replays the run on a stage of its own, so the playhead never moves."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, QObject
from PySide6.QtWidgets import QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError, Progress
from gibbs_core.export.draws import Draws
from gibbs_core.picture import Illustrator
from gibbs_core.run.run import Run
from gibbs_core.summarise.snapshot import Summariser, View
from gibbs_gui.export.film import save_film
from gibbs_gui.export.stage import Stage
from gibbs_gui.state.setup import Frame
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.network import NetworkTab
from gibbs_gui.tabs.plot import PlotTab

MOST_STEPS = 2_000
_IMAGES_A_STEP = 14
_IMAGE, _AFTER_STEP, _AT_ENDS = 60, 300, 1500  # milliseconds


def most_sweeps(frame: Frame) -> int:
    steps = 1 if frame.setup.prepared.has_lattice else frame.setup.prepared.sampler.updates
    return max(1, min(frame.setup.settings.sweeps, MOST_STEPS // steps))


class Animator(QObject):
    """`task` ends with a message for the user."""

    def __init__(self, window: QWidget | None = None) -> None:
        super().__init__(window)
        self._window = window
        self._stage: Stage | None = None
        self.task = Task(self)
        self.task.busy_changed.connect(self._tidy)

    def set_stage(
        self, frame: Frame, path: Path, sweeps: int, like: PlotTab | NetworkTab | None = None
    ) -> Callable[[Progress], str]:
        """Returns the work for `task`. `frame` is any moment of the run."""
        if not 1 <= sweeps <= most_sweeps(frame):
            raise InputError(f"An animation of this run may have from 1 to {most_sweeps(frame):,} sweeps.")
        self.task.cancel()
        self._stage = Stage(self._window, frame, like)
        return partial(_write, self._stage, frame, path, sweeps)

    def _tidy(self) -> None:
        if self._stage and not self.task.busy:
            self._stage.strike()
            self._stage = None


def save_animation(frame: Frame, path: Path, sweeps: int) -> None:
    """For scripts: returns when the file is written. It needs a QApplication, but no window."""
    animator, loop = Animator(), QEventLoop()
    problems: list[InputError] = []
    animator.task.failed.connect(problems.append)
    animator.task.start(animator.set_stage(frame, path, sweeps))
    animator.task.busy_changed.connect(loop.quit)
    loop.exec()
    if problems:
        raise problems[0]


def _write(stage: Stage, frame: Frame, path: Path, sweeps: int, progress: Progress) -> str:
    save_film(_images(stage, frame, sweeps, progress), path)
    return f"Saved {sweeps:,} sweeps to {path}" if sweeps > 1 else f"Saved 1 sweep to {path}"


def _images(stage: Stage, frame: Frame, sweeps: int, progress: Progress) -> Iterator[tuple[Array, int]]:
    target, sampler, settings = frame.draws.target, frame.draws.sampler, frame.draws.settings
    run = Run(target, sampler, replace(settings, draws=min(settings.draws, sweeps)), saved=frame.draws.beginning)
    while run.sweeps < sweeps:
        progress(None)
        run.advance(sweeps, 0.1)
        if run.failure:
            raise run.failure
    summariser, steps = Summariser(run), min(sweeps * sampler.updates, MOST_STEPS)
    illustrator = Illustrator()

    def moment(step: int, in_flight: bool) -> Frame:
        view = replace(View(step, in_flight, frame.snapshot.view.pair, ()), with_step=True)
        snapshot = summariser.snapshot(view, frame.exact)
        picture = illustrator.scene(run, snapshot, stage.choice, 1.0) if stage.choice else None
        return replace(frame, snapshot=snapshot, picture=picture, draws=Draws.of(run, snapshot.sweep))

    yield stage.shoot(moment(0, False), 1.0, progress, 0.0), _AT_ENDS
    if frame.setup.prepared.has_lattice:  # one of its steps changes a pixel at the most
        for sweep in range(1, sweeps + 1):
            image = stage.shoot(moment(sweep * sampler.updates, False), 1.0, progress, sweep / sweeps)
            yield image, 2 * _IMAGE if sweep < sweeps else _AT_ENDS
        return
    for step in range(steps):
        moving = moment(step, True)
        for k in range(1, _IMAGES_A_STEP + 1):
            phase = k / _IMAGES_A_STEP
            yield stage.shoot(moving, phase, progress, (step + phase) / steps), _IMAGE if phase < 1 else _AFTER_STEP
    yield stage.shoot(moment(steps, False), 1.0, progress, 1.0), _AT_ENDS
