"""The tabs, between two columns of panels."""

from __future__ import annotations

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QGridLayout, QSplitter, QWidget

from gibbs_core.course.lesson import PANELS
from gibbs_gui.panels.algorithm import AlgorithmPanel
from gibbs_gui.panels.estimates import EstimatesPanel
from gibbs_gui.panels.model import ModelPicker
from gibbs_gui.panels.notes import NotesField
from gibbs_gui.panels.parameters import ParametersPanel
from gibbs_gui.panels.recording import RecordingPanel
from gibbs_gui.panels.settings import SettingsPanel
from gibbs_gui.panels.start import StartPanel
from gibbs_gui.panels.step import StepPanel
from gibbs_gui.panels.step_size import StepSizePanel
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
        self.algorithm = AlgorithmPanel(player)
        self.step_size = StepSizePanel(player)
        self.step = StepPanel(player)
        self.textbook = TextbookOffer(player)
        self.estimates = EstimatesPanel(analyst)
        self.verdict = VerdictPanel(analyst)
        self.tabs = Deck(context)
        self.banner = Banner()
        above, pair = (self.picker, self.notes, self.parameters), (self.variables, self.start)
        below = self.settings, self.recording
        self.beside_step = self.estimates, self.verdict
        self._pair = holding(column(*pair, spacing=8))
        self.left = scrolling(column(*above, self._pair, *below, None, margin=10, spacing=8))
        self._upper = column(
            self.algorithm, self.step_size, self.step, self.textbook, *self.beside_step, None, margin=6
        )
        self.upper = scrolling(self._upper)
        self.upper.setMinimumHeight(1)  # so that the longest step of a lesson has all the room
        self._lower = column()
        self._lower.setContentsMargins(6, 0, 6, 0)
        self.right = holding(right := column(self.upper, self._lower, spacing=0))
        right.setStretch(0, 1)
        self._panels: dict[str, QWidget] = {name: getattr(self, name) for name in PANELS}
        self._wanted, self._by_lesson, self._presenting = set(PANELS) - {"algorithm"}, False, False
        # The tabs come after the panels, which choose the variables that they show.
        parts = *above, *pair, *below, self.step, *self.beside_step, *self.tabs.by_key.values(), self.tabs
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
        session.changed.connect(self._arrange)
        for signal in (self.tabs.currentChanged, player.framed):
            signal.connect(self._fold_pair)
        self._arrange()

    def add_lesson_cards(self, welcome: QWidget, lesson: QWidget) -> None:
        """They stand below what scrolls, so that they can always be read."""
        self._lower.addWidget(welcome)
        self._lower.addWidget(lesson)
        self._panels |= {"welcome": welcome, "lesson": lesson}
        for watched in (self._upper.parentWidget(), self.right):
            assert watched is not None
            watched.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.LayoutRequest, QEvent.Type.Resize) and "offer" in self._wanted:
            self._arrange()
        return False

    def show_panels(self, names: set[str], by_lesson: bool) -> None:
        """Those of the right-hand column. The others are folded away. An "offer" is the welcome, if it has room."""
        self._wanted, self._by_lesson = names, by_lesson
        self._arrange()

    def set_presenting(self, presenting: bool) -> None:
        self._presenting = presenting
        self.textbook.set_presenting(presenting)
        self._arrange()

    def _has_room_for(self, card: QWidget) -> bool:
        width, margins = self.right.width(), self._lower.contentsMargins()
        own = card.heightForWidth(width - margins.left() - margins.right())
        return self._upper.totalHeightForWidth(width) + own <= self.right.height()

    def _fold_pair(self) -> None:
        view = self.tabs.current
        self._pair.setHidden(view.folds_pair or (self.variables.isHidden() and self.start.isHidden()))
        self.start.hint.setVisible(view is self.tabs.plot)

    def _arrange(self) -> None:
        wanted, steps = self._wanted, self.tabs.current.shows_steps
        if "offer" in wanted and self._has_room_for(self._panels["welcome"]):
            wanted = wanted | {"welcome"}
        if self._presenting:
            wanted = wanted - {"welcome", "" if self._by_lesson else "verdict", "" if steps else "step"}
            if steps and not (self.step_size.isHidden() or self._by_lesson):  # or it would push the sliders off
                wanted = wanted - {"estimates"}
        for name, panel in self._panels.items():
            panel.setVisible(name in wanted)
        self.picker.caption.setVisible(not self._by_lesson)  # it may give an answer away
        self.estimates.entry.setVisible(self._by_lesson or not self._presenting)
        needed = steps or not self.parameters.isHidden() or not wanted.isdisjoint(("lesson", "algorithm"))
        self.right.setVisible(needed or not self._presenting)

    def splitters(self) -> dict[str, QSplitter]:
        """By the names under which their positions are remembered."""
        return {"splitter": self} | {
            f"splitter {key} {number}": splitter
            for key, tab in self.tabs.by_key.items()
            for number, splitter in enumerate(tab.findChildren(QSplitter))
        }
