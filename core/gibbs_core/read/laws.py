"""The families of `guess`, as density functions."""

from __future__ import annotations

from collections.abc import Callable, Mapping

import numpy as np

from gibbs_core.algebra.conditions import given
from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, Expr, call, mul
from gibbs_core.errors import InputError
from gibbs_core.model.distributions import DISTRIBUTIONS
from gibbs_core.model.spellings import SD, Spelled, family_named, spelled
from gibbs_core.model.statements import Statement, Term
from gibbs_core.read.arrays import Fold

# Each family's law, that law's arguments from the family's, and the form to show.
_LAWS: dict[str, tuple[str, Callable[..., tuple[Expr, ...]], str]] = {
    "normal": ("dnorm", lambda mean, variance: (mean, 1 / variance), "normal(x, mean = 0, sd = 1)"),
    "log-normal": ("dlnorm", lambda mean, variance: (mean, 1 / variance), "lognormal(x, mean = 0, sd = 1)"),
    "exponential": ("dexp", lambda *same: same, "exponential(x, rate = 1)"),
    "gamma": ("dgamma", lambda *same: same, "gamma(x, shape = 2, rate = 1)"),
    "inverse gamma": ("dinvgamma", lambda *same: same, "inverse_gamma(x, shape = 2, scale = 1)"),
    "beta": ("dbeta", lambda *same: same, "beta(x, a = 2, b = 3)"),
    "uniform": ("dunif", lambda *same: same, "uniform(x, lower = 0, upper = 1)"),
    "poisson": ("dpois", lambda *same: same, "poisson(x, mean = 3)"),
    "binomial": ("dbin", lambda n, p: (p, n), "binomial(x, n = 10, p = 0.5)"),
    "negative binomial": ("dnegbin", lambda size, p: (p, size), "negative_binomial(x, size = 2, p = 0.5)"),
}
_ELSEWHERE = {law: family for family, (law, _, _) in _LAWS.items()} | {
    **dict.fromkeys(("dbinom", "dbern"), "binomial"),
    "dnbinom": "negative binomial",
}


def usage(name: str) -> str:
    """How to write the density that is meant by this name, if any is."""
    if not (family := _ELSEWHERE.get(name) or family_named(name)):
        return ""
    form = "bernoulli(x, p = 0.5)" if name in ("dbern", "bernoulli") else _LAWS[family][2]
    if name in ("dnorm", "dlnorm"):
        return f"{name} takes an sd in R and a precision in BUGS. Write {form}, with sd, var or precision."
    if name in _ELSEWHERE:
        return f"'{name}' is not a function here. Name the family and its arguments: {form}."
    return f"Give the value first, and then each argument by name: {form}."


def is_count(said: Spelled) -> bool:
    return DISTRIBUTIONS[_LAWS[said.family][0]].integer


def kernel_of(x: Expr, said: Spelled) -> tuple[Expr, Expr]:
    """The density at x, which is zero outside its limits, and the condition that its arguments are allowed."""
    name, convert, _ = _LAWS[said.family]
    law, args = DISTRIBUTIONS[name], convert(*said.arguments)
    once = name == "dbin" and args[1] == ONE
    body = args[0] ** x * (1 - args[0]) ** (1 - x) if once else law.density(x, *args)
    limits = [*law.inside(x, *args), call(">=", x, said.lower or -INFINITY), call("<=", x, said.upper or INFINITY)]
    spreads = [call(">", e, ZERO) for spelling, e in said.given if spelling is SD]
    finite = [limit for limit in limits if limit.args[1] not in (INFINITY, -INFINITY)]
    return mul(body, *finite), mul(*law.allowed(*args), *spreads)


def density_of(term: Term, x: Expr, arguments: Mapping[str, Expr], size: int) -> Fold:
    said = spelled(term.value, arguments)
    if said.truncated and not (said.lower or said.upper):
        raise InputError("Give the limits, with lower = or upper =.")
    law, convert, _ = _LAWS[said.family]
    args = list(convert(*said.arguments))
    if said.given[-1][0] is SD:  # squaring has lost its sign
        args[-1] = given(args[-1], call(">", said.given[-1][1], ZERO))
    if law == "dbin" and args[1] == ONE:
        law, args = "dbern", args[:1]
    terms = dict(zip(arguments.values(), term.args[1:], strict=True))
    names = DISTRIBUTIONS[law].arguments
    shown = (
        terms.get(e) or Term("call", "", term.args[1:], term.place, name) for e, name in zip(args, names, strict=True)
    )
    value = Term("call", law, tuple(shown), term.place, term.text)
    statement = Statement(term.args[0], value, True, (), term.text, renormalised=True)
    return Fold(law, (x, *args, said.lower or -INFINITY, said.upper or INFINITY), np.arange(size + 1), statement)
