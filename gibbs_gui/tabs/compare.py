"""Two schemes side by side, on one target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.comparison import SHOWN_SWEEPS, Trial, try_scheme
from gibbs_core.errors import Progress
from gibbs_core.model.model import Model
from gibbs_gui.plots.compare import ComparePlots
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.tabs.experiment import ExperimentTab
from gibbs_gui.widgets.choice import SchemeChoice
from gibbs_gui.widgets.labels import Label, column, grid, row

_MOST_RECORDED = 5_000
_AT_FIRST = 100  # sweeps on show, until the run begins
_RIVALS = ("blocked", "direct", "metropolis")


class CompareTab(ExperimentTab):
    key, title, help_page = "compare", "Compare", "diagnostics.md#schemes"
    caption = "Comparing the schemes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.choices = SchemeChoice("Left scheme"), SchemeChoice("Right scheme")
        self.scores = Label(wrap=True), Label(wrap=True)
        self.plots = ComparePlots()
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
            self.plots,
            column(row(self.reading, self.slider), self.note, margin=8),
            spacing=0,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.session.model_changed.connect(self._offer_schemes)

    @property
    def horizon(self) -> int:
        return SHOWN_SWEEPS

    def options(self) -> tuple[str, ...]:
        return tuple(choice.currentData() for choice in self.choices)

    def capture(self, model: Model) -> dict[str, Any]:
        return {"schemes": list(self.options()), "sweeps": int(self.sweep)}

    def restore(self, name: str, value: Any, model: Model) -> None:
        assert self.session.setup is not None
        if name == "sweeps":
            self.choose_sweep(int(value))
        elif name == "schemes":
            for choice, scheme in zip(self.choices, map(str, value), strict=True):
                if choice.findData(scheme) >= 0 and scheme not in self.session.setup.prepared.obstacles:
                    choice.setCurrentIndex(choice.findData(scheme))

    def obstacle(self, frame: Frame) -> str:
        why = f"This stores two more runs. Record at most {_MOST_RECORDED:,} variables (Run > Record)."
        return why if len(frame.setup.model.variables) > _MOST_RECORDED else ""

    def work(self, frame: Frame) -> Callable[[Progress], list[Trial]]:
        return partial(_compare, frame, self.options())

    def show_result(self, frame: Frame, result: list[Trial] | None) -> None:
        self.plots.show_entries(frame, result or [])
        for side, score in enumerate(self.scores):
            entry = result and result[side]
            if entry and entry.ess_per_sweep and entry.ess_per_second:
                score.setText(
                    f"ESS per sweep: {figure(entry.ess_per_sweep, 2)}\n"
                    f"ESS per second: {float(f'{entry.ess_per_second:.2g}'):,.0f}"
                )
            else:
                score.setText("ESS is not defined\n" if entry else "\n")
        self.note.say(
            "Both leave the same start. ESS is how many independent draws a long run of one chain is worth."
            + (" These use the derived conditionals, not your guesses." if frame.setup.prepared.guessed else ""),
            "faint",
        )

    def _offer_schemes(self) -> None:
        assert self.session.setup is not None
        obstacles = self.session.setup.prepared.obstacles
        self.choices[0].show_scheme("systematic", obstacles)
        self.choices[1].show_scheme(next(name for name in _RIVALS if name not in obstacles), obstacles)
        self.choose_sweep(_AT_FIRST)

    def show_sweep(self, sweep: float) -> None:
        whole = int(sweep)
        self.reading.setText({0: "At the start", 1: "First sweep"}.get(whole, f"First {whole} sweeps"))
        self.plots.show_sweeps(sweep)


def _compare(frame: Frame, schemes: tuple[str, ...], progress: Progress) -> list[Trial]:
    return [
        try_scheme(frame.draws.target, frame.setup.settings, scheme, frame.snapshot.view.pair, progress)
        for scheme in schemes
    ]
