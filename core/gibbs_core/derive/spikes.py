"""Ends of a support at which a conditional may pile up mass within rounding, as a beta with a small shape does."""

from __future__ import annotations

from collections.abc import Set

from gibbs_core.algebra.collect import collect
from gibbs_core.algebra.expr import ONE, ZERO, Expr, add, call, substitute, symbol, terms_of, walk
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive.conditional import Conditional
from gibbs_core.derive.matching import classify

Spikes = tuple[Expr | None, Expr | None]  # the lower end and the upper, where there is one
# The density is about d^(shape - 1) at a distance d. Above these shapes, under 1e-6 of the mass is out of reach.
_SHAPE_AT_ZERO, _SHAPE_ELSEWHERE = 0.02, 0.4


def spikes_of(conditional: Conditional, facts: Facts, parameters: Set[str], share: bool) -> Spikes:
    """A `share` of a whole is near 1 when all the others are near 0."""
    if conditional.variable.domain.integer:
        return None, None
    powers: dict[Expr, Expr] = {}
    v, log = symbol(conditional.name), add(*conditional.logs)
    # A fixed power is blind to the excess, so it would not offset the logs that see it.
    poles = [e.args[0] for e in walk(log) if e.op == "pow" and e.args[1].op == "num" and e.args[1].value < 0]
    for statistic, coefficient in collect(log, conditional.name).items():
        kind, root = classify(statistic, conditional.name) if statistic != ONE else ("", ZERO)
        if kind == "log² v":  # which falls faster than any power
            return None, None
        if kind == "log" and root.names <= parameters:
            powers[root] = powers.get(root, ZERO) + coefficient

    if share and ZERO in powers:
        powers[ONE] = powers[ZERO]

    def spike(limit: Expr, op: str) -> Expr | None:
        for end in (end for end in (limit.args if limit.op == op else (limit,)) if end in powers):
            if any(v.value in pole.names and substitute(pole, {v: end}) == ZERO for pole in poles):
                continue
            least, most = facts.range(powers[end] + 1)
            if most > 0 and least < (_SHAPE_AT_ZERO if end == ZERO else _SHAPE_ELSEWHERE):
                return end
        return None

    return spike(conditional.low, "max"), spike(conditional.high, "min")


def with_jacobian(log: Expr, name: str, spikes: Spikes) -> Expr:
    """The Jacobian is the distance d from each spike. It joins the power of d, or a tiny shape would round away."""
    powers, rest = {end: ONE for end in spikes if end is not None}, []
    for term in terms_of(log):
        (statistic, coefficient), *others = collect(term, name).items() or [(ONE, ZERO)]
        kind, root = classify(statistic, name)
        if kind == "log" and root in powers and not others:
            powers[root] += coefficient
        else:
            rest.append(term)
    distances = {end: side * (symbol(name) - end) for end, side in zip(spikes, (1, -1), strict=True) if end is not None}
    return add(*rest, *(powers[end] * call("log", distance) for end, distance in distances.items()))
