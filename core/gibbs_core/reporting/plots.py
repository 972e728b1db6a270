"""The report's plots: the draws, the intervals of arrays, the picture of the data, and the checks."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.checks.chart import Chart, Side, boxes, padded, points, shares, upright
from gibbs_core.model.model import Model
from gibbs_core.picture import Illustrator
from gibbs_core.picture.documents import Text
from gibbs_core.picture.scene import Choice, Mark, Scale
from gibbs_core.reporting.drawing import Plot, Shape, plot_of
from gibbs_core.run.run import Run
from gibbs_core.summarise.bins import plottable, wanted_range
from gibbs_core.summarise.intervals import intervals_of
from gibbs_core.summarise.snapshot import Summariser, View
from gibbs_core.summarise.trace import MOST_CHAINS_SHOWN
from gibbs_resources.palette import LIGHT

_TRACED, _BARS, _MOST_NAMED = 400, 40, 30
_COLOURS = {
    "data": LIGHT.ink,
    "draws": LIGHT.draws,
    "kept": LIGHT.draws,
    "current": LIGHT.conditional,
    "burn_in": LIGHT.burn_in,
    "prior": LIGHT.faint,
    "flagged": LIGHT.bad,
    "weaker": LIGHT.label(1),
    "stronger": LIGHT.label(0),
}
# For each form of a scene's marks: the shape's form, its opacity and its size.
_FORMS = {
    "dots": ("dots", 0.75, 5.0),
    "rings": ("dots", 0.4, 7.0),
    "dashes": ("dots", 1.0, 4.0),
    "lines": ("lines", 1.0, 1.6),
    "dotted": ("dotted", 0.65, 1.0),
    "band": ("area", 0.22, 1.0),
    "intervals": ("segments", 0.5, 1.6),
    "bars": ("bars", 0.18, 1.0),
    "image": ("image", 1.0, 1.0),
}


def draws_plots(draws: Array, first_sweep: int, thin: int, labels: Sequence[str]) -> tuple[Plot, Plot]:
    """The histogram and the trace of draws shaped (chain, draw). A long trace keeps each stretch's extremes."""
    seen, ticks = plottable(draws), list(enumerate(labels))
    integer = bool((seen == seen.round()).all())
    low, high = wanted_range(seen, None)
    low, high = (max(low, seen.min()), min(high, seen.max())) if seen.size else (low, high)
    if integer and high < 2**52:
        width = math.ceil((high - low + 1) / _BARS)
        edges = (
            math.floor(low) - 0.5 + width * np.arange(math.ceil((math.ceil(high) - math.floor(low) + 1) / width) + 1)
        )
    else:
        edges = np.linspace(*padded(np.array([low, high]), 1e-6), _BARS + 1)
    heights = shares(draws.reshape(-1, 1), edges)[:, 0]
    bars = Shape("bars", boxes(edges[:-1], edges[1:], 0, heights), LIGHT.draws, opacity=0.6)
    tall = Side("", (0, 1.06 * (heights.max() or 1)), [(math.nan, "")])
    histogram = plot_of(Side("", padded(edges, 0.02), ticks, integer), tall, [bars], size=(250, 110))
    starts = np.unique(np.linspace(0, draws.shape[1], _TRACED // 2, endpoint=False).astype(int))
    shown, sweeps = draws[:MOST_CHAINS_SHOWN], first_sweep + thin * np.arange(draws.shape[1])
    if len(sweeps) > _TRACED:
        extremes = [extreme.reduceat(shown, starts, axis=1) for extreme in (np.fmin, np.fmax)]
        shown, sweeps = np.stack(extremes, axis=2).reshape(len(shown), -1), sweeps[starts].repeat(2)
    lines = [Shape("lines", points(sweeps, own), LIGHT.chain(k), opacity=0.6, size=0.7) for k, own in enumerate(shown)]
    across, up = Side("", padded(sweeps, 0), integer=True), Side("", padded(seen), ticks, integer)
    return histogram, plot_of(across, up, lines, size=(400, 110))


def intervals_plot(model: Model, name: str, kept: Array, variables: list[int]) -> Plot:
    found = intervals_of(kept, variables)
    (low, lower, median, upper, high), x = found.quantiles, np.arange(len(found.variables))
    few = len(x) <= _MOST_NAMED
    names = (model.names[k] for k in found.variables)
    ticks = [model.categories.label(own) or own.partition("[")[2][:-1] for own in names]
    shapes = [
        Shape("segments", upright(x, low, high), LIGHT.draws, "95%", 0.55, 1.2 if few else 0.7),
        Shape("segments", upright(x, lower, upper), LIGHT.draws, "50%", 0.9, 3.5 if few else 1.2),
        Shape("dots", points(x, median), LIGHT.ink, "median", size=5 if few else 2),
    ]
    if max(map(len, ticks)) > 4 and few:  # long labels are read more easily down the side
        shapes = [replace(shape, points=shape.points[..., ::-1]) for shape in shapes]
        down = Side("", (len(x) - 0.4, -0.6), list(enumerate(ticks)))
        return plot_of(Side(name, padded(found.quantiles)), down, shapes, size=(640, 60 + 18 * len(x)))
    caption = "" if len(x) == len(variables) else f"{len(x):,} evenly spaced elements, of {len(variables):,}."
    across = Side(
        "element", (-0.6, len(x) - 0.4), list(enumerate(ticks))[:: -(-len(x) // (_MOST_NAMED if few else 12))]
    )
    return plot_of(across, Side(name, padded(found.quantiles)), shapes, caption, (640, 230))


def chart_plot(chart: Chart) -> Plot:
    shapes = [
        Shape(m.shape, m.points, _COLOURS[m.role], m.label, m.opacity, m.size) for m in chart.marks if len(m.points)
    ]
    return plot_of(chart.x, chart.y, shapes, chart.caption, (640, 260))


def data_plot(run: Run) -> Plot | None:
    """The picture that the window would choose, at the end of the run."""
    steps = min(run.sweeps, run.settings.sweeps) * run.sampler.updates
    snapshot = Summariser(run).snapshot(View(steps, pair=(0, 0), traces=(), with_step=False), None)
    if not (scene := Illustrator().scene(run, snapshot, Choice(), math.inf)):
        return None
    if text := next((mark for mark in scene.marks if isinstance(mark, Text)), None):
        return _topics_plot(text)
    marks = (mark for mark in (*scene.ground, *scene.marks) if mark.form in _FORMS and mark.layer != "lit")
    shapes = [shape for mark in marks for shape in _shapes(mark, scene.dots)]
    titles = [mark.words for mark in scene.marks if mark.form == "caption"]
    panels = f"The panels after the data: {'; '.join(titles)}. " if titles else ""
    return plot_of(_side(scene.x), _side(scene.y), shapes, _of_one_draw(panels + scene.caption), (640, 340))


def _topics_plot(text: Text) -> Plot:
    rows = [(topic, word, count) for topic, top in enumerate(text.tops) for word, count in top[:4]][:_MOST_NAMED]
    topics, counts, y = np.array([row[0] for row in rows]), np.array([row[2] for row in rows]), np.arange(len(rows))
    bars = boxes(0 * counts, counts, y - 0.4, y + 0.4)
    shapes = [
        Shape("bars", bars[topics == k], LIGHT.label(k), f"topic {k + 1}", 0.6) for k in np.unique(topics).tolist()
    ]
    down = Side("", (len(y) - 0.4, -0.6), list(enumerate(row[1] for row in rows)))
    caption = "Each topic's commonest words, at the first chain's last draw."
    return plot_of(
        Side("count", (0, 1.05 * counts.max()), integer=True), down, shapes, caption, (640, 80 + 18 * len(y))
    )


def _side(scale: Scale) -> Side:
    """Images come with their own margins."""
    span = padded(np.array([scale.low, scale.high]), 0.03)
    return Side(_of_one_draw(scale.title), span, list((scale.ticks or {}).items()), scale.integer)


def _of_one_draw(words: str) -> str:
    return words.replace("this draw", "the last draw").replace("its 95%", "the last draw's 95%")


def _shapes(mark: Mark, dots: int) -> Iterator[Shape]:
    (form, opacity, size), at = _FORMS[mark.form], mark.points
    colour = _COLOURS[mark.colour] if isinstance(mark.colour, str) else LIGHT.label(mark.colour)
    if mark.form == "band" and at.size:
        at = np.concatenate([at[:, 0], at[:, 1, ::-1]], axis=1)
    size = size / 2 if form == "dots" and dots > 500 else size
    if mark.form == "lines" and len(at) > 6 and at.shape[1] > 2:  # many groups' lines would hide their data
        opacity, size = 0.45, 0.8
    shades = mark.values if form == "image" else None
    shape = Shape(form, at, colour, _of_one_draw(mark.words), opacity, size, shades)
    if mark.labels is None:
        yield shape
        return
    if mark.form == "band":  # for the key, in no group's colour
        yield replace(shape, points=at[:0], colour=LIGHT.faint)
    for label in np.unique(mark.labels).tolist():
        yield replace(
            shape, points=at[mark.labels == label], colour=LIGHT.label(label) if label >= 0 else LIGHT.ink, label=""
        )
