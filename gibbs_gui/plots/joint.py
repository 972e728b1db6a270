"""The main picture: draws over the exact contours, with each marginal beside its axis."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import Qt, Signal

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure
from gibbs_core.model.model import Model
from gibbs_core.summarise.snapshot import PATH_SWEEPS, Snapshot
from gibbs_core.summarise.step import Step
from gibbs_gui.plots import marks
from gibbs_gui.plots.canvas import Canvas, Range, describe_pair, set_range, settled
from gibbs_gui.plots.compatibility import decided, draw_witness
from gibbs_gui.plots.layer import Layer, Sketch, rgb
from gibbs_gui.plots.legend import Entry
from gibbs_gui.plots.move import draw_conditional, draw_move
from gibbs_gui.state.setup import Frame
from gibbs_gui.theme import colours, tint

_SHADED_FROM = 3_000
# The least share of an axis for the target: as the chain walks in, and later with a start that was set or drawn.
_LEGIBLE, _BESIDE_SET, _BESIDE_DRAWN = 0.15, 0.4, 0.6
_WALK_SWEEPS = 2 * PATH_SWEEPS  # up to which the walk in is the subject of a picture


@dataclass(frozen=True)
class Zoom:
    fit: str | None
    ranges: tuple[Range, Range]


_NO_JOINT = "No joint has these conditionals"


class JointPlot(Canvas):
    """With one variable, the histogram takes the middle and the chain moves along its foot.

    `fit` is the framing. "all" has the start too, unless that would leave the target small, and "everything" has it
    regardless. "walk" closes in as the chain arrives, and "target" is the target alone. None is the user's own zoom.
    """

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
        self.main.getAxis("bottom").setHeight(42)
        self.side.getAxis("bottom").setHeight(42)
        self.main.vb.sigRangeChanged.connect(self._align)
        self.main.vb.sigRangeChangedManually.connect(self._leave_range)
        self.scene().sigMouseClicked.connect(self._click)
        self.frame: Frame | None = None
        self.fit: str | None = "all"
        self._phase = 1.0
        self._rejects = False  # whether this sampler has been seen to, so that its key keeps still
        self._shading = Layer(self.main, self._draw_shading)
        self._still = Layer(self.main, self._draw_still, cached=True)
        self._moving = Layer(self.main, self._draw_moving)
        self._margins = [Layer(self.top, self._draw_top), Layer(self.side, self._draw_side)]
        self._still_key: object = None
        self._awaited: tuple[Model, tuple[int, int], Zoom] | None = None
        self.legend.changed.connect(self._follow_layers)
        self.ci.geometryChanged.connect(self._size_margins)

    def show_frame(self, frame: Frame) -> None:
        old, self.frame, s = self.frame, frame, frame.snapshot
        if old is None or old.setup.model is not frame.setup.model or old.snapshot.view.pair != s.view.pair:
            self._lay_out(frame)
        same = old is not None and old.setup.prepared is frame.setup.prepared
        self._rejects = len(s.rejections) > 0 or (self._rejects and same)
        self._name_layers()
        if self.fit:
            self._fit(s, afresh=False)
        for axis, plot in enumerate((self.top, self.side)):
            top = marks.histogram_top(s.histograms[axis], marks.marginal_of(s, axis))
            wanted = 0, settled(plot.vb.viewRange()[1 - axis], (0, top * 1.03), 0.12, 1.45)[1]
            set_range(plot, *((wanted, None) if axis else (None, wanted)))
        key = frame.setup, s.view.pair, s.dots.shape, s.burn_in_dots.shape, id(s.truth), id(s.rough), _dot_alpha(s)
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
        return {
            "Fit everything": partial(self.fit_to, "everything"),
            "Zoom to the target": partial(self.fit_to, "target"),
        }

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """It frames the target, unless the user chose the framing or the chain has only just walked in."""
        fit, ranges = self.fit, self.main.vb.targetRange()
        if fit == "all" and self.frame and self.frame.snapshot.sweep > _WALK_SWEEPS:
            self.fit_to("target")
        try:
            with super().exporting():
                self._name_layers()
                yield
        finally:
            self._name_layers()
            self.fit = fit
            set_range(self.main, *ranges)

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

    def _name_layers(self) -> None:
        """A still picture lists the conditional only if this step draws one. On screen, that would flicker."""
        if self.frame is None:
            return
        s, chains = self.frame.snapshot, self.frame.setup.settings.chains
        still = self.legend.exporting and self.fit != "walk"
        whole = any(marginal and marginal.integer for marginal in s.truth.marginals)
        contours = s.truth.outlines and not whole
        exact = "exact contours" if contours else "exact"
        known = s.truth.outlines or any(s.truth.marginals)
        rough = s.rough.outlines or any(map(s.rough.marginals.get, s.view.pair))
        entries = [
            *([Entry("exact", exact, "contour" if contours else "line", brief="exact")] if known else []),
            *([Entry("rough", "rough target (trial run)", "dash", "faint", "trial run")] if rough else []),
            Entry("path", "path", "line", "faint" if s.burning else _path_colour(s)),
            Entry("current", "current draw", "dot", "conditional"),
            Entry("conditional", "conditional", "line", "ink" if s.acceptance else "conditional"),
            *([Entry("conditional", "proposal", "band", "conditional")] if s.acceptance else []),
            Entry("burn-in", "burn-in", "bar" if self._single else "dot", "burn_in"),
            Entry("draws", "kept draws", "bar", "draws")
            if self._single
            else Entry("draws", "kept draws" if chains == 1 else "kept draws, by chain", "dot", range(chains), "kept"),
            *([Entry("rejected", "rejected", "cross", "conditional")] if self._rejects else []),
            *([] if self._single else [Entry("histograms", "histograms")]),
        ]
        present = {
            "path": s.paths.shape[1] > 1,
            "current": s.view.steps or s.step,
            "conditional": s.step and (not still or s.step.view.rings or _axis_of(s.step, s) is not None),
            "burn-in": s.burning and s.count if self._single else s.burn_in_dots.size,
            "draws": not s.burning,
        }
        self.legend.name(entries, [layer for layer, there in present.items() if not there])

    def _follow_layers(self) -> None:
        self._size_margins()
        if self.frame and self.fit:
            self._fit(self.frame.snapshot, afresh=False)

    def _size_margins(self) -> None:
        """The histograms give way in a small plot."""
        shown = not self._single and self.legend.shows("histograms")
        depth = round(min(0.15 * self.ci.height(), 0.12 * self.ci.width(), 72)) if shown else 0
        self.top.setVisible(shown)
        self.side.setVisible(shown)
        self.ci.layout.setRowFixedHeight(0, depth)
        self.ci.layout.setColumnFixedWidth(1, depth)

    def _lay_out(self, frame: Frame) -> None:
        model, (x, y) = frame.setup.model, frame.snapshot.view.pair
        describe_pair(self.main, model, (x, y), "probability" if model.variables[x].domain.integer else "density")
        for plot in (self.top, self.main):
            plot.getAxis("left").setWidth(90 if model.levels(y).labels else 58)
        self.fit = "all"
        self.offer_equal_axes(*([] if self._single else [self.main]))  # which fits the axes afresh
        if self._awaited and self._awaited[:2] == (frame.setup.model, frame.snapshot.view.pair):
            self.fit = self._awaited[2].fit
            set_range(self.main, *self._awaited[2].ranges)
            self._awaited = None

    def _fit(self, s: Snapshot, afresh: bool) -> None:
        ranges = [marks.target_range(s, axis) for axis in (0, 1)]
        if self.fit != "target":
            whole = [marks.extent(ranges[axis], s.starts[:, axis]) for axis in (0, 1)]
            share = min(
                (high - low) / (top - foot or 1) for (low, high), (foot, top) in zip(ranges, whole, strict=True)
            )
            ranges = whole if self._frames_start(s, share) else ranges
            if s.step:
                latest, after = s.paths[0, -5 if self.fit == "walk" else -8 :], s.step.after[list(s.view.pair)]
                ranges = [
                    marks.extent(ranges[k], latest[:, k], after[[k]], marks.conditional_bulk(s, k)) for k in (0, 1)
                ]
        if self._single:
            ranges[1] = 0, marks.histogram_top(s.histograms[0], marks.marginal_of(s, 0))
        now = [(0, 0)] * 2 if afresh else self.main.vb.targetRange()
        set_range(self.main, *map(settled, now, ranges))

    def _frames_start(self, s: Snapshot, share: float) -> bool:
        """`share` is how much of an axis the target would then have. A start that the user chose is watched in."""
        if self.fit == "everything" or (self.fit == "walk" and not s.view.steps):
            return True
        if self.fit == "walk" or not self._shows_start(s):
            return False
        assert self.frame is not None
        chosen, model = bool(self.frame.setup.settings.first_start), self.frame.setup.model
        if s.count >= 200:
            return share > (
                _BESIDE_SET if chosen or model.variables[s.view.pair[0]].start is not None else _BESIDE_DRAWN
            )
        return share > _LEGIBLE or chosen or not all(marks.marginal_of(s, axis) for axis in (0, 1))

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
            for chain, part in marks.in_turns(min(len(s.dots), len(c.chains))) if self.legend.shows("draws") else ():
                points = s.dots[chain :: len(c.chains)].swapaxes(0, 1).reshape(-1, 2)
                sketch.dots(marks.jittered(points, variables)[part], tint(c.chain(chain), _dot_alpha(s)), size)
        if self.legend.shows("exact"):
            marks.draw_outlines(sketch, s.truth.outlines)
        for line in s.rough.outlines if self.legend.shows("rough") else ():
            sketch.line(line, marks.rough_pen())

    def _draw_moving(self, sketch: Sketch) -> None:
        if self.frame is None:
            return
        s, c = self.frame.snapshot, colours()
        paths, pair = self._on_plot(s.paths), list(s.view.pair)
        shows, skipped = self.legend.shows, 0 if self._shows_start(s) else s.path_burn_in
        for chain, path in enumerate(paths):
            if shows("path") and not (chain and _path_colour(s) == "ink"):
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
            axis = _axis_of(step, s)
            before, after = (self._on_plot(state[pair]) for state in (step.before, step.after))
            phase = self._phase if s.view.in_flight else 1.0
            if shows("conditional"):
                draw_conditional(sketch, step, before, axis, phase, self._single)
            here = draw_move(sketch, step, before, after, axis, phase, shows("path"))
        if (s.view.steps or s.step) and shows("current"):
            sketch.marker(here, 5.5, c.conditional, c.paper)
        self._draw_notes(sketch, self.frame)

    def _draw_notes(self, sketch: Sketch, frame: Frame) -> None:
        s = frame.snapshot
        if self.fit and self._shows_start(s):
            where = ", ".join(figure(value, 3) for value in s.starts[0, : 1 if self._single else 2])
            marks.point_to_start(sketch, self._on_plot(s.starts[0]), f"start ({where})" if s.count < 200 else "start")
        if frame.setup.prepared.guessed:
            marks.draw_guessed(sketch)
        elif (target := decided(frame)) and (found := target.compatibility).compatible is not True:
            if found.witness:
                draw_witness(sketch, found.witness, target.model.recorded[list(s.view.pair)])
            words = "It could not be decided whether there is a joint" if found.compatible is None else _NO_JOINT
            sketch.text(8, 16, words, colours().bad, backed=True)
        elif target:
            if not (s.view.steps or s.step):  # the verdict says so from then on, and the draws need the room
                sketch.text(8, 16, "These conditionals have a joint", backed=True)
        elif not (s.view.steps or s.step or marks.marginal_of(s, 0) or marks.marginal_of(s, 1)):
            sketch.text(8, 16, _why_blank(frame))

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
        if (marginal := s.rough.marginals.get(s.view.pair[axis])) and self.legend.shows("rough"):
            marks.draw_rough_marginal(sketch, marginal, flip=axis == 1)


def _why_blank(frame: Frame) -> str:
    if frame.exact is None:
        return "Working out the target…"
    return "No target: the integral is not finite" if frame.exact.diverges else "The draws will show the target"


def _axis_of(step: Step, s: Snapshot) -> int | None:
    """That of the one variable being drawn, if it is plotted."""
    plotted = len(step.variables) == 1 and step.variables[0] in s.view.pair
    return s.view.pair.index(step.variables[0]) if plotted else None


def _counted(s: Snapshot) -> str:
    """The layer that the histograms and the shading belong to."""
    return "burn-in" if s.burning else "draws"


def _path_colour(s: Snapshot) -> str | range:
    """Among many draws a path of their own colour is lost, and several make a tangle. Only the first is then drawn."""
    return range(len(s.paths)) if s.burning or s.count < 500 else "ink"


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
