"""What the window remembers from one start to the next: its geometry, splitters, theme and recent files."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QObject, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSplitter, QWidget

from gibbs_gui.files.store import load, store
from gibbs_gui.state.tasks import Task

_MOST_RECENT = 8
_WRITING = threading.Lock()  # or one window could write over what another has just added


class Preferences(QObject):
    """With no folder, it lasts only as long as the window."""

    chosen = Signal(str)  # a recent file

    def __init__(self, window: QWidget, splitters: dict[str, QSplitter], folder: Path | None) -> None:
        super().__init__(window)
        self.window, self._splitters = window, splitters
        self._path = folder and folder / "window.json"
        self._stored = load(self._path) if self._path else {}
        self._chosen: dict[str, Any] = {}
        self._used: list[str] = []
        self._task = Task(self)
        self.recent_menu = QMenu("Open &recent", window)
        self.recent_menu.aboutToShow.connect(self._list_recent)
        self.recent_menu.triggered.connect(self._open)

    def restore(self, dark: QAction) -> None:
        self.window.restoreGeometry(_decoded(self._stored.get("geometry")))
        for name, splitter in self._splitters.items():
            splitter.restoreState(_decoded(self._stored.get(name)))
        if isinstance(self._stored.get("dark"), bool):
            dark.setChecked(self._stored["dark"])
        dark.toggled.connect(self._note_theme)  # until one is chosen, the theme follows the desktop's

    def close(self) -> None:
        states = {name: splitter.saveState() for name, splitter in self._splitters.items()}
        for name, state in (states | {"geometry": self.window.saveGeometry()}).items():
            self._chosen[name] = bytes(state.toBase64().data()).decode()
        self._write()

    def note_file(self, path: Path) -> None:
        self._used = [str(path), *self._used]
        self._task.start(self._write)

    def _recent(self, stored: dict[str, Any]) -> list[str]:
        earlier = stored["recent"] if isinstance(stored.get("recent"), list) else []
        return list(dict.fromkeys(p for p in (*self._used, *earlier) if isinstance(p, str)))[:_MOST_RECENT]

    def _note_theme(self, dark: bool) -> None:
        self._chosen["dark"] = dark
        self._task.start(self._write)

    def _write(self, _: object = None) -> None:
        """Over what is there now, which another copy of the program may have added to."""
        if self._path:
            with _WRITING:
                stored = load(self._path)
                store(self._path, stored | self._chosen | {"recent": self._recent(stored)})

    def _list_recent(self) -> None:
        self.recent_menu.clear()
        for number, path in enumerate(map(Path, self._recent(self._stored)), 1):
            action = self.recent_menu.addAction(f"&{number} " + f"{path.name}  ({path.parent.name})".replace("&", "&&"))
            action.setData(str(path))
            action.setStatusTip(str(path))
        if self.recent_menu.isEmpty():
            self.recent_menu.addAction("No files yet").setEnabled(False)

    def _open(self, action: QAction) -> None:
        self.chosen.emit(action.data())


def _decoded(text: object) -> QByteArray:
    return QByteArray.fromBase64(text.encode("ascii", "ignore") if isinstance(text, str) else b"")
