"""Typeset mathematics. A formula takes tens of milliseconds to set, so that is done on another thread, once."""

from __future__ import annotations

import html
import re
import threading
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from itertools import accumulate, islice, pairwise

from PySide6.QtCore import QByteArray, QRectF, QSize, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QSizePolicy, QWidget

from gibbs_core.algebra.breaking import fragments
from gibbs_core.derive.formulas import NEW_LINE
from gibbs_core.errors import Progress
from gibbs_gui.state.tasks import Task
from gibbs_gui.theme import colours

_SIZE = 20
_GAP = 5
_INK = "#010203"  # stands for the colour until the formula is painted
_NARROW = 350  # the widest that a piece may be set, and still be read on a card
_MOST_FRAGMENTS = 24
_SET: dict[tuple[str, bool], list[str]] = {}  # the images of each piece, whole or broken up
_TYPESETTING = threading.Lock()  # ziamath reads its glyphs from one shared file
_UNHURRIED = threading.Event()
_UNHURRIED.set()


def hold_typesetting(held: bool) -> None:
    """It is all Python, so it would halve the pace of a model that is being read and compiled."""
    (_UNHURRIED.clear if held else _UNHURRIED.set)()


@lru_cache(maxsize=1)
def _typesetter() -> type:
    import ziamath

    ziamath.config.svg2 = False  # Qt reads only SVG 1.1
    return ziamath.Latex


def as_svg(piece: str) -> str:
    latex = piece.replace(r"\sim", "∼").replace(r"\mid", "∣").replace(r"\_", "_")
    latex = latex.replace("(-", "({-}")  # or else it is spaced as a subtraction
    latex = re.sub(r"\\(sum|prod)_", r"\\\1\\limits_", latex)  # or else, with no upper limit, brackets stretch it
    try:
        with _TYPESETTING:
            return str(_typesetter()(latex, size=_SIZE, color=_INK).svg())
    except Exception:  # a name in a script that the maths font lacks
        text = f'<text font-size="13" fill="{_INK}">{html.escape(piece)}</text>'
        return f'<svg viewBox="0 -15 {8 * len(piece)} 20">{text}</svg>'


def _broken(piece: str, progress: Progress) -> list[str]:
    """The images of its fragments. The end of a very long one is left out."""
    image = cache(as_svg)

    def fits(latex: str) -> bool:
        progress(None)
        box = re.search(r'viewBox="\S+ \S+ (\S+)', image(latex)) if len(latex) < 2 * _NARROW else None
        return box is not None and float(box[1]) <= _NARROW

    parts = list(islice(fragments(piece, fits), _MOST_FRAGMENTS + 1))
    return [*map(image, parts[:_MOST_FRAGMENTS]), *(image(r"\cdots") for _ in parts[_MOST_FRAGMENTS:])]


def _typeset(pieces: Sequence[str], narrow: bool, progress: Progress) -> None:
    for piece in pieces:
        progress(None)
        while not _UNHURRIED.wait(0.05):
            progress(None)
        if (piece, narrow) not in _SET:
            _SET[piece, narrow] = _broken(piece, progress) if narrow else [as_svg(piece)]
    for old in list(_SET)[:-3000]:
        _SET.pop(old, None)


class Formula(QWidget):
    """Pieces of LaTeX, flowing onto new lines between pieces and shrinking if one alone is too wide.

    If it is `narrow`, a wide piece is broken up first.
    """

    typeset = Signal()  # pieces that it had to wait for are ready

    def __init__(self, scale: float = 1.0, narrow: bool = False) -> None:
        super().__init__()
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self.pieces: tuple[str, ...] = ()
        self._breaks: set[int] = set()  # the pieces that must begin a line
        self._scale, self._narrow = scale, narrow
        self._firsts: list[int] = []  # where each piece's images begin
        self._faint: tuple[bool, ...] = ()
        self._drawn: list[QSvgRenderer] = []
        self._ink = ""
        self._task = Task(self)
        self._task.done.connect(self._load)
        self._task.done.connect(self.typeset)

    @property
    def ready(self) -> bool:
        return bool(self._drawn) or not self.pieces

    def show_pieces(self, pieces: Sequence[str], faint: Sequence[bool] = ()) -> None:
        ends = [k for k, piece in enumerate(pieces) if piece == NEW_LINE]
        pieces, self._breaks = [piece for piece in pieces if piece != NEW_LINE], {k - n for n, k in enumerate(ends)}
        wanted = tuple(pieces), tuple(faint) or (False,) * len(pieces)
        if wanted != (self.pieces, self._faint):
            self.pieces, self._faint = wanted
            self.setAccessibleName(" ".join(pieces))
            self._load()

    def hasHeightForWidth(self) -> bool:
        return True

    def heightForWidth(self, width: int) -> int:
        return int(max((box.bottom() for box in self._boxes(width)), default=0)) + 3

    def sizeHint(self) -> QSize:
        return QSize(100, self.heightForWidth(self.width()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._ink != colours().ink and self._drawn:
            self._load()
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for renderer, box in zip(self._drawn, self._boxes(self.width()), strict=True):
            renderer.render(painter, box)

    def _load(self, _: object = None) -> None:
        c, images = colours(), [_SET.get((piece, self._narrow)) for piece in self.pieces]
        self._ink, self._drawn = c.ink, []
        if None in images:
            self._task.start(partial(_typeset, self.pieces, self._narrow))
        else:
            inks = (c.burn_in if faint else c.ink for faint in self._faint)
            self._drawn = [
                QSvgRenderer(QByteArray(svg.replace(_INK, ink).encode()))
                for own, ink in zip(images, inks, strict=True)
                for svg in own or ()
            ]
            self._firsts = [0, *accumulate(len(own or ()) for own in images)]
        self.updateGeometry()
        self.update()

    def _boxes(self, width: int) -> list[QRectF]:
        """A piece's own box has its baseline at y = 0."""
        own = [renderer.viewBoxF() for renderer in self._drawn]
        scale = self._scale * self.fontMetrics().height() / 17
        whole = sum(box.width() + _GAP for box in own) or 1
        scale = min(
            scale,
            width / whole if width / whole > 0.8 * scale else width / max((box.width() for box in own), default=1),
        )
        fresh = {first for piece, first in enumerate(self._firsts) if piece in self._breaks}
        broken = {first for first, following in pairwise(self._firsts) if following - first > 1}
        lines: list[list[QRectF]] = [[]]
        x = 0.0
        for k, box in enumerate(own):
            if k in fresh:
                lines.append([])
                x = 0
            elif lines[-1] and (k in broken or x + box.width() * scale > width + 0.5):
                lines.append([])
                x = min(14, max(width - box.width() * scale, 0))
            lines[-1].append(QRectF(x, box.top() * scale, box.width() * scale, box.height() * scale))
            x += (box.width() + _GAP) * scale
        placed, top = [], 0.0
        for line in filter(None, lines):
            baseline = top - min(box.top() for box in line)
            placed += [box.translated(0, baseline) for box in line]
            top = baseline + max(box.bottom() for box in line) + 3
        return placed
