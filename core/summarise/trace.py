"""A variable against the sweep: lines for a short stretch, and shading by density for a long one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from core.algebra.evaluate import Array
from core.exact.answer import Marginal
from core.run.run import Run
from core.summarise.bins import Bins, plottable

MOST_CHAINS_SHOWN = 8
_MOST_LINE_POINTS = 6_000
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


def trace(run: Run, variable: int, sweep: int, span: tuple[float, float], marginal: Marginal | None) -> Trace:
    """The stored draws up to `sweep` that fall in `span`. Leaving room for the `marginal` keeps the axis still."""
    stop = min(run.rows.upto(sweep), run.rows.upto(int(span[1])) + 1)
    start = min(run.rows.upto(max(int(span[0]), 0)) - 1, stop - 1)
    values = run.values[variable, :MOST_CHAINS_SHOWN]
    chains, width = len(values), (span[1] - span[0]) / run.rows.thin
    as_lines = chains * (stop - start) <= _MOST_LINE_POINTS
    stride = 1 if as_lines else max(1, int(min(width, 4 * (stop - start)) * chains / _SAMPLE))
    start += -start % stride
    sweeps, shown = run.rows.sweeps(np.arange(start, stop, stride)), values[:, start:stop:stride].copy()
    integer = run.target.model.variables[variable].domain.integer
    low, high = _limits(shown, sweeps > run.settings.burn_in, integer, marginal)
    if as_lines:
        return Trace(variable, sweeps, low, high, lines=shown)
    levels = int(high - low) if integer and high - low < _LEVELS else _LEVELS
    columns = max(1, min(int(_COLUMNS * (sweeps[-1] - sweeps[0]) / (span[1] - span[0])), len(sweeps)))
    level = Bins(low, (high - low) / levels, levels).index(shown)
    column = np.arange(chains)[:, None] * columns + np.arange(len(sweeps)) * columns // len(sweeps)
    counts = np.bincount((column * (levels + 2) + level).ravel(), minlength=chains * columns * (levels + 2))
    return Trace(variable, sweeps[[0, -1]], low, high, shades=counts.reshape(chains, columns, -1)[:, :, 1:-1])


def _limits(shown: Array, kept: Array, integer: bool, marginal: Marginal | None) -> tuple[float, float]:
    """All of the draws, except that a far-off start does not flatten a long trace."""
    every, later = plottable(shown), plottable(shown[:, kept])
    low, high = (float(every.min()), float(every.max())) if every.size else (0.0, 0.0)
    if later.size > 200 * len(shown):
        first, last = float(later.min()), float(later.max())
        low, high = max(low, first - (last - first)), min(high, last + (last - first))
    if marginal:
        low, high = min(low, marginal.points[0]), max(high, marginal.points[-1])
    if integer:
        return low - 0.5, high + 0.5
    step = 2.0 ** math.floor(math.log2(max(high - low, abs(low) * 1e-12) / 3 or 1.0))
    return math.floor(low / step - 0.1) * step, math.ceil(high / step + 0.1) * step
