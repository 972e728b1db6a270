"""The model picker, with a few lines on what to watch."""

from __future__ import annotations

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItem, QStandardItemModel
from PySide6.QtWidgets import QWidget

from gibbs_core.read.gallery import gallery
from gibbs_gui.state.session import Session
from gibbs_gui.widgets.choice import Choice
from gibbs_gui.widgets.labels import Label, column

_OWN_LESSON = "Your own model. The Model tab shows its text, and how each conditional follows from it."
_HOMEWORK = "Homework: work out each conditional, and check it with a guess in the Model tab."


class ModelPicker(QWidget):
    chosen = Signal(str)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.picker = Choice("Model", "Choose a model from the gallery")
        self.lesson = Label(role="faint", wrap=True)
        self._items = QStandardItemModel(self)
        groups = dict.fromkeys(exhibit.group for exhibit in gallery().values())
        bold = self.font()
        bold.setBold(True)
        for group in groups:
            heading = QStandardItem(group)
            heading.setFlags(Qt.ItemFlag.NoItemFlags)
            heading.setFont(bold)
            self._items.appendRow(heading)
            for exhibit in (e for e in gallery().values() if e.group == group):
                item = QStandardItem(exhibit.title)
                item.setData(exhibit.name, Qt.ItemDataRole.UserRole)
                self._items.appendRow(item)
        self._gallery_rows = self._items.rowCount()
        self.picker.setModel(self._items)
        self.picker.activated.connect(self._choose)
        self.setLayout(column(Label("Model", "heading"), self.picker, self.lesson))
        session.homework.changed.connect(self.refresh)
        session.changed.connect(self.refresh)
        session.loader.busy_changed.connect(self.refresh)

    def refresh(self) -> None:
        if self.session.setup is None or self.session.loader.busy:
            return
        prepared = self.session.setup.prepared
        own = [] if prepared.exhibit else [_title(prepared.source.name)]
        if own != [self.picker.itemText(i) for i in range(self._gallery_rows, self.picker.count())]:
            self._items.setRowCount(self._gallery_rows)
            self.picker.addItems(own)
        self.picker.setCurrentIndex(
            self.picker.findData(prepared.exhibit.name) if prepared.exhibit else self._gallery_rows
        )
        lesson = prepared.exhibit.lesson if prepared.exhibit else _OWN_LESSON
        self.lesson.setText(_HOMEWORK if self.session.homework.active else lesson)  # a lesson may give the answer

    def _choose(self) -> None:
        if name := self.picker.currentData():
            self.chosen.emit(name)


def _title(name: str) -> str:
    return f"{gallery()[name].title} (edited)" if name in gallery() else name
