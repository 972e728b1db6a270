"""A pair of binary or labelled variables, shown as a table of shares."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QWidget

from gibbs_core.algebra.evaluate import Array
from gibbs_core.summarise.snapshot import Snapshot
from gibbs_gui.plots.layer import Colour, pen
from gibbs_gui.plots.move import MOVE_BEGINS, stage
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint

_LEAST_CELL = (84, 50)
_LEAST_SCALE = 0.75


class TablePlot(QWidget):
    """A table too large to fit is shown a page at a time, following the chain."""

    clicked = Signal(dict)

    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The table, with observed and exact shares")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.frame: Frame | None = None
        self._phase = 1.0
        self._pages = [range(0), range(0)]
        self._grid = QRectF()
        self._margin = 0  # the width of the rows' labels

    def show_frame(self, frame: Frame) -> None:
        if self.frame is None or frame.snapshot.levels is not self.frame.snapshot.levels:
            s, metrics = frame.snapshot, QFontMetrics(QApplication.font())
            words = "total", frame.setup.model.titles[s.view.pair[0]], *(s.levels[0].labels[:200] if s.levels else ())
            self._margin = min(round(1.2 * max(map(metrics.horizontalAdvance, words))) + 4, 150)
        self.frame = frame
        self.update()

    def animate(self, phase: float) -> None:
        if phase != self._phase:
            self._phase = phase
            self.update()

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """A picture has room for every cell, within reason."""
        size = self.size()
        self.resize(size.expandedTo(self._whole.boundedTo(QSize(1600, 1600))))
        try:
            yield
        finally:
            self.resize(size)

    @property
    def least_width(self) -> int:
        """That shows every column."""
        return round((_LEAST_SCALE + 0.05) * self._whole.width())

    @property
    def _whole(self) -> QSize:
        rows, columns = self.frame.snapshot.shares.shape if self.frame else (1, 1)
        return QSize(max(self._margin + 38 + _LEAST_CELL[0] * columns, 360), 100 + round(1.25 * _LEAST_CELL[1] * rows))

    @property
    def _scale(self) -> float:
        """The whole table grows with its font, as in a presentation, and shrinks a little to save a page."""
        fits = min(self.width() / self._whole.width(), self.height() / self._whole.height())
        return float(
            min(self.font().pointSizeF() / QApplication.font().pointSizeF(), fits if fits > _LEAST_SCALE else 0.85)
        )

    def cell(self, row: float, column: float) -> QRectF:
        """The labels are row and column -1 of the page, and the totals follow its last."""
        rows, columns = self._pages
        width, height = self._grid.width() / (len(columns) + 1), self._grid.height() / (len(rows) + 1)
        return QRectF(
            self._grid.left() + (column - columns.start) * width,
            self._grid.top() + (row - rows.start) * height,
            width,
            height,
        )

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.frame and (levels := self.frame.snapshot.levels) and event.button() == Qt.MouseButton.LeftButton:
            names = [self.frame.setup.model.names[i] for i in self.frame.snapshot.view.pair]
            for row in self._pages[0]:
                for column in self._pages[1]:
                    if self.cell(row, column).contains(event.position() / self._scale):
                        self.clicked.emit(
                            {names[1]: float(levels[1].numbers[column]), names[0]: float(levels[0].numbers[row])}
                        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().paper))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.scale(self._scale, self._scale)
            if self.frame:
                s = self.frame.snapshot
                titles = [self.frame.setup.model.titles[i] for i in s.view.pair]
                self._lay_out(s)
                self._draw_labels(painter, s, titles)
                self._draw_shares(painter, s)
                self._draw_chain(painter, s)

    def _lay_out(self, s: Snapshot) -> None:
        room = QRectF(0, 0, self.width() / self._scale, self.height() / self._scale)
        room.adjust(self._margin + 20, 64, -16, -34)
        for axis, length in enumerate((room.height(), room.width())):
            most = max(1, int(length / _LEAST_CELL[1 - axis]) - 1)
            first = int(np.nan_to_num(_cell_of(s, s.paths[0, -1]))[axis] if s.step else 0) // most * most
            self._pages[axis] = range(first, min(first + most, s.shares.shape[axis] - 1))
        width, height = (
            min(length, most * (len(page) + 1))
            for length, most, page in zip((room.width(), room.height()), (170, 92), self._pages[::-1], strict=True)
        )
        self._grid = QRectF(room.center().x() - width / 2, room.center().y() - height / 2, width, height)

    def _draw_labels(self, painter: QPainter, s: Snapshot, titles: list[str]) -> None:
        c, grid, (rows, columns) = colours(), self._grid, self._pages
        assert s.levels is not None
        two = s.view.pair[0] != s.view.pair[1]
        right = Qt.AlignmentFlag.AlignRight
        for row in (*rows, rows.stop):
            box = self.cell(row, columns.start)
            label = s.levels[0].labels[row] if row in rows else "total"
            self._write(
                painter,
                QRectF(grid.left() - 12 - self._margin, box.top(), self._margin, box.height()),
                label,
                c.ink if row in rows else c.faint,
                align=right,
            )
        for column in (*columns, columns.stop) if two else ():
            box = self.cell(rows.start, column)
            label = s.levels[1].labels[column] if column in columns else "total"
            self._write(
                painter,
                QRectF(box.left(), grid.top() - 28, box.width(), 24),
                label,
                c.ink if column in columns else c.faint,
            )
        self._write(
            painter,
            QRectF(grid.left() - 12 - self._margin, grid.top() - 28, self._margin, 24),
            titles[0],
            c.ink,
            bold=True,
            align=right,
        )
        if two:
            span = self.cell(0, columns.stop).left() - grid.left()
            self._write(painter, QRectF(grid.left(), grid.top() - 52, span, 24), titles[1], c.ink, bold=True)
        counted = "the burn-in so far" if s.burning and s.count else "the kept draws"
        key = f"Shares of {counted}." if s.truth.table is None else f"Large: share of {counted}.  Small: exact."
        if (len(rows) + 1, len(columns) + 1) != s.shares.shape:
            key = f"Rows {rows.start + 1}–{rows.stop}, columns {columns.start + 1}–{columns.stop}. {key}"
        self._write(painter, QRectF(0, grid.bottom() + 6, self.width() / self._scale, 24), key, c.faint, 0.9)

    def _draw_shares(self, painter: QPainter, s: Snapshot) -> None:
        c, (rows, columns) = colours(), self._pages
        ink, exact = c.burn_in if s.burning else c.draws, s.truth.table
        top = max(s.shares[:-1, :-1].max(), 0 if exact is None else np.nan_to_num(exact[:-1, :-1]).max()) or 1.0
        for row in (*rows, rows.stop):
            for column in (*columns, columns.stop)[: 1 if s.view.pair[0] == s.view.pair[1] else None]:
                at = row if row in rows else -1, column if column in columns else -1
                box = self.cell(row, column).adjusted(2, 2, -2, -2)
                painter.setPen(pen(c.line))
                painter.setBrush(QColor(c.window) if -1 in at else tint(ink, 0.26 * s.shares[at] / top))
                painter.drawRoundedRect(box, 5, 5)
                upper = QRectF(box.left(), box.center().y() - 22, box.width(), 26)
                self._write(
                    painter,
                    upper,
                    _share(s.shares[at]) if s.count else "–",
                    c.faint if s.burning else ink,
                    1.35,
                    bold=True,
                )
                if exact is not None and not np.isnan(exact[at]):
                    self._write(painter, upper.translated(0, 21), _share(exact[at]), c.ink, 0.95)

    def _draw_chain(self, painter: QPainter, s: Snapshot) -> None:
        c, step, pair = colours(), s.step, list(s.view.pair)
        here, phase = _cell_of(s, s.paths[0, -1]), self._phase if s.view.in_flight else 1.0
        painter.setClipRect(self._grid.adjusted(-4, -12, 4, 4))
        chances: list[tuple[QRectF, float]] = []
        if step:
            before, after = (_cell_of(s, state[pair]) for state in (step.before, step.after))
            here = before + (after - before) * stage(phase, MOVE_BEGINS, 0.95)
            if (
                s.levels
                and np.isfinite(before).all()
                and (curve := step.view.proposal or step.view.curve)
                and step.variables
                and step.variables[0] in pair
            ):
                axis = pair.index(step.variables[0])
                boxes = [self.cell(*np.where(np.arange(2) == axis, k, before)) for k in self._pages[axis]]
                painter.setPen(pen(tint(c.conditional, stage(phase, 0, 0.25)), 1.5, Qt.PenStyle.DashLine))
                painter.setBrush(tint(c.conditional, 0.07 * stage(phase, 0, 0.25)))
                painter.drawRoundedRect(boxes[0].united(boxes[-1]), 6, 6)
                heights = dict(zip(curve.points, curve.heights, strict=True))
                numbers = s.levels[axis].numbers[self._pages[axis]]
                chances = [(box, heights.get(k, 0.0)) for box, k in zip(boxes, numbers, strict=True)]
                for box, k in zip(boxes, numbers, strict=True):
                    if k == step.view.rejected and phase >= MOVE_BEGINS:
                        self._write(
                            painter, box.adjusted(8, 0, 0, 0), "✕", c.conditional, 1.3, True, Qt.AlignmentFlag.AlignLeft
                        )
        if np.isnan(here).any():
            return
        painter.setPen(pen(c.conditional, 3))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        box = self.cell(*here).adjusted(2, 2, -2, -2)
        painter.drawRoundedRect(box, 5, 5)
        painter.setPen(pen(c.paper, 1.5))
        painter.setBrush(QColor(c.conditional))
        painter.drawEllipse(QPointF(box.left() + 13, box.center().y()), 5.5, 5.5)
        for box, chance in chances:
            self._draw_chance(painter, box, chance, stage(phase, 0.15, 0.5))

    def _draw_chance(self, painter: QPainter, box: QRectF, chance: float, grown: float) -> None:
        c = colours()
        painter.fillRect(
            QRectF(box.left() + 6, box.bottom() - 9, (box.width() - 12) * chance * grown, 4),
            QColor(c.conditional),
        )
        tag = QRectF(box.right() - 66, box.top() - (6 if box.height() < 80 else -5), 60, 17)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(tint(c.conditional, grown))
        painter.drawRoundedRect(tag, 8, 8)
        self._write(painter, tag, f"{chance:.4f}", tint(c.paper, grown), 0.9, bold=True)

    def _write(
        self,
        painter: QPainter,
        box: QRectF,
        text: str,
        colour: Colour,
        scale: float = 1.0,
        bold: bool = False,
        align: Qt.AlignmentFlag = Qt.AlignmentFlag.AlignHCenter,
    ) -> None:
        font = QFont(self.font())
        font.setPointSizeF(QApplication.font().pointSizeF() * scale)
        font.setBold(bold)
        painter.setFont(font)
        painter.setPen(QColor(colour))
        fitted = painter.fontMetrics().elidedText(
            " ".join(text.split("\n")), Qt.TextElideMode.ElideRight, int(box.width())
        )
        painter.drawText(box, align | Qt.AlignmentFlag.AlignVCenter, fitted)


def _cell_of(s: Snapshot, values: Array) -> Array:
    """The row and the column. It is NaN for a prediction that is undefined."""
    assert s.levels is not None
    row, column = (np.interp(x, own.numbers, range(len(own.labels))) for x, own in zip(values, s.levels, strict=True))
    return np.array([row, column * (s.view.pair[0] != s.view.pair[1])])


def _share(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 or value == 0 else f"{value:.1e}"
