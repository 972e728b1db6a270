import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QColor, QDragEnterEvent, QDropEvent, QImage
from PySide6.QtWidgets import QApplication, QMessageBox

from gibbs_gui.app import configure, open_window


class Driver:
    """The real window, and what a user would do to it."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.window = open_window(None)
        self.window.resize(1280, 720)
        qtbot.waitExposed(self.window)
        self.window.activateWindow()
        self.player, self.session = self.window.player, self.window.session

    @property
    def snapshot(self):
        return self.player.frame.snapshot

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=90_000)

    def settle(self):
        self.until(lambda: not self.session.loader.busy and self.player.settled and self.player.frame.exact)
        return self.snapshot

    def open(self, name):
        self.window.opener.open(str(name))
        return self.settle()

    def key(self, key, *modifier):
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, *modifier)

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClicks(field, text + "\r")

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        buttons = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(self.window, kind(QPointF(), Qt.DropAction.CopyAction, data, *buttons))

    def save(self, path):
        assert self.window.saver.save_to(path)
        self.until(lambda: not self.window.writer.busy)

    def finish(self):
        self.window.commands["end"].trigger()
        return self.settle()

    def analysis(self):
        analyst = self.window.analyst
        self.until(lambda: analyst.current and analyst.analysis.complete and not analyst.task.busy)
        return analyst.analysis

    def pixels(self, widget):
        image = widget.grab().toImage().convertToFormat(QImage.Format.Format_RGBA8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)

    def inked(self, widget, colour):
        """Which pixels show this colour, at any strength, over the background."""
        pixels = self.pixels(widget)
        paper = np.median(pixels.reshape(-1, 3), axis=0)
        ink, seen = np.array(QColor(colour).getRgb()[:3]) - paper, pixels - paper
        strength = seen @ ink / (ink @ ink)
        return (strength > 0.3) & (np.abs(seen - strength[..., None] * ink).max(axis=-1) < 8)


@pytest.fixture
def questions(monkeypatch):
    """The questions that the window has asked. Each is answered with Discard or Yes."""
    asked = []

    def answer(_parent, _title, text, buttons, _default):
        asked.append(text)
        return buttons & QMessageBox.StandardButton.Discard or QMessageBox.StandardButton.Yes

    monkeypatch.setattr(QMessageBox, "question", answer)
    return asked


@pytest.fixture
def app(qapp, qtbot, questions):
    configure(qapp)
    driver = Driver(qtbot)
    driver.settle()
    yield driver
    assert driver.window.close()
    assert not driver.player.worker.isRunning()
    driver.until(lambda: not [thread for thread in threading.enumerate() if thread.name.startswith(("task", "exact"))])
    driver.window.deleteLater()
