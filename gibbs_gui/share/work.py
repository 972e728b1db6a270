"""Saving the whole piece of work, and putting the window back as it was left."""

from __future__ import annotations

from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QEventLoop, QObject

from gibbs_core.errors import Progress
from gibbs_core.read.models import SUFFIXES, Source
from gibbs_core.run.run import Run
from gibbs_core.work import SUFFIX as WORK_SUFFIX
from gibbs_core.work import Work, save_work
from gibbs_gui.share.view import DAMAGE, WindowView
from gibbs_gui.state.loading import Reopened
from gibbs_gui.state.setup import WINDOW_SETTINGS, Setup
from gibbs_gui.state.tasks import Task, result_of

if TYPE_CHECKING:
    from gibbs_gui.files import Files


class WorkFile(QObject):
    """`notes`, `setup` and `sweep` are what the file at `path` holds, so that nobody is asked about losing them."""

    def __init__(self, files: Files, view: WindowView) -> None:
        super().__init__(files)
        self.files, self.view = files, view
        self.session, self.player, self.editor = files.session, files.player, files.editor
        self.path: Path | None = None
        self.notes = ""
        self.setup: Setup | None = None
        self.sweep = 0
        self._saving: tuple[Path, Source, str, Setup | None, int] | None = None
        self.task = Task(self)
        self.task.done.connect(self._saved)
        files.watch(self.task)
        self.session.reopened.connect(self._reopened)

    def forget(self) -> None:
        """Another piece of work begins."""
        self.path, self.notes, self.setup, self._saving = None, "", None, None
        self.session.set_notes("")

    def save(self) -> bool:
        """Returns whether saving has begun."""
        return self.save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        if self.editor.saved is None or not self.files.may_write():
            return False
        stem = (self.path or Path(self.editor.saved.name)).stem
        path = self.files.ask_path("Save the work", stem, {WORK_SUFFIX: "Gibbs GUI work"})
        return bool(path and self.save_to(path))

    def save_and_wait(self) -> bool:
        """For when the work is about to be dropped. Returns whether it is safe."""
        if not self.save():
            return False
        loop = QEventLoop()
        self.task.busy_changed.connect(loop.quit)
        loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        return self._saving is None

    def save_to(self, path: Path) -> bool:
        self.editor.commit()
        draft, notes = self.editor.draft, self.session.notes
        setup = None if self.session.waiting else self.session.setup
        if draft is None or not self.files.may_write():
            return False
        if setup is None:
            work, run = Work(draft, {}, WINDOW_SETTINGS, notes, {}, None), None
        else:
            prepared, view = setup.prepared, self.view.capture(setup.model)
            view |= {"lesson": prepared.exhibit.name if prepared.exhibit else ""}
            view |= {"draft": asdict(draft)} if replace(draft, name=prepared.source.name) != prepared.source else {}
            work = Work(prepared.source, dict(setup.parameters), setup.settings, notes, view, None, prepared.guessed)
            run = self.player.worker.lend(setup, Run.saved)
        self._saving = path, draft, notes, setup, self.player.frame.sampled.sweep if self.player.frame else 0
        self.task.start(partial(_save, work, run, path), f"Saving {path.name}")
        return True

    def _saved(self, _: str) -> None:
        if self._saving:
            path, self.editor.saved, self.notes, self.setup, self.sweep = self._saving
            self.path, self._saving = path.absolute(), None
            self.files.used.emit(self.path)
            self.editor.edited.emit()

    def _reopened(self, found: Reopened) -> None:
        draft = found.work.source
        with suppress(*DAMAGE):
            edited = Source.from_dict(found.work.view["draft"])
            if edited.kind in SUFFIXES and all(file.shapes is not None for file in (*edited.data, *edited.inits)):
                draft = edited
        self.path, self.files.path, self.files.folder, self._saving = found.path, None, found.path.parent, None
        self.notes, self.setup, self.sweep = found.work.notes, found.setup, found.run.sweeps if found.run else 0
        self.session.set_notes(self.notes)
        self.editor.load(draft)
        self.files.used.emit(found.path)
        if found.setup:
            self.view.restore(found.work.view, found.setup.model)
        else:
            self.files.editing.emit()


def _save(work: Work, run: Future[Any] | None, path: Path, progress: Progress) -> str:
    save_work(replace(work, run=result_of(run, progress)) if run else work, path, progress)
    return f"Saved {path}"
