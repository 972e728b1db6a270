"""Light and dark. A colour means one thing everywhere, and most hues are Okabe and Ito's, for colour-blind eyes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget


@dataclass(frozen=True)
class Colours:
    window: str
    paper: str
    line: str
    ink: str  # text, and whatever is exact
    faint: str
    burn_in: str
    conditional: str
    good: str
    bad: str
    chains: tuple[str, ...]  # the first is also that of kept draws in general
    labels: tuple[str, ...]  # of groups and of a mixture's parts. None is a chain's, since both may be on show

    @property
    def draws(self) -> str:
        return self.chains[0]

    def chain(self, number: int) -> str:
        return self.chains[number % len(self.chains)]

    def label(self, number: int) -> str:
        return self.labels[number % len(self.labels)]


LIGHT = Colours(
    *("#f3f4f6", "#ffffff", "#d5d9df", "#1d2530", "#5f6b7a", "#98a1ad", "#d55e00", "#007a5a", "#b3261e"),
    chains=("#0072b2", "#009e73", "#cc79a7", "#c9a200", "#56b4e9", "#7a5195", "#6b8e23", "#8c6d52"),
    labels=("#882e9e", "#7f9a12", "#11a8b8", "#a8143c", "#332288", "#8a5a1e", "#e858b8", "#2f5d3a"),
)
DARK = Colours(
    *("#20242b", "#15181d", "#3a414c", "#e6e9ee", "#9aa5b4", "#6f7987", "#ff9142", "#3ecf9e", "#ff8a80"),
    chains=("#56b4e9", "#2fc79a", "#e294c0", "#e6d04a", "#6f8cff", "#b48ee0", "#a3c65a", "#c4a484"),
    labels=("#c77dea", "#b4d335", "#3fe0e6", "#f0607e", "#8f8cff", "#c99a5b", "#ffb3e2", "#6fa87f"),
)

_PRINTING = ContextVar("printing", default=False)

_STYLE = """
QToolBar {{ border: 0; border-bottom: 1px solid {line}; padding: 2px 8px 4px; spacing: 3px; background: {window}; }}
QToolBar QToolButton {{ padding: 3px 7px; border: 1px solid transparent; border-radius: 5px; }}
QToolBar QToolButton:hover, QToolBar QToolButton:focus {{ border-color: {line}; background: {paper}; }}
QToolButton#primary, QPushButton#primary {{ background: {draws}; color: {paper}; font-weight: bold;
    border: 1px solid {draws}; border-radius: 5px; padding: 3px 12px; }}
QToolButton#primary:hover, QToolButton#primary:focus, QPushButton#primary:hover, QPushButton#primary:focus {{
    border-color: {ink}; background: {draws}; }}
QPushButton#primary:disabled {{ background: {line}; border-color: {line}; color: {faint}; }}
QTabWidget::pane {{ border: 1px solid {line}; background: {paper}; top: -1px; }}
QTabBar::tab {{ padding: 6px 13px; color: {faint}; border: 0; border-bottom: 2px solid transparent; }}
QTabBar::tab:selected {{ color: {ink}; border-bottom-color: {draws}; }}
QTabBar::tab:hover, QTabBar::tab:focus {{ color: {draws}; }}
QFrame#card {{ background: {paper}; border: 1px solid {line}; border-radius: 6px; }}
QFrame#banner {{ background: {paper}; border: 1px solid {bad}; border-left-width: 5px; border-radius: 4px; }}
QLabel[role="heading"] {{ font-weight: bold; }}
QLabel[role="faint"] {{ color: {faint}; }}
QLabel[role="conditional"] {{ color: {conditional}; font-weight: bold; }}
QLabel[role="good"] {{ color: {good}; font-weight: bold; }}
QLabel[role="bad"] {{ color: {bad}; font-weight: bold; }}
QLabel[role="error"] {{ color: {bad}; }}
Card QLineEdit {{ border: 1px solid {line}; border-radius: 3px; padding: 2px; background: {paper}; }}
Card QLineEdit:focus {{ border-color: {draws}; }}
QCheckBox::indicator:unchecked, QListView::indicator:unchecked {{
    border: 1px solid {burn_in}; border-radius: 2px; background: {paper}; }}
QSplitter::handle {{ background: transparent; }}
QStatusBar::item {{ border: 0; }}
"""


def colours() -> Colours:
    """Widgets read this as they paint, and hear of a change through Qt's PaletteChange event."""
    return DARK if QApplication.palette().window().color().lightness() < 128 and not _PRINTING.get() else LIGHT


@contextmanager
def on_paper(widget: QWidget) -> Iterator[None]:
    """Light for as long as its picture is taken, while the rest of the window stays as it is."""
    if colours() is LIGHT:
        yield
        return
    own, token = widget.styleSheet(), _PRINTING.set(True)
    try:
        widget.setStyleSheet(f"* {{ color: {LIGHT.ink}; }} {_style(LIGHT)}")  # which is a PaletteChange
        yield
    finally:
        _PRINTING.reset(token)
        widget.setStyleSheet(own)


def _style(c: Colours) -> str:
    return _STYLE.format(**vars(c), draws=c.draws)


def tint(colour: str, alpha: float) -> QColor:
    result = QColor(colour)
    result.setAlphaF(alpha)
    return result


def large_type(scale: float) -> str:
    """A style sheet for presenting. Words and controls have less room to grow in than the plots do."""
    size = QApplication.font().pointSizeF()
    words, side = size * min(scale, 1.5), size * max(1.3, 0.87 * scale)
    return (
        f"QLabel, QComboBox, QTabBar, QPlainTextEdit, QTableView {{ font-size: {words:.1f}pt; }}"
        f"TablePlot, GraphPlot {{ font-size: {size * scale:.1f}pt; }}"
        f"Timeline QLabel {{ font-size: {size:.1f}pt; }}"
        f"Formula, Card QLabel, Figures, ParametersPanel * {{ font-size: {side:.1f}pt; }}"
    )


def apply_theme(dark: bool) -> None:
    c, role = DARK if dark else LIGHT, QPalette.ColorRole
    palette = QPalette(QColor("#2c323b" if dark else "#fbfbfc"), QColor(c.window))
    for roles, colour in (
        ((role.ToolTipBase, role.HighlightedText), c.paper),
        ((role.Base,), "#2a3039" if dark else c.paper),  # Qt's dark fields and menus have no outline to stand out by
        ((role.AlternateBase,), c.window),
        ((role.Text, role.WindowText, role.ButtonText, role.ToolTipText), c.ink),
        ((role.Highlight, role.Link, role.Accent), c.draws),
        ((role.PlaceholderText,), c.burn_in),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(c.burn_in))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setPalette(palette)
    application.setStyleSheet(_style(c))
