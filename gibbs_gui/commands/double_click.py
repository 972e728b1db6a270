"""The choice to have our files open with a double click. Only the self-contained application offers it."""

from __future__ import annotations

import sys
from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QMessageBox

from gibbs_core.errors import InputError, Progress
from gibbs_gui.commands.actions import Actions
from gibbs_gui.desktop import LAUNCHER, LICENCES, file_types
from gibbs_gui.files.store import load, state_folder, store
from gibbs_gui.layout.status import StatusBar
from gibbs_gui.state.tasks import Task
from gibbs_gui.widgets.labels import button

_TEXT = "Open .gibbs files with a &double click"
_TIP = "Have .gibbs and .lesson files open in this copy of Gibbs GUI, for you alone. The Help menu undoes it"


def offer_double_click(menu: QMenu, actions: Actions) -> None:
    """A Mac learns of the files from the application itself."""
    if LICENCES.is_file() and sys.platform != "darwin":
        DoubleClick(menu, actions)


class DoubleClick(QObject):
    """A menu item and, the first time that this copy is started, a button in the status bar."""

    def __init__(self, menu: QMenu, actions: Actions) -> None:
        super().__init__(menu)
        self.window, self.task = actions.window, Task(self)
        self.task.done.connect(self._show)
        self.task.failed.connect(self._refuse)
        self.action = actions.add(menu, "double click", _TEXT, self._choose, tip=_TIP)
        self.action.setCheckable(True)
        self.action.setChecked(file_types.is_registered(LAUNCHER))
        status = self.window.findChild(StatusBar)
        assert status
        self.status, self.button = status, button(_TEXT.replace("&", ""), _TIP)
        self.button.setFixedHeight(status.go_back.height())
        self.button.clicked.connect(self.action.trigger)
        status.addPermanentWidget(self.button)
        offered, copy = state_folder() / "offered.json", {"launcher": str(LAUNCHER)}
        if self.action.isChecked() or load(offered) == copy:
            self.button.hide()
        else:
            store(offered, copy)

    def _choose(self) -> None:
        self.button.hide()
        self.task.start(partial(_change, self.action.isChecked()))

    def _show(self, registered: bool) -> None:
        when = "now" if registered else "no longer"
        self.status.hint(f".gibbs and .lesson files {when} open in Gibbs GUI with a double click")

    def _refuse(self, error: InputError) -> None:
        self.action.setChecked(file_types.is_registered(LAUNCHER))
        QMessageBox.warning(self.window, "Gibbs GUI", str(error))


def _change(wanted: bool, _: Progress) -> bool:
    try:
        if wanted:
            file_types.register(LAUNCHER)
        else:
            file_types.unregister()
    except OSError as error:
        raise InputError(f"Cannot change what opens .gibbs files: {error}.") from None
    return wanted
