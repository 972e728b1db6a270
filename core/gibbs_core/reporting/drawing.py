"""Plots and the model's graph, laid out in pixels for the report's SVG."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageColor

from gibbs_core.algebra.evaluate import Array
from gibbs_core.algebra.printing import figure, name_parts
from gibbs_core.assess.checks.chart import Side, upright
from gibbs_core.summarise.diagram import MOST_LETTERS, Diagram
from gibbs_core.summarise.layout import RADIUS

_LETTER, _LINE, _FAR = 6.2, 15, 1e4  # pixels
_LONGEST_TICK = 22
_UNIT = 84  # pixels in one of a diagram's units


@dataclass(frozen=True, eq=False)
class Shape:
    """`points` are shaped as in `Marks`. An image has two corners, and `shades` from 0 to 1 by (x, y)."""

    form: str
    points: Array
    colour: str
    label: str = ""
    opacity: float = 1.0
    size: float = 1.0
    shades: Array | None = None


@dataclass(frozen=True)
class Ink:
    """A shape as an SVG path, or as an image in a box."""

    shape: Shape
    path: str = ""
    image: str = ""
    box: tuple[float, ...] = ()


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Plot:
    """`box` is the left, top, right and bottom of the frame."""

    width: int
    height: int
    box: tuple[float, float, float, float]
    x: Axis
    y: Axis
    inks: list[Ink]
    key: list[Shape]
    caption: str


@np.errstate(all="ignore")
def plot_of(x: Side, y: Side, shapes: Sequence[Shape], caption: str = "", size: tuple[int, int] = (640, 300)) -> Plot:
    """A shape with no points is only an entry of the key."""
    width, height = size
    upward = _ticks(y, height / 45, height / _LINE)
    left = 10 + _LETTER * max([4, *(len(text) for _, text in upward)]) + (_LINE + 4 if y.title else 0)
    box = left, 8.0, width - 16.0, height - (3.0 if x.title else 1.6) * _LINE
    longest = max([1, *(len(text) for _, text in x.ticks)])
    across = _ticks(x, width / 85, (width - left) / (_LETTER * (min(longest, _LONGEST_TICK) + 1)))
    low, high = np.array([x.range, y.range], float).T
    origin, extent = np.array([box[0], box[3]]), np.array([box[2] - box[0], box[1] - box[3]])

    def pixels(points: Array) -> Array:
        return np.asarray(np.clip(origin + (points / 2 - low / 2) / (high / 2 - low / 2) * extent, -_FAR, _FAR))

    bottom, beside = (
        Axis(side.title, [(round(pixels(np.array([at, at]))[k], 1), text) for at, text in ticks])
        for k, (side, ticks) in enumerate(((x, across), (y, upward)))
    )
    key = {shape.label: shape for shape in shapes if shape.label}
    inks = [_ink(shape, pixels(shape.points)) for shape in shapes if shape.points.size]
    return Plot(width, height, box, bottom, beside, inks, list(key.values()), caption)


def _ticks(side: Side, wanted: float, most: float) -> list[tuple[float, str]]:
    low, high = sorted(side.range)
    if side.ticks:
        named = [(at, _short(text, _LONGEST_TICK)) for at, text in side.ticks if low <= at <= high]
        return named[:: max(math.ceil(len(named) / most), 1)]
    if not 0 < (rough := high / wanted - low / wanted) < math.inf:
        return []
    unit = 10.0 ** math.floor(math.log10(rough))
    step = max(unit * min((1, 2, 5, 10), key=lambda k: abs(math.log(k * unit / rough))), float(side.integer))
    digits = min(max(math.ceil(math.log10(max(abs(low), abs(high)) / step)) + 1, 5), 16)
    return [(k * step, figure(k * step, digits)) for k in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _ink(shape: Shape, at: Array) -> Ink:
    match shape.form:
        case "image" if shape.shades is not None:
            corner = at.min(axis=0)
            return Ink(shape, image=_png(shape.shades, shape.colour), box=(*corner, *(at.max(axis=0) - corner)))
        case "dots" | "rings":  # a line of no length, whose round cap is the dot
            lines = np.unique(at.reshape(-1, 1, 2).round(), axis=0).repeat(2, axis=1)
        case "bars":
            corners = at.reshape(-1, 4)
            lines = corners[:, [[0, 1], [0, 3], [2, 3], [2, 1]]]
        case "rug":
            lines = upright(at[:, 0], at[:, 1], at[:, 1] - 9 * shape.size)
        case _:
            lines = at.reshape(-1, at.shape[-2], 2)
    return Ink(shape, "".join(_strokes(lines)))


def _strokes(lines: Array) -> Iterator[str]:
    """A point that is not defined breaks its line."""
    for line in lines.tolist():
        command = "M"
        for x, y in line:
            yield "" if math.isnan(x + y) else f"{command}{x:.1f} {y:.1f}"
            command = "M" if math.isnan(x + y) else "L"


def _png(shades: Array, colour: str) -> str:
    pixels = np.empty((*shades.shape[::-1], 4), np.uint8)
    pixels[..., :3], pixels[..., 3] = ImageColor.getrgb(colour), 255 * np.nan_to_num(shades.T[::-1]).clip(0, 1)
    Image.fromarray(pixels).save(file := io.BytesIO(), "png")
    return base64.b64encode(file.getvalue()).decode()


@dataclass(frozen=True)
class DrawnNode:
    kind: str
    stem: str
    subscript: str
    centre: Array
    radii: Array


@dataclass(frozen=True)
class DrawnGraph:
    """`view` and each plate's box are a left, top, width and height."""

    view: Array
    plates: list[tuple[str, Array]]
    edges: list[str]
    nodes: list[DrawnNode]
    directed: bool


def graph_of(diagram: Diagram) -> DrawnGraph:
    def box(sides: Sequence[float]) -> Array:
        return np.asarray((_UNIT * np.array([*sides[:2], sides[2] - sides[0], sides[3] - sides[1]])).round(1))

    nodes = []
    for node, point in zip(diagram.nodes, diagram.points, strict=True):
        stem, subscript = (_short(part, MOST_LETTERS) for part in name_parts(node.label))
        radii = _UNIT * np.array([node.width / 2, RADIUS * (0.75 if node.kind == "constant" else 1)])
        nodes.append(DrawnNode(node.kind, stem, subscript, (_UNIT * point).round(1), radii.round(1)))
    edges = [
        _edge(nodes[a], nodes[b], _UNIT * bend + (18 * np.sign(b - a) if (b, a) in diagram.edges else 0))
        for (a, b), bend in diagram.edges.items()
    ]
    plates = [(caption, box(sides)) for caption, sides in diagram.plates]
    return DrawnGraph(box(diagram.bounds), plates, edges, nodes, diagram.directed)


def _edge(parent: DrawnNode, child: DrawnNode, bend: Array) -> str:
    def rim(node: DrawnNode, towards: Array) -> Array:
        way = towards - node.centre
        return np.asarray(node.centre + way / (np.linalg.norm(way / (node.radii + 3)) or 1))

    bends = [bend]
    if parent is child:
        bends = [parent.centre + np.array([parent.radii[0] + 26, rise]) for rise in (26, -26)]
    start, *rest = (f"{x:.1f} {y:.1f}" for x, y in (rim(parent, bends[0]), *bends, rim(child, bends[-1])))
    return f"M{start}{'C' if parent is child else 'Q'}{' '.join(rest)}"
