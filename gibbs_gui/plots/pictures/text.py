"""Documents as flowing text, each word in its topic's colour, above each topic's commonest words."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter

from gibbs_core.picture.documents import Page, Text
from gibbs_gui.plots.layer import LEFT, RIGHT, Sketch, pen
from gibbs_gui.theme import colours, tint

_SCALES = (1.7, 1.5, 1.35, 1.2, 1.1, 1.0, 0.92, 0.85, 0.78, 0.72)  # of the type. The largest that fits is taken
_CROWDED = 0.92  # for a page that fits at none
_NARROWEST_TOPIC = 5.0  # in heights of a line
_MARGIN = 6.0


@dataclass(frozen=True, eq=False)
class Layout:
    """Each word's box, each document's name and first line, and where a document is cut short."""

    font: QFont
    boxes: list[QRectF]
    names: list[tuple[str, QRectF]]
    bars: list[QRectF]
    cuts: list[QPointF]

    @property
    def height(self) -> float:
        return self.boxes[-1].bottom()


def topic_colour(topic: int) -> QColor:
    """Past the theme's labels, the same colours come round with their hues turned."""
    colour, turns = QColor(colours().label(topic)), topic // len(colours().labels)
    hue, saturation, lightness = colour.hslHueF(), colour.hslSaturationF(), colour.lightnessF()
    return QColor.fromHslF((hue + 0.13 * turns) % 1, saturation, lightness) if turns else colour


def draw_text(sketch: Sketch, text: Text, travelled: float) -> None:
    """The lit words take their new colour when the step is half `travelled`."""
    painter, room = sketch.painter, sketch.box.adjusted(_MARGIN, 2, 0, -_MARGIN)
    if min(room.width(), room.height()) < 40:
        return
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    inks = [topic_colour(topic) for topic in range(len(text.tops))]
    room.setBottom(_draw_topics(painter, room, text, inks))
    _draw_page(painter, room, text, inks, travelled)
    painter.restore()


def _draw_page(painter: QPainter, room: QRectF, text: Text, inks: list[QColor], travelled: float) -> None:
    page, c, line = text.page, colours(), painter.fontMetrics().height()
    labels = text.labels_before if travelled < 0.5 else text.labels
    assert labels is not None and text.values is not None
    layout = _fitted(page, painter.font().toString(), room.width(), room.height() - 4)
    partial = layout.height > room.height() or len(page.names) < page.documents
    height = room.height() - 4 - (line if partial else 0)
    # A page that is too long moves on a screenful at a time, to keep the lit word in view.
    top = 0.0
    for box in layout.boxes[: text.lit[0] + 1] if text.lit else ():
        top = box.top() if box.bottom() > top + height else top
    seen = [d for d, bar in enumerate(layout.bars) if top <= bar.top() and bar.bottom() + line / 3 <= top + height]
    if partial:
        painter.setPen(QColor(c.faint))
        foot = QRectF(room.left(), room.bottom() - line, room.width(), line)
        painter.drawText(foot, RIGHT, f"{max(len(seen), 1):,} of {page.documents:,} documents")
    painter.translate(room.left(), room.top() + 2 - top)
    painter.setFont(layout.font)
    painter.setPen(QColor(c.faint))
    for d in seen:
        painter.drawText(layout.names[d][1], RIGHT, layout.names[d][0])
        bar = QRectF(layout.bars[d])
        for topic in text.values[d].nonzero()[0].tolist():
            bar.setWidth(text.values[d, topic] * layout.bars[d].width())
            painter.fillRect(bar, inks[topic])
            bar.moveLeft(bar.right())
    for point in (point for point in layout.cuts if top <= point.y() <= top + height):
        painter.drawText(point, "…")
    words = (word for document in page.words for word in document)
    by_topic: list[list[tuple[str, QRectF]]] = [[] for _ in inks]
    for word, box, topic in zip(words, layout.boxes, labels.tolist(), strict=True):
        if top <= box.top() and box.bottom() <= top + height:
            by_topic[topic].append((word, box))
    for ink, own in zip(inks, by_topic, strict=True):
        wash = tint(ink.name(), 0.17)
        painter.setPen(_legible(ink))
        for word, box in own:
            painter.fillRect(box, wash)
            painter.drawText(box, Qt.AlignmentFlag.AlignCenter, word)
    painter.setPen(pen(c.conditional, 2.0))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for box in (layout.boxes[k] for k in text.lit if layout.boxes[k].bottom() <= top + height):
        painter.drawRoundedRect(box.adjusted(-1, -1, 1, 1), 3, 3)


