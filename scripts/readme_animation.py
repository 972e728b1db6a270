"""Makes docs/images/walk.gif, the first sweeps of the model that the window opens with."""

from __future__ import annotations

import os
from pathlib import Path

from PySide6.QtCore import QEventLoop
from PySide6.QtWidgets import QApplication

from gibbs_gui.app import configure, open_window
from gibbs_gui.export.animation import save_animation
from gibbs_gui.theme import apply_theme

PATH = Path(__file__).parents[1] / "docs" / "images" / "walk.gif"
SWEEPS = 10


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QApplication()
    configure(application)
    apply_theme(dark=False)
    window = open_window(None)
    while not ((frame := window.player.frame) and frame.exact):
        application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    PATH.parent.mkdir(parents=True, exist_ok=True)
    save_animation(frame, PATH, SWEEPS)
    window.close()
    print(f"{PATH}: {PATH.stat().st_size / 1e6:.2f} MB")


if __name__ == "__main__":
    main()
