"""Painting one card of a network: its states, the current one, and their estimated and exact probabilities."""

from __future__ import annotations

from dataclasses import dataclass

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPainterPath

from gibbs_core.algebra.evaluate import Array
from gibbs_core.summarise.cards import HEAD, ROW, Card
from gibbs_gui.plots.layer import LEFT, RIGHT, pen
from gibbs_gui.theme import colours, tint

READABLE = 0.68  # the least scale at which a card has its numbers
_NAMED = 0.4  # and its states' names
SPECK = 0.1  # below this it is only a box
_SMALLEST_TITLE, _TALLEST_TITLE = 9.5, 25  # on the screen, and on the card
_MARGIN, _INDENT, _NUMBER = 8, 20, 39


@dataclass(frozen=True)
class Face:
    """What a card shows of one moment. `chances` are those of the draw that is being made, and `rim` is a colour."""

    current: int | None = None
    shares: Array | None = None
    burning: bool = False
    chances: Array | None = None
    rim: str = ""
    pointed: int | None = None  # a state, or -1 for the heading


def row_box(box: QRectF, state: int) -> QRectF:
    """-1 is the heading."""
    if state < 0:
        return QRectF(box.left(), box.top(), box.width(), HEAD)
    return QRectF(box.left(), box.top() + HEAD + 1 + ROW * state, box.width(), ROW)


def chance(p: float) -> str:
    """Never 0 or 1 unless it is so."""
    if min(p, 1 - p) < 1e-12:
        return f"{p:.0f}".lstrip("-")
    return "<.001" if p < 0.0005 else ">.999" if p >= 0.9995 else f"{p:.3f}"


def draw_card(painter: QPainter, font: QFont, card: Card, box: QRectF, face: Face, scale: float) -> None:
    c, seen = colours(), card.observed is not None
    if scale < SPECK:
        painter.fillRect(box, QColor(face.rim or (c.ink if seen else c.burn_in)))
        return
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(c.paper))
    painter.drawRoundedRect(box, 6, 6)
    painter.setBrush(QColor(c.ink) if seen else tint(face.rim or c.burn_in, 0.3 if face.pointed == -1 else 0.16))
    painter.drawPath(_heading(box))
    for state in range(len(card.states)):
        if scale >= READABLE:
            _draw_state(painter, font, card, state, row_box(box, state), face)
        else:
            _draw_bar(painter, font, card, state, row_box(box, state), face, scale)
    painter.setPen(pen(face.rim or (c.ink if seen else c.burn_in), max(2.2 if face.rim else 1, 0.9 / scale)))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(box, 6, 6)
    if scale * _TALLEST_TITLE > 4:
        _draw_title(painter, font, card, row_box(box, -1).adjusted(_MARGIN, 0, -_MARGIN, 0), face, scale)


def _draw_title(painter: QPainter, font: QFont, card: Card, box: QRectF, face: Face, scale: float) -> None:
    """From afar it is larger, as far as it fits."""
    c, seen = colours(), card.observed is not None
    painter.setPen(QColor(c.paper if seen else c.ink))
    size = min(max(13, _SMALLEST_TITLE / scale), _TALLEST_TITLE)
    size *= min(1, box.width() / (QFontMetricsF(_sized(font, size, True)).horizontalAdvance(card.name) + 1))
    title = _sized(font, max(size, 11), True)
    _write(painter, title, box, card.name, LEFT)
    note = "table" if face.pointed == -1 and card.table is not None else "observed" if seen else ""
    room = box.width() - QFontMetricsF(title).horizontalAdvance(card.name) - 6
    if scale >= READABLE and QFontMetricsF(small := _sized(font, 10)).horizontalAdvance(note) < room:
        _write(painter, small, box, note, RIGHT)


