"""The first tab: the joint picture, the traces and the timeline."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from gibbs_gui.panels.transport import Timeline
from gibbs_gui.plots.joint import JointPlot
from gibbs_gui.plots.table import TablePlot
from gibbs_gui.plots.traces import TracePlots
from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.widgets.labels import button, check_box, column, row

LATEST_SWEEPS = 200


class PlotTab(QWidget):
    def __init__(self, player: Player) -> None:
        super().__init__()
        self.player = player
        self.joint, self.table, self.traces = JointPlot(), TablePlot(), TracePlots()
        self.timeline = Timeline(player)
        self.latest = check_box(
            "Latest", "Trace only the latest draws", f"Trace only the latest {LATEST_SWEEPS} draws, as lines"
        )
        self.fit_button = button("Fit", "Show the start, the target and the whole of the traces (F)")
        self.zoom_button = button("Target", "Zoom in on the target (T)")
        for small in (self.fit_button, self.zoom_button):
            small.setFixedWidth(self.fontMetrics().horizontalAdvance(small.text()) + 22)
        self._pictures = QStackedWidget()
        self._pictures.addWidget(self.joint)
        self._pictures.addWidget(self.table)
        self.splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        self.splitter.addWidget(self._pictures)
        self.splitter.addWidget(self.traces)
        self.splitter.setSizes([7200, 2800])
        self.traces.setMinimumHeight(80)
        self.setLayout(
            column(
                self.splitter,
                row(self.timeline, self.latest, self.fit_button, self.zoom_button, margin=6),
                spacing=0,
            )
        )

        player.framed.connect(self._show_frame)
        for picture in (self.joint, self.table):
            player.animated.connect(picture.animate)
            picture.clicked.connect(player.session.set_start)
        self.traces.burn_in_dragged.connect(self._set_burn_in)
        self.traces.span_chosen.connect(self._show_span)
        self.latest.clicked.connect(self._show_latest)
        self.fit_button.clicked.connect(self.fit)
        self.zoom_button.clicked.connect(self.zoom_to_target)

    def fit(self) -> None:
        self.joint.fit_to("all")
        self._show_latest()

    def zoom_to_target(self) -> None:
        self.joint.fit_to("target")

    def showEvent(self, event: QShowEvent) -> None:
        if self.player.frame:
            self._show_frame(self.player.frame)

    def _show_frame(self, frame: Frame) -> None:
        if self.isVisible():
            picture = self.table if frame.setup.model.is_table else self.joint
            self._pictures.setCurrentWidget(picture)
            picture.show_frame(frame)
            self.traces.setVisible(bool(frame.snapshot.traces))
            self.traces.show_frame(frame)
            self.zoom_button.setEnabled(picture is self.joint)

    def _set_burn_in(self, sweeps: int) -> None:
        self.player.session.set_settings(burn_in=sweeps)

    def _show_span(self, span: tuple[float, float] | None) -> None:
        self.player.show_traces(span, LATEST_SWEEPS * self.latest.isChecked())

    def _show_latest(self) -> None:
        self._show_span(None)
