"""The marks that several plots share: contours, dots, histograms and paths."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPen

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import Marginal
from gibbs_core.model.variables import Variable
from gibbs_core.summarise.bins import Histogram, plottable
from gibbs_core.summarise.snapshot import Snapshot
from gibbs_gui.plots.canvas import Range
from gibbs_gui.plots.layer import Sketch, pairs, pen
from gibbs_gui.theme import colours, tint

_TICK = 11  # pixels
_TURNS = 4
_JITTER = np.random.default_rng(0).uniform(-0.3, 0.3, (10_000, 2))


def draw_outlines(sketch: Sketch, outlines: Iterable[Array]) -> None:
    stroke = pen(tint(colours().ink, 0.6), 1.0)
    for line in outlines:
        sketch.line(line, stroke)


def rough_pen() -> QPen:
    """For what a trial run shows of the target. It must never pass for exact."""
    return pen(colours().faint, 1.0, Qt.PenStyle.DashLine)


def jittered(points: Array, variables: Iterable[Variable]) -> Array:
    """Counts would all fall on a few lines. Each point keeps its own offset, so that none moves as more arrive."""
    integer = [variable.domain.integer for variable in variables]
    return points + np.resize(_JITTER, points.shape) * integer if any(integer) else points


def in_turns(chains: int) -> list[tuple[int, slice]]:
    """Each chain with a part of its marks at a time, so that the last one painted does not hide the others."""
    turns = _TURNS if chains > 1 else 1
    return [((chain + turn) % chains, slice(turn, None, turns)) for turn in range(turns) for chain in range(chains)]


def draw_histogram(sketch: Sketch, histogram: Histogram, burning: bool, flip: bool) -> None:
    """Upright, or on its side if `flip`."""
    c, order = colours(), slice(None, None, -1 if flip else 1)
    edges, heights, colour = histogram.edges, histogram.heights, c.burn_in if burning else c.draws
    if histogram.rug is not None:
        draw_rug(sketch, histogram.rug, colour, flip)
        return
    # A gap of part of a pixel would show between some bars and not between others.
    across = float(np.ptp(sketch.pixels(np.column_stack([edges[:2], edges[:2]]))[:, int(flip)]))
    gap = (edges[1] - edges[0]) * round(0.09 * across) / max(2 * across, 1)
    corners = np.stack(
        [np.column_stack([edges[:-1] + gap, 0 * heights]), np.column_stack([edges[1:] - gap, heights])],
        axis=1,
    )
    sketch.bars(corners[heights > 0][..., order], tint(colour, 0.6))


def draw_rug(sketch: Sketch, values: Array, colour: str, flip: bool = False) -> None:
    """A tick on the axis for each draw."""
    for foot in sketch.pixels(np.column_stack([values, 0 * values])[:, :: -1 if flip else 1]):
        sketch.pixel_line(np.array([foot, foot + np.array([_TICK, 0] if flip else [0, -_TICK])]), pen(colour, 2))


def draw_marginal(sketch: Sketch, marginal: Marginal, flip: bool = False) -> None:
    curve = np.column_stack([marginal.points, marginal.heights])[:, :: -1 if flip else 1]
    if marginal.integer and len(curve) <= 80:
        sketch.dots(curve, tint(colours().ink, 1.0), 5)
    else:
        sketch.segments(pairs(curve), pen(colours().ink, 1.0))


def draw_rough_marginal(sketch: Sketch, marginal: Marginal, flip: bool) -> None:
    curve = np.column_stack([marginal.points, marginal.heights])[:, :: -1 if flip else 1]
    if marginal.integer:
        sketch.dots(curve, tint(colours().faint, 1.0), 3)
    else:
        sketch.line(curve, rough_pen())


def histogram_top(histogram: Histogram, marginal: Marginal | None) -> float:
    """A few early draws make tall bars, and a density may have a pole. Neither flattens the rest."""
    tallest = float(histogram.heights.max(initial=0))
    if marginal is None:
        return tallest or 1.0
    curve = float(np.sort(marginal.heights)[-1 if marginal.integer else -3])
    return max(curve, min(tallest, 2 * curve) if histogram.rug is None else 0) or 1.0


def draw_path(sketch: Sketch, path: Array, colour: str, burn_in: int = 0, width: float = 1.6) -> None:
    """Older moves are fainter, and the first `burn_in` of them are grey."""
    moves = pairs(path)
    cuts = sorted({0, burn_in, len(moves), *(max(len(moves) - k, 0) for k in (4, 14))})
    for start, stop in pairwise(cuts):
        alpha = 1.0 if len(moves) - start <= 4 else 0.75 if len(moves) - start <= 14 else 0.5
        sketch.segments(moves[start:stop], pen(tint(colours().faint if stop <= burn_in else colour, alpha), width))


def draw_rejections(sketch: Sketch, rejections: Array) -> None:
    colour = colours().conditional
    sketch.segments(rejections, pen(tint(colour, 0.35), 1.0))
    tips = sketch.pixels(rejections[-60:, 1])
    for tip in tips:
        for arm in ([3, 3], [3, -3]):
            sketch.pixel_line(np.array([tip - arm, tip + arm]), pen(colour, 1.0))


def draw_start(sketch: Sketch, point: Array, label: bool = True) -> None:
    c = colours()
    sketch.marker(point, 5, c.paper, c.ink, 2)
    x, y = sketch.pixels(point)
    if label and sketch.box.contains(x, y):
        sketch.text(x - 14, y + 20 if y + 24 < sketch.box.height() else y - 10, "start", c.ink, backed=True)


def point_to_start(sketch: Sketch, point: Array, words: str) -> None:
    """An arrow at the edge of the plot, if the start lies beyond it."""
    middle, ink = np.array(sketch.box.center().toTuple()), colours().faint
    away = sketch.pixels(point) - middle
    if (beyond := np.abs(away) > middle).any():
        tip, unit = middle + np.clip(away, 8 - middle, middle - 8), np.sign(away) * beyond / np.sqrt(beyond.sum())
        barb = 4 * unit[::-1] * [1, -1]
        sketch.pixel_line(np.array([tip - 7 * unit + barb, tip, tip - 7 * unit - barb]), pen(ink, 1.4))
        sketch.pixel_line(np.array([tip - 18 * unit, tip]), pen(ink, 1.4))
        x, y = tip - 26 * unit
        sketch.text(x, y + 4, words, ink, right=x > middle[0], backed=True)


def draw_guessed(sketch: Sketch) -> None:
    sketch.text(8, 16, "Your conditionals, over the true contours", colours().bad)


def extent(*parts: Array | Range) -> Range:
    values = plottable(np.concatenate([np.ravel(part) for part in parts]))
    return (float(values.min()), float(values.max())) if values.size else (-1.0, 1.0)


def conditional_bulk(s: Snapshot, axis: int) -> Array:
    """Where this step's conditional is high. It is framed too, until draws or an exact answer show the target."""
    step = s.step
    if s.truth.marginals[axis] or s.count >= 200 or step is None:
        return np.zeros(0)
    if (curve := step.view.curve) and step.variables == (s.view.pair[axis],):
        return curve.points[curve.heights > curve.heights.max() / 20]
    return np.array([x for ring in step.view.rings for x in ring[:, axis]])


def marginal_of(s: Snapshot, axis: int) -> Marginal | None:
    """Exact or rough."""
    return s.truth.marginals[axis] or s.rough.marginals.get(s.view.pair[axis])


def target_range(s: Snapshot, axis: int) -> Range:
    """A trial run may have missed where the chain goes, so the bins, which hold both, count for more."""
    marginal, bins = s.truth.marginals[axis], s.bins[axis]
    if s.burning:
        marginal = marginal_of(s, axis)
    low, high = (bins.low, bins.high) if marginal is None else extent(marginal.points)
    return low - 0.4 * bins.integer, high + 0.4 * bins.integer
