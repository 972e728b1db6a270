"""The model's text or table, checked and typeset as it is edited."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget

from gibbs_core.errors import InputError, Progress
from gibbs_core.read import density_text
from gibbs_core.read.bugs.model import names_lacking
from gibbs_core.read.cells import join_cells, split_cells
from gibbs_core.read.data.images import is_image
from gibbs_core.read.image_data import with_data
from gibbs_core.read.language import source_of_text
from gibbs_core.read.models import Source
from gibbs_core.summarise.explain import MOST_LISTED, first_formulas
from gibbs_core.summarise.homework import hint
from gibbs_core.target.alone.answer import Compatibility
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.guesses import Check, check_guesses
from gibbs_core.target.opening import open_target
from gibbs_core.target.target import Target
from gibbs_gui.panels.data import Attached, DataPanel
from gibbs_gui.state.context import Context
from gibbs_gui.state.loading import kept_parameters
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.code import CodeEditor
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.grid import GridEditor
from gibbs_gui.widgets.labels import Label, button, clear, column, holding, row, scrolling
from gibbs_gui.widgets.reader import Reader
from gibbs_resources import manual

_HINTS = {
    "density": "To check a conditional of your own, add a line such as: guess x ~ normal(mean = y/2, var = 0.75)",
    "conditionals": "With no density, the conditionals are run as typed, in this order.",
    "table": "Type in the cells, or paste from a spreadsheet. The corner names the variables: rows/columns.",
    "network": "Edit the nodes and their tables here. To observe a state, click it under Chain > Network.",
    "bugs": "To check a conditional of your own, add a line such as: guess b ~ gamma(shape = 1 + sum(y), rate = n)",
}
_PAGES = {"density": "models.md", "table": "models.md#tables", "bugs": "from-jags.md", "network": "networks.md"}
_AS_DATA = "This sheet is read as a table of joint probabilities or counts. Are its rows observations instead?"
_OTHER_LANGUAGE = {
    ("density", "bugs"): "This text is BUGS, but the model is a density. Paste it into File > New > BUGS model.",
    ("bugs", "density"): "This text is a density, but the model is BUGS. Paste it into File > New > Density.",
}


@dataclass(frozen=True)
class Reading:
    target: Target
    checks: list[Check]
    formulas: tuple[tuple[str, ...], ...]
    compatibility: Compatibility | None  # of conditionals alone


@dataclass(frozen=True)
class Mistake:
    error: InputError
    lacking: list[str]  # names that the data has yet to supply


class ModelTab(Tab):
    """The draft here reaches the sampler only through Apply, so an error leaves the running model alone."""

    key, title = "model", "Text"
    applied = Signal()
    edited = Signal()

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        session = self.session
        self.saved: Source | None = None  # what the draft would be again if it were opened afresh
        self.editor, self.grid = CodeEditor(), GridEditor()
        self.apply_button = button("Apply", "Derive, compile and use this model (Ctrl+Enter)", primary=True)
        self.run_guess = button("Run my version", "Sample from your own conditionals, over the true contours")
        self.syntax = button("Syntax", "Show how to write a model of this kind. F1 has the rest")
        self.syntax.setCheckable(True)
        self.sheet = Reader("Syntax", margin=10)
        self.status = Label(wrap=True)
        self.formulas = [Formula() for _ in range(MOST_LISTED)]
        self.conditionals = holding(column(Label("The conditionals", "heading"), *self.formulas))
        self._reading: Reading | None = None
        self.data = DataPanel()
        self.data.hide()
        self.notes = Label(role="faint", wrap=True)
        self.notes.hide()
        self.use_as_data = button("Use as data", "Start a BUGS model, with this file's columns as its data")
        offer = row(Label(_AS_DATA, wrap=True), self.use_as_data)
        offer.setStretch(0, 1)
        self.sheet_offer = holding(offer)
        self.sheet_offer.hide()
        self.checks = column(spacing=3)
        self.task = Task(self)
        self._applying = self._apply_when_ready = False
        self._refused: Source | None = None  # the text that the banner is about
        self._parameters: object = None
        self._running: Source | None = None
        session.has_unapplied_text = self._is_unapplied
        self._editors = QStackedWidget()
        self._editors.addWidget(self.editor)
        self._editors.addWidget(self.grid)
        bar = row(self.status, self.syntax, self.run_guess, self.apply_button)
        bar.setStretch(0, 1)
        upper = column(self._editors, bar, margin=8)
        upper.setStretch(0, 1)
        splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        splitter.addWidget(holding(upper))
        lower = column(self.sheet_offer, self.checks, self.data, self.notes, self.conditionals, None, margin=10)
        self._lower = QStackedWidget()
        self._lower.addWidget(scrolling(lower))
        self._lower.addWidget(self.sheet)
        splitter.addWidget(self._lower)
        splitter.setSizes([5200, 4800])
        self.setLayout(column(splitter))
        self.syntax.toggled.connect(self._show_syntax)
        self._show_findings()
        self._timer = QTimer(self, interval=300, singleShot=True)
        self._timer.timeout.connect(self._read)
        self.editor.textChanged.connect(self._touch)
        self.grid.cells.edited.connect(self._touch)
        self.data.edited.connect(self._touch)
        self.grid.refused.connect(self._show_error)
        self.task.done.connect(self._show_reading)
        self.task.failed.connect(self._show_error)
        session.model_changed.connect(self._follow_session)
        session.changed.connect(self._follow_parameters)
        session.loader.failed.connect(self._not_applied)
        session.homework.changed.connect(self._show_findings)

    @property
    def draft(self) -> Source | None:
        if self.saved is None:
            return None
        is_table = self.saved.kind == "table"
        text = join_cells(self.grid.cells.rows, "\t") if is_table else self.editor.toPlainText()
        return replace(self.saved, text=text, data=self.data.attached.data, inits=self.data.attached.inits)

    @property
    def modified(self) -> bool:
        return self.draft != self.saved

    @property
    def right_guesses(self) -> tuple[str, ...]:
        return tuple(check.variable for check in self._reading.checks if check.right) if self._reading else ()

    def load(self, source: Source) -> None:
        self.saved, self._applying, self._apply_when_ready = source, False, False
        self._refused = self._reading = None
        self._running = self.session.current.prepared.source if self.session.current else None
        self.task.cancel()
        self.status.say("", "faint")  # all that was said was of another model
        self.editor.underline(None)
        self.data.show_lacking(())
        self.sheet_offer.hide()
        self.notes.hide()
        self._show_findings()
        self.data.show_files(Attached(source.data, source.inits))
        self.data.setVisible(source.takes_data)
        self._editors.setCurrentWidget(self.grid if source.kind == "table" else self.editor)
        if source.kind == "table":
            self.grid.cells.load(split_cells(source.text, "\t"))
        else:
            self.editor.highlighter.kind = source.kind
            self.editor.setPlainText(source.text)
        self.saved, self.help_page = self.draft, _PAGES[source.kind]
        self._show_syntax()
        self._touch()

    def attach(self, new: Attached) -> None:
        self.task.cancel()
        pictures = [file for file in new.data if is_image(file.name)]
        attached = self.data.attached.joined(replace(new, data=tuple(f for f in new.data if f not in pictures)))
        if pictures and self.draft:
            attached = replace(attached, data=with_data(replace(self.draft, data=attached.data), pictures))
        self.data.show_files(attached)
        self._apply_when_ready = self.session.waiting or bool(pictures)

    def commit(self) -> None:
        self.grid.commit()

    def apply(self) -> None:
        self._use(guessed=False)

    def apply_guesses(self) -> None:
        self._use(guessed=True)

    def take_focus(self) -> None:
        (self._editors.currentWidget() or self).setFocus()

    def showEvent(self, event: QShowEvent) -> None:
        self._read()

    def _show_syntax(self) -> None:
        if self.syntax.isChecked() and self.saved:
            texts = {section.heading.lower(): section.text for section in manual.sections("syntax.md")}
            self.sheet.show_excerpt(texts[self.saved.kind])
        self._lower.setCurrentIndex(self.syntax.isChecked())

    def _use(self, guessed: bool) -> None:
        self.commit()
        if draft := self.draft:
            self._applying = True
            self.syntax.setChecked(False)  # which would hide the checks of any guesses
            self._timer.stop()  # checking the text again would only hold up the first draw
            self.task.cancel()
            self.session.use(draft, guessed)

    def _is_unapplied(self) -> bool:
        """By its words, since the editor changes some kinds of space."""
        return bool(self._running and (draft := self.draft) and draft.text.split() != self._running.text.split())

    def _follow_cards(self) -> None:
        """The draft takes on the evidence and the tables that are changed in the network view."""
        assert self.session.setup is not None
        was_applied, now = self._running and not self._is_unapplied(), self.session.setup.prepared.source
        before, self._running = self._running, now
        if self.saved and self.saved.kind == now.kind and not self.session.waiting:
            self.saved = replace(self.saved, evidence=now.evidence)
            if now.kind == "network" and was_applied and before and before.text != now.text:
                self.editor.replace_text(now.text)

    def _follow_session(self) -> None:
        self._follow_cards()
        if self._applying:
            self._applying = False
            assert self.session.setup is not None
            if self.session.setup.prepared.guessed or not self.session.setup.prepared.wrong_guess:
                self.applied.emit()
        self._timer.start()

    def _follow_parameters(self) -> None:
        if (setup := self.session.setup) and setup.parameters != self._parameters:
            self._parameters = setup.parameters
            self._timer.start()

    def _not_applied(self, error: InputError) -> None:
        if self._applying:
            self._applying, self._refused = False, self.draft
            self._show_error(error)

    def _touch(self) -> None:
        self._timer.start()
        self.edited.emit()

    def _read(self) -> None:
        if (draft := self.draft) and self.isVisible():
            self.task.start(partial(_read, draft, self.session.current))

    def _show_reading(self, reading: Reading | Mistake) -> None:
        assert self.saved is not None
        ready, self._apply_when_ready = self._apply_when_ready, False
        self.data.show_lacking(reading.lacking if isinstance(reading, Mistake) else ())
        if isinstance(reading, Mistake):
            self._show_error(reading.error)
            return
        if self._refused and self._refused != self.draft:
            self._refused = None
            self.session.problem.emit(None)
        if ready:
            self.apply()  # the model was waiting for its data
        listed = {
            f"{file.name}: {note}"
            for file in (*self.data.attached.data, *self.data.attached.inits)
            for note in file.notes
        }
        self.notes.setText(" ".join(note for note in reading.target.model.notes if note not in listed))
        self.notes.setVisible(bool(self.notes.text()))
        self.editor.underline(None)
        running = self.session.setup and self.session.setup.prepared.source == self.draft
        kind = "conditionals" if reading.compatibility else self.saved.kind
        self.status.say(_HINTS[kind] if running else "The model is valid. Apply it to sample from it.", "faint")
        self._reading = reading
        self._show_findings()

    def _show_findings(self) -> None:
        """The checks of the guesses, and the first conditionals, as far as homework allows."""
        homework, reading = self.session.homework, self._reading
        self.run_guess.setVisible(bool(reading and reading.checks))
        clear(self.checks)
        for check in reading.checks if reading else ():
            verdict = f"Your guess for {check.variable} is {'right' if check.right else 'wrong'}."
            self.checks.addWidget(Label(verdict, "good" if check.right else "bad"))
            self.checks.addWidget(Label(hint(check) if homework.hides(check.variable) else check.why, wrap=True))
        if reading and (found := reading.compatibility):
            self.checks.addWidget(Label(found.heading, "good" if found.compatible else "bad", wrap=True))
            self.checks.addWidget(Label(found.why, wrap=True))
        shown = reading.formulas if reading and not homework.active else ()
        self.conditionals.setVisible(bool(shown))
        for k, formula in enumerate(self.formulas):
            formula.show_pieces(shown[k] if k < len(shown) else ())

    def _show_error(self, error: InputError) -> None:
        self.editor.underline(error.place)
        self.status.say(f"{str(error.place).capitalize()}: {error.cause}" if error.place else error.cause, "error")
        self.notes.hide()
        self._reading = None
        self._show_findings()


def _read(source: Source, running: Setup | None, progress: Progress) -> Reading | Mistake:
    try:
        target = _target(source, running)
        found = target.compatibility if isinstance(target, TypedTarget) else None
        return Reading(target, check_guesses(target, progress), first_formulas(target), found)
    except InputError as error:
        with suppress(InputError):
            if source.kind != "table" and (
                advice := _OTHER_LANGUAGE.get((source.kind, source_of_text(source.text).kind))
            ):
                return Mistake(InputError(advice), [])
        return Mistake(error, _lacking(source) if source.takes_data else [])


def _target(source: Source, running: Setup | None) -> Target:
    """At the parameters that are on show."""
    if running and running.prepared.source == source and running.prepared.target.parameters == running.parameters:
        return running.prepared.target
    if running and (kept := kept_parameters(running, source)):
        with suppress(InputError):  # the new text may not allow the old values
            return open_target(source, kept)
    return open_target(source.without_stale_evidence())


def _lacking(source: Source) -> list[str]:
    with suppress(InputError):
        lacking = names_lacking if source.kind == "bugs" else density_text.names_lacking
        return lacking(source.text, (name for file in source.data for name in file.shapes))
    return []
