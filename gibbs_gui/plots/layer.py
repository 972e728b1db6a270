"""Drawing on a plot in pixels, which keeps lines sharp and exact at any zoom or offset."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPixmap, QPolygonF
from PySide6.QtWidgets import QGraphicsItem

from gibbs_core.algebra.evaluate import Array
from gibbs_gui.theme import colours, tint

Colour = QColor | str
LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignRight
_MANY = 400  # thin segments, past which they are one device pixel wide. Wider ones take ten times as long


def pen(colour: Colour, width: float = 1.0, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> QPen:
    return QPen(QColor(colour), width, style, Qt.PenCapStyle.RoundCap, Qt.PenJoinStyle.RoundJoin)


class Sketch:
    """A painter that takes points in the plot's own units, as arrays whose last axis is (x, y).

    Dots are stamped from a pixmap, which is quick but blurs when enlarged, unless `vectors` are asked for.
    """

    def __init__(self, painter: QPainter, box: QRectF, ranges: list[list[float]], vectors: bool = False) -> None:
        self.painter, self.box, self.vectors = painter, box, vectors
        (left, right), (bottom, top) = ranges
        self._origin = np.array([left, top])
        self._scale = np.array([box.width() / (right - left), box.height() / (bottom - top)])

    def pixels(self, points: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.clip((np.asarray(points) - self._origin) * self._scale, -30_000, 30_000)

    def line(self, points: Array, stroke: QPen, smooth: bool = True) -> None:
        self.pixel_line(self.pixels(points), stroke, smooth=smooth)

    def pixel_line(self, pixels: Array, stroke: QPen | None, fill: Colour | None = None, smooth: bool = True) -> None:
        polygon = _polygon(_defined(pixels))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, smooth)
        if fill is not None:
            self.painter.setPen(Qt.PenStyle.NoPen)
            self.painter.setBrush(QColor(fill))
            self.painter.drawPolygon(polygon)
        if stroke is not None:
            self.painter.setPen(stroke)
            self.painter.drawPolyline(polygon)

    def segments(self, ends: Array, stroke: QPen, smooth: bool = True, among: int = 0) -> None:
        """`ends` is shaped (segment, 2, 2), and may be a part `among` more. Far quicker than one tangled line."""
        ends = _defined(ends)
        if max(len(ends), among) > _MANY and stroke.widthF() <= 1 and not self.vectors:
            stroke = QPen(stroke)
            stroke.setCosmetic(True)
        lines = pg.Qt.internals.PrimitiveArray(pg.QtCore.QLineF, 4)
        lines.resize(len(ends))
        lines.ndarray()[:] = self.pixels(ends).reshape(-1, 4)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, smooth)
        self.painter.setPen(stroke)
        if len(ends):
            self.painter.drawLines(*lines.drawargs())

    def bars(self, corners: Array, fill: Colour) -> None:
        """`corners` is shaped (bar, 2, 2): two opposite corners of each."""
        pixels = np.sort(self.pixels(_defined(corners)), axis=1)
        pixels[:, 1] -= pixels[:, 0]
        boxes = pg.Qt.internals.PrimitiveArray(QRectF, 4)
        boxes.resize(len(pixels))
        boxes.ndarray()[:] = pixels.reshape(-1, 4)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(QColor(fill))
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        if len(pixels):
            self.painter.drawRects(*boxes.drawargs())

    def dots(self, points: Array, colour: QColor, size: float) -> None:
        pixels = self.pixels(points).reshape(-1, 2)
        pixels = pixels[
            ((pixels > -size) & (pixels < np.array([self.box.width(), self.box.height()]) + size)).all(axis=1)
        ]
        (self._circles if self.vectors else self._stamps)(pixels, colour, size)

    def _circles(self, pixels: Array, colour: QColor, size: float) -> None:
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.painter.setPen(Qt.PenStyle.NoPen)
        self.painter.setBrush(colour)
        for x, y in pixels.tolist():
            self.painter.drawEllipse(QPointF(x, y), size / 2, size / 2)

    def _stamps(self, pixels: Array, colour: QColor, size: float) -> None:
        ratio = self.painter.device().devicePixelRatioF()
        stamp = _stamp(colour.rgba(), size * ratio)
        fragments = pg.Qt.internals.PrimitiveArray(QPainter.PixmapFragment, 10)
        fragments.resize(len(pixels))
        fragments.ndarray()[:, :2] = pixels
        fragments.ndarray()[:, 2:] = 0, 0, stamp.width(), stamp.height(), 1 / ratio, 1 / ratio, 0, 1
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        if len(pixels):
            self.painter.drawPixmapFragments(*fragments.drawargs(), stamp)  # type: ignore[call-arg]

    def marker(self, point: Array, radius: float, fill: Colour, edge: Colour, width: float = 1.5) -> None:
        if np.isnan(point).any():
            return
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.painter.setPen(pen(edge, width))
        self.painter.setBrush(QColor(fill))
        self.painter.drawEllipse(QPointF(*self.pixels(point)), radius, radius)

    def image(self, ink: Array, opacity: Array, corners: Array, smooth: bool) -> None:
        """`opacity` is shaped (x, y), with y upwards. `ink` broadcasts to (x, y, 3)."""
        (left, bottom), (right, top) = self.pixels(corners)
        red, green, blue = np.moveaxis(ink.astype(np.uint32), -1, 0)
        argb = (255 * opacity).astype(np.uint32) << 24 | (red << 16 | green << 8 | blue)
        rows = np.ascontiguousarray(argb.T[::-1])
        picture = QImage(rows.data, rows.shape[1], rows.shape[0], 4 * rows.shape[1], QImage.Format.Format_ARGB32)
        self.painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
        self.painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
        if max(abs(left), abs(right), abs(top), abs(bottom)) < 30_000:
            self.painter.drawImage(
                QRectF(left, top, right - left, bottom - top),
                picture.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied),
            )

    def text(
        self, x: float, y: float, words: str, colour: Colour | None = None, right: bool = False, backed: bool = False
    ) -> None:
        """At a position in pixels, kept inside the plot. If `backed`, it hides what lies beneath it."""
        metrics = self.painter.fontMetrics()
        width = metrics.horizontalAdvance(words)
        x = max(2, min(x - width * right, self.box.width() - width - 2))
        y = max(metrics.ascent(), min(y, self.box.height() - 4))
        if backed:
            backing = QRectF(x - 2, y - metrics.ascent() + 1, width + 4, metrics.height() - 2)
            self.painter.fillRect(backing, tint(colours().paper, 0.88))
        self.painter.setPen(QColor(colour or colours().faint))
        self.painter.drawText(QPointF(x, y), words)


class Layer(QGraphicsItem):
    """Calls `draw` to fill a plot. A `cached` layer does so only after `update` or a change of range."""

    def __init__(self, plot: pg.PlotItem, draw: Callable[[Sketch], None], cached: bool = False) -> None:
        super().__init__(plot.vb)
        self._view, self._draw, self._box = plot.vb, draw, QRectF()
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.setZValue(-50)  # beneath the plot's own items
        self._cached, self._failed = cached, False
        self.set_vectors(False)
        plot.vb.sigResized.connect(self._follow)
        plot.vb.sigRangeChanged.connect(self._follow)

    def set_vectors(self, vectors: bool) -> None:
        """For a picture that may be enlarged: no cache, and no stamps."""
        self._vectors, modes = vectors, QGraphicsItem.CacheMode
        self.setCacheMode(modes.DeviceCoordinateCache if self._cached and not vectors else modes.NoCache)

    def boundingRect(self) -> QRectF:
        return self._box

    def paint(self, painter: QPainter, *_: object) -> None:
        """An exception that reached Qt here would end the process, so the first is reported once painting is over."""
        try:
            self._draw(Sketch(painter, self._box, self._view.viewRange(), self._vectors))
        except Exception as error:
            if not self._failed:
                self._failed = True
                QTimer.singleShot(0, partial(sys.excepthook, type(error), error, error.__traceback__))

    def _follow(self, *_: object) -> None:
        self.prepareGeometryChange()
        self._box = self._view.rect()
        self.update()


def _defined(marks: Array) -> Array:
    """A prediction may be undefined, and Qt leaves unsaid what it draws at NaN."""
    marks = np.asarray(marks)
    undefined = np.isnan(marks)
    return marks[~undefined.any(axis=tuple(range(1, marks.ndim)))] if undefined.any() else marks


def _polygon(pixels: Array) -> QPolygonF:
    polygon: QPolygonF = pg.functions.create_qpolygonf(len(pixels))
    if len(pixels):
        pg.functions.ndarray_from_qpolygonf(polygon)[:] = pixels
    return polygon


@lru_cache(maxsize=128)
def _stamp(rgba: int, size: float) -> QPixmap:
    side = int(size) + 2
    stamp = QPixmap(side, side)
    stamp.fill(Qt.GlobalColor.transparent)
    with QPainter(stamp) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor.fromRgba(rgba))
        painter.drawEllipse(QPointF(side / 2, side / 2), size / 2, size / 2)
    return stamp


def pairs(path: Array) -> Array:
    """A path's points as its segments."""
    return np.stack([path[:-1], path[1:]], axis=1)


def rgb(colour: str) -> Array:
    value = QColor(colour)
    return np.array([value.red(), value.green(), value.blue()], np.float32)
