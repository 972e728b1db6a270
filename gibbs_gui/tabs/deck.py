"""The tabs, and which of them is on show."""

from __future__ import annotations

from typing import Any, TypeVar

from PySide6.QtWidgets import QTabWidget

from gibbs_core.errors import InputError
from gibbs_core.model.model import Model
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source
from gibbs_gui.state.context import Context
from gibbs_gui.state.view import ViewPart
from gibbs_gui.tabs.compare import CompareTab
from gibbs_gui.tabs.crowd import CrowdTab
from gibbs_gui.tabs.diagnostics import DiagnosticsTab
from gibbs_gui.tabs.graph import GraphTab
from gibbs_gui.tabs.intervals import IntervalsTab
from gibbs_gui.tabs.model import ModelTab
from gibbs_gui.tabs.plot import PlotTab
from gibbs_gui.tabs.tab import Tab

TABS: tuple[type[Tab], ...] = (
    PlotTab,
    DiagnosticsTab,
    CrowdTab,
    CompareTab,
    GraphTab,
    IntervalsTab,
    ModelTab,
)

T = TypeVar("T", bound=Tab)


class Deck(QTabWidget, ViewPart):
    key = "tabs"

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.session = context.session
        self.by_key = {kind.key: kind(context) for kind in TABS}
        self.plot, self.editor = self.tab(PlotTab), self.tab(ModelTab)
        self.tabBar().setAccessibleName("Views")
        for tab in self.by_key.values():
            self.addTab(tab, tab.title)
        self.currentChanged.connect(self._follow_tab)
        self.editor.applied.connect(self._show_plot)
        self.session.opened.connect(self._show_first)
        self.session.loader.failed.connect(self._show_mistake)
        self.session.model_changed.connect(self._offer)

    @property
    def current(self) -> Tab:
        tab = self.currentWidget()
        assert isinstance(tab, Tab)
        return tab

    def tab(self, kind: type[T]) -> T:
        tab = self.by_key[kind.key]
        assert isinstance(tab, kind)
        return tab

    def show_tab(self, key: str) -> None:
        if (tab := self.by_key.get(key)) and self.isTabVisible(self.indexOf(tab)):
            self.setCurrentWidget(tab)

    def show_editor(self) -> None:
        self.setCurrentWidget(self.editor)

    def take_focus(self) -> None:
        self.current.take_focus()

    def capture(self, model: Model) -> dict[str, Any]:
        return {"current": self.current.key}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "current":
            self.show_tab(value)

    def _offer(self) -> None:
        assert self.session.setup is not None
        if not self.current.suits(self.session.setup):
            self._show_plot()
        for index, tab in enumerate(self.by_key.values()):
            self.setTabVisible(index, tab.suits(self.session.setup))

    def _follow_tab(self) -> None:
        if not self.tabBar().hasFocus():
            self.take_focus()

    def _show_first(self, _: Source, name_or_path: str) -> None:
        """The editor stays up while someone looks through the gallery for a model to start from."""
        wanted = gallery()[name_or_path].tab.lower() if name_or_path in gallery() else self.plot.key
        if wanted != self.plot.key or self.current is not self.editor:
            self.show_tab(wanted)

    def _show_mistake(self, error: InputError) -> None:
        saved = self.editor.saved
        if saved and (error.source == saved.name or (self.session.waiting and not error.source)):
            self.show_editor()

    def _show_plot(self) -> None:
        self.setCurrentWidget(self.plot)
        self.take_focus()
