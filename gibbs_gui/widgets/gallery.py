"""The gallery as tiles with pictures, under a search box that keeps the focus."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from PySide6.QtCore import QEvent, QObject, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QFont, QKeyEvent, QPainter, QPaintEvent, QPixmap, QShowEvent
from PySide6.QtWidgets import QAbstractButton, QDialog, QGridLayout, QLineEdit, QMenu, QWidget

from gibbs_core.read.gallery import Exhibit, gallery, searched
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import Label, button, column, described, row, scrolling
from gibbs_resources.palette import DARK

PICTURE = QSize(96, 72)
_PADDING, _GAP = 5, 6
_NARROWEST = 20  # a tile, in heights of a line
_ELIDED = Qt.TextElideMode.ElideRight
_MOVES = {Qt.Key.Key_Left: (0, -1), Qt.Key.Key_Right: (0, 1), Qt.Key.Key_Up: (-1, 0), Qt.Key.Key_Down: (1, 0)}


class Tile(QAbstractButton):
    """It is checked while Enter would open it."""

    def __init__(self, exhibit: Exhibit) -> None:
        super().__init__(text=exhibit.title, checkable=True)
        self.exhibit = exhibit
        self._pictures: dict[bool, QPixmap] = {}
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFixedHeight(max(PICTURE.height(), 4 * self.fontMetrics().height() + 4) + 2 * _PADDING)
        described(self, exhibit.title, f"On the command line: {exhibit.name}")
        self.setAccessibleDescription(exhibit.about)

    def paintEvent(self, event: QPaintEvent) -> None:
        c, line, chosen = colours(), self.fontMetrics().height(), self.isChecked()
        if (dark := c is DARK) not in self._pictures:
            self._pictures[dark] = QPixmap(str(self.exhibit.picture(dark)))
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            box = QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5)
            painter.setPen(QColor(c.draws if chosen or self.underMouse() else c.line))
            painter.setBrush(QColor(c.paper))
            painter.drawRoundedRect(box, 6, 6)
            if chosen:
                painter.setBrush(tint(c.draws, 0.09))
                painter.drawRoundedRect(box.adjusted(1, 1, -1, -1), 5, 5)
            frame = QRectF(_PADDING, (self.height() - PICTURE.height()) // 2, PICTURE.width(), PICTURE.height())
            if (picture := self._pictures[dark]).isNull():
                painter.fillRect(frame, QColor(c.window))
            painter.drawPixmap(frame, picture, QRectF(picture.rect()))
            words = box.adjusted(frame.right() + 9, _PADDING + 3, -_PADDING, -_PADDING)
            painter.setPen(QColor(c.faint))
            painter.drawText(words.adjusted(0, line + 2, 0, 0), Qt.TextFlag.TextWordWrap, self.exhibit.about)
            bold = QFont(self.font())
            bold.setBold(True)
            painter.setFont(bold)
            painter.setPen(QColor(c.ink))
            painter.drawText(words, painter.fontMetrics().elidedText(self.text(), _ELIDED, int(words.width())))


class GalleryDialog(QDialog):
    """The arrow keys move among the tiles that match, so that typing can go on at any time."""

    chosen = Signal(str)

    def __init__(self, parent: QWidget, opening: QAction | None, beginning: Sequence[QAction]) -> None:
        super().__init__(parent)
        self._window = parent.window()
        self.setWindowTitle("Choose a model")
        self.search = QLineEdit(placeholderText="Search the gallery", clearButtonEnabled=True)
        self.search.setTextMargins(5, 4, 5, 4)
        described(self.search, "Search the gallery", "Type to search. The arrow keys choose, and Enter opens")
        self.open_button = button("Open a file…", "Open a model of your own, or saved work")
        self.new_button = button("New model", "Type a model of your own")
        self.new_menu = QMenu(self)
        self.new_button.setMenu(self.new_menu)
        self.tiles = {name: Tile(exhibit) for name, exhibit in gallery().items()}
        self.headings = {exhibit.group: Label(exhibit.group, "heading") for exhibit in gallery().values()}
        self.nothing = Label("No model matches. Try fewer words, or type a model of your own.", "faint")
        self.rows: list[list[Tile]] = []
        self.current: Tile | None = None
        self._grid = QGridLayout()
        self._grid.setSpacing(_GAP)
        self._area = scrolling(column(self._grid, self.nothing, None, margin=2))
        self.setLayout(column(row(self.search, self.open_button, self.new_button), self._area, margin=12, spacing=8))
        for each in (self.open_button, self.new_button):
            each.setAutoDefault(False)
        for heading in self.headings.values():
            heading.setContentsMargins(2, 6, 0, 0)
            self._grid.addWidget(heading)
        for tile in self.tiles.values():
            tile.clicked.connect(self._click)
            self._grid.addWidget(tile)
        self.search.installEventFilter(self)
        self.search.textChanged.connect(self._arrange)
        self.search.returnPressed.connect(self._open_current)
        self.new_menu.addActions(beginning)
        self.new_menu.triggered.connect(self.reject)
        self.open_button.clicked.connect(self.reject)
        if opening:
            self.open_button.clicked.connect(opening.trigger)

    def offer(self, name: str) -> None:
        """Opens over its window, at the model of this name."""
        window, line = self._window, self.fontMetrics().height()
        self.resize(QSize(82 * line, 60 * line).boundedTo(window.size() - QSize(80, 70)))
        self.move(window.geometry().center() - self.rect().center())
        self.search.clear()
        self._arrange()
        self.open()
        self._light(self.tiles.get(name) or self.current)

    def done(self, result: int) -> None:
        """The keys go back to the window, even with no window manager to see to it."""
        super().done(result)
        self._window.activateWindow()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.search.setFocus()

    def resizeEvent(self, event: object) -> None:
        self._arrange(keep=True)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not (isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and self.current):
            return False
        if event.key() not in _MOVES or event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier:
            return False
        down, across = _MOVES[Qt.Key(event.key())]
        lines = self.rows if down else [[tile] for tile in chain(*self.rows)]
        at = next(k for k, line in enumerate(lines) if self.current in line)
        line = lines[min(max(at + down + across, 0), len(lines) - 1)]
        self._light(line[min(lines[at].index(self.current), len(line) - 1)])
        return True

    def _arrange(self, *_: object, keep: bool = False) -> None:
        found, across = searched(self.search.text()), max(1, self.width() // (_NARROWEST * self.fontMetrics().height()))
        self.rows, places = [], dict[QWidget, tuple[int, int, int, int]]()
        for group, heading in self.headings.items():
            if own := [tile for tile in self.tiles.values() if tile.exhibit in found and tile.exhibit.group == group]:
                first, lines = len(places), [own[k : k + across] for k in range(0, len(own), across)]
                places[heading] = first, 0, 1, across
                places.update((tile, (first + 1 + k // across, k % across, 1, 1)) for k, tile in enumerate(own))
                self.rows += lines
        for widget in (*self.headings.values(), *self.tiles.values()):
            self._grid.removeWidget(widget)
            if widget in places:
                self._grid.addWidget(widget, *places[widget])
            widget.setVisible(widget in places)
        for k in range(max(across, self._grid.columnCount())):
            self._grid.setColumnStretch(k, k < across)
        self.nothing.setVisible(not found)
        self._light(self.current if keep else self.tiles[found[0].name] if found else None)

    def _light(self, tile: Tile | None) -> None:
        self.current = tile
        for each in self.tiles.values():
            each.setChecked(each is tile)
        self.search.setAccessibleDescription(f"Enter opens {tile.text()}" if tile else self.nothing.text())
        if tile and (page := self._area.widget()) and (layout := page.layout()):
            page.resize(page.width(), max(layout.sizeHint().height(), self._area.viewport().height()))
            layout.activate()
            self._area.ensureWidgetVisible(tile, 0, 2 * self.fontMetrics().height())

    def _click(self) -> None:
        self._light(next(tile for tile in self.tiles.values() if tile is self.sender()))
        self._open_current()

    def _open_current(self) -> None:
        if self.current:
            self.accept()
            self.chosen.emit(self.current.exhibit.name)
