"""One update, animated: the line that the chain may move along, the conditional on it, and then the move."""

from __future__ import annotations

import numpy as np
from PySide6.QtCore import Qt

from gibbs_core.algebra.evaluate import Array
from gibbs_core.summarise.step import Step
from gibbs_core.updates.view import Curve
from gibbs_gui.plots.layer import Sketch, pen
from gibbs_gui.theme import colours, tint

MOVE_BEGINS = 0.55


def stage(phase: float, start: float, stop: float) -> float:
    """How far a part of the animation has got, eased at both ends."""
    t = min(max((phase - start) / (stop - start), 0.0), 1.0)
    return t * t * (3 - 2 * t)


def draw_conditional(sketch: Sketch, step: Step, before: Array, axis: int | None, phase: float, to_scale: bool) -> None:
    """`axis` is that of the variable being drawn, if it is plotted. It is `to_scale` on an axis of density."""
    c = colours()
    for ring in step.view.rings:
        sketch.line(ring, pen(tint(c.conditional, 0.9 * stage(phase, 0, 0.5)), 1.5))
    if axis is not None:
        origin = sketch.pixels(before)
        along = np.eye(2)[axis]
        reach = stage(phase, 0, 0.25) * max(sketch.box.width(), sketch.box.height()) * 1.2
        ends = np.clip(
            [origin - reach * along, origin + reach * along],
            -10,
            10 + np.array([sketch.box.width(), sketch.box.height()]),
        )
        sketch.pixel_line(ends, pen(tint(c.conditional, 0.8), 1.0, Qt.PenStyle.DashLine))
        grown, view = stage(phase, 0.15, 0.5), step.view
        if view.proposed is not None:
            if view.curve:
                _draw_ratio(sketch, view.curve, before, axis, view.proposed, phase, to_scale)
            if view.proposal:
                _draw_curve(sketch, view.proposal, before, axis, grown, to_scale)
        elif view.curve:
            _draw_curve(sketch, view.curve, before, axis, grown, to_scale)


def draw_move(
    sketch: Sketch, step: Step, before: Array, after: Array, axis: int | None, phase: float, visible: bool
) -> Array:
    """Returns where the chain now appears."""
    c, travelled = colours(), stage(phase, MOVE_BEGINS, 0.95)
    if step.view.rejected is not None and axis is not None:
        after = np.where(np.arange(2) == axis, step.view.rejected, before)
    here = before + (after - before) * travelled
    if visible:
        sketch.line(np.array([before, here]), pen(c.conditional, 1.2 if step.view.rejected is not None else 2.4))
        if step.view.rejected is not None and axis is not None:
            _draw_refusal(sketch, here, travelled == 1)
    return here if step.view.rejected is None else before


def _draw_refusal(sketch: Sketch, point: Array, decided: bool) -> None:
    """A proposal beyond the plot is marked at its edge."""
    c, pixels = colours(), _in_view(sketch, point)
    if not decided:
        sketch.marker(point, 4, c.paper, c.conditional)
        return
    for stroke in (pen(c.paper, 5), pen(c.conditional, 2.2)):
        for arm in ([5, 5], [5, -5]):
            sketch.pixel_line(np.array([pixels - arm, pixels + arm]), stroke)
    sketch.text(pixels[0] + 9, pixels[1] + 18, "rejected", c.conditional, backed=True)


def _in_view(sketch: Sketch, point: Array) -> Array:
    return np.asarray(np.clip(sketch.pixels(point), 6, np.array([sketch.box.width(), sketch.box.height()]) - 6))


def _draw_ratio(
    sketch: Sketch, curve: Curve, through: Array, axis: int, proposed: float, phase: float, to_scale: bool
) -> None:
    """The conditional, with its heights where the chain is and at the proposal. Their ratio decides."""
    ink = tint(colours().ink, 0.8 * stage(phase, 0.15, 0.5))
    base, top = _standing(sketch, curve, through, axis, 1.0, to_scale)
    sketch.pixel_line(top, pen(ink, 1.3, Qt.PenStyle.DotLine if curve.integer else Qt.PenStyle.SolidLine))
    for value in (through[axis], proposed) if phase >= 0.95 else (through[axis],):
        if curve.points[0] <= value <= curve.points[-1]:
            ends = [[np.interp(value, curve.points, pixels) for pixels in line.T] for line in (base, top)]
            sketch.pixel_line(np.array(ends), pen(ink, 2))


def _standing(
    sketch: Sketch, curve: Curve, through: Array, axis: int, grown: float, to_scale: bool
) -> tuple[Array, Array]:
    """The pixels of its foot and of its top. It stands on the line, on whichever side has room."""
    points = np.tile(through, (len(curve.points), 1))
    points[:, axis] = curve.points
    base = sketch.pixels(points)
    height = min(90, 0.22 * min(sketch.box.width(), sketch.box.height()))
    room = base[0, 1] if axis == 0 else sketch.box.width() - base[0, 0]
    side = np.array([0, -1] if axis == 0 else [1, 0]) * (1 if room > height else -1)
    peak = np.sort(curve.heights)[-1 if curve.integer else -3] or 1.0
    top = base + np.outer(np.minimum(curve.heights / peak, 1.5) * height * grown, side)
    if to_scale:
        top = sketch.pixels(np.column_stack([curve.points, curve.heights * grown]))
    return base, top


def _draw_curve(sketch: Sketch, curve: Curve, through: Array, axis: int, grown: float, to_scale: bool) -> None:
    c, (base, top) = colours(), _standing(sketch, curve, through, axis, grown, to_scale)
    if curve.integer and len(base) <= 80:
        for foot, tip in zip(base, top, strict=True):
            sketch.pixel_line(np.array([foot, tip]), pen(tint(c.conditional, 0.75), 4))
    else:
        sketch.pixel_line(np.vstack([base[:1], top, base[-1:]]), None, tint(c.conditional, 0.22))
        sketch.pixel_line(top, pen(c.conditional, 1.8))
