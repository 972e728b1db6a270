"""The Qt application, as the desktop knows it."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

from gibbs_gui.desktop import APPLICATION_ID, FILE_TYPES, LAUNCHER


class Application(QApplication):
    """A Mac tells of a double-clicked file by an event, which may come before there is a window to open it."""

    def __init__(self) -> None:
        # The ids give the taskbar our icon in place of Python's. Windows knows the launcher by its path.
        QApplication.setDesktopFileName(APPLICATION_ID)
        if sys.platform == "win32" and not LAUNCHER.exists():
            ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(APPLICATION_ID)
        self._waiting: list[str] = []
        self._open: Callable[[str], None] = self._waiting.append
        super().__init__([APPLICATION_ID])

    def send_files_to(self, open_file: Callable[[str], None]) -> None:
        self._open = open_file
        if self._waiting:
            open_file(self._waiting[-1])

    def event(self, event: QEvent) -> bool:
        # A Mac sends the words of the command line too, among which is the script that Python runs.
        if isinstance(event, QFileOpenEvent) and Path(event.file()).suffix.lower() in FILE_TYPES:
            self._open(event.file())
            return True
        return super().event(event)
