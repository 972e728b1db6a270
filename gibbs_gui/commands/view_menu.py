"""The View menu."""

from __future__ import annotations

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from gibbs_gui.commands.actions import Actions
from gibbs_gui.layout.presentation import Presentation
from gibbs_gui.tabs.plot import PlotTab
from gibbs_gui.theme import DARK, apply_theme, colours


class ViewMenu(QObject):
    def __init__(self, menu: QMenu, actions: Actions, plot: PlotTab, presentation: Presentation) -> None:
        super().__init__(menu)
        add = partial(actions.add, menu)
        add("fit", "&Fit everything", plot.fit, "F", "Fit the start and the target")
        add("target", "Zoom to the &target", plot.zoom_to_target, "T", "Zoom to the target")
        menu.addSeparator()
        dark = add("dark", "&Dark", self._set_dark, "Ctrl+D", "Switch between light and dark", checkable=True)
        dark.setChecked(colours() is DARK)
        present = add(
            "present", "&Presentation", presentation.set_active, "F5", "Present in large type", checkable=True
        )
        leave = add("leave", "&Leave the presentation", present.toggle, "Esc", "Leave the presentation")
        menu.removeAction(leave)  # a presentation has no menus
        leave.setEnabled(False)
        present.toggled.connect(leave.setEnabled)

    def _set_dark(self, dark: bool) -> None:
        if dark != (colours() is DARK):
            apply_theme(dark)
