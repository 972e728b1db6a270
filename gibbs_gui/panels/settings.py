"""How long to run, with how many chains, and by which scheme."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from gibbs_gui.state.session import Session
from gibbs_gui.widgets.choice import SchemeChoice
from gibbs_gui.widgets.labels import Label, column, grid, row
from gibbs_gui.widgets.numbers import NumberBox

_FIELDS = (
    (
        "draws",
        "Draws",
        "Sweeps kept from each chain, after burn-in and thinning. Each is one draw of all the variables",
        1000,
    ),
    ("chains", "Chains", "The first chain begins at the start above, and the others are spread out", 1),
    ("burn_in", "Burn-in", "Sweeps dropped from the front. You can also drag the line on a trace", 10),
    ("thin", "Thin", "Keep only every so-many-th sweep, to save memory", 1),
    ("seed", "Seed", "The same seed gives the same draws", 1),
)
_PLACES = {"draws": (1, 0, 1), "chains": (1, 2, 1), "burn_in": (2, 0, 1), "thin": (2, 2, 1), "seed": (3, 0, 3)}


class SettingsPanel(QWidget):
    def __init__(self, session: Session, record: QWidget) -> None:
        super().__init__()
        self.session = session
        self.boxes: dict[str, NumberBox] = {}
        form = grid()
        self.scheme = SchemeChoice("Scheme")
        self.scheme.activated.connect(self._choose_scheme)
        form.addWidget(Label("Scheme"), 0, 0)
        form.addWidget(self.scheme, 0, 1, 1, 3)
        for key, title, tip, step in _FIELDS:
            box = self.boxes[key] = NumberBox(title, tip, integer=True)
            box.setObjectName(key)
            box.setSingleStep(step)
            box.edited.connect(self._edit)
            line, at, across = _PLACES[key]
            label = Label(title)
            label.setToolTip(box.toolTip())
            form.addWidget(label, line, at)
            form.addWidget(box, line, at + 1, 1, across)
            box.setMinimumWidth(self.fontMetrics().horizontalAdvance("00") + 26)
        form.setColumnStretch(1, 3)
        form.setColumnStretch(3, 2)
        self.setLayout(column(row(Label("Run", "heading"), None, record), form, spacing=4))
        session.changed.connect(self._refresh)
        session.loader.busy_changed.connect(self._refresh)

    def _refresh(self) -> None:
        if setup := self.session.setup:
            for key, box in self.boxes.items():
                box.show_value(getattr(setup.settings, key))
            if not self.session.loader.busy:
                self.scheme.show_scheme(setup.settings.scheme, setup.prepared.obstacles)

    def _edit(self, value: float) -> None:
        self.session.set_settings(**{self.sender().objectName(): int(value)})

    def _choose_scheme(self) -> None:
        self.session.set_scheme(self.scheme.currentData())
