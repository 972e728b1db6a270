"""The marks of a picture of the data, and their entries in the key."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor

from gibbs_core.algebra.evaluate import Array
from gibbs_core.picture.documents import Text
from gibbs_core.picture.scene import Form, Mark, Role
from gibbs_gui.plots.layer import Sketch, pen, rgb
from gibbs_gui.plots.legend import Entry, Glyph
from gibbs_gui.plots.move import MOVE_BEGINS, stage
from gibbs_gui.plots.pictures.lattice import draw_magnifier, draw_pixels
from gibbs_gui.plots.pictures.text import draw_text
from gibbs_gui.theme import colours, tint

_ROLES = {"data": "ink", "current": "conditional", "kept": "draws", "burn_in": "burn_in"}
_SHADES = 6  # of how sure a label is
_GLYPHS: dict[Form, Glyph] = {
    "dots": "dot",
    "rings": "ring",
    "dotted": "dash",
    "band": "band",
    "bars": "band",
    "intervals": "bar",
    "image": "bar",
}
_BRIEF = {"spread": "95% of data", "earlier": "earlier", "missing": "not observed"}
_UNNAMED = {"parts": "parts of the mixture", "bars": "bars", "stems": "lines up from the data"}


def colour_of(colour: Role | int) -> str:
    return str(getattr(colours(), _ROLES[colour])) if isinstance(colour, str) else colours().label(colour)


def entries(marks: Iterable[Mark]) -> list[Entry]:
    found = []
    for mark in (mark for mark in marks if mark.form != "caption"):
        if mark.words:
            colour = _ROLES[mark.colour] if isinstance(mark.colour, str) else mark.colour
            brief = _BRIEF.get(mark.layer, mark.words.partition(" for ")[0] if mark.layer == "band" else "")
            found.append(Entry(mark.layer, mark.words, _GLYPHS.get(mark.form, "line"), colour, brief))
        elif mark.layer in _UNNAMED:
            found.append(Entry(mark.layer, _UNNAMED[mark.layer]))
    return list(dict.fromkeys(found))


def dot_size(sketch: Sketch, count: int) -> float:
    room = sketch.box.width() * sketch.box.height() / max(count, 1)
    return float(np.clip(np.round(1.2 * room**0.22), 3, 8))


def draw_mark(sketch: Sketch, mark: Mark, phase: float, size: float) -> None:
    """`phase` is how far the step has got, and `size` is that of a datum's dot."""
    if not mark.points.size:
        return
    colour, points, travelled = colour_of(mark.colour), mark.points, stage(phase, MOVE_BEGINS, 0.95)
    if mark.before is not None and travelled < 1:
        points = mark.before + (points - mark.before) * travelled
    labels = mark.labels_before if mark.labels_before is not None and travelled < 0.5 else mark.labels
    match mark.form:
        case "dots" if labels is not None:
            _draw_labelled(sketch, points, labels, mark.values, size)
        case "dots":
            sketch.dots(points, tint(colour, 0.72 if mark.colour == "data" else 1.0), size)
        case "rings" if labels is not None:
            for label in np.unique(labels).tolist():
                sketch.dots(points[labels == label], QColor(colour_of(label)), size + 3)
        case "rings":
            radius = size / 2 + (3 + 5 * (1 - stage(phase, 0, 0.4)) if mark.layer == "lit" else 0)
            for point in points:
                sketch.marker(point, radius, tint(colour, 0.15), colour, 2 if mark.layer == "lit" else 1.2)
        case "dashes":
            _draw_dashes(sketch, points.reshape(-1, 2), colour, size)
        case "lines":
            width = 1.5 if mark.colour == "data" or mark.layer == "parts" else 2.4
            thin = len(points) > 6 and points.shape[1] > 2
            _draw_lines(sketch, points, tint(colour, 0.6 if thin else 1.0), 1.0 if thin else width)
        case "faint":
            _draw_lines(sketch, points, tint(colour, 0.4 if mark.colour == "burn_in" else 0.28), 1.0)
        case "dotted":
            for line in _thinned(sketch, points):
                sketch.line(line, pen(tint(colour, 0.65), 1.0, Qt.PenStyle.DashLine))
        case "band":
            strength = 0.1 if mark.colour == "current" else 0.22
            for k, (low, high) in enumerate(points):
                fill = tint(colour if labels is None else colour_of(int(labels[k])), strength)
                sketch.pixel_line(sketch.pixels(np.vstack([low, high[::-1]])), None, fill)
        case "intervals":
            ends = points.reshape(-1, 2, 2)
            sketch.segments(ends, pen(tint(colour, 0.5), 2.5 if len(ends) <= 25 else 1.0))
        case "bars":
            sketch.bars(points, tint(colour, 0.13 if mark.colour == "data" else 0.22))
        case "image" if mark.values is not None:
            sketch.image(rgb(colour), np.nan_to_num(mark.values), points, smooth=False)
        case "text" if isinstance(mark, Text):
            draw_text(sketch, mark, travelled)
        case "pixels" if mark.values is not None:
            draw_pixels(sketch, mark.values, points, str(mark.colour))
        case "magnifier" if mark.magnifier:
            draw_magnifier(sketch, points, mark.magnifier, drawn=travelled >= 0.5)
        case "caption":
            x, y = sketch.pixels(points[0])
            sketch.text(x, y - 5, mark.words, colour)


