"""Each variable's conditional: the one record that both the formula and the kernel are made from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from gibbs_core.algebra.evaluate import OVER, Values, evaluate, evaluate_all, sum_of_logs
from gibbs_core.algebra.expr import INFINITY, ONE, ZERO, Expr, add, call, mul, substitute, symbol, walk
from gibbs_core.algebra.ranges import Facts
from gibbs_core.derive import families
from gibbs_core.derive.matching import Match, recognise
from gibbs_core.derive.support import tightest
from gibbs_core.model.guesses import Wording
from gibbs_core.model.variables import Variable

MOST_ENUMERATED = 100_000
_ACROSS = symbol(" across")


@dataclass(frozen=True)
class Conditional:
    """p(variable | the rest) ∝ exp(sum of `logs`), between `low` and `high`.

    `match` is its family, if it has one. That holds wherever `valid` is 1. Elsewhere the family's
    arguments are out of range, which a truncated form can survive, and it is drawn as if it had none.
    """

    variable: Variable
    logs: tuple[Expr, ...]
    low: Expr
    high: Expr
    match: Match | None = None
    valid: Expr = ONE
    truncated: bool = False
    most_enumerated: int = MOST_ENUMERATED
    derived: bool = False  # from the joint, and so no user's guess
    wording: Wording | None = None

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def finite(self) -> bool:
        return self.variable.domain.integer and self.low != -INFINITY and self.high != INFINITY

    @property
    def is_plain_normal(self) -> bool:
        return self.match is not None and self.match.family is families.NORMAL and not self.truncated

    def holds(self, values: Values) -> bool:
        """Whether the family applies, as far as the names in `values` can tell."""
        if self.match is None:
            return False
        return not self.valid.names <= values.keys() or bool(evaluate(self.valid, values))

    def family(self, values: Values) -> str | None:
        """The family's lower-case name, or None where the variable is slice-sampled."""
        if self.match and self.holds(values):
            moved = "scaled " if self.match.scale != ONE else "shifted " if self.match.shift != ZERO else ""
            return "truncated " * self.truncated + moved + self.match.family.name
        span = self.high - self.low
        wide = span.names <= values.keys() and evaluate(span, values) >= self.most_enumerated
        return "categorical" if self.finite and not wide else None

    @cached_property
    def _broadcast_logs(self) -> list[Expr]:
        """Inside a sum over children, the variable's values lie across the children's axis."""
        across = {symbol(self.name): _ACROSS}
        sums = {node: substitute(node, across) for log in self.logs for node in walk(log) if node.op in OVER}
        return [substitute(log, sums) if sums else log for log in self.logs]

    def log_density(self, values: Values, x: Any) -> Any:
        values = {**values, self.name: x, _ACROSS.value: np.asarray(x)[..., None]}
        low, high, *logs = evaluate_all((self.low, self.high, *self._broadcast_logs), values)
        inside = (x >= low) & (x <= high) if self.variable.domain.integer else (x > low) & (x < high)
        return sum_of_logs([np.where(inside, 0.0, -np.inf), *logs])


def conclude(variable: Variable, logs: list[Expr], lows: list[Expr], highs: list[Expr], facts: Facts) -> Conditional:
    """From the logs of the factors that mention the variable, and the limits on it, to its family."""
    low, high = tightest(lows, "max", facts), tightest(highs, "min", facts)
    unnamed = Conditional(variable, tuple(logs), low, high, derived=True)
    match = recognise(add(*logs), variable.name, low, high, facts)
    return (match and with_family(unnamed, match, facts)) or unnamed


def anchored(conditional: Conditional) -> Conditional:
    """For showing: an exponential on a half line is its end, plus or minus an exponential with a positive rate."""
    match, low, high = conditional.match, conditional.low, conditional.high
    if not match or match.family is not families.EXPONENTIAL or (low == -INFINITY) == (high == INFINITY):
        return conditional
    end, sign = (low, ONE) if high == INFINITY else (high, -ONE)
    return replace(conditional, match=Match(match.family, (sign * match.arguments[0],), end, sign), truncated=False)


def with_family(unnamed: Conditional, match: Match, facts: Facts) -> Conditional | None:
    """None where the family's arguments are provably out of range."""
    family, low, high = match.family, unnamed.low, unnamed.high
    first, last = match.support
    conditions = family.conditions(*match.arguments)
    truncated = not (facts.at_most(low, first) and facts.at_most(last, high))
    if family is families.EXPONENTIAL and (low != ZERO or high != INFINITY):
        # On an interval, exp(-rate × v) is a density for a rate of either sign.
        (rate,) = match.arguments
        conditions = [call(">", rate, ZERO)] * (high == INFINITY) + [call(">", ZERO, rate)] * (low == -INFINITY)
        truncated = True
    elif not family.integer:  # a count's factorials are zero outside its support, but log|v| is not
        inside = ((low, first), (last, high))
        conditions += [call(">=", a, b) for a, b in inside if not facts.at_most(b, a)]
    baffling = truncated and not family.integer and match.shift != ZERO  # as x + y on a square would be
    if baffling or any(map(facts.never, conditions)):
        return None
    return replace(unnamed, match=match, valid=mul(*conditions), truncated=truncated)
