"""Bins that fit the draws and the target, and counts that follow a moving range of rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import final

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import Marginal
from gibbs_core.model.variables import Variable

FINE = 192  # bins along an axis. Histograms merge them, and the density image shows them all
LARGEST = 1e300  # that an axis can reach
FEWEST_FOR_BARS = 25  # draws. Fewer would make tall blocks that look like a shape
_MOST_COUNTED = 12  # whole numbers, among which ticks would hide each other
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Bins:
    low: float
    width: float
    count: int
    integer: bool = False

    @property
    def high(self) -> float:
        return self.low + self.width * self.count

    def index(self, x: Array) -> Array:
        """From 1 to `count`, with 0 and `count` + 1 for what falls outside."""
        with np.errstate(over="ignore"):
            position = (x - self.low) * (1 / self.width)
        position += 1
        np.fmax(position, 0, out=position)  # which also catches what is undefined
        return np.minimum(position, self.count + 1, out=position).astype(np.intp)


@dataclass(frozen=True)
class Histogram:
    """`heights` is a density, so it shares its scale with the exact curve. A `rug` of draws stands in for the bars."""

    edges: Array
    heights: Array
    rug: Array | None = None


def spaced(values: Array, most: int) -> Array:
    """At most about `most` of the draws in `values`, which is shaped (chain, draw)."""
    return values[:, :: max(1, values.size // most)].ravel()


def plottable(values: Array) -> Array:
    """Flattened. A derived node, such as the log of a normal, may be undefined or infinite at some draws."""
    return values[np.abs(values) < LARGEST]


def wanted_range(sample: Array, marginal: Marginal | None) -> tuple[float, float]:
    """The target's range and the bulk of the draws. A far-off start or a heavy tail does not stretch it."""
    ends = [] if marginal is None else [marginal.points[0], marginal.points[-1]]
    if (sample := plottable(sample)).size:
        first, lower, upper, last = np.quantile(sample, [0.01, 0.1, 0.9, 0.99], method="nearest")
        reach = 2 * (upper - lower) or np.inf
        margin = 0.0 if marginal else 0.25 * (upper - lower)
        ends += [max(first, lower - reach) - margin, min(last, upper + reach) + margin]
    return (float(min(ends)), float(max(ends))) if ends else (-1.0, 1.0)


def fit_bins(variable: Variable, low: float, high: float, old: Bins | None) -> Bins:
    """Keeps the old bins while they serve, since new ones mean counting every draw again."""
    if variable.labels:
        return Bins(-0.5, 1.0, len(variable.labels), True)
    integer = variable.domain.integer
    if old and old.low <= low and high <= old.high and (high - low + 4 * integer) * 1.8 > old.high - old.low:
        return old
    span = high - low or max(abs(low) * 1e-6, 1.0)
    if integer:
        width = math.ceil(span * 1.2 / FINE)
        margin = math.ceil(span / 12)
        return Bins(math.floor(low) - margin - 0.5, width, math.ceil((span + 2 * margin + 2) / width), True)
    # A round width, with edges at round numbers, so that no bar straddles the end of a support such as (0, 1).
    unit = 10.0 ** math.floor(math.log10(span / 14))
    step = unit * next(k for k in (1, 2, 2.5, 5, 10) if k * unit >= span / 14)
    first, last = math.floor(low / step - 0.3), math.ceil(high / step + 0.3)
    return Bins(first * step, step / 12, 12 * (last - first))


@final
class Tally:
    """Counts of a pair of variables. Moving the range costs only the rows that enter and leave it."""

    def __init__(self, bins: tuple[Bins, Bins]) -> None:
        self.bins = bins
        self.rows = range(0)
        self.counts = np.zeros((bins[0].count + 2, bins[1].count + 2), np.int64)

    def cover(self, x: Array, y: Array, rows: range) -> None:
        old = self.rows
        if abs(rows.start - old.start) + abs(rows.stop - old.stop) > len(rows):
            self.counts[:] = 0
            old = range(rows.start, rows.start)
        for start, stop in ((rows.start, old.start), (old.stop, rows.stop)):
            self._add(x, y, min(start, stop), max(start, stop), 1 if stop > start else -1)
        self.rows = rows

    def histogram(self, axis: int, draws: Array) -> Histogram:
        """More draws get more bars. `draws` is shaped (chain, row)."""
        bins, counts = self.bins[axis], self.counts.sum(axis=1 - axis)
        total = max(int(counts.sum()), 1)
        bars = min(max(2.2 * total ** (1 / 3), 14), 80)
        merge = 1 if bins.integer else min((12, 6, 4, 3, 2), key=lambda m: abs(bins.count / m - bars))
        merged = counts[1:-1].reshape(-1, merge).sum(axis=1)
        few = total < FEWEST_FOR_BARS and bins.count > _MOST_COUNTED
        return Histogram(
            bins.low + bins.width * merge * np.arange(len(merged) + 1),
            merged / (total * bins.width * merge),
            draws[:, self.rows.start : self.rows.stop].flatten() if few else None,
        )

    def shading(self) -> Array:
        """Neighbouring bins are pooled until there are enough draws for a smooth picture."""
        counts = self.counts[1:-1, 1:-1].astype(np.float32)
        for axis, bins in enumerate(self.bins):
            pool = 1 if bins.integer else 2 if len(self.rows) > 400_000 else 3 if len(self.rows) > 50_000 else 4
            counts = np.add.reduceat(counts, np.arange(0, bins.count, pool), axis)
        return (counts / max(counts.max(), 1)) ** 0.6

    def _add(self, x: Array, y: Array, start: int, stop: int, sign: int) -> None:
        step = max(1, max(_CHUNK, self.counts.size) // len(x))
        for at in range(start, stop, step):
            part = slice(at, min(at + step, stop))
            cells = self.bins[0].index(x[:, part]) * self.counts.shape[1] + self.bins[1].index(y[:, part])
            self.counts += sign * np.bincount(cells.ravel(), minlength=self.counts.size).reshape(self.counts.shape)
