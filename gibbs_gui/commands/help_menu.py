"""The Help menu."""

from __future__ import annotations

from importlib import metadata

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QMessageBox

from gibbs_gui.commands.actions import Actions

_HELP = """<h3>Reading the plot</h3>
<p>Blue is the kept draws, and grey is burn-in. Thin lines are exact: the contours hold 50%, 80%, 95% and 99%
of the target. Orange is the draw being made: the line that it moves along, and its conditional.</p>
<p>Click to choose the start. Drag to pan, and scroll to zoom. Drag the line on a trace to change the burn-in.</p>
<h3>Keys</h3><table cellspacing="4">{keys}</table>"""


class HelpMenu(QObject):
    def __init__(self, menu: QMenu, actions: Actions) -> None:
        super().__init__(menu)
        self.actions = actions
        actions.add(menu, "help", "&Reading the plot, and keys", self._help, "F1", "Show this help")
        actions.add(menu, "about", "&About", self._about)

    def _help(self) -> None:
        keyed = (a for a in self.actions.by_name.values() if not a.shortcut().isEmpty())
        rows = "".join(f"<tr><td><b>{a.shortcut().toString()}</b></td><td>{a.statusTip()}</td></tr>" for a in keyed)
        QMessageBox.about(self.actions.window, "Gibbs GUI help", _HELP.format(keys=rows))

    def _about(self) -> None:
        text = f"Gibbs GUI {metadata.version('gibbs-gui')}\nWatch, derive and run Gibbs samplers."
        QMessageBox.about(self.actions.window, "About Gibbs GUI", text)
