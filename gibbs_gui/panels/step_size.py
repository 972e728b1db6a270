"""Under the Metropolis scheme: the size of its steps, and how many are accepted."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from gibbs_core.algebra.printing import figure
from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.widgets.labels import Label, check_box, column, holding, row
from gibbs_gui.widgets.numbers import NumberBox, ValueSlider


class StepSizePanel(QWidget):
    """While the size is tuned, the slider follows it. Moving the slider takes over."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self.session = player.session
        self.slider = ValueSlider("the step size", wide=True)
        self.box = NumberBox("Step size", "The standard deviation of each proposed step")
        self.tuned = check_box("Tuned", "Tune the step size", "Steer each variable's own size towards accepting 44%")
        self.rate = Label(wrap=True)
        self.rate.setAccessibleName("Acceptance rate")
        controls = row(Label("Step size", "heading"), self.slider, self.box, self.tuned)
        controls.setStretch(1, 1)
        self.slider.setMinimumWidth(40)
        self._controls = holding(controls)  # labels are proposed at random, and have no use for them
        self.setLayout(column(self._controls, self.rate, margin=4, spacing=2))
        self.hide()
        self.slider.slid.connect(self._choose)
        self.box.edited.connect(self._choose)
        self.tuned.clicked.connect(self._toggle)
        self.session.changed.connect(self._follow_settings)
        player.framed.connect(self._show_frame)

    def _follow_settings(self) -> None:
        if setup := self.session.setup:
            self.setVisible(setup.settings.scheme == "metropolis")
            self.tuned.setChecked(setup.settings.step_size is None)
            if setup.settings.step_size:
                self._show_size(setup.settings.step_size)

    def _show_frame(self, frame: Frame) -> None:
        if self.isHidden():
            return
        found, model = frame.snapshot.acceptance, frame.setup.model
        self._controls.setVisible(found is None or found.walks)
        least, median, most = (found and found.size_range) or (1.0, 1.0, 1.0)
        if self.tuned.isChecked() and not self.box.hasFocus():
            self._show_size(float(f"{median:.3g}"))
        sizes = f" The tuned sizes go from {figure(least, 3)} to {figure(most, 3)}." if least < most else ""
        self.box.setToolTip(f"The standard deviation of each proposed step.{sizes}")
        accepted, proposed = found.rate() if found else (0, 0)
        self.rate.setToolTip(f"The acceptance rate: {accepted:,} of the first chain's last {proposed:,} proposals")
        if not (found and proposed):
            self.rate.setText("No proposals yet")
            return
        rates = {model.names[i]: found.rate(model.recorded[[i]]) for i in frame.snapshot.view.pair}
        own = ", ".join(f"{name} {taken / made:.0%}" for name, (taken, made) in rates.items() if 0 < made < proposed)
        overall = f"Accepted: {accepted / proposed:.0%}"
        self.rate.setText(f"{overall} ({own})" if own else overall)

    def _show_size(self, size: float) -> None:
        self.box.show_value(size)
        self.slider.show_value(size, 0, float("inf"), (False, False), False)
        self.box.setSingleStep(self.slider.step)

    def _choose(self, size: float) -> None:
        self.session.set_settings(step_size=size)

    def _toggle(self, tuned: bool) -> None:
        self.session.set_settings(step_size=None if tuned else self.box.value())
