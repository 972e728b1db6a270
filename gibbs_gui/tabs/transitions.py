"""Transitions: the matrix of a small finite model, and its powers settling on the target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.markov import ROUNDING
from gibbs_core.diagnose.settling import HORIZONS, RANDOM_SCAN, SWEEP, Power, Settling, chains_of, settling
from gibbs_core.diagnose.transitions import HIDDEN, is_small_and_finite
from gibbs_core.errors import Progress
from gibbs_core.model.model import Model
from gibbs_core.run.settings import MOST_SWEEPS
from gibbs_core.target.guesses import with_guesses
from gibbs_core.updates.schemes import SCHEMES
from gibbs_gui.plots.transitions import TransitionPlots
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.experiment import ExperimentTab
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, column, row


class TransitionsTab(ExperimentTab):
    key, title, help_page = "transitions", "Transitions", "transitions.md"
    caption = "Working out the transition matrix"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.plots = TransitionPlots()
        self.choice = Choice("Which matrix", "Whose transition matrix to show")
        self.choice.setMinimumContentsLength(21)
        self.reading = Label(wrap=True)
        self.note.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.note.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.raising = Task(self)
        self._raised: tuple[Settling, Power] | None = None
        self._scheme = ""
        foot = column(self.reading, row(self.slider, self.choice), margin=8)
        layout = column(column(self.note, margin=8), self.plots, foot, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.choice.activated.connect(self.refresh)
        self.raising.done.connect(self._take_power)
        self.session.model_changed.connect(self._offer_chains)
        self.session.homework.changed.connect(self.refresh)
        self.player.framed.connect(self.follow)

    def suits(self, setup: Setup) -> bool:
        return is_small_and_finite(setup.prepared.target)

    @property
    def horizon(self) -> int:
        return self.plots.settling.horizon if self.plots.settling else HORIZONS[-1]

    @property
    def sweep(self) -> float:
        """A power is quick to find, so it follows the run past the horizon."""
        return self._chosen[1] if self._chosen else self.player.position / self.player.updates

    def options(self) -> tuple[object, ...]:
        return self.choice.currentData(), self.session.homework.active

    def capture(self, model: Model) -> dict[str, Any]:
        return {"chain": self.choice.currentData(), "sweep": int(self.sweep)} if self.choice.count() else {}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "sweep":
            self.choose_sweep(min(int(value), MOST_SWEEPS))
        elif name == "chain" and (found := self.choice.findData(str(value))) >= 0:
            self.choice.setCurrentIndex(found)
            self.refresh()

    def obstacle(self, frame: Frame) -> str:
        return HIDDEN if self.session.homework.active else ""

    def work(self, frame: Frame) -> Callable[[Progress], Settling]:
        return partial(_settling, frame, self.choice.currentData() or SWEEP)

    def show_result(self, frame: Frame, result: Settling | None) -> None:
        old = self.plots.settling
        if not (old and result and old.chain.states == result.chain.states):
            self.plots.show_moment(None, None)  # otherwise the last power stays until the next, so that nothing blinks
        self.plots.show_settling(result)
        scheme = frame.setup.settings.scheme
        other = (
            "" if scheme in ("systematic", "random") else f" The run itself uses the {SCHEMES[scheme].title} scheme."
        )
        self.note.say(f"{result.about} {result.finding}{other}" if result else "", "")
        if result and self.isVisible():
            self.player.set_horizon(self.horizon)

    def show_sweep(self, sweep: float) -> None:
        found, frame, t = self.plots.settling, self.player.frame, int(sweep)
        if found is None or frame is None:
            self.reading.setText("")
            return
        if not self.raising.busy and not (self._raised and self._raised[0] is found and self._raised[1].exponent == t):
            self.raising.start(partial(_raise, found, t))
        power = self._raised[1] if self._raised and self._raised[0] is found else self.plots.power
        same_model = frame.setup.model.graph.cells is found.transitions.target.model.graph.cells
        self.plots.show_moment(power, found.index(frame.snapshot.state) if same_model else None)
        if power:
            self.reading.setText(_reading(found, power))

    def _take_power(self, raised: tuple[Settling, Power]) -> None:
        self._raised = raised
        self.follow()

    def _offer_chains(self) -> None:
        """The choice stays through a change of the model, and follows a change of the scheme."""
        setup = self.session.setup
        assert setup is not None
        scheme, chosen = setup.settings.scheme, self.choice.currentData()
        if scheme != self._scheme:
            self._scheme, chosen = scheme, RANDOM_SCAN if scheme == "random" else SWEEP
        self.choice.clear()
        for key, title in chains_of(setup.model.graph).items() if self.suits(setup) else ():
            self.choice.addItem(title, key)
        self.choice.setCurrentIndex(max(self.choice.findData(chosen), 0))


def _settling(frame: Frame, key: str, progress: Progress) -> Settling:
    target = with_guesses(frame.draws.target) if frame.setup.prepared.guessed else frame.draws.target
    return settling(target, frame.setup.settings, key, progress)


def _raise(found: Settling, exponent: int, _: Progress) -> tuple[Settling, Power]:
    return found, Power.of(found.chain, exponent)


def _reading(found: Settling, power: Power) -> str:
    if (gap := found.distance_at(power)) is None:
        return "Where the chain settles depends on where it starts."
    when = f"After {found.move} {power.exponent:,}" if power.exponent else "At the start"
    shown = figure(gap, 3) if gap > ROUNDING else "0, to within rounding"
    return f"{when}, the total-variation distance from the target is {shown}."
