"""What a scalar distribution is, and the parts that several are made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gibbs_core.algebra.expr import HALF, INFINITY, ONE, ZERO, Expr, call, number

Pair = tuple[Expr, Expr]
VAST = 1e6  # beyond this, a difference of log gammas has lost too many digits


@dataclass(frozen=True)
class Distribution:
    """`density` and `tails` take x first. `tails` gives P(X ≤ x) and P(X > x). `quantile` takes those two first,
    and gives x from whichever keeps its precision.

    `start` takes a random number of about unit size and the arguments as arrays. It gives a value
    near the middle, because a draw from a vague prior makes a hopeless start.
    """

    arguments: tuple[str, ...]
    density: Callable[..., Expr]
    allowed: Callable[..., list[Expr]]  # what finite arguments must satisfy
    support: Callable[..., Pair]
    start: Callable[..., Any]
    tails: Callable[..., Pair] | None = None
    integer: bool = False
    proper: bool = True
    quantile: Callable[..., Expr] | None = None
    draw: Callable[..., Any] | None = None  # of a NumPy generator and valid arguments, as arrays of one shape
    mean: Callable[..., Expr] | None = None
    tailored: Callable[..., Expr | None] | None = None  # of Facts, x and the arguments: a better form of `density`
    within: Callable[..., list[Expr]] | None = None  # what else x must satisfy, where that is no interval's end
    drawn: Callable[..., Expr] | None = None  # as `drawn_between`, for one with no `quantile`

    def valid(self, *args: Expr) -> list[Expr]:
        """Every condition on the arguments. One fails if any argument is NaN or infinite."""
        return [*self.allowed(*args), *(call("<", call("abs", arg), INFINITY) for arg in args)]

    def inside(self, x: Expr, *args: Expr) -> list[Expr]:
        """The conditions for x to be in the support."""
        first, last = self.support(*args)
        others = self.within(x, *args) if self.within else []
        return [call(">=", x, first), call("<=", x, last), *([whole(x)] if self.integer else []), *others]


def mass_between(law: Distribution, args: tuple[Expr, ...], low: Expr, high: Expr) -> Expr:
    """From whichever tail keeps its precision."""
    assert law.tails is not None
    if low == -INFINITY:
        return law.tails(high, *args)[0]
    before, after = _tails_before(law, args, low)
    if high == INFINITY:
        return after
    up_to, beyond = law.tails(high, *args)
    return call("ifelse", call("<", before, HALF), up_to - before, after - beyond)


def drawn_between(law: Distribution, u: Expr, args: tuple[Expr, ...], low: Expr, high: Expr) -> Expr:
    """The quantile at a uniform share `u` of the mass between the limits, counted from each side."""
    if law.drawn:
        return law.drawn(u, args, low, high)
    assert law.tails is not None and law.quantile is not None
    before, after = (ZERO, ONE) if low == -INFINITY else _tails_before(law, args, low)
    up_to, beyond = (ONE, ZERO) if high == INFINITY else law.tails(high, *args)
    return law.quantile(before + u * (up_to - before), u * beyond + (1 - u) * after, *args)


def _tails_before(law: Distribution, args: tuple[Expr, ...], low: Expr) -> Pair:
    """A count may equal its lower limit."""
    assert law.tails is not None
    return law.tails(-call("floor", -low) - 1 if law.integer else low, *args)


def first(e: Expr, *_: Expr) -> Expr:
    return e


def whole(e: Expr) -> Expr:
    return call("==", e, call("floor", e))


def exp(e: Expr) -> Expr:
    return call("exp", e)


def gamma(e: Expr) -> Expr:
    return call("gamma", e)


def positive(*args: Expr) -> list[Expr]:
    return [call(">", arg, ZERO) for arg in args]


def chance(p: Expr) -> list[Expr]:
    return [call(">=", p, ZERO), call("<=", p, ONE)]


def line(*_: Expr) -> Pair:
    return -INFINITY, INFINITY


def half_line(*_: Expr) -> Pair:
    return ZERO, INFINITY


def at_least(e: Expr, low: Expr = ZERO) -> Expr:
    return call("max", e, low)


def from_hazard(cumulative: Expr) -> Pair:
    return -call("_expm1", -cumulative), exp(-cumulative)


def hazard(below: Expr, above: Expr) -> Expr:
    return -call("ifelse", call("<", below, above), call("_log1p", -below), call("log", above))


def is_vast(size: Expr) -> Expr:
    """Past this, a limiting distribution is nearer the truth than rounding leaves the formula."""
    return call(">", size, number(100 * VAST))


def or_limit(vast: Expr, own: Pair, limit: Pair) -> Pair:
    return call("ifelse", vast, limit[0], own[0]), call("ifelse", vast, limit[1], own[1])


def start_around(z: Any, mean: Any, precision: Any, *_: Any) -> Any:
    return mean + z * np.minimum(precision**-0.5, 1)


def start_scaled(z: Any, middle: Any, spread: Any = 1.0) -> Any:
    """A vague prior allows a start nearer to 1 than its middle is."""
    leeway = np.where(spread >= 0.7, 30.0, 1.0)
    return np.clip(1, middle / leeway, middle * leeway**0.3) * np.exp(z * np.minimum(spread, 1) / 2)


def start_between(z: Any, low: Any, high: Any, middle: Any = 0.5, spread: Any = 1.0) -> Any:
    return low + (high - low) / (1 + (1 / middle - 1) * np.exp(-z * np.minimum(spread, 1)))


def start_count(z: Any, mean: Any, most: Any = np.inf) -> Any:
    return np.clip(np.round(mean + z * np.sqrt(mean)), 0, most)