def _draw_state(painter: QPainter, font: QFont, card: Card, state: int, box: QRectF, face: Face) -> None:
    c, chosen = colours(), state == (face.current if card.observed is None else card.observed)
    if face.pointed == state:
        painter.fillRect(box.adjusted(1, 0, -1, 0), tint(c.burn_in, 0.2))
    line = box.adjusted(_INDENT, 0, -_MARGIN, 0 if card.observed is not None else -5)
    _draw_dot(painter, QPointF(box.left() + 11, line.center().y() + 0.5), 3.6, card, chosen)
    if card.observed is not None:
        painter.setPen(QColor(c.ink if chosen else c.burn_in))
        _write(painter, _sized(font, 12, chosen), line, card.states[state], LEFT)
        return
    painter.setPen(QColor(c.conditional if chosen else c.ink))
    _write(painter, _sized(font, 12, chosen), line.adjusted(0, 0, -2 * _NUMBER, 0), card.states[state], LEFT)
    values, colour = _measured(face)
    for shown, ink, inset in ((values, colour, _NUMBER), (card.exact, c.ink, 0)):
        if shown is not None:
            painter.setPen(QColor(ink))
            _write(painter, _sized(font, 11), line.adjusted(0, 0, -inset, 0), chance(shown[state]), RIGHT)
    _draw_track(painter, QRectF(line.left(), line.bottom(), line.width(), 3.6), card, state, face, 1.5)


def _draw_bar(painter: QPainter, font: QFont, card: Card, state: int, box: QRectF, face: Face, scale: float) -> None:
    """A state from afar, with no numbers."""
    track = box.adjusted(_INDENT + 4, 4.5, -_MARGIN, -3.5)
    if scale >= _NAMED:
        painter.setPen(QColor(colours().ink if card.observed in (None, state) else colours().burn_in))
        room = track.adjusted(0, 0, -0.44 * track.width(), 0)
        _write(painter, _sized(font, min(_SMALLEST_TITLE / scale, 18)), room, card.states[state], LEFT)
        track.setLeft(room.right() + 4)
    if state == (face.current if card.observed is None else card.observed):
        _draw_dot(painter, QPointF(box.left() + 13, track.center().y()), 6, card, True)
    if card.observed is None:
        _draw_track(painter, track, card, state, face, 3.2)
    else:
        painter.fillRect(track, QColor(colours().ink) if state == card.observed else tint(colours().burn_in, 0.22))


def _draw_dot(painter: QPainter, centre: QPointF, radius: float, card: Card, chosen: bool) -> None:
    c = colours()
    colour = c.conditional if card.observed is None else c.ink
    painter.setPen(pen(colour if chosen else c.line, 1))
    painter.setBrush(QColor(colour if chosen else c.paper))
    painter.drawEllipse(centre, radius, radius)


def _draw_track(painter: QPainter, track: QRectF, card: Card, state: int, face: Face, weight: float) -> None:
    values, colour = _measured(face)
    painter.fillRect(track, tint(colours().burn_in, 0.22))
    if values is not None:
        painter.fillRect(track.adjusted(0, 0, (values[state] - 1) * track.width(), 0), QColor(colour))
    if card.exact is not None:
        x = track.left() + card.exact[state] * track.width()
        painter.setPen(pen(colours().ink, weight))
        painter.drawLine(QLineF(x, track.top() - 1.2, x, track.bottom() + 1.6))


def _measured(face: Face) -> tuple[Array | None, str]:
    """While a node is being drawn, its bars are its conditional."""
    c = colours()
    return (
        (face.shares, c.burn_in if face.burning else c.draws) if face.chances is None else (face.chances, c.conditional)
    )


def _heading(box: QRectF) -> QPainterPath:
    """A shape of its own, since some readers of SVG ignore clipping."""
    path, head = QPainterPath(), row_box(box, -1)
    path.setFillRule(Qt.FillRule.WindingFill)
    path.addRoundedRect(head, 6, 6)
    path.addRect(head.adjusted(0, 6, 0, 0))
    return path


def _write(painter: QPainter, font: QFont, box: QRectF, text: str, side: Qt.AlignmentFlag) -> None:
    painter.setFont(font)
    shown = QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideMiddle, box.width() + 1)
    painter.drawText(box, side | Qt.TextFlag.TextDontClip, shown)


def _sized(font: QFont, pixels: float, bold: bool = False) -> QFont:
    font = QFont(font)
    font.setPixelSize(int(pixels))
    font.setBold(bold)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return font
