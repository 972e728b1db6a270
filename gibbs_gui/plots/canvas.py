"""pyqtgraph views in the window's theme."""

from __future__ import annotations

import html
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyqtgraph as pg
import PySide6  # noqa: F401  # before pyqtgraph, which would otherwise pick its own Qt binding
from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QPainter, QShowEvent

from gibbs_core.algebra.printing import figure
from gibbs_core.model.categories import Levels
from gibbs_core.model.model import Model
from gibbs_gui.plots.layer import Layer
from gibbs_gui.plots.legend import Legend
from gibbs_gui.theme import colours
from gibbs_gui.widgets.labels import rich_name, shortened

Range = tuple[float, float]
_LINE = 13  # the fewest pixels from one tick's label to the next
_GAP = 2  # the fewest between two labels side by side


class Axis(pg.AxisItem):
    """One level of ticks, whole numbers for a count, and labels for a labelled variable.

    A narrow range far from zero is labelled from an `offset`, which the title gives.
    """

    def __init__(self, orientation: str) -> None:
        self.offset = 0.0
        self._title = ""
        self.printed = False
        self.level = False  # whether the title of a vertical axis is written across, as a low plot needs
        super().__init__(orientation, maxTickLength=4)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, maxTextLevel=0, tickTextOffset=6, hideOverlappingLabels=12)
        self.integer = False
        self.labels: Sequence[str] = ()
        self.letters = 8  # the most in a label
        self.first = 0  # the value of the first label

    def describe(self, name: str, integer: bool = False, labels: Sequence[str] = (), plain: bool = False) -> None:
        self._name(html.escape(name) if plain else name and rich_name(name), integer, Levels(tuple(labels), 0))

    def describe_variable(self, model: Model, i: int, most: int = 24) -> None:
        """With the labels that the data give to it and to its values. Each part of the title has `most` letters."""
        variable = model.variables[i]
        label = html.escape(shortened(model.categories.label(variable.name), most))
        name = rich_name(variable.name if "[" in variable.name else shortened(variable.name, most))
        self._name(f"{name} ({label})" if label else name, variable.domain.integer, model.levels(i))

    def _name(self, title: str, integer: bool, levels: Levels) -> None:
        if (title, integer, levels) != (self._title, self.integer, (self.labels, self.first)):
            self._title, self.integer, (self.labels, self.first), self.picture = title, integer, levels, None
            self.restyle()

    def resizeEvent(self, event: object = None) -> None:
        super().resizeEvent(event)
        if self.level:
            self.label.setRotation(0)
            self.label.setPos(0, (self.size().height() - self.label.boundingRect().height()) / 2)

    def restyle(self) -> None:
        c = colours()
        self.setPen(c.faint if self.printed else c.line)  # a pale line is lost in print
        self.setTextPen(c.faint)
        shift = f" {'−' if self.offset > 0 else '+'} {_brief(abs(self.offset))}" if self.offset else ""
        self.setLabel(self._title + shift if self._title else None, color=c.ink)
        self.resizeEvent()  # which centres the title again

    def setRange(self, low: float, high: float) -> None:
        super().setRange(low, high)
        offset = _offset(low, high) if self._title and not self.labels and not self.logMode else 0.0
        if offset != self.offset:
            self.offset = offset
            self.restyle()

    def tickSpacing(self, low: float, high: float, size: float) -> list[tuple[float, float]]:
        if self.logMode:
            return [(1.0, 0.0)]
        room = 26 if self.orientation == "left" and size < 200 else 48 if self.orientation == "left" else 58
        if self.orientation == "bottom" and not self.labels and abs(high - low) < 0.01 * abs(low - self.offset):
            room = 90  # for labels with many digits
        wanted = abs(high - low) * (16 if self.labels and self.orientation == "left" else room) / max(size, 1)
        unit = 10.0 ** int(f"{wanted or 1:e}".partition("e")[2])
        step = next(k * unit for k in (1, 2, 5, 10) if k * unit >= wanted)
        if math.floor(max(low, high) / step) <= math.ceil(min(low, high) / step):  # one tick gives no scale
            step *= 0.4 if math.isclose(step, 5 * unit) else 0.5
        return [(max(step, 1.0) if self.integer else step, 0.0)]

    def tickValues(self, low: float, high: float, size: float) -> Any:
        """A low plot has room for two labels: the roundest that are far enough apart."""
        size = self.height() if self.orientation == "left" else self.width()  # which does not grow when magnified
        if self.orientation == "left" and size < 5 * _LINE and not (self.labels or self.logMode) and low < high:
            unit = 10.0 ** math.floor(math.log10(high - low))
            for step in (max(k * unit, self.integer) for k in (5, 2, 1, 0.5, 0.2, 0.1)):
                first, last = math.ceil(low / step) * step, math.floor(high / step) * step
                if (last - first) * size >= _LINE * (high - low):
                    return [(step, [first, last])]
        return super().tickValues(low, high, size)

    def generateDrawSpecs(self, painter: QPainter) -> Any:
        """A label that would run into the one before it is left out."""
        specs = super().generateDrawSpecs(painter)
        if specs is None or self.orientation != "bottom":
            return specs
        apart: list[Any] = []
        for label in sorted(specs[2], key=lambda label: label[0].left()):
            if not apart or label[0].left() >= apart[-1][0].right() + _GAP:
                apart.append(label)
        return *specs[:2], apart

    def logTickValues(self, low: float, high: float, size: float, ticks: Any) -> Any:
        stride = 1 + int((high - low) * 30 / max(size, 1))
        return [(spacing, [v for v in values if round(v) % stride == 0]) for spacing, values in ticks]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return [_short(10.0**v) for v in values]
        if self.labels:
            return [shortened(Levels(tuple(self.labels), self.first).of(round(v)), self.letters) for v in values]
        return [_short(round((v - self.offset) / spacing) * spacing) for v in values]


