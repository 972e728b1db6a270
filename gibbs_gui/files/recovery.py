"""A copy of unsaved work, offered back after a crash. A running program holds the lock on its own copies."""

from __future__ import annotations

import secrets
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from PySide6.QtCore import QLockFile, QObject, QTimer
from PySide6.QtWidgets import QWidget

from gibbs_core.errors import InputError, Progress, unwatched
from gibbs_core.read.models import Source
from gibbs_core.run.settings import Settings
from gibbs_core.work import EXHIBIT, SUFFIX, KeptFit, Work, open_work, save_work
from gibbs_core.work.parking import parked
from gibbs_gui.files import checkpoint
from gibbs_gui.files.document import Capture, Document, Saved
from gibbs_gui.files.store import load, make_folder, remove
from gibbs_gui.files.writing import Buttons, ask
from gibbs_gui.state.loading import Reopened
from gibbs_gui.state.setup import Setup, opening_settings
from gibbs_gui.state.tasks import Task
from gibbs_gui.state.view import DAMAGE

_FITS = ".fits"


class Recovery(QObject):
    """A copy is saved work. It has draws only if there was warning of the end. With no folder, nothing is kept.

    Kept fits lie in a folder beside it, where each is written once. So does a long run's checkpoint.
    """

    def __init__(self, window: QWidget, document: Document, folder: Path | None) -> None:
        super().__init__(window)
        self.window, self.document, self.session = window, document, document.session
        self._folder = folder and folder / "recovery"
        self._locks: dict[Path, QLockFile] = {}
        self._own: Path | None = None  # never the copy that was restored, whose draws must outlast another crash
        self._restoring: Work | None = None
        self._fit_files: WeakKeyDictionary[Work, str] = WeakKeyDictionary()
        self._task = Task(self)
        self._timer = QTimer(self, interval=1000, singleShot=True)
        self._timer.timeout.connect(self._keep)
        document.changed.connect(self._touch)
        self.session.changed.connect(self._touch)
        self.session.reopened.connect(self._restored)
        self._checkpoint = checkpoint.Checkpoint(document, self._own_path)
        self._checkpoint.wanted.connect(self._keep)

    def offer(self) -> bool:
        """Call before any model is opened. Returns whether work is being restored."""
        for path in self._copies():
            if not self._lock(path):
                continue
            with suppress(InputError):  # a damaged copy
                work = open_work(path) if path.suffix == SUFFIX else _earlier_copy(path)
                question = (
                    f"Gibbs GUI did not close properly. Restore your unsaved work on {work.source.name}?"
                    "\n\nIf you cancel, it will be offered again next time."
                )
                choices = Buttons.Yes | Buttons.Discard | Buttons.Cancel
                answer = ask(self.window, "Unsaved work", question, choices, Buttons.Yes)
                if answer == Buttons.Yes:
                    work = replace(work, fits=(*work.fits, *_fits_beside(path, work)))
                    self._restoring = work = self._checkpoint.added_to(work, path)
                    self.session.resume(work)
                    return True
                if answer == Buttons.Discard:
                    _remove([path])
            self._locks.pop(path).unlock()
        return False

    def rescue(self) -> None:
        """The program is being ended from outside. Leaves a copy, with the draws if there is room for them."""
        self._halt()
        self.document.editor.commit()
        self.document.fits.settle()
        if self._restoring is None and (self._has_edits or not self.document.run_is_saved):
            restored = [path for path in self._locks if path != self._own]
            for with_draws in (False, True):  # in case the second is cut short
                if (path := self._own_path()) and (capture := self.document.capture(with_draws)):
                    with suppress(InputError):
                        _write(capture, path, self._files(), self._named(), unwatched)
                        _remove(restored if with_draws else [])
        self._release()

    def close(self) -> None:
        self._halt()
        if self._restoring is None:
            _remove(list(self._locks))
        self._release()

    @property
    def _has_edits(self) -> bool:
        setup = self.session.current
        if self.document.modified or self.document.fits.kept != self.document.saved.fits or self._checkpoint.is_needed:
            return True
        return not (setup is None or setup == self.document.saved.setup or _as_opened(setup))

    def _copies(self) -> list[Path]:
        """The latest to be begun comes first."""
        try:
            paths = self._folder.iterdir() if self._folder else ()
            return sorted((path for path in paths if path.suffix in (SUFFIX, ".json")), reverse=True)
        except OSError:
            return []

    def _lock(self, path: Path) -> bool:
        lock = QLockFile(str(path.with_suffix(".lock")))
        lock.setStaleLockTime(0)  # a lock is stale when its process has gone, never through age
        if lock.tryLock(0):
            self._locks[path] = lock
        return path in self._locks

    def _own_path(self) -> Path | None:
        if self._own is None and self._folder:
            make_folder(self._folder)
            path = self._folder / f"{int(time.time())}-{secrets.token_hex(4)}{SUFFIX}"
            self._own = path if self._lock(path) else None
        return self._own

    def _files(self) -> dict[str, list[str]]:
        document = self.document
        paths: dict[str, Sequence[Path | None]] = {
            "work": [document.saved.path],
            "model": [document.model_path],
            "inputs": document.inputs,
        }
        return {role: [str(path) for path in listed if path] for role, listed in paths.items()}

    def _named(self) -> list[str]:
        """The file of each kept fit."""
        return [self._fit_files.setdefault(fit.work, secrets.token_hex(6)) for fit in self.document.fits.kept]

    def _restored(self, found: Reopened) -> None:
        if found.work is self._restoring:
            self._restoring, document = None, self.document
            document.saved, document.recovered = Saved(), True
            with suppress(*DAMAGE):
                paths = {role: [*map(Path, listed)] for role, listed in found.work.view["files"].items()}
                document.saved = Saved(next(iter(paths["work"]), None))
                document.model_path, document.inputs = next(iter(paths["model"]), None), paths["inputs"]
            document.changed.emit()

    def _touch(self) -> None:
        """A timer that is running is left to run, so that steady typing cannot put the copy off for ever."""
        if self._folder and not self._timer.isActive():
            self._timer.start()

    def _keep(self) -> None:
        if self._task.busy or (self._restoring and self.session.loader.busy):
            self._touch()
            return
        if self._restoring:  # it failed to open, and is left for another time
            self._restoring = None
            self._locks.popitem()[1].unlock()
        if not self._has_edits:
            if self._locks:
                self._task.start(partial(_remove, list(self._locks)))
        elif (path := self._own_path()) and (capture := self.document.capture(with_draws=False)):
            self._task.start(partial(_write, capture, path, self._files(), self._named()))

    def _halt(self) -> None:
        self._checkpoint.close()
        self._timer.stop()
        self._task.cancel()
        self._task.wait(None)

    def _release(self) -> None:
        self._timer.stop()
        self._folder = self._own = None
        while self._locks:
            self._locks.popitem()[1].unlock()


