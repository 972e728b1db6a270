"""From the joint to one conditional, line by line, as a teacher would set it out."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtGui import QGuiApplication, QShowEvent

from gibbs_core.derive.board.lines import aligned
from gibbs_core.errors import Progress
from gibbs_core.model.model import Model
from gibbs_core.model.recorded import unknown_arrays
from gibbs_core.summarise.derivation import Page, pages_of
from gibbs_core.target.alone.target import TypedTarget
from gibbs_core.target.target import Target
from gibbs_gui.state.context import Context
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.blackboard import Blackboard
from gibbs_gui.widgets.choice import Choice, NameChoice
from gibbs_gui.widgets.labels import Label, button, check_box, column, holding, row, scrolling


class DerivationTab(Tab):
    key, title, help_page = "derivation", "Derivation", "derivations.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.homework = self.session.homework
        self.variable = NameChoice("Variable to derive", "Whose conditional to derive")
        self.variable.setMinimumContentsLength(8)
        self.form = Choice("Elements to derive", "The elements of this array have conditionals of several forms")
        self.form.setMinimumContentsLength(22)
        self.form.hide()
        self.hiding = check_box(
            "Homework",
            "Homework mode",
            "Hide the right conditionals everywhere until they are asked for. This is saved with the work",
        )
        self.copy = button("Copy LaTeX", "Copy the lines on show as LaTeX")
        self.board = Blackboard()
        self.next_line = button("Show the next line", "Show one more line of the derivation")
        self.answer = button("Show the answer", "Show this conditional, here and everywhere else")
        self._asking = holding(row(self.next_line, self.answer, None))
        heading = Label("The conditional of", "heading")
        bar = row(heading, self.variable, self.form, None, self.hiding, self.copy, margin=10)
        self.setLayout(column(bar, scrolling(column(self.board, self._asking, None, margin=14)), spacing=0))
        self._asking.hide()
        self.pages: list[Page] = []
        self.task = Task(self)
        self._target: Target | None = None
        self._parameters: Mapping[str, float] | None = None  # of conditionals alone, whose joint may come and go
        self._names: tuple[str, ...] = ()
        self._wanted, self._form, self._asked = "", 0, 0  # the array, which of its forms, and how many of its lines
        self.task.done.connect(self._show_pages)
        self.variable.chosen.connect(self._choose)
        self.form.activated.connect(self._choose_form)
        self.hiding.clicked.connect(self.homework.set_active)
        self.next_line.clicked.connect(self._show_next)
        self.answer.clicked.connect(self._show_answer)
        self.copy.clicked.connect(self._copy)
        self.homework.changed.connect(self._follow_homework)
        self.session.changed.connect(self._follow_session)

    def capture(self, model: Model) -> dict[str, Any]:
        return {"homework": self.homework.active, "variable": self._wanted, "form": self._form}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "homework":
            self.homework.set_active(value is True)
        elif name == "variable" and value in unknown_arrays(model.graph):
            self._wanted, self._target = value, None
            self._follow_session()
        elif name == "form":
            self._form = max(int(value), 0)

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_session()

    def _follow_session(self) -> None:
        setup = self.session.setup
        if not (setup and self.isVisible()):
            return
        parameters = setup.parameters if isinstance(setup.prepared.target, TypedTarget) else None
        if setup.prepared.target is not self._target or parameters != self._parameters:
            if self._target is None or setup.model is not self._target.model:
                self._clear()
            self._target, self._parameters = setup.prepared.target, parameters
            self._names = tuple(unknown_arrays(setup.model.graph))
            self.variable.set_names(self._names)
            self._derive(self._wanted if self._wanted in self._names else self._names[0])

    def _clear(self) -> None:
        """Another model's working must not stand under this one's name while a large model is derived."""
        self.pages = []
        for stale in (self.form, self.board, self._asking):
            stale.hide()

    def _choose(self, index: int) -> None:
        self._derive(self._names[index])

    def _derive(self, name: str) -> None:
        assert self._target is not None
        if name != self._wanted:
            self._wanted, self._form, self._asked = name, 0, 0
        self.variable.show_name(name)
        self.task.start(partial(_pages, self._target, self._parameters, name))

    def _show_pages(self, pages: list[Page]) -> None:
        self.pages, self._form = pages, self._form if self._form < len(pages) else 0
        self.form.clear()
        self.form.addItems([page.title for page in pages])
        self.form.setCurrentIndex(self._form)
        self.form.setVisible(len(pages) > 1)
        self._draw()

    def _choose_form(self, index: int) -> None:
        self._form, self._asked = index, 0
        self._draw()

    def _follow_homework(self) -> None:
        self.hiding.setChecked(self.homework.active)
        self._asked = 0
        self._draw()

    def _draw(self) -> None:
        if self.pages:
            page = self.pages[self._form]
            hidden = self.homework.hides(page.node)
            self.board.show_page(page.partly(self._asked) if hidden else page)
            self.board.show()
            self._asking.setVisible(hidden)

    def _show_next(self) -> None:
        self._asked += 1
        if self._asked >= len(self.pages[self._form].working):
            self._show_answer()
        self._draw()

    def _show_answer(self) -> None:
        self.homework.show(self.pages[self._form].node)

    def _copy(self) -> None:
        if self.board.page:
            QGuiApplication.clipboard().setText(aligned(self.board.page.lines))


def _pages(target: Target, parameters: Mapping[str, float] | None, name: str, _: Progress) -> list[Page]:
    target = target.at(parameters) if parameters else target
    return pages_of(target, unknown_arrays(target.model.graph)[name])