def _brief(value: float) -> str:
    digits, _, power = f"{value:.14e}".partition("e")
    full = figure(value, 15)
    return full if value < 1e6 else min(full, f"{digits.rstrip('0').rstrip('.')}e{int(power)}", key=len)


def _offset(low: float, high: float) -> float:
    if not 0 < high - low < 1e-4 * abs(low):
        return 0.0
    return round(low, -2 - math.ceil(math.log10(high - low)))


def _short(value: float) -> str:
    if 1e4 <= abs(value) < 1e9 and value % 1000 == 0:
        return f"{figure(value / 1e6, 9)}M" if abs(value) >= 1e6 else f"{figure(value / 1e3, 9)}k"
    return figure(value, 12 if 1e-5 < abs(value) < 1e12 else 6)


class Canvas(pg.GraphicsLayoutWidget):
    """A subclass names its layers to `legend`, and asks `legend.shows` as it draws. That gives it a key and a menu."""

    key = ""  # under which the choices in its menu are saved

    def __init__(self, name: str) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.ci.setContentsMargins(4, 6, 14, 2)
        self.ci.setSpacing(2)
        self._plots: list[pg.PlotItem] = []
        self.setBackground(colours().paper)
        self.equal = False
        self.same_units: Sequence[pg.PlotItem] = ()  # the plots on which equal axes make sense
        self.beside: Canvas | None = None  # whose key is given the same height, so that the plots line up
        self.legend = Legend(self.ci)
        self.legend.changed.connect(self.redraw)
        self.ci.geometryChanged.connect(self._place_legend)

    def commands(self) -> dict[str, Callable[[], None]]:
        """More entries for its menu, such as a way back from a zoom."""
        return {}

    def offer_equal_axes(self, *plots: pg.PlotItem) -> None:
        for plot in self.same_units:
            plot.vb.setAspectLocked(False)
        self.same_units = plots
        self.set_equal(self.equal)

    def set_equal(self, equal: bool) -> None:
        self.equal = equal
        for plot in self.same_units:
            plot.vb.setAspectLocked(equal)

    def redraw(self) -> None:
        self._place_legend()
        for item in (self.legend, *self._all_layers()):
            item.update()

    def figure_size(self) -> QSize:
        """A plot that is cramped on screen is given room in a picture."""
        return self.size().expandedTo(QSize(640, 440))

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """While its picture is taken."""
        size = self.size()
        self._set_exporting(True, self.figure_size())
        try:
            yield
        finally:
            self._set_exporting(False, size)

    def _set_exporting(self, exporting: bool, size: QSize) -> None:
        self.legend.exporting = exporting
        self.resize(size)
        self._place_legend()
        for axis in (plot.getAxis(side) for plot in self._plots for side in ("left", "bottom")):
            axis.printed = exporting
            axis.restyle()
        if exporting:
            self.grab()  # an axis learns the width of its labels only by painting them
        for layout in (self.ci.layout, *(plot.layout for plot in self._plots)):
            layout.activate()
        self.scene().prepareForPaint()
        for layer in self._all_layers():
            layer.set_vectors(exporting)

    def _all_layers(self) -> list[Layer]:
        return [item for item in self.scene().items() if isinstance(item, Layer)]

    def _place_legend(self) -> None:
        width = self.ci.size().width() - 20
        self.legend.setGeometry(12, 5, width, self.legend.height_for(width))
        paired = self.beside and self.beside.isVisible() and self.isVisible() and not self.legend.exporting
        level = [self, self.beside] if self.beside and paired else [self]
        height = max(canvas.legend.size().height() for canvas in level)
        for canvas in level:
            left, top, right, bottom = canvas.ci.layout.getContentsMargins()
            if top != (wanted := height + 8 if height else 6):
                canvas.ci.setContentsMargins(left, wanted, right, bottom)

    def add_plots(self) -> None:
        """Called when the canvas is first shown. A plot takes 10 ms to make, and most are never looked at."""

    def showEvent(self, event: QShowEvent) -> None:
        if not self._plots:
            self.add_plots()
        super().showEvent(event)

    def add_plot(
        self,
        row: int,
        column: int,
        axes: Sequence[str] = ("left", "bottom"),
        interactive: bool = True,
        columns: int = 1,
    ) -> pg.PlotItem:
        plot = self.addPlot(
            row,
            column,
            colspan=columns,
            axisItems={side: Axis(side) for side in ("left", "bottom")},
            enableMenu=False,
        )
        plot.hideButtons()
        plot.disableAutoRange()
        plot.setMouseEnabled(interactive, interactive)
        for side in ("left", "bottom"):
            plot.showAxis(side, side in axes)
            plot.getAxis(side).restyle()
        self._plots.append(plot)
        return plot

    def restyle(self) -> None:
        self.setBackground(colours().paper)
        for plot in self._plots:
            for side in ("left", "bottom"):
                plot.getAxis(side).restyle()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "_plots" in vars(self):
            self.restyle()


