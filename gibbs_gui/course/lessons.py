"""The Lessons menu, what is remembered of the course, and which card is on show."""

from __future__ import annotations

from functools import cached_property, partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QMenu

from gibbs_core.course.lesson import course
from gibbs_core.read.gallery import gallery
from gibbs_gui.commands.actions import Actions
from gibbs_gui.course.cards import PURPOSE, LessonCard, WelcomeCard, numbered
from gibbs_gui.course.editor import LessonEditor
from gibbs_gui.course.guide import Guide
from gibbs_gui.course.pointer import Pointer
from gibbs_gui.course.sitting import Sitting
from gibbs_gui.course.stagehand import Stagehand
from gibbs_gui.files.opening import Opener
from gibbs_gui.files.store import load, store
from gibbs_gui.layout.workspace import Workspace


class Lessons(QObject):
    """With no folder, ticks last only as long as the window."""

    help_wanted = Signal(str)  # a place in the manual

    def __init__(
        self, menu: QMenu, actions: Actions, opener: Opener, workspace: Workspace, folder: Path | None
    ) -> None:
        super().__init__(menu)
        self.workspace, self.document = workspace, opener.document
        self.guide = guide = Guide(Stagehand(opener.consent, workspace.tabs))
        self.welcome, self.card = WelcomeCard(), LessonCard(guide)
        assert isinstance(actions.window, QMainWindow)
        self.pointer = Pointer(actions.window, guide, workspace, actions)
        workspace.add_lesson_cards(self.welcome, self.card)
        self._path = folder and folder / "lessons.json"
        self.ticked = self._stored_ticks()
        self._just_finished, self._skipped = "", False
        self._opened, self._asked = 0, False  # pieces of work so far, and whether the course was asked for in this one

        self.list = QMenu(self.welcome)
        self.entries = {title: self.list.addAction("") for title in course()}
        for title, entry in self.entries.items():
            entry.setData(title)
            entry.triggered.connect(self._take)
        menu.addActions(self.list.actions())
        menu.addSeparator()
        add = partial(actions.add, menu)
        self._during = [
            add("lesson on", "&Next step of the lesson", self.card.go_on, "F8", "Go on in the lesson"),
            add("lesson back", "&Previous step of the lesson", self.card.go_back, "F7", "Go back in the lesson"),
            add("lesson scene", "Set this step's &scene again", self._set_scene),
            add("lesson again", "&Restart the lesson", guide.restart, "", "Begin again, with no answers"),
        ]
        menu.addSeparator()
        self.shown = add("lesson card", "Lesson &card", self._show_card, "", "Show or put away the card", True)
        tip = "Show the joint and the algorithm, with the current line lit"
        self.algorithm = add("algorithm", "The joint and the &algorithm", self._refresh, "", tip, True)
        add("write lesson", "&Write a lesson for this work…", self._write, "", "Attach a lesson, to hand out")
        self.shown.blockSignals(True)
        self.shown.setChecked(not (self._path and load(self._path).get("put away") is True))
        self.shown.blockSignals(False)

        opener.lesson_chosen.connect(guide.open)
        guide.began.connect(self._begin)
        guide.finished.connect(self._finish)
        guide.changed.connect(self._refresh)
        self.document.changed.connect(self._refresh)
        self.document.session.discarded.connect(self._follow_work)
        self.card.answered.connect(workspace.tabs.take_focus)
        self.welcome.put_away.clicked.connect(self.shown.toggle)
        self.welcome.begin.clicked.connect(self._take_next)
        self.welcome.all.setMenu(self.list)
        self._refresh()

    @cached_property
    def editor(self) -> LessonEditor:
        editor = LessonEditor(self.guide)
        editor.help.clicked.connect(self._help)
        return editor

    @property
    def _next_title(self) -> str:
        """The first that is not ticked, looking on from the one that was just finished."""
        titles = list(course())
        first = titles.index(self._just_finished) if self._just_finished in titles else 0
        return next((title for title in titles[first:] + titles[:first] if title not in self.ticked), "")

    @property
    def _idle_card(self) -> str:
        """Unasked, the course is offered only on the first screen, so that whoever opens a file never meets it."""
        if self._asked or self.document.lesson:
            return "welcome"
        source = self.document.editor.saved
        return "offer" if self._opened <= 1 and source and source.name == next(iter(gallery())) else ""

    def _stored_ticks(self) -> set[str]:
        stored = load(self._path).get("finished") if self._path else None
        return {title for title in course() if isinstance(stored, list) and title in stored}

    def _remember(self) -> None:
        """With any ticks that another copy of the program has added."""
        if self._path:
            self.ticked |= self._stored_ticks()
            store(self._path, {"finished": sorted(self.ticked), "put away": not self.shown.isChecked()})

    def _take(self) -> None:
        entry = self.sender()
        assert isinstance(entry, QAction)
        self.guide.take(course()[entry.data()])

    def _take_next(self) -> None:
        if self.document.lesson:
            self.guide.carry_on()
        else:
            self.guide.take(course()[self._next_title])

    def _set_scene(self) -> None:
        self.guide.set_scene(reread=True)

    def _write(self) -> None:
        self.editor.begin()

    def _help(self) -> None:
        self.help_wanted.emit("lessons.md#writing-a-lesson")

    def _follow_work(self) -> None:
        self._opened, self._asked = self._opened + 1, False
        self._refresh()

    def _show_card(self, shown: bool) -> None:
        self._asked = shown
        self._remember()
        self.guide.pause(not shown)
        self._refresh()

    def _begin(self) -> None:
        self._just_finished, self._skipped = "", False
        self.shown.setChecked(True)

    def _finish(self, sitting: Sitting) -> None:
        self._asked = True
        self._just_finished = title = sitting.lesson.title
        self._skipped = sitting.mostly_skipped
        if course().get(title) == sitting.lesson.text and not self._skipped:
            self.ticked.add(title)
            self._remember()
        self._refresh()

    def _refresh(self) -> None:
        sitting = self.guide.sitting if self.shown.isChecked() else None
        for action in self._during:
            action.setEnabled(sitting is not None)
        for title, entry in self.entries.items():
            entry.setText(numbered(title, course()[title]) + ("\t✓" if title in self.ticked else ""))
        in_charge = sitting and "the model" not in self.guide.astray
        panels = sitting.step.panels if sitting and in_charge else ("step", "estimates", "verdict")
        cards = "lesson" if sitting else self._idle_card if self.shown.isChecked() else ""
        self.workspace.show_panels({*panels, cards, "algorithm" if self.algorithm.isChecked() else ""}, bool(in_charge))
        self.pointer.wanted = sitting is not None
        self.pointer.follow()
        self._offer()

    def _offer(self) -> None:
        if self.guide.sitting:
            return
        lesson, title = self.document.lesson, self._next_title
        done = f"✓ {self._just_finished}" if self._just_finished and not self._skipped else ""
        if lesson:
            action = "Go back to it" if lesson.progress else "Start it"
            text = "File > Save work keeps the lesson, and any answers, with the model."
            self.welcome.say(done or "This work has a lesson", text, action)
        elif self._skipped and title == self._just_finished:
            self.welcome.say(title, "You skipped most of this lesson, so it has no tick yet.", "Take it again")
        elif not self.ticked:
            self.welcome.say(done or "What is this for?", PURPOSE, "Start the course")
        elif title:
            text = f"You have finished {len(self.ticked)} of {len(course())}. Next: {title}"
            self.welcome.say(done or "The course", text, "Next lesson")
        else:
            self.welcome.say("✓ The course", "You have finished every lesson. File > New starts your own model.", "")
