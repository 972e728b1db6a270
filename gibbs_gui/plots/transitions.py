"""A transition matrix and its power, over the distance from the target and the distribution so far."""

from __future__ import annotations

import html

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QHelpEvent, QPainter
from PySide6.QtWidgets import QApplication, QToolTip

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.markov import ROUNDING
from gibbs_core.diagnose.settling import Power, Settling
from gibbs_gui.plots.canvas import Canvas, set_range
from gibbs_gui.plots.layer import LEFT, RIGHT, Colour, Layer, Sketch, pen, rgb
from gibbs_gui.plots.legend import Entry
from gibbs_gui.theme import colours, tint

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_FEW, _MOST_LABELLED = 5, 32  # states
_GAP = 6
_CENTRE = Qt.AlignmentFlag.AlignCenter


class TransitionPlots(Canvas):
    key = "transitions"

    def __init__(self) -> None:
        super().__init__("The transition matrix, its power, and the distance from the target")
        self.settling: Settling | None = None
        self.power: Power | None = None
        self.current: int | None = None
        self._labels: list[str] = []
        self._layers: list[Layer] = []

    def add_plots(self) -> None:
        self.matrix, self.raised = (self.add_plot(0, column, (), interactive=False) for column in (0, 1))
        self.distance = self.add_plot(1, 0, interactive=False)
        self.spread = self.add_plot(1, 1, (), interactive=False)
        for plot in self._plots:
            plot.setPreferredSize(1, 1)  # so that the columns are equally wide
        self.ci.geometryChanged.connect(self._share_height)
        self.ci.layout.setSpacing(12)
        self.distance.getAxis("left").setLogMode(True)
        self.distance.getAxis("left").setWidth(68)
        self.distance.getAxis("left").describe("distance", plain=True)
        self._layers = [
            Layer(self.matrix, self._draw_matrix, cached=True),
            Layer(self.raised, self._draw_power, cached=True),
            Layer(self.distance, self._draw_distance, cached=True),
            Layer(self.spread, self._draw_spread, cached=True),
        ]

    def show_settling(self, settling: Settling | None) -> None:
        self.settling = settling
        if settling is None:
            self.power = self.current = None
        else:
            states = settling.chain.states
            self._labels = [", ".join(state) for state in states] if len(states) <= _MOST_LABELLED else []
            self.distance.getAxis("bottom").describe(settling.move, integer=True, plain=True)
            least = 1.0 if settling.distances is None else max(float(settling.distances.min()), ROUNDING)
            set_range(
                self.distance, (-0.02 * settling.horizon, settling.horizon), (min(np.log10(least), -2) - 0.4, 0.4)
            )
        entries = [
            Entry("current", "the chain's state now", "band", "conditional", "state now"),
            Entry("spread", "from the start", "bar", "draws"),
            Entry("exact", "target", "line"),
            Entry("rate", "λᵗ, for the second eigenvalue λ", "dash", brief="λᵗ"),
        ]
        self._share_height()
        self.legend.name(entries if settling else [])
        self.redraw()

    def show_moment(self, power: Power | None, current: int | None) -> None:
        if (power, current) != (self.power, self.current):
            self.power, self.current = power, current
            for layer in self._layers:
                layer.update()

    def cells(self, box: QRectF) -> QRectF:
        """Where the matrix goes in a plot's box, beneath its title and the labels of its columns."""
        line, widest = self._metrics.height(), max(map(self._metrics.horizontalAdvance, self._labels), default=0)
        left = min(widest, 0.3 * box.width()) + 2 * _GAP + 4
        if not self._labels or (box.height() - 3 * line) / len(self._labels) < 0.85 * line:
            return box.adjusted(2 * _GAP, line + _GAP, -2, -2)
        across = widest + 4 <= (box.width() - left) / len(self._labels)
        return box.adjusted(left, line + _GAP + (line if across else min(widest + _GAP, 0.24 * box.height())), -2, -2)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (words := self.chance_at(self.mapToScene(event.pos()))):
            QToolTip.showText(event.globalPos(), f"<span>{html.escape(words)}</span>", self)
            return True
        return bool(super().viewportEvent(event))

    def chance_at(self, point: QPointF) -> str:
        """Of the cell under a point of the scene."""
        if self.settling and self.power:
            chain = self.settling.chain
            for plot, power in ((self.matrix, self.settling.matrix), (self.raised, self.power)):
                box, at = self.cells(plot.vb.rect()), plot.vb.mapFromScene(point)
                shares = (at.y() - box.top()) / box.height(), (at.x() - box.left()) / box.width()
                if all(0 <= share < 1 for share in shares):
                    i, j = (int(share * len(chain.states)) for share in shares)
                    moves = _count(power.exponent, self.settling.move)
                    return f"From {chain.name(i)} to {chain.name(j)} in {moves}: {figure(power.matrix[i, j])}"
        return ""

    def _share_height(self) -> None:
        few = 0 < len(self._labels) <= _FEW
        self.ci.layout.setRowFixedHeight(1, round((0.43 if few else 0.34) * self.ci.size().height()))

    @property
    def _font(self) -> QFont:
        return QApplication.font()

    @property
    def _metrics(self) -> QFontMetricsF:
        return QFontMetricsF(self._font)

    def _draw_matrix(self, sketch: Sketch) -> None:
        if self.settling:
            self._draw_heat(sketch, self.settling, self.settling.matrix, "P")

    def _draw_power(self, sketch: Sketch) -> None:
        if self.settling and self.power:
            self._draw_heat(sketch, self.settling, self.power, "P" + str(self.power.exponent).translate(_RAISED))

    def _draw_heat(self, sketch: Sketch, settling: Settling, power: Power, symbol: str) -> None:
        c, painter, box, count = colours(), sketch.painter, self.cells(sketch.box), len(power.matrix)
        width, height = box.width() / count, box.height() / count
        self._title(sketch, box.left(), f"{symbol}: from row to column in {_count(power.exponent, settling.move)}")
        corners = np.array([[box.left(), box.bottom()], [box.right(), box.top()]])
        _in_pixels(sketch).image(rgb(c.draws), 0.9 * power.shades[::-1].T, corners, smooth=count > box.height())
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(pen(c.paper, 1.5))
        for k in range(1, count) if min(width, height) > 9 else ():
            painter.drawLine(QPointF(box.left() + k * width, box.top()), QPointF(box.left() + k * width, box.bottom()))
            painter.drawLine(QPointF(box.left(), box.top() + k * height), QPointF(box.right(), box.top() + k * height))
        painter.setPen(pen(c.line))
        painter.drawRect(box)
        if (digits := self._digits(width)) and height >= 0.9 * self._metrics.height():
            for (i, j), chance in np.ndenumerate(power.matrix):
                ink = c.faint if not chance else c.paper if power.shades[i, j] > 0.72 else c.ink
                cell = QRectF(box.left() + j * width, box.top() + i * height, width, height)
                self._write(painter, cell, _chance(chance, digits), ink)
        if box.left() > 2 * _GAP:
            self._draw_labels(painter, box)
        y = box.top() + (settling.start + 0.5) * height
        pointer = np.array([[-_GAP - 2, y - 4], [-2, y], [-_GAP - 2, y + 4]]) + np.array([box.left(), 0])
        if self.legend.shows("spread"):
            sketch.pixel_line(pointer, None, c.draws)
        if self.current is not None and self.legend.shows("current"):
            painter.setPen(pen(c.conditional, 2.5 if height > 9 else 1.2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRoundedRect(QRectF(box.left(), box.top() + self.current * height, box.width(), height), 2, 2)

    def _draw_labels(self, painter: QPainter, box: QRectF) -> None:
        assert self.settling is not None
        c, line = colours(), self._metrics.height()
        width, height, top = box.width() / len(self._labels), box.height() / len(self._labels), line + _GAP
        side = box.left() - 2 * _GAP
        self._write(
            painter, QRectF(0, box.top() - line, side, line), ", ".join(self.settling.chain.variables), c.faint, RIGHT
        )
        for k, label in enumerate(self._labels):
            ink = c.conditional if k == self.current and self.legend.shows("current") else c.ink
            self._write(painter, QRectF(0, box.top() + k * height, side, height), label, ink, RIGHT)
            if box.top() - top <= line + 0.5:
                self._write(painter, QRectF(box.left() + k * width, top, width, line), label, c.ink)
            elif width >= 0.8 * line:
                painter.save()
                painter.translate(box.left() + k * width, box.top() - 3)
                painter.rotate(-90)
                self._write(painter, QRectF(0, 0, box.top() - top, width), label, c.ink, LEFT)
                painter.restore()

    def _draw_spread(self, sketch: Sketch) -> None:
        """Its bars stand beneath the power's columns."""
        if not (settling := self.settling) or not self.power:
            return
        c, line, above = colours(), self._metrics.height(), self.cells(self.raised.vb.rect())
        t, count = self.power.exponent, len(settling.chain.states)
        self._title(sketch, above.left(), f"The start's row, after {_count(t, settling.move)}")
        width, now = above.width() / count, self.power.matrix[settling.start]
        digits, target = self._digits(width), now if settling.target is None else settling.target
        floor = sketch.box.height() - (2 * line + 4 if digits else _GAP)
        scale = (floor - line - 2 * _GAP) / max(now.max(), target.max())
        lefts, bases, pixels = above.left() + width * np.arange(count), np.full(count, floor), _in_pixels(sketch)
        inset, thick = (0.18 * width, 0.64 * width) if width > 4 else (0, max(width, 1))
        if self.legend.shows("spread"):
            bars = np.array([[lefts + inset, bases], [lefts + inset + thick, bases - scale * now]])
            pixels.bars(bars.transpose(2, 0, 1), tint(c.draws, 0.6 if width > 4 else 1))
        if settling.target is not None and self.legend.shows("exact"):
            tops = bases - scale * target
            marks = np.array([[lefts + inset / 2, tops], [lefts + inset * 1.5 + thick, tops]])
            pixels.segments(marks.transpose(2, 0, 1), pen(c.ink, 2 if width > 4 else 1))
        sketch.pixel_line(np.array([[above.left(), floor], [above.right(), floor]]), pen(c.line))
        rows = [("now", now, c.draws), *([] if settling.target is None else [("target", target, c.ink)])]
        for row, (name, chances, ink) in enumerate(rows if digits else ()):
            y = floor + 3 + row * line
            if self._metrics.horizontalAdvance(name) <= above.left():
                self._write(sketch.painter, QRectF(0, y, above.left(), line), name, ink, RIGHT)
            for left, chance in zip(lefts.tolist(), chances.tolist(), strict=True):
                self._write(sketch.painter, QRectF(left, y, width, line), _chance(chance, digits), ink)

    def _draw_distance(self, sketch: Sketch) -> None:
        if not (settling := self.settling):
            return
        if settling.distances is None:
            sketch.text(12, 24, "There is no one target.")
            return
        c, moves = colours(), np.arange(settling.horizon + 1)
        if settling.chain.rate > ROUNDING and self.legend.shows("rate"):
            line = np.column_stack([moves, moves * np.log10(settling.chain.rate)])
            sketch.line(line[(line[:, 1] > -30) | (moves < 2)], pen(c.ink, 1.2, Qt.PenStyle.DotLine))
        curve = np.column_stack([moves, np.log10(np.maximum(settling.distances, ROUNDING))])
        done = self.power.exponent if self.power else 0
        if self.legend.shows("spread"):
            sketch.line(curve, pen(tint(c.draws, 0.35), 2.0))
            sketch.line(curve[: done + 1], pen(c.draws, 2.0))
            if done <= settling.horizon:
                sketch.marker(curve[done], 4.5, c.draws, c.paper)

    def _digits(self, width: float) -> int:
        """How many decimals fit in a cell."""
        return next((n for n in (4, 3, 2) if self._metrics.horizontalAdvance(_chance(0.5, n)) + 7 <= width), 0)

    def _title(self, sketch: Sketch, left: float, words: str) -> None:
        left = max(0, min(left, sketch.box.width() - self._metrics.horizontalAdvance(words) - 2))
        box = QRectF(left, 0, sketch.box.width() - left, self._metrics.height() + 2)
        self._write(sketch.painter, box, words, colours().ink, LEFT)

    def _write(
        self, painter: QPainter, box: QRectF, words: str, ink: Colour, align: Qt.AlignmentFlag = _CENTRE
    ) -> None:
        painter.setFont(self._font)
        painter.setPen(QColor(ink))
        fitted = self._metrics.elidedText(" ".join(words.split()), Qt.TextElideMode.ElideRight, box.width() + 1)
        painter.drawText(box, align | Qt.TextFlag.TextDontClip, fitted)


def _in_pixels(sketch: Sketch) -> Sketch:
    return Sketch(sketch.painter, sketch.box, [[0, sketch.box.width()], [sketch.box.height(), 0]], sketch.vectors)


def _chance(value: float, digits: int) -> str:
    """Only what cannot happen is a bare 0."""
    text = f"{value:.{digits}f}"
    return "0" if not value else "1" if value == 1 else text.removeprefix("0") if digits == 2 else text


def _count(moves: int, move: str) -> str:
    return f"1 {move}" if moves == 1 else f"{moves:,} {move}s"
