"""The data, with the chain at work on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QHideEvent, QKeyEvent, QMouseEvent, QShowEvent

from gibbs_core.algebra.evaluate import Array
from gibbs_core.picture import KINDS
from gibbs_core.picture.scene import NOTHING, Choice, Scale, Scene, evenly
from gibbs_gui.plots.canvas import Canvas, Range, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch
from gibbs_gui.plots.legend import Entry
from gibbs_gui.plots.pictures.drag import Drag
from gibbs_gui.plots.pictures.paint import dot_size, draw_absence, draw_mark, entries
from gibbs_gui.state.context import Context
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import shortened

_BENEATH = ("band", "earlier", "filled", "spread")  # the layers that lie under the data
_NARROWEST_LABEL, _WIDEST_LABEL = 32, 200  # pixels
_MOST_FLAGS = 300
_UNRELIABLE = Entry("unreliable", "unreliable in leave-one-out", "ring", "bad", "unreliable")


class PicturePlot(Canvas):
    """It follows the player while it is on show. `picture` is None until the sampler's thread has drawn one."""

    def __init__(self, context: Context, key: str = "") -> None:
        super().__init__("Picture of the data, with the current draw")
        self.key = key
        self.session, self.player, self.depiction = context.session, context.player, context.depiction
        self.picture: Scene | None = None
        self.drag = Drag(context)
        self.zoomed = False
        self.flagged = NOTHING  # where the unreliable data are drawn
        self._flags = NOTHING[:, 0]  # and their addresses
        self._phase, self._in_flight = 1.0, False
        self._awaited: tuple[Range, Range] | None = None  # a saved zoom, for the first picture
        self._still = False
        self._layers: list[Layer] = []
        self._ticked: object = None
        self._drawn_for: object = None
        self.main: pg.PlotItem
        self.session.discarded.connect(self._forget_zoom)
        self.player.framed.connect(self.show_frame)
        self.player.animated.connect(self.animate)

    def add_plots(self) -> None:
        self.main = self.add_plot(0, 0)
        self.main.getAxis("bottom").setHeight(42)
        self.main.vb.sigRangeChangedManually.connect(self._leave_range)
        self.main.vb.sigResized.connect(self._follow_size)
        self.main.vb.sigRangeChanged.connect(self._set_ticks)
        self._layers = [
            Layer(self.main, self._draw_beneath),
            Layer(self.main, self._draw_ground, cached=True),
            Layer(self.main, self._draw_above),
        ]

    def commands(self) -> dict[str, Callable[[], None]]:
        if self.picture is None:
            return {}
        choice = self.picture.choice
        others = (kind for kind in self.picture.options["kind"] if kind != choice.kind)
        show = {f"Show as: {KINDS[k].title}": partial(self.depiction.choose, Choice(choice.array, k)) for k in others}
        return {"Fit": self.fit, **show}

    def fit(self) -> None:
        self.zoomed = False
        self._fit(afresh=True)

    @property
    def zoom(self) -> tuple[Range, Range] | None:
        """Where the user has zoomed to. One that is set takes effect with the next picture."""
        if self._awaited or not self.zoomed:
            return self._awaited
        x, y = ((float(low), float(high)) for low, high in self.main.vb.viewRange())
        return x, y

    @zoom.setter
    def zoom(self, ranges: tuple[Range, Range]) -> None:
        self._awaited = ranges

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """A still picture has no step for its rings to be about."""
        self._still = True
        try:
            with super().exporting():
                yield
        finally:
            self._still = False

    def show_frame(self, frame: Frame) -> None:
        if (picture := frame.picture) is None and self.picture and self._drawn_for is not frame.setup.prepared:
            self._clear()
        if picture is None or not self.isVisible():
            return
        self._drawn_for = frame.setup.prepared
        old, self.picture, self._in_flight = self.picture, picture, frame.snapshot.view.in_flight
        other = old is None or old.choice != picture.choice
        if other or old is None or old.ground is not picture.ground:
            self.drag.offer(picture.handles, frame.setup)
            for side, scale in (("bottom", picture.x), ("left", picture.y)):
                self.main.getAxis(side).describe(scale.title, scale.integer, plain=True)
                self.main.showAxis(side, not picture.square)
            self.main.getAxis("left").setWidth(None if picture.y.ticks else 56)
            self._layers[1].update()
        self.zoomed &= not other
        if self._awaited and picture.asked == self.depiction.choice and frame.setup == self.session.setup:
            set_range(self.main, *self._awaited)
            self.zoomed, self._awaited = True, None
        self._fit(afresh=other)
        self._set_ticks()
        self.setAccessibleDescription(picture.caption)
        self._name_layers(picture)

    def flag(self, addresses: Array | None) -> None:
        """Rings the data whose leave-one-out scores are unreliable."""
        if addresses is not None or self._flags.size:
            self._flags = NOTHING[:, 0] if addresses is None else addresses[evenly(len(addresses), _MOST_FLAGS)]
            if self.picture:
                self._name_layers(self.picture)

    def _name_layers(self, picture: Scene) -> None:
        self.flagged = picture.places.of(self._flags) if picture.places and self._flags.size else NOTHING
        marks = [*picture.ground, *picture.marks]
        drawn = {mark.layer for mark in marks if mark.points.size}
        order = {"data": 0, "mean": 1, "spread": 2}
        key = entries(sorted(marks, key=lambda m: order.get(m.layer, 3)))
        self.legend.name([*key, _UNRELIABLE] if self.flagged.size else key, {m.layer for m in marks} - drawn)
        self._layers[2].update()

    def animate(self, phase: float) -> None:
        if phase != self._phase:
            self._phase = phase
            if self._layers and self.isVisible():
                self._layers[2].update()

    def restyle(self) -> None:
        super().restyle()
        self.redraw()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.depiction.watch(self, True)
        if self.player.frame:
            self.show_frame(self.player.frame)

    def hideEvent(self, event: QHideEvent) -> None:
        super().hideEvent(event)
        self.depiction.watch(self, False)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Only a plot that is zoomed in can be dragged about, so a drag is seldom meant for anything but a point."""
        left = event.button() == Qt.MouseButton.LeftButton
        if left and self.legend.shows("data") and self.drag.press(*self._under(event)):
            self.setFocus()
        elif not left or self.zoomed or not self.main.vb.sceneBoundingRect().contains(event.position()):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.drag.pressed and not event.buttons():  # a question has taken the release
            self._end_drag(keep=True)
        if not self.drag.pressed:
            super().mouseMoveEvent(event)
        if self._layers and self.legend.shows("data") and (self.drag.pressed or not event.buttons()):
            self._show_drag(self.drag.move(*self._under(event)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.drag.pressed:
            self._end_drag(keep=True)
        else:
            super().mouseReleaseEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        super().leaveEvent(event)
        if not self.drag.pressed:
            self._end_drag(keep=True)

    def event(self, event: QEvent) -> bool:
        """Escape gives up a drag, before any shortcut can take it."""
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape and self.drag.pressed:
            if event.type() == QEvent.Type.KeyPress:
                self._end_drag(keep=False)
            event.accept()
            return True
        return bool(super().event(event))

    def _under(self, event: QMouseEvent) -> tuple[np.ndarray, np.ndarray]:
        """Where the mouse is, and the size of a pixel, in the plot's units."""
        box = self.main.vb
        point = box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return np.array([point.x(), point.y()]), np.diff(box.viewRange())[:, 0] / [box.width(), box.height()]

    def _end_drag(self, keep: bool) -> None:
        self.drag.release(keep)
        self._show_drag(True)
        self._fit(afresh=False)

    def _show_drag(self, changed: bool) -> None:
        if changed and self._layers:
            self.viewport().setCursor(self.drag.cursor)
            self._layers[2].update()

    def _clear(self) -> None:
        self.picture = self._drawn_for = None
        self.drag.offer(None, None)
        self.legend.name([])

    def _forget_zoom(self) -> None:
        self.zoomed, self._awaited = False, None

    def _follow_size(self) -> None:
        self._fit(afresh=False)
        self._set_ticks()

    def _leave_range(self) -> None:
        self.zoomed = True

    def _fit(self, afresh: bool) -> None:
        """The axis that a point is being dragged along stands still."""
        if self.picture and not self.zoomed:
            now = [(0, 0)] * 2 if afresh else self.main.vb.viewRange()
            ranges = np.array(list(map(_range, now, (self.picture.x, self.picture.y))))
            if self.picture.square:
                ranges = np.array([_range((0, 0), scale, pad=0.025) for scale in (self.picture.x, self.picture.y)])
                sides = np.maximum([self.main.vb.width(), self.main.vb.height()], 1)
                spare = (np.ptp(ranges, axis=1) / sides).max() * sides - np.ptp(ranges, axis=1)
                ranges += np.outer(spare, [-0.5, 0.5])
            if self.drag.pressed and (handles := self.picture.handles):
                ranges[handles.axis] = self.main.vb.viewRange()[handles.axis]
            set_range(self.main, *((float(low), float(high)) for low, high in ranges))

    def _set_ticks(self) -> None:
        """As many of a scale's own labels as there is room for."""
        if self.picture is None:
            return
        box, scales = self.main.vb, (self.picture.x, self.picture.y)
        subject = scales[0].ticks, scales[1].ticks, box.viewRange(), box.size()
        if subject == self._ticked:
            return
        self._ticked, metrics = subject, self.fontMetrics()
        for k, (scale, (low, high)) in enumerate(zip(scales, box.viewRange(), strict=True)):
            ticks, free, places = [], -np.inf, sorted(scale.ticks or {})
            unit = (box.width(), box.height())[k] / (high - low)
            slot = int(min(np.diff(places).min(initial=np.inf) * unit - 7, _WIDEST_LABEL))
            for place, label in sorted((scale.ticks or {}).items()):
                text, middle = shortened(label, 14), (place - low) * unit
                if not k and slot >= _NARROWEST_LABEL and not label[:1].isdigit():  # a name may be cut, a number not
                    text = metrics.elidedText(label, Qt.TextElideMode.ElideRight, slot)
                half = (metrics.height() if k else metrics.horizontalAdvance(text) + 6) / 2
                if middle - half >= free:
                    ticks.append((place, text))
                    free = middle + half
            self.main.getAxis(("bottom", "left")[k]).setTicks([ticks] if ticks else None)

    def _draw(self, sketch: Sketch, ground: bool, beneath: bool) -> None:
        if picture := self.picture:
            size = dot_size(sketch, picture.dots)
            for mark in picture.ground if ground else picture.marks:
                shown = self.legend.shows(mark.layer) and not (self._still and mark.layer == "lit")
                if shown and (ground or (mark.layer in _BENEATH) == beneath):
                    draw_mark(sketch, mark, self._phase if self._in_flight else 1.0, size)

    def _draw_beneath(self, sketch: Sketch) -> None:
        self._draw(sketch, ground=False, beneath=True)

    def _draw_ground(self, sketch: Sketch) -> None:
        self._draw(sketch, ground=True, beneath=False)

    def _draw_above(self, sketch: Sketch) -> None:
        self._draw(sketch, ground=False, beneath=False)
        if self.picture and self.legend.shows("mean"):
            draw_absence(sketch, self.picture.marks)
        if self.picture and self.legend.shows("unreliable"):
            bad, radius = colours().bad, dot_size(sketch, self.picture.dots) / 2 + 3.5
            for point in self.flagged:
                for ink, width in ((colours().paper, 3.2), (bad, 1.6)):  # it may lie on a dark cell
                    sketch.marker(point, radius, tint(bad, 0), ink, width)
        if not self.legend.exporting:
            self.drag.draw(sketch)


def _range(now: Range, scale: Scale, pad: float = 0.05) -> Range:
    low, high = (scale.low - 0.3, scale.high + 0.3) if scale.low == scale.high else (scale.low, scale.high)
    return settled(now, (low, high), pad=pad, slack=1.45)
