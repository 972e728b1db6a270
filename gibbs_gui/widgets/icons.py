"""The toolbar's icons. They are a few strokes each, which is quicker than loading an icon font."""

from __future__ import annotations

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import QIcon, QPainter, QPixmap
from PySide6.QtSvg import QSvgRenderer

_PATHS = {
    "start": '<path d="M7 5v14l12-7z" fill="{0}"/>',
    "pause": '<path d="M7 5h2v14H7zM15 5h2v14h-2z" fill="{0}"/>',
    "back": '<path d="M14 6l-6 6 6 6"/>',
    "step": '<path d="M10 6l6 6-6 6"/>',
    "sweep": '<path d="M6 6l6 6-6 6M13 6l6 6-6 6"/>',
    "end": '<path d="M7 6l6 6-6 6M18 6v12"/>',
    "reset": '<path d="M6 9a7 7 0 1 1-.5 5M5 4v5h5"/>',
    "export": '<path d="M12 4v10M8 10l4 4 4-4M5 16v3h14v-3"/>',
}


def icon(name: str, colour: str) -> QIcon:
    style = f'fill="none" stroke="{colour}" stroke-width="2" stroke-linecap="round" stroke-linejoin="round"'
    svg = f'<svg viewBox="0 0 24 24"><g {style}>{_PATHS[name].format(colour)}</g></svg>'
    pixmap = QPixmap(96, 96)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(svg.encode())).render(painter)
    return QIcon(pixmap)
