"""Naming a conditional's family from the statistics in its log density.

Each rule states the statistics that it needs and those that it allows. A conditional that has any
other statistic has no family.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from gibbs_core.algebra.collect import collect, tidy
from gibbs_core.algebra.expr import (
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    add,
    base_and_exponent,
    call,
    coefficient_and_rest,
    factors_of,
    mul,
    substitute,
    symbol,
)
from gibbs_core.algebra.logs import exponentiate
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive import families
from gibbs_core.derive.families import Family
from gibbs_core.derive.squares import complete_square, linear_root, precision_of


@dataclass(frozen=True)
class Match:
    """The variable is shift + scale × a draw from the family."""

    family: Family
    arguments: tuple[Expr, ...]
    shift: Expr = ZERO
    scale: Expr = ONE

    @property
    def support(self) -> tuple[Expr, Expr]:
        first, last = self.family.support(*self.arguments)
        return (
            first if first == -INFINITY else self.shift + self.scale * first,
            last if last == INFINITY else self.shift + self.scale * last,
        )


@dataclass
class Shape:
    """A log density in v, sorted by statistic. Each entry maps a statistic's root r to its coefficient.

    "v", "v²", "1/v", "1/v²" and "log² v" have the root 0. "log" is log|v - r|, "rising" is log Γ(v - r + 1)
    and "falling" is log Γ(r - v + 1).
    """

    log_density: Expr
    name: str
    low: Expr
    high: Expr
    facts: Facts
    statistics: dict[str, dict[Expr, Expr]] = field(default_factory=dict)

    def coefficient(self, kind: str, root: Expr = ZERO) -> Expr:
        return self.statistics.get(kind, {}).get(root, ZERO)

    def roots(self, kind: str, coefficient: Expr | None = None) -> list[Expr]:
        return [r for r, c in self.statistics.get(kind, {}).items() if coefficient in (None, c)]


def recognise(log_density: Expr, name: str, low: Expr, high: Expr, facts: Facts) -> Match | None:
    shape = Shape(log_density, name, low, high, facts)
    for statistic, coefficient in collect(log_density, name).items():
        if statistic != ONE:
            kind, root = classify(statistic, name)
            shape.statistics.setdefault(kind, {})[root] = shape.coefficient(kind, root) + coefficient
    present = set(shape.statistics)
    for needs, allows, rule in _INTEGER_RULES if name in facts.integers else _CONTINUOUS_RULES:
        if needs <= present <= needs | allows and (match := rule(shape)):
            if match.family is families.UNIFORM:  # its arguments must be seen to be its limits
                return match
            return Match(match.family, tuple(map(tidy, match.arguments)), match.shift, match.scale)
    return None


def classify(statistic: Expr, name: str) -> tuple[str, Expr]:
    v = symbol(name)
    plain = {v: "v", v**2: "v²", v**-1: "1/v", v**-2: "1/v²", call("log", v) ** 2: "log² v"}
    if statistic in plain:
        return plain[statistic], ZERO
    if statistic.op == "log":
        inside = statistic.args[0]
        line = linear_root(inside.args[0] if inside.op == "abs" else inside, name)
        # A slope that mentions other variables may be zero, and then there is no root.
        if line and (line[0].op == "num" or line[1] == ZERO):
            return "log", line[1]
    if statistic.op == "lgamma":
        line = linear_root(statistic.args[0] - 1, name)
        if line and line[0] in (ONE, MINUS_ONE):
            return "rising" if line[0] == ONE else "falling", line[1]
    return "other", ZERO


def _normal(shape: Shape) -> Match | None:
    return _from_square(families.NORMAL, shape.log_density, shape.name)


def _log_normal(shape: Shape) -> Match | None:
    v = symbol(shape.name)
    if shape.roots("log") not in ([], [ZERO]):
        return None
    # v stands for log v. The extra term is the Jacobian.
    in_logs = substitute(shape.log_density, {call("log", v): v, call("log", call("abs", v)): v}) + v
    return _from_square(families.LOG_NORMAL, in_logs, shape.name)


def _from_square(family: Family, quadratic: Expr, name: str) -> Match | None:
    square = complete_square(quadratic, name)
    return square and Match(family, (square[0], 1 / precision_of(square[1])))


def _uniform(shape: Shape) -> Match:
    return Match(families.UNIFORM, (shape.low, shape.high))


def _exponential(shape: Shape) -> Match:
    return Match(families.EXPONENTIAL, (-shape.coefficient("v"),))


def _gamma(shape: Shape) -> Match | None:
    root, *others = shape.roots("log")
    arguments = shape.coefficient("log", root) + 1, -shape.coefficient("v")
    return None if others else Match(families.GAMMA, arguments, root)


def _inverse_gamma(shape: Shape) -> Match | None:
    arguments = -shape.coefficient("log") - 1, -shape.coefficient("1/v")
    return Match(families.INVERSE_GAMMA, arguments) if shape.roots("log") == [ZERO] else None


def _root_inverse_gamma(shape: Shape) -> Match | None:
    arguments = (-shape.coefficient("log") - 1) / 2, -shape.coefficient("1/v²")
    return Match(families.ROOT_INVERSE_GAMMA, arguments) if shape.roots("log") == [ZERO] else None


def _beta(shape: Shape) -> Match | None:
    roots, facts = shape.roots("log"), shape.facts
    outside = facts.range(shape.low)[1] < 0 or facts.range(shape.high)[0] > 1
    if set(roots) == {ZERO, ONE} or (set(roots) < {ZERO, ONE} and not outside and facts.at_most(shape.high, ONE)):
        left, right = ZERO, ONE
    else:
        lows = shape.low.args if shape.low.op == "max" else (shape.low,)
        below = [r for r in roots if any(facts.at_most(r, low) for low in lows)]
        above = [r for r in roots if r not in below]
        if len(below) > 1 or len(above) > 1:
            return None
        left, right = below[0] if below else shape.low, above[0] if above else shape.high
        if left == -INFINITY or right == INFINITY:
            return None
    arguments = shape.coefficient("log", left) + 1, shape.coefficient("log", right) + 1
    return Match(families.BETA, arguments, left, right - left)


def _first_count(shape: Shape, others: int) -> Expr | None:
    """The r of a factor 1/(v - r)!, if `others` more rising factors stand beside it."""
    roots = shape.roots("rising", MINUS_ONE)
    fits = len(roots) == 1 and len(shape.roots("rising")) == 1 + others and shape.facts.integer(roots[0])
    return roots[0] if fits else None


def _poisson(shape: Shape) -> Match | None:
    shift = _first_count(shape, 0)
    return None if shift is None else Match(families.POISSON, (exponentiate(shape.coefficient("v")),), shift)


def _binomial(shape: Shape) -> Match | None:
    shift, tops = _first_count(shape, 0), shape.roots("falling", MINUS_ONE)
    if shift is None or len(tops) != 1 or tops != shape.roots("falling"):
        return None
    return Match(families.BINOMIAL, (tops[0] - shift, _chance(shape.coefficient("v"))), shift)


def _chance(log_odds: Expr) -> Expr:
    """Odds of a to b are a chance of a/(a + b), which is y itself for y to 1 - y."""
    odds = factors_of(exponentiate(log_odds))
    if any(f.op == "exp" or base_and_exponent(f)[1] not in (ONE, MINUS_ONE) for f in odds):
        return call("ilogit", log_odds)
    against = mul(*(f**-1 for f in odds if coefficient_and_rest(base_and_exponent(f)[1])[0] < 0))
    in_favour = mul(*odds, against)
    return in_favour / add(in_favour, against)


def _negative_binomial(shape: Shape) -> Match | None:
    shift, tops = _first_count(shape, 1), shape.roots("rising", ONE)
    if shift is None or not tops:
        return None
    return Match(families.NEGATIVE_BINOMIAL, (shift - tops[0] + 1, _success(shape)), shift)


def _geometric(shape: Shape) -> Match | None:
    unbounded = shape.high == INFINITY and shape.low != -INFINITY
    return Match(families.NEGATIVE_BINOMIAL, (ONE, _success(shape)), shape.low) if unbounded else None


def _success(shape: Shape) -> Expr:
    return 1 - exponentiate(shape.coefficient("v"))


Rules = list[tuple[set[str], set[str], Callable[[Shape], Match | None]]]
_CONTINUOUS_RULES: Rules = [
    (set(), set(), _uniform),
    ({"v²"}, {"v"}, _normal),
    ({"v"}, set(), _exponential),
    ({"log", "v"}, set(), _gamma),
    ({"log", "1/v"}, set(), _inverse_gamma),
    ({"log", "1/v²"}, set(), _root_inverse_gamma),
    ({"log"}, set(), _beta),
    ({"log² v"}, {"log"}, _log_normal),
]
_INTEGER_RULES: Rules = [
    ({"rising"}, {"v"}, _poisson),
    ({"rising", "falling"}, {"v"}, _binomial),
    ({"rising", "v"}, set(), _negative_binomial),
    ({"v"}, set(), _geometric),
]
