"""Beside the plot: the conditional being drawn from, with the numbers of the moment."""

from __future__ import annotations

from itertools import accumulate

from gibbs_core.errors import listing
from gibbs_core.summarise.explain import MOST_LISTED
from gibbs_core.summarise.step import Step
from gibbs_core.target.alone.target import TypedTarget
from gibbs_gui.plots.move import MOVE_BEGINS
from gibbs_gui.state.homework import Homework
from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Card, Label, button, column, holding, row

_MARGIN = 10
_MOST_LINES = 18  # of text that the list of conditionals may take up


class StepPanel(Card):
    """At the start, and when steps come too fast to follow, it lists the conditionals instead."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.heading = Label("The conditionals", "heading", wrap=True)
        self.method = Label(role="faint", wrap=True)
        self.formula = Formula(narrow=True)
        self.numbers = Label(wrap=True)
        self.outcome = Label(role="conditional", wrap=True)
        self.listed = [Formula(narrow=True) for _ in range(MOST_LISTED)]
        self.answer = button("Show the answer", "Show the conditional that this step draws from")
        self._working = holding(column(self.formula, self.numbers))
        self._asking = holding(row(self.answer, None))
        self._one = holding(column(self._working, self._asking, self.outcome))
        owner = player.parent()  # an animation's stage stands in for the player, and has no session of its own
        self._player, self._homework = player, (owner.findChild(Homework) if owner else None) or Homework(self)
        self.stored = Label(wrap=True)
        self._all = holding(column(*self.listed))
        self._step: Step | None = None
        self._in_flight, self._whose = False, ""
        self.setLayout(
            column(self.heading, self.method, self.stored, self._one, self._all, None, margin=_MARGIN, spacing=5)
        )
        self.setMinimumHeight(13 * self.fontMetrics().height())
        player.framed.connect(self._show_frame)
        player.animated.connect(self._animate)
        self._homework.changed.connect(self._refresh)
        for formula in self.listed:
            formula.typeset.connect(self._refresh)
        self.answer.clicked.connect(self._show_answer)

    def _refresh(self) -> None:
        if self._player.frame:
            self._show_frame(self._player.frame)

    def _show_answer(self) -> None:
        if self._step:
            self._homework.show(*self._step.arrays)

    def _show_frame(self, frame: Frame) -> None:
        step, prepared = frame.snapshot.step, frame.setup.prepared
        self._step, self._in_flight = step, frame.snapshot.view.in_flight
        self._whose = "As typed." if isinstance(prepared.target, TypedTarget) else "Your guess."
        self._one.setVisible(step is not None)
        self._all.setVisible(step is None and not self._homework.active)
        view, stored = frame.snapshot.view, frame.snapshot.stored
        as_stored = stored is not None and stored.covers(view.steps + view.in_flight)
        self.stored.setVisible(as_stored)
        self.method.setVisible(not as_stored)
        if step:
            self._show_step(step)
            return
        self.heading.setText("Your conditionals" if prepared.guessed else "The conditionals")
        for i, formula in enumerate(self.listed):
            formula.show_pieces(prepared.formulas[i] if i < len(prepared.formulas) else ())
        heights = accumulate(formula.heightForWidth(self.width() - 2 * _MARGIN) for formula in self.listed)
        fitting = sum(height <= _MOST_LINES * self.fontMetrics().height() for height in heights)
        fitting = min(max(fitting, 1), len(prepared.formulas))
        for i, formula in enumerate(self.listed):
            formula.setVisible(i < fitting)
        hints = ["Pause to see each step." if view.steps else "Press Start, or Step to draw from one at a time."]
        if self._homework.active:
            hints.insert(0, "They are hidden for homework.")
        elif prepared.conditionals > fitting:
            some = "This is one" if fitting == 1 else f"These are {fitting}"
            hints.append(f"{some} of {prepared.conditionals:,}.")
        self.method.setText(" ".join(hints))
        if stored and as_stored:
            sweep = stored.rows.latest(frame.snapshot.sweep)
            self.heading.setText(f"Sweep {sweep:,}, as stored" if sweep else "The start, as stored")
            self.stored.setText(
                f"Sweeps up to {stored.until:,} were drawn by another version or on another computer, so their steps "
                "cannot be replayed. They are shown as stored, a whole sweep at a time. To see each step, go past them "
                "or change the seed."
            )

    def _show_step(self, step: Step) -> None:
        view = step.view
        verb = "drawing" if view.proposed is None else "moving"
        hidden = not view.guessed and self._homework.hides(*step.arrays)
        self.heading.setText(f"Sweep {step.sweep:,}, step {step.number:,}: {verb} {listing(view.names, 4)}")
        method = f"{self._whose} {view.method}" if view.guessed else view.method
        self.method.setText("The conditional is hidden for homework." if hidden else method)
        self.formula.show_pieces(() if hidden else view.formula)
        self.numbers.setText("" if hidden else "\n".join(view.numbers))
        self.numbers.setVisible(bool(view.numbers))
        self._working.setVisible(not hidden)
        self._asking.setVisible(hidden)
        self._animate(0.0 if self._in_flight else 1.0)

    def _animate(self, phase: float) -> None:
        if self._step:
            self.outcome.setText(self._step.view.outcome if phase >= MOVE_BEGINS else "…")