def _legible(ink: QColor) -> QColor:
    return ink.darker(135) if QColor(colours().paper).lightness() > 128 else ink


def _draw_topics(painter: QPainter, room: QRectF, text: Text, inks: list[QColor]) -> float:
    """Along the foot, with the largest topics if there is no room for all. Returns where they begin."""
    c, metrics = colours(), QFontMetricsF(painter.font())
    line, gap = math.ceil(metrics.height()) + 1, 12
    across = max(1, min(len(inks), int(room.width() / (_NARROWEST_TOPIC * line))))
    down = min(math.ceil(len(inks) / across), 2)
    shown = sorted(sorted(range(len(inks)), key=lambda topic: -text.sizes[topic])[: across * down])
    across = math.ceil(len(shown) / down)
    lines = max(2, min(7, int(0.27 * room.height() / down / line)))
    width, top = (room.width() + gap) / across - gap, room.bottom() - down * (lines * line + 6) + 6
    most = max(count for words in text.tops for _, count in words)
    for place, topic in enumerate(shown):
        row, column = divmod(place, across)
        box = QRectF(room.left() + column * (width + gap), top + row * (lines * line + 6), width, line)
        painter.fillRect(QRectF(box.left(), box.top() - 2, width, 2), inks[topic])
        painter.setPen(_legible(inks[topic]))
        painter.drawText(box, LEFT, title := f"Topic {topic + 1}")
        if metrics.horizontalAdvance(f"{title}  {(size := f'n = {text.sizes[topic]:,}')}") < width:
            painter.setPen(QColor(c.faint))
            painter.drawText(box, RIGHT, size)
        for word, count in text.tops[topic][: lines - 1]:
            box.translate(0, line)
            painter.fillRect(
                QRectF(box.left(), box.top(), width * count / most, line - 1), tint(inks[topic].name(), 0.17)
            )
            inside = box.adjusted(3, 0, -3, -1)
            painter.setPen(QColor(c.ink))
            painter.drawText(inside, LEFT, metrics.elidedText(word, Qt.TextElideMode.ElideRight, inside.width()))
            if metrics.horizontalAdvance(f"{word} {count:,}") < inside.width():
                painter.setPen(QColor(c.faint))
                painter.drawText(inside, RIGHT, f"{count:,}")
    return top - 10


@lru_cache(maxsize=8)
def _fitted(page: Page, font: str, width: float, height: float) -> Layout:
    scales = _SCALES if len(page.names) == page.documents and not any(page.cut) else ()
    layouts = (_laid_out(page, font, scale, width) for scale in scales)
    return next((each for each in layouts if each.height <= height), None) or _laid_out(page, font, _CROWDED, width)


def _laid_out(page: Page, described: str, scale: float, width: float) -> Layout:
    font = QFont()
    font.fromString(described)
    font.setPointSizeF(font.pointSizeF() * scale)
    metrics = QFontMetricsF(font)
    line = math.ceil(metrics.height())
    pad, space = round(0.16 * line), max(round(0.1 * line), 1)
    names = [metrics.elidedText(name, Qt.TextElideMode.ElideRight, 0.18 * width) for name in page.names]
    margin = math.ceil(max(map(metrics.horizontalAdvance, names))) + 1
    bar = round(min(2.4 * line, 0.1 * width))
    left, y = margin + bar + 2 * (pad + 3), 0.0
    layout = Layout(font, [], [], [], [])
    for name, words, cut in zip(names, page.words, page.cut, strict=True):
        layout.names.append((name, QRectF(0, y, margin, line)))
        layout.bars.append(QRectF(margin + pad + 3, y + round(0.25 * line), bar, round(0.5 * line)))
        x = left
        for word in words:
            length = math.ceil(metrics.horizontalAdvance(word)) + 2 * pad
            if x > left and x + length > width:
                x, y = left, y + line + space
            layout.boxes.append(QRectF(x, y, length, line))
            x += length + space
        if cut:
            layout.cuts.append(QPointF(x, y + metrics.ascent()))
        y += line + round(0.3 * line)
    return layout
