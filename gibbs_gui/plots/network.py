"""A network's cards and arrows, to pan, zoom and click. From afar, the card under the pointer shows at full size."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QFocusEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QResizeEvent,
    QTransform,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.summarise.cards import HEAD, ROW, Cards
from gibbs_core.summarise.layout import Edge
from gibbs_core.summarise.snapshot import Snapshot
from gibbs_core.updates.schemes import SCHEMES
from gibbs_gui.plots.cards import READABLE, SPECK, Face, chance, draw_card, row_box
from gibbs_gui.plots.layer import Colour, pen
from gibbs_gui.plots.legend import draw_key
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import described

Spot = tuple[int, int]  # a card's number, and one of its states or else -1 for its heading

_LARGEST, _ZOOM_STEP, _DIMMED = 1.45, 1.3, 0.5
_DECIDED = 0.6  # how far through a step its value appears
_ZOOMS = {Qt.Key.Key_Plus: _ZOOM_STEP, Qt.Key.Key_Equal: _ZOOM_STEP, Qt.Key.Key_Minus: 1 / _ZOOM_STEP}
_TIP = (
    "Click a state to observe it, and again to release it. Click a node's name for its table. Drag to pan, and scroll "
    "to zoom. Up, Down, Page Up and Page Down move about, Enter clicks, + and − zoom, and F fits"
)


class NetworkPlot(QWidget):
    chosen = Signal(int, int)  # a Spot

    def __init__(self) -> None:
        super().__init__()
        described(self, "Network", _TIP)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setMouseTracking(True)
        self.setMinimumHeight(140)
        self.cards: Cards | None = None
        self.zoom: tuple[float, float, float] | None = None  # the centre and the scale, unless it is fitted
        self.spot: Spot | None = None
        self.edited: int | None = None
        self.drawn: set[int] = set()
        self.blanket: set[int] = set()
        self._families: set[int] = set()
        self._snapshot: Snapshot | None = None
        self._decided = True
        self._arrows: dict[Edge, tuple[QPainterPath, QRectF]] = {}
        self._pressed: QPointF | None = None
        self._dragging = self._exporting = False

    def show_cards(self, cards: Cards | None) -> None:
        if not (cards and self.cards and cards.layers is self.cards.layers):
            self.spot = self.zoom = self.edited = None
            paths = {edge: _path(route) for edge, route in cards.layers.routes.items()} if cards else {}
            self._arrows = {edge: (path, path.boundingRect().adjusted(-5, 0, 5, 8)) for edge, path in paths.items()}
        self.cards, self._snapshot, self.drawn, self.blanket, self._families = cards, None, set(), set(), set()
        self.update()

    def show_frame(self, frame: Frame) -> None:
        if not self.cards or self.cards.model is not frame.setup.model:
            return
        snapshot, collapsed = frame.snapshot, SCHEMES[frame.setup.settings.scheme].collapsed
        lit = snapshot.view.steps < frame.setup.total_steps  # at the end, the answer is what matters
        moved = set(snapshot.step.moved.tolist()) if lit and snapshot.step else set()
        drawn = {k for k, card in enumerate(self.cards.cards) if card.address in moved}
        if drawn != self.drawn:
            self.drawn, self._families = drawn, self.cards.families(drawn, collapsed)
            self.blanket = self._families.union(*(self.cards.cards[k].parents for k in self._families)) - drawn
            if len(drawn) == 1 and not self.underMouse():
                self._reveal(*drawn)
        self._snapshot, self._decided = snapshot, self._decided or not snapshot.view.in_flight
        self.update()

    def animate(self, part: float) -> None:
        if self._decided != (part >= _DECIDED):
            self._decided = not self._decided
            self.update()

    def fit(self) -> None:
        self.zoom = None
        self.update()

    def face(self, k: int) -> Face:
        assert self.cards is not None
        c, card, s = colours(), self.cards.cards[k], self._snapshot
        rim = c.conditional if k in self.drawn else c.draws if k in self.blanket else c.ink if k == self.edited else ""
        face = Face(rim=rim, pointed=self.spot[1] if self.spot and self.spot[0] == k and not self._exporting else None)
        if s is None or card.address is None:
            return face
        current = None if s.state is None else int(s.state[card.address])
        if s.step and s.view.in_flight and k in self.drawn:
            if self._decided and card.variable is not None:
                current = int(s.step.after[card.variable])
            if (curve := s.step.view.curve) and len(curve.heights) == len(card.states):
                face = replace(face, chances=curve.heights)
        shares = s.label_shares[card.variable] if s.count and card.variable is not None else None
        return replace(face, current=current, shares=shares, burning=s.burning)

    def box_of(self, k: int, state: int) -> QRectF:
        """On the widget."""
        return (self._placed(k) if self.spot else self._transform).mapRect(row_box(self._box(k), state))

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """With nothing of the pointer's, and with every card's words, which a picture can be enlarged to read."""
        self._exporting = True
        try:
            yield
        finally:
            self._exporting = False

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride and event.text() == "f":
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        step = {Qt.Key.Key_Down: 1, Qt.Key.Key_Up: -1, Qt.Key.Key_PageDown: 1, Qt.Key.Key_PageUp: -1}.get(key)
        if self.cards and step:
            self._move(self.cards, step, by_card=key in (Qt.Key.Key_PageDown, Qt.Key.Key_PageUp))
        elif self.spot and key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.chosen.emit(*self.spot)
        elif self.cards and key in _ZOOMS:
            self._magnify(_ZOOMS[key], self.box_of(*self.spot).center() if self.spot else self._room.center())
        elif key == Qt.Key.Key_F:
            self.fit()
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self.cards:
            self._magnify(_ZOOM_STEP ** (event.angleDelta().y() / 180), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed, self._dragging = event.position() if event.button() == Qt.MouseButton.LeftButton else None, False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.cards and self._pressed is not None and event.buttons():
            shift = event.position() - self._pressed
            if self._dragging or shift.manhattanLength() > QApplication.startDragDistance():
                x, y, scale = self._view
                self._pressed, self._dragging, self.spot = event.position(), True, None
                self._look_at(x - shift.x() / scale, y - shift.y() / scale, scale)
        else:
            self._point(self._spot_at(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._pressed is not None and not self._dragging and (spot := self._spot_at(event.position())):
            self.chosen.emit(*spot)
        self._pressed = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.edited is not None and self.cards:  # its table has taken some of the room
            self._reveal(self.edited)

    def leaveEvent(self, event: QEvent) -> None:
        self._point(None)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._point(None)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().paper))
            if not (cards := self.cards):
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.save()
            painter.setClipRect(QRectF(0, 0, self.width(), self._room.bottom() + 8))
            painter.save()
            painter.setTransform(transform := self._transform, True)
            seen, scale = transform.inverted()[0].mapRect(QRectF(self.rect())), transform.m11()
            self._draw_arrows(painter, seen, scale)
            lit = {*self.drawn, *self.blanket, self.edited, self.spot and self.spot[0]}
            for k, card in enumerate(cards.cards):
                if (box := self._box(k)).intersects(seen):
                    painter.setOpacity(1 if k in lit or not self.drawn else _DIMMED)
                    draw_card(painter, self.font(), card, box, self.face(k), 1 if self._exporting else scale)
            painter.restore()
            if (near := self._enlarged) is not None:
                painter.setTransform(self._placed(near), True)
                painter.setPen(Qt.PenStyle.NoPen)
                for spread in (7, 4, 2):
                    painter.setBrush(tint("black", 0.06))
                    painter.drawRoundedRect(self._box(near).adjusted(-spread, 2 - spread, spread, spread + 2), 10, 10)
                draw_card(painter, self.font(), cards.cards[near], self._box(near), self.face(near), 1)
            painter.restore()
            self._draw_key(painter, cards)

    @property
    def _room(self) -> QRectF:
        return QRectF(self.rect()).adjusted(14, 10, -14, -2 * self.fontMetrics().height() - 4)

    @property
    def _full_size(self) -> float:
        """It is larger in a presentation."""
        return max(self.font().pointSizeF() / QApplication.font().pointSizeF(), 1) ** 0.5

    @property
    def _fitted(self) -> tuple[float, float, float]:
        assert self.cards is not None
        (width, height), room = self.cards.layers.size, self._room
        scale = min(room.width() / width, room.height() / height, _LARGEST * self._full_size)
        return width / 2, height / 2, max(scale, 0.005)

    @property
    def _view(self) -> tuple[float, float, float]:
        return self.zoom or self._fitted

    @property
    def _transform(self) -> QTransform:
        (x, y, scale), centre = self._view, self._room.center()
        return QTransform(scale, 0, 0, scale, centre.x() - scale * x, centre.y() - scale * y)

    @property
    def _enlarged(self) -> int | None:
        if self._exporting or self._view[2] >= READABLE:
            return None
        return self.spot[0] if self.spot else min(self.drawn) if len(self.drawn) == 1 else None

    def _box(self, k: int) -> QRectF:
        assert self.cards is not None
        return QRectF(*self.cards.layers.boxes[k].tolist())

    def _placed(self, k: int) -> QTransform:
        """An enlarged card lies over its own place. That of a step keeps to a corner, clear of its blanket."""
        if k != self._enlarged:
            return self._transform
        box, room = self._box(k), self._room
        scale, centre = min(self._full_size, room.height() / box.height()), self._transform.map(box.center())
        if not self.spot:
            centre = (
                room.topLeft() if centre.x() > room.center().x() or centre.y() > room.center().y() else room.topRight()
            )
        x = min(max(centre.x() - scale * box.width() / 2, room.left()), room.right() - scale * box.width())
        y = min(max(centre.y() - scale * box.height() / 2, room.top()), room.bottom() - scale * box.height())
        return QTransform(scale, 0, 0, scale, x - scale * box.left(), y - scale * box.top())

    def _spot_at(self, position: QPointF) -> Spot | None:
        if not self.cards:
            return None
        boxes, at = self.cards.layers.boxes, self._transform.inverted()[0].map(position)
        inside = (boxes[:, :2] <= at.toTuple()) & (boxes[:, :2] + boxes[:, 2:] >= at.toTuple())
        under = np.flatnonzero(inside.all(axis=1)).tolist()
        if self.spot and self._placed(near := self.spot[0]).mapRect(self._box(near)).contains(position):
            under = [near]
        if not under:
            return None
        k = under[0]
        y = (self._placed(k) if self.spot else self._transform).inverted()[0].map(position).y() - boxes[k, 1] - HEAD - 1
        return k, int(np.clip(y // ROW, -1, len(self.cards.cards[k].states) - 1))

    def _point(self, spot: Spot | None) -> None:
        if spot == self.spot:
            return
        self.spot = spot
        self.setCursor(Qt.CursorShape.PointingHandCursor if spot else Qt.CursorShape.ArrowCursor)
        self.setAccessibleDescription(self._in_words(*spot) if spot else "")
        described(self, self.accessibleName(), self.accessibleDescription() or _TIP)
        self.update()

    def _in_words(self, k: int, state: int) -> str:
        assert self.cards is not None
        card = self.cards.cards[k]
        if state < 0:
            return card.name if card.table is None else f"{card.name}. Click for its table"
        if state == card.observed:
            return f"{card.name} = {card.states[state]} is observed. Click to release it"
        exact = "" if card.exact is None else f" has the exact probability {chance(card.exact[state])}"
        return f"{card.name} = {card.states[state]}{exact}. Click to observe it"

    def _move(self, cards: Cards, step: int, by_card: bool) -> None:
        """Through the cards as they are read, and through each one's heading and states."""
        order = np.lexsort(cards.layers.boxes[:, :2].T).tolist()
        spots = [(k, state) for k in order for state in range(-1, 0 if by_card else len(cards.cards[k].states))]
        now = spots.index((self.spot[0], -1) if by_card else self.spot) if self.spot else -(step > 0)
        self._point(spot := spots[(now + step) % len(spots)])
        self._reveal(spot[0])

    def _reveal(self, k: int) -> None:
        box = self._box(k)
        if self.zoom and not self._room.contains(self._transform.mapRect(box)):
            self._look_at(box.center().x(), box.center().y(), self.zoom[2])

    def _magnify(self, factor: float, about: QPointF) -> None:
        x, y, scale = self._view
        new, offset = min(scale * factor, 3.0), about - self._room.center()
        if new <= self._fitted[2]:
            self.fit()
        else:
            self._look_at(x + offset.x() * (1 / scale - 1 / new), y + offset.y() * (1 / scale - 1 / new), new)

    def _look_at(self, x: float, y: float, scale: float) -> None:
        assert self.cards is not None
        width, height = self.cards.layers.size
        self.zoom = min(max(x, 0), width), min(max(y, 0), height), scale
        self.update()

    def _draw_arrows(self, painter: QPainter, seen: QRectF, scale: float) -> None:
        c, entered, tip = colours(), self._families, min(max(1, 0.6 / scale), 2)
        pointed = self.spot[0] if self.spot and not self._exporting else None
        for edge, (path, bounds) in self._arrows.items():
            if bounds.intersects(seen):
                lit = edge[1] in entered or (pointed in edge and not entered)
                colour: Colour = c.ink if lit else c.line if entered else c.faint if scale >= READABLE else c.burn_in
                # A line of one pixel is far quicker to draw.
                painter.strokePath(path, pen(colour, max(1.8, 1.3 / scale) if lit else 1.3 if scale >= READABLE else 0))
                if scale < SPECK:
                    continue
                end = path.currentPosition() + QPointF(0, 7)
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(QColor(colour))
                painter.drawPolygon([end, end + QPointF(-4, -8) * tip, end + QPointF(4, -8) * tip])

    def _draw_key(self, painter: QPainter, cards: Cards) -> None:
        c = colours()
        burning = self._snapshot and self._snapshot.burning and self._snapshot.count
        entries = [("dot", c.conditional, "current")]
        entries += [("bar", c.burn_in, "burn-in") if burning else ("bar", c.draws, "estimate")]
        entries += [("tick", c.ink, "exact")] if any(card.exact is not None for card in cards.cards) else []
        entries += [("dot", c.ink, "observed")] if cards.model.evidence else []
        entries += [("rim", c.draws, "blanket")] if self.blanket else []
        squares = draw_key(painter, self, [words for _, _, words in entries])
        for (mark, colour, _), square in zip(entries, squares, strict=True):
            x, y, side = square.left(), square.center().y(), square.width()
            painter.setPen(pen(colour, 1.6))
            painter.setBrush(QColor(c.paper if mark == "rim" else colour))
            if mark == "dot":
                painter.drawEllipse(square.center(), side / 4, side / 4)
            elif mark == "tick":
                painter.drawLine(QLineF(x + side / 2, y - side / 3, x + side / 2, y + side / 3))
            else:
                half = side * (0.36 if mark == "rim" else 0.1)
                painter.drawRoundedRect(QRectF(x, y - half, side, 2 * half), half / 2, half / 2)


def _path(route: Array) -> QPainterPath:
    """It stops short, where the arrowhead begins."""
    points = [QPointF(x, y) for x, y in route.tolist()]
    points[-2:] = [points[-1] - QPointF(0, 7)] * 2
    path = QPainterPath(points[0])
    path.lineTo(points[1])
    for above, top, bottom in zip(points[1::2], points[2::2], points[3::2], strict=False):
        bend = QPointF(0, 0.55 * (top.y() - above.y()))
        path.cubicTo(above + bend, top - bend, top)
        path.lineTo(bottom)
    return path
