"""The toolbar that drives the run."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtWidgets import QSizePolicy, QToolBar, QWidget

from gibbs_gui.commands.actions import Actions
from gibbs_gui.panels.transport import SpeedControl
from gibbs_gui.state.player import Player
from gibbs_gui.theme import colours
from gibbs_gui.widgets.icons import icon

_PLAIN = ("back", "step", "sweep", "end", "reset", "export")


class Toolbar(QToolBar):
    def __init__(self, actions: Actions, player: Player, speed: SpeedControl) -> None:
        super().__init__("Run", movable=False, toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.player, self._word = player, ""
        self.setIconSize(QSize(17, 17))
        self.toggleViewAction().setVisible(False)
        for name in ("start", *_PLAIN):
            if name == "export":
                self.addWidget(speed)
                spacer = QWidget()
                spacer.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
                self.addWidget(spacer)
            actions[name].setIconText(name.title())
            self.addAction(actions[name])
            self.widgetForAction(actions[name]).setFocusPolicy(Qt.FocusPolicy.TabFocus)
        start = self.widgetForAction(actions["start"])
        start.setObjectName("primary")
        start.setMinimumWidth(100)
        actions["start"].setIconVisibleInMenu(False)
        self._actions = actions
        self._restyle()
        player.state_changed.connect(self._show_playing)
        player.framed.connect(self._show_playing)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "_actions" in vars(self):
            self._restyle()

    def _restyle(self) -> None:
        for name in _PLAIN:
            self._actions[name].setIcon(icon(name, colours().ink))
        self._word = ""
        self._show_playing()

    def _show_playing(self) -> None:
        word = "Pause" if self.player.running else "Replay" if self.player.at_end else "Start"
        if word != self._word:
            self._word, start = word, self._actions["start"]
            start.setText(word)
            start.setIconText(word)
            start.setIcon(icon("pause" if self.player.running else "start", colours().paper))
