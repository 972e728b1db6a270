"""Draws each gallery model's picture for the picker, in both themes. Names on the command line choose only some.

What is drawn follows from the model's structure: its graph, its data under a draw, its table, or its chain.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from PIL import Image, ImageQt
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QApplication

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import unwatched
from gibbs_core.exact.solve import solve
from gibbs_core.model.graph import Graph
from gibbs_core.picture import planned
from gibbs_core.picture.documents import Text
from gibbs_core.picture.scene import Choice, Mark
from gibbs_core.picture.sweeps import sweeps_of
from gibbs_core.read.gallery import Exhibit, gallery
from gibbs_core.read.models import open_source
from gibbs_core.run.run import Run
from gibbs_core.summarise.plotted import few_values
from gibbs_gui.plots.layer import Sketch, pairs, pen
from gibbs_gui.plots.pictures.paint import draw_mark
from gibbs_gui.plots.pictures.text import topic_colour
from gibbs_gui.state.setup import Setup, opening_settings, prepare
from gibbs_gui.theme import apply_theme, colours, tint
from gibbs_gui.widgets.gallery import PICTURE

BOX = QRectF(0, 0, 1.5 * PICTURE.width(), 1.5 * PICTURE.height())  # larger than it is shown, for finer lines
RATIO = 2  # device pixels to one of the tile's
MOST_NODES = 40
Drawing = Callable[[QPainter], None]


def sketch_of(painter: QPainter, points: Array, pad: float = 0.08) -> Sketch:
    """With room for these points."""
    low, high = points.min(axis=0), points.max(axis=0)
    span = np.where(high > low, high - low, 1) * (1 + 2 * pad)
    return Sketch(painter, BOX, ((low + high)[:, None] / 2 + np.outer(span, [-0.5, 0.5])).tolist(), vectors=True)


def draw_graph(graph: Graph, painter: QPainter) -> None:
    """Parents above their children."""
    c, nodes = colours(), np.flatnonzero(graph.drawn)
    above = [graph.written_up.reach(at, through=~graph.drawn)[nodes] & (nodes != at) for at in nodes[:, None]]
    edges = np.argwhere(above)
    depth = np.zeros(len(nodes))
    for _ in nodes:
        np.maximum.at(depth, edges[:, 0], depth[edges[:, 1]] + 1)
    places = np.column_stack([np.zeros(len(nodes)), -depth])
    for level in np.unique(depth):
        places[depth == level, 0] = np.arange(count := (depth == level).sum()) - (count - 1) / 2
    sketch, radius = sketch_of(painter, places, 0.2 if len(nodes) > 5 else 0.25), min(12, 34 / len(nodes) ** 0.5)
    sketch.segments(places[edges], pen(c.faint, 1.5))
    for place, seen in zip(places, graph.observed[nodes], strict=True):
        sketch.marker(place, radius, c.paper, c.paper)
        sketch.marker(place, radius, tint(c.ink if seen else c.draws, 0.25), c.ink if seen else c.draws, 2)


def draw_words(text: Text, painter: QPainter) -> None:
    assert text.labels is not None
    font = painter.font()
    font.setPixelSize(13)
    painter.setFont(font)
    topics, line = iter(text.labels.tolist()), BOX.height() / 5
    documents = [[(word, next(topics)) for word in words] for words in text.page.words]
    for row, document in enumerate(documents[-3:] + documents[:2]):
        box = QRectF(4, row * line + 2, 0, line - 4)
        for word, topic in document:
            box.setWidth(painter.fontMetrics().horizontalAdvance(word) + 6)
            if box.right() > BOX.right():
                break
            painter.fillRect(box, tint(topic_colour(topic).name(), 0.2))
            painter.setPen(topic_colour(topic))
            painter.drawText(box.adjusted(3, 0, 0, 0), word)
            box.moveLeft(box.right() + 3)


def draw_images(images: list[Mark], painter: QPainter) -> None:
    """Each has an upright strip of the tile, so that the data stand beside the draw."""
    width = (BOX.width() - 4) / len(images)
    for k, image in enumerate(images):
        painter.setClipRect(QRectF(2 + k * width, 2, width, BOX.height() - 4))
        middle, sides = image.points.mean(axis=0), np.array([BOX.width(), BOX.height()])
        covered = (np.ptp(image.points, axis=0) / sides).min() * sides
        draw_mark(sketch_of(painter, middle + np.outer([-0.5, 0.5], covered), 0), image, 1.0, 0)


def draw_marks(marks: list[Mark], corners: Array, painter: QPainter) -> None:
    sketch = sketch_of(painter, corners)
    most = max((len(mark.points) for mark in marks if mark.form == "dots"), default=0)
    for mark in marks:
        draw_mark(sketch, mark, 1.0, 6.0 if most < 40 else 4.5 if most < 150 else 3.0)


def draw_table(x: Array, y: Array, painter: QPainter) -> None:
    (_, row), (_, column) = (np.unique(each, return_inverse=True) for each in (x, y))
    counts = np.zeros((row.max() + 1, column.max() + 1))
    np.add.at(counts, (row, column), 1)
    room = BOX.adjusted(12, 8, -12, -8)
    width, height = room.width() / counts.shape[1], room.height() / counts.shape[0]
    for (i, j), count in np.ndenumerate(counts):
        cell = QRectF(room.left() + j * width, room.top() + i * height, width, height).adjusted(1.5, 1.5, -1.5, -1.5)
        painter.fillRect(cell, tint(colours().draws, 0.1 + 0.8 * count / counts.max()))


def draw_chain(draws: Array, outlines: list[Array], path: Array, painter: QPainter) -> None:
    c, bulk = colours(), np.quantile(draws, [0.01, 0.99], axis=0)
    sketch = sketch_of(painter, np.vstack([bulk, np.quantile(np.vstack([bulk, *outlines]), [0.03, 0.97], axis=0)]))
    for line in outlines:
        sketch.line(line, pen(tint(c.ink, 0.45), 1.0))
    sketch.dots(draws[:: 1 + len(draws) // 500], tint(c.draws, 0.5), 3.2)
    sketch.segments(pairs(path), pen(c.conditional, 2.0))
    sketch.marker(path[-1], 4.5, c.conditional, c.paper)


def drawing_of(exhibit: Exhibit) -> Drawing:
    setup = prepare(open_source(exhibit.name), exhibit, {}, opening_settings(exhibit), False, unwatched)
    target, graph, pair = setup.prepared.target, setup.model.graph, (setup.prepared.telling * 2)[:2]
    few = all(few_values(setup.model, i) for i in pair)
    small = graph.directed and 2 < graph.drawn.sum() <= MOST_NODES
    if small and (exhibit.tab == "Graph" or graph.ranges.integer[graph.unknowns].all()):
        return partial(draw_graph, graph)
    if setup.prepared.has_picture:
        return picture_of(setup)
    run = Run(target, setup.prepared.sampler, setup.settings).finish()
    draws = run.kept()[pair, 0].T
    if few:
        return partial(draw_table, *draws.T)
    if (draws > 0).all() and draws.max() > 1e3 * np.median(draws):  # a chain that wanders off
        draws = np.log(draws[:300])
    middle = int(np.argmin(np.abs((draws - np.median(draws, axis=0)) / draws.std(axis=0))[:-5].sum(axis=1)))
    turns = draws[middle : middle + 5].repeat(2, axis=0)
    return partial(draw_chain, draws, solve(target).outlines(*pair), np.column_stack([turns[1:, 0], turns[:-1, 1]]))


def picture_of(setup: Setup) -> Drawing:
    target, settings = setup.prepared.target, setup.settings
    plan = planned(target, Choice())
    assert plan is not None
    picture = plan[2]
    sweeps = sweeps_of(Run(target, setup.prepared.sampler, settings), "", picture, 300, unwatched)
    marks = [*picture.ground, *sweeps.marks[-1]]
    if text := next((mark for mark in marks if isinstance(mark, Text)), None):
        return partial(draw_words, text)
    if images := [mark for mark in marks if mark.form == "pixels"]:
        return partial(draw_images, images)
    return partial(draw_marks, [mark for mark in marks if mark.form != "caption"], sweeps.corners)


def main() -> None:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    _application = QApplication([])
    for exhibit in (gallery()[name] for name in sys.argv[1:] or gallery()):
        drawing = drawing_of(exhibit)
        for dark in (False, True):
            apply_theme(dark)
            image = QImage(PICTURE * RATIO, QImage.Format.Format_ARGB32)
            image.fill(QColor(0, 0, 0, 0))
            with QPainter(image) as painter:
                painter.scale(*[image.width() / BOX.width()] * 2)
                drawing(painter)
            exhibit.picture(dark).parent.mkdir(exist_ok=True)
            ImageQt.fromqimage(image).quantize(96, Image.Quantize.FASTOCTREE).save(exhibit.picture(dark), optimize=True)


if __name__ == "__main__":
    main()
