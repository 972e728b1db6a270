"""Predictions for new rows, which are typed or come from a file."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QAbstractTableModel, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QHeaderView, QTableView

from gibbs_core.assess.draws import KeptStates
from gibbs_core.assess.new_rows.columns import TYPED, typed
from gibbs_core.assess.new_rows.prediction import ROUGH, Prediction
from gibbs_core.assess.new_rows.rows import Rows
from gibbs_core.errors import InputError, Progress
from gibbs_core.model.model import Model
from gibbs_core.read.attachments import Attachment, data_from
from gibbs_core.read.data import DataFile
from gibbs_gui.panels.data import DATA_FILTER
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.worked import WorkedTab
from gibbs_gui.widgets.grid import ROOT, Index
from gibbs_gui.widgets.labels import Label, button, column, described, row
from gibbs_gui.widgets.sheet import Sheet

Given = Attachment | list[list[str]]  # a file, or the cells that were typed
_Role = Qt.ItemDataRole
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Lines(QAbstractTableModel):
    """Each is worked out as it is painted."""

    prediction: Prediction | None = None

    def show_prediction(self, prediction: Prediction | None) -> None:
        self.beginResetModel()
        self.prediction = prediction
        self.endResetModel()

    def rowCount(self, parent: Index = ROOT) -> int:
        return self.prediction.lines if self.prediction else 0

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.prediction.headings) if self.prediction else 0

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.TextAlignmentRole and index.column():
            return _RIGHT
        if role == _Role.DisplayRole and self.prediction:
            return self.prediction.cells(index.row())[index.column()]
        return None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal and self.prediction and section:
            return self.prediction.headings[section]
        return None


class PredictTab(WorkedTab):
    """The rows stay when the model changes, so that two models can be asked the same."""

    key, title, help_page = "predict", "Predict", "predicting.md"
    opened = Signal(object)  # the path of a file that was read
    copy_asked, save_asked = Signal(object), Signal(object)  # with the Prediction

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.sheet, self.lines = Sheet(), Lines(self)
        described(self.sheet, "New rows", "Type or paste a value of each covariate for each new row")
        self.sheet.horizontalHeader().hide()
        self.table = QTableView(showGrid=False, wordWrap=False)
        self.table.setTabKeyNavigation(False)
        self.table.setAccessibleName("Predictions")
        self.table.setModel(self.lines)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 7)
        header = self.table.horizontalHeader()
        header.setDefaultAlignment(_RIGHT)
        header.setHighlightSections(False)
        header.setMinimumSectionSize(self.fontMetrics().horizontalAdvance("−0.000"))
        header.setResizeContentsPrecision(0)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.heading, self.status = Label(role="heading"), Label(role="faint", wrap=True)
        self.open = button("Open rows…", "Take the new rows from a CSV, xlsx, JSON or R file")
        self.clear = button("Clear", "Start again with no rows")
        self.copy = button("Copy", "Copy the predictions, to paste in a spreadsheet")
        self.save = button("Save…", "Save the predictions as CSV")
        foot = row(self.status, self.copy, self.save)
        foot.setStretch(0, 1)
        layout = column(row(self.heading, None, self.clear, self.open), self.sheet, self.table, foot, margin=8)
        layout.setStretch(1, 2)
        layout.setStretch(2, 3)
        self.setLayout(layout)

        self.reader = Task(self)
        self._file: Attachment | None = None
        self.task.done.connect(self._show)
        self.reader.done.connect(self._take_file)
        for failed in (self.task.failed, self.reader.failed, self.sheet.refused):
            failed.connect(self._fail)
        for signal in (self.sheet.cells.edited, self.player.framed, self.player.state_changed):
            signal.connect(self._touch)
        self.open.clicked.connect(self._ask_file)
        self.clear.clicked.connect(self._reset)
        self.copy.clicked.connect(self._ask_copy)
        self.save.clicked.connect(self._ask_save)
        self.analyst.updated.connect(self._describe)
        self.session.discarded.connect(self._reset)
        self._reset()

    @property
    def settled(self) -> bool:
        return super().settled and not self.reader.busy

    @property
    def rows(self) -> Given | None:
        return self._file or (self.sheet.cells.rows if self._is_typed else None)

    def suits(self, setup: Setup) -> bool:
        return setup.prepared.has_observations

    def take_focus(self) -> None:
        (self.table if self._file else self.sheet).setFocus()

    def capture(self, model: Model) -> dict[str, Any]:
        if self._file:
            return {"file": asdict(self._file)}
        return {"rows": self.sheet.cells.rows} if self._is_typed else {}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "file":
            (file := Attachment.from_dict(value)).file()  # which refuses a damaged one
            self._take_file((file,))
        elif name == "rows":
            self.sheet.cells.load([[str(cell) for cell in cells] for cells in value])
            self._touch()

    def read(self, path: Path) -> None:
        self.opened.emit(path.absolute())
        self.reader.start(lambda _: data_from(path), f"Reading {path.name}")

    @property
    def _is_typed(self) -> bool:
        return any(map(any, self.sheet.cells.rows[1:]))

    def _ask_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Open new rows", "", DATA_FILTER)[0]:
            self.read(Path(name))

    def _ask_copy(self) -> None:
        self.copy_asked.emit(self.lines.prediction)

    def _ask_save(self) -> None:
        self.save_asked.emit(self.lines.prediction)

    def _reset(self) -> None:
        self.reader.cancel()
        if self.sender() is self.clear and not self._file:  # so that it can be undone
            rows = self.sheet.cells.rows
            self.sheet.cells.put({(r, c): "" for r in range(1, len(rows)) for c in range(len(rows[r]))})
        elif self.sender() is not self.clear:
            self.sheet.cells.load([])
        self._take_file(())

    def _take_file(self, files: tuple[Attachment, ...]) -> None:
        self._file, self._asked = files[0] if files else None, None
        self.heading.setText(f"New rows from {self._file.name}" if self._file else "New rows")
        self.sheet.setVisible(not self._file)
        self._say("")
        self._touch()

    def _basis(self) -> object:
        """All that the predictions depend on."""
        setup, frame = self.session.setup, self.player.frame
        drawn = frame and frame.setup == setup and not self.player.running and frame.draws.kept.shape
        return setup, drawn, self._file, self.sheet.cells.rows

    def _let_go(self) -> None:
        if self.lines.prediction and self._asked != self._basis():
            self._asked = None
            self._say("")

    def _refresh(self) -> None:
        setup, frame = self.session.setup, self.player.frame
        if setup and frame and self.isVisible() and self._asked != self._basis():
            self._asked = self._basis()
            states = frame.draws.states if frame.setup == setup and not self.player.running else None
            rows = self.rows
            self._say("Predicting…" if states and rows else "")
            self.task.start(partial(_work, setup, states, rows), "Predicting" if states and rows else "")

    def _show(self, found: Prediction | list[str]) -> None:
        if isinstance(found, Prediction):
            self._say("", found)
            self._describe()
        elif self._file or self._is_typed:
            self._say("The predictions appear once draws are kept, and the run ends or is paused.")
        else:
            if self.sheet.cells.rows[:1] != [found]:
                self.sheet.cells.load([found])
                self._asked = self._basis()
            hint = "Number the rows that you want" if found == ["row"] else "Type or paste new rows under the names"
            self._say(f"{hint}, or open a file of them.")

    def _say(self, text: str, prediction: Prediction | None = None, role: str = "faint") -> None:
        self.lines.show_prediction(prediction)
        self.status.say(text, role)
        for k in range(self.lines.columnCount()):  # typed rows are in sight already
            self.table.setColumnHidden(k, bool(prediction and not self._file and 0 < k <= len(prediction.given)))
        self.clear.setEnabled(bool(self._file or self._is_typed))
        for control in (self.copy, self.save):
            control.setEnabled(prediction is not None)

    def _fail(self, error: InputError) -> None:
        self._say(str(error).removeprefix(f"{TYPED}: "), role="error")

    def _describe(self) -> None:
        if self.lines.prediction and self.isVisible():
            rough = [ROUGH] if self._unconverged else []
            self.status.say(" ".join([*self.lines.prediction.notes, *rough, self.lines.prediction.meaning]), "faint")


def new_rows(rows: Given) -> DataFile:
    return rows.file() if isinstance(rows, Attachment) else typed(rows)


def _work(setup: Setup, states: KeptStates | None, rows: Given | None, progress: Progress) -> Prediction | list[str]:
    """Until there is something to predict, the headings that the rows need."""
    if states is None or rows is None:
        return Rows(setup.prepared.source, setup.model).headings
    return Prediction(setup.prepared.source, states, new_rows(rows), setup.settings.seed, progress)
