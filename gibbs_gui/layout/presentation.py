"""Presentation mode: the whole screen, large type, and beside the picture only the step, estimates and sliders."""

from __future__ import annotations

import pyqtgraph as pg
from PySide6.QtCore import QByteArray, QEvent, QObject, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QBoxLayout, QMainWindow, QWidget

from gibbs_gui.layout.workspace import Workspace
from gibbs_gui.plots.canvas import Canvas
from gibbs_gui.theme import large_type

_SIDE_SHARE = 0.29  # of the window's width


class Presentation(QObject):
    """Plots are magnified whole, so that lines and margins grow with their type."""

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        super().__init__(window)
        self.window, self.workspace = window, workspace
        self.active = False
        self.scale = 1.0
        self._hidden: list[QWidget] = []
        self._homes: list[tuple[QWidget, QBoxLayout, int]] = []
        self._sizes = QByteArray()
        self._state = Qt.WindowState.WindowNoState
        self._size = window.size()
        self._timer = QTimer(self, interval=0, singleShot=True)
        self._timer.timeout.connect(self._fit)
        workspace.tabs.currentChanged.connect(self._fit)
        workspace.tabs.session.model_changed.connect(self._timer.start)

    def set_active(self, active: bool) -> None:
        if active != self.active:
            self.active = active
            self.workspace.tabs.plot.set_presenting(active)
            self.workspace.parameters.set_presenting(active)
            (self._enter if active else self._leave)()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            if watched is self.window:
                self._timer.start()
            elif isinstance(canvas := watched.parent(), Canvas):
                _magnify(canvas, self.scale)
        return False

    def _enter(self) -> None:
        w = self.window
        self._sizes, self._state, self._size = self.workspace.saveState(), w.windowState(), w.size()
        space = self.workspace
        self._hidden = [part for part in (w.menuBar(), w.statusBar(), space.left) if not part.isHidden()]
        for part in self._hidden:
            part.hide()
        # These two stand at the foot of the column, where they keep still as the step's card grows and shrinks.
        self._homes = [(part, _box(part), _box(part).indexOf(part)) for part in (space.estimates, space.parameters)]
        for part, _, _ in self._homes:
            _move(part, _box(space.step), -1)
        w.installEventFilter(self)
        w.showFullScreen()
        self._fit()

    def _leave(self) -> None:
        w = self.window
        w.removeEventFilter(self)
        w.setWindowState(self._state)
        self._rescale(1.0)
        for home in self._homes:
            _move(*home)
        for part in self._hidden:
            part.show()
        self.workspace.set_presenting(False)
        if self._state == Qt.WindowState.WindowNoState:
            w.resize(self._size)
        self.workspace.restoreState(self._sizes)

    def _fit(self) -> None:
        if self.active:
            w = self.window
            self._rescale(round(max(1.3, min(w.width() / 860, w.height() / 480)), 1))
            space, side = self.workspace, round(_SIDE_SHARE * w.width())
            space.set_presenting(True)
            space.setSizes([0, w.width() - side, side])

    def _rescale(self, scale: float) -> None:
        if scale != self.scale:
            self.scale = scale
            self.workspace.setStyleSheet(large_type(scale) if self.active else "")
        for canvas in self.workspace.tabs.findChildren(Canvas):
            viewport = canvas.viewport()
            (viewport.installEventFilter if self.active else viewport.removeEventFilter)(self)
            _magnify(canvas, scale)


def _box(part: QWidget) -> QBoxLayout:
    holder = part.parentWidget()
    layout = holder and holder.layout()
    assert isinstance(layout, QBoxLayout)
    return layout


def _move(part: QWidget, layout: QBoxLayout, index: int) -> None:
    hidden = part.isHidden()
    _box(part).removeWidget(part)
    layout.insertWidget(index, part)
    part.setHidden(hidden)


def _magnify(canvas: Canvas, scale: float) -> None:
    canvas.autoPixelRange = scale == 1
    canvas.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, scale != 1)
    scene = QRectF(0, 0, canvas.width() / scale, canvas.height() / scale)
    pg.GraphicsView.setRange(canvas, scene, padding=0, disableAutoPixel=False)
