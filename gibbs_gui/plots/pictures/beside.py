"""Two chains' pictures of the data at the same sweep, above the log joint density of each."""

from __future__ import annotations

from functools import partial

import numpy as np

from gibbs_core.picture.sweeps import Sweeps
from gibbs_gui.plots.canvas import Canvas, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch, pen
from gibbs_gui.plots.legend import Entry
from gibbs_gui.plots.pictures.paint import dot_size, draw_mark
from gibbs_gui.theme import colours, tint

_SPANS = (30, 100)  # sweeps that the traces show at first


class PicturesBeside(Canvas):
    key = "compared pictures"

    def __init__(self) -> None:
        super().__init__("Two schemes' pictures of the data, side by side")
        self.sides: list[Sweeps] = []
        self.sweep = 0
        self._layers: list[Layer] = []

    def add_plots(self) -> None:
        self.pictures = [self.add_plot(0, side, interactive=False) for side in (0, 1)]
        self.trace = self.add_plot(1, 0, interactive=False, columns=2)
        self.trace.getAxis("bottom").describe("", integer=True, plain=True)
        self.ci.layout.setRowFixedHeight(1, 112)
        self.ci.layout.setHorizontalSpacing(22)
        self._layers = [Layer(plot, partial(self._draw_picture, side)) for side, plot in enumerate(self.pictures)]
        self._layers.append(Layer(self.trace, self._draw_traces))
        for side, plot in enumerate(self.pictures):
            self.ci.layout.setColumnPreferredWidth(side, 100)
            plot.getAxis("bottom").setHeight(42)
            plot.vb.sigResized.connect(self._fit)
        self.show_sides(self.sides)

    def show_sides(self, sides: list[Sweeps]) -> None:
        self.sides = sides
        names = (f"{place}: {side.title}" for place, side in zip(("left", "right"), sides, strict=False))
        self.legend.name([Entry(f"trace {k}", name, "line", range(k, k + 1)) for k, name in enumerate(names)])
        if self._layers and sides:
            self.trace.getAxis("left").describe(sides[0].joint, plain=True)
            for plot, picture in zip(self.pictures, (side.picture for side in sides), strict=True):
                for axis, scale in (("bottom", picture.x), ("left", picture.y)):
                    plot.showAxis(axis, not picture.square)
                    plot.getAxis(axis).describe(scale.title, scale.integer, plain=True)
                    plot.getAxis(axis).setTicks([list(scale.ticks.items())] if scale.ticks else None)
        self._fit()

    def show_sweep(self, sweep: int) -> None:
        if sweep != self.sweep:
            self.sweep = sweep
            self._fit()

    def _fit(self) -> None:
        """Both pictures have the data's own scales, which hold still."""
        if self._layers and self.sides:
            picture, last = self.sides[0].picture, len(self.sides[0].marks) - 1
            ranges = np.array([settled((0, 0), (low, high), 0.05) for low, high in self.sides[0].corners.T])
            for plot in self.pictures:
                room = np.maximum([plot.vb.width(), plot.vb.height()], 1)
                spare = (np.ptp(ranges, axis=1) / room).max() * room - np.ptp(ranges, axis=1)
                set_range(plot, *map(tuple, (ranges + np.outer(spare * picture.square, [-0.5, 0.5])).tolist()))
            span = min(next((span for span in _SPANS if self.sweep <= span), last), last)
            # A start may be far less likely than all that follows it.
            heights = np.concatenate([side.log_joints[1 : span + 1] for side in self.sides])
            heights = heights[np.isfinite(heights)]
            set_range(self.trace, (0, span), settled((0, 0), (heights.min(), heights.max())) if heights.size else None)
        for layer in self._layers:
            layer.update()

    def _draw_picture(self, side: int, sketch: Sketch) -> None:
        if self.sides:
            own = self.sides[side]
            marks = [*own.picture.ground, *own.marks[min(self.sweep, len(own.marks) - 1)]]
            size = dot_size(sketch, max((len(mark.points) for mark in marks if mark.form == "dots"), default=0))
            for mark in marks:
                draw_mark(sketch, mark, 1.0, size)

    def _draw_traces(self, sketch: Sketch) -> None:
        """What is still to come is faint."""
        c = colours()
        for k, side in enumerate(self.sides):
            if self.legend.shows(f"trace {k}"):
                line = np.column_stack([np.arange(len(side.log_joints)), side.log_joints])
                sketch.line(line, pen(tint(c.chain(k), 0.25)))
                sketch.line(line[: self.sweep + 1], pen(c.chain(k), 1.8))
                sketch.marker(line[min(self.sweep, len(line) - 1)], 3.5, c.conditional, c.paper)
