"""The mean, the middle 95% and the density of one datum's distribution, as expressions."""

from __future__ import annotations

from dataclasses import dataclass

from gibbs_core.algebra.expr import INFINITY, ONE, Expr, add, call, mul, number, symbol, walk
from gibbs_core.algebra.logs import log_size
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.distributions import DISTRIBUTIONS, density, mass_between
from gibbs_core.model.inline import folded

DATUM = symbol(" datum")
_TAIL = number(0.025)
_SEARCHED = tuple(f"_{name}_quantile" for name in ("gamma", "beta", "nchisqr", "nct"))  # too slow for each frame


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
        law.mean(*args) if law.mean else None,
        mul(*inside, call("exp", log)) if law.proper and name != "dround" else None,
        None if limited else _middle(name, args),
        (call("max", first, limits[0]), call("min", last, limits[1])),
        law.integer,
        args[-1] if name in ("dbin", "dbetabin") else None,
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
    law = DISTRIBUTIONS[name]
    if not law.quantile or law.integer:
        return None
    low, high = (folded(law.quantile(share, 1 - share, *args)) for share in (_TAIL, 1 - _TAIL))
    return None if any(node.op in _SEARCHED and node.names for node in walk(low)) else (low, high)
