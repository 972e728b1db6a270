"""Where the launchers of the self-contained application begin."""

from __future__ import annotations

import io
import os
import shutil
import subprocess
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout

# Each would mix another installation's Qt into ours. Those for the screen, such as QT_SCALE_FACTOR, still apply.
_FOREIGN = ("QT_PLUGIN_PATH", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_STYLE_OVERRIDE", "QT_API", "PYQTGRAPH_QT_LIB")
_MOST_SHOWN = 1500  # characters


def console() -> None:
    for name in _FOREIGN:
        os.environ.pop(name, None)
    if sys.platform == "win32":  # where it would be the launcher
        sys.executable = os.path.join(sys.prefix, "python.exe")
    from gibbs_gui.cli import main

    sys.exit(main())


def windowed() -> None:
    """There is no terminal, so what would have been printed is shown if the program fails."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            console()
    except SystemExit as end:
        if end.code and printed.getvalue():
            _tell(printed.getvalue())
        raise
    except Exception:
        _tell(traceback.format_exc())
        sys.exit(1)


def _tell(problem: str) -> None:
    """Without Qt, which may be what failed."""
    text = f"Gibbs GUI could not go on.\n\n{problem[-_MOST_SHOWN:]}"
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.user32.MessageBoxW(None, text, "Gibbs GUI", 0x10)
        return
    print(text, file=sys.stderr)
    for command in (
        ("osascript", "-e", "on run words_", "-e", "display alert (item 1 of words_)", "-e", "end run"),
        ("zenity", "--error", "--no-markup", "--text"),
        ("kdialog", "--error"),
        ("xmessage", "-center"),
    ):
        if shutil.which(command[0]):
            subprocess.run([*command, text], check=False)
            return
