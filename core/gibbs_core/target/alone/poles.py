"""Poles inside the ranges, which no look at the tails would find."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gibbs_core.algebra.collect import polynomial
from gibbs_core.algebra.evaluate import Array, Values
from gibbs_core.algebra.expr import Expr, factors_of, mul, terms_of, walk
from gibbs_core.algebra.ranges import Facts, Range
from gibbs_core.derive.ties import V
from gibbs_core.model.cells import DERIVED, UNKNOWN
from gibbs_core.target.alone.answer import Compatibility
from gibbs_core.target.alone.typed import Group, Typed

_NEAR, _FAR = 1e-9, 1e9


def inner_pole(typed: Typed, values: Values, states: Array) -> Compatibility | None:
    """A pole of the joint is one of some conditional. A named family has none but at its ends."""
    for group in typed.groups:
        c = group.stated.conditional
        if c.variable.domain.integer or group.stated.guess.family or (c.match and c.holds(values)):
            continue
        facts = _inside(typed, group, values, states[:, 0])
        low, high = facts.ranges[V.value]
        tried_at_0 = low < 0 < high and len(typed.graph.unknowns) == 2
        for own in ((low, -_NEAR), (_NEAR, high)) if tried_at_0 else ((low, high),):
            if not _mild(group.log, replace(facts, ranges={**facts.ranges, V.value: own}, _known={})):
                name = typed.graph.cells.label(group.addresses[0])
                why = f"a denominator in the conditional of {name} may vanish inside the ranges"
                return Compatibility(None, f"Their ratios agree, but the integral may be infinite: {why}.")
    return None


def _inside(typed: Typed, group: Group, values: Values, state: Array) -> Facts:
    """Ranges that stop short of their ends, which are judged as tails."""
    graph, columns = typed.graph, group.stated.columns

    def span(at: Array) -> Range:
        if (graph.kind[at] == DERIVED).any():
            return graph.ranges.low[at].min(), graph.ranges.high[at].max()
        free = graph.kind[at] == UNKNOWN
        ends = state[at[~free]].tolist()
        for k in np.unique(typed.group_of[at[free]]).tolist():
            domain = typed.groups[k].stated.conditional.variable.domain
            low, high = domain.ends(values)
            low, high = (
                (low if low > -math.inf else min(high, 0) - _FAR),
                (high if high < math.inf else max(low, 0) + _FAR),
            )
            margin = 0 if domain.integer else _NEAR * min(high - low, 1)
            ends += [low + margin * max(abs(low), 1), high - margin * max(abs(high), 1)]
        return min(ends), max(ends)

    ranges = dict(group.stated.facts.ranges) | {p.name: (state[at], state[at]) for at, p in graph.parameters.items()}
    ranges |= {name: span(at) for name, at in columns.slots.items()}
    ranges |= {name: (column.min(), column.max()) for name, column in columns.data.items()}
    return Facts(ranges | {V.value: span(group.addresses)}, group.stated.facts.integers)


def _mild(log: Expr, facts: Facts) -> bool:
    """Whether the only poles are powers of linear forms, whose exponents add up to more than -1."""
    powers = []
    for term in terms_of(log):
        if facts.range(term)[1] < math.inf or not any(_vanishes(node, facts) for node in walk(term)):
            continue
        logs = [factor for factor in factors_of(term) if factor.op == "log" and V.value in factor.names]
        if len(logs) != 1:
            return False
        base, power = logs[0].args[0], mul(*(factor for factor in factors_of(term) if factor is not logs[0]))
        line = polynomial(base.args[0] if base.op == "abs" else base, V.value, 1)
        if not line or (slope := facts.range(line[1]))[0] <= 0 <= slope[1]:
            return False
        powers.append(facts.range(power)[0])
    return sum(powers) > -1


def _vanishes(node: Expr, facts: Facts) -> bool:
    """Whether it is a log or a negative power of what may be 0, or a function with poles of its own."""
    if V.value not in node.names:
        return False
    if node.op == "log" or (node.op == "pow" and not facts.nonnegative(node.args[1])):
        return _may_be_zero(node.args[0], facts)
    return node.op == "tan"


def _may_be_zero(e: Expr, facts: Facts) -> bool:
    """An exponential's range reaches 0 only by underflow."""
    low, high = facts.range(e)
    if low > 0 or high < 0 or e.op in ("exp", "ilogit", "phi", "cosh"):
        return False
    if e.op in ("abs", "pow"):
        return _may_be_zero(e.args[0], facts)
    if e.op == "add" and all(map(facts.nonnegative, e.args)):
        return all(_may_be_zero(term, facts) for term in e.args)
    return e.op != "mul" or any(_may_be_zero(factor, facts) for factor in e.args)
