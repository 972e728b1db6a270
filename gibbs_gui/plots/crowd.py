"""The cloud of many chains, and its distance from the target."""

from __future__ import annotations

import numpy as np

from gibbs_core.diagnose.crowd import Crowd
from gibbs_gui.plots import marks
from gibbs_gui.plots.canvas import Canvas, describe_pair, set_range, settled
from gibbs_gui.plots.diagnostics import draw_level
from gibbs_gui.plots.layer import Layer, Sketch, pen
from gibbs_gui.plots.legend import Entry
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint


class CrowdPlots(Canvas):
    key = "crowd"

    def __init__(self) -> None:
        super().__init__("Many chains, and their distance from the target")
        self.frame: Frame | None = None
        self.crowd: Crowd | None = None
        self.sweep = 0.0
        self._layers: list[Layer] = []

    def add_plots(self) -> None:
        self.cloud = self.add_plot(0, 0)
        self.distance = self.add_plot(1, 0, interactive=False)
        self.ci.layout.setRowFixedHeight(1, 140)
        self.distance.getAxis("left").setLogMode(True)
        self.distance.getAxis("left").describe("distance", plain=True)
        self.distance.getAxis("bottom").describe("sweep", integer=True, plain=True)
        for plot in (self.cloud, self.distance):
            plot.getAxis("left").setWidth(58)
        self.offer_equal_axes(self.cloud)
        self._layers = [Layer(self.cloud, self._draw_cloud), Layer(self.distance, self._draw_distance)]

    def show_crowd(self, frame: Frame, crowd: Crowd | None) -> None:
        self.frame, self.crowd, s = frame, crowd, frame.snapshot
        describe_pair(self.cloud, frame.setup.model, s.view.pair, "chain")
        entries = [Entry("exact", "exact", "contour"), Entry("draws", "one chain's draw", "dot", "draws")]
        self.legend.name(entries, [] if s.truth.outlines else ["exact"])
        for layer in self._layers:
            layer.update()
        if crowd:
            ranges = [marks.extent(marks.target_range(s, k), crowd.bounds[k]) for k in (0, 1)]
            if len(set(s.view.pair)) == 1:
                ranges[1] = (0, crowd.points.shape[1])
            set_range(self.cloud, *(settled((0, 0), r) for r in ranges))
            if np.isfinite(crowd.distance).all():
                set_range(
                    self.distance,
                    (0, len(crowd.distance) - 1),
                    (np.log10(crowd.noise) - 0.7, np.log10(max(crowd.distance.max(), 1)) + 0.2),
                )

    def show_sweep(self, sweep: float) -> None:
        for layer in self._layers if sweep != self.sweep else ():
            layer.update()
        self.sweep = sweep

    def _draw_cloud(self, sketch: Sketch) -> None:
        if self.frame is None or self.crowd is None:
            return
        s, points = self.frame.snapshot, self.crowd.points
        shown = marks.jittered(self.crowd.at(self.sweep), [self.frame.setup.model.variables[i] for i in s.view.pair])
        if len(set(s.view.pair)) == 1:
            shown = np.column_stack([shown[:, 0], np.arange(len(shown))])
        if self.legend.shows("draws"):
            sketch.dots(shown, tint(colours().draws, 0.4), 3.5)
        if self.legend.shows("exact"):
            marks.draw_outlines(sketch, s.truth.outlines)
        if len(set(s.view.pair)) == 2:
            marks.draw_start(sketch, points[0, 0])
        if self.frame.setup.prepared.guessed:
            marks.draw_guessed(sketch)

    def _draw_distance(self, sketch: Sketch) -> None:
        if self.crowd is None:
            return
        if not np.isfinite(self.crowd.distance).all():
            sketch.text(12, 24, "There is no target to measure the distance from.")
            return
        c = colours()
        curve = np.column_stack([np.arange(len(self.crowd.distance)), np.log10(np.maximum(self.crowd.distance, 1e-9))])
        done = min(int(self.sweep), len(curve) - 1)
        draw_level(sketch, np.log10(self.crowd.noise), c.faint, "chance alone")
        sketch.line(curve, pen(tint(c.draws, 0.25), 1.0))
        sketch.line(curve[: done + 1], pen(c.draws, 2.0))
        sketch.marker(curve[done], 4.5, c.draws, c.paper)
