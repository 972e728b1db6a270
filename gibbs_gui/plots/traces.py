"""Each variable against the sweep, with a burn-in line that can be dragged."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QObject, QRectF, QSize, Qt, Signal

from gibbs_core.summarise.trace import MOST_CHAINS_SHOWN, Trace
from gibbs_gui.plots.canvas import Canvas, set_range
from gibbs_gui.plots.layer import Layer, Sketch, pairs, pen, rgb
from gibbs_gui.plots.legend import Entry
from gibbs_gui.plots.marks import in_turns
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint


class TraceRow(QObject):
    def __init__(self, plot: pg.PlotItem) -> None:
        super().__init__()
        self.plot = plot
        self.trace: Trace | None = None
        self.burn_in = 0
        self.captioned = False
        self.layer = Layer(plot, self._draw)
        self.line = pg.InfiniteLine(movable=True)
        self.line.setCursor(Qt.CursorShape.SizeHorCursor)
        self.line.setToolTip("Drag to change the burn-in")
        self.line.addMarker("<|>", 0.5, 9)
        plot.addItem(self.line, ignoreBounds=True)
        plot.setMouseEnabled(True, False)
        self.restyle()

    def restyle(self) -> None:
        self.line.setPen(colours().faint, width=2)
        self.line.setHoverPen(colours().ink, width=3)

    def _draw(self, sketch: Sketch) -> None:
        c, trace = colours(), self.trace
        if trace is None:
            return
        edge = float(np.clip(sketch.pixels(np.array([self.burn_in, 0]))[0], 0, sketch.box.width()))
        sketch.painter.fillRect(QRectF(0, 0, edge, sketch.box.height()), tint(c.burn_in, 0.17))
        if trace.lines is not None:
            self._draw_lines(sketch, trace, trace.lines)
        elif trace.shades is not None:
            self._draw_shades(sketch, trace, trace.shades)
        if self.captioned and edge > 70 and trace.sweeps[-1] < 0.8 * self.burn_in:  # the draws would run into it
            sketch.text(edge - 12, 14, "burn-in", right=True)

    def _draw_lines(self, sketch: Sketch, trace: Trace, lines: np.ndarray) -> None:
        c, sparse = colours(), lines.size <= 150
        dropped = int(np.searchsorted(trace.sweeps, self.burn_in, side="right"))
        points = np.stack(np.broadcast_arrays(trace.sweeps, lines), axis=-1)
        moves, width, smooth = [pairs(own) for own in points], 1.4 if sparse else 1.0, lines.size < 1500
        inks = [tint(c.chain(k), 1.0 if sparse else 0.7 if len(lines) == 1 else 0.5) for k in range(len(lines))]
        for own in moves:
            sketch.segments(own[:dropped], pen(c.faint if sparse else c.burn_in, width), smooth)
        for chain, part in in_turns(len(lines)):
            sketch.segments(moves[chain][dropped:][part], pen(inks[chain], width), smooth, len(moves[chain]))
        for own, ink in zip(points, inks, strict=True) if sparse else ():
            sketch.dots(own[:dropped], tint(c.faint, 1.0), 5)
            sketch.dots(own[dropped:], ink, 5)

    def _draw_shades(self, sketch: Sketch, trace: Trace, shades: np.ndarray) -> None:
        c, total, ink = colours(), shades.sum(axis=0), rgb(colours().draws)
        if len(shades) > 1:
            inks = np.array([rgb(c.chain(chain)) for chain in range(len(shades))])
            ink = np.tensordot(shades, inks, (0, 0)) / np.maximum(total, 1)[..., None]
        dropped = np.linspace(trace.sweeps[0], trace.sweeps[1], len(total)) < self.burn_in
        sketch.image(
            np.where(dropped[:, None, None], rgb(c.burn_in), ink),
            np.sqrt(total / np.maximum(total.max(axis=1, keepdims=True), 1)),
            np.array([[trace.sweeps[0], trace.low], [trace.sweeps[1], trace.high]]),
            smooth=False,
        )


class TracePlots(Canvas):
    burn_in_dragged = Signal(int)
    span_chosen = Signal(object)  # the range of sweeps to show, or None to leave it to the run

    def __init__(self) -> None:
        super().__init__("Traces of the draws")
        self.ci.setSpacing(12)
        self.rows: list[TraceRow] = []  # on show
        self._made: list[TraceRow] = []
        self.frame: Frame | None = None
        self._span_before_drag: object = None
        self._by_hand: object = None  # the model whose sweep axis the user has moved here

    def show_frame(self, frame: Frame) -> None:
        self.frame, s = frame, frame.snapshot
        held = self._by_hand is frame.setup.model and len(s.traces) == len(self.rows)
        self._resize(len(s.traces))
        for row, trace in zip(self.rows, s.traces, strict=True):
            last = row is self.rows[-1]
            row.trace, row.burn_in, row.captioned = trace, frame.setup.settings.burn_in, row is self.rows[0]
            row.plot.getAxis("left").describe_variable(frame.setup.model, trace.variable, 13)
            if row.plot.getAxis("bottom").isVisible() != last:
                row.plot.showAxis("bottom", last)
            margin = (s.span[1] - s.span[0]) * 0.012
            set_range(
                row.plot,
                (None if held else s.view.span) if s.view.span else (s.span[0] - margin, s.span[1] + margin),
                (trace.low, trace.high),
            )
            if not row.line.moving:
                row.line.setValue(row.burn_in)
            row.layer.update()
        axes = [row.plot.getAxis("left") for row in self.rows]
        width = max((axis.label.boundingRect().width() + (66 if axis.labels else 46) for axis in axes), default=0)
        for axis in axes:
            if axis.fixedWidth != width:
                axis.setWidth(width)

    def commands(self) -> dict[str, Callable[[], None]]:
        return {"Fit the whole run": partial(self.span_chosen.emit, None)}

    def figure_size(self) -> QSize:
        return self.size().expandedTo(QSize(640, 70 + 110 * len(self.rows)))

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """On screen, the timeline below says what the axis is, and there is no room for a key."""
        chains = min(self.frame.setup.settings.chains, MOST_CHAINS_SHOWN) if self.frame else 0
        kept = [
            Entry("", f"chain {k + 1}" if chains > 1 else "kept draws", "line", range(k, k + 1)) for k in range(chains)
        ]
        self._dress([Entry("", "burn-in", "band", "burn_in"), *kept])
        try:
            with super().exporting():
                yield
        finally:
            self._dress([])

    def _dress(self, key: list[Entry]) -> None:
        self.legend.name(key)
        for row in self.rows:
            row.line.setVisible(not key)
            row.plot.getAxis("bottom").describe("sweep" if key else "", integer=True, plain=True)
            row.plot.getAxis("bottom").setHeight(42 if key and row is self.rows[-1] else 22)
        self.ci.layout.setRowPreferredHeight(max(len(self.rows) - 1, 0), 43 if key else 23)

    def restyle(self) -> None:
        super().restyle()
        for row in self._made:
            row.restyle()

    def _resize(self, count: int) -> None:
        """A spare row is only hidden, since pyqtgraph goes on sending events to whatever the pointer last held."""
        if count == len(self.rows):
            return
        for row in self.rows[count:]:
            self.ci.layout.removeItem(row.plot)
            row.plot.hide()
        for i, row in list(enumerate(self._made))[len(self.rows) : count]:
            self.ci.layout.addItem(row.plot, i, 0)
            row.plot.show()
        while len(self._made) < count:
            row = TraceRow(self.add_plot(len(self._made), 0))
            row.plot.getAxis("left").level = True
            row.plot.getAxis("bottom").describe("", integer=True)
            row.plot.getAxis("bottom").setHeight(22)
            row.plot.vb.sigRangeChangedManually.connect(self._zoomed)
            row.line.sigDragged.connect(self._dragged)
            row.line.sigPositionChangeFinished.connect(self._dropped)
            self._made.append(row)
        self.rows = self._made[:count]
        self.setMinimumHeight(min(24 + 44 * count, 220))
        for i in range(self.ci.layout.rowCount()):
            self.ci.layout.setRowPreferredHeight(i, 22 * (i == count - 1) + 1)
            self.ci.layout.setRowStretchFactor(i, int(i < count))

    def _zoomed(self) -> None:
        span, self._by_hand = self.sender().viewRange()[0], self.frame and self.frame.setup.model
        for row in self.rows:
            set_range(row.plot, x=span)
        self.span_chosen.emit(tuple(span))

    def _dragged(self, line: pg.InfiniteLine) -> None:
        """In steps of the thinning, so that the stored sweeps still serve. The axis holds still meanwhile."""
        if self.frame is None:
            return
        settings, s = self.frame.setup.settings, self.frame.snapshot
        if self._span_before_drag is None:
            self._span_before_drag, self._by_hand = (s.view.span,), self.frame.setup.model
            self.span_chosen.emit(s.span)
        phase = settings.burn_in % settings.thin
        value = min(line.value(), s.span[1])
        self.burn_in_dragged.emit(phase + settings.thin * max(0, round((value - phase) / settings.thin)))

    def _dropped(self, line: pg.InfiniteLine) -> None:
        if isinstance(self._span_before_drag, tuple):
            self.span_chosen.emit(self._span_before_drag[0])
        self._span_before_drag = None
