"""The main window. It only wires the parts together."""

from __future__ import annotations

from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QGridLayout, QMainWindow, QSplitter, QTabWidget

from gibbs_core.errors import InputError
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source
from gibbs_gui.commands import Commands
from gibbs_gui.files import Files
from gibbs_gui.panels.estimates import EstimatesPanel
from gibbs_gui.panels.model import ModelPicker
from gibbs_gui.panels.notes import NotesField
from gibbs_gui.panels.parameters import ParametersPanel
from gibbs_gui.panels.recording import RecordingPanel
from gibbs_gui.panels.settings import SettingsPanel
from gibbs_gui.panels.start import StartPanel
from gibbs_gui.panels.step import StepPanel
from gibbs_gui.panels.variables import VariablesPanel
from gibbs_gui.panels.verdict import VerdictPanel
from gibbs_gui.share.exports import Exports
from gibbs_gui.share.memory import Memory
from gibbs_gui.share.presentation import Presentation
from gibbs_gui.share.recovery import Recovery
from gibbs_gui.share.view import WindowView
from gibbs_gui.state.analyst import Analyst
from gibbs_gui.state.player import Player
from gibbs_gui.state.session import Session
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.compare import CompareTab
from gibbs_gui.tabs.crowd import CrowdTab
from gibbs_gui.tabs.diagnostics import DiagnosticsTab
from gibbs_gui.tabs.graph import GraphTab
from gibbs_gui.tabs.intervals import IntervalsTab
from gibbs_gui.tabs.model import ModelTab
from gibbs_gui.tabs.plot import PlotTab
from gibbs_gui.widgets.labels import column, holding, scrolling
from gibbs_gui.widgets.status import Banner, Busy


