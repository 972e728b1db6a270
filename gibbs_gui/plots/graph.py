"""The model's graph, with one node and its Markov blanket lit."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QKeyEvent, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from PySide6.QtWidgets import QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import name_parts
from gibbs_core.summarise.blanket import Blanket
from gibbs_core.summarise.diagram import MOST_LETTERS, Diagram, Node
from gibbs_core.summarise.layout import RADIUS, Edge
from gibbs_gui.plots.layer import Colour, pen
from gibbs_gui.plots.legend import draw_key
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import described, shortened

_UNIT = 100  # the diagram is painted at this size and then scaled, since fonts come in whole pixels
_DIMMED = 0.38


class GraphPlot(QWidget):
    chosen = Signal(int)  # a node's number

    def __init__(self) -> None:
        super().__init__()
        described(self, "Graph of the model", "Click a node, or press Up and Down, to see its Markov blanket")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMinimumHeight(160)
        self.diagram: Diagram | None = None
        self.blanket: Blanket | None = None

    def show_diagram(self, diagram: Diagram | None, blanket: Blanket | None) -> None:
        self.diagram, self.blanket = diagram, blanket
        members = ", ".join(blanket.members.values()) if blanket else ""
        self.setAccessibleDescription(f"The blanket of {blanket.title}: {members or 'empty'}" if blanket else "")
        self.update()

    def position_of(self, node: int) -> QPointF:
        assert self.diagram is not None
        origin, scale = self._fitted(self.diagram)
        return origin + QPointF(*self.diagram.points[node]) * _UNIT * scale

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.diagram and event.button() == Qt.MouseButton.LeftButton:
            origin, scale = self._fitted(self.diagram)
            for i in range(len(self.diagram.nodes)):
                if _box(self.diagram, i).contains((event.position() - origin) / scale):
                    self.chosen.emit(i)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        move = {int(Qt.Key.Key_Down): 1, int(Qt.Key.Key_Up): -1}.get(event.key())
        if not (move and self.diagram):
            super().keyPressEvent(event)
            return
        nodes, lit = self.diagram.nodes, self.blanket.centre if self.blanket else {}
        drawn = [i for i, node in enumerate(nodes) if node.addresses.size]
        now = next((k for k, i in enumerate(drawn) if nodes[i].name in lit), -(move > 0))
        self.chosen.emit(drawn[(now + move) % len(drawn)])

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().paper))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if diagram := self.diagram:
                self._draw_key(painter, diagram)
                origin, scale = self._fitted(diagram)
                painter.translate(origin)
                painter.scale(scale, scale)
                self._draw_plates(painter, diagram)
                for edge, control in diagram.edges.items():
                    self._draw_edge(painter, diagram, edge, control)
                for i, node in enumerate(diagram.nodes):
                    self._draw_node(painter, node, _box(diagram, i))

    def _fitted(self, diagram: Diagram) -> tuple[QPointF, float]:
        left, top, right, bottom = (_UNIT * side for side in diagram.bounds)
        room = QRectF(self.rect()).adjusted(8, 4, -8, -2 * self.fontMetrics().height())
        scale = max(min(room.width() / (right - left), room.height() / (bottom - top), self.height() / 300), 0.05)
        return room.center() - QPointF(left + right, top + bottom) * scale / 2, scale

    def _draw_key(self, painter: QPainter, diagram: Diagram) -> None:
        c = colours()
        present = {node.kind.removeprefix("partly ") for node in diagram.nodes}
        entries: list[tuple[str, str, str]] = [
            (kind, kind, "") for kind in ("observed", "derived", "constant") if kind in present
        ]
        if self.blanket:
            entries = [("drawn", "unknown", c.conditional), ("its blanket", "unknown", c.draws), *entries]
        squares = draw_key(painter, self, [words for words, _, _ in entries])
        for (_, kind, light), square in zip(entries, squares, strict=True):
            _draw_shape(painter, square, kind, light, 0.6)

    def _draw_plates(self, painter: QPainter, diagram: Diagram) -> None:
        c = colours()
        painter.setFont(self._font(13))
        for caption, (left, top, right, bottom) in diagram.plates:
            box = QRectF(QPointF(left, top) * _UNIT, QPointF(right, bottom) * _UNIT)
            painter.setPen(pen(c.burn_in, 1.2))
            painter.setBrush(tint(c.burn_in, 0.06))
            painter.drawRoundedRect(box, 9, 9)
            painter.setPen(QColor(c.faint))
            corner = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom
            painter.drawText(box.adjusted(0, 0, -8, -4), corner, caption)

    def _draw_edge(self, painter: QPainter, diagram: Diagram, edge: Edge, control: Array) -> None:
        c, b, (parent, child) = colours(), self.blanket, (diagram.nodes[i] for i in edge)
        lit = bool(b and (child.name in b.entered or (not diagram.directed and parent.name in b.entered)))
        colour = c.ink if lit or not b else tint(c.burn_in, 0.6)
        bend, first, last = QPointF(*control) * _UNIT, _box(diagram, edge[0]), _box(diagram, edge[1])
        if parent is child:
            start, end = (_rim(first, bend + QPointF(first.width(), rise)) for rise in (26, -26))
            bend = QPointF(first.right() + 26, end.y() - 16)
            path = QPainterPath(start)
            path.cubicTo(QPointF(bend.x(), start.y() + 16), bend, end)
        else:
            if edge[::-1] in diagram.edges:
                bend += QPointF(22, 22) * (1 if edge[0] < edge[1] else -1)
            path, end = QPainterPath(_rim(first, bend)), _rim(last, bend)
            path.quadTo(bend, end)
        painter.strokePath(path, pen(colour, 2.0 if lit else 1.4))
        if diagram.directed:
            angle = QLineF(end, bend).angle()
            painter.setPen(pen(colour, 1.0))
            painter.setBrush(QColor(colour))
            painter.drawPolygon([end, *(end + QLineF.fromPolar(11, angle + turn).p2() for turn in (21, -21))])

    def _draw_node(self, painter: QPainter, node: Node, box: QRectF) -> None:
        c, b, label, light = colours(), self.blanket, node.label, ""
        if b and node.name in (*b.centre, *b.members):
            light = c.conditional if node.name in b.centre else c.draws
        if b and (exact := {**b.entered, **b.members, **b.centre}.get(node.name)):
            label = exact if any(letter.isdigit() for letter in exact.partition("[")[2]) else label
        painter.setOpacity(_DIMMED if b and not light and node.name not in b.entered else 1)
        _draw_shape(painter, box, node.kind, light)
        stem, subscript = (shortened(part, MOST_LETTERS) for part in name_parts(label))
        size = 24 if len(stem) == 1 else 17
        fonts = self._font(size), self._font(13)
        widths = [QFontMetricsF(f).horizontalAdvance(text) for f, text in zip(fonts, (stem, subscript), strict=True)]
        painter.save()
        painter.translate(box.center())
        painter.scale(*[min(1, (box.width() - 10) / (sum(widths) or 1))] * 2)
        painter.setPen(QColor(c.ink))
        for font, text, x, y in zip(fonts, (stem, subscript), (0, widths[0]), (0, 5), strict=True):
            painter.setFont(font)
            painter.drawText(QPointF(x - sum(widths) / 2, y + 0.29 * size), text)
        painter.restore()
        painter.setOpacity(1)

    def _font(self, pixels: int) -> QFont:
        font = QFont(self.font())
        font.setPixelSize(pixels)
        font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
        return font


def _box(diagram: Diagram, node: int) -> QRectF:
    half = QPointF(diagram.nodes[node].width / 2, RADIUS) * (0.75 if diagram.nodes[node].kind == "constant" else 1)
    centre = QPointF(*diagram.points[node])
    return QRectF((centre - half) * _UNIT, (centre + half) * _UNIT)


def _rim(box: QRectF, towards: QPointF) -> QPointF:
    """Just outside a node, on the way to a point."""
    way = towards - box.center()
    reach = np.hypot(way.x() / (box.width() / 2 + 4), way.y() / (box.height() / 2 + 4))
    return box.center() + way / float(reach or 1)


def _draw_shape(painter: QPainter, box: QRectF, kind: str, light: str, weight: float = 1.0) -> None:
    """Shading means observed, whatever the light, so a lit node shows its colour in its rim."""
    c, shade = colours(), tint(colours().burn_in, 0.7)
    fills: list[Colour] = [c.paper, *[shade] * (kind == "observed"), *([tint(light, 0.16)] if light else [])]
    shape = QPainterPath()
    if kind == "constant":
        shape.addRoundedRect(box.adjusted(2, 2, -2, -2), box.height() / 5, box.height() / 5)
    else:
        shape.addEllipse(box)
    for fill in fills:
        painter.fillPath(shape, QColor(fill))
    if kind == "partly observed":
        half = QPainterPath(box.center())
        half.arcTo(box, 225, 180)
        painter.fillPath(half, shade)
    style = Qt.PenStyle.DashLine if kind == "derived" else Qt.PenStyle.SolidLine
    rim = light or (c.burn_in if kind == "constant" else c.ink)
    painter.strokePath(shape, pen(rim, weight * (3.4 if light else 1.5), style))
