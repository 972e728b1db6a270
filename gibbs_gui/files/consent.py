"""The questions that are asked before edits or a long run are dropped."""

from __future__ import annotations

from dataclasses import replace

from PySide6.QtWidgets import QMessageBox

from gibbs_gui.files.saving import Saver
from gibbs_gui.files.writing import Buttons

LONG_RUN = 10  # seconds of sampling


class Consent:
    def __init__(self, saver: Saver) -> None:
        self.saver, self.writer, self.document = saver, saver.writer, saver.document
        self.document.session.may_drop_run = self.may_drop_run

    def may_drop_run(self, action: str) -> bool:
        """Asks, if the run took long to sample. `action` begins the sentence."""
        frame, setup = self.document.player.frame, self.document.session.setup
        current = frame is not None and setup is not None and setup.shares_run(frame.setup)
        if frame is None or not current or frame.seconds <= LONG_RUN or self.document.run_is_saved:
            return True
        minutes, seconds = divmod(round(frame.seconds), 60)
        took = f"{minutes:,} min {seconds} s" if minutes else f"{seconds} s"
        question = f"{action} will drop a run that took {took} to sample. Discard its draws?"
        choices = Buttons.Discard | Buttons.Cancel
        answer = QMessageBox.question(self.writer.window, "Long run", question, choices, Buttons.Cancel)
        return answer == Buttons.Discard

    def may_drop_work(self, action: str) -> bool:
        return self.may_drop_run(action) and self._may_drop_edits()

    def may_close(self) -> bool:
        question = f"{'Your work' if self.saver.task.busy else 'An export'} is still being written. Stop it and quit?"
        return (not self.writer.busy or self.writer.confirm("Quit", question)) and self.may_drop_work("Quitting")

    def _may_drop_edits(self) -> bool:
        document, editor = self.document, self.document.editor
        editor.commit()
        if not document.modified:
            return True
        choices = Buttons.Save | Buttons.Discard | Buttons.Cancel
        answer = QMessageBox.question(
            self.writer.window, "Unsaved changes", "Save your changes?", choices, Buttons.Save
        )
        if answer != Buttons.Save:
            return answer == Buttons.Discard
        draft, saved = editor.draft, editor.saved
        only_text = draft and saved and replace(draft, text=saved.text) == saved and not document.session.notes
        if document.model_path and only_text and not (document.saved.path or document.recovered):
            return self.saver.save_text()
        return self.saver.save_and_wait()
