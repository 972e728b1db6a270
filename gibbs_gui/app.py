"""Starting the window."""

from __future__ import annotations

import gc
import os
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QEventLoop, Qt, QThread
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

from gibbs_core.compile.build import COMPILER
from gibbs_core.errors import InputError, Progress
from gibbs_core.read.gallery import gallery
from gibbs_core.run.run import CORES
from gibbs_core.work import Work
from gibbs_gui.desktop.application import Application
from gibbs_gui.files.opening import is_lesson
from gibbs_gui.files.store import state_folder
from gibbs_gui.signals import deferring_signals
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
        window.session.open(model if model and not is_lesson(model) else next(iter(gallery())))
        if model and is_lesson(model):
            window.opener.open(model)
    window.show()
    return window


def run(application: QApplication, model: str | None) -> int:
    configure(application)
    sys.excepthook = _show_crash
    window = open_window(model, state_folder())
    if isinstance(application, Application):
        application.send_files_to(window.opener.open)
    settle_in(window)
    _wait_for(window, application)
    return 0


def show(work: Work) -> None:
    """Opens the window on this work and its run, and returns when it is closed."""
    application = _application()
    with _borrowing(application):
        window = MainWindow(state_folder())
        window.session.resume(work)
        window.show()
        _wait_for(window, application)
        window.deleteLater()
        del window


def _wait_for(window: MainWindow, application: QApplication) -> None:
    loop = QEventLoop() if QThread.currentThread().loopLevel() else application
    window.closed.connect(loop.exit)
    with deferring_signals(window.abandon):
        loop.exec()
        window.closed.disconnect()
        if window.isVisible():  # something else has ended the loop
            window.abandon()


@contextmanager
def _borrowing(application: QApplication) -> Iterator[None]:
    """The caller's program goes on afterwards, so its interpreter is left as it was, and Qt is not told to quit."""
    interval, hook, quits = sys.getswitchinterval(), sys.excepthook, application.quitOnLastWindowClosed()
    configure(application)
    application.setQuitOnLastWindowClosed(False)
    sys.excepthook = _show_crash
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        sys.excepthook = hook
        application.setQuitOnLastWindowClosed(quits)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()  # while this is still the GUI thread's to do


def _application() -> QApplication:
    if threading.current_thread() is not threading.main_thread():
        raise InputError("The window can be opened only from the main thread.")
    application = QApplication.instance()
    if application is None:
        # Qt aborts the process if it has no display, which would take the caller's work with it.
        trial = [sys.executable, "-c", "from PySide6.QtGui import QGuiApplication; QGuiApplication()"]
        if sys.platform == "linux" and subprocess.run(trial, capture_output=True, check=False).returncode:
            raise InputError(
                "The window cannot be opened, for want of a display or of one of Qt's libraries. "
                "Run `gibbs-gui` to learn which, or save the work as a .gibbs file and open it elsewhere."
            )
        application = QApplication(sys.argv[:1])
    if not isinstance(application, QApplication):
        raise InputError("The window needs a QApplication, and this program has made another kind of Qt application.")
    return application


def settle_in(window: MainWindow) -> None:
    """Once the first picture is up, load what the first edited model will need."""

    def load(_: Progress) -> None:
        time.sleep(1)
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
