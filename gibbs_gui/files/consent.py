"""The questions that are asked before edits or a long run are dropped."""

from __future__ import annotations

from dataclasses import replace

from gibbs_core.work import KeptFit
from gibbs_core.work.kept import LONG_RUN, same_text
from gibbs_gui.files.saving import Saver
from gibbs_gui.files.writing import Buttons, ask


class Consent:
    def __init__(self, saver: Saver) -> None:
        self.saver, self.writer, self.document = saver, saver.writer, saver.document
        self.document.session.may_drop_run = self.may_drop_run
        self.document.session.may_change_model = self.may_change_model
        self.document.fits.may_return = self.may_return

    def may_change_model(self, action: str) -> bool:
        return self.document.fits.keeps_run or self.may_drop_run(action)

    def may_return(self, fit: KeptFit) -> bool:
        """The editor's text gives way to the fit's. It is safe in a file, or in a fit that is or will be kept."""
        document, fits, setup = self.document, self.document.fits, self.document.session.setup
        document.editor.commit()
        safe = [other.work.source for other in fits.kept] + (
            [setup.prepared.source] if setup and fits.keeps_run else []
        )
        draft = document.editor.draft
        in_file = not document.editor.modified and not (document.saved.path or document.recovered)
        if draft and not in_file and not any(same_text(draft, source) for source in safe):
            question = f"No kept fit has the model that is now in the editor. Replace it with that of “{fit.name}”?"
            if not self.writer.confirm("Go back", question):
                return False
        return self.may_change_model("Going back")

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
        answer = ask(self.writer.window, "Long run", question, choices, Buttons.Cancel)
        return answer == Buttons.Discard

    def may_drop_work(self, action: str) -> bool:
        return self.may_drop_run(action) and self._may_drop_edits()

    def may_close(self) -> bool:
        question = f"{'Your work' if self.saver.task.busy else 'An export'} is still being written. Stop it and quit?"
        return (not self.writer.busy or self.writer.confirm("Quit", question)) and self.may_drop_work("Quitting")

    def _may_drop_edits(self) -> bool:
        document, editor = self.document, self.document.editor
        editor.commit()
        document.fits.settle()
        if not document.modified:
            return True
        choices = Buttons.Save | Buttons.Discard | Buttons.Cancel
        question = "Save your changes, and the kept fits?" if document.has_unsaved_fits else "Save your changes?"
        answer = ask(self.writer.window, "Unsaved changes", question, choices, Buttons.Save)
        if answer != Buttons.Save:
            return answer == Buttons.Discard
        draft, saved = editor.draft, editor.saved
        only_text = draft and saved and replace(draft, text=saved.text) == saved and not document.session.notes
        whole = document.saved.path or document.recovered or document.has_unsaved_fits or document.has_unsaved_lesson
        if document.model_path and only_text and not whole:
            return self.saver.save_text()
        return self.saver.save_and_wait()
