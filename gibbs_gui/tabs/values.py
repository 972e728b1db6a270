"""The data's values. What is typed or pasted here takes effect at once, on the same random numbers."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QShowEvent

from gibbs_core.errors import InputError, Progress, listing
from gibbs_core.read.cells import Rows
from gibbs_core.read.models import Source
from gibbs_core.read.values import MOST_COLUMNS, MOST_TYPED, Values, unedited
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import Label, button, column, row
from gibbs_gui.widgets.sheet import Sheet

_HINT = "Type a name in the top row and its values below it, or paste columns from a spreadsheet. NA is missing."


class ValuesTab(Tab):
    """It shows the editor's data, which may be ahead of the running model's."""

    key, title, help_page = "values", "Values", "data.md#the-values"
    typed = Signal(object)  # the Source with the data as it now stands

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sheet = Sheet()
        self.status = Label(wrap=True)
        self.restore_button = button("Restore", "Go back to the values in the data's files and the model's text")
        self.restore_button.hide()
        self.add_data = button("Add data…", "Add R dumps, WinBUGS lists, JSON, or CSV or xlsx columns")
        self.task = Task(self)
        self._draft: Source | None = None
        self._shown: Source | None = None  # what the sheet holds
        foot = row(self.status, self.restore_button, self.add_data)
        foot.setStretch(0, 1)
        layout = column(self.sheet, foot, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=0, singleShot=True)
        self._timer.timeout.connect(self._load)
        self.task.done.connect(self._show_values)
        self.sheet.cells.edited.connect(self._take)
        self.sheet.refused.connect(self._show_error)
        self.restore_button.clicked.connect(self._restore)
        self.session.not_revised.connect(self._show_error)
        self.session.model_changed.connect(self._describe)

    def suits(self, setup: Setup) -> bool:
        """A density with no data has no use for any, but any node of a graph can be observed."""
        source = self._draft or setup.prepared.source
        has_use = self.session.waiting or bool(source.data) or setup.model.graph.directed or setup.prepared.has_data
        return has_use and source.takes_data

    def take_focus(self) -> None:
        self.sheet.setFocus()

    def show_draft(self, draft: Source) -> None:
        self._draft = draft
        self._timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._load()

    def _load(self) -> None:
        if self._draft and self._draft != self._shown and self.isVisible():
            self._shown = self._draft
            self.sheet.setEnabled(False)
            self.task.start(partial(_read, self._draft))

    def _show_values(self, result: tuple[Values, Rows]) -> None:
        self.sheet.cells.show_values(*result)
        self.sheet.setEnabled(True)
        if self.window().focusWidget() is None or not self.window().focusWidget().isEnabled():
            self.take_focus()
        self._describe()

    def _take(self) -> None:
        if values := self.sheet.cells.values:
            try:
                self._shown = values.typed(self.sheet.cells.rows)
            except InputError as error:
                self._show_error(error)
            else:
                self.typed.emit(self._shown)
                self._describe()

    def _restore(self) -> None:
        if self._draft:
            self._shown = None
            self.typed.emit(unedited(self._draft))

    def _describe(self) -> None:
        values, setup = self.sheet.cells.values, self.session.setup
        if values is None or self._shown is None:
            return
        edited = unedited(self._shown) != self._shown
        self.restore_button.setVisible(edited)
        words = [f"{name} is {unit}." for name, unit in values.data.units.items()]
        if not values.editable:
            words.append(f"Data of more than {MOST_TYPED:,} cells is changed in its file.")
            words += [] if values.whole else [f"These are its first {MOST_COLUMNS:,} columns."]
        elif edited:
            words.append("Your changes are saved with the work. The data's own files stay as they are.")
        else:
            words.append(_HINT)
        running = setup is not None and not self.session.waiting and setup.prepared.source.data == self._shown.data
        if setup and running and (spare := setup.prepared.unreached):
            self.status.say(
                f"The model's loops end before {listing(spare, 5)}, so the last values are not used.", "error"
            )
        else:
            self.status.say(" ".join(words), "faint")

    def _show_error(self, error: InputError) -> None:
        self.status.say(f"{error} Until this is put right, the run keeps the earlier values.", "error")


def _read(source: Source, _: Progress) -> tuple[Values, Rows]:
    values = Values(source)
    return values, values.rows() if values.editable else []
