"""A canvas's key: what each mark means, and which layers are switched off."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter
from PySide6.QtWidgets import QApplication, QGraphicsSceneMouseEvent, QGraphicsWidget, QWidget

from gibbs_gui.plots.layer import LEFT, pen
from gibbs_gui.theme import colours, tint

Glyph = Literal["dot", "ring", "cross", "line", "dash", "contour", "bar", "band"]
_GLYPH, _GAP, _TIGHT = 19, 13, 8  # pixels for a glyph, and between entries with and without room
_MOST_LINES = 2


@dataclass(frozen=True)
class Entry:
    """`layer` is saved in users' files. Entries may share one, and an entry with none cannot be switched off.

    `colour` is a name in the theme, a label's number, or a range of chains. With no `glyph` it is only in the menu.
    `brief` stands in for the label in a key that would run to more than two lines.
    """

    layer: str
    label: str
    glyph: Glyph | None = None
    colour: str | int | range = "ink"
    brief: str = ""


class Legend(QGraphicsWidget):
    """It stands above the plots, and so never covers them. A click on an entry switches its layer."""

    changed = Signal()

    def __init__(self, parent: QGraphicsWidget) -> None:
        super().__init__(parent)
        self.entries: Sequence[Entry] = ()
        self.hidden: set[str] = set()
        self.wanted = True
        self.exporting = False
        self._absent: Collection[str] = ()
        font = QFont(QApplication.font())
        font.setPointSizeF(0.9 * font.pointSizeF())
        self.setFont(font)
        self.setToolTip("Click to show or hide a layer. Right-click for more.")

    def name(self, entries: Sequence[Entry], absent: Collection[str] = ()) -> None:
        """Cheap enough for every frame. Room is kept for `absent` layers, so that nothing moves when they appear."""
        if (list(entries), set(absent)) != (self.entries, self._absent):
            self.entries, self._absent = list(entries), set(absent)
            self.changed.emit()

    def shows(self, layer: str) -> bool:
        return layer not in self.hidden

    def switch(self, layer: str, shown: bool) -> None:
        self.choose(self.hidden - {layer} if shown else self.hidden | {layer}, self.wanted)

    def choose(self, hidden: Collection[str], wanted: bool) -> None:
        self.hidden, self.wanted = set(hidden), wanted
        self.changed.emit()

    @property
    def listed(self) -> list[Entry]:
        """On screen, a layer that is off stays in the key, greyed, to be switched on again."""
        left_out = {*self._absent, *(self.hidden if self.exporting else ())}
        return [entry for entry in self.entries if self.wanted and entry.layer not in left_out]

    def height_for(self, width: float) -> float:
        return max((box.bottom() for _, box in self._placed(self.entries, width) if self.wanted), default=0)

    def boxes(self) -> Iterator[tuple[Entry, QRectF]]:
        return self._placed(self.listed, self.size().width())

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for entry, box in self.boxes():
            font = self.font()
            font.setStrikeOut(not self.shows(entry.layer))
            painter.setFont(font)
            painter.setOpacity(1 if self.shows(entry.layer) else 0.45)
            _draw_glyph(painter, entry, QPointF(box.left() + 7, box.center().y()))
            painter.setPen(QColor(colours().faint))
            painter.drawText(box.adjusted(_GLYPH, 0, _GAP, 0), Qt.AlignmentFlag.AlignVCenter, entry.label)

    def mousePressEvent(self, event: QGraphicsSceneMouseEvent) -> None:
        layer = next((entry.layer for entry, box in self.boxes() if box.contains(event.pos())), "")
        event.setAccepted(bool(layer) and event.button() == Qt.MouseButton.LeftButton)
        if event.isAccepted():
            self.switch(layer, not self.shows(layer))

    def _placed(self, entries: Sequence[Entry], width: float) -> Iterator[tuple[Entry, QRectF]]:
        crowded = len({box.top() for _, box in self._flowed(self.entries, width, _GAP)}) > _MOST_LINES
        if crowded:
            return self._flowed([replace(entry, label=entry.brief or entry.label) for entry in entries], width, _TIGHT)
        return self._flowed(entries, width, _GAP)

    def _flowed(self, entries: Sequence[Entry], width: float, gap: int) -> Iterator[tuple[Entry, QRectF]]:
        metrics, x, y = QFontMetricsF(self.font()), 0.0, 0.0
        for entry in (entry for entry in entries if entry.glyph):
            length = _GLYPH + metrics.horizontalAdvance(entry.label)
            if x and x + length > width:
                x, y = 0, y + round(metrics.height()) + 2
            yield entry, QRectF(x, y, length, round(metrics.height()) + 2)
            x += length + gap


def _draw_glyph(painter: QPainter, entry: Entry, centre: QPointF) -> None:
    c, named = colours(), entry.colour
    if isinstance(named, range):
        inks = [c.chain(chain) for chain in named[:3]]
    else:
        inks = [getattr(c, named) if isinstance(named, str) else c.label(named)]
    width = 14 / len(inks)
    for k, ink in enumerate(inks):
        box = QRectF(centre.x() - 7 + k * width, centre.y() - 4.5, width, 9)
        painter.setPen(pen(ink, 1.5, Qt.PenStyle.DotLine if entry.glyph == "dash" else Qt.PenStyle.SolidLine))
        painter.setBrush(QColor(ink) if entry.glyph == "dot" else Qt.BrushStyle.NoBrush)
        match entry.glyph:
            case "dot" | "ring":
                radius = 3.5 if entry.glyph == "ring" else min(2.5, width / 3)
                painter.drawEllipse(box.center(), radius, radius)
            case "cross":
                for arm in (QPointF(3, 3), QPointF(3, -3)):
                    painter.drawLine(QLineF(box.center() - arm, box.center() + arm))
            case "line" | "dash":
                painter.drawLine(QLineF(box.left(), centre.y(), box.right(), centre.y()))
            case "contour":
                painter.setPen(pen(tint(ink, 0.7)))
                painter.drawEllipse(box)
                painter.drawEllipse(box.center(), width / 4, 2)
            case "bar" | "band":
                painter.fillRect(box, tint(ink, 0.6 if entry.glyph == "bar" else 0.22))


def draw_key(painter: QPainter, widget: QWidget, labels: Sequence[str]) -> list[QRectF]:
    """Along the foot of a widget that is no `Canvas`. Returns the square that is left for each label's mark."""
    metrics = widget.fontMetrics()
    side, squares = metrics.height() * 0.8, []
    widths = [metrics.horizontalAdvance(label) + 2.4 * side for label in labels]
    x, y = (widget.width() - sum(widths) + side) / 2, widget.height() - 1.8 * side
    painter.setFont(widget.font())
    painter.setPen(QColor(colours().faint))
    for label, width in zip(labels, widths, strict=True):
        painter.drawText(QRectF(x + 1.4 * side, y - side, width, 3 * side), LEFT, label)
        squares.append(QRectF(x, y, side, side))
        x += width
    return squares
