"""The density near a state, within a budget of counted work, so that a verdict never depends on the clock."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gibbs_core.algebra.evaluate import Array
from gibbs_core.derive.blankets import Measure
from gibbs_core.diagnose.evidence import Evidence
from gibbs_core.model.plates import Plate

LOG_ZERO = -1e100  # stands for the log of a factor that is zero, so that such factors can be counted
_WORK, _WORK_FOR_EACH_FACTOR, _CALL = 3_000_000, 300, 10_000
_STEPS = np.outer([-1, 1], 2.0 ** np.arange(-4, 24)).ravel()
_INWARDS = 4.0 ** -np.arange(1, 16)
_ZOOM = np.linspace(0, 1, 12)[1:-1]


class OverBudget(Exception):
    """A search has used up its budget."""


@dataclass(frozen=True)
class Scan:
    """A log density at rising values of one node, and the log of the mass that each stands for."""

    x: Array
    logs: Array
    masses: Array

    @property
    def total(self) -> float:
        return float(np.logaddexp.reduce(self.masses))


class Nearby:
    def __init__(self, e: Evidence, budgets: int = 1) -> None:
        self.e, self.graph, self.blankets = e, e.graph, e.blankets
        self._left = budgets * (_WORK + _WORK_FOR_EACH_FACTOR * len(e.blankets.owner))

    def measure(self, plate: Plate, states: Array, rows: Array) -> Array:
        logs = self.graph.log_factors(plate, states, rows)
        return np.where(np.abs(logs) < -LOG_ZERO / 1e10, logs, LOG_ZERO)

    def each_factor(self, state: Array, at: list[int], values: Array, factors: Array) -> Array:
        """The logs of some sorted factors, shaped (factor, column), with each column of values given to some nodes."""
        self._spend(np.asarray(at), values)
        tried = self.blankets.tried(state, np.asarray(at), values)
        return np.hstack([self.blankets.logs(states, self.measure, factors) for states in tried])

    def logs(self, state: Array, at: Array | list[int], values: Array, measure: Measure | None = None) -> Array:
        """The same in total, over all the factors that the nodes are in."""
        self._spend(np.asarray(at), values)
        return self.blankets.together(state, np.asarray(at), values, measure or self.measure)

    def _spend(self, at: Array, values: Array) -> None:
        self.e.progress(None)
        if self._left < 0:
            raise OverBudget
        self._left -= _CALL + self.blankets.cost(at) * values.shape[1]

    def along(self, state: Array, at: int, measure: Measure | None = None) -> Callable[[Array], Array]:
        return lambda x: self.logs(state, [at], x[None], measure)

    def moved(self, state: Array, at: Array | list[int], values: Array | list[float]) -> Array:
        moved = state.copy()
        self.blankets.move(moved, np.asarray(at), np.asarray(values))
        return moved

    def points(self, state: Array, at: int, extra: Array | None = None) -> Array:
        """Values of a node at every distance from its own, within its range."""
        ranges, trail, now = self.graph.ranges, self.e.trail, state[at]
        low, high = ranges.low[at], ranges.high[at]
        if (listed := self.e.listed(at)).size:
            return listed
        if ranges.integer[at] and high - low < 300:
            return np.arange(low, high + 1)
        spread = (trail.most[at] - trail.least[at]).max() / 6 or 1e-3 * abs(now) or 1.0
        parts = [now + spread * _STEPS, [now, -now, 0.0], () if extra is None else extra]
        parts += [end + (now - end) * _INWARDS for end in (low, high) if np.isfinite(end)]
        parts += [low + (high - low) * _ZOOM] if np.isfinite(high - low) else []
        x = np.concatenate(parts)
        if ranges.integer[at]:
            return np.unique(np.clip(np.round([*x[np.isfinite(x)], *(now + np.arange(-12, 13))]), low, high))
        return np.unique(x[((low < x) & (x < high)) | (x == now)])

    def conditional(self, state: Array, at: int, extra: Array | None = None) -> Scan:
        return scan(self.along(state, at), self.points(state, at, extra), bool(self.graph.ranges.integer[at]))


def scan(f: Callable[[Array], Array], x: Array, integer: bool = False, peaks: int = 3) -> Scan:
    """It closes in on the highest peaks. In logs, even a narrow one shows from far away."""
    logs = f(x)
    for _ in range(8):
        before, after = np.append(logs[0], logs[:-1]), np.append(logs[1:], logs[-1])
        tops = np.flatnonzero((logs >= before) & (logs >= after) & (logs > LOG_ZERO / 2))
        tops = tops[np.argsort(-logs[tops])[:peaks]]
        tops = tops[(logs - np.minimum(before, after))[tops] > 0.5]
        left, right = x[np.maximum(tops - 1, 0), None], x[np.minimum(tops + 1, len(x) - 1), None]
        more = (left + (right - left) * _ZOOM).ravel()
        if not (more := np.setdiff1d(more.round() if integer else more, x)).size:
            break
        order = np.argsort(x := np.append(x, more))
        x, logs = x[order], np.append(logs, f(more))[order]
    # Each point stands for a stretch as wide as the smaller of its gaps, which never overrates a far peak by much.
    gaps = np.diff(x) if len(x) > 1 else np.ones(1)
    widths = np.minimum(np.append(gaps[0], gaps), np.append(gaps, gaps[-1]))[: len(x)]
    return Scan(x, logs, logs + np.log(widths))
