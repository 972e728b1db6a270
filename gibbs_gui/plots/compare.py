"""Two paths on linked axes, and their autocorrelations."""

from __future__ import annotations

from functools import partial

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.comparison import LAGS, Trial
from gibbs_gui.plots import marks
from gibbs_gui.plots.canvas import Canvas, describe_pair, set_range, settled
from gibbs_gui.plots.diagnostics import draw_level
from gibbs_gui.plots.layer import Layer, Sketch, pairs, pen
from gibbs_gui.plots.legend import Entry
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint

_KEY = (
    Entry("exact", "exact", "contour"),
    Entry("path", "path", "line", "draws"),
    Entry("draws", "draws", "dot", "draws"),
    Entry("current", "current draw", "dot", "conditional"),
    Entry("rejected", "rejected", "cross", "conditional"),
)


class ComparePlots(Canvas):
    key = "compare"

    def __init__(self) -> None:
        super().__init__("Two schemes side by side")
        self.frame: Frame | None = None
        self.entries: list[Trial] = []
        self.sweeps = 0.0
        self._layers: list[Layer] = []

    def add_plots(self) -> None:
        self.paths = [self.add_plot(0, side) for side in (0, 1)]
        self.lags = [self.add_plot(1, side, interactive=False) for side in (0, 1)]
        self.ci.layout.setRowFixedHeight(1, 140)
        for side, (path, lags) in enumerate(zip(self.paths, self.lags, strict=True)):
            lags.getAxis("bottom").describe("lag, in sweeps", integer=True, plain=True)
            lags.getAxis("left").describe("autocorrelation", plain=True)
            for plot in (path, lags):
                plot.getAxis("left").setWidth(52)
            self.ci.layout.setColumnPreferredWidth(side, 100)
            path.vb.sigRangeChangedManually.connect(self._link)
            self._layers += [
                Layer(path, partial(self._draw_path, side)),
                Layer(lags, partial(self._draw_lags, side)),
            ]

    def show_entries(self, frame: Frame, entries: list[Trial]) -> None:
        self.frame, self.entries, s = frame, entries, frame.snapshot
        present = {"exact": s.truth.outlines, "rejected": any(len(entry.moves.rejections) for entry in entries)}
        self.legend.name(_KEY, [layer for layer, there in present.items() if not there])
        for path, lags in zip(self.paths, self.lags, strict=True):
            describe_pair(path, frame.setup.model, s.view.pair, "sweep")
            if entries:
                ranges = [marks.extent(marks.target_range(s, k), s.starts[0, [k]]) for k in (0, 1)]
                if self._single:
                    ranges[1] = (0, len(entries[0].moves.path))
                elif not all(s.truth.marginals):
                    ranges = [marks.extent(*(entry.moves.path[:, k] for entry in entries)) for k in (0, 1)]
                set_range(path, *(settled((0, 0), r) for r in ranges))
                set_range(
                    lags,
                    (0, LAGS),
                    (min(-0.1, *(entry.autocorrelation.min() - 0.05 for entry in entries)), 1.05),
                )
        for layer in self._layers:
            layer.update()

    def show_sweeps(self, sweeps: float) -> None:
        for layer in self._layers[::2] if sweeps != self.sweeps else ():
            layer.update()
        self.sweeps = sweeps

    @property
    def _single(self) -> bool:
        return self.frame is not None and len(set(self.frame.snapshot.view.pair)) == 1

    def _link(self) -> None:
        ranges = self.sender().viewRange()
        for path in self.paths:
            set_range(path, *ranges)

    def _draw_path(self, side: int, sketch: Sketch) -> None:
        if self.frame is None or not self.entries:
            return
        c, s, entry = colours(), self.frame.snapshot, self.entries[side]
        path: Array = entry.moves.path[: int(self.sweeps * entry.updates + 1e-9) + 1]
        if self._single:
            path = np.column_stack([path[:, 0], np.arange(len(path))])
        elif self.legend.shows("rejected"):
            marks.draw_rejections(sketch, entry.moves.rejections[entry.moves.rejected_at < len(path) - 1])
        if self.legend.shows("exact"):
            marks.draw_outlines(sketch, s.truth.outlines)
        if self.legend.shows("path"):
            sketch.segments(pairs(path), pen(tint(c.draws, 0.45)))
        if self.legend.shows("draws"):
            variables = [self.frame.setup.model.variables[i] for i in s.view.pair]
            sketch.dots(marks.jittered(path[entry.updates :: entry.updates], variables), tint(c.draws, 0.85), 4.5)
        marks.draw_start(sketch, path[0])
        if self.legend.exporting:  # on screen, the box above it names the scheme
            sketch.text(8, 0, entry.title, c.ink, backed=True)
        if len(path) > 1 and self.legend.shows("current"):
            sketch.marker(path[-1], 4.5, c.conditional, c.paper)

    def _draw_lags(self, side: int, sketch: Sketch) -> None:
        if self.entries:
            c, correlation = colours(), self.entries[side].autocorrelation
            curve = np.column_stack([np.arange(len(correlation)), correlation])
            sketch.pixel_line(sketch.pixels(np.vstack([[0, 0], curve, [len(curve) - 1, 0]])), None, tint(c.draws, 0.2))
            sketch.line(curve, pen(c.draws, 1.6))
            draw_level(sketch, 0, c.faint)
