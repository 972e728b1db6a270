"""The running mean in its error band, the autocorrelation, and the ranks."""

from __future__ import annotations

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.plots import RANK_BINS
from gibbs_gui.plots.canvas import Canvas, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch, pen
from gibbs_gui.state.analyst import Analysis
from gibbs_gui.theme import colours, tint


def draw_level(sketch: Sketch, level: float, colour: str, words: str = "") -> None:
    y = sketch.pixels(np.array([0, level]))[1]
    sketch.pixel_line(np.array([[0, y], [sketch.box.width(), y]]), pen(colour, 1.0, Qt.PenStyle.DashLine))
    if words:
        sketch.text(sketch.box.width(), y - 6, words, colour, right=True, backed=True)


def titled(plot: pg.PlotItem, text: str) -> None:
    plot.setTitle(f"<b>{html.escape(text)}</b>", color=colours().ink, size="9pt", justify="left")
    plot.titleLabel.setMinimumWidth(0)
    plot.titleLabel.setMaximumWidth(4000)


class DiagnosticPlots(Canvas):
    def __init__(self) -> None:
        super().__init__("Running mean, autocorrelation and ranks")
        self.analysis: Analysis | None = None

    def add_plots(self) -> None:
        self.running = self.add_plot(0, 0, interactive=False, columns=2)
        self.lags = self.add_plot(1, 0, interactive=False)
        self.ranks = self.add_plot(1, 1, interactive=False)
        self.running.getAxis("bottom").setLogMode(True)
        for plot, x, y in (
            (self.running, "kept draws", "mean"),
            (self.lags, "lag", "correlation"),
            (self.ranks, "rank, %", "chain"),
        ):
            plot.getAxis("bottom").describe(x, integer=True, plain=True)
            plot.getAxis("left").describe(y, integer=plot is self.ranks, plain=True)
            plot.getAxis("left").setWidth(58)
        self._layers = [
            Layer(self.running, self._draw_running),
            Layer(self.lags, self._draw_lags),
            Layer(self.ranks, self._draw_ranks),
        ]
        self.show_analysis(None)

    def show_analysis(self, analysis: Analysis | None) -> None:
        self.analysis = analysis
        name = f" of {analysis.report.titles[analysis.chosen].partition(': ')[0][:30]}" if analysis else ""
        titled(self.running, f"Running mean{name}, with its Monte Carlo error (95%)")
        titled(self.lags, "Autocorrelation")
        titled(self.ranks, "Ranks: flat if chains agree")
        if analysis and (p := analysis.plots):
            later = slice(len(p.counts) // 3, None)
            reach = np.nan_to_num(np.minimum(p.errors[later], 6 * p.errors[-1]))
            values = [
                *(p.means[later] - reach),
                *(p.means[later] + reach),
                *([] if self._exact is None else [self._exact]),
            ]
            set_range(
                self.running,
                (0, np.log10(p.counts[-1])),
                settled(self.running.vb.viewRange()[1], (min(values), max(values))),
            )
            set_range(
                self.lags,
                (-0.5, len(p.autocorrelation) - 0.5),
                (min(-0.1, np.floor(p.autocorrelation.min() * 5) / 5), 1.05),
            )
            set_range(self.ranks, (0, 100), (0.55, len(p.ranks) + 0.55))
        for layer in self._layers:
            layer.update()

    def restyle(self) -> None:
        super().restyle()
        if self._plots:
            self.show_analysis(self.analysis)

    @property
    def _exact(self) -> float | None:
        return (
            self.analysis.exact_means.get(self.analysis.report.quantities[self.analysis.chosen].name)
            if self.analysis
            else None
        )

    def _draw_running(self, sketch: Sketch) -> None:
        c = colours()
        if self.analysis and (p := self.analysis.plots):
            x = np.log10(p.counts)
            if np.isfinite(p.errors).all():
                band = np.vstack(
                    [np.column_stack([x, p.means + p.errors]), np.column_stack([x, p.means - p.errors])[::-1]]
                )
                sketch.pixel_line(sketch.pixels(band), None, tint(c.draws, 0.18))
            sketch.line(np.column_stack([x, p.means]), pen(c.draws, 1.6))
            if self._exact is not None:
                draw_level(sketch, self._exact, c.ink, "exact")
        elif self.analysis and self.analysis.plotted:
            sketch.text(12, 24, "Not defined: there are too few draws, they do not vary, or some are undefined.")
        elif self.analysis:
            sketch.text(12, 24, "Working out the plots…")

    def _draw_lags(self, sketch: Sketch) -> None:
        if self.analysis and (p := self.analysis.plots):
            sketch.bars(
                _bars(np.arange(len(p.autocorrelation)), 0.36, 0, p.autocorrelation),
                tint(colours().draws, 0.85),
            )
            draw_level(sketch, 0, colours().faint)

    def _draw_ranks(self, sketch: Sketch) -> None:
        if self.analysis and self.analysis.frame.setup.settings.chains == 1:
            sketch.text(12, 24, "This needs two chains or more.")
        elif self.analysis and (p := self.analysis.plots):
            unit, width = 0.9 / max(p.ranks.max(), 1.5), 100 / RANK_BINS
            for chain, heights in enumerate(p.ranks):
                bars = _bars(
                    (np.arange(RANK_BINS) + 0.5) * width,
                    0.45 * width,
                    chain + 0.6,
                    chain + 0.6 + unit * heights,
                )
                sketch.bars(bars, tint(colours().chain(chain), 0.75))
                draw_level(sketch, chain + 0.6 + unit, colours().ink)


def _bars(centres: Array, half_width: float, foot: float, tops: Array) -> Array:
    return np.stack(
        [
            np.column_stack([centres - half_width, foot + 0 * tops]),
            np.column_stack([centres + half_width, tops]),
        ],
        axis=1,
    )
