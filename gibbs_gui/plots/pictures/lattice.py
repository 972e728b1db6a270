"""A lattice's sites as pixels, and the magnified neighbourhood of the one that is being drawn."""

from __future__ import annotations

from functools import cache

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.picture.scene import Magnifier
from gibbs_gui.plots.layer import Sketch, pen, rgb
from gibbs_gui.theme import colours, tint
from gibbs_resources.palette import LIGHT

# From dark to pale in either theme, or a photograph would be a negative in one of them.
_RAMPS = {
    "data": ("#14181e", "#868b92", "#f4f5f7"),
    "current": ("#8f3500", "#e8863c", "#ffe9cf"),
    "kept": ("#06304f", "#3f97cb", "#e3f3fc"),
    "burn_in": (LIGHT.faint, LIGHT.burn_in, "#e4e7eb"),
}
_SMALLEST_MARKED = 7  # pixels to a site


@cache
def _ramp(role: str) -> list[int]:
    stops = np.array([rgb(colour) for colour in _RAMPS[role]])
    red, green, blue = (np.interp(np.arange(256), (0, 127.5, 255), channel).astype(int) for channel in stops.T)
    return list((255 << 24 | red << 16 | green << 8 | blue).tolist())


def draw_pixels(sketch: Sketch, shades: Array, corners: Array, role: str) -> None:
    """Sites that are only a few pixels wide are blended, since some would be a pixel wider than others."""
    box, levels = _box(sketch, corners), np.ascontiguousarray(255.999 * shades, np.uint8)
    height, width = levels.shape
    picture = QImage(levels.data, width, height, width, QImage.Format.Format_Indexed8)
    picture.setColorTable(_ramp(role))
    painter, side = sketch.painter, box.width() / width * sketch.painter.device().devicePixelRatioF()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, side < 2 and not sketch.vectors)
    painter.drawImage(box, picture.convertToFormat(QImage.Format.Format_RGB32))


def draw_magnifier(sketch: Sketch, points: Array, detail: Magnifier, drawn: bool) -> None:
    """`points` are the site and then its neighbours. It shows no value until it is `drawn`."""
    painter, c, count = sketch.painter, colours(), len(detail.lit)
    (site, *neighbours), room = sketch.pixels(points), _box(sketch, detail.room).intersected(sketch.box)
    unit = float((sketch.pixels(points[0] + [detail.unit, 0]) - site)[0])
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for centre in neighbours if unit >= _SMALLEST_MARKED else ():
        _outline(painter, _square(centre, unit - 1), c.ink, 1.2)
    if unit >= _SMALLEST_MARKED:
        _outline(painter, _square(site, unit), c.conditional, 2.5)
    _outline(painter, _square(site, max(unit * count, 14)), c.ink, 2)
    cell = min(1.9 * painter.fontMetrics().height(), 0.8 * min(room.width(), room.height()) / count)
    if cell < unit or cell < 10:
        return
    inset = _square(np.array([room.center().x(), room.center().y()]), cell * count)
    line = painter.fontMetrics().height()
    inset.translate(0, line / 2)
    card = inset.adjusted(-5, -line - 7, 5, 5)
    painter.setPen(pen(c.ink, 1.2))
    painter.setBrush(QColor(c.paper))
    painter.drawRoundedRect(card, 5, 5)
    painter.drawText(
        QRectF(card.left(), card.top() + 3, card.width(), line), Qt.AlignmentFlag.AlignCenter, detail.title
    )
    for (row, column), value in np.ndenumerate(detail.values):
        if value == value:
            shade, own = float(detail.shades[row, column]), row == column == count // 2
            box = QRectF(inset.left() + column * cell, inset.top() + row * cell, cell, cell).adjusted(1, 1, -1, -1)
            fill, lit = QColor(_ramp("current")[round(255 * shade)]), own or detail.lit[row, column]
            if own and not drawn:
                fill, shade = QColor(_RAMPS["burn_in"][-1]), 1.0
            painter.fillRect(box, fill if lit else tint(fill.name(), 0.3))
            if lit:
                _outline(painter, box.adjusted(0.5, 0.5, -0.5, -0.5), c.conditional if own else c.ink, 3 if own else 1)
                painter.setPen(QColor("white" if shade < 0.4 else LIGHT.ink))
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, "?" if own and not drawn else figure(value, 2))


def _box(sketch: Sketch, corners: Array) -> QRectF:
    (left, foot), (right, top) = np.rint(sketch.pixels(corners))
    return QRectF(left, top, right - left, foot - top)


def _square(centre: Array, side: float) -> QRectF:
    return QRectF(QPointF(*centre - side / 2), QPointF(*centre + side / 2))


def _outline(painter: QPainter, box: QRectF, colour: str, width: float) -> None:
    """With a rim of paper, since it may lie on any shade."""
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for ink, more in ((colours().paper, 1.6), (colour, 0)):
        painter.setPen(pen(ink, width + more))
        painter.drawRect(box)
