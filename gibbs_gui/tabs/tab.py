"""What the window asks of a view. A new one is a subclass, listed in `TABS` in deck.py."""

from __future__ import annotations

from PySide6.QtWidgets import QWidget

from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Setup
from gibbs_gui.state.view import ViewPart


class Tab(QWidget, ViewPart):
    title = ""
    help_page = "tour.md"  # of the manual, which F1 opens
    shows_steps = False  # whether a presentation keeps the step panel beside it

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.session, self.player, self.analyst = context.session, context.player, context.analyst

    @property
    def folds_pair(self) -> bool:
        """Whether it shows every node alike, so that the plotted pair and its start mean nothing beside it."""
        return False

    def suits(self, setup: Setup) -> bool:
        """Whether the tab is offered for this model."""
        return True

    def take_focus(self) -> None:
        """Qt would give the focus to the first control, which would then take Space for itself."""
        self.setFocus()
