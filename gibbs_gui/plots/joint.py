"""The main picture: draws over the exact contours, with each marginal beside its axis."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal

from gibbs_core.algebra.evaluate import Array
from gibbs_core.model.model import Model
from gibbs_core.summarise.snapshot import Snapshot
from gibbs_gui.plots import marks
from gibbs_gui.plots.canvas import Canvas, Range, describe_pair, set_range, settled
from gibbs_gui.plots.layer import Layer, Sketch, rgb
from gibbs_gui.plots.legend import Entry
from gibbs_gui.plots.move import draw_conditional, draw_move
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint

_SHADED_FROM = 3_000


@dataclass(frozen=True)
class Zoom:
    fit: str | None
    ranges: tuple[Range, Range]


class JointPlot(Canvas):
    """With one variable, the histogram takes the middle and the chain moves along its foot."""

    key = "scatter"
    clicked = Signal(dict)

    def __init__(self) -> None:
        super().__init__("Scatter plot of the draws")
        self.top = self.add_plot(0, 0, ("left",), interactive=False)
        self.main = self.add_plot(1, 0)
        self.side = self.add_plot(1, 1, ("bottom",), interactive=False)
        for plot, side in ((self.top, "left"), (self.side, "bottom")):
            plot.getAxis(side).setOpacity(0)  # there only to line the panels up
            plot.getAxis(side).setTicks([])
        self.top.getAxis("left").setWidth(58)
        self.main.getAxis("left").setWidth(58)
        self.main.getAxis("bottom").setHeight(42)
        self.side.getAxis("bottom").setHeight(42)
        self.main.vb.sigRangeChanged.connect(self._align)
        self.main.vb.sigRangeChangedManually.connect(self._leave_range)
        self.scene().sigMouseClicked.connect(self._click)
        self.frame: Frame | None = None
        self.fit: str | None = "all"  # or "target", or None once the user has zoomed
        self._phase = 1.0
        self._shading = Layer(self.main, self._draw_shading)
        self._still = Layer(self.main, self._draw_still, cached=True)
        self._moving = Layer(self.main, self._draw_moving)
        self._margins = [Layer(self.top, self._draw_top), Layer(self.side, self._draw_side)]
        self._still_key: object = None
        self._awaited: tuple[Model, tuple[int, int], Zoom] | None = None
        self.legend.changed.connect(self._follow_layers)

    def show_frame(self, frame: Frame) -> None:
        old, self.frame, s = self.frame, frame, frame.snapshot
        if old is None or old.setup.model is not frame.setup.model or old.snapshot.view.pair != s.view.pair:
            self._lay_out(frame)
        self._name_layers(frame)
        if self.fit:
            self._fit(s, afresh=False)
        for axis, plot in enumerate((self.top, self.side)):
            top = marks.histogram_top(s.histograms[axis], s.truth.marginals[axis])
            wanted = 0, settled(plot.vb.viewRange()[1 - axis], (0, top * 1.03), 0.12, 1.45)[1]
            set_range(plot, *((wanted, None) if axis else (None, wanted)))
        key = frame.setup, s.view.pair, s.dots.shape, s.burn_in_dots.shape, id(s.truth), _dot_alpha(s)
        if key != self._still_key:
            self._still_key = key
            self._still.update()
        for layer in (self._shading, self._moving, *self._margins):
            layer.update()

    def animate(self, phase: float) -> None:
        if phase != self._phase:
            self._phase = phase
            self._moving.update()

    def fit_to(self, what: str) -> None:
        self.fit = what
        if self.frame:
            self._fit(self.frame.snapshot, afresh=True)

    def commands(self) -> dict[str, Callable[[], None]]:
        return {"Fit everything": partial(self.fit_to, "all"), "Zoom to the target": partial(self.fit_to, "target")}

    def set_equal(self, equal: bool) -> None:
        super().set_equal(equal)
        if self.fit:
            self.fit_to(self.fit)

    def zoom(self, model: Model, pair: tuple[int, int]) -> Zoom | None:
        """None if this pair has not been on show."""
        if self._awaited and self._awaited[:2] == (model, pair):
            return self._awaited[2]
        if self.frame is None or (self.frame.setup.model, self.frame.snapshot.view.pair) != (model, pair):
            return None
        x, y = ((float(low), float(high)) for low, high in self.main.vb.viewRange())
        return Zoom(self.fit, (x, y))

    def return_to(self, model: Model, pair: tuple[int, int], zoom: Zoom) -> None:
        """Takes effect with the first frame of this pair."""
        self._awaited = model, pair, zoom

    def restyle(self) -> None:
        super().restyle()
        self._still.update()

    @property
    def _single(self) -> bool:
        return self.frame is not None and len(set(self.frame.snapshot.view.pair)) == 1

    def _name_layers(self, frame: Frame) -> None:
        s, chains = frame.snapshot, frame.setup.settings.chains
        exact = "exact contours" if s.truth.outlines else "exact"
        entries = [
            Entry("exact", exact, "contour" if s.truth.outlines else "line"),
            Entry("path", "path", "line", "faint" if s.burning else _path_colour(s)),
            Entry("current", "current draw", "dot", "conditional"),
            Entry("conditional", "conditional", "line", "conditional"),
            Entry("burn-in", "burn-in", "bar" if self._single else "dot", "burn_in"),
            Entry("draws", "kept draws", "bar", "draws")
            if self._single
            else Entry("draws", "kept draws" if chains == 1 else "kept draws, by chain", "dot", range(chains)),
            *([Entry("rejected", "rejected", "cross", "conditional")] if len(s.rejections) else []),
            *([] if self._single else [Entry("histograms", "histograms")]),
        ]
        present = {
            "exact": s.truth.outlines or any(s.truth.marginals),
            "path": s.paths.shape[1] > 1,
            "current": s.view.steps or s.step,
            "conditional": s.step,
            "burn-in": s.burning and s.count if self._single else s.burn_in_dots.size,
            "draws": not s.burning,
        }
        self.legend.name(entries, [layer for layer, there in present.items() if not there])

    def _follow_layers(self) -> None:
        margins = not self._single and self.legend.shows("histograms")
        self.top.setVisible(margins)
        self.side.setVisible(margins)
        self.ci.layout.setRowFixedHeight(0, 62 * margins)
        self.ci.layout.setColumnFixedWidth(1, 66 * margins)
        if self.frame and self.fit:
            self._fit(self.frame.snapshot, afresh=False)

    def _lay_out(self, frame: Frame) -> None:
        variables = [frame.setup.model.variables[i] for i in frame.snapshot.view.pair]
        describe_pair(self.main, variables, "probability" if variables[0].domain.integer else "density")
        self.fit = "all"
        self.offer_equal_axes(*([] if self._single else [self.main]))  # which fits the axes afresh
        if self._awaited and self._awaited[:2] == (frame.setup.model, frame.snapshot.view.pair):
            self.fit = self._awaited[2].fit
            set_range(self.main, *self._awaited[2].ranges)
            self._awaited = None

    def _fit(self, s: Snapshot, afresh: bool) -> None:
        ranges = []
        for axis, now in enumerate(self.main.vb.targetRange()):
            wanted = marks.target_range(s, axis)
            if self.fit == "all":
                with_starts = marks.extent(wanted, s.starts[:, axis])
                near = s.count < 200 or with_starts[1] - with_starts[0] < 5 * (wanted[1] - wanted[0])
                if near and self._shows_start(s):
                    wanted = with_starts
                if s.step:
                    wanted = marks.extent(wanted, s.paths[:, -8:, axis], s.step.after[[s.view.pair[axis]]])
                    wanted = marks.extent(wanted, marks.conditional_bulk(s, axis))
            ranges.append(settled((0, 0) if afresh else now, wanted))
        if self._single:
            top = marks.histogram_top(s.histograms[0], s.truth.marginals[0])
            ranges[1] = settled((0, 0) if afresh else self.main.vb.viewRange()[1], (0, top))
        set_range(self.main, *ranges)

    def _shows_start(self, s: Snapshot) -> bool:
        return s.burning or self.legend.shows("burn-in")

    def _align(self) -> None:
        x, y = self.main.vb.viewRange()
        set_range(self.top, x=x)
        set_range(self.side, y=y)

    def _leave_range(self) -> None:
        self.fit = None

    def _click(self, event: Any) -> None:
        position = event.scenePos()
        if (
            self.frame
            and event.button() == Qt.MouseButton.LeftButton
            and self.main.vb.sceneBoundingRect().contains(position)
        ):
            point, start = self.main.vb.mapSceneToView(position), {}
            values = zip(self.frame.snapshot.view.pair, (point.x(), point.y()), self.main.vb.viewRange(), strict=True)
            for i, value, (low, high) in reversed(list(values)):
                variable = self.frame.setup.model.variables[i]
                start[variable.name] = float(
                    round(value, 0 if variable.domain.integer else 2 - int(np.floor(np.log10(high - low))))
                )
            self.clicked.emit(start)

    def _on_plot(self, points: Array) -> Array:
        return points * [1, 0] if self._single else points

    def _draw_shading(self, sketch: Sketch) -> None:
        if self.frame is None:
            return
        s = self.frame.snapshot
        if self._single:
            self._draw_histogram(sketch, s, 0)
        elif s.count > _SHADED_FROM and self.legend.shows(_counted(s)):
            c, (x, y) = colours(), s.bins
            opacity = s.shading * (0.92 * min(math.log10(s.count / _SHADED_FROM) / 1.3, 1))
            corners = np.array([[x.low, y.low], [x.high, y.high]])
            sketch.image(rgb(c.burn_in if s.burning else c.draws), opacity, corners, not (x.integer or y.integer))

    def _draw_still(self, sketch: Sketch) -> None:
        if self.frame is None:
            return
        s, c = self.frame.snapshot, colours()
        variables = [self.frame.setup.model.variables[i] for i in s.view.pair]
        size = 5.5 if s.dots[..., 0].size < 300 else 4 if s.dots[..., 0].size < 1500 else 3
        if not self._single:
            for points in s.burn_in_dots[:64] if self.legend.shows("burn-in") else ():
                sketch.dots(marks.jittered(points, variables), tint(c.burn_in, 0.8), size)
            for chain in range(min(len(s.dots), len(c.chains))) if self.legend.shows("draws") else ():
                points = s.dots[chain :: len(c.chains)].swapaxes(0, 1).reshape(-1, 2)
                sketch.dots(marks.jittered(points, variables), tint(c.chain(chain), _dot_alpha(s)), size)
        if self.legend.shows("exact"):
            marks.draw_outlines(sketch, s.truth.outlines)

    def _draw_moving(self, sketch: Sketch) -> None:
        if self.frame is None:
            return
        s, c = self.frame.snapshot, colours()
        paths, pair = self._on_plot(s.paths), list(s.view.pair)
        shows, skipped = self.legend.shows, 0 if self._shows_start(s) else s.path_burn_in
        for chain, path in enumerate(paths):
            if shows("path"):
                colour = c.ink if _path_colour(s) == "ink" else c.chain(chain)
                marks.draw_path(sketch, path[skipped:], colour, s.path_burn_in - skipped, 1.6 if s.step else 1.0)
            if self._shows_start(s):
                marks.draw_start(sketch, self._on_plot(s.starts[chain]), label=chain == 0)
            if chain and shows("current"):
                sketch.marker(path[-1], 4, c.chain(chain), c.paper)
        if shows("rejected"):
            marks.draw_rejections(sketch, self._on_plot(s.rejections))
        here = paths[0, -1]
        if step := s.step:
            axis = pair.index(step.variables[0]) if len(step.variables) == 1 and step.variables[0] in pair else None
            before, after = (self._on_plot(state[pair]) for state in (step.before, step.after))
            phase = self._phase if s.view.in_flight else 1.0
            if shows("conditional"):
                draw_conditional(sketch, step, before, axis, phase, self._single)
            here = draw_move(sketch, step, before, after, axis, phase, shows("path"))
        if (s.view.steps or s.step) and shows("current"):
            sketch.marker(here, 5.5, c.conditional, c.paper)
        if self.frame.setup.prepared.guessed:
            marks.draw_guessed(sketch)

    def _draw_top(self, sketch: Sketch) -> None:
        if self.frame:
            self._draw_histogram(sketch, self.frame.snapshot, 0)

    def _draw_side(self, sketch: Sketch) -> None:
        if self.frame:
            self._draw_histogram(sketch, self.frame.snapshot, 1)

    def _draw_histogram(self, sketch: Sketch, s: Snapshot, axis: int) -> None:
        if self.legend.shows(_counted(s)):
            marks.draw_histogram(sketch, s.histograms[axis], s.burning, flip=axis == 1)
        if (marginal := s.truth.marginals[axis]) and self.legend.shows("exact"):
            marks.draw_marginal(sketch, marginal, flip=axis == 1)


def _counted(s: Snapshot) -> str:
    """The layer that the histograms and the shading belong to."""
    return "burn-in" if s.burning else "draws"


def _path_colour(s: Snapshot) -> str | range:
    """A lone chain's path would be lost among many draws of its own colour."""
    return range(len(s.paths)) if len(s.paths) > 1 or s.count < 500 else "ink"


def _dot_alpha(s: Snapshot) -> float:
    """The dots give way to the shading."""
    return (
        0.75
        if s.count < 300
        else 0.55
        if s.count < 1500
        else 0.4
        if s.count < 20_000
        else 0.22
        if s.count < 200_000
        else 0.1
    )