def _as_opened(setup: Setup) -> bool:
    settings = opening_settings(setup.prepared.exhibit, setup.model)
    settings = replace(settings, scheme=settings.scheme or setup.prepared.default_scheme)
    defaults = {parameter.name: parameter.default for parameter in setup.model.parameters}
    return replace(settings, monitor=tuple(settings.monitor)) == setup.settings and setup.parameters == defaults


def _earlier_copy(path: Path) -> Work:
    """Earlier versions kept their copies as JSON, with no draws. `running` is the text that was last applied."""
    copy = load(path)
    try:
        files = {"work": [], "model": [copy["path"]] if copy["path"] else [], "inputs": []}
        view = {EXHIBIT: copy["exhibit"], "draft": copy["draft"], "files": files}
        source, given = Source.from_dict(copy["running"]), copy["settings"]
        settings = Settings(**given | {"monitor": tuple(given["monitor"])})
        return Work(source, dict(copy["parameters"]), settings, str(copy["notes"]), view, guessed=bool(copy["guessed"]))
    except DAMAGE as error:
        raise InputError(f"The copy is damaged: {error!r}.") from None


def _write(capture: Capture, path: Path, files: dict[str, list[str]], fits: list[str], progress: Progress) -> None:
    """The copy comes first, since a fit may be slow to write, or find no room."""
    work, folder = capture.complete(progress)[0], path.with_suffix(_FITS)
    listed = [[file, fit.name, fit.automatic] for file, fit in zip(fits, work.fits, strict=True)]
    save_work(replace(work, view=work.view | {"files": files, "fits": listed}, fits=()), path, progress)
    for file, fit in zip(fits, work.fits, strict=True):
        if not (folder / file).exists():
            make_folder(folder)
            save_work(fit.work, folder / file, progress)
    for old in folder.glob("*"):
        if old.name not in fits:
            remove(old)


def _fits_beside(path: Path, work: Work) -> list[KeptFit]:
    """One that the crash cut short does not hold back the rest."""
    fits = []
    with suppress(*DAMAGE):
        for file, name, automatic in work.view["fits"]:
            with suppress(InputError):
                own = open_work(path.with_suffix(_FITS) / Path(file).name)
                fits.append(KeptFit(str(name), replace(own, run=own.run and parked(own.run)), bool(automatic)))
    return fits


def _remove(paths: list[Path], _: Progress = unwatched) -> None:
    for path in paths:
        remove(path)
        for suffix in (_FITS, checkpoint.SUFFIX):
            shutil.rmtree(path.with_suffix(suffix), ignore_errors=True)
