"""The tabs, between two columns of panels."""

from __future__ import annotations

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QSplitter

from gibbs_gui.panels.estimates import EstimatesPanel
from gibbs_gui.panels.model import ModelPicker
from gibbs_gui.panels.notes import NotesField
from gibbs_gui.panels.parameters import ParametersPanel
from gibbs_gui.panels.recording import RecordingPanel
from gibbs_gui.panels.settings import SettingsPanel
from gibbs_gui.panels.start import StartPanel
from gibbs_gui.panels.step import StepPanel
from gibbs_gui.panels.textbook import TextbookOffer
from gibbs_gui.panels.variables import VariablesPanel
from gibbs_gui.panels.verdict import VerdictPanel
from gibbs_gui.state.context import Context
from gibbs_gui.state.view import ViewPart
from gibbs_gui.tabs.deck import Deck
from gibbs_gui.widgets.labels import column, holding, scrolling
from gibbs_gui.widgets.status import Banner


class Workspace(QSplitter):
    def __init__(self, context: Context) -> None:
        super().__init__(Qt.Orientation.Horizontal, childrenCollapsible=False)
        session, player, analyst = context.session, context.player, context.analyst
        self.picker = ModelPicker(session)
        self.notes = NotesField(session)
        self.parameters = ParametersPanel(session)
        self.variables = VariablesPanel(session)
        self.start = StartPanel(player)
        self.recording = RecordingPanel(session)
        self.settings = SettingsPanel(session, self.recording.change)
        self.step = StepPanel(player)
        self.textbook = TextbookOffer(player)
        self.estimates = EstimatesPanel(analyst)
        self.verdict = VerdictPanel(analyst)
        self.tabs = Deck(context)
        self.banner = Banner()
        left = self.picker, self.notes, self.parameters, self.variables, self.start, self.settings, self.recording
        self.beside_step = self.estimates, self.verdict
        self.left = scrolling(column(*left, None, margin=10, spacing=8))
        self.right = scrolling(column(self.step, self.textbook, *self.beside_step, None, margin=6))
        # The tabs come after the panels, which choose the variables that they show.
        parts = *left, self.step, *self.beside_step, *self.tabs.by_key.values(), self.tabs
        self.parts = [part for part in parts if isinstance(part, ViewPart)]

        # The banner floats over the foot of the tabs, clear of the timeline, so that nothing moves when it appears.
        middle, floating = QGridLayout(), column(None, self.banner)
        middle.setContentsMargins(0, 4, 0, 0)
        floating.setContentsMargins(12, 0, 12, 44)
        middle.addWidget(self.tabs, 0, 0)
        middle.addLayout(floating, 0, 0)
        for part, width in ((self.left, 250), (holding(middle), 420), (self.right, 300)):
            part.setMinimumWidth(width)
            self.addWidget(part)
        self.setStretchFactor(1, 1)
        self.setSizes([256, 680, 344])
        self.banner.raise_()
        session.problem.connect(self.banner.show_problem)

    def splitters(self) -> dict[str, QSplitter]:
        """By the names under which their positions are remembered."""
        return {"splitter": self} | {
            f"splitter {key} {number}": splitter
            for key, tab in self.tabs.by_key.items()
            for number, splitter in enumerate(tab.findChildren(QSplitter))
        }