def _draw_lines(sketch: Sketch, lines: Array, colour: QColor, width: float) -> None:
    """Qt is far quicker over separate segments than over a line."""
    lines = _thinned(sketch, lines)
    ends = np.stack([lines[:, :-1], lines[:, 1:]], axis=2).reshape(-1, 2, 2)
    sketch.segments(ends, pen(colour, width))


def _thinned(sketch: Sketch, lines: Array) -> Array:
    """With only as many points as keep each line within a quarter of a pixel of its course."""
    bend, count = np.abs(np.diff(sketch.pixels(lines), 2, axis=1)).max(initial=1e-3), lines.shape[1]
    stride = 1 if np.isnan(bend) else max(int(np.sqrt(2 / bend)), 1)
    return lines[:, np.append(np.arange(0, count - 1, stride), count - 1)]


def _draw_dashes(sketch: Sketch, points: Array, colour: str, size: float) -> None:
    for pixel in sketch.pixels(points):
        sketch.pixel_line(pixel + np.array([[-0.8, 0], [0.8, 0]]) * size, pen(colour, 2.0))


def _draw_labelled(sketch: Sketch, points: Array, labels: Array, sure: Array | None, size: float) -> None:
    """A label that is in doubt fades to grey. A point with none is in ink."""
    c, shades = colours(), np.full(len(points), _SHADES) if sure is None else np.rint(sure * _SHADES).astype(int)
    codes = (labels + 1) * (_SHADES + 1) + shades
    for code in np.unique(codes).tolist():
        label, shade = divmod(code, _SHADES + 1)
        share = shade / _SHADES
        mixed = share * rgb(colour_of(label - 1) if label else c.ink) + (1 - share) * rgb(c.burn_in)
        sketch.dots(points[codes == code], QColor(*mixed.round().astype(int).tolist()), size)


def draw_absence(sketch: Sketch, marks: Iterable[Mark]) -> None:
    """A chain that starts far away would otherwise seem to have no line."""
    heights = [sketch.pixels(mark.points)[..., 1].ravel() for mark in marks if mark.layer == "mean"]
    y, box = np.concatenate([np.zeros(0), *heights]), sketch.box
    if y.size and (y < 0).all():
        sketch.text(box.width() / 2 - 60, 14, "↑ this draw is above", colours().conditional, backed=True)
    elif y.size and (y > box.height()).all():
        sketch.text(box.width() / 2 - 60, box.height() - 6, "↓ this draw is below", colours().conditional, backed=True)
