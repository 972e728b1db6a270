"""Beside the plot: the conditional being drawn from, with the numbers of the moment."""

from __future__ import annotations

from gibbs_core.errors import listing
from gibbs_core.summarise.explain import MOST_LISTED
from gibbs_core.summarise.step import Step
from gibbs_gui.plots.move import MOVE_BEGINS
from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import Card, Label, column, holding


class StepPanel(Card):
    """At the start, and when draws come too fast to follow, it lists the conditionals instead."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.heading = Label("The conditionals", "heading", wrap=True)
        self.method = Label(role="faint", wrap=True)
        self.formula = Formula()
        self.numbers = Label(wrap=True)
        self.outcome = Label(role="conditional", wrap=True)
        self.listed = [Formula() for _ in range(MOST_LISTED)]
        self._one = holding(column(self.formula, self.numbers, self.outcome))
        self.stored = Label(wrap=True)
        self._all = holding(column(*self.listed))
        self._step: Step | None = None
        self._in_flight = False
        self.setLayout(column(self.heading, self.method, self.stored, self._one, self._all, None, margin=10, spacing=5))
        self.setMinimumHeight(13 * self.fontMetrics().height())
        player.framed.connect(self._show_frame)
        player.animated.connect(self._animate)

    def _show_frame(self, frame: Frame) -> None:
        step, prepared = frame.snapshot.step, frame.setup.prepared
        self._step, self._in_flight = step, frame.snapshot.view.in_flight
        self._one.setVisible(step is not None)
        self._all.setVisible(step is None)
        view, stored = frame.snapshot.view, frame.snapshot.stored
        as_stored = stored is not None and stored.covers(view.steps + view.in_flight)
        self.stored.setVisible(as_stored)
        self.method.setVisible(not as_stored)
        whose = "Your guess. " * prepared.guessed
        if step:
            self.heading.setText(f"Sweep {step.sweep:,}: drawing {listing(step.view.names, 4)}")
            self.method.setText(whose + step.view.method)
            self.formula.show_pieces(step.view.formula)
            self.numbers.setText("\n".join(step.view.numbers))
            self._animate(0.0 if self._in_flight else 1.0)
            return
        self.heading.setText("Your conditionals" if prepared.guessed else "The conditionals")
        hint = (
            "Press Start, or Step for one draw at a time."
            if not frame.snapshot.view.steps
            else "Pause to see each draw."
        )
        more = f" These are the first {len(prepared.formulas)} of {prepared.conditionals:,}." * (
            prepared.conditionals > len(prepared.formulas)
        )
        self.method.setText(hint + more)
        if stored and as_stored:
            sweep = stored.rows.latest(frame.snapshot.sweep)
            self.heading.setText(f"Sweep {sweep:,}, as stored" if sweep else "The start, as stored")
            self.stored.setText(
                f"Sweeps up to {stored.until:,} were drawn by another version or on another computer, so their steps "
                "cannot be replayed. They are shown as stored, a whole draw at a time. To see each step, go past them "
                "or change the seed."
            )
        for i, formula in enumerate(self.listed):
            formula.show_pieces(prepared.formulas[i] if i < len(prepared.formulas) else ())

    def _animate(self, phase: float) -> None:
        if self._step:
            self.outcome.setText(self._step.view.outcome if phase >= MOVE_BEGINS else "…")
