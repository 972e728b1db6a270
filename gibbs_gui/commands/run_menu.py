"""The Run menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QEvent, QObject, Signal
from PySide6.QtWidgets import QMenu

from gibbs_gui.commands.actions import Actions
from gibbs_gui.commands.toolbar import at_end
from gibbs_gui.files.opening import Opener
from gibbs_gui.layout.workspace import Workspace
from gibbs_gui.state.context import Context


class RunMenu(QObject):
    said = Signal(str)

    def __init__(self, menu: QMenu, actions: Actions, context: Context, opener: Opener, workspace: Workspace) -> None:
        super().__init__(menu)
        self.player, self.undo, self.tabs = context.player, context.undo, workspace.tabs
        add, player = partial(actions.add, menu), self.player
        add("start", "Start", self._start, "Space", "Start or pause").installEventFilter(self)
        add("back", "Step &back", player.back, "Left", "Take one draw back")
        add("step", "S&tep", player.step, "Right", "Make one conditional draw")
        add(
            "plotted",
            "&Next plotted draw",
            player.step_to_plotted,
            "N",
            "Step on to the next draw of a plotted variable",
        )
        add("sweep", "Finish s&weep", player.finish_sweep, "Shift+Right", "Finish this sweep")
        add("end", "Skip to the &end", player.run_to_end, "End", "Run flat out to the last draw")
        add("reset", "&Reset", player.reset, "Ctrl+R", "Go back to the start")
        menu.addSeparator()
        add("apply", "&Apply the edited model", opener.apply, "Ctrl+Return", "Use the edited model")
        add("record", "Re&cord…", workspace.recording.ask, "", "Choose which nodes of a BUGS model to record")
        tip = "Bring back the run that was replaced"
        self._go_back = add("undo", "Back to the &last run", self.undo.undo, "Ctrl+Z", tip)
        self.undo.changed.connect(self._refresh)
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """The button replays a finished run. The key does not, since it is so easily pressed by mistake."""
        if event.type() != QEvent.Type.Shortcut or not at_end(self.player):
            return False
        if not self.tabs.current.play():
            self.said.emit("The run has finished. Raise Draws to go on, or press Replay to watch it again.")
        return True

    def _start(self) -> None:
        if self.player.running or not self.tabs.current.play():
            self.player.toggle()

    def _refresh(self) -> None:
        self._go_back.setEnabled(self.undo.possible)
