"""Two schemes side by side, on one target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtWidgets import QStackedWidget

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.comparison import SHOWN_SWEEPS, Trial, try_scheme
from gibbs_core.errors import Progress
from gibbs_core.model.model import Model
from gibbs_core.picture import planned
from gibbs_core.picture.scene import Choice
from gibbs_core.picture.sweeps import Sweeps, sweeps_of
from gibbs_gui.plots.compare import ComparePlots
from gibbs_gui.plots.pictures.beside import PicturesBeside
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.tabs.experiment import ExperimentTab
from gibbs_gui.widgets.choice import SchemeChoice
from gibbs_gui.widgets.labels import Label, check_box, column, grid, row

_MOST_RECORDED = 5_000
_AT_FIRST, _PICTURED_AT_FIRST = 100, 10  # sweeps on show, until the run begins
_RIVALS = ("blocked", "direct", "metropolis")

Result = tuple[list[Trial], list[Sweeps]]


class CompareTab(ExperimentTab):
    key, title, help_page = "compare", "Compare", "diagnostics.md#schemes"
    caption = "Comparing the schemes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.choices = SchemeChoice("Left scheme"), SchemeChoice("Right scheme")
        self.scores = Label(wrap=True), Label(wrap=True)
        self.depiction = context.depiction
        self.plots, self.pictures = ComparePlots(), PicturesBeside()
        self.data_box = check_box("Data", "Show the data", "Show each chain at work on the data, in place of its path")
        self._stack = QStackedWidget()
        self._stack.addWidget(self.plots)
        self._stack.addWidget(self.pictures)
        self.reading = Label(role="faint")
        self.reading.setMinimumWidth(self.fontMetrics().horizontalAdvance("First 0000 sweeps"))
        heads = grid()
        heads.setHorizontalSpacing(24)
        for side in (0, 1):
            heads.addWidget(self.choices[side], 0, side)
            heads.addWidget(self.scores[side], 1, side)
            heads.setColumnStretch(side, 1)
            self.choices[side].activated.connect(self.refresh)
        layout = column(
            column(heads, margin=8),
            self._stack,
            column(row(self.reading, self.slider, self.data_box), self.note, margin=8),
            spacing=0,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.session.model_changed.connect(self._offer_schemes)
        self.data_box.toggled.connect(self._switch)

    @property
    def horizon(self) -> int:
        return min((len(side.marks) - 1 for side in self.pictures.sides), default=SHOWN_SWEEPS)

    @property
    def schemes(self) -> list[str]:
        return [choice.currentData() for choice in self.choices]

    @property
    def pictured(self) -> Choice | None:
        return self.depiction.choice if self.data_box.isChecked() else None

    def options(self) -> tuple[object, ...]:
        return *self.schemes, self.pictured

    def capture(self, model: Model) -> dict[str, Any]:
        return {"schemes": self.schemes, "sweeps": int(self.sweep), "data": self.data_box.isChecked()}

    def restore(self, name: str, value: Any, model: Model) -> None:
        assert self.session.setup is not None
        if name == "sweeps":
            self.choose_sweep(int(value))
        elif name == "data":
            self.data_box.setChecked(value is True and self.session.setup.prepared.has_picture)
        elif name == "schemes":
            for choice, scheme in zip(self.choices, map(str, value), strict=True):
                if choice.findData(scheme) >= 0 and scheme not in self.session.setup.prepared.obstacles:
                    choice.setCurrentIndex(choice.findData(scheme))

    def obstacle(self, frame: Frame) -> str:
        why = f"This stores two more runs. Record at most {_MOST_RECORDED:,} variables (Run > Record)."
        return why if len(frame.setup.model.variables) > _MOST_RECORDED and not frame.setup.prepared.collapsible else ""

    def work(self, frame: Frame) -> Callable[[Progress], Result]:
        return partial(_compare, frame, self.schemes, self.pictured)

    def show_result(self, frame: Frame, result: Result | None) -> None:
        trials, sides = result or ([], [])
        if not self.data_box.isChecked():
            self.plots.show_entries(frame, trials)
        self.pictures.show_sides(sides)
        for side, score in enumerate(self.scores):
            entry = trials and trials[side]
            if entry and entry.ess_per_sweep and entry.ess_per_second:
                per_sweep, per_second = figure(entry.ess_per_sweep, 2), _rounded(entry.ess_per_second)
                score.setText(f"ESS per sweep: {per_sweep}\nESS per second: {per_second}")
            else:
                score.setText("ESS is not defined\n" if entry else "\n")
            if entry and entry.accepted is not None:
                size = frame.setup.settings.step_size
                steps = f"steps of size {figure(size)}" if size else "tuned steps"
                how = f", with {steps}" if entry.walks else " of the proposals"
                score.setText(f"{score.text().strip()}\nAccepted: {entry.accepted:.0%}{how}")
        named = trials and trials[0].subject
        self.note.say(
            "Both leave the same start. ESS is how many independent draws a long run of one chain is worth."
            + (f" Here it is that of {trials[0].subject}, which label switching cannot spoil." if named else "")
            + (" These use the derived conditionals, not your guesses." if frame.setup.prepared.guessed else ""),
            "faint",
        )

    def _offer_schemes(self) -> None:
        assert self.session.setup is not None
        prepared = self.session.setup.prepared
        obstacles = prepared.obstacles
        self.choices[0].show_scheme("systematic", obstacles)
        self.choices[1].show_scheme(next(name for name in _RIVALS if name not in obstacles), obstacles)
        self.data_box.setVisible(prepared.has_picture)
        self.data_box.setChecked(prepared.has_topics)
        self.choose_sweep(_PICTURED_AT_FIRST if prepared.has_topics else _AT_FIRST)

    def _switch(self, pictured: bool) -> None:
        self._stack.setCurrentWidget(self.pictures if pictured else self.plots)
        self.refresh()

    def show_sweep(self, sweep: float) -> None:
        whole = int(sweep)
        self.reading.setText({0: "At the start", 1: "First sweep"}.get(whole, f"First {whole} sweeps"))
        self.plots.show_sweeps(sweep)
        self.pictures.show_sweep(whole)


def _rounded(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}" if rate >= 10 else figure(rate, 2)


def _compare(frame: Frame, schemes: list[str], pictured: Choice | None, progress: Progress) -> Result:
    target, pair = frame.draws.target, frame.snapshot.view.pair
    trials = [try_scheme(target, frame.setup.settings, scheme, pair, progress) for scheme in schemes]
    plan = pictured and planned(target, pictured)
    return trials, [sweeps_of(t.start, t.title, plan[2], SHOWN_SWEEPS, progress) for t in trials] if plan else []
