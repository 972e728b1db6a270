"""Labels, buttons and boxes. A label's text is never taken for HTML."""

from __future__ import annotations

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QCheckBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QSlider,
    QVBoxLayout,
    QWidget,
)

from gibbs_core.algebra.printing import name_parts


class Label(QLabel):
    """`role` picks a style from the theme."""

    def __init__(self, text: str = "", role: str = "", wrap: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setProperty("role", role)
        self.setText(text)
        if wrap:
            self.setMinimumWidth(40)  # or else one long word would widen its whole panel
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def say(self, text: str, role: str | None = None) -> None:
        self.setText(text)
        if role is not None and role != self.property("role"):
            self.setProperty("role", role)
            self.style().unpolish(self)
            self.style().polish(self)


def rich_name(name: str) -> str:
    """A name as HTML: `mu_x` is μ with a subscript."""
    stem, subscript = (html.escape(shortened(part)) for part in name_parts(name))
    return f"{stem}<sub>{subscript}</sub>" if subscript else f"<span>{stem}</span>"


def shortened(text: str, most: int = 24) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def utf16_length(text: str) -> int:
    """Qt counts positions in these units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def described(widget: QWidget, name: str, tip: str = "") -> None:
    widget.setAccessibleName(name)
    widget.setToolTip(f"<span>{html.escape(tip or name)}</span>")


def button(text: str, tip: str, primary: bool = False) -> QPushButton:
    """A click leaves the focus where it was, so that Space goes on meaning start and pause."""
    made = QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setObjectName("primary" if primary else "")
    described(made, text, tip)
    return made


def slider(name: str, tip: str = "", maximum: int = 0, step: int = 1) -> QSlider:
    made = QSlider(Qt.Orientation.Horizontal)
    made.setMaximum(maximum)
    made.setSingleStep(step)
    made.setPageStep(10 * step)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    described(made, name, tip)
    return made


def check_box(text: str, name: str, tip: str) -> QCheckBox:
    made = QCheckBox(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    described(made, name, tip)
    return made


def grid() -> QGridLayout:
    layout = QGridLayout()
    layout.setVerticalSpacing(3)
    return layout


def _filled(layout: QBoxLayout, items: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int) -> None:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QWidget):
            layout.addWidget(item)
        else:
            layout.addLayout(item)


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QHBoxLayout:
    """None is a stretch."""
    layout = QHBoxLayout()
    _filled(layout, items, margin, spacing)
    return layout


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6) -> QVBoxLayout:
    layout = QVBoxLayout()
    _filled(layout, items, margin, spacing)
    return layout


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def scrolling(layout: QLayout) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(holding(layout))
    return area


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif inner := item.layout():
            clear(inner)


class Card(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
