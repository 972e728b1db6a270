"""A rough picture of the target, from a short run apart from the user's. It stands in where nothing is exact."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.errors import InputError
from gibbs_core.exact.answer import Marginal, bulk, count_marginal
from gibbs_core.exact.outlines import outlines
from gibbs_core.run.run import Run
from gibbs_core.run.walker import key_of
from gibbs_core.summarise.bins import LARGEST, plottable
from gibbs_core.target.alone.target import lacks_joint
from gibbs_core.target.target import Target

_MOST_SWEEPS, _ENOUGH_SWEEPS, _FEWEST_DRAWS = 32_768, 512, 32
_MOST_DRAWS, _MOST_NUMBERS = 4096, 4_000_000
_BRIEF, _LONG = 0.02, 0.2  # seconds of processor time, after which no further round begins
_CELLS = 60
_TRIALS: WeakKeyDictionary[Target, Trial] = WeakKeyDictionary()  # so that a new start or seed keeps its picture


@dataclass(frozen=True)
class Trial:
    """`draws` is shaped (variable, draw). It is only ever drawn: no estimate or verdict reads it."""

    draws: Array
    integer: Array

    @classmethod
    def of(cls, run: Run) -> Trial:
        """Each round is twice as long as the last and replaces it, which leaves the first half as burn-in."""
        if run.target in _TRIALS:
            return _TRIALS[run.target]
        model, walker, began = run.target.model, run.walker(), time.thread_time()
        walker.place(key_of(0, 1 << 32), run.walkers[0].state)
        draws, sweeps = np.empty((len(model.recorded), 0)), 1
        if lacks_joint(run.target):
            return cls(draws, model.graph.ranges.integer[model.recorded])
        most = max(_FEWEST_DRAWS, min(_MOST_DRAWS, _MOST_NUMBERS // len(draws)))
        with suppress(InputError):  # the user's own run reports it, if it gets that far
            while sweeps <= _MOST_SWEEPS and time.thread_time() - began < (
                _BRIEF if sweeps > _ENOUGH_SWEEPS else _LONG
            ):
                thin = -(-sweeps // most)
                latest = np.empty((len(draws), sweeps // thin))
                walker.advance(walker.sweep + sweeps, latest, 0, walker.sweep + thin, thin)
                draws, sweeps = latest, 2 * sweeps
        _TRIALS[run.target] = cls(draws, model.graph.ranges.integer[model.recorded])
        return _TRIALS[run.target]

    def marginal(self, i: int) -> Marginal | None:
        x = np.sort(plottable(self.draws[i]))
        if len(x) < _FEWEST_DRAWS or (axis := _Axis.over(x, self.integer[i], len(x) ** -0.2)) is None:
            return None
        shares = axis.kernel @ np.histogram(x, axis.edges)[0] / len(x)
        if axis.whole:
            return count_marginal(axis.points, shares, None, None)
        heights, inside = shares / np.diff(axis.edges), (axis.points >= x[0]) & (axis.points <= x[-1])
        return Marginal(axis.points[inside], heights[inside], axis.edges[1:], shares.cumsum(), False, None, None)

    def outlines(self, i: int, j: int) -> list[Array]:
        """The slope of y on x is taken out before smoothing, so that a ridge stays narrow."""
        points = self.draws[[i, j]]
        x, y = points = points[:, (np.abs(points) < LARGEST**0.4).all(axis=0)]
        if len(x) < _FEWEST_DRAWS or not np.ptp(x):
            return []
        ridge = not self.integer[[i, j]].any() and np.ptp(y) and abs(np.corrcoef(x, y)[0, 1]) > 0.7
        slope = np.cov(x, y)[0, 1] / x.var(ddof=1) if ridge else 0.0
        y = y - slope * x
        across, up = (_Axis.over(np.sort(v), self.integer[k], 1.2 * len(x) ** (-1 / 6)) for v, k in ((x, i), (y, j)))
        if across is None or up is None:
            return []
        shares = across.kernel @ np.histogram2d(x, y, (across.edges, up.edges))[0] @ up.kernel.T / len(x)
        # With a little mass held back, the outermost contour is left out. So few draws cannot place it.
        density = 0.985 * shares / np.outer(np.diff(across.edges), np.diff(up.edges))
        lines = outlines(across.points, up.points, density, (across.whole, up.whole))
        spare = 0.5 * self.integer[[i, j]]
        low, high = points.min(axis=1) - spare, points.max(axis=1) + spare
        return [np.clip(line @ [[1, slope], [0, 1]], low, high) for line in lines]


@dataclass(frozen=True)
class _Axis:
    """Cells over the bulk of some draws, and a matrix that smooths their counts. `whole` cells are single integers."""

    edges: Array
    kernel: Array
    whole: bool

    @property
    def points(self) -> Array:
        return (self.edges[:-1] + self.edges[1:]) / 2

    @classmethod
    def over(cls, ordered: Array, integer: bool, bandwidth: float) -> _Axis | None:
        """`bandwidth` is in standard deviations."""
        low, high = bulk(ordered, np.linspace(0, 1, len(ordered)))
        if integer and high - low < _CELLS - 1:
            edges = np.arange(np.floor(low) - 0.5, high + 1)
            return cls(edges, np.eye(len(edges) - 1), True)
        if not high - low > 1e-12 * abs(low):
            return None
        edges, cells = np.linspace(low - (high - low) / 20, high + (high - low) / 20, _CELLS + 1), np.arange(_CELLS)
        spread = np.std((ordered[(ordered >= low) & (ordered <= high)] - low) / (edges[1] - edges[0]))
        kernel = np.exp(-0.5 * ((cells[:, None] - cells) / max(bandwidth * spread, 0.6)) ** 2)
        return cls(edges, kernel / kernel.sum(axis=0), False)
