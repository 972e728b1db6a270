"""`gibbs-gui` alone. Qt aborts when it has no display or lacks a library, so both are explained here."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from argparse import Namespace
from pathlib import Path

from gibbs_core.errors import InputError

_WITHOUT_WINDOW = "`gibbs-gui sample MODEL` runs with no window."


def main(options: Namespace) -> int:
    chosen = os.environ.get("QT_QPA_PLATFORM", "")
    on_linux = sys.platform.startswith("linux")
    if on_linux and not (chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(f"There is no display to open the window on: DISPLAY is not set. {_WITHOUT_WINDOW}")
    try:
        from PySide6 import QtCore

        from gibbs_gui.desktop.application import Application

        if on_linux and (chosen == "xcb" or not (chosen or os.environ.get("WAYLAND_DISPLAY"))):
            plugins = QtCore.QLibraryInfo.path(QtCore.QLibraryInfo.LibraryPath.PluginsPath)
            ctypes.CDLL(str(Path(plugins) / "platforms" / "libqxcb.so"))
    except (ImportError, OSError) as error:
        raise InputError(missing_library(str(error))) from None

    def explain_abort(kind: QtCore.QtMsgType, _context: object, _message: str) -> None:
        if kind == QtCore.QtMsgType.QtFatalMsg:
            display = chosen or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
            print(
                f"gibbs-gui: The display '{display}' cannot be opened. {_WITHOUT_WINDOW}",
                file=sys.stderr,
                flush=True,
            )
            os._exit(2)

    if on_linux:  # elsewhere there is always a display, and Qt or the system shows a box
        QtCore.qInstallMessageHandler(explain_abort)
    application = Application()
    QtCore.qInstallMessageHandler(None)

    from gibbs_gui.app import run

    return run(application, options.model)


def missing_library(error: str) -> str:
    found = re.search(r"(lib[\w.+-]+?)\.so\.(\d+): cannot open", error)
    if not found:
        return f"Qt cannot be loaded: {error}. {_WITHOUT_WINDOW}"
    name, version = found[1].lower(), found[2]
    package = f"{name}{'-' * name[-1].isdigit()}{version}".replace("libglib-2", "libglib2")
    return (
        f"Qt needs the system library {found[1]}.so.{version}, which is not installed. "
        f"On Debian or Ubuntu: sudo apt-get install {package}"
    )
