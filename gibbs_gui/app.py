"""Starting the window."""

from __future__ import annotations

import gc
import os
import signal
import sys
import time
import traceback
from importlib.resources import files
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from gibbs_core.compile.build import COMPILER
from gibbs_core.diagnose.figures import arviz
from gibbs_core.errors import Progress
from gibbs_core.read.gallery import gallery
from gibbs_core.run.run import CORES
from gibbs_gui.share.store import state_folder
from gibbs_gui.state.tasks import Task
from gibbs_gui.theme import apply_theme
from gibbs_gui.window import MainWindow


def configure(application: QApplication) -> None:
    application.setApplicationName("Gibbs GUI")
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(files("gibbs_resources") / "icon.svg")))
    apply_theme(application.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    # Each call from Qt into Python waits this long for the interpreter lock if another thread is
    # computing. The default of 5 ms, dozens of times a frame, would freeze the window.
    sys.setswitchinterval(0.0001)
    if CORES <= 2:  # Qt would share out each large fill, and then wait for the core that is sampling
        os.environ.setdefault("QT_NO_GUI_THREADPOOL", "1")


def open_window(model: str | None, state: Path | None = None) -> MainWindow:
    """Without a `state` folder, as in a script, the window remembers nothing and recovers nothing."""
    window = MainWindow(state)
    if not window.recovery.offer():
        window.session.open(model or next(iter(gallery())))
    window.show()
    return window


def run(application: QApplication, model: str | None) -> int:
    configure(application)
    sys.excepthook = _show_crash
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window = open_window(model, state_folder())
    settle_in(window)
    return application.exec()


def settle_in(window: MainWindow) -> None:
    """Once the first picture is up, load what the first verdict and the first edited model will need."""

    def load(_: Progress) -> None:
        time.sleep(1)
        arviz()
        COMPILER.warm_up()
        gc.freeze()  # or else every full collection would walk all that has been imported, and drop a frame

    task = Task(window)
    window.player.framed.connect(lambda _: task.start(load), Qt.ConnectionType.SingleShotConnection)


def _show_crash(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    details = "".join(traceback.format_exception(kind, error, trace))
    print(details, file=sys.stderr)
    if QApplication.activeModalWidget() is None:
        box = QMessageBox(
            QMessageBox.Icon.Warning,
            "Gibbs GUI",
            "Something went wrong inside Gibbs GUI. Your work is still here.",
            parent=QApplication.activeWindow(),
        )
        box.setInformativeText("To report it, copy the details.")
        box.setDetailedText(details)
        box.exec()