class MainWindow(QMainWindow):
    def __init__(self, state: Path | None = None) -> None:
        super().__init__()
        self.setAcceptDrops(True)
        self.setWindowTitle("Gibbs GUI")
        self.session = session = Session(self)
        self.player = player = Player(session)
        self.analyst = Analyst(player)

        self.picker, self.parameters = ModelPicker(session), ParametersPanel(session)
        self.variables, self.start, self.settings = (
            VariablesPanel(session),
            StartPanel(player),
            SettingsPanel(session),
        )
        self.step, self.estimates, self.verdict = (
            StepPanel(player),
            EstimatesPanel(self.analyst),
            VerdictPanel(self.analyst),
        )
        self.plot_tab, self.diagnostics_tab = PlotTab(player), DiagnosticsTab(self.analyst)
        self.crowd_tab, self.compare_tab, self.model_tab = (
            CrowdTab(player),
            CompareTab(player),
            ModelTab(session),
        )
        self.graph_tab, self.intervals_tab = GraphTab(player), IntervalsTab(player)
        self.notes, self.recording = NotesField(session), RecordingPanel(session)
        self.banner = Banner()
        self.files = Files(self, player, self.model_tab, WindowView(self))
        self.tabs = QTabWidget()
        self.exports = Exports(self.files, self.analyst, self.tabs, self.plot_tab.joint)
        self.memory, self.recovery = Memory(self, state), Recovery(self.files, state)
        self.commands = Commands(self)
        self._lay_out()
        self.presentation = Presentation(self)
        self.memory.restore()

        self.picker.chosen.connect(self.files.open)
        session.problem.connect(self.banner.show_problem)
        session.opened.connect(self._show_first_tab)
        session.loader.failed.connect(self._show_mistake)
        self.files.said.connect(self.statusBar().showMessage)
        self.files.editing.connect(self._show_editor)
        self.model_tab.applied.connect(self._show_plot)
        self.model_tab.edited.connect(self._retitle)
        session.noted.connect(self._retitle)
        session.model_changed.connect(self._follow_model)
        self.tabs.currentChanged.connect(self._focus_tab)
        self.plot_tab.setFocus()

    def show_tab(self, title: str) -> None:
        for i in range(self.tabs.count()):
            if self.tabs.tabText(i) == title and self.tabs.isTabVisible(i):
                self.tabs.setCurrentIndex(i)

    def _lay_out(self) -> None:
        self.tabs.tabBar().setAccessibleName("Views")
        for title, tab in (
            ("Plot", self.plot_tab),
            ("Diagnostics", self.diagnostics_tab),
            ("Many chains", self.crowd_tab),
            ("Compare", self.compare_tab),
            ("Graph", self.graph_tab),
            ("Intervals", self.intervals_tab),
            ("Model", self.model_tab),
        ):
            self.tabs.addTab(tab, title)
        self.left = scrolling(
            column(
                self.picker,
                self.notes,
                self.parameters,
                self.variables,
                self.start,
                self.settings,
                self.recording,
                None,
                margin=10,
                spacing=10,
            )
        )
        self.right = scrolling(column(self.step, self.estimates, self.verdict, None, margin=6))
        # The banner floats over the foot of the tabs, clear of the timeline, so that nothing moves when it appears.
        middle, floating = QGridLayout(), column(None, self.banner)
        middle.setContentsMargins(0, 4, 0, 0)
        floating.setContentsMargins(12, 0, 12, 44)
        middle.addWidget(self.tabs, 0, 0)
        middle.addLayout(floating, 0, 0)
        self.splitter = QSplitter(Qt.Orientation.Horizontal, childrenCollapsible=False)
        for part, width in ((self.left, 250), (holding(middle), 420), (self.right, 300)):
            part.setMinimumWidth(width)
            self.splitter.addWidget(part)
        self.splitter.setStretchFactor(1, 1)
        self.splitter.setSizes([256, 680, 344])
        self.setCentralWidget(self.splitter)
        self.banner.raise_()
        self.busy = Busy(
            [
                *self.files.writers,
                self.session.loader,
                self.files.attacher.task,
                self.crowd_tab.task,
                self.compare_tab.task,
                self.analyst.task,
            ]
        )
        self.statusBar().addPermanentWidget(self.busy)
        self.statusBar().setFixedHeight(self.fontMetrics().height() + 10)
        self.resize(self.screen().availableSize().boundedTo(QSize(1360, 820)))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.files.attacher.drop([Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()])

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.files.may_close():
            event.ignore()
            return
        self.presentation.set_active(False)  # so that the ordinary layout is the one remembered
        self.analyst.close()
        self.player.close()
        tasks = self.findChildren(Task)
        for task in tasks:
            task.cancel()
        for task in tasks:
            task.wait(5)
        self.recovery.close()
        self.memory.close()

    def _retitle(self) -> None:
        if source := self.model_tab.saved:
            prepared = self.session.setup and self.session.setup.prepared
            edited = (
                prepared and prepared.source.name == source.name and source.name in gallery() and not prepared.exhibit
            )
            name = self.files.work.path.name if self.files.work.path else source.name + " (edited)" * bool(edited)
            self.setWindowTitle(f"{name.replace('[*]', '')}[*] – Gibbs GUI")
            self.setWindowModified(self.files.modified)

    def _follow_model(self) -> None:
        assert self.session.setup is not None
        has_arrays = bool(self.session.setup.prepared.arrays)
        if not has_arrays and self.tabs.currentWidget() is self.intervals_tab:
            self._show_plot()
        self.tabs.setTabVisible(self.tabs.indexOf(self.intervals_tab), has_arrays)
        self._retitle()

    def _focus_tab(self) -> None:
        """Qt would give the focus to the tab's first control, which would then take Space for itself."""
        tab = self.tabs.currentWidget()
        if tab is not self.model_tab and not self.tabs.tabBar().hasFocus():
            (self.graph_tab.plot if tab is self.graph_tab else tab).setFocus()

    def _show_first_tab(self, source: Source, name_or_path: str) -> None:
        """The editor stays up while someone looks through the gallery for a model to start from."""
        wanted = gallery()[name_or_path].tab if name_or_path in gallery() else "Plot"
        if wanted != "Plot" or self.tabs.currentWidget() is not self.model_tab:
            self.show_tab(wanted)

    def _show_mistake(self, error: InputError) -> None:
        if self.model_tab.saved and (
            error.source == self.model_tab.saved.name or (self.session.waiting and not error.source)
        ):
            self._show_editor()

    def _show_editor(self) -> None:
        self.tabs.setCurrentWidget(self.model_tab)

    def _show_plot(self) -> None:
        self.tabs.setCurrentWidget(self.plot_tab)
        self.plot_tab.setFocus()
