"""Where a teacher writes the lesson that is attached to the work."""

from __future__ import annotations

import re
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialog, QFileDialog

from gibbs_core.atomic import replacing
from gibbs_core.course.lesson import SUFFIX
from gibbs_core.errors import InputError, Place, Progress
from gibbs_core.read.text import read_text
from gibbs_gui.course.guide import Guide
from gibbs_gui.course.sitting import Sitting, prepared
from gibbs_gui.state.tasks import Task
from gibbs_gui.widgets.code import CodeEditor
from gibbs_gui.widgets.labels import Label, button, column, row

TEMPLATE = """\
# A lesson that names no model is about the one in the window.
# The manual's page on lessons lists all that a step can set, ask and wait for.
title = "My lesson"

[[step]]
say = "Press Sweep three times, and watch each variable take its turn."
until = { sweeps = 3 }

[[step]]
say = "Will a longer run make the estimates more precise?"
choices = ["Yes", "No"]
answer = "Yes"
then = "Press End."
until = { ended = true }
reply = "Four times the draws give half the Monte Carlo error."
"""
_STEP = re.compile(r"^[ \t]*\[\[\s*step\s*\]\]", re.MULTILINE | re.IGNORECASE)


class LessonEditor(QDialog):
    """Whatever is typed belongs to the work at once, so closing this loses nothing."""

    def __init__(self, guide: Guide) -> None:
        self.writer = guide.stagehand.consent.writer
        super().__init__(self.writer.window)
        self.guide, self.document = guide, guide.document
        self.setWindowTitle("The lesson of this work")
        self.resize(640, 560)
        self.text, self.status = CodeEditor(), Label(wrap=True)
        self.text.highlighter.setDocument(None)  # which knows only the languages of models
        self.text.setAccessibleName("Lesson text")
        self.text.setLineWrapMode(CodeEditor.LineWrapMode.WidgetWidth)
        self.load = button("Load…", "Take the text from a .lesson file")
        self.export = button("Save text…", "Save the lesson alone, as a .lesson file")
        self.remove = button("Remove", "Take the lesson off this work")
        self.help = button("Help", "Open the manual at writing a lesson")
        self.try_it = button("Try it", "Start the lesson at the step that the cursor is in", primary=True)
        buttons = self.load, self.export, self.remove, self.help, self.try_it
        for each in buttons:
            each.setAutoDefault(False)
        self.setLayout(column(self.text, self.status, row(*buttons[:-1], None, self.try_it), margin=10))
        self.task = Task(self)
        self._attached: str | None = None  # the work's lesson, when it was last the text here
        self._checking, self._following = (QTimer(self, interval=wait, singleShot=True) for wait in (300, 0))
        self._checking.timeout.connect(self._check)
        self._following.timeout.connect(self._follow_work)
        self.document.changed.connect(self._following.start)
        self.text.textChanged.connect(self._edit)
        self.task.done.connect(self._show_lesson)
        self.task.failed.connect(self._show_error)
        self.load.clicked.connect(self._load)
        self.export.clicked.connect(self._export)
        self.remove.clicked.connect(self._remove)
        self.try_it.clicked.connect(self._try)

    def begin(self) -> None:
        self._attached = None if self.document.lesson is None else self.document.lesson.text
        self.text.blockSignals(True)
        self.text.setPlainText(TEMPLATE if self._attached is None else self._attached)
        self.text.blockSignals(False)
        self.show()
        self.raise_()
        self.activateWindow()
        self._check()

    def _follow_work(self) -> None:
        """Other work has another lesson, or none."""
        if self.isVisible() and self._attached != (self.document.lesson and self.document.lesson.text):
            self.hide()

    def _edit(self) -> None:
        if (text := self.text.toPlainText()) != self._attached:
            self._attached = text
            self.guide.write(text)
            self._checking.start()

    def _check(self) -> None:
        self.task.start(partial(prepared, self.text.toPlainText(), self.guide.home))

    def _show_lesson(self, sitting: Sitting) -> None:
        self.text.underline(None)
        self.try_it.setEnabled(True)
        if self._attached is None:
            self.status.say("Edit this example, or load a file, to attach a lesson to your work.", "faint")
        else:
            self.status.say(f"“{sitting.lesson.title}” is attached. Save the work, and hand that file out.", "faint")

    def _show_error(self, error: InputError) -> None:
        """A mistake in a step is marked at its key, or else at the step's first line."""
        text, place = self.text.toPlainText(), error.place
        if found := re.match(r"Step (\d+)(?:, (\w+))?", error.source):
            starts, number, place = [step.start() for step in _STEP.finditer(text)], int(found[1]), None
            if number <= len(starts):
                begin, end = starts[number - 1], [*starts, len(text)][number]
                key = re.search(rf"^[ \t]*{found[2]}\b", text[begin:end], re.MULTILINE)
                line = text.count("\n", 0, begin + (key.start() if key else 0))
                place = Place(line + 1, 1, len(text.split("\n")[line]))
        self.text.underline(place)
        self.try_it.setEnabled(False)
        self.status.say(str(error)[0].upper() + str(error)[1:], "error")

    def _try(self) -> None:
        text = self._attached = self.text.toPlainText()
        above = "\n".join(text.split("\n")[: self.text.textCursor().blockNumber() + 1])
        self.guide.try_out(text, max(len(_STEP.findall(above)) - 1, 0))
        self.hide()

    def _load(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Load a lesson", str(self.writer.folder), f"Lessons (*{SUFFIX})")
        if name:
            try:
                text = read_text(Path(name))
            except InputError as error:
                self.status.say(str(error.within(name)), "error")
            else:
                self.writer.folder = Path(name).parent
                self.text.selectAll()  # so that it can be undone
                self.text.insertPlainText(text)

    def _export(self) -> None:
        if self.writer.may_write() and (path := self.writer.ask_path("Save the lesson", "lesson", {SUFFIX: "Lesson"})):
            self.writer.write(path, partial(_write, self.text.toPlainText(), path))

    def _remove(self) -> None:
        if self._attached is None or self.writer.confirm("Lesson", "Remove the lesson from this work?"):
            self.guide.detach()
            self.hide()


def _write(text: str, path: Path, _: Progress) -> str:
    with replacing(path) as part:
        part.write_text(text, "utf-8")
    return f"Saved {path}"
