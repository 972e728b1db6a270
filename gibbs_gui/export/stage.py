"""A picture and a step panel off screen, on which an animation is played for the camera."""

from __future__ import annotations

from concurrent.futures import Future, wait
from copy import copy
from typing import cast

import numpy as np
from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import Progress
from gibbs_core.picture.scene import Choice
from gibbs_gui.panels.step import StepPanel
from gibbs_gui.plots.joint import JointPlot
from gibbs_gui.plots.network import NetworkPlot
from gibbs_gui.plots.pictures.plot import PicturePlot
from gibbs_gui.plots.table import TablePlot
from gibbs_gui.state.player import Player
from gibbs_gui.state.setup import Frame
from gibbs_gui.state.tasks import Task
from gibbs_gui.tabs.network import NetworkTab
from gibbs_gui.tabs.plot import PlotTab
from gibbs_gui.widgets.formula import Formula
from gibbs_gui.widgets.labels import row

SIZE = (900, 480)
_DATA_WIDTH = 380


class Stage(QWidget):
    """It has the player's signals, so the step panel follows it. It has the pictures, layers and zoom of `like`."""

    framed = Signal(object)
    animated = Signal(float)
    _asked = Signal(object, float, object)

    def __init__(self, parent: QWidget | None, first: Frame, like: PlotTab | NetworkTab | None) -> None:
        super().__init__(parent, Qt.WindowType.Tool)
        self.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        self.picture: TablePlot | JointPlot | NetworkPlot
        if isinstance(like, NetworkTab):
            self.picture = network = NetworkPlot()
            network.show_cards(like.plot.cards)
            network.zoom, like = like.plot.zoom, None
        else:
            self.picture = TablePlot() if first.snapshot.levels else JointPlot()
        self.step = StepPanel(cast(Player, self))
        self.step.setFixedWidth(320)
        self.frame: Frame | None = None
        self.choice: Choice | None = None  # of the picture of the data, if there is one
        data = [self._data_like(like)] if like and not like.picture.isHidden() else []
        self.setLayout(row(self.picture, *data, self.step, margin=6))
        self.setFixedSize(SIZE[0] + _DATA_WIDTH * len(data), SIZE[1])
        if first.setup.prepared.has_lattice:
            self.step.hide()
            self.setFixedSize(*SIZE)
            for lattice in data:
                self.picture.hide()
                lattice.setFixedWidth(SIZE[0] - 12)
        self.show()
        self.picture.show_frame(first)
        if isinstance(self.picture, JointPlot):
            self.picture.legend.exporting = True
            self.picture.fit = "walk"
            if like:
                self.picture.legend.choose(like.joint.legend.hidden, like.joint.legend.wanted)
                self.picture.set_equal(like.joint.equal)
            if like and like.joint.isVisible() and like.joint.fit != "all":
                self.picture.fit = like.joint.fit
                self.picture.main.vb.setRange(like.joint.main.vb.viewRect(), padding=0)
        self._shot: Future[QImage] = Future()
        self._timer = QTimer(self, interval=5, singleShot=True)
        self._timer.timeout.connect(self._take)
        self._asked.connect(self._pose)

    def shoot(self, frame: Frame, phase: float, progress: Progress, done: float) -> Array:
        """Called from another thread, which waits while the GUI thread paints."""
        shot: Future[QImage] = Future()
        progress(done)
        self._asked.emit(frame, phase, shot)
        while not wait([shot], 0.05).done:
            progress(done)
        image = shot.result().convertToFormat(QImage.Format.Format_RGBX8888)
        return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3]

    def strike(self) -> None:
        self._timer.stop()
        self.hide()
        for task in self.findChildren(Task):
            task.cancel()
        self.deleteLater()

    def _data_like(self, like: PlotTab) -> PicturePlot:
        context = copy(like.context)
        context.player, self.choice = cast(Player, self), context.depiction.choice
        data = PicturePlot(context)
        data.setFixedWidth(_DATA_WIDTH + 70)
        data.legend.exporting = True
        data.legend.choose(like.picture.legend.hidden, like.picture.legend.wanted)
        return data

    def _pose(self, frame: Frame, phase: float, shot: Future[QImage]) -> None:
        self._shot = shot
        try:
            if frame is not self.frame:
                self.frame = frame
                self.picture.show_frame(frame)
                self.framed.emit(frame)
                self.step.method.setVisible(frame.snapshot.step is not None)  # or it would say which key to press
            self.picture.animate(phase)
            self.animated.emit(phase)
        except Exception as error:  # or else the other thread would wait for ever
            shot.set_exception(error)
        else:
            self._timer.start()

    def _take(self) -> None:
        if not all(formula.ready for formula in self.findChildren(Formula) if formula.isVisible()):
            self._timer.start()
            return
        QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)
        image = QImage(self.size(), QImage.Format.Format_RGB32)
        self.render(image)
        self._shot.set_result(image)
