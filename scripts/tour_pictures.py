"""Makes the manual's screenshots in docs/images/, by driving the real window."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from gibbs_gui.app import configure, open_window
from gibbs_gui.tabs.compare import CompareTab
from gibbs_gui.tabs.tab import Tab
from gibbs_gui.theme import apply_theme

DOCS = Path(__file__).parents[1] / "docs"


class Tour:
    def __init__(self) -> None:
        self.window = open_window(None)
        self.window.resize(1280, 720)
        self.player = self.window.player

    def wait(self, condition: Callable[[], object] = lambda: True, then: float = 0.1) -> None:
        while self.window.session.loader.busy or not self.player.settled or not condition():
            self._pause(0.05)
        self._pause(then)

    def open(self, name: str, tab: Tab) -> None:
        self.window.session.open(name)
        self.wait()
        self.window.tabs.show_tab(tab.key)

    def save(self, name: str, condition: Callable[[], object] = lambda: True) -> None:
        self.wait(condition, then=2)
        picture = self.window.grab().toImage().convertToFormat(QImage.Format.Format_RGB888)
        picture.save(str(DOCS / "images" / f"{name}.png"), quality=0)

    def _pause(self, seconds: float) -> None:
        loop = QEventLoop()
        QTimer.singleShot(int(1000 * seconds), loop.quit)
        loop.exec()


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    configure(QApplication())
    apply_theme(dark=False)
    tour = Tour()
    window, player = tour.window, tour.player
    tour.wait()
    player.seek(3)
    tour.save("step")
    window.session.set_parameter("rho", 0.9)
    player.run_to_end()
    tour.wait()
    window.tabs.plot.zoom_to_target()
    tour.save("run", lambda: window.analyst.current)
    tour.open("linear-regression", window.tabs.plot)
    player.seek(3 * 1500 + 2)
    tour.save("data", lambda: window.analyst.current)
    tour.open("midge-wings", window.tabs.by_key["posterior"])
    player.run_to_end()
    tour.save("posterior", lambda: window.analyst.current)
    tour.open("narrow-ridge", window.tabs.by_key["compare"])
    tour.save("compare", lambda: window.tabs.tab(CompareTab).plots.entries)
    tour.open("pumps", window.tabs.by_key["graph"])
    player.seek(5)
    tour.save("graph")
    tour.open("bivariate-normal", window.tabs.editor)
    homework = re.findall(r'title="homework.density"\n(.*?)```', (DOCS / "models.md").read_text("utf-8"), re.S)[0]
    window.tabs.editor.editor.setPlainText(homework)
    tour.save("guess", window.tabs.editor.run_guess.isVisible)
    window.tabs.editor.saved = window.tabs.editor.draft
    tour.open("sprinkler", window.tabs.by_key["network"])
    player.seek(4 * 5000 + 3)
    tour.save("network", lambda: window.analyst.current)
    tour.open("denoising", window.tabs.plot)
    player.run_to_end()
    tour.save("denoising", lambda: window.analyst.current)
    next(iter(window.lessons.entries.values())).trigger()
    for _ in range(2):
        tour.wait(lambda: not window.lessons.guide.busy)
        window.commands["lesson on"].trigger()
    tour.wait(lambda: not window.lessons.guide.busy)
    player.seek(1)
    tour.save("lesson")
    window.close()


if __name__ == "__main__":
    main()
