"""Where a variable may go, given the others: its own range, cut by comparisons such as (x + y < 1)."""

from __future__ import annotations

from collections.abc import Iterator

from gibbs_core.algebra.collect import collect
from gibbs_core.algebra.expr import (
    COMPARISONS,
    HALF,
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    call,
    substitute,
    symbol,
    walk,
)
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive.squares import complete_square, linear_root

Limits = tuple[Expr, Expr]


def limits(comparison: Expr, name: str, facts: Facts) -> Limits | None:
    """The interval of the variable in which a comparison holds, where that is one interval."""
    if comparison.op not in ("<", "<=", ">", ">="):
        return None
    a, b = comparison.args
    negative = a - b if comparison.op[0] == "<" else b - a
    line = linear_root(negative, name)
    if name in facts.integers:
        return line and _integer_limits(*line, strict=len(comparison.op) == 1, facts=facts)
    if line:
        slope, root = line
        if _is_positive(slope, facts):
            return -INFINITY, root
        if _is_positive(-slope, facts):
            return root, INFINITY
        return (
            call("ifelse", call("<", slope, ZERO), root, -INFINITY),
            call("ifelse", call(">", slope, ZERO), root, INFINITY),
        )
    valley = _valley(negative, name)
    return valley[1] if valley and _is_positive(valley[0], facts) else None


def tightest(candidates: list[Expr], end: str, facts: Facts) -> Expr:
    """The "max" or "min" of the candidates, without those that can never decide it."""

    def beats(a: Expr, b: Expr) -> bool:
        return facts.at_most(b, a) if end == "max" else facts.at_most(a, b)

    kept: list[Expr] = []
    for candidate in candidates:
        if not any(beats(other, candidate) for other in kept):
            kept = [other for other in kept if not beats(candidate, other)] + [candidate]
    return call(end, *kept)


def corners(e: Expr, name: str) -> Iterator[Expr]:
    """Values of the variable at which e may jump or bend. They are NaN where there is none."""
    for node in walk(e):
        if name in node.names and (node.op in COMPARISONS or node.op == "abs"):
            difference = node.args[0] - node.args[1] if node.op != "abs" else node.args[0]
            if line := linear_root(difference, name):
                yield line[1]
            elif valley := _valley(difference, name):
                yield from valley[1]


def _integer_limits(slope: Expr, root: Expr, strict: bool, facts: Facts) -> Limits | None:
    """Only slopes of ±1: with any other, rounding could move the limit by a whole step."""
    if slope not in (ONE, MINUS_ONE):
        return None
    edge = slope * root
    if facts.integer(edge):
        edge -= int(strict)
    else:
        edge = -call("floor", -edge) - 1 if strict else call("floor", edge)
    return (-INFINITY, edge) if slope == ONE else (-edge, INFINITY)


def _valley(e: Expr, name: str) -> tuple[Expr, Limits] | None:
    """For e = a (v - m)² + c or a |v - m| + c: a, and the two roots."""
    if square := complete_square(e, name):
        centre, steepness = square
        reach = (-substitute(e, {symbol(name): centre}) / steepness) ** HALF
        return steepness, (centre - reach, centre + reach)
    statistics = collect(e, name)
    constant = statistics.pop(ONE, ZERO)
    for statistic, steepness in statistics.items():
        if len(statistics) == 1 and statistic.op == "abs" and (line := linear_root(statistic.args[0], name)):
            reach = -constant / (steepness * call("abs", line[0]))
            return steepness, (line[1] - reach, line[1] + reach)
    return None


def _is_positive(e: Expr, facts: Facts) -> bool:
    return facts.nonnegative(e) and facts.nonzero(e)
