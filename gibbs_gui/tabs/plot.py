"""The first tab: the joint picture, the traces and the timeline."""

from __future__ import annotations

import time
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget

from gibbs_core.model.model import Model
from gibbs_gui.panels.transport import Timeline
from gibbs_gui.plots.canvas import read_range
from gibbs_gui.plots.joint import JointPlot, Zoom
from gibbs_gui.plots.pictures.plot import PicturePlot
from gibbs_gui.plots.table import TablePlot
from gibbs_gui.plots.traces import TracePlots
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import button, check_box, column, row

LATEST_SWEEPS = 200
_TRACE_PAUSE = 0.06  # seconds, below a lattice that is flat out. They take as long to paint as it does


class PlotTab(Tab):
    key, title = "plot", "Plot"
    shows_steps = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.context, player = context, self.player
        self.joint, self.table, self.traces = JointPlot(), TablePlot(), TracePlots()
        self.timeline = Timeline(player)
        self.latest = check_box(
            "Latest", "Trace only the latest draws", f"Trace only the latest {LATEST_SWEEPS} draws, as lines"
        )
        self.fit_button = button("Fit", "Show the start, the target and the whole of the traces (F)")
        self.zoom_button = button("Target", "Zoom in on the target (T)")
        for small in (self.fit_button, self.zoom_button):
            small.setFixedWidth(self.fontMetrics().horizontalAdvance(small.text()) + 22)
        self.show_traces = QAction("Traces", self, checkable=True, checked=True)
        self.show_data = QAction("Picture of the data", self, checkable=True, checked=True)
        self.addActions([self.show_data, self.show_traces])
        self.data_box = check_box("Data", "Show the data", "Show the data, with the chain at work on it")
        self._traces_elsewhere = False  # the choice for a presentation while at the desk, and the other way round
        self._presenting, self._traces_due = False, 0.0
        self._pictures = QStackedWidget()
        self._pictures.addWidget(self.joint)
        self._pictures.addWidget(self.table)
        self.picture = PicturePlot(context, "small picture")
        self.joint.beside, self.picture.beside = self.picture, self.joint
        beside = QSplitter(childrenCollapsible=False)
        beside.addWidget(self._pictures)
        beside.addWidget(self.picture)
        beside.setSizes([5000, 5000])
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(beside)
        self.splitter.addWidget(self.traces)
        self.splitter.setSizes([7200, 2800])
        self.setLayout(
            column(
                self.splitter,
                row(self.timeline, self.data_box, self.latest, self.fit_button, self.zoom_button, margin=6),
                spacing=0,
            )
        )

        self._offer_picture()
        self.session.model_changed.connect(self._offer_picture)
        player.framed.connect(self._show_frame)
        for picture in (self.joint, self.table):
            player.animated.connect(picture.animate)
            picture.clicked.connect(player.session.set_start)
        self.traces.burn_in_dragged.connect(self._set_burn_in)
        self.traces.span_chosen.connect(self._show_span)
        self.show_traces.toggled.connect(self._show_again)
        self.show_data.toggled.connect(self._offer_picture)
        self.data_box.toggled.connect(self.show_data.setChecked)
        self.session.discarded.connect(self._reset)
        self.latest.clicked.connect(self._show_latest)
        self.fit_button.clicked.connect(self.fit)
        self.zoom_button.clicked.connect(self.zoom_to_target)

    def fit(self) -> None:
        self.joint.fit_to("everything")
        self.picture.fit()
        self._show_latest()

    def zoom_to_target(self) -> None:
        self.joint.fit_to("target")

    def set_presenting(self, presenting: bool) -> None:
        """A presentation leaves the traces out until they are asked for."""
        self._presenting, shown = presenting, self._traces_elsewhere
        self._traces_elsewhere = self.show_traces.isChecked()
        self.show_traces.setChecked(shown)

    def capture(self, model: Model) -> dict[str, Any]:
        zoom, span = self.joint.zoom(model, self.session.pair), self.player.trace_span
        return {
            "zoom": zoom and {"fit": zoom.fit, "ranges": zoom.ranges},
            "latest": self.latest.isChecked(),
            "traces": [self.show_traces.isChecked(), self._traces_elsewhere][:: -1 if self._presenting else 1],
            "data": self.show_data.isChecked(),
            "data zoom": self.picture.zoom,
            "span": span and [float(end) for end in span],
            "sweep": self.player.reached / self.player.updates,
        }

    def restore(self, name: str, value: Any, model: Model) -> None:
        match name, value:
            case "zoom", {"fit": "all" | "everything" | "target" | None as fit, "ranges": [x, y]}:
                self.joint.return_to(model, self.session.pair, Zoom(fit, (read_range(x), read_range(y))))
            case "latest", bool(latest):
                self.latest.setChecked(latest)
                self._show_span(self.player.trace_span)
            case "traces", [bool(), bool()]:
                shown, self._traces_elsewhere = value[:: -1 if self._presenting else 1]
                self.show_traces.setChecked(shown)
            case "data", bool(shown):
                self.show_data.setChecked(shown)
            case "data zoom", [x, y]:
                self.picture.zoom = read_range(x), read_range(y)
            case "span", [low, high] if max(-low, high) < 1e16:
                self._show_span(read_range(value))
            case "sweep", float(sweep):
                self.player.seek(round(sweep * self.player.updates))
            case "playhead", steps:  # format 1 counted updates
                self.player.seek(int(steps))

    def showEvent(self, event: QShowEvent) -> None:
        self._show_again()

    def _show_again(self) -> None:
        if self.player.frame:
            self._show_frame(self.player.frame)

    def _show_frame(self, frame: Frame) -> None:
        if self.isVisible():
            picture = self.table if frame.snapshot.levels else self.joint
            self._pictures.setCurrentWidget(picture)
            if not self._pictures.isHidden():
                picture.show_frame(frame)
            self._pictures.setMinimumWidth(min(self.table.least_width, 410) if picture is self.table else 0)
            self.traces.setVisible(bool(frame.snapshot.traces) and self.show_traces.isChecked())
            self.latest.setVisible(not self.traces.isHidden())
            waiting = frame.behind and self._pictures.isHidden() and time.monotonic() < self._traces_due
            if not self.traces.isHidden() and not waiting:
                self._traces_due = time.monotonic() + _TRACE_PAUSE
                self.traces.show_frame(frame)
            self.zoom_button.setVisible(picture is self.joint and not self._pictures.isHidden())

    def _offer_picture(self) -> None:
        offered = bool(self.session.setup and self.session.setup.prepared.has_picture)
        self.show_data.setVisible(offered)
        self.data_box.setVisible(offered)
        self.data_box.setChecked(self.show_data.isChecked())
        self.picture.setVisible(offered and self.show_data.isChecked())
        # Two sites say little about a lattice, so its picture takes the scatter plot's place.
        lattice = bool(self.session.setup and self.session.setup.prepared.has_lattice)
        self.help_page = "lattices.md" if lattice else Tab.help_page
        self.data_box.setText("Lattice" if lattice else "Data")
        self._pictures.setVisible(not (lattice and self.show_data.isChecked()))
        self._show_again()

    def _reset(self) -> None:
        self.show_data.setChecked(True)

    def _set_burn_in(self, sweeps: int) -> None:
        self.session.set_settings(burn_in=sweeps)

    def _show_span(self, span: tuple[float, float] | None) -> None:
        self.player.show_traces(span, LATEST_SWEEPS * self.latest.isChecked())

    def _show_latest(self) -> None:
        self._show_span(None)
