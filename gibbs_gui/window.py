"""The main window. It only wires the parts together, and none of them imports it."""

from __future__ import annotations

import gc
from pathlib import Path

from pyqtgraph.util.garbage_collector import GarbageCollector
from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QMainWindow

from gibbs_gui.commands.actions import Actions
from gibbs_gui.commands.file_menu import fill_file_menu
from gibbs_gui.commands.help_menu import HelpMenu
from gibbs_gui.commands.plot_menu import PlotChoices, PlotMenu
from gibbs_gui.commands.run_menu import RunMenu
from gibbs_gui.commands.toolbar import Toolbar
from gibbs_gui.commands.view_menu import ViewMenu
from gibbs_gui.course.lessons import Lessons
from gibbs_gui.export.exports import Exports
from gibbs_gui.files.attach import Attacher
from gibbs_gui.files.consent import Consent
from gibbs_gui.files.document import Document
from gibbs_gui.files.opening import Opener
from gibbs_gui.files.preferences import Preferences
from gibbs_gui.files.recovery import Recovery
from gibbs_gui.files.saving import Saver
from gibbs_gui.files.writing import Writer
from gibbs_gui.layout.presentation import Presentation
from gibbs_gui.layout.status import StatusBar
from gibbs_gui.layout.workspace import Workspace
from gibbs_gui.panels.transport import SpeedControl
from gibbs_gui.state.context import Context
from gibbs_gui.state.tasks import Task
from gibbs_gui.widgets.formula import hold_typesetting


class MainWindow(QMainWindow):
    closed = Signal()

    def __init__(self, state: Path | None = None) -> None:
        super().__init__()
        # Python collects on whichever thread is allocating, and Qt crashes if that destroys one of its objects.
        self._collected, self._collector = gc.isenabled(), GarbageCollector(interval=0.1)
        self.setAcceptDrops(True)
        self.setWindowTitle("Gibbs GUI")
        self.context = context = Context(self)
        self.session, self.player, self.analyst = context.session, context.player, context.analyst
        self.workspace, self.speed = Workspace(context), SpeedControl(self.player)
        self.tabs = self.workspace.tabs
        self.setCentralWidget(self.workspace)
        self.resize(self.screen().availableSize().boundedTo(QSize(1360, 820)))
        self.presentation = Presentation(self, self.workspace)

        self.document = Document(context, self.tabs.editor, [self.speed, PlotChoices(self.tabs), *self.workspace.parts])
        self.writer = Writer(self, self.document)
        self.saver = Saver(self.writer)
        self.consent = Consent(self.saver)
        self.opener = Opener(self.consent)
        self.attacher = Attacher(self.opener)
        self.exports = Exports(self.writer, self.tabs)
        self.recovery = Recovery(self, self.document, state)
        self.preferences = Preferences(self, self.workspace.splitters(), state)
        self.status = StatusBar(context.undo, [*self.writer.tasks, *self.findChildren(Task)])
        self.setStatusBar(self.status)

        self.commands = commands = Actions(self)
        menu, recent = self.menuBar().addMenu, self.preferences.recent_menu
        fill_file_menu(menu("&File"), commands, self.opener, self.attacher, self.saver, self.exports, recent)
        run_menu = RunMenu(menu("&Run"), commands, context, self.opener, self.workspace)
        view_menu = menu("&View")
        self.plot_menu = PlotMenu(view_menu, commands, self.tabs, self.exports)
        ViewMenu(view_menu, commands, self.tabs.plot, self.presentation)
        self.lessons = Lessons(menu("&Lessons"), commands, self.opener, self.workspace, state)
        self.help = HelpMenu(menu("&Help"), commands, self.tabs)
        self.addToolBar(Toolbar(commands, self.player, self.speed))
        self.preferences.restore(commands["dark"])

        self.installEventFilter(self.attacher)
        self.workspace.picker.commands = commands.by_name
        self.workspace.picker.chosen.connect(self.opener.open)
        self.preferences.chosen.connect(self.opener.open)
        self.document.used.connect(self.preferences.note_file)
        self.document.editing.connect(self.tabs.show_editor)
        for signal in (self.session.loader.busy_changed, self.session.changed, self.player.framed):
            signal.connect(self._give_way)
        self.document.changed.connect(self._retitle)
        self.writer.said.connect(self.status.showMessage)
        run_menu.said.connect(self.status.hint)
        self.lessons.help_wanted.connect(self.help.open)
        commands.escaped.connect(self.tabs.take_focus)
        self.tabs.take_focus()

    def closeEvent(self, event: QCloseEvent) -> None:
        event.setAccepted(self.consent.may_close())
        if event.isAccepted():
            self.recovery.close()
            self._shut_down()

    def abandon(self) -> None:
        """Ends with no questions, and leaves what is unsaved for the next start."""
        self.recovery.rescue()
        self._shut_down()
        self.hide()

    def _shut_down(self) -> None:
        self.presentation.set_active(False)  # so that the ordinary layout is the one remembered
        self.lessons.guide.close()
        self.commands.close()
        self.writer.close()
        self.context.close()
        hold_typesetting(False)
        self.preferences.close()
        self._collector.timer.stop()
        if self._collected:
            gc.enable()
        self.closed.emit()

    def _give_way(self) -> None:
        """From when a model begins to load until its first frame."""
        loader, setup, frame = self.session.loader, self.session.setup, self.player.frame
        unseen = setup is not None and frame is not None and frame.setup.prepared is not setup.prepared
        hold_typesetting(bool(loader.caption) and (loader.busy or unseen))

    def _retitle(self) -> None:
        self.setWindowTitle(f"{self.document.name.replace('[*]', '')}[*] – Gibbs GUI")
        self.setWindowModified(self.document.modified)
