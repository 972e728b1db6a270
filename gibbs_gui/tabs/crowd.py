"""Many chains: release thousands from one start, and watch the whole cloud drift onto the target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.crowd import Crowd, release
from gibbs_core.errors import Progress
from gibbs_core.model.model import Model
from gibbs_gui.plots.crowd import CrowdPlots
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.tabs.experiment import ExperimentTab
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, button, column, row, slider

CHAINS = 3000
_MOST_CELLS = 20_000
_MOST_RECORDED = 400
_FRAMES = 24  # to a sweep, so that the cloud glides


class CrowdTab(ExperimentTab):
    key, title = "crowd", "Many chains"
    caption = "Running many chains"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.plots = CrowdPlots()
        self.release = button("Release", f"Release {CHAINS:,} chains from the start", primary=True)
        self.release.setFixedWidth(self.fontMetrics().horizontalAdvance("Release") + 44)
        self.slider = slider("Sweep of the many chains", step=_FRAMES)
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
            column(self.reading, row(self.release, self.slider, self.length), margin=8),
            spacing=0,
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._awaited: tuple[Model, int] | None = None
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._tick)
        self.release.clicked.connect(self.toggle)
        self.slider.valueChanged.connect(self._show_sweep)
        self.slider.sliderPressed.connect(self._stop)
        self.length.activated.connect(self.refresh)

    def options(self) -> tuple[object, ...]:
        return (self.length.currentData(),)

    def capture(self, model: Model) -> dict[str, Any]:
        shown = self.plots.frame and self.plots.frame.setup.model is model
        sweep = self.slider.value() // _FRAMES if shown else 0
        if self._awaited and self._awaited[0] is model:
            sweep = self._awaited[1]
        return {"moment": [self.length.currentData(), sweep]}

    def restore(self, name: str, value: Any, model: Model) -> None:
        """The sweep is shown once this model's chains have been run."""
        if name == "moment":
            length, sweep = map(int, value)
            self.length.setCurrentText(f"{length} sweeps")
            self._awaited = model, min(max(sweep, 0), self.length.currentData())

    def play(self) -> bool:
        if self.release.isEnabled():
            self.toggle()
        return self.release.isEnabled()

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
            self.length.currentData(),
        )

    def show_result(self, frame: Frame, result: Crowd | None) -> None:
        self.plots.show_crowd(frame, result)
        self.release.setEnabled(result is not None)
        stand_in = (
            " No exact answer is known, so a long run stands in for the target." if result and not result.exact else ""
        )
        self.note.say(
            f"{CHAINS:,} chains leave the same start. After each sweep, their cloud is the distribution of a single "
            f"chain's draw. Burn-in is the time that it takes to settle on the target.{stand_in}",
            "faint",
        )
        if result is None:
            self._stop()
            self.slider.setValue(0)
        self.slider.setRange(0, _FRAMES * (len(result.points) - 1) if result else 0)
        if result and self._awaited and self._awaited[0] is frame.setup.model:
            self.slider.setValue(_FRAMES * self._awaited[1])
            self._awaited = None
        self._show_sweep(self.slider.value())

    def hideEvent(self, event: QHideEvent) -> None:
        self._stop()

    def toggle(self) -> None:
        if self._timer.isActive():
            self._stop()
            return
        if self.slider.value() == self.slider.maximum():
            self.slider.setValue(0)
        self.release.setText("Pause")
        self._timer.start()

    def _stop(self) -> None:
        self._timer.stop()
        self.release.setText("Release")
        self.slider.setValue(round(self.slider.value() / _FRAMES) * _FRAMES)

    def _tick(self) -> None:
        self.slider.setValue(self.slider.value() + 1 + self.slider.value() // (6 * _FRAMES))
        if self.slider.value() == self.slider.maximum():
            self._stop()

    def _show_sweep(self, position: int) -> None:
        self.plots.show_sweep(position / _FRAMES)
        crowd, frame = self.plots.crowd, self.plots.frame
        if crowd is None or frame is None:
            self.reading.setText("")
            return
        sweep = position // _FRAMES
        variables = [frame.setup.model.variables[i] for i in dict.fromkeys(frame.snapshot.view.pair)]
        moments = [
            f"{v.name}: mean {figure(m, 3)}, sd {figure(sd, 3)}"
            for v, m, sd in zip(variables, *crowd.moments(sweep), strict=False)
            if not v.labels
        ]
        self.reading.setText(
            f"Sweep {sweep}: distance from the target {figure(crowd.distance[sweep], 2)}\n" + "      ".join(moments)
        )
