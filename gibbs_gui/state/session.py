"""The model and settings that the user has chosen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from core.errors import InputError, Progress
from core.read.gallery import gallery
from core.read.models import Source, open_source
from gibbs_gui.state.setup import WINDOW_SETTINGS, Setup, prepare
from gibbs_gui.state.tasks import Task


class Session(QObject):
    """A change takes effect at once. If the engine refuses it, the last setup that worked comes back."""

    model_changed = Signal()  # before `changed`, when there is a new model
    changed = Signal()
    opened = Signal(object, str)  # a Source, and the name or path that it came from
    restarted = Signal()  # the run should be watched again from its start
    problem = Signal(object)  # an InputError, or None once the user has moved on

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.setup: Setup | None = None
        self.pair = (0, 1)
        self.traces: tuple[int, ...] = (0, 1)
        self.loader = Task(self)
        self.loader.done.connect(self._change)
        self.loader.failed.connect(self._not_loaded)
        self._good: Setup | None = None

    def open(self, name_or_path: str) -> None:
        self.loader.start(partial(self._open, name_or_path), "Reading and compiling the model")

    def use(self, source: Source, guessed: bool = False) -> None:
        """Edited text keeps the run's length and seed. Its parameters and start are those in the text."""
        settings = replace(self.setup.settings, first_start={}, inits={}) if self.setup else WINDOW_SETTINGS
        self.loader.start(partial(prepare, source, None, {}, settings, guessed), "Compiling the model")

    def set_scheme(self, scheme: str) -> None:
        if setup := self.setup:
            arguments = (
                setup.prepared.source,
                setup.prepared.exhibit,
                setup.parameters,
                replace(setup.settings, scheme=scheme),
            )
            self.loader.start(partial(prepare, *arguments, False), "Compiling the scheme")

    def set_parameter(self, name: str, value: float) -> None:
        if self.setup:
            self._change(replace(self.setup, parameters={**self.setup.parameters, name: value}))

    def set_settings(self, **changes: Any) -> None:
        if self.setup:
            try:
                self._change(replace(self.setup, settings=replace(self.setup.settings, **changes)))
            except InputError as error:
                self._not_loaded(error)

    def set_start(self, values: Mapping[str, float]) -> None:
        if self.setup:
            self.set_settings(first_start={**self.setup.settings.first_start, **values})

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

    def _change(self, setup: Setup) -> None:
        if setup != self.setup:
            self.problem.emit(None)
            self._install(setup)

    def _install(self, setup: Setup) -> None:
        old, self.setup = self.setup, setup
        if old is None or old.prepared is not setup.prepared:
            if old is None or old.model.names != setup.model.names:
                count = len(setup.model.variables)
                self.pair, self.traces = (0, min(1, count - 1)), tuple(range(min(count, 3)))
            if old is not None:
                self.restarted.emit()
            self.model_changed.emit()
        self.changed.emit()

    def _not_loaded(self, error: InputError) -> None:
        self.changed.emit()  # so that the controls show what is still in force
        self.problem.emit(error)

    def _open(self, name_or_path: str, progress: Progress) -> Setup:
        """On the loader's thread. Text with a mistake in it still opens in the editor, to be put right."""
        exhibit, source = gallery().get(name_or_path), open_source(name_or_path)
        progress(None)
        self.opened.emit(source, name_or_path)
        settings = replace(WINDOW_SETTINGS, **exhibit.window) if exhibit else WINDOW_SETTINGS
        return prepare(source, exhibit, {}, settings, False, progress)
