"""Shows a page of the manual, or one section of it."""

from __future__ import annotations

import re
from itertools import pairwise

from PySide6.QtCore import QEvent, Qt, QUrl
from PySide6.QtGui import QFontDatabase, QImage, QTextDocument
from PySide6.QtWidgets import QFrame, QTextBrowser

from gibbs_gui.theme import colours
from gibbs_resources import manual

_STYLE = """
p, li {{ line-height: 118%; }}
h2, h3 {{ margin-top: 22px; }}
a {{ color: {draws}; text-decoration: none; }}
code, pre {{ font-family: "{fixed}"; }}
pre {{ white-space: pre-wrap; margin: 0; }}
table {{ border-collapse: collapse; margin-top: 6px; margin-bottom: 6px; }}
td, th {{ padding: 5px 10px 5px 0; border-bottom: 1px solid {line}; }}
th {{ text-align: left; color: {faint}; }}
td.code {{ padding: 8px; border: 0; background: {window}; }}
"""
_PICTURE = 640  # pixels across


class Reader(QTextBrowser):
    def __init__(self, name: str, margin: int) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.document().setDocumentMargin(margin)
        self._excerpt = ""
        self._restyle()

    def go(self, link: str) -> None:
        """To 'page.md' or 'page.md#section'."""
        self.setSource(QUrl(link), QTextDocument.ResourceType.HtmlResource)

    def show_excerpt(self, markdown: str) -> None:
        self._excerpt = markdown
        self.setHtml(_html(markdown))

    def doSetSource(self, name: QUrl | str, _type: object = None) -> None:
        super().doSetSource(name, QTextDocument.ResourceType.HtmlResource)  # or Qt would read the Markdown itself

    def loadResource(self, kind: int, name: QUrl | str) -> object:
        path = QUrl(name).path()
        if kind != QTextDocument.ResourceType.ImageResource.value:
            return _html(manual.page(path))
        ratio = self.devicePixelRatioF()
        image = QImage(str(manual.FOLDER / path))
        image = image.scaledToWidth(round(_PICTURE * ratio), Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(ratio)
        return image

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "_excerpt" in vars(self):
            self._restyle()

    def _restyle(self) -> None:
        c, fixed = colours(), QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.document().setDefaultStyleSheet(_STYLE.format(**vars(c), draws=c.draws, fixed=fixed))
        if self._excerpt:
            self.show_excerpt(self._excerpt)
        elif not self.source().isEmpty():
            self.reload()


def _html(markdown: str) -> str:
    from markdown_it import MarkdownIt  # slow to import

    parser = MarkdownIt("js-default")
    tokens = parser.parse(markdown)
    for opening, words in pairwise(tokens):
        if opening.type == "heading_open":
            opening.attrSet("id", manual.anchor(words.content))
    text = parser.renderer.render(tokens, parser.options, {})
    # Qt pads only the cells of a table, and would spread a picture's line as it does a line of text.
    text = re.sub(r"<pre>(.*?)\n</code></pre>", _boxed, text, flags=re.S)
    return text.replace("<p><img", '<p style="line-height: 100%"><img')


def _boxed(code: re.Match[str]) -> str:
    return f'<table width="100%"><tr><td class="code"><pre>{code[1]}</code></pre></td></tr></table>'
