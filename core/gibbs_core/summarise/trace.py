"""A variable against the sweep: lines for a short stretch, and shading by density for a long one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.exact.answer import Marginal
from gibbs_core.run.run import Run
from gibbs_core.summarise.bins import LARGEST, Bins, plottable

MOST_CHAINS_SHOWN = 8
_MOST_LINE_POINTS = 8_100  # so that an analysis with the usual settings is drawn as lines
_COLUMNS, _LEVELS, _SAMPLE = 320, 56, 24_000


@dataclass(frozen=True)
class Trace:
    """Either `lines`, shaped (chain, sweep), or `shades`, which are counts shaped (chain, column, level).

    Shading uses evenly spaced draws, so that its cost does not grow with the run.
    """

    variable: int
    sweeps: Array
    low: float
    high: float
    lines: Array | None = None
    shades: Array | None = None


def horizon(sweep: int, total: int) -> int:
    """Where the sweep axis ends. It moves in steps, because a moving axis is hard to read and slow to draw."""
    unit = 10 ** int(math.log10(max(sweep, 10)))
    end = next(k * unit for k in (2.5, 5, 10) if k * unit >= sweep * 1.0001 or k == 10)
    return total if total < 1.3 * end else int(end)


class Tracer:
    """Traces one variable of a run."""

    def __init__(self, run: Run, variable: int) -> None:
        self.run, self.variable = run, variable
        self._rows, self._shown = range(0), np.empty((0, 0))

    def trace(self, sweep: int, span: tuple[float, float], marginal: Marginal | None) -> Trace:
        """The stored draws up to `sweep` that fall in `span`. Leaving room for the `marginal` keeps the axis still."""
        run, variable = self.run, self.variable
        stop = min(run.rows.upto(sweep), run.rows.upto(int(span[1])) + 1)
        start = min(run.rows.upto(max(int(span[0]), 0)) - 1, stop - 1)
        chains, width = min(run.settings.chains, MOST_CHAINS_SHOWN), (span[1] - span[0]) / run.rows.thin
        as_lines = chains * (stop - start) <= _MOST_LINE_POINTS
        stride = 1 if as_lines else max(1, int(min(width, 4 * (stop - start)) * chains / _SAMPLE))
        start += -start % stride
        sweeps, shown = run.rows.sweeps(np.arange(start, stop, stride)), self._gathered(range(start, stop, stride))
        integer = run.target.model.variables[variable].domain.integer
        low, high = _limits(shown, int(np.searchsorted(sweeps, run.settings.burn_in, "right")), integer, marginal)
        if as_lines:
            return Trace(variable, sweeps, low, high, lines=shown)
        levels = int(high - low) if integer and high - low < _LEVELS else _LEVELS
        columns = max(1, min(int(_COLUMNS * (sweeps[-1] - sweeps[0]) / (span[1] - span[0])), shown.size // _LEVELS))
        cells = Bins(low, (high - low) / levels, levels).index(shown)
        edges = -(-np.arange(columns + 1) * len(sweeps) // columns)
        cells += np.repeat((levels + 2) * np.arange(chains * columns).reshape(chains, -1), np.diff(edges), axis=1)
        counts = np.bincount(cells.ravel(), minlength=chains * columns * (levels + 2)).astype(np.float32)
        return Trace(variable, sweeps[[0, -1]], low, high, shades=counts.reshape(chains, columns, -1)[:, :, 1:-1])

    def _gathered(self, rows: range) -> Array:
        """Rows far apart are slow to fetch from memory, so those fetched last time are kept."""
        old = self._rows
        kept = min(len(old), len(rows)) if (old.start, old.step) == (rows.start, rows.step) else 0
        new = self.run.values[self.variable, :MOST_CHAINS_SHOWN, rows[kept:].start : rows.stop : rows.step]
        self._rows, self._shown = rows, np.hstack([self._shown[:, :kept], new]) if kept else new.copy()
        return self._shown


def _ends(values: Array) -> tuple[float, float] | None:
    low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    if not -LARGEST < low <= high < LARGEST:
        return _ends(values) if (values := plottable(values)).size else None
    return float(low), float(high)


def _limits(shown: Array, dropped: int, integer: bool, marginal: Marginal | None) -> tuple[float, float]:
    """All of the draws, except that a far-off start does not flatten a long trace."""
    low, high = _ends(shown) or (0.0, 0.0)
    if shown.shape[1] - dropped > 200 and (later := _ends(shown[:, dropped:])):
        first, last = later
        low, high = max(low, first - (last - first)), min(high, last + (last - first))
    if marginal:
        low, high = min(low, marginal.points[0]), max(high, marginal.points[-1])
    if integer:
        return low - 0.5, high + 0.5
    width = max(high - low, abs(low) * 1e-12) if high > low else abs(low)  # a lone start has no spread to go by
    step = 2.0 ** math.floor(math.log2(width / 3 or 1.0))
    return math.floor(low / step - 0.1) * step, math.ceil(high / step + 0.1) * step
