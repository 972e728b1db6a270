"""Adaptive Gauss–Kronrod quadrature, in logs, of many one-dimensional integrals at once.

SciPy's rules take one integral at a time, or no jumps, and cannot find a narrow peak that falls
between their nodes. In logs a peak shows from far away, so this rule climbs to it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gibbs_core.algebra.evaluate import Array

# The 15-point Kronrod rule and the 7-point Gauss rule inside it, from QUADPACK, on (0, 1).
_X = [
    0.9914553711208126,
    0.9491079123427585,
    0.8648644233597691,
    0.7415311855993944,
    0.5860872354676911,
    0.4058451513773972,
    0.2077849550078985,
]
_K = [
    0.0229353220105292,
    0.0630920926299786,
    0.1047900103222502,
    0.1406532597155259,
    0.1690047266392679,
    0.1903505780647854,
    0.2044329400752989,
]
_G = [0.0, 0.1294849661688697, 0.0, 0.2797053914892767, 0.0, 0.3818300505051189, 0.0]
NODES = (1 + np.array([*(-x for x in _X), 0.0, *_X[::-1]])) / 2
KRONROD = np.array([*_K, 0.2094821410847278, *_K[::-1]]) / 2
_ERROR = KRONROD - np.array([*_G, 0.4179591836734694, *_G[::-1]]) / 2
_GAPS = np.diff([0.0, *NODES, 1.0])
_ROUNDS = 60

# Takes each row's integral number and its points. Gives the log integrand, and a value to average.
Integrand = Callable[[Array, Array], tuple[Array, Array]]


class Intractable(Exception):
    """The integral cannot be had accurately in reasonable time."""


@dataclass(frozen=True)
class Nodes:
    """Rows of points. `share` is each point's part of its own integral."""

    owner: Array
    x: Array
    width: Array
    share: Array
    value: Array
    log_total: Array
    error: Array  # of each integral, as a part of it
    value_error: Array | float = 0.0  # the same, for the integral of the value's size

    def average(self) -> Array:
        weighed = np.where(self.share > 0, self.share * self.value, 0.0).sum(axis=1)
        return np.bincount(self.owner, weighed, len(self.log_total))


def gather(owner: Array, x: Array, width: Array, logs: Array, value: Array, error: Array) -> Nodes:
    """`logs` is the log integrand at x, and `width` the weight of each point."""
    with np.errstate(all="ignore"):
        masses = np.where(np.isnan(logs), -np.inf, logs + np.log(width))
        top = np.full(len(error), -1e300)
        np.maximum.at(top, owner, masses.max(axis=1, initial=-np.inf))
        share = np.exp(masses - top[owner, None])
        total = np.bincount(owner, share.sum(axis=1), len(error))
        share /= np.where(total > 0, total, 1.0)[owner, None]
        return Nodes(owner, x, width, share, value, top + np.log(total), error)


def integrate(f: Integrand, edges: Array, tolerance: float, floor: Array | float = -np.inf) -> Nodes:
    """One integral for each row of sorted `edges`. A mass below exp(`floor`) is not refined."""
    count = len(edges)
    owner = np.repeat(np.arange(count), edges.shape[1] - 1)
    left, width = edges[:, :-1].ravel(), np.diff(edges).ravel()
    owner, left, width = owner[width > 0], left[width > 0], width[width > 0]
    settled, errors = np.full((2, 2, count), -np.inf)
    kept = []
    with np.errstate(all="ignore"):
        for last in np.arange(_ROUNDS) == _ROUNDS - 1:
            x = left[:, None] + width[:, None] * NODES
            logs, value = f(owner, x)
            logs = np.where(logs < np.inf, logs, -np.inf)
            value = np.where(logs > -np.inf, value, 0.0)
            top = np.maximum(logs.max(axis=1), -1e300)
            heights, unit = np.exp(logs - top[:, None]), top + np.log(width)
            both = np.stack([heights, heights * value])
            mass, error = unit + np.log(np.abs(both) @ KRONROD), unit + np.log(np.abs(both @ _ERROR))
            total = settled.copy()
            for row in range(2):
                np.logaddexp.at(total[row], owner, mass[row])
            bar = total[:, owner] + np.log(tolerance)
            hidden = _hidden_peak(logs) - top
            rough = (error > bar).any(axis=0) | ((hidden > 1) & (unit + hidden > bar[0]))
            rough &= (
                (unit + np.fmax(hidden, 0) > np.broadcast_to(floor, count)[owner])
                & (width > 1e-13 * np.abs(left) + 1e-290)
                & ~last
            )
            done = ~rough
            kept.append((owner[done], x[done], width[done, None] * KRONROD, logs[done], value[done]))
            for row in range(2):
                np.logaddexp.at(settled[row], owner[done], mass[row, done])
                np.logaddexp.at(errors[row], owner[done], error[row, done])
            if not rough.any():
                break
            if rough.sum() > 2000 + 40 * count:
                raise Intractable
            left = (left[rough, None] + width[rough, None] * np.arange(4) / 4).ravel()
            owner, width = np.repeat(owner[rough], 4), np.repeat(width[rough] / 4, 4)
        relative, of_value = np.nan_to_num(np.exp(errors - settled))
    owner, x, width, logs, value = (np.concatenate(part) for part in zip(*kept, strict=True))
    return replace(gather(owner, x, width, logs, value, relative), value_error=of_value)


def _hidden_peak(logs: Array) -> Array:
    """The most that a concave log density could reach between the nodes of each row."""
    slopes = np.diff(logs) / _GAPS[1:-1]
    slopes[~np.isfinite(slopes)] = 0.0
    # Each gap lies under the chord that enters it from the left, and under the one from the right.
    unknown = np.full((len(logs), 2), np.inf)
    from_left = np.hstack([unknown, logs[:, 1:] + np.maximum(slopes, 0) * _GAPS[2:]])
    from_right = np.hstack([logs[:, :-1] + np.maximum(-slopes, 0) * _GAPS[:-2], unknown])
    return np.minimum(from_left, from_right).max(axis=1)
