"""The model and settings that the user has chosen."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from gibbs_core.errors import InputError, Progress
from gibbs_core.read.attachments import data_from, inits_from
from gibbs_core.read.gallery import gallery
from gibbs_core.read.image_data import with_data
from gibbs_core.read.models import Source, open_source
from gibbs_core.read.values import Element
from gibbs_core.run.run import Run
from gibbs_core.run.settings import Settings
from gibbs_core.setup import records_too_much
from gibbs_core.work import SUFFIX as WORK_SUFFIX
from gibbs_core.work import Work
from gibbs_gui.state.homework import Homework
from gibbs_gui.state.loading import Reopened, Revised, edited, reopen, resume, revised, slid
from gibbs_gui.state.setup import Setup, opening_settings, prepare
from gibbs_gui.state.tasks import Task


@dataclass(frozen=True)
class _Recalled:
    found: Reopened


class Session(QObject):
    """A change takes effect at once. If the engine refuses it, the last setup that worked comes back."""

    model_changed = Signal()  # before `changed`, when there is a new model
    changed = Signal()
    opened = Signal(object, str, object)  # a Source, its name or path, and the Paths of its data and inits
    resumed = Signal(object, object)  # a Setup that is about to be installed, and the Run that was saved with it
    reopened = Signal(object)  # a Reopened, once its setup is installed
    recalled = Signal(object)  # a Reopened kept fit, which is yet to be gone back to
    replacing = Signal(object, object)  # the Setup whose run a change is about to replace, and the new one
    discarded = Signal()  # other work is taking the place of this
    not_revised = Signal(object)  # the InputError of data that was typed
    noted = Signal()
    restarted = Signal()  # the run should be watched again from its start
    problem = Signal(object)  # an InputError, or None once the user has moved on

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.setup: Setup | None = None
        self.pair = (0, 1)
        self.traces: tuple[int, ...] = (0, 1)
        self.notes = ""
        self.waiting = False  # the model that was opened last cannot run yet, so `setup` is of an earlier one
        self.may_drop_run: Callable[[str], bool] = lambda _: True
        self.may_change_model: Callable[[str], bool] = lambda _: True
        self.has_unapplied_text: Callable[[], bool] = lambda: False
        self.homework = Homework(self)
        self.discarded.connect(self.homework.hide_all)
        self.opened.connect(self._wait)
        self.loader = Task(self)
        self.loader.done.connect(self._loaded)
        self.loader.failed.connect(self._not_loaded)
        self.loader.failed.connect(self._revise)
        self.loader.busy_changed.connect(self._unsend)
        self._good: Setup | None = None
        self._typed: Source | None = None  # these two wait for the loader, so that a drag never starves it
        self._moves: dict[Element, float] = {}
        self._constants: dict[str, float] = {}
        self._sent: dict[str, float] = {}  # the constants that the loader is at work on
        self._dragged = False

    @property
    def current(self) -> Setup | None:
        """The setup, unless it has given way to a model that cannot run yet."""
        return None if self.waiting else self.setup

    def open(self, name_or_path: str, data: Sequence[Path] = (), inits: Sequence[Path] = ()) -> None:
        path = Path(name_or_path)
        if path.suffix.lower() == WORK_SUFFIX:
            self.loader.start(partial(reopen, path.expanduser().absolute()), f"Opening {path.name}")
        else:
            self.loader.start(partial(self._open, name_or_path, data, inits), "Reading and compiling the model")

    def resume(self, work: Work) -> None:
        """Opens work that is in no file."""
        self.loader.start(partial(resume, work), "Compiling the model")

    def recall(self, reopened: Callable[[Progress], Reopened], caption: str) -> None:
        """Loads a kept fit, within this piece of work."""
        self._typed, self._moves, self._constants = None, {}, {}
        self.loader.start(lambda progress: _Recalled(reopened(progress)), caption)

    def go_back(self, setup: Setup, run: Run) -> None:
        self.loader.cancel()
        self._replace(setup)
        self._good = setup
        self.resumed.emit(setup, run)
        self.problem.emit(None)
        self._install(setup)

    def carry_on(self, setup: Setup, run: Run | None = None) -> None:
        """The same path at another length. If it is thinned, `run` has what is left of its draws."""
        if run:
            self._good = setup
            self.resumed.emit(setup, run)
        self._install(setup)

    def begin(self, source: Source) -> None:
        self._wait()
        self.use(source)

    def use(self, source: Source, guessed: bool = False) -> None:
        self.loader.start(partial(edited, self.current, source, guessed), "Compiling the model")

    def revise(self, draft: Source) -> None:
        """Takes the draft's data, and its text too if no model is running. A network or a table is taken whole."""
        self._typed = draft
        self._revise()

    def edit_data(self, values: Mapping[int, float]) -> None:
        """Changes the data at these addresses, and replays the run as far as it had got."""
        if setup := self.current:
            for address in filter(setup.can_edit, values):
                array = setup.model.graph.cells.array_at(address)
                index = tuple(map(int, np.unravel_index(address - array.base, array.shape)))
                self._moves[array.name, index] = values[address]
            self._revise()

    def set_scheme(self, scheme: str) -> None:
        if self.setup and (scheme != self.setup.settings.scheme or self.setup.prepared.guessed or self.loader.busy):
            self._recompile(self.setup, replace(self.setup.settings, scheme=scheme), "Changing the scheme")

    def set_monitor(self, monitor: tuple[str, ...]) -> None:
        if self.setup and monitor != self.setup.settings.monitor:
            self._recompile(self.setup, replace(self.setup.settings, monitor=monitor), "Changing what is recorded")

    @property
    def parameters(self) -> dict[str, float]:
        """With any constants that are still on their way."""
        return {**(self.setup.parameters if self.setup else {}), **self._sent, **self._constants}

    def set_parameter(self, name: str, value: float) -> None:
        self.set_parameters({name: value})

    def set_parameters(self, values: Mapping[str, float]) -> None:
        if self.setup and self.setup.model.reread:
            self._constants |= values
            self._revise()
        elif self.setup:
            self._adjust(replace(self.setup, parameters={**self.setup.parameters, **values}))

    def set_settings(self, **changes: Any) -> None:
        if self.setup is None:
            return
        try:
            settings = replace(self.setup.settings, **changes)
        except InputError as error:
            self._not_loaded(error)
            return
        if records_too_much(self.setup.model, settings):
            self._recompile(self.setup, settings, "Recording less, to fit in memory,")
        else:
            self._adjust(replace(self.setup, settings=settings))

    def set_start(self, values: Mapping[str, float]) -> None:
        if setup := self.setup:
            free = {
                name: x
                for name, x in values.items()
                if name in setup.model.names and setup.can_start(setup.model.index(name))
            }
            self.set_settings(first_start={**setup.settings.first_start, **free})

    def set_notes(self, notes: str) -> None:
        if notes != self.notes:
            self.notes = notes
            self.noted.emit()

    def plot(self, pair: tuple[int, int], traces: tuple[int, ...]) -> None:
        self.pair, self.traces = pair, traces
        self.changed.emit()

    def accept(self, setup: Setup) -> None:
        """The engine has drawn a frame of this setup."""
        old, self._good = self._good, setup
        if old and old.prepared is setup.prepared and old.settings.first_start != setup.settings.first_start:
            self.restarted.emit()

    def refuse(self, setup: Setup, error: Exception) -> None:
        if setup is self.setup and self._good and self._good is not setup:
            self._install(self._good)
        if not isinstance(error, InputError):
            raise error
        self.problem.emit(error)

    def _allowed(self, action: str, same_model: bool = True) -> bool:
        allowed = (self.may_drop_run if same_model else self.may_change_model)(action)
        if not allowed:
            self._not_loaded(None)
        return allowed

    def _adjust(self, setup: Setup) -> None:
        assert self.setup is not None
        if self.setup.shares_run(setup) or self._allowed("This change", self.setup.parameters == setup.parameters):
            self._change(setup)

    def _recompile(self, setup: Setup, settings: Settings, action: str) -> None:
        if self._allowed(action):
            source, exhibit = setup.prepared.source, setup.prepared.exhibit
            self.loader.start(
                partial(prepare, source, exhibit, setup.parameters, settings, False), "Compiling the sampler"
            )

    def _unsend(self) -> None:
        self._sent = {}

    def _revise(self) -> None:
        if self._constants and self.setup and not self.loader.busy:
            constants, self._constants = self._constants, {}
            if self._allowed("This change", same_model=False):
                self.loader.start(partial(slid, self.setup, constants))
                self._sent, self._dragged = constants, True
        if self.loader.busy or not (self._typed or self._moves):
            return
        typed, moves, old = self._typed, self._moves, self.current
        self._typed, self._moves, self._dragged = None, {}, typed is None
        source = old.prepared.source if old else typed
        if source and self._allowed("Changing the data", same_model=False):
            if typed:
                source = replace(source, data=typed.data) if typed.takes_data else typed
            self.loader.start(partial(revised, old, source, moves), "" if moves else "Reading the data")

    def _wait(self) -> None:
        self.waiting, self._typed, self._moves, self._constants = True, None, {}, {}
        self.discarded.emit()

    def _replace(self, setup: Setup) -> None:
        if self.setup and not self.waiting and not self.setup.shares_run(setup):
            self.replacing.emit(self.setup, setup)

    def _loaded(self, result: Setup | Reopened | Revised | _Recalled) -> None:
        if isinstance(result, _Recalled):
            self.recalled.emit(result.found)
            return
        setup = result if isinstance(result, Setup) else result.setup
        if isinstance(result, Reopened):
            self._wait()
            if result.run:
                self.resumed.emit(setup, result.run)
        if setup:
            # The model that is still running can be recompiled while another waits in the editor.
            same = self.setup is not None and setup.prepared.source is self.setup.prepared.source
            self.problem.emit(None)
            self._replace(setup)
            afresh, self.waiting = self.waiting, self.waiting and same
            self._install(setup, afresh, restart=afresh or not isinstance(result, Revised))
            if setup.prepared.notice:
                self.problem.emit(InputError(setup.prepared.notice))
        if isinstance(result, Reopened):
            self.reopened.emit(result)
            if result.error:
                self.problem.emit(result.error)
        if isinstance(result, Revised) and result.error:
            (self.problem if self._dragged else self.not_revised).emit(result.error)
        self._revise()

    def _change(self, setup: Setup) -> None:
        if setup != self.setup:
            self.problem.emit(None)
            self._replace(setup)
            self._install(setup)

    def _install(self, setup: Setup, afresh: bool = False, restart: bool = True) -> None:
        old, self.setup = self.setup, setup
        if old is None or old.prepared is not setup.prepared:
            if old is None or old.model.names != setup.model.names:
                self._choose_plotted(setup, old.model.names if old and not afresh else ())
            if old is not None and restart:
                self.restarted.emit()
            self.model_changed.emit()
        self.changed.emit()

    def _choose_plotted(self, setup: Setup, before: tuple[str, ...]) -> None:
        """Those that were plotted before, as far as they are still there. The most telling fill the gaps."""
        names, telling = setup.model.names, setup.prepared.telling

        def kept(plotted: tuple[int, ...]) -> list[int]:
            return [names.index(before[i]) for i in plotted if before and before[i] in names]

        pair = list(dict.fromkeys([*kept(self.pair), *telling]))[:2]
        traces = kept(self.traces)
        if not traces or len(traces) < len(self.traces) or min(len(names), len(before)) <= 2:
            traces = list(dict.fromkeys([*traces, *telling]))[: max(len(traces), 3)]
        self.pair, self.traces = (pair[0], pair[-1]), tuple(traces if len(names) > 2 else range(len(names)))

    def _not_loaded(self, error: InputError | None) -> None:
        self.changed.emit()  # so that the controls show what is still in force
        self.problem.emit(error)

    def _open(self, name_or_path: str, data: Sequence[Path], inits: Sequence[Path], progress: Progress) -> Setup:
        """On the loader's thread. Text with a mistake in it still opens in the editor, to be put right."""
        exhibit, source = gallery().get(name_or_path), open_source(name_or_path)
        source = replace(
            source,
            data=with_data(source, [file for path in data for file in data_from(path)]),
            inits=(*source.inits, *(file for path in inits for file in inits_from(path))),
        )
        progress(None)
        self.opened.emit(source, name_or_path, [path.expanduser().absolute() for path in (*data, *inits)])
        return prepare(source, exhibit, {}, opening_settings(exhibit), False, progress, sparing=True)
