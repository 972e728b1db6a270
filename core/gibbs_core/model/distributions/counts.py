"""Distributions of whole numbers."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gibbs_core.algebra.expr import (
    INFINITY,
    ONE,
    ZERO,
    Expr,
    call,
    either,
    factors_of,
    mul,
    number,
    truth,
)
from gibbs_core.algebra.logs import complement, log_size
from gibbs_core.algebra.ranges import Facts
from gibbs_core.model.distributions.distribution import (
    VAST,
    Distribution,
    Pair,
    at_least,
    chance,
    exp,
    first,
    from_hazard,
    gamma,
    half_line,
    hazard,
    is_vast,
    or_limit,
    positive,
    start_count,
    whole,
)
from gibbs_core.model.distributions.nonnegative import beta_tails, gamma_tails


def _counted(x: Expr, tails: Pair) -> Pair:
    """The formulas for a count's tails hold from 0 up."""
    negative = call("<", x, ZERO)
    return call("ifelse", negative, ZERO, tails[0]), call("ifelse", negative, ONE, tails[1])


def _binomial_tails(x: Expr, p: Expr, n: Expr) -> Pair:
    k, all_of_it = call("floor", x), call(">=", x, n)
    above, below = beta_tails(p, k + 1, n - k)[0], beta_tails(complement(p), n - k, k + 1)[0]
    return _counted(x, (call("ifelse", all_of_it, ONE, below), call("ifelse", all_of_it, ZERO, above)))


def _poisson_tails(x: Expr, mean: Expr) -> Pair:
    return _counted(x, gamma_tails(mean, call("floor", x) + 1, ONE)[::-1])


def _negative_binomial_tails(x: Expr, p: Expr, r: Expr) -> Pair:
    count, q = call("floor", x) + 1, complement(p)
    own = _counted(x, (call("_betainc", r, count, p), call("_betainc", count, r, q)))
    # A Poisson is near only if q is small too. With this mean its chance of 0 is exact, however far out that is.
    near = call("<", q, number(1e-4))
    mean = call("ifelse", near, -r * call("_log1p", -q), r * q / p)
    return or_limit(either(is_vast(r) * near, call("==", r, ZERO)), own, _poisson_tails(x, mean))


def _binomial(facts: Facts, x: Expr, p: Expr, n: Expr) -> Expr:
    """An n that is rounded from a continuous node may be vast. Log gammas cancel there, as does 1 - p."""
    if n.names & facts.continuous and facts.range(n)[1] > VAST and facts.range(x)[1] < np.inf:
        rest = call("max", n - x, ZERO)
        logs = call("_log_rising", rest + 1, x) + rest * call("_log1p", -p)
        return call("<=", x, n) * exp(logs) / gamma(x + 1) * p**x
    return call("choose", n, x) * _trials(x, p, n, facts)


def _trials(x: Expr, p: Expr, n: Expr, facts: Facts) -> Expr:
    """p^x (1 - p)^(n - x), in the form that is cheapest and that shows the most structure."""
    if n == ONE and p.op in ("<", "<=", ">", ">=") and facts.nonzero(gap := p.args[0] - p.args[1]):
        # Data that say which side of a threshold a node is on are a limit on it, as in a probit by latent normals.
        return call(p.op, (2 * x - 1) * gap, ZERO)
    switch = next((f for f in factors_of(p) if f.op == "sym" and facts.integer(f) and facts.range(f) == (0, 1)), None)
    if switch is not None and switch != p:  # z × q, as in occupancy models: z trials at the chance q
        inner = _trials(x, p / switch, n, facts)
        return call("<=", x, n * switch) * mul(*(factor**switch for factor in factors_of(inner)))
    # A chain can leap very far along a half line, and there the two parts of the cheaper form cancel.
    leaps = any(np.isfinite(facts.ranges[name]).sum() == 1 for name in p.names & facts.continuous)
    if p.op == "ilogit" and facts.finite(p) and not leaps:
        return exp(x * p.args[0]) * (1 + exp(p.args[0])) ** -n
    if p.op in ("phi", "ilogit") and n == ONE:
        return call(p.op, (2 * x - 1) * p.args[0])
    return p**x * (1 - p) ** (n - x)


def _negative_binomial(x: Expr, p: Expr, r: Expr) -> Expr:
    return gamma(x + r) / gamma(r) / gamma(x + 1) * p**r * (1 - p) ** x