def describe_pair(plot: pg.PlotItem, model: Model, pair: tuple[int, int], instead: str) -> None:
    """With only one variable, the vertical axis shows `instead`."""
    plot.getAxis("bottom").describe_variable(model, pair[0])
    if pair[0] == pair[1]:
        plot.getAxis("left").describe(instead, plain=True)
    else:
        plot.getAxis("left").describe_variable(model, pair[1])


def read_range(ends: Any) -> Range:
    """From saved work, which may be damaged."""
    low, high = map(float, ends)
    if not (low < high and math.isfinite(high - low)):
        raise ValueError("not a range")
    return low, high


def set_range(plot: pg.PlotItem, x: Range | None = None, y: Range | None = None) -> None:
    """Moving an axis is costly, so one that is already right is left alone."""
    x, y = (r if r and 0 < r[1] - r[0] < 1e305 else None for r in (x, y))
    if any(r and list(r) != now for r, now in zip((x, y), plot.vb.targetRange(), strict=True)):
        plot.vb.setRange(xRange=x, yRange=y, padding=0)


def settled(now: Sequence[float], wanted: Range, pad: float = 0.07, slack: float = 1.7) -> Range:
    """`now` if it holds `wanted` without much to spare, so that a range moves in steps."""
    span = wanted[1] - wanted[0] or max(abs(wanted[0]) * 1e-6, 1.0)
    if now[0] <= wanted[0] and wanted[1] <= now[1] and now[1] - now[0] <= slack * span:
        return now[0], now[1]
    return wanted[0] - pad * span, wanted[1] + pad * span
