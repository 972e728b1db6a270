"""A picture as plain marks, which a window or a report can draw, and axes that can hold 1e300."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.assess.checks.statistic import middle
from gibbs_core.summarise.smooth import local_linear

Range = tuple[float, float]
Ticks = Sequence[tuple[float, str]]
BULK = (0.005, 0.995)  # of the replicates, which a picture holds
_HUGE = 1e308
_CRAMPED = 40  # times the bulk of the data, past which a plain axis would show them as one line
_POWERS = (0, 1, 2, 3, 6, 10, 30, 100, 300)


@dataclass(frozen=True, eq=False)
class Marks:
    """`points` ends with an axis of (x, y).

    Lines are shaped (line, point, 2), bars and segments (mark, 2, 2), and dots, a rug and an area's outline (point, 2).
    The `role` is what the colour means. Marks with the same `label` are one entry of the key.
    """

    shape: Literal["lines", "area", "bars", "segments", "dots", "rug"]
    points: Array
    role: Literal["data", "draws", "prior", "flagged", "weaker", "stronger"]
    label: str = ""
    opacity: float = 1.0
    size: float = 1.0  # in pixels


@dataclass(frozen=True)
class Side:
    """One axis. With no `ticks` it has ordinary ones."""

    title: str
    range: Range
    ticks: Ticks = ()
    integer: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    x: Side
    y: Side
    marks: Sequence[Marks] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class Scale:
    """asinh(x / unit), taken `depth` times. It is straight near 0, and logarithmic, or doubly so, on both sides."""

    depth: int = 0
    unit: float = 1.0

    @classmethod
    def of(cls, seen: Array, made: Array, integer: bool, shown: Iterable[float] = ()) -> Scale:
        """Plain, unless that would squash the data, or the bulk of the replicates where there are none.

        The axis must also hold `shown`.
        """
        seen = seen[np.isfinite(seen)]
        bulk = seen if seen.size else made[np.isfinite(made)]
        if not bulk.size:
            return cls()
        sizes, ends = (
            np.abs(bulk[bulk != 0]),
            np.nan_to_num([*middle(made, BULK), *seen, *shown], posinf=_HUGE, neginf=-_HUGE),
        )
        typical = float(np.median(sizes)) if sizes.size else 1.0
        width = max(np.ptp(middle(bulk, (0.1, 0.9)) / 2) or typical / 2, integer)
        if np.ptp(ends / 2) / _CRAMPED <= width:
            return cls()
        unit = 1.0 if integer or not (seen.size or typical < 1) else 10.0 ** math.floor(math.log10(typical) - 0.5)
        return cls(1 if np.abs(ends).max() / 1e12 < unit else 2, unit)

    @np.errstate(over="ignore")
    def __call__(self, x: Array) -> Array:
        x = np.clip(x / self.unit, -_HUGE, _HUGE)
        for _ in range(self.depth):
            x = np.arcsinh(x)
        return x

    def side(self, title: str, span: Range, integer: bool = False) -> Side:
        if not self.depth:
            return Side(title, span, integer=integer)
        least, ticks = round(math.log10(self.unit)), [(0.0, "0")]
        for power in range(least, least + 14) if self.depth == 1 else (least + p for p in _POWERS if least + p < 309):
            if (at := float(self(np.array(10.0**power)))) - ticks[-1][0] > (span[1] - span[0]) / 15:
                ticks.append((at, f"{10.0**power:g}" if abs(power) < 4 else f"1e{power}".replace("-", "−")))
        both = [*((-at, f"−{text}") for at, text in reversed(ticks[1:])), *ticks]
        return Side(f"{title}, on a compressed scale", span, [tick for tick in both if span[0] <= tick[0] <= span[1]])


def padded(values: Array, pad: float = 0.05) -> Range:
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    margin = pad * (high - low) or abs(low) / 10 or 1.0
    return low - margin, high + margin


def bounded(span: Range, values: Array) -> Range:
    """Cut at 0, and at 1 too, if no value passes them."""
    if (values < 0).any():
        return span
    return max(span[0], 0), min(span[1], 1) if not (values > 1).any() else span[1]


def points(x: Array | float, y: Array | float) -> Array:
    return np.stack(np.broadcast_arrays(x, y), axis=-1)


def upright(x: Array | float, low: Array | float, high: Array | float) -> Array:
    """Segments."""
    x, low, high = np.broadcast_arrays(*map(np.atleast_1d, (x, low, high)))
    return np.stack([points(x, low), points(x, high)], axis=1)


def boxes(left: Array, right: Array, low: Array | float, high: Array) -> Array:
    return np.stack([points(left, low), points(right, high)], axis=1)


def between(x: Array, low: Array | float, high: Array) -> Array:
    """An area's outline."""
    return np.concatenate([points(x, high), points(x, low)[::-1]])


def shares(values: Array, edges: Array, weights: Array | None = None) -> Array:
    """Of each column's values that lie in each bin, shaped (bin, column). The rest are in none."""
    count, columns = len(edges) + 1, values.shape[1]
    places = np.searchsorted(edges, values, "right") * columns + np.arange(columns)
    found = np.bincount(places.ravel(), None if weights is None else weights.ravel(), count * columns)
    return found.reshape(count, columns)[1:-1] / (len(values) if weights is None else weights.sum(axis=0))


def densities(values: Array, span: Range, width: float, weights: Array | None = None) -> tuple[Array, Array]:
    """Points, and each column's kernel density there, shaped (column, point). An end at 0 or 1 is taken for a bound."""
    edges, step = np.linspace(*span, 257, retstep=True)
    x, cells = edges[:-1] + step / 2, max(width / step, 1.2)
    edges[-1] = np.nextafter(edges[-1], np.inf)
    before, after = (0 if end in (0, 1) else len(x) for end in span)
    curves = [local_linear(np.pad(own, (before, after)), cells) for own in shares(values, edges, weights).T]
    return x, np.array(curves)[:, before : before + len(x)].clip(0) / step


def bandwidth(values: Array) -> float:
    """Four fifths of Silverman's rule, which blurs modes."""
    values = values[np.isfinite(values)]
    if len(values) < 2:
        return 0.0
    sd = float(values.std())
    return float(0.72 * min(sd, np.ptp(middle(values, (0.25, 0.75))) / 1.34 or sd) * len(values) ** -0.2)