def _nearly_poisson(x: Expr, p: Expr, r: Expr, facts: Facts) -> Expr:
    """In a form that holds its digits at any size. Where p is r/(r + mean), 1 - p is not found by subtracting."""
    chances = p**r * (1 - p) ** x
    if complement(p) != 1 - p:
        log_odds = log_size(complement(p) / p, facts)
        chances = exp(x * log_odds - (x + r) * call("_log_add", ZERO, log_odds))
    return exp(call("_log_rising", r, x)) / gamma(x + 1) * chances


def _of_any_size(facts: Facts, x: Expr, p: Expr, r: Expr) -> Expr:
    """A negative binomial of size 0 is always 0."""
    empty = ZERO if facts.nonzero(r) else ONE if r == ZERO else call("==", r, ZERO)
    vast = facts.range(r)[1] > VAST and facts.range(x)[1] < np.inf  # an unknown x has a family
    if empty == ZERO:
        return _nearly_poisson(x, p, r, facts) if vast else _negative_binomial(x, p, r)
    rising = exp(call("_log_rising", r + empty, x)) if vast else gamma(x + r + empty) / gamma(r + empty)
    return call("<=", x * empty, ZERO) * rising / gamma(x + 1) * p**r * (1 - p) ** x


def _geometric(least: int) -> Distribution:
    """It counts the trials up to the first success, or the failures before it."""

    def tails(x: Expr, p: Expr) -> Pair:
        q = complement(p)
        log_q = log_size(q, Facts({}, set())) if q.op in ("ilogit", "phi") else call("_log1p", -p)
        return from_hazard(-at_least(call("floor", x) + 1 - least) * log_q)

    def quantile(below: Expr, above: Expr, p: Expr) -> Expr:
        trials = -call("floor", hazard(below, above) / call("_log1p", -p) * (1 - 1e-12))
        return at_least(trials, ONE) - 1 + least

    return Distribution(
        ("p",),
        lambda x, p: p * (1 - p) ** (x - least),
        lambda p: [*positive(p), call("<=", p, ONE)],
        lambda _: (number(least), INFINITY),
        lambda z, p: least + start_count(z, (1 - p) / p),
        tails,
        integer=True,
        quantile=quantile,
        mean=lambda p: (1 - p) / p + least,
    )


def _beta_binomial(x: Expr, a: Expr, b: Expr, n: Expr) -> Expr:
    return (
        call("choose", n, x) * gamma(x + a) * gamma(n - x + b) / gamma(n + a + b) * gamma(a + b) / gamma(a) / gamma(b)
    )


def _nearly_binomial(_: Facts, x: Expr, a: Expr, b: Expr, n: Expr) -> Expr:
    """In a form that holds its digits however large a and b are."""
    rising = partial(call, "_log_rising")
    return call("choose", n, x) * exp(rising(a, x) + rising(b, n - x) - rising(a + b, n))


def _beta_binomial_tails(x: Expr, *args: Expr) -> Pair:
    below, above = (exp(call("_log_betabin_tail", call("floor", x), upper, *args)) for upper in (ZERO, ONE))
    return below, above


def _hypergeometric(x: Expr, n1: Expr, n2: Expr, m: Expr, odds: Expr) -> Expr:
    total = call("choose", n1 + n2, m) if odds == ONE else exp(call("_log_hyper_sum", ZERO, m, n1, n2, m, odds))
    return call("choose", n1, x) * call("choose", n2, m - x) * odds**x / total


def _hypergeometric_tails(x: Expr, *args: Expr) -> Pair:
    below, above = (exp(call("_log_hyper_tail", call("floor", x), upper, *args)) for upper in (ZERO, ONE))
    return below, above


def _hypergeometric_mean(n1: Expr, n2: Expr, m: Expr, odds: Expr) -> Expr:
    """Since x C(n1, x) is n1 C(n1 - 1, x - 1)."""
    fewer, total = (call("_log_hyper_sum", ZERO, m, n1 - k, n2, m - k, odds) for k in (1, 0))
    return n1 * odds * exp(fewer - total)


def _sizes(*args: Expr) -> list[Expr]:
    return [condition for n in args for condition in (whole(n), call(">=", n, ZERO))]


def _draw_poisson(rng: np.random.Generator, mean: Any) -> Any:
    """NumPy's stops at about 1e18, where the spread is a billionth of the mean."""
    return np.where(mean < 1e18, rng.poisson(np.fmin(mean, 1e18)), mean)


def _draw_binomial(rng: np.random.Generator, p: Any, n: Any) -> Any:
    return np.where(n < 1e18, rng.binomial(np.minimum(n, 1e18).astype(np.int64), p), n * p)


