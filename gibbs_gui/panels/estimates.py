"""Estimates beside exact values."""

from __future__ import annotations

import time

from PySide6.QtCore import QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QLineEdit, QSizePolicy, QWidget

from gibbs_core.algebra.printing import figure
from gibbs_core.diagnose.table import UNDEFINED, pair_rows, percent, rounded
from gibbs_core.errors import InputError
from gibbs_gui.state.analyst import Analyst
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours
from gibbs_gui.widgets.labels import Card, Label, button, column, described, row

Row = tuple[str, str, str] | str  # or a remark on the row above

_INDENT = 10
_READABLE = 0.1  # seconds for which figures stand still, flat out


class Figures(QWidget):
    """Rows of name, estimate and exact value. Painted directly, because labels would lay the window out every frame."""

    clicked = Signal(str)  # the name of the row's quantity

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setAccessibleName("Estimates beside exact values")
        self.rows: list[Row] = []
        self.names: list[str] = []  # of the quantity in each row, where it has one
        self.setMouseTracking(True)
        self.setToolTip("Click a row for its posterior")
        self.caption = ""
        self.greyed = False

    def show_rows(self, caption: str, rows: list[Row], greyed: bool) -> None:
        if (caption, rows, greyed) != (self.caption, self.rows, self.greyed):
            resized = len(rows) != len(self.rows)
            self.caption, self.rows, self.greyed = caption, rows, greyed
            if resized:
                self.updateGeometry()
            self.update()

    def sizeHint(self) -> QSize:
        return QSize(200, (len(self.rows) + 2) * self._line_height)

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height() + 3

    def name_at(self, y: float) -> str:
        k = int(y) // self._line_height - 2
        return self.names[k] if 0 <= k < len(self.names) else ""

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        shapes = Qt.CursorShape
        self.setCursor(shapes.PointingHandCursor if self.name_at(event.position().y()) else shapes.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (name := self.name_at(event.position().y())):
            self.clicked.emit(name)

    def paintEvent(self, event: QPaintEvent) -> None:
        c, metrics, height, width = colours(), self.fontMetrics(), self._line_height, self.width()
        figures = [row for row in self.rows if not isinstance(row, str)]
        heading = "", "estimate", "exact" if any(row[2] for row in figures) else ""
        widths = [
            max(map(metrics.horizontalAdvance, ("−00.000", *(row[k] for row in (heading, *figures))))) + 12
            if heading[k]
            else 0
            for k in (1, 2)
        ]
        edges = [0, width - sum(widths), width - widths[1], width]
        with QPainter(self) as painter:
            painter.setPen(QColor(c.faint))
            painter.drawText(QRect(0, 0, width, height), Qt.AlignmentFlag.AlignVCenter, self.caption)
            for i, cells in enumerate([heading, *self.rows]):
                if isinstance(cells, str):
                    painter.setPen(QColor(c.faint))
                    remark = metrics.elidedText(cells, Qt.TextElideMode.ElideRight, width - _INDENT)
                    painter.drawText(QRect(_INDENT, (i + 1) * height, width, height), remark)
                    continue
                inks = (c.faint,) * 3 if i == 0 else (c.ink, c.burn_in if self.greyed else c.draws, c.ink)
                for k, (text, ink) in enumerate(zip(cells, inks, strict=True)):
                    box = QRect(edges[k], (i + 1) * height, edges[k + 1] - edges[k], height)
                    side = Qt.AlignmentFlag.AlignRight if k else Qt.AlignmentFlag.AlignLeft
                    painter.setPen(QColor(ink))
                    painter.drawText(
                        box,
                        side | Qt.AlignmentFlag.AlignVCenter,
                        metrics.elidedText(text, Qt.TextElideMode.ElideRight, box.width()),
                    )


class EstimatesPanel(Card):
    def __init__(self, analyst: Analyst) -> None:
        super().__init__()
        self.analyst = analyst
        self.heading, self.figures = Label("Estimates", "heading"), Figures()
        self._shown_at = 0.0
        self.entry = QLineEdit()
        described(
            self.entry,
            "Expression to estimate",
            "Type any expression of the variables, such as x*y or x > 1, and press Enter",
        )
        self.forget = button("Remove", "Take the last estimate off the list, and back into the box")
        self.error = Label(role="error", wrap=True)
        self.error.hide()
        self.forget.hide()
        self.setLayout(
            column(
                self.heading,
                self.figures,
                row(self.entry, self.forget),
                self.error,
                margin=10,
                spacing=3,
            )
        )
        self.entry.returnPressed.connect(self._add)
        self.entry.textEdited.connect(self.error.hide)
        self.forget.clicked.connect(self._take_back)
        self.figures.clicked.connect(analyst.asked)
        analyst.player.framed.connect(self._show_frame)
        analyst.updated.connect(self._refresh)
        analyst.player.session.model_changed.connect(self._follow_model)
        analyst.player.session.discarded.connect(self.entry.clear)

    def _follow_model(self) -> None:
        session = self.analyst.player.session
        assert session.setup is not None
        first, second = (session.setup.model.variables[i] for i in session.pair)
        example = f"{first.name} > 0" if first == second or second.labels else f"{first.name}*{second.name}"
        example = f"{first.name} == {first.labels[0]}" if first.labels else example
        self.entry.setPlaceholderText(f"Estimate any f, such as {example}")
        self.error.hide()

    def _add(self) -> None:
        try:
            if text := self.entry.text().strip():
                self.analyst.add_estimate(text)
        except InputError as error:
            self.error.setText(error.cause)
            self.error.show()
        else:
            self.entry.clear()

    def _take_back(self) -> None:
        text = self.analyst.estimates[-1]
        self.analyst.remove_estimate(text)
        if not self.entry.text() or self.entry.hasSelectedText():
            self.entry.setText(text)
            self.entry.selectAll()

    def _refresh(self) -> None:
        self.forget.setVisible(bool(self.analyst.estimates))
        if self.analyst.player.frame:
            self._show_frame(self.analyst.player.frame)

    def _show_frame(self, frame: Frame) -> None:
        if frame.behind and time.monotonic() < self._shown_at + _READABLE:
            return
        s, self._shown_at = frame.snapshot, time.monotonic()
        caption = (
            f"From {s.count:,} {'burn-in' if s.burning else 'kept'} draw{'s' * (s.count != 1)}{' so far' * s.burning}"
        )
        model = frame.setup.model
        self.heading.setText("Estimates, given the evidence" if model.evidence else "Estimates")
        named: list[tuple[str, Row]] = [*pair_rows(model, s)]
        for i, share in dict(zip(s.view.pair, s.moments.undefined, strict=True)).items():
            named += [(model.names[i], f"{model.names[i]} is {_undefined(share)}")] if share else []
        named += [(text, row) for text in self.analyst.estimates for row in self._own_rows(text)]
        self.figures.names, rows = [name for name, _ in named], [row for _, row in named]
        self.figures.show_rows(caption if s.count else "No draws yet", rows, s.burning)

    def _own_rows(self, text: str) -> list[Row]:
        """At least three, so that nothing moves as the figures come and go."""
        analysis = self.analyst.analysis
        listed = analysis.report.quantities if analysis else ()
        # The user's own come last, after what may be very many variables.
        at = next((i for i in reversed(range(len(listed))) if listed[i].name == text), None)
        if analysis is None or at is None or not self.analyst.current:
            return [(text, "…" if analysis else UNDEFINED, ""), "", ""]
        f, exact = analysis.report.figures[at], analysis.exact_means.get(text)
        mean = text, rounded(f.mean, f.mcse or f.sd, 1 if f.mcse else 3), "" if exact is None else figure(exact)
        if f.mean is None or f.quantiles is None:
            return [mean, _undefined(f.undefined) if f.undefined else "It is too large to sum up.", ""]
        low, high, sd = (rounded(value, f.sd, 2) for value in (f.quantiles[0], f.quantiles[-1], f.sd))
        error = "" if f.mcse is None else f"Monte Carlo error of the mean {figure(f.mcse, 1)}"
        gaps = [_undefined(f.undefined)] if f.undefined else []
        if listed[at].is_event:
            return [mean, "the probability that this holds", error.replace(" of the mean", ""), *gaps]
        return [mean, f"sd {sd}, 95% interval {low} to {high}", error, *gaps]


def _undefined(share: float) -> str:
    return f"undefined in {percent(share)} of draws"
