"""A drop-down list that fits a narrow panel."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping, Sequence
from itertools import islice

from PySide6.QtCore import QStringListModel, Qt, Signal
from PySide6.QtGui import QKeyEvent, QStandardItemModel, QWheelEvent
from PySide6.QtWidgets import QComboBox, QCompleter

from gibbs_core.updates.schemes import SCHEMES
from gibbs_gui.widgets.labels import described

SEARCHED_FROM = 12  # names
MOST_MATCHES = 200
_MOVING_KEYS = {getattr(Qt.Key, f"Key_{name}") for name in ("Up", "Down", "PageUp", "PageDown", "Home", "End")}


def matches(names: Sequence[str], text: str, most: int | None = MOST_MATCHES) -> list[int]:
    """The first names that hold the text, in any case. The very name comes first."""
    wanted = text.replace(" ", "").casefold()
    found = list(islice((i for i, name in enumerate(names) if wanted in name.replace(" ", "").casefold()), most))
    return list(dict.fromkeys([names.index(text), *found])) if text in names else found


class Choice(QComboBox):
    def __init__(self, name: str, tip: str = "") -> None:
        super().__init__(maxVisibleItems=30, minimumContentsLength=5)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        described(self, name, tip)

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 30, 700))
        super().showPopup()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Qt would take a letter or an arrow as a choice at once, though a choice may drop the run."""
        moves = event.key() in _MOVING_KEYS or (event.text().isprintable() and bool(event.text()))
        if moves and not self.isEditable():
            self.showPopup()
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class NameChoice(Choice):
    """Among many names, it can be typed in, and offers the first that match.

    `takes` is first offered any text that is not a name, and told whether some name holds it.
    """

    chosen = Signal(int)

    def __init__(self, name: str, tip: str = "", takes: Callable[[str, bool], bool] | None = None) -> None:
        super().__init__(name, tip)
        self._takes = takes
        self.names: Sequence[str] = ()
        self._shown = ""
        self._found = QStringListModel(self)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.activated.connect(self._pick)

    def set_names(self, names: Sequence[str]) -> None:
        self.names, searched = names, len(names) >= SEARCHED_FROM or self._takes is not None
        if searched != self.isEditable():
            self.setEditable(searched)
            if field := self.lineEdit():
                self.setCompleter(None)  # type: ignore[arg-type]
                completer = QCompleter(self._found, field)
                completer.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
                completer.activated.connect(self._choose)
                field.setCompleter(completer)
                field.setPlaceholderText("Search")
                field.textEdited.connect(self._search)
                field.editingFinished.connect(self._finish)
            self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if searched else Qt.FocusPolicy.TabFocus)
        self.clear()
        self.addItems(names[:MOST_MATCHES])

    def show_name(self, name: str) -> None:
        self._shown = name
        self.setCurrentIndex(self.findText(name))
        if field := self.lineEdit():
            field.setText(name)
            field.setCursorPosition(0)

    def _search(self, text: str) -> None:
        self._found.setStringList([self.names[i] for i in matches(self.names, text)])

    def _pick(self, index: int) -> None:
        self._choose(self.itemText(index))

    def _finish(self) -> None:
        if self.currentText() != self._shown:
            self._choose(self.currentText())

    def _choose(self, text: str) -> None:
        found = matches(self.names, text) if text else []
        if self._takes and text.strip() and text not in self.names and self._takes(text.strip(), bool(found)):
            self.lineEdit().selectAll()  # type: ignore[union-attr]
        elif found:
            self.show_name(self.names[found[0]])
            self.chosen.emit(found[0])
            if field := self.lineEdit():
                field.selectAll()  # ready for the next name
        else:
            self.show_name(self._shown)


class SchemeChoice(Choice):
    def __init__(self, name: str) -> None:
        super().__init__(name, "How each sweep moves the chain")
        self.setMinimumContentsLength(11)
        for key, scheme in SCHEMES.items():
            self.addItem(scheme.title, key)

    def show_scheme(self, current: str, obstacles: Mapping[str, str]) -> None:
        """A scheme that does not apply is disabled, with the reason beside it."""
        items = self.model()
        assert isinstance(items, QStandardItemModel)
        for row, (key, scheme) in enumerate(SCHEMES.items()):
            item, reason = items.item(row), obstacles.get(key)
            item.setEnabled(reason is None)
            item.setText(f"{scheme.title}: {reason}" if reason else scheme.title)
            item.setToolTip(html.escape(reason or scheme.summary))
        self.setCurrentIndex(self.findData(current))
