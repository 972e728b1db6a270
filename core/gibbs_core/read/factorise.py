"""Splitting a joint density into factors."""

from __future__ import annotations

from collections.abc import Mapping, Set

from gibbs_core.algebra.collect import exponent_terms
from gibbs_core.algebra.conditions import plain, undefined
from gibbs_core.algebra.expr import (
    ONE,
    ZERO,
    Expr,
    call,
    factors_of,
    mul,
)
from gibbs_core.algebra.logs import expand_logs, exponentiate, log_size, sign
from gibbs_core.algebra.ranges import Facts
from gibbs_core.errors import Place
from gibbs_core.model.variables import Factor, Flaw


def factorise(
    density: Expr, variables: Set[str], facts: Facts, places: Mapping[Expr, Place], place: Place
) -> tuple[tuple[Factor, ...], tuple[Flaw, ...]]:
    """The factors of a density, and the ways in which it may turn out not to be one."""
    factors: list[Factor] = []
    flaws: list[Flaw] = []
    as_written, density = density, plain(density)
    # In lambda^x a parameter with no range is taken to be positive, and checked whenever it is set.
    for written in factors_of(density):
        if written.op == "pow" and written.args[1].names & variables:
            base = written.args[0]
            if base.names and not base.names & variables and not facts.nonnegative(base):
                flaws.append(Flaw(call("<", base, ZERO), "negative or undefined", places.get(written, place)))
                facts = facts.assuming_nonnegative(base)
    for written in factors_of(density):
        where = places.get(written.args[0] if written.op in ("exp", "pow") else written, place)
        if (condition := undefined(written, facts)) != ZERO:
            flaws.append(Flaw(condition, "undefined", places.get(written, where)))
        if written.op == "exp":
            for term in exponent_terms(written.args[0], variables):
                factors.append(Factor(exponentiate(term), expand_logs(term, facts)))
        else:
            factors.append(Factor(written, expand_logs(log_size(written, facts), facts)))
    if (unproved := plain(as_written, facts)) != density:  # simplifying has hidden where it is undefined
        flaws.append(Flaw(undefined(unproved, facts), "undefined", place))
    doubtful = [f for f in factors_of(density) if sign(f, facts) != ONE]
    if doubtful:
        where = places.get(doubtful[0], place) if len(doubtful) == 1 else place
        flaws.append(Flaw(call("<", sign(mul(*doubtful), facts), ZERO), "negative", where))
    return tuple(factors), tuple(flaws)
