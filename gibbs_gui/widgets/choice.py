"""A drop-down list that fits a narrow panel."""

from __future__ import annotations

import html
from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtGui import QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import QComboBox

from core.compile.schemes import SCHEMES
from gibbs_gui.widgets.labels import described


class Choice(QComboBox):
    def __init__(self, name: str, tip: str = "") -> None:
        super().__init__(maxVisibleItems=30, minimumContentsLength=5)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        described(self, name, tip)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 700))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class SchemeChoice(Choice):
    def __init__(self, name: str) -> None:
        super().__init__(name, "How each sweep moves the chain")
        self.setMinimumContentsLength(11)
        for key, scheme in SCHEMES.items():
            self.addItem(scheme.title, key)

    def show_scheme(self, current: str, obstacles: Mapping[str, str]) -> None:
        """A scheme that does not apply is disabled, with the reason beside it."""
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        for row, (key, scheme) in enumerate(SCHEMES.items()):
            item, reason = items.item(row), obstacles.get(key)
            item.setEnabled(reason is None)
            item.setText(f"{scheme.title}: {reason}" if reason else scheme.title)
            item.setToolTip(html.escape(reason or scheme.summary))
        self.setCurrentIndex(self.findData(current))
