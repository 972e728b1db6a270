"""A spin box and a slider for each of the model's parameters."""

from __future__ import annotations

from PySide6.QtWidgets import QLabel, QWidget

from gibbs_gui.state.session import Session
from gibbs_gui.widgets.labels import Label, clear, column, grid, rich_name
from gibbs_gui.widgets.numbers import NumberBox, ValueSlider


class ParametersPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.boxes: dict[str, NumberBox] = {}
        self.sliders: dict[str, ValueSlider] = {}
        self._grid = grid()
        self._grid.setColumnStretch(1, 1)
        self.setLayout(column(Label("Parameters", "heading"), self._grid, spacing=4))
        self.hide()
        session.model_changed.connect(self._rebuild)
        session.changed.connect(self._refresh)

    def _rebuild(self) -> None:
        assert self.session.setup is not None
        clear(self._grid)
        self.boxes, self.sliders = {}, {}
        values = self.session.setup.parameters
        for row, p in enumerate(self.session.setup.model.parameters):
            box = self.boxes[p.name] = NumberBox(
                p.name, f"{p.name} must be {p.domain.in_words(values)}", p.domain.integer
            )
            slider = self.sliders[p.name] = ValueSlider(p.name)
            for place, widget in enumerate((QLabel(rich_name(p.name)), slider, box)):
                widget.setObjectName(p.name)
                self._grid.addWidget(widget, row, place)
            box.edited.connect(self._edit)
            slider.slid.connect(self._edit)
        self.setVisible(bool(self.boxes))

    def _refresh(self) -> None:
        if setup := self.session.setup:
            for p in setup.model.parameters:
                value = setup.parameters[p.name]
                self.boxes[p.name].show_value(value)
                if p.domain.holds(value, setup.parameters):
                    self.sliders[p.name].show_value(
                        value, *p.domain.ends(setup.parameters), p.domain.closed, p.domain.integer
                    )
                    self.boxes[p.name].setSingleStep(1 if p.domain.integer else self.sliders[p.name].step)

    def _edit(self, value: float) -> None:
        self.session.set_parameter(self.sender().objectName(), value)
