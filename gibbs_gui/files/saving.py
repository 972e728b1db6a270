"""Saving the whole piece of work, or the model's text alone."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEventLoop, QObject

from gibbs_core.errors import InputError, Progress
from gibbs_core.overwrite import refuse_input, refuse_loss
from gibbs_core.read.models import KINDS, SUFFIXES, Source, save_source
from gibbs_core.work import SUFFIX, save_work
from gibbs_gui.files.document import Capture, Saved
from gibbs_gui.files.writing import Buttons, Writer, ask
from gibbs_gui.state.loading import stamp_of
from gibbs_gui.state.tasks import Task


@dataclass(frozen=True)
class _Written:
    before: Saved
    after: Saved
    draft: Source


@dataclass(frozen=True)
class _Withheld:
    """The file holds something that this work does not."""

    before: Saved
    path: Path
    why: str


class Saver(QObject):
    def __init__(self, writer: Writer) -> None:
        super().__init__(writer)
        self.writer, self.document = writer, writer.document
        self.session, self.editor = writer.session, writer.document.editor
        self.task = Task(self)
        self.task.done.connect(self._done)
        writer.watch(self.task)

    def save(self) -> bool:
        """Returns whether saving has begun."""
        return self.save_to(self.document.saved.path) if self.document.saved.path else self.save_as()

    def save_as(self) -> bool:
        if self.editor.saved is None or not self.writer.may_write():
            return False
        stem = (self.document.saved.path or Path(self.editor.saved.name)).stem
        path = self.writer.ask_path("Save the work", stem, {SUFFIX: "Gibbs GUI work"})
        return bool(path and self.save_to(path))

    def save_and_wait(self) -> bool:
        """For when the work is about to be dropped. Returns whether it is safe."""
        before, loop = self.document.saved, QEventLoop()
        self.task.busy_changed.connect(loop.quit)
        if self.save():
            while self.task.busy:
                loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
        return self.document.saved is not before

    def save_to(self, path: Path, knowingly: bool = False) -> bool:
        """`knowingly` is whether the user has agreed to lose what the file holds."""
        self.editor.commit()
        if not self.writer.may_write() or not (capture := self.document.capture()):
            return False
        self.writer.write(path, partial(_save, capture, self.document.saved, path.absolute(), knowingly), self.task)
        return True

    def save_text(self) -> bool:
        path = self.document.model_path
        return self.save_text_to(path) if path else self.save_text_as()

    def save_text_as(self) -> bool:
        if (draft := self.editor.draft) is None:
            return False
        kinds = {SUFFIXES[draft.kind]: draft.kind.title()}
        path = self.writer.ask_path("Save the model", Path(draft.name).stem, kinds, KINDS)
        return bool(path and self.save_text_to(path))

    def save_text_to(self, path: Path) -> bool:
        self.editor.commit()
        draft, path = self.editor.draft, path.absolute()
        assert draft is not None
        own = draft.kind != "table" or path == self.document.model_path
        try:
            refuse_input(path, replace(draft, name="") if own else draft, self.document.inputs)
            save_source(draft, path)
        except InputError as error:
            self.session.problem.emit(error)
            return False
        self.document.model_path, self.editor.saved = path, replace(draft, name=path.name)
        self._announce(path)
        return True

    def _done(self, result: _Written | _Withheld) -> None:
        if result.before is not self.document.saved:  # other work has been opened meanwhile
            if isinstance(result, _Withheld):
                self.session.problem.emit(InputError(f"The work was not saved. {result.why}"))
        elif isinstance(result, _Withheld):
            self._ask(result)
        else:
            self.document.saved, self.document.recovered, self.editor.saved = result.after, False, result.draft
            assert result.after.path is not None
            self._announce(result.after.path)

    def _ask(self, withheld: _Withheld) -> None:
        question = f"{withheld.why}\n\nReplace it, and lose that? Choose No to save under another name."
        choices = Buttons.Yes | Buttons.No | Buttons.Cancel
        answer = ask(self.writer.window, "Save the work", question, choices, Buttons.No)
        if answer == Buttons.Yes:
            self.save_to(withheld.path, knowingly=True)
        elif answer == Buttons.No:
            self.save_as()

    def _announce(self, path: Path) -> None:
        self.document.used.emit(path)
        self.document.changed.emit()
        self.writer.said.emit(f"Saved {path}")


def _save(capture: Capture, before: Saved, path: Path, knowingly: bool, progress: Progress) -> _Written | _Withheld:
    """The work's own file takes any edit, so long as no one else has written it and none of its draws is lost."""
    work, run, sweeps = capture.complete(progress)
    own = path == before.path and stamp_of(path) == before.stamp
    continued = not before.sweeps or (run is not None and before.run is not None and before.run() is run)
    if not knowingly and not (own and continued):
        try:
            refuse_loss(path, work)
        except InputError as error:
            why = error.cause.partition(" Choose another name")[0]
            return _Withheld(before, path, why.replace(f"Cannot replace {path}: it", path.name))
    save_work(work, path, progress)
    kept = weakref.ref(run) if run else None
    after = Saved(path, stamp_of(path), work.notes, work.estimates, capture.setup, sweeps, kept, work.fits, work.lesson)
    return _Written(before, after, capture.draft)
