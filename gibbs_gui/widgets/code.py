"""A text editor with line numbers, highlighting, and an error underlined in place."""

from __future__ import annotations

import re

from PySide6.QtCore import QEvent, QRect, Qt
from PySide6.QtGui import (
    QColor,
    QFontDatabase,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QSyntaxHighlighter,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from gibbs_core.errors import Place
from gibbs_gui.theme import colours, tint
from gibbs_gui.widgets.labels import utf16_length

_KEYWORDS = {
    "density": r"^\s*(?:param|data|var|let|guess|density|log_density)\b|\b(?:in|start|for|if)\b(?=\s*[-\w(\[{.])",
    "bugs": r"^\s*guess(?=\s+\w)|\b(?:model|data|var|for|in)\b(?![.\[])|\b[TI](?=\s*\()|~|<-",
}
_TOKENS = {
    kind: re.compile(
        r"(?P<comment>#.*)"
        rf"|(?P<keyword>{keywords})"
        r"|(?P<function>[^\W\d](?:\w|\.(?!\.))*(?=\())"
        r"|[^\W\d](?:\w|\.(?!\.))*"
        r"|(?P<number>\d+(?:\.(?!\.)\d*)?(?:[eE][-+]?\d+)?)"
    )
    for kind, keywords in _KEYWORDS.items()
}
_TOKENS["network"] = re.compile(
    r"(?P<comment>(?<!\S)//.*)"
    r"|(?P<keyword>^\s*(?:network|variable|probability|property|type\s+discrete|table|default)\b)"
    r"|[({].*[)}]|[^\W\d]\S*|(?P<number>\.?\d[\d.]*(?:[eE][-+]?\d+)?)"
)


class Highlighter(QSyntaxHighlighter):
    kind = "density"

    def highlightBlock(self, text: str) -> None:
        c = colours()
        inks = {"comment": c.faint, "keyword": c.draws, "function": c.chain(5), "number": c.good}
        for token in _TOKENS[self.kind].finditer(text[:2000]):
            if token.lastgroup:
                style = QTextCharFormat()
                style.setForeground(QColor(inks[token.lastgroup]))
                style.setFontWeight(700 if token.lastgroup == "keyword" else 400)
                self.setFormat(utf16_length(text[: token.start()]), utf16_length(token[0]), style)


class CodeEditor(QPlainTextEdit):
    def __init__(self) -> None:
        super().__init__(tabChangesFocus=True)
        self.setAcceptDrops(False)
        self.setAccessibleName("Model text")
        font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
        font.setPointSizeF(self.font().pointSizeF() + 0.5)
        self.setFont(font)
        self.highlighter = Highlighter(self.document())
        self._gutter = _Gutter(self)
        self._fit_gutter()
        self.updateRequest.connect(self._scrolled)

    @property
    def _gutter_width(self) -> int:
        return self.fontMetrics().horizontalAdvance("0000") + 6

    def replace_text(self, text: str) -> None:
        """As one edit, which can be undone, of only the part that differs."""
        old = self.toPlainText()
        same = _shared(old, text)
        tail = _shared(old[same:][::-1], text[same:][::-1])
        cursor = QTextCursor(self.document())
        cursor.setPosition(utf16_length(old[:same]))
        cursor.setPosition(utf16_length(old[: len(old) - tail]), QTextCursor.MoveMode.KeepAnchor)
        cursor.insertText(text[same : len(text) - tail])

    def underline(self, place: Place | None) -> None:
        selections = []
        block = self.document().findBlockByNumber(min(place.line, self.blockCount()) - 1) if place else None
        if place and block and block.isValid():
            text, cursor = block.text(), QTextCursor(block)
            first = min(place.column - 1, max(len(text) - 1, 0))
            cursor.setPosition(block.position() + utf16_length(text[:first]))
            cursor.setPosition(
                block.position() + utf16_length(text[: first + place.length]), QTextCursor.MoveMode.KeepAnchor
            )
            style = QTextCharFormat()
            style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            style.setUnderlineColor(QColor(colours().bad))
            style.setBackground(tint(colours().bad, 0.16))
            selection = QTextEdit.ExtraSelection()
            selection.cursor, selection.format = cursor, style
            selections.append(selection)
        self.setExtraSelections(selections)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "highlighter" in vars(self):
            self.blockSignals(True)
            self.highlighter.rehighlight()
            self.blockSignals(False)
        elif event.type() == QEvent.Type.FontChange and "_gutter" in vars(self):
            self._fit_gutter()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_gutter()

    def _fit_gutter(self) -> None:
        self.setViewportMargins(self._gutter_width, 0, 0, 0)
        self._gutter.setGeometry(1, 1, self._gutter_width, self.height() - 2)

    def _scrolled(self) -> None:
        self._gutter.update()


class _Gutter(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        editor = self.parent()
        assert isinstance(editor, CodeEditor)
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().paper))
            painter.setPen(QColor(colours().burn_in))
            painter.setFont(editor.font())
            block = editor.firstVisibleBlock()
            while (
                block.isValid()
                and (top := editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top())
                < self.height()
            ):
                box = QRect(0, int(top), self.width() - 6, editor.fontMetrics().height())
                painter.drawText(box, Qt.AlignmentFlag.AlignRight, str(block.blockNumber() + 1))
                block = block.next()


def _shared(first: str, second: str) -> int:
    """How many characters they begin with alike."""
    differing = (k for k, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))
