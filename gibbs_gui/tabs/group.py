"""One of the window's five questions, and the views that answer it."""

from __future__ import annotations

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from gibbs_gui.state.setup import Setup
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.widgets.labels import column, holding, row

_PILLS = """
QTabBar::tab { padding: 2px 10px; margin-right: 2px; border: 1px solid transparent; border-radius: 9px; }
QTabBar::tab:selected { background: palette(alternate-base); border-color: palette(alternate-base); }
QTabBar::tab:focus { border-color: palette(highlight); }
"""


class Group(QWidget):
    """The switch between its views shows only if the model has more than one."""

    def __init__(self, title: str, views: Sequence[Tab]) -> None:
        super().__init__()
        self.views = views
        self.switch = QTabBar(drawBase=False, expanding=False)
        self.switch.setAccessibleName(f"Views of the {title} tab")
        self.switch.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.switch.setStyleSheet(_PILLS)
        self._stack = QStackedWidget()
        for view in views:
            self.switch.addTab(view.title)
            self._stack.addWidget(view)
        self._bar = holding(row(self.switch, None))
        self._bar.setContentsMargins(6, 6, 6, 0)
        self._bar.setVisible(len(views) > 1)
        self.setLayout(column(self._bar, self._stack, spacing=0))
        self.switch.currentChanged.connect(self._stack.setCurrentIndex)

    @property
    def current(self) -> Tab:
        return self.views[self._stack.currentIndex()]

    def offers(self, view: Tab) -> bool:
        return self.switch.isTabVisible(self.views.index(view))

    def choose(self, view: Tab) -> None:
        self.switch.setCurrentIndex(self.views.index(view))

    def offer(self, setup: Setup) -> bool:
        """Keeps the views that suit this model, and returns whether there are any."""
        suited = [view for view in self.views if view.suits(setup)]
        if suited:
            wanted = self.current if self.current in suited and self.offers(suited[0]) else suited[0]
            for view in sorted(self.views, key=lambda view: view not in suited):
                self.switch.setTabVisible(self.views.index(view), view in suited)
            self.choose(wanted)
        self._bar.setVisible(len(suited) > 1)
        return bool(suited)
