"""The intervals of one recorded array, kept up with the run."""

from __future__ import annotations

from functools import partial
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtGui import QShowEvent

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.table import percent
from gibbs_core.errors import Progress, listing
from gibbs_core.model.model import Model
from gibbs_core.summarise.intervals import Intervals, intervals_of
from gibbs_gui.plots.intervals import IntervalPlot
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, check_box, column, row


class IntervalsTab(Tab):
    key, title, help_page = "intervals", "Intervals", "posterior.md"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.array = Choice("Array to plot")
        self.array.setMinimumContentsLength(10)
        self.by_median = check_box("Sort by median", "Sort by median", "Put the elements in order of their medians")
        self.plot = IntervalPlot()
        self.note = Label(role="faint", wrap=True)
        self.task = Task(self)
        self._subject: object = None
        self._names: tuple[str, ...] = ()
        self._full = False  # whether all the draws were asked for, as they are once the run stops
        layout = column(row(Label("Array"), self.array, self.by_median, None, margin=8), self.plot, spacing=0)
        layout.addLayout(column(self.note, margin=8))
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._timer = QTimer(self, interval=200, singleShot=True)
        self._timer.timeout.connect(self._refresh)
        self.task.done.connect(self._show)
        self.task.done.connect(self._touch)
        self.player.state_changed.connect(self._touch)
        self.array.activated.connect(self._refresh)
        self.by_median.clicked.connect(self._refresh)
        self.plot.clicked.connect(self.analyst.asked)
        self.player.framed.connect(self._touch)
        self.session.model_changed.connect(self._offer_arrays)

    def suits(self, setup: Setup) -> bool:
        return bool(setup.prepared.arrays)

    def capture(self, model: Model) -> dict[str, Any]:
        return {"array": [self.array.currentText(), self.by_median.isChecked()]}

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "array", [str(array), bool(by_median)]:
                self.array.setCurrentText(array)
                self.by_median.setChecked(by_median)

    def showEvent(self, event: QShowEvent) -> None:
        if self._subject is None:
            self._empty()
        self._refresh()

    def _offer_arrays(self) -> None:
        assert self.session.setup is not None
        if self._names == self.session.setup.model.names:  # as when a slider makes a new model
            return
        chosen, self._names = self.array.currentText(), self.session.setup.model.names
        self.array.clear()
        self.array.addItems(list(self.session.setup.prepared.arrays))
        self.array.setCurrentIndex(max(self.array.findText(chosen), 0))
        self._empty()

    def _touch(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _empty(self) -> None:
        self.task.cancel()
        self._subject = self.plot.intervals = None
        if self.isVisible():
            self.plot.show_intervals(self.array.currentText(), None, None)
        self.note.setText("The intervals appear once draws are kept.")

    def _refresh(self) -> None:
        frame, array = self.player.frame, self.array.currentText()
        if frame is None or frame.setup.model.names != self._names or not array or not frame.draws.kept.size:
            self._empty()
            return
        subject = frame.setup, frame.draws.sweep, array, self.by_median.isChecked()
        seen, shown = subject == self._subject, self.plot.intervals
        if self.task.busy and (seen or not self._full):
            return
        if not seen or (shown and shown.draws < frame.draws.kept[0].size and not self.player.running):
            self._subject, self._full, variables = subject, seen, frame.setup.prepared.arrays[array]
            self.task.start(partial(_work, frame.draws.kept, array, variables, subject[3], seen))

    def _show(self, result: tuple[str, Intervals]) -> None:
        (array, intervals), setup = result, self.session.setup
        assert setup is not None
        self.plot.show_intervals(array, setup.model, intervals)
        shown, size = len(intervals.variables), len(setup.prepared.arrays[array])
        part = f" These are {shown:,} of the {size:,} elements, evenly spaced." if shown < size else ""
        shares = zip(intervals.variables, intervals.undefined, strict=True)
        gaps = [f"{setup.model.titles[i]} in {percent(share)}" for i, share in shares if share]
        left_out = f" Undefined draws are left out: {listing(gaps, 3)} of draws." if gaps else ""
        source = f"Medians, with 50% and 95% intervals, from {intervals.draws:,} kept draws."
        self.note.setText(f"{source}{part}{left_out} Click one for its posterior.")


def _work(
    kept: Array, array: str, variables: list[int], by_median: bool, full: bool, progress: Progress
) -> tuple[str, Intervals]:
    return array, intervals_of(kept, variables, by_median, full, progress)
