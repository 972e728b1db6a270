"""The speed control and the timeline."""

from __future__ import annotations

import math
from typing import Any

from PySide6.QtWidgets import QWidget

from gibbs_core.model.model import Model
from gibbs_gui.state.player import FLAT_OUT, Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.state.view import ViewPart
from gibbs_gui.widgets.labels import Label, check_box, row, slider

_PER_DECADE = 10
_FASTEST = 6 * _PER_DECADE
_TICKS = 100_000


class SpeedControl(QWidget, ViewPart):
    key = "speed"

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self.slider = slider("Speed", "From one step a second to flat out", _FASTEST)
        self.slider.setFixedWidth(140)
        self.automatic = check_box("Auto", "Automatic speed", "Begin slowly, then gather speed")
        self.reading = Label(role="faint")
        self.reading.setFixedWidth(self.fontMetrics().horizontalAdvance("800,000 steps/s "))
        self.setLayout(row(Label("  Speed"), self.slider, self.automatic, self.reading))
        self.slider.valueChanged.connect(self._slide)
        self.automatic.clicked.connect(self._switch)
        player.state_changed.connect(self._refresh)
        player.framed.connect(self._refresh)
        self._refresh()

    def capture(self, model: Model) -> dict[str, Any]:
        return {"chosen": "flat out" if self.player.chosen_speed == FLAT_OUT else self.player.chosen_speed}

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "chosen", None | "flat out":
                self.player.set_speed(value and FLAT_OUT)
            case "chosen", speed if speed >= 1:
                self.player.set_speed(float(speed))

    def _slide(self, position: int) -> None:
        self.player.set_speed(FLAT_OUT if position == _FASTEST else 10 ** (position / _PER_DECADE))

    def _switch(self, automatic: bool) -> None:
        self.player.set_speed(None if automatic else self.player.speed)

    def _refresh(self) -> None:
        speed = self.player.speed
        self.automatic.setChecked(self.player.chosen_speed is None)
        self.slider.blockSignals(True)
        self.slider.setValue(round(min(math.log10(speed) * _PER_DECADE, _FASTEST)))
        self.slider.blockSignals(False)
        rounded = float(f"{speed:.2g}")
        self.reading.setText("flat out" if speed >= 1e6 else "1 step/s" if rounded == 1 else f"{rounded:,g} steps/s")


class Timeline(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self.slider = slider("Timeline", "Drag to any moment of the run")
        self.reading = Label(role="faint")
        self.setLayout(row(self.slider, self.reading))
        self.slider.valueChanged.connect(self._seek)
        self.slider.sliderPressed.connect(player.pause)
        player.framed.connect(self._show_frame)

    def _seek(self, position: int) -> None:
        self.player.seek(position * self.player.total // max(self.slider.maximum(), 1))

    def _show_frame(self, frame: Frame) -> None:
        total, sweeps, view = frame.setup.total_steps, frame.setup.settings.sweeps, frame.snapshot.view
        updates, steps = frame.setup.prepared.sampler.updates, view.steps + view.in_flight
        widest = f"Sweep {sweeps:,} of {sweeps:,}  ", f"Sweep {sweeps:,}, step {updates:,} of {updates:,}  "
        self.reading.setFixedWidth(max(map(self.fontMetrics().horizontalAdvance, widest)))
        sweep, step = divmod(steps - 1, updates)  # the one under way, as on the step's card
        if not steps:
            self.reading.setText("At the start")
        elif view.with_step and (view.in_flight or step + 1 < updates):
            self.reading.setText(f"Sweep {sweep + 1:,}, step {step + 1:,} of {updates:,}")
        else:
            self.reading.setText(f"Sweep {sweep + 1:,} of {sweeps:,}")
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setRange(0, min(total, _TICKS))
            self.slider.setSingleStep(1 + self.slider.maximum() // 200)
            self.slider.setPageStep(1 + self.slider.maximum() // 10)
            self.slider.setValue(frame.snapshot.view.steps * self.slider.maximum() // total)
            self.slider.blockSignals(False)
