"""Every control has a name for a screen reader, and can be worked without a mouse."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible, QKeySequence
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QLineEdit,
    QMenu,
    QPlainTextEdit,
    QSlider,
    QTabBar,
    QTextEdit,
    QWidget,
)

from gibbs_gui.plots.canvas import Canvas
from gibbs_gui.plots.graph import GraphPlot
from gibbs_gui.plots.table import TablePlot

CONTROLS = (
    *(QAbstractButton, QAbstractItemView, QAbstractSpinBox, QComboBox, QLineEdit, QPlainTextEdit, QSlider, QTabBar),
    *(QTextEdit, Canvas, GraphPlot, TablePlot),
)


def controls(parent):
    """Not their own parts, such as a spin box's text field."""
    for child in parent.children():
        if isinstance(child, QWidget) and child.isVisible() and child.isEnabled() and not child.isWindow():
            if not isinstance(child, CONTROLS):
                yield from controls(child)
            elif not child.objectName().startswith("qt_"):
                yield child


def reached_with_tab(app):
    app.window.tabs.tabBar().setFocus()
    seen = []
    while (focused := QApplication.focusWidget()) not in seen:
        seen.append(focused)
        app.key(Qt.Key.Key_Tab)
    return seen


def name_of(control):
    return control.accessibleName() or QAccessible.queryAccessibleInterface(control).text(QAccessible.Text.Name)


@pytest.mark.parametrize("model", ["bivariate-normal", "vaccines", "three-variables", "pumps"])
def test_every_control_has_a_name_and_is_reached_with_tab(app, model):
    app.open(model)
    app.finish()
    app.until(app.window.isActiveWindow)
    tabs, offenders = app.window.tabs, []
    for tab in tabs.offered:
        tabs.show_tab(tab.key)
        QApplication.processEvents()
        found = list(controls(app.window))
        for view in found:
            if isinstance(view, QAbstractItemView) and view.tabKeyNavigation():
                offenders.append(f"{tab.title}: {type(view).__name__} traps Tab")
                view.setTabKeyNavigation(False)
        reached = reached_with_tab(app)
        assert len(found) > 15
        for control in found:
            where = f"{tab.title}: {type(control).__name__} '{name_of(control)}'"
            offenders += [f"{where} has no name"] * (not name_of(control))
            offenders += [f"{where} is out of reach"] * (control not in reached)
    assert not offenders, "\n".join(offenders)


def test_no_two_commands_share_a_key(app):
    keys = [action.shortcut().toString() for action in app.window.commands.by_name.values()]
    assert len(set(filter(None, keys))) == len(list(filter(None, keys)))
    for menu in app.window.findChildren(QMenu):
        letters = list(filter(None, (QKeySequence.mnemonic(action.text()).toString() for action in menu.actions())))
        assert len(set(letters)) == len(letters), menu.title()
