"""A distribution along one variable, as the points of a quadrature rule or a sum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from gibbs_core.algebra.evaluate import Array, Values, evaluate_all
from gibbs_core.algebra.expr import Expr
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.support import corners
from gibbs_core.survey.quadrature import Integrand, Intractable, Nodes, gather, integrate

_REACH = 4.0 ** np.arange(1, 23)
_STEPS = np.concatenate([[0.5, 1, 2], _REACH])
_MOST_INTEGERS = 4_000


@dataclass(frozen=True)
class Axis:
    """Where to look for a variable's mass."""

    centre: float
    scale: float
    integer: bool
    marks: Array  # values that are known to lie in the mass

    @property
    def tolerance(self) -> float:
        """Far from zero, rounding the nodes themselves limits the accuracy."""
        return max(1e-8, 1e-15 * abs(self.centre) / self.scale)

    def nodes(self, f: Integrand, low: Array, high: Array, extra: Array, floor: Array | float = -np.inf) -> Nodes:
        """One integral or sum for each pair of limits. Each row of `extra` holds further panel edges."""
        count = len(low)
        if self.integer:
            owner = np.arange(count)
            x = np.tile(self._integers(np.nanmin(low), np.nanmax(high), count), (count, 1))
            logs, value = f(owner, x)
            return gather(owner, x, np.ones(x.shape), logs, np.broadcast_to(value, x.shape), np.zeros(count))
        around = np.concatenate([self.centre + self.scale * np.outer([-1, 1], _STEPS).ravel(), self.marks])
        edges = np.column_stack([np.tile(around, (count, 1)), low, high, extra])
        edges = np.where(np.isfinite(edges), edges, self.centre)
        return integrate(f, np.sort(np.clip(edges, low[:, None], high[:, None])), self.tolerance, floor)

    def line(self, f: Integrand, low: float, high: float, extra: Array) -> Line:
        """The single integral of f, with its ends examined closely."""
        ladders = [self._ladder(end, low, high, _REACH) for end in (low, high)]
        nodes = self.nodes(f, np.array([low]), np.array([high]), np.concatenate([extra, *ladders])[None])
        order = np.argsort(nodes.x.ravel(), kind="stable")
        x, width, share, value = (a.ravel()[order] for a in (nodes.x, nodes.width, nodes.share, nodes.value))
        if self.integer:
            margin = len(x) // 10
            remote = ((x < x[margin]) & (x[0] > low)) | ((x > x[-1 - margin]) & (x[-1] < high))
        else:
            remote = np.abs(x - self.centre) > self.scale * _REACH[-3]
            remote &= np.isinf(np.where(x > self.centre, high, low))
        errors = float(nodes.error[0]), float(np.max(nodes.value_error))
        return Line(x, width, share, value, remote, self.integer, float(nodes.log_total[0]), *errors)

    def diverges(self, log_f: Callable[[Array], Array], low: float, high: float, furthest: int = 18) -> bool:
        """Whether the mass in each power of ten fails to fall towards one of the ends, out to 4^`furthest`."""
        reach = 4.0 ** np.array([8, 13, 18, 18 if self.integer else furthest])
        for end in (low, high):
            x = self._ladder(end, low, high, reach)
            if len(x) >= 2 and not (self.integer and np.isfinite(end)):
                with np.errstate(all="ignore"):
                    x = np.floor(x) if self.integer else x
                    mass = np.minimum(log_f(x) + np.log(np.abs(x - (end if np.isfinite(end) else self.centre))), 1e308)
                    if (np.diff(mass) > -1e-4).all():
                        return True
        return False

    def _ladder(self, end: float, low: float, high: float, reach: Array) -> Array:
        """Points that approach an end geometrically, as near as rounding allows."""
        anchor = float(np.clip(self.centre, low, high))
        if np.isinf(end):
            return anchor + np.sign(end) * self.scale * reach
        points = end + np.clip(anchor - end, -max(abs(end), 1), max(abs(end), 1)) / reach
        return points[np.abs(points - end) > 1e-9 * abs(end)]

    def _integers(self, low: float, high: float, count: int) -> Array:
        most = _MOST_INTEGERS if count > 1 else 50 * _MOST_INTEGERS
        furthest = np.abs(self.marks - self.centre).max()
        reach = high - low if high - low < 500 else min(200 + max(40 * self.scale, 2 * furthest), most // 2)
        centre = np.floor(np.clip(self.centre, low, high))
        return np.arange(max(low, centre - np.ceil(reach)), min(high, centre + reach) + 1)


@dataclass(frozen=True)
class Line:
    """Sorted points, each with its share of the mass. `remote` marks those next to where the rule gave up."""

    x: Array
    width: Array
    share: Array
    value: Array
    remote: Array
    integer: bool
    log_total: float
    error: float
    value_error: float  # it is large where the value has a pole, as the odds do at p = 1

    def mean(self, values: Array) -> float | None:
        """None where the tails are too heavy for the mean to exist, or to be found."""
        with np.errstate(all="ignore"):
            terms = np.where(self.share > 0, self.share * values, 0.0)
            size = np.abs(terms).sum()
            return float(terms.sum()) if np.isfinite(size) and np.abs(terms[self.remote]).sum() <= 1e-7 * size else None

    @cached_property
    def cuts(self) -> Array:
        """The points at which the running total of `share` is the distribution function."""
        if self.integer or len(self.x) < 2:
            return self.x
        fraction = self.width[:-1] / (self.width[:-1] + self.width[1:])
        return np.append(self.x[:-1] + fraction * np.diff(self.x), self.x[-1])

    def quantiles(self, *levels: float) -> Array:
        return self.cuts[np.minimum(np.searchsorted(self.share.cumsum(), levels), len(self.x) - 1)]


def corner_values(expressions: list[Expr], values: Values, count: int) -> Array:
    """A row of panel edges for each of `count` integrals."""
    columns = [np.broadcast_to(np.ravel(column), count) for column in evaluate_all(expressions, values)]
    return np.array(columns).reshape(len(columns), count).T


def corners_of(logs: tuple[Expr, ...], name: str) -> list[Expr]:
    return list(dict.fromkeys(corner for log in logs for corner in corners(log, name)))[:40]


def line_through(log_density: Callable[[Array], Array], here: float, ends: Array, integer: bool) -> Line | None:
    """For a log density that is known only by its values. `ends` are its limits, and then any corners.

    None where it resists quadrature.
    """
    try:
        return _axis_at(log_density, here, integer).line(
            lambda _, x: (log_density(x), np.zeros(x.shape)), float(ends[0]), float(ends[1]), ends[2:]
        )
    except Intractable:
        return None


def conditional_line(conditional: Conditional, values: Values) -> Line | None:
    """A conditional at one state, normalised numerically."""
    ends = corner_values(
        [conditional.low, conditional.high, *corners_of(conditional.logs, conditional.name)], values, 1
    )
    here, integer = float(values[conditional.name]), conditional.variable.domain.integer
    return line_through(partial(conditional.log_density, values), here, ends[0], integer)


def conditional_diverges(conditional: Conditional, values: Values) -> bool:
    low, high = map(float, evaluate_all((conditional.low, conditional.high), values))
    log_density = partial(conditional.log_density, values)
    axis = _axis_at(log_density, float(values[conditional.name]), conditional.variable.domain.integer)
    return axis.diverges(log_density, low, high, furthest=70)


def _axis_at(log_density: Callable[[Array], Array], here: float, integer: bool) -> Axis:
    """The scale is a guess, which quadrature needs only to within several powers of ten.

    A sum covers only a window of values, so for an integer the centre first climbs to near the mode.
    """
    centre, jumps = here, np.concatenate([[0], np.outer([-1, 1], 2.0 ** np.arange(40)).ravel()])
    for _ in range(40 * integer):
        if (best := jumps[np.argmax(np.nan_to_num(log_density(centre + jumps), nan=-np.inf))]) == 0:
            break
        centre += best
    return Axis(centre, max(1.0, 1e-12 * abs(here), integer * abs(centre) ** 0.5), integer, np.array([here]))
