"""Opening and saving models, and exporting draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from gibbs_core.errors import InputError, Progress
from gibbs_core.export import FORMATS, export
from gibbs_core.export.draws import Draws
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import KINDS, SUFFIXES, Source, save_source
from gibbs_core.work import SUFFIX as WORK_SUFFIX
from gibbs_gui.attach import Attacher
from gibbs_gui.share.view import WindowView
from gibbs_gui.share.work import WorkFile
from gibbs_gui.state.player import Player
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.model import ModelTab

_NEW = {
    "density": "# Declare each variable, then write the joint density. It need not be normalised.\n"
    "var x in (0, inf)\nvar y in (0, 1)\n\ndensity = x^2 * exp(-x*(1 + y))\n",
    "table": "weather/mood\thappy\tglum\nsun\t40\t10\nrain\t20\t30\n",
    "bugs": "# Give each node a distribution (~) or a formula (<-). dnorm takes a precision.\n"
    "# A node that the data holds is observed. Add data below, or drop its files here.\n"
    "model {\n  mu ~ dnorm(0, 1)\n  for (i in 1:3) {\n    y[i] ~ dnorm(mu, 1)\n  }\n}\n",
}
LONG_RUN = 60  # seconds of sampling


class Files(QObject):
    """`keep_burn_in` is whether exports include the start and the burn-in."""

    said = Signal(str)
    used = Signal(object)  # the Path of a file that was opened or saved
    editing = Signal()  # the model's text wants to be seen

    def __init__(self, window: QWidget, player: Player, editor: ModelTab, view: WindowView) -> None:
        super().__init__(window)
        self.window, self.player, self.session, self.editor = window, player, player.session, editor
        self.path: Path | None = None
        self.folder = Path.cwd()
        self.keep_burn_in = False
        self.task = Task(self)
        self.writers: list[Task] = []
        self.watch(self.task)
        self.work, self.attacher = WorkFile(self, view), Attacher(self)
        self.session.may_drop_run = self.may_drop_run
        self.session.opened.connect(self._opened)
        editor.apply_button.clicked.connect(self.apply)
        editor.run_guess.clicked.connect(self.apply_guesses)
        editor.completed.connect(editor.apply)

    @property
    def modified(self) -> bool:
        return self.editor.modified or self.session.notes != self.work.notes

    def watch(self, task: Task) -> None:
        """Take on a task that writes a file, and ends with a message for the user."""
        self.writers.append(task)
        task.done.connect(self._say)
        task.failed.connect(self.session.problem)

    def open(self, name_or_path: str, data: Sequence[Path] = (), inits: Sequence[Path] = ()) -> None:
        if self.may_drop_run("Opening another model") and self.may_drop_edits():
            self.session.open(name_or_path, data, inits)
        else:
            self.session.changed.emit()

    def ask_open(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in (WORK_SUFFIX, *KINDS))
        path, _ = QFileDialog.getOpenFileName(
            self.window, "Open", str(self.folder), f"Models and saved work ({patterns});;All files (*)"
        )
        if path:
            self.open(path)

    def new_density(self) -> None:
        self._new("density")

    def new_table(self) -> None:
        self._new("table")

    def new_bugs(self) -> None:
        self._new("bugs")

    def apply(self) -> None:
        if self.may_drop_run("Applying the model"):
            self.editor.apply()

    def apply_guesses(self) -> None:
        if self.may_drop_run("Running your version"):
            self.editor.apply_guesses()

    def resume(self, draft: Source, saved: Source, path: Path | None) -> None:
        """Put unsaved edits back in the editor."""
        self.editor.load(draft)
        self.path, self.editor.saved = path, saved
        self.editor.edited.emit()
        if self.editor.modified:
            self.editing.emit()

    def save(self) -> bool:
        return self.save_to(self.path) if self.path else self.save_as()

    def save_as(self) -> bool:
        draft = self.editor.draft
        path = draft and self.ask_path(
            "Save the model", Path(draft.name).stem, {SUFFIXES[draft.kind]: draft.kind.title()}
        )
        return bool(path and self.save_to(path))

    def save_to(self, path: Path) -> bool:
        self.editor.commit()
        draft = self.editor.draft
        assert draft is not None
        try:
            save_source(draft, path)
        except InputError as error:
            self.session.problem.emit(error)
            return False
        self.path, self.editor.saved = path, replace(draft, name=path.name)
        self.editor.edited.emit()
        self.used.emit(path.absolute())
        self.said.emit(f"Saved {path}")
        return True

    def ask_export(self) -> None:
        frame = self.player.frame
        if frame is None or not (frame.sampled.length or self.keep_burn_in):
            self.session.problem.emit(
                InputError("There are no kept draws to export yet. Press Start, and let the run pass its burn-in.")
            )
        elif self.may_write():
            kinds = {suffix: kind.title for suffix, kind in FORMATS.items()}
            if path := self.ask_path("Export the draws", self.stem("draws"), kinds):
                self.export_to(path)

    def export_to(self, path: Path) -> None:
        """All the draws that have been sampled, wherever the playhead is."""
        assert self.player.frame is not None
        self.task.start(partial(_export, self.player.frame.sampled, path, self.keep_burn_in), f"Writing {path.name}")

    def set_keep_burn_in(self, keep: bool) -> None:
        self.keep_burn_in = keep

    def ask_path(self, title: str, stem: str, kinds: dict[str, str]) -> Path | None:
        filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
        text, chosen = QFileDialog.getSaveFileName(self.window, title, str(self.folder / stem), ";;".join(filters))
        if not text:
            return None
        path = Path(text)
        if path.suffix.lower() not in (*kinds, *(() if WORK_SUFFIX in kinds else KINDS)):
            path = path.with_name(path.name + filters.get(chosen, next(iter(kinds))))
            if (
                path.exists()
                and QMessageBox.question(self.window, title, "A file of that name exists. Replace it?")
                != QMessageBox.StandardButton.Yes
            ):
                return None
        self.folder = path.parent
        return path

    def stem(self, what: str) -> str:
        return f"{Path(self.session.setup.model.name).stem}-{what}" if self.session.setup else what

    @property
    def writing(self) -> bool:
        return any(task.busy for task in self.writers)

    def may_write(self) -> bool:
        if self.writing:
            self.session.problem.emit(
                InputError("A file is still being written. Wait for it, or stop it in the status bar.")
            )
        return not self.writing

    def may_drop_run(self, action: str = "This change") -> bool:
        """Asks, if the run took long to sample. `action` begins the sentence."""
        frame = self.player.frame
        if (
            frame is None
            or frame.seconds <= LONG_RUN
            or not (self.session.setup and self.session.setup.shares_run(frame.setup))
        ):
            return True
        if self.work.setup and self.work.setup.shares_run(frame.setup) and frame.sampled.sweep <= self.work.sweep:
            return True
        buttons, (minutes, seconds) = QMessageBox.StandardButton, divmod(round(frame.seconds), 60)
        question = f"{action} will drop a run that took {minutes:,} min {seconds} s to sample. Discard its draws?"
        answer = QMessageBox.question(
            self.window, "Long run", question, buttons.Discard | buttons.Cancel, buttons.Cancel
        )
        return answer == buttons.Discard

    def may_drop_edits(self) -> bool:
        self.editor.commit()
        if not self.modified:
            return True
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self.window,
            "Unsaved changes",
            "Save your changes?",
            buttons.Save | buttons.Discard | buttons.Cancel,
        )
        if answer != buttons.Save:
            return answer == buttons.Discard
        draft, saved = self.editor.draft, self.editor.saved
        only_text = draft and saved and replace(draft, text=saved.text) == saved and not self.session.notes
        return self.save() if self.path and only_text and not self.work.path else self.work.save_and_wait()

    def may_close(self) -> bool:
        question = f"{'Your work' if self.work.task.busy else 'An export'} is still being written. Stop it and quit?"
        stop = not self.writing or QMessageBox.question(self.window, "Quit", question) == QMessageBox.StandardButton.Yes
        return stop and self.may_drop_run("Quitting") and self.may_drop_edits()

    def _say(self, message: str) -> None:
        self.said.emit(message)

    def _new(self, kind: str) -> None:
        if self.may_drop_run("Starting a new model") and self.may_drop_edits():
            source = Source(f"untitled{SUFFIXES[kind]}", kind, _NEW[kind])
            self.path = None
            self.work.forget()
            self.editor.load(source)
            self.session.begin(source)
            self.editing.emit()

    def _opened(self, source: Source, name_or_path: str) -> None:
        """A table is never saved over its original, which may hold much that the reader passed over."""
        self.path = Path(name_or_path).absolute() if name_or_path not in gallery() and source.kind != "table" else None
        if name_or_path not in gallery():
            self.folder = Path(name_or_path).absolute().parent
            self.used.emit(Path(name_or_path).expanduser().absolute())
        self.work.forget()
        self.editor.load(source)


def _export(draws: Draws, path: Path, keep_burn_in: bool, progress: Progress) -> str:
    draws = draws.with_burn_in(progress) if keep_burn_in else draws
    export(draws, path, progress)
    return f"Exported {draws.length * draws.settings.chains:,} draws to {path}"
