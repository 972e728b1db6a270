"""A copy of unsaved work, offered back after a crash. A running program holds the lock on its own copy."""

from __future__ import annotations

import secrets
import time
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QLockFile, QObject, QTimer
from PySide6.QtWidgets import QMessageBox

from gibbs_core.compile.schemes import default_scheme
from gibbs_core.errors import InputError, Progress
from gibbs_core.export.draws import plain_settings
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import SUFFIXES, Source
from gibbs_core.run.settings import Settings
from gibbs_gui.files import Files
from gibbs_gui.share.store import load, make_folder, remove, store
from gibbs_gui.state.setup import WINDOW_SETTINGS, Setup, prepare
from gibbs_gui.state.tasks import Task


@dataclass(frozen=True)
class Work:
    """`running` is the last text that was applied, which the settings belong to. The draft may not even be valid."""

    draft: Source
    saved: Source
    running: Source
    path: str
    exhibit: str
    guessed: bool
    parameters: dict[str, float]
    settings: dict[str, Any]
    notes: str


class Recovery(QObject):
    """With no folder, it keeps nothing."""

    def __init__(self, files: Files, folder: Path | None) -> None:
        super().__init__(files)
        self.files, self.session, self.editor = files, files.session, files.editor
        self._folder = folder and folder / "recovery"
        self._own: tuple[Path, QLockFile] | None = None
        self._task = Task(self)
        self._timer = QTimer(self, interval=1000, singleShot=True)
        self._timer.timeout.connect(self._keep)
        self.editor.edited.connect(self._touch)
        self.session.changed.connect(self._touch)
        self.session.noted.connect(self._touch)

    def offer(self) -> bool:
        """Call before any model is opened. Returns whether work was restored."""
        buttons = QMessageBox.StandardButton
        for path in self._copies():
            if not (lock := _locked(path)):
                continue
            if work := _read(path):
                question = (
                    f"Gibbs GUI did not close properly. Restore your unsaved model and settings for {work.draft.name}?"
                    "\n\nIf you cancel, they will be offered again next time."
                )
                choices = buttons.Yes | buttons.Discard | buttons.Cancel
                answer = QMessageBox.question(self.files.window, "Unsaved work", question, choices, buttons.Yes)
                if answer == buttons.Yes:
                    self._own = path, lock
                    self._restore(work)
                    return True
                if answer == buttons.Discard:
                    remove(path)
            lock.unlock()
        return False

    def close(self) -> None:
        self._folder = None
        self._timer.stop()
        self._task.cancel()
        self._task.wait(5)
        if self._own:
            remove(self._own[0])
            self._own[1].unlock()
            self._own = None

    def _copies(self) -> list[Path]:
        """The latest to be begun comes first."""
        try:
            return sorted(self._folder.glob("*.json"), reverse=True) if self._folder else []
        except OSError:
            return []

    def _restore(self, work: Work) -> None:
        self.files.resume(work.draft, work.saved, Path(work.path) if work.path else None)
        self.session.set_notes(work.notes)
        exhibit, settings = gallery().get(work.exhibit), _settings(work.settings)
        load_model = partial(prepare, work.running, exhibit, work.parameters, settings, work.guessed)
        self.session.loader.start(load_model, "Compiling the model")

    def _touch(self) -> None:
        """A timer that is running is left to run, so that steady typing cannot put the copy off for ever."""
        if self._folder and not self._timer.isActive():
            self._timer.start()

    def _keep(self) -> None:
        if self.session.loader.busy and self.session.setup is None:
            self._touch()  # or else the settings being restored would be overwritten
            return
        work = self._unsaved()
        if work and self._own is None and self._folder:
            make_folder(self._folder)
            path = self._folder / f"{int(time.time())}-{secrets.token_hex(4)}.json"
            self._own = (path, lock) if (lock := _locked(path)) else None
        if self._own:
            self._task.start(partial(_write, self._own[0], work))

    def _unsaved(self) -> Work | None:
        draft, saved, notes = self.editor.draft, self.editor.saved, self.session.notes
        setup = None if self.session.waiting else self.session.setup
        settings_safe = setup is None or setup == self.files.work.setup or _as_opened(setup)
        if draft is None or saved is None or (settings_safe and not self.files.modified):
            return None
        path = str(self.files.path or "")
        if setup is None:
            return Work(draft, saved, draft, path, "", False, {}, _plain(WINDOW_SETTINGS), notes)
        prepared, settings = setup.prepared, _plain(setup.settings)
        exhibit = prepared.exhibit.name if prepared.exhibit else ""
        return Work(
            draft, saved, prepared.source, path, exhibit, prepared.guessed, dict(setup.parameters), settings, notes
        )


def _as_opened(setup: Setup) -> bool:
    exhibit = setup.prepared.exhibit
    settings = replace(WINDOW_SETTINGS, **exhibit.window) if exhibit else WINDOW_SETTINGS
    settings = replace(settings, scheme=settings.scheme or default_scheme(setup.prepared.target))
    defaults = {parameter.name: parameter.default for parameter in setup.model.parameters}
    return _plain(setup.settings) == _plain(settings) and setup.parameters == defaults


def _plain(settings: Settings) -> dict[str, Any]:
    return plain_settings(settings) | {"monitor": settings.monitor}


def _settings(plain: dict[str, Any]) -> Settings:
    fields: dict[str, Any] = plain | {"monitor": tuple(map(str, plain["monitor"]))}
    return Settings(**fields)


def _locked(path: Path) -> QLockFile | None:
    lock = QLockFile(str(path.with_suffix(".lock")))
    lock.setStaleLockTime(0)  # a lock is stale when its process has gone, never through age
    return lock if lock.tryLock(0) else None


def _write(path: Path, work: Work | None, _: Progress) -> None:
    if work:
        store(path, asdict(work))
    else:
        remove(path)


def _read(path: Path) -> Work | None:
    """None for a copy that is damaged, or from another version."""
    content = load(path)
    try:
        content |= {name: _source(content[name]) for name in ("draft", "saved", "running")}
        work = Work(**content)
        settings = _settings(work.settings)
        plain = _plain(WINDOW_SETTINGS)
        sound = all(type(getattr(settings, name)) is type(value) for name, value in plain.items())
        numbers = [*work.parameters.values(), *settings.inits.values(), *settings.first_start.values()]
    except (AttributeError, InputError, KeyError, TypeError, ValueError):
        return None
    sound = sound and all(isinstance(number, int | float) for number in numbers)
    return work if sound and all(isinstance(text, str) for text in (work.path, work.exhibit, work.notes)) else None


def _source(fields: dict[str, Any]) -> Source:
    source = Source.from_dict(fields)
    if source.kind not in SUFFIXES:
        raise TypeError("not a model")
    return source