def _start_binomial(z: Any, p: Any, n: Any) -> Any:
    return start_count(z * np.sqrt(1 - p), n * p, n)


COUNTS = {
    "dpois": Distribution(
        ("mean",),
        lambda x, mean: mean**x * exp(-mean) / gamma(x + 1),
        lambda mean: [call(">=", mean, ZERO)],
        half_line,
        start_count,
        _poisson_tails,
        integer=True,
        draw=_draw_poisson,
        quantile=partial(call, "_poisson_quantile"),
        mean=first,
    ),
    "dbin": Distribution(
        ("p", "n"),
        lambda x, p, n: call("choose", n, x) * p**x * (1 - p) ** (n - x),
        lambda p, n: [*chance(p), *_sizes(n)],
        lambda _, n: (ZERO, n),
        _start_binomial,
        _binomial_tails,
        integer=True,
        draw=_draw_binomial,
        quantile=partial(call, "_binomial_quantile"),
        mean=mul,
        tailored=_binomial,
    ),
    "dbern": Distribution(
        ("p",),
        lambda x, p: p**x * (1 - p) ** (1 - x),
        chance,
        lambda _: (ZERO, ONE),
        lambda z, p: 1.0 * (1 / (1 + np.exp(-1.7 * z)) < p),
        lambda x, p: _binomial_tails(x, p, ONE),
        integer=True,
        draw=lambda rng, p: rng.random(p.shape) < p,
        quantile=lambda _, above, p: call("<", above * (1 + 1e-12), p),
        mean=first,
        tailored=lambda facts, x, p: _trials(x, p, ONE, facts),
    ),
    "dnegbin": Distribution(
        ("p", "size"),
        _negative_binomial,
        lambda p, r: [call("<=", p, ONE), *positive(p), call(">=", r, ZERO)],
        half_line,
        lambda z, p, r: start_count(z, r * (1 - p) / p),
        _negative_binomial_tails,
        integer=True,
        draw=lambda rng, p, r: _draw_poisson(rng, rng.standard_gamma(r) * (1 - p) / p),
        quantile=partial(call, "_negbin_quantile"),
        mean=lambda p, r: r * (1 - p) / p,
        tailored=_of_any_size,
    ),
    "dgeom": _geometric(1),
    "dgeom0": _geometric(0),
    "dbetabin": Distribution(
        ("a", "b", "n"),
        _beta_binomial,
        lambda a, b, n: [*positive(a, b), *_sizes(n)],
        lambda _, __, n: (ZERO, n),
        lambda z, a, b, n: _start_binomial(z, a / (a + b), n),
        _beta_binomial_tails,
        integer=True,
        quantile=partial(call, "_betabin_quantile"),
        draw=lambda rng, a, b, n: _draw_binomial(rng, rng.beta(a, b), n),
        mean=lambda a, b, n: n * a / (a + b),
        tailored=_nearly_binomial,
    ),
    "dhyper": Distribution(  # the white balls among m that are drawn from n1 white and n2 black
        ("n1", "n2", "m", "odds"),
        _hypergeometric,
        lambda n1, n2, m, odds: [*_sizes(n1, n2, m), call("<=", m, n1 + n2), *positive(odds)],
        lambda n1, n2, m, _: (at_least(m - n2), call("min", n1, m)),
        lambda z, n1, n2, m, odds: _start_binomial(z, n1 * odds / (n1 * odds + n2), m),
        _hypergeometric_tails,
        integer=True,
        quantile=partial(call, "_hyper_quantile"),
        mean=_hypergeometric_mean,
    ),
    "dcat": Distribution(  # its vector of weights has been reduced to these
        ("weight", "total weight", "categories", "least weight"),
        lambda _, weight, total, *__: weight / total,
        lambda _, total, __, least: [call(">=", least, ZERO), *positive(total)],
        lambda _, __, count, ___: (ONE, count),
        lambda z, _, __, count, ___: np.floor(1 + count * (np.abs(z) * 1e4 % 1)),
        integer=True,
    ),
    "dconstraint": Distribution(  # as in NIMBLE, a 0 constrains nothing
        ("condition",),
        lambda x, condition: truth(condition) ** x,
        lambda _: [],
        lambda _: (ZERO, ONE),
        lambda z, _: z,
        integer=True,
        proper=False,
        tailored=lambda facts, x, condition: truth(condition) if facts.nonzero(x) else None,
    ),
}
