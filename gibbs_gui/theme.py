"""The light and dark themes of the window."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from gibbs_resources.palette import DARK, LIGHT, Colours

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
QLabel[role="lit"] {{ color: {paper}; background: {conditional}; border-radius: 3px; }}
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
        f"TablePlot, GraphPlot, NetworkPlot {{ font-size: {size * scale:.1f}pt; }}"
        f"CompatibilityTab QLabel {{ font-size: {0.84 * words:.1f}pt; }}"  # its proof must fit above its plots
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
