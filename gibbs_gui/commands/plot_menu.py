"""A plot's own menu, on a right click and in the View menu, and the saving of what is chosen there."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, QPoint, Qt
from PySide6.QtWidgets import QMenu, QWidget

from gibbs_core.model.model import Model
from gibbs_gui.commands.actions import Actions
from gibbs_gui.export.exports import Exports
from gibbs_gui.export.picture import plots_in
from gibbs_gui.plots.canvas import Canvas
from gibbs_gui.state.view import ViewPart
from gibbs_gui.tabs.deck import Deck
from gibbs_gui.theme import DARK, colours


class PlotChoices(ViewPart):
    """The layers, key and axes of every canvas that has a `key`. Other work starts with the usual ones."""

    key = "figures"

    def __init__(self, tabs: Deck) -> None:
        self.tabs = tabs
        tabs.session.discarded.connect(self._reset)

    def capture(self, model: Model) -> dict[str, Any]:
        return {
            canvas.key: {"hidden": sorted(canvas.legend.hidden), "key": canvas.legend.wanted, "equal": canvas.equal}
            for canvas in self.tabs.findChildren(Canvas)
            if canvas.key
        }

    def restore(self, name: str, value: Any, model: Model) -> None:
        for canvas in self.tabs.findChildren(Canvas):
            if canvas.key == name:
                canvas.legend.choose([str(layer) for layer in value["hidden"]], bool(value["key"]))
                canvas.set_equal(bool(value["equal"]))

    def _reset(self) -> None:
        for canvas in self.tabs.findChildren(Canvas):
            canvas.legend.choose((), True)
            canvas.set_equal(False)


class PlotMenu(QObject):
    def __init__(self, view_menu: QMenu, actions: Actions, tabs: Deck, exports: Exports) -> None:
        super().__init__(view_menu)
        self.tabs, self.exports = tabs, exports
        self.popup = QMenu(tabs)
        self.listing = view_menu.addMenu("Pl&ot")
        self.listing.aboutToShow.connect(self._list)
        actions.add(view_menu, "plot menu", "Plot's &menu", self._open_at_focus, "M", "Layers, key, copy and save")
        tabs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        tabs.customContextMenuRequested.connect(self._open_at)

    def fill(self, menu: QMenu, plot: QWidget) -> None:
        if isinstance(plot, Canvas):
            legend = plot.legend
            for layer in dict.fromkeys(entry.layer for entry in legend.entries if entry.layer):
                label = next(entry.label for entry in legend.entries if entry.layer == layer)
                _add_switch(menu, label[:1].upper() + label[1:], legend.shows(layer), partial(legend.switch, layer))
            menu.addSeparator()
            if legend.entries:
                _add_switch(menu, "Key", legend.wanted, partial(legend.choose, legend.hidden))
            if plot.same_units:
                _add_switch(menu, "Equal axes", plot.equal, plot.set_equal)
            for text, command in plot.commands().items():
                menu.addAction(text, command)
            menu.addSeparator()
        menu.addAction("Copy picture", partial(self.exports.copy_plot, plot))
        menu.addAction("Save picture…", partial(self.exports.ask_plot, plot))
        if colours() is DARK:
            _add_switch(menu, "Keep pictures dark", self.exports.dark_pictures, self.exports.set_dark_pictures)

    def _list(self) -> None:
        self._fill_for(self.listing, plots_in(self.tabs.current))

    def _fill_for(self, menu: QMenu, plots: list[QWidget]) -> None:
        """The first plot's commands, the view's own, and a submenu for each other plot."""
        for old in menu.findChildren(QMenu):
            old.deleteLater()
        menu.clear()
        if not plots:
            menu.addAction("This tab has no plot").setEnabled(False)
            return
        self.fill(menu, plots[0])
        menu.addSeparator()
        menu.addActions(self.tabs.current.actions())
        for plot in plots[1:]:
            self.fill(menu.addMenu(plot.accessibleName().replace("&", "&&")), plot)

    def _open_at(self, point: QPoint) -> None:
        for plot in plots_in(self.tabs.current):
            if plot.rect().contains(plot.mapFrom(self.tabs, point)):
                self._fill_for(self.popup, [plot])
                self.popup.popup(self.tabs.mapToGlobal(point))

    def _open_at_focus(self) -> None:
        plots = sorted(plots_in(self.tabs.current), key=lambda plot: not plot.hasFocus())
        self._fill_for(self.popup, plots)
        self.popup.popup((plots[0] if plots else self.tabs).mapToGlobal(QPoint(70, 30)))


def _add_switch(menu: QMenu, text: str, on: bool, switch: Callable[[bool], None]) -> None:
    action = menu.addAction(text.replace("&", "&&"))
    action.setCheckable(True)
    action.setChecked(on)
    action.triggered.connect(lambda: switch(not on))
