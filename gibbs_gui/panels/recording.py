"""Choosing which nodes of a BUGS model to record."""

from __future__ import annotations

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QListWidget, QListWidgetItem, QWidget

from gibbs_core.errors import InputError, listing
from gibbs_core.model.recorded import usual_names
from gibbs_gui.state.session import Session
from gibbs_gui.state.setup import Recordable
from gibbs_gui.widgets.labels import Label, button, column, described, row

_NAME = Qt.ItemDataRole.UserRole


class RecordingPanel(QWidget):
    """It names what is recorded, if that has been chosen. Its button, `change`, stands with the run's settings."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.summary = Label(role="faint", wrap=True)
        self.change = button("Record…", "Choose which nodes to record, derived ones too")
        self.dialog = RecordingDialog(self)
        self.setLayout(row(self.summary))
        self.hide()
        self.change.hide()
        self.change.clicked.connect(self.ask)
        self.dialog.accepted.connect(self._record)
        session.model_changed.connect(self._refresh)

    def ask(self) -> None:
        if (setup := self.session.setup) and setup.prepared.recordable:
            self.dialog.offer(setup.prepared.recordable, setup.settings.monitor, usual_names(setup.model.graph))
            self.dialog.open()
        else:
            self.session.problem.emit(InputError("Every variable of a density or a table is always recorded."))

    def _refresh(self) -> None:
        setup = self.session.setup
        assert setup is not None
        self.dialog.reject()
        self.summary.setText(f"Recording {listing(setup.settings.monitor, 4)}")
        self.setVisible(bool(setup.settings.monitor))
        self.change.setVisible(bool(setup.prepared.recordable))

    def _record(self) -> None:
        self.session.set_monitor(self.dialog.monitor)


class RecordingDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("What to record")
        self.arrays, self.elements = QListWidget(), QLineEdit(placeholderText="Or single elements: theta[2] W[1,]")
        described(self.arrays, "Nodes to record")
        described(self.elements, "Elements to record", "Parts of arrays, such as theta[2], theta[2:4] or W[1,]")
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        advice = Label("Only what is recorded can be plotted or exported. A change samples again.", "faint", wrap=True)
        self.setLayout(column(advice, self.arrays, self.elements, buttons, margin=12))
        self._usual: list[str] = []

    @property
    def monitor(self) -> tuple[str, ...]:
        """Empty for what is usually recorded, which is also what ticking nothing means."""
        items = (self.arrays.item(i) for i in range(self.arrays.count()))
        names = [item.data(_NAME) for item in items if item.checkState() == Qt.CheckState.Checked]
        names += re.findall(r"[^\s,;\[]+(?:\[[^\]]*\]?)?", self.elements.text())
        return () if set(names) == set(self._usual) else tuple(names)

    def offer(self, recordable: Sequence[Recordable], monitor: tuple[str, ...], usual: list[str]) -> None:
        self._usual = usual
        self.arrays.clear()
        for array in recordable:
            size = f"  ({array.size:,} elements)" * (array.size > 1)
            item = QListWidgetItem(array.name + size + "  – derived" * array.derived, self.arrays)
            item.setData(_NAME, array.name)
            item.setCheckState(
                Qt.CheckState.Checked if array.name in (monitor or self._usual) else Qt.CheckState.Unchecked
            )
        self.elements.setText(" ".join(name for name in monitor if "[" in name))
