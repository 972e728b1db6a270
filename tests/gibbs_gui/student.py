"""A student who does what each step of a lesson asks, through the control that the lesson points at."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from gibbs_core.course.answers import Figure
from gibbs_core.course.lesson import course

# What no condition spells out: the student's own typing.
EDITS = {
    "y": lambda text: text + "guess y ~ normal(mean = 1/(x + 1), var = 1/(2*(x + 1)))\n",
    "mean(x": lambda text: text.replace("beta * x[i]", "beta * (x[i] - mean(x[]))"),
}


def click(widget, *point):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, *point)


class Student:
    def __init__(self, app):
        self.app, self.window, self.lessons = app, app.window, app.window.lessons
        self.guide, self.card, self.pointer = self.lessons.guide, self.lessons.card, self.lessons.pointer

    @property
    def sitting(self):
        return self.guide.sitting

    def settle(self):
        """Until the guide has looked at a window that is at rest."""
        for _ in range(2):
            self.app.until(self._at_rest)
            self.app.settle()
            self.guide._glance()

    def _at_rest(self):
        self.guide._glance()  # sooner than its timer would
        return not self.guide.busy and not self.app.session.loader.busy

    def begin(self, number):
        self.lessons.entries[list(course())[number - 1]].trigger()
        self.settle()

    def go_on(self):
        click(self.card.next if self.sitting.outcome.done else self.card.skip)
        self.settle()

    def predict(self, given=None):
        question = self.sitting.step.question
        if question.choices:
            click(self.card.choices[question.choices.index(given or question.answer)])
        else:
            assert given or not isinstance(question.answer, Figure)
            self.app.type(self.card.entry, given or str(question.answer))
        self.settle()

    def act(self):
        for _ in range(60):
            if self.sitting.outcome.done:
                return
            assert not self.guide.astray
            name = self.guide.unmet[0]
            wanted = self.sitting.step.goal.wanted[name]
            self.app.until(lambda: self.pointer.control)
            assert self.pointer.isVisible()
            self._use(self.pointer.control, name, wanted)
            self.settle()
        raise AssertionError(f"The step never noticed {self.guide.unmet}")

    def _use(self, control, name, wanted):
        app, tabs = self.app, self.window.tabs
        if name == "tab":
            click(control, control.mapFrom(self.window, self.pointer.geometry().center()))
        elif name in ("text", "guess") and control is tabs.editor.editor:
            control.setPlainText(EDITS[wanted](control.toPlainText()))
            app.until(lambda: name == "text" or tabs.editor.right_guesses)
        elif name == "node":
            app.until(lambda: control.isEnabled() and control.count())
            pick(control, next(k for k in range(control.count()) if control.itemText(k).partition("[")[0] == wanted))
        elif name == "scheme":
            pick(control, control.findData(wanted))
        elif name == "start":
            for variable, span in wanted.items():
                app.type(control.fields[variable], str(span.first_of()))
        elif name == "parameters":
            app.type(control, str(next(iter(wanted.values())).first_of()))
        elif name == "estimate":
            app.type(control, wanted.replace(" ", ""))
        elif name in self.window.workspace.settings.boxes:
            app.type(control, str(round(wanted.first_of())))
        elif name == "verdict" and app.player.at_end:
            if not app.analysis().report.verdict.ok:
                click(self.window.workspace.verdict.remedy)
        elif self.sitting.step.point == "play":
            click(control)
            app.player.set_speed(300)
            app.until(lambda: self.sitting.outcome.done)
            assert not app.player.playing
            app.player.set_speed(None)
        else:
            click(control)
            app.player.seek(app.player.reached)  # no need to watch the step's animation


def pick(box, index):
    box.setCurrentIndex(index)
    box.activated.emit(index)
