"""A plot as a file. Its strokes are recorded on the GUI thread, and any thread may then write them."""

from __future__ import annotations

import re
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QBuffer, QMarginsF, QPoint, QRect, QRectF, QSize, QSizeF
from PySide6.QtGui import QColor, QImage, QImageWriter, QPageSize, QPaintDevice, QPainter, QPdfWriter, QPicture
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from gibbs_core.atomic import replacing
from gibbs_core.errors import InputError
from gibbs_gui.plots.canvas import Canvas
from gibbs_gui.plots.graph import GraphPlot
from gibbs_gui.plots.network import NetworkPlot
from gibbs_gui.plots.table import TablePlot
from gibbs_gui.theme import colours, on_paper
from gibbs_gui.widgets.blackboard import Blackboard

PICTURES = {".png": "PNG image", ".svg": "SVG drawing", ".pdf": "PDF page"}
_PNG_SCALE = 3
_MARGIN = 8


@dataclass(frozen=True)
class Picture:
    title: str
    size: QSize
    strokes: QPicture


def plots_in(tab: QWidget) -> list[QWidget]:
    """Those on show, in reading order."""
    plots = [
        w
        for w in (tab, *tab.findChildren(QWidget))
        if isinstance(w, Canvas | TablePlot | GraphPlot | NetworkPlot | Blackboard) and w.isVisible()
    ]
    return sorted(plots, key=lambda plot: plot.mapToGlobal(QPoint()).toTuple()[::-1])


def record(plot: QWidget, as_on_screen: bool = False) -> Picture:
    """It is light, as a page is, unless it is wanted in the screen's theme."""
    with nullcontext() if as_on_screen else on_paper(plot):
        return _record(plot)


def _record(plot: QWidget) -> Picture:
    strokes = QPicture()
    with (
        plot.exporting() if isinstance(plot, Canvas | TablePlot | NetworkPlot) else nullcontext(),
        QPainter(strokes) as painter,
    ):
        size = plot.size() + QSize(2 * _MARGIN, 2 * _MARGIN)
        painter.fillRect(QRect(QPoint(), size), QColor(colours().paper))
        painter.translate(_MARGIN, _MARGIN)
        if isinstance(plot, Canvas):
            painter.setFont(plot.font())
            plot.render(painter, QRectF(plot.rect()), plot.rect())
        else:
            plot.render(painter, QPoint(), renderFlags=QWidget.RenderFlag.DrawChildren)
    return Picture(plot.accessibleName(), size, strokes)


def save_picture(picture: Picture, path: Path) -> None:
    """Through memory, because Qt's writers do not report a full disk."""
    write = {".png": _png, ".svg": _svg, ".pdf": _pdf}.get(path.suffix.lower())
    if write is None:
        raise InputError(f"Cannot write {path}: its name must end in {' or '.join(PICTURES)}.")
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    write(picture, buffer)
    with replacing(path) as file:
        file.write_bytes(buffer.data().data())


def as_image(picture: Picture) -> QImage:
    image = QImage(picture.size * _PNG_SCALE, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(0)
    _play(picture, image, _PNG_SCALE)
    return image


def _png(picture: Picture, buffer: QBuffer) -> None:
    QImageWriter(buffer, b"png").write(as_image(picture))


def _svg(picture: Picture, buffer: QBuffer) -> None:
    drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the default version cannot clip
    drawing.setOutputDevice(buffer)
    drawing.setResolution(picture.strokes.logicalDpiX())
    drawing.setSize(picture.size)
    drawing.setViewBox(QRect(QPoint(), picture.size))
    drawing.setTitle(picture.title)
    drawing.setDescription("Made with Gibbs GUI")
    _play(picture, drawing)
    # Qt names the desktop's font alone, and a reader that lacks it shows another face, or no text at all.
    text = re.sub(rb'(font-family="[^"]*)"', rb'\1, DejaVu Sans, Arial, sans-serif"', buffer.data().data())
    buffer.close()
    buffer.setData(text)


def _pdf(picture: Picture, buffer: QBuffer) -> None:
    page, resolution = QPdfWriter(buffer), picture.strokes.logicalDpiX()
    page.setResolution(resolution)
    points = QSizeF(picture.size) * (72 / resolution)
    page.setPageSize(QPageSize(points, QPageSize.Unit.Point, "", QPageSize.SizeMatchPolicy.ExactMatch))
    page.setPageMargins(QMarginsF())
    page.setTitle(picture.title)
    _play(picture, page)


def _play(picture: Picture, device: QPaintDevice, scale: float = 1) -> None:
    with QPainter(device) as painter:
        painter.scale(scale, scale)
        painter.drawPicture(0, 0, picture.strokes)
