"""The posterior of any one quantity, kept up with the run."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future
from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QHideEvent, QShowEvent

from gibbs_core.errors import InputError, Progress
from gibbs_core.model.model import Model
from gibbs_core.posterior import words
from gibbs_core.posterior.rao_blackwell import Glimpse
from gibbs_core.posterior.study import Posterior, Question, Study
from gibbs_core.posterior.subject import choices, subject_named
from gibbs_gui.panels.transport import Timeline
from gibbs_gui.plots.canvas import Range
from gibbs_gui.plots.posterior import PosteriorPlot
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.state.tasks import Task, result_of
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.choice import Choice, NameChoice
from gibbs_gui.widgets.labels import Label, column, holding, row
from gibbs_gui.widgets.numbers import NumberBox

LINES = {"none": "No line", "above": "P(above)", "below": "P(below)", "truth": "True value"}
_LEVEL = 95.0
_REST, _REST_FLAT_OUT = 1, 8  # times as long as the last picture took
_SOONEST, _LATEST = 0.03, 1.0  # seconds


class PosteriorTab(Tab):
    """While the run moves, each picture is of a bounded part of the draws. One of them all follows when it stops."""

    key, title, help_page = "posterior", "One quantity", "posterior.md"
    shows_steps = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.quantity = NameChoice(
            "Quantity", "A variable or a derived node: type to search. Or type any expression, such as x*y", self._take
        )
        self.level = NumberBox("Level of the interval, in per cent", "The share of the posterior that is shaded, in %")
        self.kind = Choice("Kind of interval", "Equal tails on both sides, or the values of highest density")
        self.kind.addItems(["equal-tailed", "highest density"])
        self.use = Choice("What the line shows", "The probability on one side of the line, or a true value")
        self.use.addItems(list(LINES.values()))
        self.place = NumberBox("Place of the line", "Type where the line stands, or drag it in the plot")
        self.place.setSpecialValueText(" ")
        self.kind.setMinimumContentsLength(12)
        self.use.setMinimumContentsLength(8)
        self.plot, self.timeline = PosteriorPlot(), Timeline(self.player)
        self.error = Label(role="error", wrap=True)
        self.error.hide()
        self.note = Label(role="faint", wrap=True)
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        first = row(Label("Posterior of"), self.quantity)
        first.setStretch(1, 1)
        second = row(Label("Interval"), self.level, Label("%"), self.kind, None, self.use, self.place)
        self._ordered = holding(second)  # labels have no intervals, and no sides
        layout = column(
            column(first, self.error, self._ordered, margin=8),
            self.plot,
            column(self.note, self.timeline, margin=6),
            spacing=0,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)

        self.task, self._lister = Task(self), Task(self)
        self._timer = QTimer(self, singleShot=True)
        self._study: tuple[Setup, Study] | None = None
        self._listed: tuple[Model | None, dict[str, str]] = None, {}
        self._asked: tuple[object, bool] | None = None
        self._began = self._rest_until = 0.0
        self._chosen, self._level = "", _LEVEL
        self._lines: dict[str, tuple[str, float]] = {}  # by quantity: what its line shows, and where it stands
        self._window: Range | None = None  # where the user has zoomed
        self._timer.timeout.connect(self._refresh)
        self.task.done.connect(self._show)
        self.task.failed.connect(self._fail)
        self._lister.done.connect(self._take_choices)
        self.quantity.chosen.connect(self._pick)
        self.level.edited.connect(self._set_level)
        self.kind.activated.connect(self._touch)
        self.use.activated.connect(self._set_use)
        self.place.edited.connect(self.set_line)
        self.plot.dragged.connect(self.set_line)
        self.plot.zoomed.connect(self._set_window)
        self.plot.legend.changed.connect(self._touch)
        self.player.framed.connect(self._touch)
        self.player.state_changed.connect(self._touch)
        self.analyst.listed.connect(self._offer)
        self.analyst.asked.connect(self.choose)
        self.session.model_changed.connect(self._follow_model)
        self.session.discarded.connect(self._reset)

    @property
    def name(self) -> str:
        """Until one is chosen, the first variable on the Chain tab."""
        setup = self.session.setup
        return self._chosen or (setup.model.names[self.session.pair[0]] if setup else "")

    @property
    def settled(self) -> bool:
        """Whether the picture is the final one for what is asked."""
        return not (self.task.busy or self._timer.isActive() or self._lister.busy)

    def choose(self, name: str) -> None:
        self._chosen, self._window = name, None
        self.error.hide()
        self._show_controls()

    def set_line(self, value: float) -> None:
        use = self._lines.get(self.name, ("above", 0.0))[0]
        self._lines[self.name] = use, value
        self._show_controls()

    def capture(self, model: Model) -> dict[str, Any]:
        interval = [self._level, self.kind.currentIndex() == 1]
        pieces = {
            "quantity": self._chosen,
            "interval": interval != [_LEVEL, False] and interval,
            "lines": {name: list(line) for name, line in self._lines.items()},
            "window": self._window and list(self._window),
        }
        return {name: value for name, value in pieces.items() if value}

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "quantity", str(chosen):
                self._chosen = chosen
            case "interval", [level, bool(highest)]:
                self._set_level(float(level))
                self.kind.setCurrentIndex(highest)
            case "lines", dict(lines):
                self._lines = {
                    str(name): (use, float(at))
                    for name, (use, at) in lines.items()
                    if use in list(LINES)[1:] and math.isfinite(at)
                }
            case "window", [low, high] if 1e-11 * abs(low) < high - low < 1e300:
                self._window = float(low), float(high)
        self._show_controls()

    def showEvent(self, event: QShowEvent) -> None:
        self._show_controls()

    def hideEvent(self, event: QHideEvent) -> None:
        """A long run's sorted draws are not kept for a picture that nobody sees."""
        self._timer.stop()
        self.task.cancel()
        self._asked = self._study = None
        self.plot.show_posterior(None)

    def _reset(self) -> None:
        self._chosen, self._level = "", _LEVEL
        self._lines, self._window = {}, None
        self.kind.setCurrentIndex(0)

    def _follow_model(self) -> None:
        """Dragging a datum or a number in the text makes a new model too, and the picture should then only move."""
        shown, setup = self.plot.posterior, self.session.setup
        if (
            shown
            and setup
            and (shown.subject.model.name, shown.subject.model.names) == (setup.model.name, setup.model.names)
        ):
            return
        self.task.cancel()
        self._asked = self._window = None
        self.error.hide()
        self.plot.show_posterior(None)
        self._show_controls()

    def _take_choices(self, listed: tuple[Model, dict[str, str]]) -> None:
        self._listed = listed
        self._offer()

    def _offer(self) -> None:
        estimates = self.analyst.estimates
        self.quantity.set_names([*estimates, *self._listed[1]])
        self._show_controls()

    def _pick(self, index: int) -> None:
        title = self.quantity.names[index]
        self.choose(self._listed[1].get(title, title))

    def _take(self, text: str, matched: bool) -> bool:
        """It may be a node that is not listed, or a new estimate. A word that is part of a name is a search."""
        assert self.session.setup is not None
        try:
            if subject_named(self.session.setup.prepared.target, text).address is None:
                if matched and text.isalnum():
                    return False
                self.analyst.add_estimate(text)
        except InputError as error:
            if not matched:
                self.error.setText(error.cause)
                self.error.show()
            return False
        self.choose(text)
        return True

    def _set_level(self, level: float) -> None:
        self._level = level if 0 < level < 100 else self._level
        self._show_controls()

    def _set_use(self, index: int) -> None:
        shown, line = self.plot.posterior, self._lines.pop(self.name, None)
        if index:
            self._lines[self.name] = (
                list(LINES)[index],
                line[1] if line else words.round_middle(shown) if shown else 0.0,
            )
        self._show_controls()

    def _set_window(self, window: Range | None) -> None:
        self._window = window
        self._touch()

    def _show_controls(self) -> None:
        if not (self.isVisible() and (setup := self.session.setup)):
            return
        use, at = self._lines.get(self.name, ("none", math.nan))
        self.quantity.show_name(setup.model.categories.title(self.name))
        self.level.show_value(self._level)
        self.use.setCurrentIndex(list(LINES).index(use))
        self.place.show_value(at)
        self.plot.show_line(None if use == "none" else at, use != "below", use == "truth")
        self._touch()

    def _touch(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            rest = self._rest_until - time.monotonic() if self.player.running else 0
            self._timer.start(round(1000 * max(rest, _SOONEST)))

    def _question(self, setup: Setup) -> Question:
        plot, shown = self.plot, self.plot.posterior
        return Question(
            self.name,
            self._level / 100,
            self.kind.currentIndex() == 1,
            plot.line,
            plot.above,
            self._window,
            plot.legend.shows("prior"),
            not setup.prepared.guessed and (plot.legend.shows("mean") or plot.legend.shows("conditional")),
            shown.window if shown and shown.question.name == self.name else None,
        )

    def _refresh(self) -> None:
        frame = self.player.frame
        if frame is None or frame.setup.prepared is not getattr(self.session.setup, "prepared", None):
            return
        setup, steps, shown = frame.setup, frame.snapshot.view.steps, self.plot.posterior
        if self._listed[0] is not setup.model:
            self._listed = setup.model, self._listed[1]
            self._lister.start(partial(_list, setup.model))
        question = self._question(setup)
        subject = setup, steps, frame.exact, question
        seen = self._asked is not None and self._asked[0] == subject
        if self.task.busy and (seen or not (self._asked and self._asked[1])):
            return  # only a full picture is worth cutting short
        if seen and (self.player.running or not shown or shown.complete or self._asked == (subject, True)):
            return
        if self._study is None or self._study[0] != setup:
            self._study = setup, Study()
        study = self._study[1]
        # While a slider is dragged, the frame's run has already gone, and asking for it would bring it back.
        look = partial(Glimpse.of, steps, not study.starts)
        glimpse = self.player.worker.lend(setup, look) if setup == self.session.setup else None
        self._asked, self._began = (subject, seen), time.monotonic()
        self.task.start(partial(_work, study, frame, glimpse, question, seen))

    def _show(self, result: tuple[Frame, Posterior]) -> None:
        (frame, posterior), now = result, time.monotonic()
        self._rest_until = now + min((_REST_FLAT_OUT if frame.behind else _REST) * (now - self._began), _LATEST)
        self.plot.at_work = frame.snapshot.view.steps < frame.setup.total_steps
        self.plot.show_posterior(posterior, posterior.question.window == self._window)
        guessed = " These draws are from your own conditionals." if frame.setup.prepared.guessed else ""
        self.note.say(words.notes(posterior) + guessed, "faint")
        self._ordered.setHidden(bool(posterior.subject.levels.labels))
        low, high = posterior.window
        self.place.setSingleStep(max(10.0 ** math.floor(math.log10((high - low) / 20)), posterior.sample.integer))
        self._touch()

    def _fail(self, error: InputError) -> None:
        self.plot.show_posterior(None)
        self.note.say(error.cause, "error")
        self._touch()


def _list(model: Model, _: Progress) -> tuple[Model, dict[str, str]]:
    return model, choices(model)


def _work(
    study: Study, frame: Frame, lent: Future[Glimpse] | None, question: Question, full: bool, progress: Progress
) -> tuple[Frame, Posterior]:
    glimpse = result_of(lent, progress) if lent else Glimpse(frame.draws.front)
    return frame, study.posterior(frame.draws, glimpse, frame.exact, question, full, progress)
