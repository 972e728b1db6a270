"""The Help menu."""

from __future__ import annotations

from functools import cached_property

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu

from gibbs_gui.commands.about import show_about
from gibbs_gui.commands.actions import Actions
from gibbs_gui.commands.double_click import offer_double_click
from gibbs_gui.layout.manual import ManualWindow
from gibbs_gui.tabs.deck import Deck


class HelpMenu(QObject):
    def __init__(self, menu: QMenu, actions: Actions, tabs: Deck) -> None:
        super().__init__(menu)
        self.actions, self.tabs = actions, tabs
        actions.add(menu, "help", "&Manual", self._help, "F1", "Open the manual at the page for this view")
        actions.add(menu, "glossary", "&Glossary", self._glossary)
        actions.add(menu, "keys", "&Keys", self._keys)
        menu.addSeparator()
        offer_double_click(menu, actions)
        actions.add(menu, "about", "&About", self._about)

    @cached_property
    def manual(self) -> ManualWindow:
        return ManualWindow(self.actions.window)

    def open(self, place: str) -> None:
        self.manual.open(place)

    def _help(self) -> None:
        self.manual.open(self.tabs.current.help_page)

    def _glossary(self) -> None:
        self.manual.open("glossary.md")

    def _keys(self) -> None:
        self.manual.open("tour.md#keys")

    def _about(self) -> None:
        show_about(self.actions.window)
