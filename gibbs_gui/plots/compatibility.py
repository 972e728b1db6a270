"""The states that prove that conditionals have no joint, and the draws under each order of the sweep."""

from __future__ import annotations

from functools import partial

import numpy as np
from PySide6.QtCore import QSize

from gibbs_core.algebra.evaluate import Array
from gibbs_core.diagnose.orders import Orders
from gibbs_core.model.model import Model
from gibbs_core.target.alone.answer import Witness
from gibbs_core.target.alone.target import TypedTarget
from gibbs_gui.plots import marks
from gibbs_gui.plots.canvas import Canvas, describe_pair, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch, pen
from gibbs_gui.plots.legend import Entry
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint

_KEY = (Entry("exact", "exact contours", "contour"), Entry("draws", "draws", "dot", "draws"))
_ROOM_FOR_RATIOS = 45  # pixels along a side


def decided(frame: Frame | None) -> TypedTarget | None:
    """The frame's target, if it is conditionals alone and its `compatibility` has been worked out."""
    target = frame and frame.exact and frame.draws.target
    return target if isinstance(target, TypedTarget) else None


def draw_witness(sketch: Sketch, witness: Witness, pair: Array) -> None:
    """Over the nodes at these two addresses, if it is about them."""
    if set(pair.tolist()) != set(witness.nodes):
        return
    c, points = colours(), witness.states[pair].T
    pixels = sketch.pixels(points)
    if np.abs(pixels).max() > 30_000:
        return
    for start, end, move in zip(pixels, np.roll(pixels, -1, axis=0), witness.moves, strict=False):
        length, middle = np.hypot(*(end - start)), (start + end) / 2
        along = (end - start) / (length or 1)
        barb, words = 4 * along[::-1] * [1, -1], f"× {witness.shown(move.ratio)}"
        sketch.pixel_line(np.array([start, end]), pen(c.bad, 1.8))
        if length > 20:
            sketch.pixel_line(middle + np.array([barb - 4 * along, 4 * along, -barb - 4 * along]), pen(c.bad, 1.8))
        if len(points) == 4 and np.ptp(pixels, axis=0).min() > _ROOM_FOR_RATIOS:
            metrics, (right, below) = sketch.painter.fontMetrics(), middle > pixels.mean(axis=0)
            if along[0]:
                x, y = middle + np.array([-metrics.horizontalAdvance(words) / 2, metrics.ascent() + 6 if below else -9])
                sketch.text(x, y, words, c.ink, backed=True)
            else:
                sketch.text(middle[0] + (10 if right else -10), middle[1] + 4, words, c.ink, not right, backed=True)
    for point in points:
        sketch.marker(point, 3.5 if witness.moves else 5.5, c.bad, c.paper)


class ProofPlot(Canvas):
    key = "proof"

    def __init__(self) -> None:
        super().__init__("The states that prove that there is no joint")
        self.setToolTip("Each move multiplies a joint density by the number beside it, so they should multiply to 1")
        self.witness: Witness | None = None
        self._pair = np.zeros(2, int)

    def sizeHint(self) -> QSize:
        return QSize(280, 150)

    def add_plots(self) -> None:
        self.main = self.add_plot(0, 0, interactive=False)
        self._layer = Layer(self.main, self._draw)

    def show_witness(self, model: Model, witness: Witness) -> None:
        self.witness, self._pair = witness, np.sort(witness.nodes)
        for side, at in zip(("bottom", "left"), self._pair.tolist(), strict=True):
            self.main.getAxis(side).describe(model.graph.cells.label(at), bool(model.graph.ranges.integer[at]))
        across, up = (marks.extent(x) for x in witness.states[self._pair])
        set_range(self.main, settled((0, 0), across, 0.75), settled((0, 0), up, 0.3))
        self._layer.update()

    def _draw(self, sketch: Sketch) -> None:
        if witness := self.witness:
            draw_witness(sketch, witness, self._pair)


class OrderPlots(Canvas):
    key = "orders"

    def __init__(self) -> None:
        super().__init__("The draws under each order of the sweep")
        self.orders: Orders | None = None
        self.outlines: list[Array] = []
        self._dots: list[Array] = []
        self._refused: tuple[Witness, Array] | None = None
        self._layers: list[Layer] = []

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def add_plots(self) -> None:
        self.clouds = [self.add_plot(0, k, interactive=False) for k in range(3)]
        for k, plot in enumerate(self.clouds):
            plot.getAxis("left").setWidth(46)
            self.ci.layout.setColumnPreferredWidth(k, 100)
            self._layers.append(Layer(plot, partial(self._draw, k)))

    def show_orders(self, target: TypedTarget, pair: tuple[int, int], orders: Orders, outlines: list[Array]) -> None:
        """Chains that never settle are shown by their traces, in powers of ten if they go far."""
        model, witness = target.model, target.compatibility.witness
        self.orders, self.outlines = orders, outlines
        self._refused = (witness, model.recorded[list(pair)]) if witness and not witness.moves else None
        self.legend.name(_KEY[not outlines :])
        name, variables = model.names[pair[0]], [model.variables[i] for i in pair]
        self._dots = [marks.jittered(x.dots, variables) if orders.settle else x.trace for x in orders.limits]
        if not orders.settle and max(np.abs(dots[:, 1]).max() for dots in self._dots) > 1e6:
            self._dots = [np.column_stack([x[:, 0], np.log10(np.abs(x[:, 1]) + 1e-300)]) for x in self._dots]
            name = f"log₁₀ |{name}|"
        ends = np.quantile(np.vstack(self._dots), [0.002, 0.998] if orders.settle else [0, 1], axis=0).T
        across, (low, high) = (settled((0, 0), marks.extent(end)) for end in ends)
        for plot, layer in zip(self.clouds, self._layers, strict=True):
            if orders.settle:
                describe_pair(plot, model, pair, name)
            else:
                plot.getAxis("bottom").describe("sweep", integer=True, plain=True)
                plot.getAxis("left").describe(name, plain=True)
            set_range(plot, across, (low, high + (high - low) / 8))  # with room for the title
            layer.update()

    def _draw(self, k: int, sketch: Sketch) -> None:
        if self.orders:
            c = colours()
            if self.legend.shows("draws"):
                sketch.dots(self._dots[k], tint(c.draws, 0.4), 3)
            if self.legend.shows("exact"):
                marks.draw_outlines(sketch, self.outlines)
            if self._refused:
                draw_witness(sketch, *self._refused)
            sketch.text(8, 0, self.orders.limits[k].title, c.ink, backed=True)
