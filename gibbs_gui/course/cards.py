"""The card that offers the course, and the one that speaks during a lesson."""

from __future__ import annotations

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QPushButton, QSizePolicy, QToolButton, QWidget

from gibbs_core.course.lesson import course
from gibbs_core.errors import InputError, listing
from gibbs_gui.course.guide import Guide
from gibbs_gui.course.sitting import Sitting
from gibbs_gui.theme import colours
from gibbs_gui.widgets.labels import Card, Label, button, clear, column, described, holding, row
from gibbs_gui.widgets.terms import TermLabel

PURPOSE = (
    "Some distributions are too hard to work out. Gibbs sampling draws from them, one variable at a time, "
    "and averages the draws to get answers."
)


def _closer(name: str, tip: str) -> QToolButton:
    made = QToolButton(autoRaise=True)
    made.setText("✕")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setFixedSize(QSize(1, 1) * (made.fontMetrics().height() + 4))
    described(made, name, tip)
    return made


class WelcomeCard(Card):
    def __init__(self) -> None:
        super().__init__()
        self.heading, self.text = Label(role="heading", wrap=True), TermLabel()
        self.begin = button("Start the course", "Begin the next of the guided lessons. Each takes a few minutes")
        self.all = button("All lessons", "Choose a lesson")
        self.put_away = _closer("Put the lessons away", "Put this away. The Lessons menu brings it back")
        top = row(self.heading, self.put_away)
        top.setStretch(0, 1)
        self.setLayout(column(top, self.text, row(self.begin, self.all, None), margin=10, spacing=5))

    def say(self, heading: str, text: str, action: str) -> None:
        self.heading.setText(heading)
        self.text.setText(text)
        self.begin.setText(action)
        self.begin.setAccessibleName(action)
        self.begin.setVisible(bool(action))


class _Choice(QPushButton):
    """A button whose text wraps."""

    picked = Signal(str)

    def __init__(self, text: str) -> None:
        super().__init__()
        self.label = Label(text)
        self.label.setWordWrap(True)
        self.label.setMinimumWidth(40)
        self.setLayout(inside := row(self.label))
        inside.setContentsMargins(8, 4, 8, 4)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setAccessibleName(text)
        self.clicked.connect(self._pick)

    def _pick(self) -> None:
        self.picked.emit(self.label.text())


