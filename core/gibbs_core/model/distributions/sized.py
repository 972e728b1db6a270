"""Scalar distributions that take vectors. Each length has its own, whose arguments are the elements."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

from gibbs_core.algebra.expr import HALF, INFINITY, ONE, PI, ZERO, Expr, add, call, mul, number
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.distributions.distribution import (
    Distribution,
    Pair,
    drawn_between,
    exp,
    first,
    line,
    mass_between,
    positive,
    start_around,
)
from gibbs_core.model.distributions.real import REAL, normal_density, normal_tails


def _ordered(link: str, noise: str, cuts: int) -> Distribution:
    """The interval between the cuts in which the location falls, once `noise` is added. `link` is that noise's cdf."""
    last = number(cuts + 1)

    def cut(k: Expr, location: Expr, ends: Sequence[Expr]) -> Expr:
        return add(*(call("==", k, number(j)) * end for j, end in enumerate(ends, 1))) - location

    def density(x: Expr, location: Expr, *ends: Expr) -> Expr:
        low, high = cut(x - 1, location, ends), cut(x, location, ends)
        middle = (call(link, high) - call(link, low)) ** (call(">", x, ONE) * call("<", x, last)) if cuts > 1 else ONE
        least = call(link, ends[0] - location) ** call("==", x, ONE)
        return least * middle * call(link, location - ends[-1]) ** call("==", x, last)

    def tails(x: Expr, location: Expr, *ends: Expr) -> Pair:
        gap, none, every = cut(call("floor", x), location, ends), call("<", x, ONE), call(">=", x, last)
        gap = call("ifelse", none, -INFINITY, call("ifelse", every, INFINITY, gap))
        return call(link, gap), call(link, -gap)

    def quantile(below: Expr, above: Expr, location: Expr, *ends: Expr) -> Expr:
        of_noise = REAL[noise].quantile
        assert of_noise is not None
        latent = of_noise(below, above, location, ONE)
        return 1 + add(*(call(">", latent, end) for end in ends))

    return Distribution(
        ("location", *["cut"] * cuts),
        density,
        lambda _, *ends: [call("<=", a, b) for a, b in pairwise(ends)],
        lambda *_: (ONE, last),
        lambda z, location, *ends: 1.0 + sum(location + z > end for end in ends),
        tails,
        integer=True,
        quantile=quantile,
        mean=lambda location, *ends: 1 + add(*(call(link, location - end) for end in ends)),
    )


def _normal_mixture(count: int) -> Distribution:
    """The weights need not add up to 1."""

    def parts(args: Sequence[Any]) -> list[tuple[Any, ...]]:
        return [tuple(args[k::count]) for k in range(count)]

    def mixed(f: Callable[[Expr, Expr], Expr], args: Sequence[Expr]) -> Expr:
        return add(*(weight * f(m, t) for m, t, weight in parts(args))) / add(*args[-count:])

    def in_logs(_: Facts, x: Expr, *args: Expr) -> Expr:
        logs = [call("log", weight) + call("log", t) / 2 - t * (x - m) ** 2 / 2 for m, t, weight in parts(args)]
        return exp(_log_total(logs)) * (2 * PI) ** -HALF / add(*args[-count:])

    def allowed(*args: Expr) -> list[Expr]:
        return [*positive(*args[count:-count], add(*args[-count:])), *(call(">=", w, ZERO) for w in args[-count:])]

    def tails(x: Expr, *args: Expr) -> Pair:
        return mixed(lambda m, t: normal_tails(x, m, t)[0], args), mixed(lambda m, t: normal_tails(x, m, t)[1], args)

    def drawn(u: Expr, args: tuple[Expr, ...], low: Expr, high: Expr) -> Expr:
        """`u` chooses a component, and where it falls within that one's share chooses the value."""
        normal, whole = REAL["dnorm"], (low, high) == (-INFINITY, INFINITY)
        masses = [w * (ONE if whole else mass_between(normal, (m, t), low, high)) for m, t, w in parts(args)]
        edges = [ZERO, *accumulate(masses)]
        at = u * edges[-1]
        chosen = [call(">", at, a) * call("<=", at, b) for a, b in pairwise(edges)]
        m, t, edge, mass = (add(*map(mul, chosen, each)) for each in (args, args[count:], edges, masses))
        return drawn_between(normal, call("min", (at - edge) / mass, number(1 - 1e-16)), (m, t), low, high)

    return Distribution(
        tuple(word for word in ("mean", "precision", "weight") for _ in range(count)),
        lambda x, *args: mixed(partial(normal_density, x), args),
        allowed,
        line,
        lambda z, *args: start_around(z, sum(m * w for m, _, w in parts(args)) / sum(args[-count:]), args[count]),
        tails,
        mean=lambda *args: mixed(first, args),
        tailored=in_logs,
        drawn=drawn,
    )


def _log_total(logs: Sequence[Expr]) -> Expr:
    half = len(logs) // 2
    return call("_log_add", _log_total(logs[:half]), _log_total(logs[half:])) if half else logs[0]


@dataclass(frozen=True)
class Sized:
    """The first `scalars` of its arguments are single numbers. The others are vectors of one length."""

    arguments: tuple[str, ...]
    scalars: int
    of_length: Callable[[int], Distribution]


MOST_ELEMENTS = 100
SIZED = {
    "dordered.logit": Sized(("location", "cuts"), 1, cache(partial(_ordered, "ilogit", "dlogis"))),
    "dordered.probit": Sized(("location", "cuts"), 1, cache(partial(_ordered, "phi", "dnorm"))),
    "dnormmix": Sized(("means", "precisions", "weights"), 0, cache(_normal_mixture)),
}
