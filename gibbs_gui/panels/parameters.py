"""A spin box and a slider for each of the model's parameters, and for each constant that may slide."""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QLabel, QMenu, QWidget

from gibbs_core.algebra.printing import figure
from gibbs_core.model.constants import Constant
from gibbs_core.model.model import Model
from gibbs_core.model.variables import Parameter
from gibbs_gui.state.session import Session
from gibbs_gui.state.sliding import compile_ahead
from gibbs_gui.state.tasks import Task
from gibbs_gui.state.view import ViewPart
from gibbs_gui.widgets.labels import Label, button, clear, column, described, grid, rich_name, row
from gibbs_gui.widgets.numbers import NumberBox, ValueSlider

_UNFOLDED = 4  # constants
_PRESENTED = 3


class ParametersPanel(QWidget, ViewPart):
    """A slider that is moved or pinned stays in view when the rest are folded away, and in presentation mode."""

    key = "parameters"

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.boxes: dict[str, NumberBox] = {}
        self.sliders: dict[str, ValueSlider] = {}
        self.pinned: list[str] = []
        self._moved: list[str] = []  # even if they have since been put back, so that none vanishes under the pointer
        self._labels: dict[str, QLabel] = {}
        self._parameters: dict[str, Parameter] = {}
        self._presenting = False
        self._ahead = Task(self)
        self._grid = grid()
        self._grid.setColumnStretch(1, 1)
        self.reset = button("Reset", "Put every parameter back to its value in the model or the data")
        self.more = button("", "Show the slider of every constant, or only the first few and those that you chose")
        self.more.setCheckable(True)
        for link in (self.reset, self.more):
            link.setFlat(True)
            link.setFixedHeight(self.fontMetrics().height() + 4)
            link.setStyleSheet("border: none; padding: 0 2px; text-decoration: underline")
        heading = Label("Parameters", "heading")
        heading.setMinimumHeight(self.reset.height())
        self.setLayout(column(row(heading, None, self.reset, self.more), self._grid, spacing=4))
        self.hide()
        self.reset.clicked.connect(self._reset)
        self.more.toggled.connect(self._refresh)
        session.discarded.connect(self._forget)
        session.model_changed.connect(self._rebuild)
        session.changed.connect(self._refresh)

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self._refresh()

    def pin(self, name: str, pinned: bool) -> None:
        self.pinned = [other for other in self.pinned if other != name] + ([name] if pinned else [])
        self._refresh()

    def capture(self, model: Model) -> dict[str, Any]:
        return {"pinned": self.pinned, "all": self.more.isChecked()} if self._parameters else {}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "pinned":
            self.pinned = [own for own in self._parameters if own in value]
        elif name == "all":
            self.more.setChecked(bool(value))
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Reaching for a slider is the time to compile what it may need."""
        setup = self.session.setup
        if event.type() in (QEvent.Type.Enter, QEvent.Type.FocusIn) and setup and not self.session.loader.busy:
            self._ahead.start(partial(compile_ahead, setup, watched.objectName()))
        return False

    def _forget(self) -> None:
        self.pinned, self._moved = [], []
        self._ahead.cancel()
        self.more.setChecked(False)

    def _rebuild(self) -> None:
        """Each move of a constant gives a new model, whose sliders must outlive it."""
        assert self.session.setup is not None
        model = self.session.setup.model
        parameters = {p.name: p for p in (*model.parameters, *model.constants) if _slides(p, model.changed)}
        if _layout(parameters) != _layout(self._parameters):
            clear(self._grid)
            self.boxes, self.sliders, self._labels = {}, {}, {}
        self._parameters = parameters

    def _add(self, p: Parameter) -> None:
        """Only once it is to be seen, since a model may have hundreds."""
        label, box = QLabel(_title(p.name)), NumberBox(p.name, integer=p.domain.integer)
        slider = ValueSlider(p.name, wide=isinstance(p, Constant))
        self._labels[p.name], self.sliders[p.name], self.boxes[p.name] = label, slider, box
        for place, widget in enumerate((label, slider, box)):
            widget.setObjectName(p.name)
            self._grid.addWidget(widget, list(self._parameters).index(p.name), place)
        for widget in (label, slider):
            widget.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            widget.customContextMenuRequested.connect(self._offer)
        if isinstance(p, Constant):
            slider.installEventFilter(self)
        box.edited.connect(self._edit)
        slider.slid.connect(self._edit)

    def _refresh(self) -> None:
        if not (setup := self.session.setup):
            return
        values = setup.model.constant_values | self.session.parameters
        moved = [name for name, p in self._parameters.items() if values[name] != p.default]
        self._moved += [name for name in moved if name not in self._moved]
        constants = [name for name, p in self._parameters.items() if isinstance(p, Constant)]
        folded = set(constants[_UNFOLDED:]) - {*self.pinned, *self._moved}
        unfolded = [name for name in self._parameters if self.more.isChecked() or name not in folded]
        shown = set(self._presented() if self._presenting else unfolded)
        for name, p in self._parameters.items():
            if name in shown and name not in self.boxes:
                self._add(p)
            if name in self.boxes:
                self._show(p, values, name in shown)
        self.reset.setVisible(bool(moved))
        self.more.setVisible(bool(folded) and not self._presenting)
        self.more.setText("Fewer" if self.more.isChecked() else f"{len(folded)} more")
        self.more.setAccessibleName(f"{self.more.text()} sliders")
        self.setVisible(bool(shown))

    def _presented(self) -> list[str]:
        """Those pinned; or else the first that were moved, and enough others to make a few."""
        known = [name for name in self.pinned if name in self._parameters]
        candidates = [name for name in (*self._moved, *self._parameters) if name in self._parameters]
        return known or list(dict.fromkeys(candidates))[:_PRESENTED]

    def _show(self, p: Parameter, values: Mapping[str, float], visible: bool) -> None:
        label, slider, box, value = self._labels[p.name], self.sliders[p.name], self.boxes[p.name], values[p.name]
        for widget in (label, slider, box):
            widget.setVisible(visible)
        about = f": {p.about}" if isinstance(p, Constant) else ""
        described(label, p.name, f"{p.name}{about}. It starts at {figure(p.default, 6)}. Right-click to pin it.")
        slider.setEnabled(_slides(p, ()))
        described(box, p.name, f"{p.name} must be {p.domain.in_words(values)}")
        box.show_value(value)
        if p.domain.holds(value, values):
            slider.show_value(value, *p.domain.ends(values), p.domain.closed, p.domain.integer)
            box.setSingleStep(1 if p.domain.integer else slider.step)

    def _offer(self) -> None:
        name, menu = self.sender().objectName(), QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        pin = menu.addAction("Pin: keep in view, and when presenting")
        pin.setCheckable(True)
        pin.setChecked(name in self.pinned)
        pin.toggled.connect(partial(self.pin, name))
        default = self._parameters[name].default
        menu.addAction(f"Reset to {figure(default, 6)}", partial(self.session.set_parameter, name, default))
        menu.popup(self.cursor().pos())

    def _edit(self, value: float) -> None:
        self.session.set_parameter(self.sender().objectName(), value)

    def _reset(self) -> None:
        self.session.set_parameters({name: p.default for name, p in self._parameters.items()})


def _title(name: str) -> str:
    """`alpha.sd` is α sd, which leaves the slider more room."""
    return " ".join(map(rich_name, name.rsplit(".", 1)))


def _layout(parameters: Mapping[str, Parameter]) -> list[object]:
    return [(p.name, type(p), p.domain.integer) for p in parameters.values()]


def _slides(p: Parameter, changed: Container[str]) -> bool:
    """A size that the command line has changed gets a row too, or else nothing would show that it had."""
    return not isinstance(p, Constant) or p.slides or p.name in changed
