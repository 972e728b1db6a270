"""The five tabs, and which of their views is on show."""

from __future__ import annotations

from typing import Any, TypeVar

from PySide6.QtWidgets import QTabWidget

from gibbs_core.errors import InputError
from gibbs_core.model.model import Model
from gibbs_core.read.gallery import gallery
from gibbs_core.read.models import Source
from gibbs_gui.panels.data import Attached
from gibbs_gui.state.context import Context
from gibbs_gui.state.view import ViewPart
from gibbs_gui.tabs.checks import ChecksTab
from gibbs_gui.tabs.compare import CompareTab
from gibbs_gui.tabs.compatibility import CompatibilityTab
from gibbs_gui.tabs.crowd import CrowdTab
from gibbs_gui.tabs.derivation import DerivationTab
from gibbs_gui.tabs.diagnostics import DiagnosticsTab
from gibbs_gui.tabs.fits import FitsTab
from gibbs_gui.tabs.graph import GraphTab
from gibbs_gui.tabs.group import Group
from gibbs_gui.tabs.intervals import IntervalsTab
from gibbs_gui.tabs.model import ModelTab
from gibbs_gui.tabs.network import EvidenceTab, NetworkTab
from gibbs_gui.tabs.picture import PictureTab
from gibbs_gui.tabs.plot import PlotTab
from gibbs_gui.tabs.posterior import PosteriorTab
from gibbs_gui.tabs.predict import PredictTab
from gibbs_gui.tabs.summary import SummaryTab
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.tabs.transitions import TransitionsTab
from gibbs_gui.tabs.values import ValuesTab

# Each tab's title, the question that it answers, and its views.
TABS: tuple[tuple[str, str, tuple[type[Tab], ...]], ...] = (
    ("Chain", "What is the sampler doing?", (NetworkTab, PlotTab, EvidenceTab)),
    ("Posterior", "What is the answer?", (PosteriorTab, IntervalsTab, SummaryTab)),
    ("Data", "Does the model fit?", (PictureTab, ValuesTab, ChecksTab, FitsTab, PredictTab)),
    ("Convergence", "Can I trust it?", (DiagnosticsTab, CrowdTab, CompareTab, TransitionsTab)),
    ("Model", "What is the model?", (ModelTab, GraphTab, DerivationTab, CompatibilityTab)),
)

T = TypeVar("T", bound=Tab)


class Deck(QTabWidget, ViewPart):
    """`currentChanged` also tells of a change of view within a tab."""

    key = "tabs"

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.session = context.session
        self._awaited = ""  # the view that a gallery model opens on, until the model is there for it to suit
        self.groups = [Group(title, [kind(context) for kind in kinds]) for title, _, kinds in TABS]
        self.by_key = {view.key: view for group in self.groups for view in group.views}
        self.plot, self.editor, self.values = self.tab(PlotTab), self.tab(ModelTab), self.tab(ValuesTab)
        self.tabBar().setAccessibleName("Tabs")
        for group, (title, question, _) in zip(self.groups, TABS, strict=True):
            self.setTabToolTip(self.addTab(group, title), question)
            group.switch.currentChanged.connect(self._follow_switch)
        self.currentChanged.connect(self._follow_tab)
        self.editor.applied.connect(self._show_plot)
        self.editor.edited.connect(self._follow_draft)
        self.values.typed.connect(self._take_values)
        self.values.add_data.clicked.connect(self.editor.data.add_data.clicked)
        context.analyst.asked.connect(self._show_posterior)
        self.session.opened.connect(self._show_first)
        self.session.loader.failed.connect(self._show_mistake)
        for signal in (self.session.model_changed, self.session.loader.failed, self.session.reopened):
            signal.connect(self._offer)
        context.fits.changed.connect(self._offer)

    @property
    def current(self) -> Tab:
        return self.groups[self.currentIndex()].current

    def tab(self, kind: type[T]) -> T:
        tab = self.by_key[kind.key]
        assert isinstance(tab, kind)
        return tab

    @property
    def offered(self) -> list[Tab]:
        """The views that this model has."""
        return [view for group in self.groups for view in group.offered]

    def show_tab(self, key: str) -> None:
        if (view := self.by_key.get(key)) and view in self.offered:
            group = next(group for group in self.groups if view in group.views)
            group.choose(view)
            self.setCurrentWidget(group)

    def show_editor(self) -> None:
        self.show_tab(self.editor.key)

    def take_focus(self) -> None:
        self.current.take_focus()

    def capture(self, model: Model) -> dict[str, Any]:
        return {"current": self.current.key}

    def restore(self, name: str, value: Any, model: Model) -> None:
        if name == "current":
            self.show_tab(value)

    def _offer(self) -> None:
        if self.session.setup is None:
            return
        if not self.current.suits(self.session.setup):
            self._show_plot()
        for index, group in enumerate(self.groups):
            self.setTabVisible(index, group.offer(self.session.setup))
        if not self.session.waiting:
            awaited, self._awaited = self._awaited, ""
            self.show_tab(awaited)

    def _follow_draft(self) -> None:
        if draft := self.editor.draft:
            self.values.show_draft(draft)

    def _take_values(self, draft: Source) -> None:
        self.editor.data.show_files(Attached(draft.data, draft.inits))
        self.session.revise(draft)

    def _follow_switch(self) -> None:
        if (switch := self.groups[self.currentIndex()].switch) is self.sender():
            by_keyboard = switch.hasFocus()
            self.currentChanged.emit(self.currentIndex())
            if by_keyboard:
                switch.setFocus()

    def _follow_tab(self) -> None:
        if not self.tabBar().hasFocus():
            self.take_focus()

    def _show_first(self, _: Source, name_or_path: str) -> None:
        """The editor stays up while someone looks through the gallery for a model to start from."""
        wanted = gallery()[name_or_path].tab.lower() if name_or_path in gallery() else self.plot.key
        self._awaited = ""
        if wanted != self.plot.key or self.current is not self.editor:
            self.show_tab(wanted)
            self._awaited = NetworkTab.key if wanted == self.plot.key else "" if self.current.key == wanted else wanted

    def _show_mistake(self, error: InputError) -> None:
        saved = self.editor.saved
        if saved and (error.source == saved.name or (self.session.waiting and not error.source)):
            self.show_editor()

    def _show_posterior(self) -> None:
        self.show_tab(PosteriorTab.key)

    def _show_plot(self) -> None:
        self.show_tab(self.plot.key)
        if self.session.setup and self.by_key[NetworkTab.key].suits(self.session.setup):
            self.show_tab(NetworkTab.key)
        self.take_focus()
