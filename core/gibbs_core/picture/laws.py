"""The mean, the middle 95% and the density of one datum's distribution, as expressions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from gibbs_core.algebra.conditions import given
from gibbs_core.algebra.expr import HALF, INFINITY, ONE, Expr, add, call, mul, number, symbol
from gibbs_core.algebra.logs import log_size
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.distributions import DISTRIBUTIONS, density, mass_between

DATUM = symbol(" datum")
_TAIL = number(0.025)
_Z = call("probit", 1 - _TAIL)

_MEANS: dict[str, Callable[..., Expr]] = {
    **dict.fromkeys(("dnorm", "dt", "dlogis", "ddexp", "dpois", "dbern", "dchisqr"), lambda mean, *_: mean),
    "dlnorm": lambda mean, precision: call("exp", mean + HALF / precision),
    "dgamma": lambda shape, rate: shape / rate,
    "dexp": lambda rate: 1 / rate,
    "dweib": lambda shape, rate: call("gamma", 1 + 1 / shape) * rate ** (-1 / shape),
    "dpar": lambda shape, least: given(shape * least / (shape - 1), call(">", shape, ONE)),
    "dbeta": lambda a, b: a / (a + b),
    "dunif": lambda low, high: (low + high) / 2,
    "dbin": lambda p, n: n * p,
    "dnegbin": lambda p, size: size * (1 - p) / p,
}


@dataclass(frozen=True)
class Law:
    """Each part is None where it is not known. `density` is of DATUM.

    A count has `trials`, or is `counted` over an exposure that may be a factor of its mean.
    """

    mean: Expr | None = None
    density: Expr | None = None
    middle: tuple[Expr, Expr] | None = None
    support: tuple[Expr, Expr] = (-INFINITY, INFINITY)
    integer: bool = False
    trials: Expr | None = None
    counted: bool = False
    unscaled: bool = False  # `density` is then the log of a factor, whose area need not be 1
    tied: bool = False  # to the other data, as counts with a given total are
    centre: str = "mean"  # what `mean` is called


def scalar_law(name: str, args: tuple[Expr, ...], limits: tuple[Expr, Expr], renormalised: bool) -> Law:
    law, facts, limited = DISTRIBUTIONS[name], Facts({}, set()), limits != (-INFINITY, INFINITY)
    log = log_size(density(name, DATUM, args, facts), facts)
    inside = law.inside(DATUM, *args)
    if limited and renormalised:
        log -= log_size(mass_between(law, args, *limits), facts)
        inside += [call(">=", DATUM, limits[0]), call("<=", DATUM, limits[1])]
    first, last = law.support(*args)
    return Law(
        _MEANS[name](*args) if name in _MEANS else None,
        mul(*inside, call("exp", log)) if law.proper else None,
        None if limited else _middle(name, args),
        (call("max", first, limits[0]), call("min", last, limits[1])),
        law.integer,
        args[1] if name == "dbin" else None,
        name in ("dpois", "dnegbin"),
        centre="mean before truncation" if limited and renormalised else "centre" if name == "dt" else "mean",
    )


def categorical_law(weights: tuple[Expr, ...]) -> Law:
    total = add(*weights)
    return Law(
        add(*((k + 1) * weight for k, weight in enumerate(weights))) / total,
        add(*(call("==", DATUM, number(k + 1)) * weight for k, weight in enumerate(weights))) / total,
        support=(ONE, number(len(weights))),
        integer=True,
    )


def _middle(name: str, args: tuple[Expr, ...]) -> tuple[Expr, Expr] | None:
    if quantile := DISTRIBUTIONS[name].quantile:
        return quantile(_TAIL, 1 - _TAIL, *args), quantile(1 - _TAIL, _TAIL, *args)
    if name not in ("dnorm", "dlnorm"):
        return None
    low, high = (args[0] + side * _Z * args[1] ** -HALF for side in (-1, 1))
    return (low, high) if name == "dnorm" else (call("exp", low), call("exp", high))