class _Progress(QWidget):
    """A dash for each step, which is filled once the step is done."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(4)
        self.done: list[bool] = []
        self.index = 0

    def paintEvent(self, event: QPaintEvent) -> None:
        c, gap = colours(), 3 if len(self.done) <= 20 else 0
        each = (self.width() + gap) / max(len(self.done), 1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            for k, done in enumerate(self.done):
                painter.setBrush(QColor(c.good if done else c.faint if k == self.index else c.line))
                painter.drawRoundedRect(QRectF(k * each, 0, each - gap, self.height()), 2, 2)


class LessonCard(Card):
    answered = Signal()

    def __init__(self, guide: Guide) -> None:
        super().__init__()
        self.guide = guide
        self.heading, self.place, self.progress = Label(role="heading", wrap=True), Label(role="faint"), _Progress()
        self.leave = _closer("Leave the lesson", "Leave this lesson")
        self.say, self.then, self.reply = TermLabel(), TermLabel(), TermLabel()
        self.mark, self.error = Label(wrap=True), Label(role="error", wrap=True)
        self.choices: list[_Choice] = []
        self._choices = column(spacing=3)
        self.entry = QLineEdit(placeholderText="Your prediction", maxLength=40)
        described(self.entry, "Your prediction", "Type a number, such as 0.25, 1/4 or 25%, and press Enter")
        self.submit = button("Answer", "Give this as your prediction")
        self._typing = holding(row(self.entry, self.submit))
        self.notice = Label(role="faint", wrap=True)
        self.restore = button("Put it back", "Set the model and its settings as this step needs them")
        astray = row(self.notice, self.restore)
        astray.setStretch(0, 1)
        self._astray = holding(astray)
        self.back = button("Previous", "Go back a step in the lesson (F7)")
        self.skip = button("Skip", "Go on without doing this step (F8)")
        self.next = button("Next", "Go on to the lesson's next step (F8)", primary=True)
        self.next.setMinimumSize(self.skip.sizeHint())
        top = row(self.heading, self.place, self.leave)
        top.setStretch(0, 1)
        body = self.say, self._choices, self._typing, self.error, self.mark, self.then, self.reply, self._astray
        self.setLayout(column(top, self.progress, *body, row(self.back, None, self.skip, self.next), margin=10))
        self._shown: object = None
        self._arriving = False
        self.entry.returnPressed.connect(self._submit)
        self.entry.textEdited.connect(self.error.hide)
        self.submit.clicked.connect(self._submit)
        self.leave.clicked.connect(guide.leave)
        self.restore.clicked.connect(self._restore)
        self.back.clicked.connect(self.go_back)
        self.skip.clicked.connect(self.go_on)
        self.next.clicked.connect(self.go_on)
        guide.changed.connect(self._refresh)
        guide.glanced.connect(self._take_keys)

    def go_on(self) -> None:
        if sitting := self.guide.sitting:
            self.guide.go_to(sitting.index + 1)

    def go_back(self) -> None:
        if sitting := self.guide.sitting:
            self.guide.go_to(sitting.index - 1)

    def _take_keys(self) -> None:
        """For a number. This waits until the scene is set, since a view takes the focus when it is shown."""
        if self._arriving and not self.guide.busy:
            self._arriving = False
            if self.entry.isVisible():
                self.entry.setFocus()

    def _restore(self) -> None:
        self.guide.set_scene()

    def _submit(self) -> None:
        self._predict(self.entry.text())

    def _predict(self, given: str) -> None:
        try:
            self.guide.predict(given)
        except InputError as error:
            self.error.setText(error.cause)
            self.error.show()
        else:
            self.answered.emit()

    def _refresh(self) -> None:
        if (sitting := self.guide.sitting) is None:
            return
        step, outcome, count = sitting.step, sitting.outcome, len(sitting.lesson.steps)
        if self._shown is not step:
            self._show_step(sitting)
        for choice in self.choices:
            choice.setVisible(sitting.asking)
        self._typing.setVisible(sitting.asking and not self.choices)
        self.mark.say(*_mark(sitting))
        self.then.setText("" if sitting.asking or outcome.done else step.then)
        self.reply.setText(outcome.reply)
        for label in (self.mark, self.then, self.reply):
            label.setVisible(bool(label.text()))
        self.notice.setText(f"You have changed {listing(self.guide.astray, 3)}.")
        self._astray.setVisible(bool(self.guide.astray))
        self.back.setEnabled(sitting.index > 0)
        self.next.setText("Next" if sitting.index + 1 < count else "Finish")
        focused = self.skip.hasFocus() or self.next.hasFocus()
        self.next.setVisible(outcome.done)
        self.skip.setVisible(not outcome.done)
        if focused:
            (self.next if outcome.done else self.skip).setFocus()
        self.progress.index = sitting.index
        self.progress.done = [
            sitting.outcomes[k].done if k in sitting.outcomes else k < sitting.index and not (own.question or own.goal)
            for k, own in enumerate(sitting.lesson.steps)
        ]
        self.progress.update()

    def _show_step(self, sitting: Sitting) -> None:
        step = self._shown = sitting.step
        self.heading.setText(numbered(sitting.lesson.title, sitting.lesson.text))
        self.place.setText(f"{sitting.index + 1} of {len(sitting.lesson.steps)}")
        self.say.setText(step.say)
        self.entry.clear()
        self._arriving = True
        self.error.hide()
        clear(self._choices)
        self.choices = [_Choice(text) for text in (step.question.choices if step.question else ())]
        before: QWidget = self.leave
        for choice in self.choices:
            self._choices.addWidget(choice)
            choice.picked.connect(self._predict)
            QWidget.setTabOrder(before, before := choice)


def numbered(title: str, text: str) -> str:
    return f"{list(course()).index(title) + 1}. {title}" if course().get(title) == text else title


def _mark(sitting: Sitting) -> tuple[str, str]:
    """The line under the question, and its role."""
    outcome, question = sitting.outcome, sitting.step.question
    if question is None or not outcome.given:
        return "✓ Done" if outcome.done and sitting.step.goal else "", "good"
    if outcome.right is None:
        return f"Your prediction: {outcome.given}", "faint"
    if outcome.right:
        near = not question.choices and outcome.given.replace("-", "−") != outcome.answer
        return f"✓ {outcome.answer} (you said {outcome.given})" if near else f"✓ {outcome.answer}", "good"
    said = "" if question.choices else f" (you said {outcome.given})"
    return f"Not quite. The answer: {outcome.answer}{said}", "bad"
