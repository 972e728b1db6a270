"""The manual's own window: its contents or a search, beside a page."""

from __future__ import annotations

from PySide6.QtCore import QSize, Qt, QUrl
from PySide6.QtGui import QKeySequence, QShortcut, QTextCursor, QTextDocument
from PySide6.QtWidgets import QFrame, QLineEdit, QListWidget, QListWidgetItem, QTextEdit, QWidget

from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import button, column, described, holding, row
from gibbs_gui.widgets.reader import Reader
from gibbs_resources import manual

_LINK = Qt.ItemDataRole.UserRole


class ManualWindow(QWidget):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, Qt.WindowType.Window)
        self.setWindowTitle("Gibbs GUI manual")
        self.resize(self.screen().availableSize().boundedTo(QSize(1000, 700)))
        self.query = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        described(self.query, "Search the manual")
        self.back = button("Back", "Go back to the last page")
        self.back.setEnabled(False)
        self.entries = QListWidget()
        self.entries.setWordWrap(True)
        self.entries.setFrameShape(QFrame.Shape.NoFrame)
        self.entries.setStyleSheet("QListWidget { background: transparent; } QListWidget::item { padding: 2px; }")
        self.entries.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.entries.setAccessibleName("Contents")
        self.reader = Reader("Page", margin=28)
        side = holding(column(row(self.query, self.back), self.entries, margin=10))
        side.setFixedWidth(19 * self.fontMetrics().height())
        self.setLayout(row(side, self.reader, spacing=0))
        self.query.textChanged.connect(self._list)
        self.query.returnPressed.connect(self._choose_next)
        self.entries.currentItemChanged.connect(self._choose)
        self.reader.sourceChanged.connect(self._follow_page)
        self.reader.backwardAvailable.connect(self.back.setEnabled)
        self.back.clicked.connect(self.reader.backward)
        QShortcut(QKeySequence.StandardKey.Find, self).activated.connect(self.query.setFocus)
        QShortcut(QKeySequence.StandardKey.Cancel, self).activated.connect(self.close)
        self._list()

    def open(self, link: str) -> None:
        self.query.clear()
        self.show()
        self.reader.go(link)
        self.raise_()
        self.activateWindow()
        self.query.setFocus()

    def _list(self) -> None:
        self.entries.blockSignals(True)
        self.entries.clear()
        if self.query.text().strip():
            found = manual.search(self.query.text())
            self._add("Sections with these words" if found else "No section has these words")
            for section in found:
                titles = dict.fromkeys((manual.sections(section.page)[0].heading, section.heading))
                self._add(" ▸ ".join(titles).replace("`", ""), section.link)
        else:
            for part, pages in manual.contents().items():
                self._add(part)
                for name, title in pages.items():
                    self._add(title, name)
        self.entries.blockSignals(False)
        self._follow_page(self.reader.source())

    def _add(self, title: str, link: str = "") -> None:
        """With no link, it is a heading."""
        item = QListWidgetItem(title, self.entries)
        item.setData(_LINK, link)
        if not link:
            bold = self.font()
            bold.setBold(True)
            item.setFont(bold)
            item.setFlags(Qt.ItemFlag.NoItemFlags)
            item.setTextAlignment(Qt.AlignmentFlag.AlignBottom)
            item.setSizeHint(QSize(0, 2 * self.fontMetrics().height()))

    def _choose_next(self) -> None:
        if self.query.text().strip() and self.entries.count() > 1:
            self.entries.setCurrentRow(max(self.entries.currentRow(), 0) % (self.entries.count() - 1) + 1)

    def _choose(self, item: QListWidgetItem | None) -> None:
        if item:
            self.reader.go(item.data(_LINK))

    def _follow_page(self, source: QUrl) -> None:
        links = [self.entries.item(k).data(_LINK) for k in range(self.entries.count())]
        here = source.toString() if self.query.text().strip() else source.path()
        self.entries.blockSignals(True)
        self.entries.setCurrentRow(links.index(here) if here and here in links else -1)
        self.entries.blockSignals(False)
        document = self.reader.document()
        self.reader.setExtraSelections([mark for word in self.query.text().split() for mark in _marks(document, word)])


def _marks(document: QTextDocument, word: str) -> list[QTextEdit.ExtraSelection]:
    marks, cursor = [], QTextCursor(document)
    while len(word) > 1 and not (cursor := document.find(word, cursor)).isNull():
        mark = QTextEdit.ExtraSelection()
        mark.cursor = cursor
        mark.format.setBackground(tint(colours().draws, 0.25))
        marks.append(mark)
    return marks
