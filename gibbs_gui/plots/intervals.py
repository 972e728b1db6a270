"""An interval for each element of an array, side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gibbs_core.summarise.intervals import Intervals
from gibbs_gui.plots.canvas import Canvas, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch, pen
from gibbs_gui.theme import colours, tint


class IntervalPlot(Canvas):
    def __init__(self) -> None:
        super().__init__("Intervals of an array")
        self.intervals: Intervals | None = None

    def add_plots(self) -> None:
        self.main = self.add_plot(0, 0, interactive=False)
        self.main.getAxis("left").setWidth(58)
        self._layer = Layer(self.main, self._draw)

    def show_intervals(self, array: str, names: Sequence[str], intervals: Intervals | None) -> None:
        self.intervals = intervals
        indices = [names[i].partition("[")[2][:-1] for i in intervals.variables] if intervals else []
        self.main.getAxis("left").describe(array)
        self.main.getAxis("bottom").describe("element", True, indices, plain=True)
        if intervals and (finite := intervals.quantiles[np.isfinite(intervals.quantiles)]).size:
            heights = settled(self.main.vb.viewRange()[1], (finite.min(), finite.max()), slack=1.3)
            set_range(self.main, (-0.7, len(indices) - 0.3), heights)
        self._layer.update()

    def _draw(self, sketch: Sketch) -> None:
        if self.intervals is None:
            return
        c, quantiles = colours(), self.intervals.quantiles
        places, room = np.arange(quantiles.shape[1]), sketch.box.width() / quantiles.shape[1]
        points = np.stack([np.broadcast_to(places, quantiles.shape), quantiles], axis=-1).swapaxes(0, 1)
        roomy = room > 6  # wide, smooth lines are slow, and would run together
        sketch.segments(points[:, [0, 4]], pen(tint(c.draws, 0.8 if roomy else 0.3), 1.5 if roomy else 1), roomy)
        sketch.segments(points[:, [1, 3]], pen(c.draws, min(room / 2, 6) if roomy else 1), roomy)
        sketch.dots(points[:, 2], tint(c.ink, 1.0), float(np.clip(round(room / 1.5), 2, 9)))
