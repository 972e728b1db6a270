"""What can be proved about an expression from the ranges of its names, by interval arithmetic."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from gibbs_core.algebra.expr import (
    COMPARISONS,
    INFINITY,
    ONE,
    ZERO,
    Expr,
    call,
    is_truth,
    is_whole_number,
    to_float,
    walk,
)
from gibbs_core.algebra.functions import FUNCTIONS

Range = tuple[float, float]
INF = math.inf
ANYTHING = (-INF, INF)
_POLES = ("probit", "atanh", "lgamma", "gamma", "_log1p")
_NOWHERE_FLAT = ("exp", "log", "abs", "ilogit", "phi", "probit", "tanh", "_expm1", "_log1p", "_given")


@dataclass(eq=False)
class Facts:
    """The closed range of each name, and which names are integers.

    A `continuous` name takes no one value with any probability. One in `nonzeros` is never 0, and one that is
    `doubtful` may be NaN or infinite.
    """

    ranges: Mapping[str, Range]
    integers: Set[str]
    continuous: Set[str] = frozenset()
    nonzeros: Set[str] = frozenset()
    doubtful: Set[str] = frozenset()
    _known: dict[Expr, Range] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._spread_by = cache(self._spreading)

    def assuming_nonnegative(self, e: Expr) -> Facts:
        return replace(self, _known=self._known | {e: (0.0, self.range(e)[1])})

    def prove(self, condition: Expr) -> bool:
        """Whether it holds with probability 1, wherever its sides are defined."""
        if condition.op in ("mul", "or"):
            return (all if condition.op == "mul" else any)(map(self.prove, condition.args))
        if condition.op not in COMPARISONS:
            return condition == ONE
        a, b = condition.args[:: -1 if condition.op[0] == ">" else 1]
        if condition.op == "==":
            return b == call("floor", a) and self.integer(a)
        if condition.op == "!=":
            return self.finite(a) if b == -INFINITY else self.nonzero(b - a)
        if len(condition.op) == 2:
            return self.at_most(a, b)
        if b == INFINITY or a == -INFINITY:
            return self.finite(a if b == INFINITY else b)
        return self.at_most(a, b) and self.nonzero(b - a)

    def doubts(self, e: Expr) -> bool:
        return bool(self.doubtful) and any(_name(node) in self.doubtful for node in walk(e))

    def finite(self, e: Expr) -> bool:
        """With probability 1, and short of overflow."""

        def pole(node: Expr) -> bool:
            if node.op == "log" or (node.op == "pow" and not self.nonnegative(node.args[1])):
                return not self.nonzero(node.args[0])
            if node.op in ("lgamma", "gamma") and self.prove(call(">", node.args[0], ZERO)):
                return False
            if node.op in ("_log_gammainc", "_log_betainc"):
                return not self.nonzero(node.args[-1])
            return node.op in ("inf", "_log_sub") or (node.op in _POLES and not self._spread_by(node.args[0]))

        return not (self.doubts(e) or any(map(pole, walk(e))))

    def nonzero(self, e: Expr) -> bool:
        """With probability 1."""
        low, high = self.range(e)
        if low > 0 or high < 0 or _name(e) in self.nonzeros or self._spread_by(e):
            return True
        if e.op in ("exp", "ilogit", "phi"):
            return self.finite(e)
        if e.op in ("pow", "abs", "_sign", "_given"):
            return self.nonzero(e.args[0])
        if e.op in ("add", "max") and all(map(self.nonnegative, e.args)):
            return any(map(self.nonzero, e.args))
        parts = e.args[1:] if e.op == "ifelse" else e.args
        return e.op in ("mul", "min", "max", "ifelse") and all(map(self.nonzero, parts))

    def _spreading(self, e: Expr) -> set[str]:
        """The continuous names of which each, by itself, keeps e from taking any one value."""
        if not e.names & self.continuous:
            return set()
        if e.op == "sym":
            return {e.value}
        if e.op in _NOWHERE_FLAT or (e.op == "pow" and e.args[1].op == "num"):
            return self._spread_by(e.args[0])
        if e.op not in ("add", "mul"):
            return set()
        uses = Counter(name for arg in e.args for name in arg.names)
        spreads = [self._spread_by(arg) for arg in e.args]
        if e.op == "mul" and not all(by or self.nonzero(arg) for by, arg in zip(spreads, e.args, strict=True)):
            return set()
        return {name for by in spreads for name in by if uses[name] == 1}

    def at_most(self, a: Expr, b: Expr) -> bool:
        return a == -INFINITY or b in (INFINITY, a) or self.nonnegative(b - a)

    def never(self, comparison: Expr) -> bool:
        """Whether a > b, or a >= b, provably fails."""
        if comparison.op not in (">", ">="):
            return False
        a, b = comparison.args
        high = -INF if a == -INFINITY or b == INFINITY else self.range(a - b)[1]
        return high <= 0 if comparison.op == ">" else high < 0

    def range(self, e: Expr) -> Range:
        """A closed interval that holds every value at which e is defined."""
        if e not in self._known:
            with np.errstate(all="ignore"):
                low, high = self._range(e, [self.range(arg) for arg in e.args])
            self._known[e] = (-INF if math.isnan(low) else low, INF if math.isnan(high) else high)
        return self._known[e]

    def nonnegative(self, e: Expr) -> bool:
        return self.range(e)[0] >= 0

    def nonpositive(self, e: Expr) -> bool:
        return self.range(e)[1] <= 0

    def integer(self, e: Expr) -> bool:
        if e.op in ("sym", "pick"):
            return _name(e) in self.integers
        if e.op in ("_given", "after", "sum_over", "max_over", "min_over"):
            return self.integer(e.args[0])
        if e.op in ("add", "mul", "abs", "max", "min", "ifelse"):
            return all(map(self.integer, e.args))
        if e.op == "pow":
            return all(map(self.integer, e.args)) and self.nonnegative(e.args[1])
        return is_whole_number(e) or is_truth(e) or e.op in ("floor", "trunc")

    def _range(self, e: Expr, args: list[Range]) -> Range:
        match e.op:
            case "num":
                return to_float(e.value), to_float(e.value)
            case "sym":
                return self.ranges.get(e.value, ANYTHING)
            case "inf":
                return INF, INF
            case "pi":
                return math.pi, math.pi
            case "add":
                return sum(low for low, _ in args), sum(high for _, high in args)
            case "mul":
                product = args[0]
                for other in args[1:]:
                    corners = [a * b if a and b else 0.0 for a in product for b in other]
                    product = min(corners), max(corners)
                return product
            case "pow":
                return _power(args[0], args[1], e.args[1])
            case "pick":
                return self.ranges.get(e.value[0], ANYTHING)
            case "after" | "_given":
                return args[0]
            case "sum_over":
                return (0.0 if args[0][0] >= 0 else -INF), (0.0 if args[0][1] <= 0 else INF)
            case "abs":
                return _absolute(args[0])
            case "ifelse":
                return min(args[1][0], args[2][0]), max(args[1][1], args[2][1])
            case "gamma" if args[0][0] >= 0:
                return 0.0, INF
            case "_gamma_sign" if args[0][0] >= 0:
                return 1.0, 1.0
        if is_truth(e):
            return 0.0, 1.0
        function = FUNCTIONS.get(e.op)
        if function is None:
            return ANYTHING
        if function.increasing:
            low, high = function.evaluate(*(np.clip(arg, *function.domain) for arg in args))
            return float(low), float(high)
        return function.range


def _name(e: Expr) -> str | None:
    """A pick is known by its array's name."""
    return e.value if e.op == "sym" else e.value[0] if e.op == "pick" else None


def _absolute(r: Range) -> Range:
    return max(r[0], -r[1], 0.0), max(-r[0], r[1])


def _power(base: Range, exponent: Range, written: Expr) -> Range:
    if base[0] < 0:
        if is_whole_number(written) and written.value % 2:
            if base[1] > 0:
                return ANYTHING
            low, high = _power(_absolute(base), exponent, written)
            return -high, -low
        if is_whole_number(written):
            base = _absolute(base)
        elif written.op == "num":
            base = 0.0, max(base[1], 0.0)
        else:
            return ANYTHING
    corners = [float(np.float64(abs(b)) ** x) for b in base for x in exponent]
    return min(corners), max(corners)
