"""The posterior of one quantity, at full size."""

from __future__ import annotations

import html
import math
from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPen

from gibbs_core.algebra.evaluate import Array
from gibbs_core.posterior import words
from gibbs_core.posterior.study import Posterior
from gibbs_gui.plots.canvas import Canvas, Range, set_range
from gibbs_gui.plots.layer import Layer, Sketch, pairs, pen
from gibbs_gui.plots.legend import Entry
from gibbs_gui.plots.marks import draw_rug
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import shortened

_FOOT, _HEAD = 30, 46  # pixels below the bars for the interval, and above them for the line's words
_MOST_MARKED = 60  # values, for each of which a probability is a mark of its own


class PosteriorPlot(Canvas):
    """The line is drawn from `line` and the sample, so it follows the mouse without waiting for new figures."""

    key = "posterior"
    dragged = Signal(float)
    zoomed = Signal(object)  # a range, or None for the usual one

    def __init__(self) -> None:
        super().__init__("Posterior of one quantity")
        self.setToolTip("Click or drag to place the line. Scroll to zoom, and right-click for more.")
        self.posterior: Posterior | None = None
        self.line: float | None = None
        self.above, self.is_truth = True, False
        self.at_work = True  # whether the chain is still on its way, so that its present state is of interest
        self._top, self._dragging = 0.0, False
        self._name_layers()

    def add_plots(self) -> None:
        self.main = self.add_plot(0, 0)
        self.main.setMouseEnabled(True, False)
        self.main.getAxis("left").setWidth(58)
        self.main.vb.sigRangeChangedManually.connect(self._zoom)
        self.main.vb.sigResized.connect(self._set_heights)
        self._layer = Layer(self.main, self._draw)
        self.show_posterior(self.posterior)

    def commands(self) -> dict[str, Callable[[], None]]:
        framing = {"Frame the posterior": self.frame_posterior}
        return framing | ({"Frame the prior too": self.frame_prior} if self._with_prior() else {})

    def frame_posterior(self) -> None:
        self.zoomed.emit(None)

    def frame_prior(self) -> None:
        self.zoomed.emit(self._with_prior())

    def show_posterior(self, posterior: Posterior | None, framed: bool = True) -> None:
        """Unless `framed`, the user has zoomed since it was asked for."""
        old, self.posterior = self.posterior, posterior
        self._name_layers()
        if not self._plots:
            return
        bottom, left = self.main.getAxis("bottom"), self.main.getAxis("left")
        for axis in (bottom, left):
            axis.setStyle(showValues=posterior is not None)
        if p := posterior:
            labels, first = p.subject.levels
            bottom.letters = max(int(self.width() / 9 / max(len(labels), 1)), 6)
            if p.subject.quantity.variable is None:
                ticks = ("",) * first + labels if labels else ()
                bottom.describe(shortened(p.subject.title, 70), p.sample.integer, ticks, plain=True)
            else:
                bottom.describe_variable(p.subject.model, p.subject.quantity.variable, 50)
            left.describe("probability" if p.discrete else "density", plain=True)
            height = p.height(self.at_work)
            steady = old and old.subject.title == p.subject.title and height <= self._top <= 1.45 * height
            self._top = self._top if steady and self.at_work else height * (1.12 if self.at_work else 1)
            left.setWidth(58 if 0.02 < self._top < 1e4 else 78)  # for longer numbers
            set_range(self.main, p.window if framed and not self._dragging else None)
            self._set_heights()
        self._retitle()
        self._layer.update()

    def show_line(self, line: float | None, above: bool, is_truth: bool) -> None:
        self.line, self.above, self.is_truth = line, above, is_truth
        self._name_layers()
        self.redraw()

    def restyle(self) -> None:
        super().restyle()
        if self._plots:
            self._retitle()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        inside = self._plots and self.main.vb.sceneBoundingRect().contains(self._in_scene(event))
        self._dragging = bool(inside) and event.button() == Qt.MouseButton.LeftButton
        if self._dragging:
            self.mouseMoveEvent(event)
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._dragging:
            super().mouseMoveEvent(event)
        elif self.posterior:
            low, high = self.main.vb.viewRange()[0]
            value = min(max(self.main.vb.mapSceneToView(self._in_scene(event)).x(), low), high)
            places = -math.floor(math.log10((high - low) / 200))
            self.dragged.emit(round(value, min(places, 0) if self.posterior.sample.integer else places))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._dragging:
            super().mouseReleaseEvent(event)
            return
        self._dragging = False
        if self.posterior and self.posterior.question.window is None:
            set_range(self.main, self.posterior.window)

    def _in_scene(self, event: QMouseEvent) -> QPointF:
        return QPointF(self.mapToScene(event.position().toPoint()))

    def _zoom(self) -> None:
        low, high = self.main.vb.viewRange()[0]
        if 1e-11 * abs(low) < high - low < 1e300:
            self.zoomed.emit((low, high))

    def _with_prior(self) -> Range | None:
        if not (self.posterior and self.posterior.prior_span):
            return None
        ends = *self.posterior.prior_span, *(self.posterior.sample.bulk if self.posterior.sample.count else ())
        margin = (max(ends) - min(ends)) / 25 + self.posterior.sample.integer
        return (min(ends) - margin, max(ends) + margin) if margin else None

    def _set_heights(self) -> None:
        unit = (self._top or 1) / max(self.main.vb.height() - _FOOT - _HEAD, 20)
        foot = 6 if self.posterior and self.posterior.subject.levels.labels else _FOOT
        set_range(self.main, y=(-foot * unit, (self._top or 1) + _HEAD * unit))

    def _retitle(self) -> None:
        text = words.summary(self.posterior) if self.posterior else ""
        self.main.setTitle(f"<span>{html.escape(text)}&nbsp;</span>", color=colours().ink, size="9pt", justify="left")
        self.main.titleLabel.setMinimumWidth(0)
        self.setAccessibleDescription(text)

    def _name_layers(self) -> None:
        p = self.posterior
        burning, curves = bool(p and p.burning), p.curves if p else {}
        entries = [
            Entry("draws", "burn-in so far" if burning else "kept draws", "bar", "burn_in" if burning else "draws"),
            Entry("smooth", "smoothed", "line", "burn_in" if burning else "draws"),
            Entry("exact", "exact", "dot" if self._marked else "line"),
            Entry("prior", "prior", "ring" if self._marked else "dash", "faint"),
            Entry("interval", words.interval_name(p.question) if p else "interval", "band", "draws"),
            Entry("mean", "mean of conditionals", "cross" if self._marked else "dash", "conditional"),
            Entry("conditional", "conditional", "band", "conditional"),
            Entry("earlier", "earlier conditionals"),
        ]
        there = {*curves, *(["draws"] if p and p.sample.count else ()), *(["interval"] if p and p.interval else ())}
        there |= self.legend.hidden & {"prior", "mean"}  # which are not worked out while they are off
        there -= set() if self.at_work else {"conditional"}
        self.legend.name(entries, [entry.layer for entry in entries if entry.layer not in there])

    @property
    def _marked(self) -> bool:
        return bool(self.posterior and self.posterior.discrete and len(self.posterior.bars) <= _MOST_MARKED)

    def _draw(self, sketch: Sketch) -> None:
        p, c, shows = self.posterior, colours(), self.legend.shows
        if p is None:
            return
        curves, own = (
            {name: curve for name, curve in p.curves.items() if shows(name)},
            c.burn_in if p.burning else c.draws,
        )
        floor = float(sketch.pixels(np.zeros(2))[1])
        if shows("interval"):
            self._draw_interval(sketch, p, floor)
        if "prior" in curves and not self._marked:
            _fill(sketch, curves["prior"], c.faint, 0.1)
        if shows("draws") and p.as_rug:
            draw_rug(sketch, p.sample.rest, own)
        elif shows("draws"):
            self._draw_bars(sketch, p, own)
        sketch.pixel_line(np.array([[0, floor], [sketch.box.width(), floor]]), pen(c.line), smooth=False)
        if self.at_work:
            self._draw_conditionals(sketch, p)
        for name, stroke in (
            ("prior", pen(c.faint, 1.5, Qt.PenStyle.DotLine)),
            ("smooth", pen(own, 2)),
            ("exact", pen(c.ink, 1.2)),
            ("mean", pen(c.conditional, 2, Qt.PenStyle.DashLine)),
        ):
            if name in curves:
                self._draw_curve(sketch, name, curves[name], stroke)
        if shows("draws"):
            self._draw_shares(sketch, p, own)
        if self.at_work and p.now is not None and shows("conditional"):
            sketch.marker(np.array([p.now, 0]), 5, c.conditional, c.paper)
        if self.line is not None and not p.subject.levels.labels:
            self._draw_line(sketch, p, self.line, floor)

    def _draw_curve(self, sketch: Sketch, name: str, curve: Array, stroke: QPen) -> None:
        if not self._marked:
            sketch.line(curve[:: 1 + len(curve) // 400], stroke)
            return
        curve, stroke = curve[curve[:, 1] > 0], pen(stroke.color(), 1.5)
        if name == "mean":
            for arm in ([4, 4], [4, -4]):
                for point in sketch.pixels(curve):
                    sketch.pixel_line(np.array([point - arm, point + arm]), stroke)
        elif name == "prior":
            for point in curve:
                sketch.marker(point, 4, tint(colours().paper, 0.6), stroke.color())
        else:
            sketch.dots(curve, stroke.color(), 6)

    def _draw_bars(self, sketch: Sketch, p: Posterior, colour: str) -> None:
        """Those beyond the line are darker."""
        left, right, heights = p.bars[p.bars[:, 2] > 0].T
        (low, high), _ = self.main.vb.viewRange()
        pixel = (high - low) / sketch.box.width()
        right = right - pixel * ((right - left > 5 * pixel) & (not p.discrete))
        sketch.bars(_corners(left, right, heights), tint(colour, 0.38))
        if self.line is not None and p.measured and not self.is_truth:
            if p.discrete:
                middles = np.round((left + right) / 2, 12)
                heights = heights * (middles > self.line if self.above else middles < self.line)
            else:
                left, right = ((np.maximum if self.above else np.minimum)(ends, self.line) for ends in (left, right))
            sketch.bars(_corners(left, right, heights), tint(colour, 0.6))

    def _draw_shares(self, sketch: Sketch, p: Posterior, colour: str) -> None:
        """A point mass is an arrow, since it has no height as a density. A few bars have their shares written."""
        for k, (value, share) in enumerate(p.atoms):
            foot, (x, y) = sketch.pixels(np.array([[value, 0], [value, self._top * share / p.atoms[:, 1].max()]]))
            sketch.pixel_line(np.array([foot, [x, y]]), pen(colour, 3))
            sketch.pixel_line(np.array([[x - 6, y + 2], [x + 6, y + 2], [x, y - 10]]), None, colour)
            sketch.text(x + 10, y - 2 + 16 * (k % 3), words.point_mass(p, value, share), colours().ink, backed=True)
        for left, right, share in p.bars if p.discrete and len(p.bars) <= 10 and p.sample.count else ():
            if not p.subject.takes((left + right) / 2):
                continue
            tops = (curve[np.abs(curve[:, 0] - (left + right) / 2) < 1e-9, 1] for curve in p.curves.values())
            near = [top for top in np.concatenate([[share], *tops]) if abs(top - share) < self._top / 7]
            x, y = sketch.pixels(np.array([(left + right) / 2, max(near)]))
            _centred(sketch, x, y - 10, words.share(share), colours().ink)

    def _draw_conditionals(self, sketch: Sketch, p: Posterior) -> None:
        colour, shows = colours().conditional, self.legend.shows
        for age, curve in enumerate(p.earlier[::-1] if shows("earlier") and shows("conditional") else ()):
            dashes = curve[:, None] + np.array([[-0.25, 0], [0.25, 0]])  # labels have no order, so no line joins them
            sketch.segments(
                dashes if p.subject.levels.labels else pairs(_raised(curve)), pen(tint(colour, 0.36 - 0.03 * age))
            )
        if "conditional" in p.curves and shows("conditional"):
            curve = p.curves["conditional"]
            if self._marked:
                sketch.bars(_corners(curve[:, 0] - 0.12, curve[:, 0] + 0.12, curve[:, 1]), tint(colour, 0.7))
            else:
                _fill(sketch, curve, colour, 0.16)
                sketch.line(_raised(curve), pen(colour, 1.6))

    def _draw_interval(self, sketch: Sketch, p: Posterior, floor: float) -> None:
        c, metrics, written = colours(), sketch.painter.fontMetrics(), -math.inf
        pad = (p.bars[0, 1] - p.bars[0, 0]) * 0.6 if p.discrete and len(p.bars) else 0.0
        for ends in p.interval:
            left, right = sketch.pixels(np.array([[ends[0] - pad, 0], [ends[1] + pad, 0]]))[:, 0]
            sketch.painter.fillRect(QRectF(left, _HEAD - 8, right - left, floor - _HEAD + 8), tint(c.draws, 0.09))
            bracket = [[left, floor + 3], [left, floor + 8], [right, floor + 8], [right, floor + 3]]
            sketch.pixel_line(np.array(bracket), pen(c.draws, 1.5))
            texts = [words.value(p, end) for end in ends]
            left, right = (min(max(x, 0), sketch.box.width()) for x in (left, right))
            marks = [(left, texts[0]), (right, texts[1])]
            if right - left < 1.5 * metrics.horizontalAdvance(texts[1]) + 12:
                marks = [((left + right) / 2, " to ".join(dict.fromkeys(texts)))]
            for x, text in marks:
                x = max(x, written + metrics.horizontalAdvance(text) / 2 + 8)
                written = x + metrics.horizontalAdvance(text) / 2
                _centred(sketch, x, floor + 23, text, c.ink)

    def _draw_line(self, sketch: Sketch, p: Posterior, line: float, floor: float) -> None:
        c, x = colours(), float(sketch.pixels(np.array([line, 0]))[0])
        style = Qt.PenStyle.SolidLine if self.is_truth else Qt.PenStyle.DashLine
        sketch.pixel_line(np.array([[x, 6], [x, floor]]), pen(c.ink, 1.5, style))
        sketch.pixel_line(np.array([[x - 5, 1], [x + 5, 1], [x, 9]]), None, c.ink)
        texts = words.at_line(p, line, self.above, self.is_truth)
        width = max(map(sketch.painter.fontMetrics().horizontalAdvance, texts)) + 12
        on_left = x + width > sketch.box.width() or (not self.above and x > width)
        for k, text in enumerate(texts):
            sketch.text(x + (-9 if on_left else 9), 14 + 17 * k, text, c.faint if k else c.ink, on_left, True)


def _corners(left: Array, right: Array, heights: Array) -> Array:
    return np.stack([np.column_stack([left, 0 * heights]), np.column_stack([right, heights])], axis=1)


def _raised(curve: Array) -> Array:
    """Without the stretches at its ends that lie along the axis."""
    seen = np.flatnonzero(curve[:, 1] > 1e-3 * curve[:, 1].max())
    return curve[max(seen[0] - 1, 0) : seen[-1] + 2] if seen.size else curve[:0]


def _fill(sketch: Sketch, curve: Array, colour: str, alpha: float) -> None:
    outline = np.vstack([[curve[0, 0], 0], curve, [curve[-1, 0], 0]])
    sketch.pixel_line(sketch.pixels(outline), None, tint(colour, alpha), smooth=False)


def _centred(sketch: Sketch, x: float, y: float, text: str, colour: str) -> None:
    sketch.text(x - sketch.painter.fontMetrics().horizontalAdvance(text) / 2, y, text, colour)
