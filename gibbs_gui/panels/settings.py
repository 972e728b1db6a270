"""How long to run, with how many chains, and by which scheme."""

from __future__ import annotations

from PySide6.QtWidgets import QFormLayout, QWidget

from gibbs_gui.state.session import Session
from gibbs_gui.widgets.choice import SchemeChoice
from gibbs_gui.widgets.labels import Label, column
from gibbs_gui.widgets.numbers import NumberBox

_FIELDS = (
    (
        "draws",
        "Draws",
        "Sweeps kept from each chain, after burn-in and thinning. Each is one draw of all the variables",
        1000,
    ),
    ("burn_in", "Burn-in", "Sweeps dropped from the front. You can also drag the line on a trace", 10),
    ("chains", "Chains", "The first chain begins at the start above, and the others are spread out", 1),
    ("thin", "Thin", "Keep only every so-many-th sweep, to save memory", 1),
    ("seed", "Seed", "The same seed gives the same draws", 1),
)


class SettingsPanel(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.boxes: dict[str, NumberBox] = {}
        form = QFormLayout(verticalSpacing=3)
        self.scheme = SchemeChoice("Scheme")
        self.scheme.activated.connect(self._choose_scheme)
        form.addRow("Scheme", self.scheme)
        for key, title, tip, step in _FIELDS:
            box = self.boxes[key] = NumberBox(title, tip, integer=True)
            box.setObjectName(key)
            box.setSingleStep(step)
            box.edited.connect(self._edit)
            form.addRow(title, box)
        self.setLayout(column(Label("Run", "heading"), form, spacing=4))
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
