"""Menus, the toolbar and their keys."""

from __future__ import annotations

from collections.abc import Callable
from importlib.metadata import version
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QMenu,
    QMessageBox,
    QSizePolicy,
    QSlider,
    QTabBar,
    QToolBar,
    QWidget,
)

from gibbs_gui.panels.transport import SpeedControl
from gibbs_gui.theme import DARK, apply_theme, colours
from gibbs_gui.widgets.icons import icon

if TYPE_CHECKING:
    from gibbs_gui.window import MainWindow

_HELP = """<h3>Reading the plot</h3>
<p>Blue is the kept draws, and grey is burn-in. Thin lines are exact: the contours hold 50%, 80%, 95% and 99%
of the target. Orange is the draw being made: the line that it moves along, and its conditional.</p>
<p>Click to choose the start. Drag to pan, and scroll to zoom. Drag the line on a trace to change the burn-in.</p>
<h3>Keys</h3><table cellspacing="4">{keys}</table>"""


class Commands(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.window, self.player = window, window.player
        self.actions: dict[str, QAction] = {}
        player, files, exports = window.player, window.files, window.exports

        menu = window.menuBar().addMenu("&File")
        self._add(
            menu,
            "new density",
            "&New density",
            files.new_density,
            "Ctrl+N",
            "Type a joint density of your own",
        )
        self._add(menu, "new table", "New &table", files.new_table, "", "Type or paste a joint table of your own")
        self._add(menu, "new bugs", "New B&UGS model", files.new_bugs, "", "Write a graphical model of your own")
        self._add(menu, "open", "&Open…", files.ask_open, "Ctrl+O", "Open a model, or saved work")
        menu.addMenu(window.memory.recent_menu)
        self._add(menu, "data", "Add &data…", files.attacher.ask_data, "", "Add data files to a BUGS model")
        self._add(
            menu, "inits", "Add inits &files…", files.attacher.ask_inits, "", "Add starting values to a BUGS model"
        )
        menu.addSeparator()
        self._add(menu, "save", "&Save work", files.work.save, "Ctrl+S", "Save the model, data, notes, view and draws")
        self._add(
            menu, "save as", "Save work &as…", files.work.save_as, "Ctrl+Shift+S", "Save the work under a new name"
        )
        self._add(menu, "save model", "Save model te&xt…", files.save_as, "", "Save the model alone, as plain text")
        menu.addSeparator()
        self._add(menu, "export", "&Export draws…", files.ask_export, "Ctrl+E", "Export the draws so far")
        self._add(menu, "keep burn-in", "Include &burn-in in exports", files.set_keep_burn_in, checkable=True)
        summary = menu.addMenu("Su&mmary table")
        self._add(summary, "summary", "Save as &CSV…", exports.ask_summary, "", "Save the summary with every digit")
        self._add(summary, "markdown", "Copy as &Markdown", exports.copy_markdown)
        self._add(summary, "latex", "Copy as &LaTeX", exports.copy_latex)
        menu.addMenu(exports.plot_menu)
        self._add(
            menu, "animation", "Save an&imation…", exports.ask_animation, "", "Save the first sweeps, step by step"
        )
        menu.addSeparator()
        self._add(menu, "quit", "&Quit", window.close, "Ctrl+Q", "Quit")

        menu = window.menuBar().addMenu("&Run")
        self._add(menu, "start", "Start", self._start, "Space", "Start or pause")
        self._add(menu, "back", "Step &back", player.back, "Left", "Take one draw back")
        self._add(menu, "step", "S&tep", player.step, "Right", "Make one conditional draw")
        self._add(
            menu,
            "plotted",
            "&Next plotted draw",
            player.step_to_plotted,
            "N",
            "Step on to the next draw of a plotted variable",
        )
        self._add(menu, "sweep", "Finish s&weep", player.finish_sweep, "Shift+Right", "Finish this sweep")
        self._add(menu, "end", "Skip to the &end", player.run_to_end, "End", "Run flat out to the last draw")
        self._add(menu, "reset", "&Reset", player.reset, "Ctrl+R", "Go back to the start")
        menu.addSeparator()
        self._add(
            menu,
            "apply",
            "&Apply the edited model",
            files.apply,
            "Ctrl+Return",
            "Use the edited model",
        )
        self._add(menu, "record", "Re&cord…", window.recording.ask, "", "Choose which nodes of a BUGS model to record")

        menu = window.menuBar().addMenu("&View")
        self._add(menu, "fit", "&Fit everything", window.plot_tab.fit, "F", "Fit the start and the target")
        self._add(menu, "target", "Zoom to the &target", window.plot_tab.zoom_to_target, "T", "Zoom to the target")
        menu.addSeparator()
        self._add(menu, "dark", "&Dark", self._set_dark, "Ctrl+D", "Switch between light and dark", checkable=True)
        self.actions["dark"].setChecked(colours() is DARK)
        self._add(menu, "present", "&Presentation", self._present, "F5", "Present in large type", checkable=True)
        self._add(menu, "leave", "&Leave the presentation", self._leave, "Esc", "Leave the presentation")
        self.actions["leave"].setEnabled(False)

        menu = window.menuBar().addMenu("&Help")
        self._add(menu, "help", "&Reading the plot, and keys", self._help, "F1", "Show this help")
        self._add(menu, "about", "&About", self._about)

        self.speed = SpeedControl(player)
        self.toolbar = self._toolbar()
        self._playing: bool | None = None
        self._restyle()
        player.state_changed.connect(self._show_playing)
        QApplication.instance().focusChanged.connect(self._watch)  # type: ignore[union-attr]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A control that has been reached with Tab keeps the keys that work it."""
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            pressed = QKeySequence(event.keyCombination())
            if event.modifiers() & Qt.KeyboardModifier.ControlModifier and any(
                action.shortcut() == pressed for action in self.actions.values()
            ):
                return True  # a text field would otherwise take Ctrl+E to mean the end of its line
            arrows = event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_End)
            if (
                (
                    event.key() == Qt.Key.Key_Space
                    and isinstance(watched, QAbstractButton | QComboBox | QAbstractItemView)
                )
                or (arrows and isinstance(watched, QSlider | QTabBar | QAbstractItemView))
                or (isinstance(watched, QAbstractItemView) and event.text().isalnum() and not event.modifiers())
            ):
                event.accept()
        return False

    def _start(self) -> None:
        crowd = self.window.crowd_tab
        if crowd.isVisible() and crowd.play.isEnabled() and not self.player.running:
            crowd.toggle()
        else:
            self.player.toggle()

    def _watch(self, old: QWidget | None, new: QWidget | None) -> None:
        if new:
            new.installEventFilter(self)

    def _add(
        self,
        menu: QMenu,
        name: str,
        text: str,
        slot: Callable[..., object],
        keys: str = "",
        tip: str = "",
        checkable: bool = False,
    ) -> None:
        action = self.actions[name] = QAction(text, self.window, checkable=checkable)
        action.setShortcut(QKeySequence(keys))
        action.setStatusTip(tip)
        if tip:
            action.setToolTip(f"{tip} ({keys})" if keys else tip)
        (action.toggled if checkable else action.triggered).connect(slot)
        menu.addAction(action)
        self.window.addAction(action)  # so that its key works while the menu bar is hidden

    def _toolbar(self) -> QToolBar:
        bar = QToolBar("Run", movable=False, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        bar.setIconSize(QSize(17, 17))
        bar.toggleViewAction().setVisible(False)
        for name in ("start", "back", "step", "sweep", "end", "reset", "export"):
            if name == "export":
                bar.addWidget(self.speed)
                spacer = QWidget()
                spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
                bar.addWidget(spacer)
            self.actions[name].setIconText(name.title())
            bar.addAction(self.actions[name])
            bar.widgetForAction(self.actions[name]).setFocusPolicy(Qt.FocusPolicy.TabFocus)
        start = bar.widgetForAction(self.actions["start"])
        start.setObjectName("primary")
        start.setMinimumWidth(96)
        self.window.addToolBar(bar)
        return bar

    def _restyle(self) -> None:
        for name in ("back", "step", "sweep", "end", "reset", "export"):
            self.actions[name].setIcon(icon(name, colours().ink))
        self.actions["start"].setIconVisibleInMenu(False)
        self._playing = None
        self._show_playing()

    def _show_playing(self) -> None:
        if self._playing != self.player.running:
            self._playing, start = self.player.running, self.actions["start"]
            word = "Pause" if self._playing else "Start"
            start.setText(word)
            start.setIconText(word)
            start.setIcon(icon(word.lower(), colours().paper))

    def _set_dark(self, dark: bool) -> None:
        if dark != (colours() is DARK):
            apply_theme(dark)
            self._restyle()

    def _present(self, active: bool) -> None:
        self.actions["leave"].setEnabled(active)
        self.window.presentation.set_active(active)

    def _leave(self) -> None:
        self.actions["present"].setChecked(False)

    def _help(self) -> None:
        keyed = (a for a in self.actions.values() if not a.shortcut().isEmpty())
        rows = "".join(f"<tr><td><b>{a.shortcut().toString()}</b></td><td>{a.statusTip()}</td></tr>" for a in keyed)
        QMessageBox.about(self.window, "Gibbs GUI help", _HELP.format(keys=rows))

    def _about(self) -> None:
        QMessageBox.about(
            self.window,
            "About Gibbs GUI",
            f"Gibbs GUI {version('gibbs-gui')}\nWatch, derive and run Gibbs samplers.",
        )
