"""Text whose technical terms are defined on hover, from the manual's glossary."""

from __future__ import annotations

import html
import re
from functools import cache

from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QHelpEvent, QSyntaxHighlighter, QTextCharFormat, QTextDocument
from PySide6.QtWidgets import QToolTip

from gibbs_gui.widgets.labels import Label, utf16_length
from gibbs_resources import manual
from gibbs_resources.palette import LIGHT


@cache
def glossary() -> dict[str, str]:
    """The meaning of each spelling, in lower case."""
    _heading, *rows = re.findall(r"^\| (.+?) \| (.+) \|$", manual.page("glossary.md"), re.MULTILINE)
    return {spelling.lower(): f"{meaning}." for terms, meaning in rows for spelling in terms.split(", ")}


@cache
def _pattern() -> re.Pattern[str]:
    longest_first = "|".join(map(re.escape, sorted(glossary(), key=len, reverse=True)))
    return re.compile(rf"(?<![\w-])({longest_first})s?(?![\w\[(-])", re.IGNORECASE | re.ASCII)


def terms_in(text: str) -> list[tuple[range, str]]:
    """The place and the meaning of each term's first use."""
    first: dict[str, range] = {}
    for found in _pattern().finditer(text):
        place = range(utf16_length(text[: found.start()]), utf16_length(text[: found.end()]))
        first.setdefault(glossary()[found[1].lower()], place)
    return [(place, meaning) for meaning, place in first.items()]


class _Dots(QSyntaxHighlighter):
    def highlightBlock(self, text: str) -> None:
        style = QTextCharFormat()
        style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.DotLine)
        style.setUnderlineColor(QColor(LIGHT.burn_in))  # a grey that suits both themes
        for place, _ in terms_in(text):
            self.setFormat(place.start, len(place), style)


class TermLabel(Label):
    """It wraps, and its text stays plain."""

    def __init__(self, text: str = "", role: str = "") -> None:
        super().__init__(" ", role, wrap=True)
        self.setAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignTop)
        document = self.findChild(QTextDocument)  # which a label has once it has text that can be selected
        assert document is not None
        self._dots = _Dots(document)
        self.setText(text)

    def meaning_at(self, point: QPoint) -> str:
        document = self._dots.document()
        inside = QPointF(point - self.contentsRect().topLeft())
        position = document.documentLayout().hitTest(inside, Qt.HitTestAccuracy.ExactHit)
        block = document.findBlock(position)
        return next((meaning for place, meaning in terms_in(block.text()) if position - block.position() in place), "")

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (meaning := self.meaning_at(event.pos())):
            QToolTip.showText(event.globalPos(), f"<span>{html.escape(meaning)}</span>", self)
            return True
        return super().event(event)
