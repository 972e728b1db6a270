"""Run by the application's own Python, in a scratch folder. Its arguments are the standard modules that were pruned."""

from __future__ import annotations

import ast
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

import gibbs_gui
from gibbs_core.read.gallery import gallery
from gibbs_gui.app import configure, open_window
from gibbs_gui.desktop import LAUNCHER, file_types
from gibbs_gui.desktop.application import Application
from gibbs_gui.export.film import FILMS
from gibbs_gui.export.picture import PICTURES, plots_in, record, save_picture
from gibbs_gui.window import MainWindow


def run_every_import(pruned: list[str]) -> None:
    """Wherever it stands in the product, since most are made late."""
    for path in Path(gibbs_gui.__file__).parents[1].glob("gibbs_*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                try:
                    exec(ast.unparse(node), {})
                except ModuleNotFoundError as error:  # which is right for another system's module, or an optional one
                    if "." in str(error.name) or error.name in pruned:
                        raise


def wait(done: Callable[[], object], least: float = 0.0) -> None:
    began = time.monotonic()
    while time.monotonic() < began + least or not done():
        assert time.monotonic() < began + 300, "the window is stuck"
        assert QApplication.activeModalWidget() is None, "the window shows a box"
        loop = QEventLoop()
        QTimer.singleShot(20, loop.quit)
        loop.exec()


def settle(window: MainWindow, least: float = 0.0) -> None:
    wait(lambda: not window.session.loader.busy and window.player.frame and window.player.settled, least)


def use_the_window() -> None:
    window = open_window(None)
    assert not window.windowIcon().pixmap(32).isNull()
    settle(window)
    wait(lambda: window.player.frame and window.player.frame.exact)
    for suffix in PICTURES:
        save_picture(record(plots_in(window.tabs.plot)[0], False), Path(f"plot{suffix}"))
    for path in (Path(f"film{suffix}") for suffix in FILMS):
        assert window.player.frame
        animator = window.exports.animator
        window.writer.write(path, animator.set_stage(window.player.frame, path, 1, window.tabs.plot), animator.task)
        wait(lambda: not window.writer.busy)
        assert path.stat().st_size
    seen = set()
    for name in gallery():
        window.session.open(name)
        settle(window)
        assert window.session.setup, f"{name} does not open"
        if views := [view.key for view in window.tabs.offered if view.key not in seen]:
            window.player.run_to_end()
            settle(window)
        for key in views:
            window.tabs.show_tab(key)
            settle(window, 0.5)
            seen.add(key)
    window.help.manual.open("install.md")
    window.abandon()


def register_and_undo() -> None:
    file_types.register(LAUNCHER)
    assert file_types.is_registered(LAUNCHER)
    file_types.unregister()
    assert not file_types.is_registered(LAUNCHER)


def stop(*error: object) -> None:
    """Qt would print an exception in a slot, and go on."""
    sys.__excepthook__(*error)  # type: ignore[arg-type]
    os._exit(1)


if __name__ == "__main__":
    sys.excepthook = stop
    run_every_import(sys.argv[1:])
    configure(Application())
    use_the_window()
    if sys.platform == "linux" or "WINEPREFIX" in os.environ:  # a real Windows has no scratch registry
        register_and_undo()
