"""An interval for each element of an array, side by side."""

from __future__ import annotations

import html

import numpy as np
from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent
from PySide6.QtWidgets import QToolTip

from gibbs_core.diagnose.table import rounded
from gibbs_core.model.categories import Levels
from gibbs_core.model.model import Model
from gibbs_core.summarise.intervals import Intervals
from gibbs_gui.plots.canvas import Canvas, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch, pen
from gibbs_gui.plots.legend import Entry
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import shortened

_LETTERS = 28
_ENTRIES = (
    Entry("median", "median", "dot"),
    Entry("50%", "50% interval", "bar", "draws"),
    Entry("95%", "95% interval", "line", "draws"),
)


class IntervalPlot(Canvas):
    """Elements with labels lie one below another, where there is room to read them."""

    key = "intervals"
    clicked = Signal(str)  # an element's name

    def __init__(self) -> None:
        super().__init__("Intervals of an array")
        self.intervals: Intervals | None = None
        self.lying = False
        self._model: Model | None = None
        self.legend.name(_ENTRIES)

    def add_plots(self) -> None:
        self.main = self.add_plot(0, 0, interactive=False)
        self._layer = Layer(self.main, self._draw)

    def show_intervals(self, array: str, model: Model | None, intervals: Intervals | None) -> None:
        self.intervals, self._model = intervals, model
        names = [model.names[i] for i in intervals.variables] if model and intervals else []
        labels = [model.categories.label(name) for name in names] if model else []
        ticks = [label or name.partition("[")[2][:-1] for name, label in zip(names, labels, strict=True)]
        self.lying = any(labels)
        left, bottom = self.main.getAxis("left"), self.main.getAxis("bottom")
        elements, values = (left, bottom) if self.lying else (bottom, left)
        left.letters = _LETTERS
        widths = (self.fontMetrics().horizontalAdvance(shortened(tick, _LETTERS)) for tick in ticks)
        left.setWidth(max(widths) + 16 if self.lying else 58)
        levels = model.categories.values(array) if model else Levels()
        values.describe(array, bool(levels.labels), ("",) * levels.first + levels.labels if levels.labels else ())
        elements.describe("" if self.lying else "element", True, ticks, plain=True)
        self.main.invertY(self.lying)
        if intervals and (finite := intervals.quantiles[np.isfinite(intervals.quantiles)]).size:
            reach = settled(self.main.vb.viewRange()[not self.lying], (finite.min(), finite.max()), slack=1.3)
            set_range(self.main, *((-0.7, len(ticks) - 0.3), reach)[:: -1 if self.lying else 1])
        self._layer.update()

    def element_at(self, point: QPoint) -> int | None:
        """Its place among the intervals."""
        if self.intervals is None:
            return None
        at = self.main.vb.mapSceneToView(self.mapToScene(point))
        k = round(at.y() if self.lying else at.x())
        return k if 0 <= k < len(self.intervals.variables) and point.y() > self.legend.geometry().bottom() else None

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        k = self.element_at(event.position().toPoint())
        if event.button() == Qt.MouseButton.LeftButton and k is not None and self._model and self.intervals:
            self.clicked.emit(self._model.names[self.intervals.variables[k]])

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (k := self.element_at(event.pos())) is not None:
            assert self.intervals is not None and self._model is not None
            ends = self.intervals.quantiles[::2, k]
            low, median, high = (rounded(x, (ends[2] - ends[0]) / 3) if np.isfinite(ends).all() else "–" for x in ends)
            title = html.escape(self._model.categories.title(self._model.names[self.intervals.variables[k]]))
            QToolTip.showText(event.globalPos(), f"<span>{title}: {median}, from {low} to {high}</span>", self)
            return True
        return super().viewportEvent(event)

    def _draw(self, sketch: Sketch) -> None:
        if self.intervals is None:
            return
        c, quantiles, shows = colours(), self.intervals.quantiles, self.legend.shows
        count = quantiles.shape[1]
        places, room = np.arange(count), (sketch.box.height() if self.lying else sketch.box.width()) / count
        points = np.stack([np.broadcast_to(places, quantiles.shape), quantiles], axis=-1).swapaxes(0, 1)
        if self.lying:  # a sketch knows nothing of an inverted axis
            points = np.stack([points[..., 1], count - 1 - points[..., 0]], axis=-1)
        roomy = room > 6  # wide, smooth lines are slow, and would run together
        if shows("95%"):
            sketch.segments(points[:, [0, 4]], pen(tint(c.draws, 0.8 if roomy else 0.3), 1.5 if roomy else 1), roomy)
        if shows("50%"):
            sketch.segments(points[:, [1, 3]], pen(c.draws, min(room / 2, 6) if roomy else 1), roomy)
        if shows("median"):
            sketch.dots(points[:, 2], tint(c.ink, 1.0), float(np.clip(round(room / 1.5), 2, 9)))
