"""Many chains: release thousands from one start, and watch the whole cloud drift onto the target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.crowd import Crowd, release
from gibbs_core.errors import Progress
from gibbs_core.model.model import Model
from gibbs_gui.plots.crowd import CrowdPlots
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame, Setup
from gibbs_gui.tabs.experiment import ExperimentTab
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, column, row

CHAINS = 3000
_MOST_CELLS = 20_000
_MOST_RECORDED = 400


class CrowdTab(ExperimentTab):
    key, title, help_page = "crowd", "Many chains", "diagnostics.md#the-pictures"
    caption = "Running many chains"
    ticks = 24  # so that the cloud glides

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.plots = CrowdPlots()
        self.length = Choice("Sweeps to follow", "How many sweeps to follow the chains for")
        self.length.setMinimumContentsLength(9)
        for sweeps in (20, 100, 500):
            self.length.addItem(f"{sweeps} sweeps", sweeps)
        self.reading = Label(wrap=True)
        self.reading.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.reading.setAlignment(Qt.AlignmentFlag.AlignTop)
        layout = column(
            column(self.note, margin=8),
            self.plots,
            column(self.reading, row(self.slider, self.length), margin=8),
            spacing=0,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.length.activated.connect(self.refresh)

    def suits(self, setup: Setup) -> bool:
        return not (setup.prepared.has_lattice and setup.prepared.sampler.program.cells > _MOST_CELLS)

    @property
    def horizon(self) -> int:
        return int(self.length.currentData())

    def options(self) -> tuple[object, ...]:
        return (self.horizon,)

    def capture(self, model: Model) -> dict[str, Any]:
        return {"moment": [self.horizon, int(self.sweep)]}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "moment":
            length, sweep = map(int, value)
            self.length.setCurrentText(f"{length} sweeps")
            self.choose_sweep(sweep)

    def obstacle(self, frame: Frame) -> str:
        if frame.draws.sampler.program.cells > _MOST_CELLS:
            return f"This model is too large: {CHAINS:,} chains of it would take too long. Try it with less data."
        if len(frame.setup.model.variables) > _MOST_RECORDED:
            return f"This stores a long run. It takes at most {_MOST_RECORDED} recorded variables (Run > Record)."
        return ""

    def work(self, frame: Frame) -> Callable[[Progress], Crowd]:
        draws = frame.draws
        assert frame.exact is not None
        return partial(
            release,
            draws.target,
            draws.sampler,
            draws.settings,
            frame.exact,
            frame.snapshot.view.pair,
            CHAINS,
            self.horizon,
        )

    def show_result(self, frame: Frame, result: Crowd | None) -> None:
        self.plots.show_crowd(frame, result)
        stand_in = (
            " No exact answer is known, so a long run stands in for the target." if result and not result.exact else ""
        )
        self.note.say(
            f"{CHAINS:,} chains leave the same start. After each sweep, their cloud is the distribution of a single "
            f"chain's draw. Burn-in is the time that it takes to settle on the target.{stand_in}",
            "faint",
        )

    def show_sweep(self, sweep: float) -> None:
        self.plots.show_sweep(sweep)
        crowd, frame = self.plots.crowd, self.plots.frame
        if crowd is None or frame is None:
            self.reading.setText("")
            return
        done = min(int(sweep), len(crowd.points) - 1)
        variables = [frame.setup.model.variables[i] for i in dict.fromkeys(frame.snapshot.view.pair)]
        moments = [
            f"{v.name}: mean {figure(m, 3)}, sd {figure(sd, 3)}"
            for v, m, sd in zip(variables, *crowd.moments(sweep), strict=False)
            if not v.labels
        ]
        self.reading.setText(
            f"{f'After sweep {done}' if done else 'At the start'}: distance from the target "
            f"{figure(crowd.distance[done], 2)}\n{'      '.join(moments)}"
        )
