"""pyqtgraph views in the window's theme."""

from __future__ import annotations

import html
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyqtgraph as pg
import PySide6  # noqa: F401  # before pyqtgraph, which would otherwise pick its own Qt binding
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QShowEvent

from gibbs_core.algebra.printing import figure
from gibbs_core.model.variables import Variable
from gibbs_gui.plots.layer import Layer
from gibbs_gui.plots.legend import Legend
from gibbs_gui.theme import colours
from gibbs_gui.widgets.labels import rich_name, shortened

Range = tuple[float, float]


class Axis(pg.AxisItem):
    """One level of ticks, whole numbers for a count, and labels for a labelled variable.

    A narrow range far from zero is labelled from an `offset`, which the title gives.
    """

    def __init__(self, orientation: str) -> None:
        self.offset = 0.0
        self._title = ""
        super().__init__(orientation, maxTickLength=4)
        self.enableAutoSIPrefix(False)
        self.setStyle(maxTickLevel=0, maxTextLevel=0, tickTextOffset=6, hideOverlappingLabels=12)
        self.integer = False
        self.labels: Sequence[str] = ()

    def describe(self, name: str, integer: bool = False, labels: Sequence[str] = (), plain: bool = False) -> None:
        title = html.escape(name) if plain else name and rich_name(name)
        if (title, integer, labels) != (self._title, self.integer, self.labels):
            self._title, self.integer, self.labels, self.picture = title, integer, labels, None
            self.restyle()

    def restyle(self) -> None:
        c = colours()
        self.setPen(c.line)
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

    def logTickValues(self, low: float, high: float, size: float, ticks: Any) -> Any:
        stride = 1 + int((high - low) * 30 / max(size, 1))
        return [(spacing, [v for v in values if round(v) % stride == 0]) for spacing, values in ticks]

    def tickStrings(self, values: Sequence[float], scale: float, spacing: float) -> list[str]:
        if self.logMode:
            return [_short(10.0**v) for v in values]
        if self.labels:
            return [shortened(self.labels[round(v)], 8) if 0 <= round(v) < len(self.labels) else "" for v in values]
        return [_short(round((v - self.offset) / spacing) * spacing) for v in values]


def _brief(value: float) -> str:
    digits, _, power = f"{value:.14e}".partition("e")
    return min(figure(value, 15), f"{digits.rstrip('0').rstrip('.')}e{int(power)}", key=len)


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

    @contextmanager
    def exporting(self) -> Iterator[None]:
        """While its picture is taken."""
        self._set_exporting(True)
        try:
            yield
        finally:
            self._set_exporting(False)

    def _set_exporting(self, exporting: bool) -> None:
        self.legend.exporting = exporting
        for layer in self._all_layers():
            layer.set_vectors(exporting)

    def _all_layers(self) -> list[Layer]:
        return [item for item in self.scene().items() if isinstance(item, Layer)]

    def _place_legend(self) -> None:
        left, top, right, bottom = self.ci.layout.getContentsMargins()
        width = self.ci.size().width() - 20
        height = self.legend.height_for(width)
        self.legend.setGeometry(12, 5, width, height)
        if top != (wanted := height + 8 if height else 6):
            self.ci.setContentsMargins(left, wanted, right, bottom)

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

    def remove_plot(self, plot: pg.PlotItem) -> None:
        self._plots.remove(plot)
        self.removeItem(plot)
        plot.deleteLater()

    def restyle(self) -> None:
        self.setBackground(colours().paper)
        for plot in self._plots:
            for side in ("left", "bottom"):
                plot.getAxis(side).restyle()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "_plots" in vars(self):
            self.restyle()


def describe_pair(plot: pg.PlotItem, variables: Sequence[Variable], instead: str) -> None:
    """With only one variable, the vertical axis shows `instead`."""
    x, y = variables
    plot.getAxis("bottom").describe(x.name, x.domain.integer, x.labels)
    if x is y:
        plot.getAxis("left").describe(instead, plain=True)
    else:
        plot.getAxis("left").describe(y.name, y.domain.integer, y.labels)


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
